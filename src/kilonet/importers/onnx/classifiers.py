"""The operators that only a model of rows has: scikit-learn's scaler, linear models and classes."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from kilonet.data.table.labels import label_of
from kilonet.errors import UnsupportedError
from kilonet.graph.arrays import Doubles
from kilonet.graph.ops import ACTIVATIONS
from kilonet.importers.onnx.call import NodeCall
from kilonet.importers.onnx.folding import Decision, Folded, Row
from kilonet.passes.fold_affine import Chain


def labels_of(names: Any) -> tuple[str, ...]:
    return tuple(label_of(name.decode() if isinstance(name, bytes) else name) for name in names)


def _scaler(call: NodeCall) -> None:
    offset, scale = call.attributes.get("offset", 0.0), call.attributes.get("scale", 1)

    def affine(row: Row) -> Chain:
        width = (chain := row.chain()).width
        return chain.plus(-row.per_value(offset, width)).times(row.per_value(scale, width))

    call.on_rows(affine)


def _argmax(call: NodeCall) -> None:
    shape, axis = call.x.shape, call.attributes.get("axis", 0)

    def decide(row: Row) -> Decision:
        value = row.value()
        if isinstance(value, Chain):
            logits = value.before("sigmoid")
            width, value = value.width, Decision(logits or value, "index", by_sigmoids=bool(logits))
        else:
            width = max(value.logits.width, 2)
        row.check_axes(shape, [axis], width)
        return replace(value, kind="index")

    keeps = bool(call.attributes.get("keepdims", 1))
    call.on_rows(decide, call.array(0).sum(axis, keepdims=keeps).shape)


def _linear(call: NodeCall) -> tuple[Doubles, Callable[[Row], Chain]]:
    """The weights of each output of a LinearClassifier or a LinearRegressor, and their sums."""
    shape, flags = call.x.shape, call.attributes
    weights = np.reshape(flags["coefficients"], (-1, shape[-1]))
    intercepts = np.array(flags.get("intercepts") or 0.0)
    flags.accept("targets", len(weights))

    def sums(row: Row) -> Chain:
        row.check_axes(shape, [-1], (chain := row.chain()).width)
        return chain.dense(weights.T).plus(intercepts)

    return weights, sums


def _linear_regressor(call: NodeCall) -> None:
    weights, sums = _linear(call)
    call.on_rows(sums, (prod(call.x.shape[:-1]), len(weights)))


def _linear_classifier(call: NodeCall) -> None:
    """Its two outputs: the label, and the scores after their `post_transform`."""
    (weights, sums), flags, rows = _linear(call), call.attributes, prod(call.x.shape[:-1])
    labels = labels_of(flags.get("classlabels_strings") or flags.get("classlabels_ints", ()))
    if not 1 < len(weights) == len(labels):  # runtimes differ on a single row of weights
        raise UnsupportedError("does not hold one row of weights for each of its classes")
    transform = flags.get("post_transform", b"NONE").decode()

    def decide(row: Row) -> tuple[Decision, Folded]:
        logits = sums(row)
        is_mirrored = len(weights) == 2 and not (weights.sum(axis=0).any() or logits.shifts.sum())
        if is_mirrored and transform != "SOFTMAX":  # -s and s, so one logit will do
            logits = row.chain().dense(weights[1:].T).plus(logits.shifts[1])
        scores: Folded
        if transform == "NONE":
            scores = Decision(logits, "scores", labels)
        elif transform == "SOFTMAX" or (transform == "LOGISTIC" and is_mirrored):
            scores = Decision(logits, "probabilities", labels)
        elif transform == "LOGISTIC":
            scores = logits.activated(ACTIVATIONS["sigmoid"])
        else:
            raise UnsupportedError(f"ends in {transform}")
        return Decision(logits, "label", labels, by_sigmoids=isinstance(scores, Chain)), scores

    call.on_rows(decide, (rows,), (rows, len(labels)))


def _normalizer(call: NodeCall) -> None:
    """Probabilities already sum to 1. Sigmoids become shares."""
    shape, is_sum = call.x.shape, call.attributes.get("norm") == b"L1"

    def decide(row: Row) -> Decision:
        value = row.value()
        if is_sum:
            if isinstance(value, Decision) and value.kind in ("probabilities", "shares"):
                row.check_axes(shape, [1], max(value.logits.width, 2))
                return value
            if isinstance(value, Chain) and value.width > 1 and (logits := value.before("sigmoid")):
                row.check_axes(shape, [1], value.width)
                return Decision(logits, "shares", by_sigmoids=True)
        raise UnsupportedError("divides by a norm of something other than probabilities")

    call.on_rows(decide)


def _zip_map(call: NodeCall) -> None:
    names = call.attributes.get("classlabels_strings") or call.attributes["classlabels_int64s"]

    def decide(row: Row) -> Decision:
        value = row.value()
        if isinstance(value, Chain) and value.width > 1:
            logits = value.before("sigmoid")
            value = Decision(logits or value, "sigmoids" if logits else "scores")
        if not isinstance(value, Decision) or value.kind in ("index", "label"):
            raise UnsupportedError("labels something other than a value for each class")
        return replace(value, labels=labels_of(names))

    call.on_rows(decide)


CLASSIFIERS = {
    "ArgMax": _argmax,
    "ai.onnx.ml.Scaler": _scaler,
    "ai.onnx.ml.LinearRegressor": _linear_regressor,
    "ai.onnx.ml.LinearClassifier": _linear_classifier,
    "ai.onnx.ml.Normalizer": _normalizer,
    "ai.onnx.ml.ZipMap": _zip_map,
}
