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
from kilonet.interop.chain import Chain
from kilonet.model.arrays import Doubles
from kilonet.model.stage import Activation
from kilonet.model.stages import ACTIVATIONS

# The activations that are one operator, by its name.
CURVES = {a.onnx_operators[0]: type(a) for a in ACTIVATIONS.values() if len(a.onnx_operators) == 1}


class UnsupportedError(Exception):
    """Its text says what a node does that a dense network cannot."""


@dataclass(frozen=True)
class Decision:
    """Something that follows from a classifier's logits."""

    logits: Chain
    kind: Literal["probabilities", "log probabilities", "index", "label"]
    labels: tuple[str, ...] = ()


Value = Chain | Decision


@dataclass(frozen=True)
class EvaluatedNode:
    """One node, with what the evaluator found for a batch of `rows`."""

    values: list[Value | None]  # for each input; None for a constant
    arrays: list[Any]  # None for an optional input that is left out
    result: NDArray[Any]
    attributes: dict[str, Any]
    rows: int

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


def _activation(stage: Callable[..., Activation]) -> Callable[[EvaluatedNode], Chain]:
    """The node's attributes are the stage's fields."""
    return lambda step: step.chain().activated(stage(**step.attributes))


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
    value = step.value()
    is_class = isinstance(value, Decision) and value.kind in ("index", "label")
    if not is_class and step.attributes["to"] not in (TensorProto.FLOAT, TensorProto.DOUBLE):
        raise UnsupportedError(f"rounds to {step.result.dtype.name}")
    return value


def _dropout(step: EvaluatedNode) -> Value:
    if step.optional(2, False):
        raise UnsupportedError("is in training mode")
    return step.value()


def _softmax(step: EvaluatedNode) -> Decision:
    chain = step.chain()
    step.check_axis(step.attributes.get("axis", -1), chain.width)
    if chain.width == 1:
        raise UnsupportedError("has one input, and so always gives the same answer")
    return Decision(chain, "probabilities")


def _concat(step: EvaluatedNode) -> Value:
    """Columns of readings side by side, or a sigmoid's 1 - p beside its p."""
    chains = [value for value in step.values if isinstance(value, Chain)]
    if len(chains) == len(step.values):
        for index, chain in enumerate(chains):
            step.check_axis(step.attributes["axis"], chain.width, index)
        first, last = chains[0], chains[-1]
        if not any(chain.layers for chain in chains):
            return Chain.side_by_side(chains)
        complement = (first.gains.tolist(), first.shifts.tolist()) == ([-1], [1])
        is_pair = len(chains) == 2 and complement and first.layers is last.layers
        if is_pair and (logits := last.before("sigmoid")):
            return Decision(logits, "probabilities")
    raise UnsupportedError("joins two branches")


def _argmax(step: EvaluatedNode) -> Decision:
    value = step.value()
    if isinstance(value, Chain):
        width, value = value.width, Decision(value.before("sigmoid") or value, "probabilities")
    else:
        width = max(value.logits.width, 2)
    step.check_axis(step.attributes.get("axis", 0), width)
    return replace(value, kind="index")


def _labels(names: Any) -> tuple[str, ...]:
    return tuple(label_of(name.decode() if isinstance(name, bytes) else name) for name in names)


def _pick(step: EvaluatedNode, axis: int) -> Value:
    """Some of the readings, or the label of a class."""
    index = step.values[1]
    if step.values[0] is None and isinstance(index, Decision) and index.kind == "index":
        return replace(index, kind="label", labels=_labels(step.arrays[0].ravel()))
    if (chain := step.chain()).layers:
        raise UnsupportedError("picks among a layer's outputs")
    step.check_axis(axis, chain.width)
    return chain.picking(step.arrays[1].ravel())


def _zip_map(step: EvaluatedNode) -> Decision:
    if not isinstance(value := step.value(), Decision) or value.kind != "probabilities":
        raise UnsupportedError("labels something other than probabilities")
    names = step.attributes.get("classlabels_strings") or step.attributes["classlabels_int64s"]
    return replace(value, labels=_labels(names))


OPERATORS: dict[str, Callable[[EvaluatedNode], Value]] = {
    "Gemm": _product,
    "MatMul": _product,
    "Add": _arithmetic(Chain.plus, Chain.plus),
    "Sub": _arithmetic(lambda x, c: x.plus(-c), lambda x, c: x.times(-1).plus(c)),
    "Mul": _arithmetic(Chain.times, Chain.times),
    "Div": _arithmetic(lambda x, c: x.times(1 / c), None),
    "BatchNormalization": _batch_normalization,
    "ai.onnx.ml.Scaler": _scaler,
    **{operator: _activation(stage) for operator, stage in CURVES.items()},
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
    "ai.onnx.ml.ZipMap": _zip_map,
}
# Exporters also use these to prepare weights and shapes, which the evaluator then works out.
ON_CONSTANTS = {
    "Constant",
    "Shape",
    "Slice",
    "Transpose",
    "Sqrt",
    "Reciprocal",
    "Neg",
    "Max",
    "Pow",
}
