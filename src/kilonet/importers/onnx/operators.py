"""What each ONNX operator does to a value that depends on the readings.

Every such tensor, flattened, is one row's values after another's. A change of shape keeps that.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from kilonet.data.table.labels import label_of
from kilonet.errors import UnsupportedError
from kilonet.graph.arrays import Doubles
from kilonet.graph.op import Activation
from kilonet.graph.ops import ACTIVATIONS
from kilonet.importers.chain import Chain
from kilonet.importers.onnx.attributes import Attributes, softmax_axes
from kilonet.importers.trees import Preparation

# The activations that are one operator, by its name.
CURVES = {a.onnx_operators[0]: type(a) for a in ACTIVATIONS.values() if len(a.onnx_operators) == 1}


@dataclass(frozen=True)
class Decision:
    """Something that follows from a classifier's logits.

    Scores are the logits themselves, or -s and s for a single one. Shares are their sigmoids,
    divided by the sum: one-vs-rest's probabilities, which no softmax gives.
    """

    logits: Chain
    kind: Literal[
        "probabilities", "log probabilities", "scores", "sigmoids", "shares", "index", "label"
    ]
    labels: tuple[str, ...] = ()
    by_sigmoids: bool = False  # a class is chosen after a sigmoid for each, and those can tie


Value = Chain | Decision


@dataclass(frozen=True)
class EvaluatedNode:
    """One node, with what the evaluator found for a batch of `rows`."""

    values: list[Value | None]  # for each input; None for a constant
    arrays: list[Any]  # None for an optional input that is left out
    result: NDArray[Any]
    attributes: Attributes
    rows: int
    opset: int
    # Gives the number of readings, and what makes the node's first input from rows of them.
    preparation: Callable[[], tuple[int, Preparation]]

    def value(self, index: int = 0) -> Value:
        value = self.values[index]
        if value is None or sum(each is not None for each in self.values) > 1:
            raise UnsupportedError("joins two branches, or has weights that depend on the readings")
        return value

    def chain(self, index: int = 0) -> Chain:
        if not isinstance(value := self.value(index), Chain):
            raise UnsupportedError("computes on after a Softmax or ArgMax")
        return value

    def optional(self, index: int, default: Any) -> Any:
        given = self.arrays[index] if index < len(self.arrays) else None
        return default if given is None else given

    def per_value(self, constant: Any, width: int) -> Doubles:
        """A constant that is broadcast over the result, as one number for each of a row's."""
        if self.result.size != self.rows * width:
            raise UnsupportedError("repeats its input by broadcasting")
        table = np.broadcast_to(constant, self.result.shape).reshape(self.rows, width)
        if not np.array_equal(table[1:], table[:-1], equal_nan=True):
            raise UnsupportedError("treats the rows of a batch differently")
        return table[0].astype(np.float64)

    def check_axis(self, axis: int, width: int, index: int = 0) -> None:
        shape = self.arrays[index].shape
        if shape[axis] != width or prod(shape[axis:]) != width:
            raise UnsupportedError("works along another axis than a row's values")


def _product(step: EvaluatedNode) -> Chain:
    """Gemm and MatMul, with the weights on either side."""
    side = int(step.values[0] is None)
    chain, flags = step.chain(side), step.attributes
    a, b = (x.T if flags.get(f"trans{n}") else x for x, n in zip(step.arrays, "AB", strict=False))
    data, weights = (b.T, a.T) if side else (a, b)
    by_column = bool(side) != bool(flags.get("transB" if side else "transA"))
    if weights.ndim > 2 or data.shape[-1] != chain.width or (by_column and step.rows > 1):
        raise UnsupportedError("does not multiply whole rows by one matrix")
    if side and step.rows > 1:
        raise UnsupportedError("gives a column for each row")
    chain = chain.dense(flags.get("alpha", 1.0) * weights.astype(float).reshape(chain.width, -1))
    return chain.plus(flags.get("beta", 1.0) * step.per_value(step.optional(2, 0.0), chain.width))


def _arithmetic(
    left: Callable[[Chain, Doubles], Chain], right: Callable[[Chain, Doubles], Chain] | None
) -> Callable[[EvaluatedNode], Chain]:
    """`left` applies where the readings are the left operand."""

    def follow(step: EvaluatedNode) -> Chain:
        side = int(step.values[0] is None)
        chain, apply = step.chain(side), right if side else left
        if apply is None:
            raise UnsupportedError("divides by the readings")
        if step.result.dtype.kind != "f":
            raise UnsupportedError("computes in whole numbers")
        return apply(chain, step.per_value(step.arrays[1 - side], chain.width))

    return follow


def _multiply(step: EvaluatedNode) -> Value:
    """LightGBM's exporter multiplies the probabilities by 1."""
    if isinstance(step.values[0], Decision) and np.ravel(step.arrays[1]).tolist() == [1]:
        return step.value()
    return _arithmetic(Chain.times, Chain.times)(step)


def _activation(op: Callable[..., Activation]) -> Callable[[EvaluatedNode], Chain]:
    """The node's attributes are the op's fields."""
    return lambda step: step.chain().activated(op(**step.attributes))


def _batch_normalization(step: EvaluatedNode) -> Chain:
    chain = step.chain()
    if step.attributes.get("training_mode"):
        raise UnsupportedError("is in training mode")
    along_channels = (-1, *[1] * (step.result.ndim - 2))
    scale, bias, mean, variance = (
        step.per_value(array.reshape(along_channels), chain.width) for array in step.arrays[1:]
    )
    gains = scale / np.sqrt(variance + step.attributes.get("epsilon", 1e-5))
    return chain.plus(-mean).times(gains).plus(bias)


def _scaler(step: EvaluatedNode) -> Chain:
    chain = step.chain()
    offsets = step.per_value(step.attributes.get("offset", 0.0), chain.width)
    return chain.plus(-offsets).times(step.per_value(step.attributes.get("scale", 1), chain.width))


def _cast(step: EvaluatedNode) -> Value:
    value, kind = step.value(), step.attributes["to"]
    is_class = isinstance(value, Decision) and value.kind in ("index", "label")
    if not is_class and kind not in (TensorProto.FLOAT, TensorProto.DOUBLE):
        raise UnsupportedError(f"rounds to {step.result.dtype.name}")
    return value


def _dropout(step: EvaluatedNode) -> Value:
    if step.optional(2, False):
        raise UnsupportedError("is in training mode")
    return step.value()


def _softmax(step: EvaluatedNode) -> Decision:
    chain = step.chain()
    shape = step.result.shape
    axes = softmax_axes(step.attributes.get("axis"), len(shape), step.opset)
    if not prod(shape[axis] for axis in axes) == prod(shape[axes[0] :]) == chain.width:
        raise UnsupportedError("works along another axis than a row's values")
    if chain.width == 1:
        raise UnsupportedError("has one input, and so always gives the same answer")
    return Decision(chain, "probabilities")


def _concat(step: EvaluatedNode) -> Value:
    """Readings side by side, a pair such as 1 - p and p, or the outputs of one-vs-rest."""
    chains = [value for value in step.values if isinstance(value, Chain)]
    if len(chains) == len(step.values):
        for index, chain in enumerate(chains):
            step.check_axis(step.attributes["axis"], chain.width, index)
        first, last = chains[0], chains[-1]
        if len(chains) == 1:
            return first
        if not any(chain.layers for chain in chains):
            return Chain.side_by_side(chains)
        if len(chains) == 2 and first.layers is last.layers and last.width == 1:
            total = (*(first.gains + last.gains), *(first.shifts + last.shifts))
            if total == (0, 1) and (logits := last.before("sigmoid")):
                return Decision(logits, "probabilities")
            if total == (0, 0):
                return Decision(last, "scores")
        if joined := Chain.as_one_layer(chains):
            return joined
    raise UnsupportedError("joins two branches")


def _argmax(step: EvaluatedNode) -> Decision:
    value = step.value()
    if isinstance(value, Chain):
        logits = value.before("sigmoid")
        width, value = value.width, Decision(logits or value, "index", by_sigmoids=bool(logits))
    else:
        width = max(value.logits.width, 2)
    step.check_axis(step.attributes.get("axis", 0), width)
    return replace(value, kind="index")


def _linear(step: EvaluatedNode) -> Chain:
    """The sums of a LinearClassifier or a LinearRegressor."""
    chain = step.chain()
    step.check_axis(-1, chain.width)
    weights = np.reshape(step.attributes["coefficients"], (-1, chain.width)).T
    step.attributes.accept("targets", weights.shape[1])
    return chain.dense(weights).plus(np.array(step.attributes.get("intercepts") or 0.0))


def _linear_classifier(step: EvaluatedNode) -> tuple[Decision, Value]:
    """Its two outputs: the label, and the scores after their `post_transform`."""
    logits, flags = _linear(step), step.attributes
    labels = labels_of(flags.get("classlabels_strings") or flags.get("classlabels_ints", ()))
    if not 1 < logits.width == len(labels):  # runtimes differ on a single row of weights
        raise UnsupportedError("does not hold one row of weights for each of its classes")
    transform = flags.get("post_transform", b"NONE").decode()
    rows = np.reshape(flags["coefficients"], (logits.width, -1))
    is_mirrored = len(rows) == 2 and not (rows.sum(axis=0).any() or logits.shifts.sum())
    if is_mirrored and transform != "SOFTMAX":  # -s and s, so one logit will do
        logits = step.chain().dense(rows[1:].T).plus(logits.shifts[1])
    scores: Value
    if transform == "NONE":
        scores = Decision(logits, "scores", labels)
    elif transform == "SOFTMAX" or (transform == "LOGISTIC" and is_mirrored):
        scores = Decision(logits, "probabilities", labels)
    elif transform == "LOGISTIC":
        scores = logits.activated(ACTIVATIONS["sigmoid"])
    else:
        raise UnsupportedError(f"ends in {transform}")
    return Decision(logits, "label", labels, by_sigmoids=isinstance(scores, Chain)), scores


def _normalizer(step: EvaluatedNode) -> Decision:
    """Probabilities already sum to 1. Sigmoids become shares."""
    value = step.value()
    if step.attributes.get("norm") == b"L1":
        if isinstance(value, Decision) and value.kind in ("probabilities", "shares"):
            step.check_axis(1, max(value.logits.width, 2))
            return value
        if isinstance(value, Chain) and value.width > 1 and (logits := value.before("sigmoid")):
            step.check_axis(1, value.width)
            return Decision(logits, "shares", by_sigmoids=True)
    raise UnsupportedError("divides by a norm of something other than probabilities")


def labels_of(names: Any) -> tuple[str, ...]:
    return tuple(label_of(name.decode() if isinstance(name, bytes) else name) for name in names)


def _pick(step: EvaluatedNode, axis: int) -> Value:
    """Some of the readings, or the label of a class."""
    index = step.values[1]
    if step.values[0] is None and isinstance(index, Decision) and index.kind == "index":
        return replace(index, kind="label", labels=labels_of(step.arrays[0].ravel()))
    return _columns(step, axis, step.arrays[1].ravel())


def _slice(step: EvaluatedNode) -> Value:
    """Along a row's values. Before opset 10, the bounds are attributes."""
    shape = step.arrays[0].shape
    starts, ends, axes, strides = (
        step.optional(index, step.attributes.get(name))
        for index, name in enumerate(("starts", "ends", "axes", "steps"), 1)
    )
    kept = [range(size) for size in shape]
    for at, axis in enumerate(range(len(starts)) if axes is None else axes):
        kept[axis] = kept[axis][starts[at] : ends[at] : 1 if strides is None else strides[at]]
    if kept[:-1] != [range(size) for size in shape[:-1]]:
        raise UnsupportedError("works along another axis than a row's values")
    return _columns(step, -1, np.array(kept[-1], np.int64))


def _columns(step: EvaluatedNode, axis: int, indices: NDArray[np.int64]) -> Chain:
    """Some of the readings, or the second of two classes."""
    value = step.value()
    if isinstance(value, Chain) and not value.layers:
        step.check_axis(axis, value.width)
        return value.picking(indices)
    if isinstance(value, Decision) and value.logits.width == 1 and indices.tolist() in ([1], [-1]):
        step.check_axis(axis, 2)
        if value.kind == "scores":
            return value.logits
        if value.kind == "probabilities":
            return value.logits.activated(ACTIVATIONS["sigmoid"])
    raise UnsupportedError("picks among a layer's outputs")


def _zip_map(step: EvaluatedNode) -> Decision:
    value = step.value()
    if isinstance(value, Chain) and value.width > 1:
        logits = value.before("sigmoid")
        value = Decision(logits or value, "sigmoids" if logits else "scores")
    if not isinstance(value, Decision) or value.kind in ("index", "label"):
        raise UnsupportedError("labels something other than a value for each class")
    names = step.attributes.get("classlabels_strings") or step.attributes["classlabels_int64s"]
    return replace(value, labels=labels_of(names))


OPERATORS: dict[str, Callable[[EvaluatedNode], Value]] = {
    "Gemm": _product,
    "MatMul": _product,
    "Add": _arithmetic(Chain.plus, Chain.plus),
    "Sub": _arithmetic(lambda x, c: x.plus(-c), lambda x, c: x.times(-1).plus(c)),
    "Mul": _multiply,
    "Div": _arithmetic(lambda x, c: x.times(1 / c), None),
    "BatchNormalization": _batch_normalization,
    "ai.onnx.ml.Scaler": _scaler,
    **{operator: _activation(op) for operator, op in CURVES.items()},
    "Softmax": _softmax,
    "LogSoftmax": lambda step: replace(_softmax(step), kind="log probabilities"),
    "Cast": _cast,
    "Dropout": _dropout,
    **dict.fromkeys(
        ("Identity", "Flatten", "Reshape", "Squeeze", "Unsqueeze"), EvaluatedNode.value
    ),
    "Concat": _concat,
    "ArgMax": _argmax,
    "Gather": lambda step: _pick(step, step.attributes.get("axis", 0)),
    "ai.onnx.ml.ArrayFeatureExtractor": lambda step: _pick(step, -1),
    "Slice": _slice,
    "ai.onnx.ml.ZipMap": _zip_map,
    "ai.onnx.ml.LinearRegressor": _linear,
    "ai.onnx.ml.Normalizer": _normalizer,
}
LINEAR_CLASSIFIER = {"ai.onnx.ml.LinearClassifier": _linear_classifier}
# Exporters also use these to prepare weights and shapes, which the evaluator then works out.
ON_CONSTANTS = {
    "Constant",
    "Shape",
    "Transpose",
    "Sqrt",
    "Reciprocal",
    "Neg",
    "Max",
    "Pow",
    "QuantizeLinear",
    "DequantizeLinear",
}
