"""Operators that ONNX's reference evaluator lacks, or runs otherwise than the standard says."""

from functools import reduce
from itertools import product
from math import prod
from typing import Any

import numpy as np
from onnx.reference.op_run import OpRun
from onnx.reference.ops.aionnxml import op_linear_classifier, op_linear_regressor
from onnx.reference.ops.op_batch_normalization import BatchNormalization_14

from kilonet.interop.onnx.windows import axes_of

ONE_AXIS_OPSET = 13  # before it, Softmax takes its axis and all later ones together


def softmax_axes(axis: int | None, rank: int, opset: int) -> tuple[int, ...]:
    """The axes that Softmax and LogSoftmax sum over. `axis` is the node's, if it gives one."""
    if opset >= ONE_AXIS_OPSET:
        return (range(rank)[-1 if axis is None else axis],)
    return tuple(range(range(rank)[1 if axis is None else axis], rank))


class LogSoftmax(OpRun):
    """The evaluator applies the newest opset's rule to every file."""

    def _run(self, x: Any, **defaults: Any) -> tuple[Any]:
        axis = next((each.i for each in self.onnx_node.attribute if each.name == "axis"), None)
        axes = softmax_axes(axis, x.ndim, self.run_params["opsets"][""])
        x = x - x.max(axis=axes, keepdims=True)
        return (x - np.log(np.exp(x).sum(axis=axes, keepdims=True)),)


class Softmax(LogSoftmax):
    def _run(self, x: Any, **defaults: Any) -> tuple[Any]:
        return (np.exp(super()._run(x)[0]),)


class BatchNormalization(BatchNormalization_14):
    """Before opset 14, the evaluator would mix the batch's statistics in, as training does."""

    def _run(self, *inputs: Any, epsilon: float = 1e-5, **rest: Any) -> Any:
        return super()._run(*inputs, epsilon=epsilon, training_mode=0)  # type: ignore[no-untyped-call,misc]


class ZipMap(OpRun):
    """The evaluator lacks it. It only puts the labels beside the probabilities."""

    op_domain = "ai.onnx.ml"

    def _run(self, x: Any, **labels: Any) -> tuple[Any]:
        return (x,)


class Scaler(OpRun):
    """The evaluator would round the scaled value of an integer."""

    op_domain = "ai.onnx.ml"

    def _run(self, x: Any, offset: Any = None, scale: Any = None) -> tuple[Any]:
        x = _floats(x)
        return (((x - (offset or 0)) * (scale or 1)).astype(x.dtype),)


class LinearClassifier(op_linear_classifier.LinearClassifier):
    """The evaluator would take missing intercepts as NaN, and fail on a single row."""

    def _run(self, x: Any, intercepts: Any = None, **rest: Any) -> Any:  # type: ignore[override]
        return super()._run(_rows(x), intercepts=intercepts or [0], **rest)  # type: ignore[no-untyped-call]


class LinearRegressor(op_linear_regressor.LinearRegressor):
    """As LinearClassifier. For integers, the evaluator would also round the weights."""

    def _run(self, x: Any, intercepts: Any = None, **rest: Any) -> Any:  # type: ignore[override]
        return super()._run(_rows(x), intercepts=intercepts or [0], **rest)  # type: ignore[no-untyped-call]


class QuantizeLinear(OpRun):
    """The evaluator has it, and its inverse, only for the newest opsets."""

    def _run(self, x: Any, scale: Any, zero_point: Any = None, axis: int = 1, **rest: Any) -> Any:
        zero_point = np.uint8(0) if zero_point is None else zero_point
        steps = np.rint(x / _along(scale, axis, x)) + _along(zero_point, axis, x)
        ends = np.iinfo(zero_point.dtype)
        return (np.clip(steps, ends.min, ends.max).astype(zero_point.dtype),)


class DequantizeLinear(OpRun):
    def _run(self, x: Any, scale: Any, zero_point: Any = None, axis: int = 1, **rest: Any) -> Any:
        steps = x.astype(np.int64) - (0 if zero_point is None else _along(zero_point, axis, x))
        return (np.asarray(steps * _along(scale, axis, x), scale.dtype),)


class MaxPool(OpRun):
    """The evaluator's pools take seconds for each input, and misplace some padding."""

    def _run(self, x: Any, **attributes: Any) -> Any:
        return (reduce(np.fmax, _under_kernel(x, attributes, np.nan)).astype(x.dtype),)


class AveragePool(OpRun):
    def _run(self, x: Any, **attributes: Any) -> Any:
        padding = 0 if attributes.get("count_include_pad") else np.nan
        taps = _under_kernel(x, attributes, padding)
        total, count = sum(map(np.nan_to_num, taps)), sum(~np.isnan(each) for each in taps)
        return (np.asarray(total / count, x.dtype),)


class GlobalMaxPool(OpRun):
    """The evaluator's takes any input for an image."""

    def _run(self, x: Any) -> Any:
        return (x.max(axis=tuple(range(2, x.ndim)), keepdims=True),)


def _under_kernel(x: Any, attributes: dict[str, Any], padding: float) -> Any:
    """What each tap meets, with NaN where a kernel passes the padding's end."""
    axes = axes_of(x.shape[2:], attributes["kernel_shape"], attributes)
    stated = [(0, 0), (0, 0), *((axis.before, after) for axis, after in axes)]
    x = np.pad(x.astype(np.float64), stated, constant_values=padding)
    x = np.pad(x, [(0, 0), (0, 0), *((0, axis.stride) for axis, _ in axes)], constant_values=np.nan)
    places = product(*(map(axis.places, range(axis.taps)) for axis, _ in axes))
    return [x[(..., *each)] for each in places]


def _along(values: Any, axis: int, x: Any) -> Any:
    if np.size(values) == 1:
        return np.reshape(values, ())
    return np.reshape(values, [-1 if each == axis % x.ndim else 1 for each in range(x.ndim)])


def _floats(x: Any) -> Any:
    return x if x.dtype.kind == "f" else x.astype(np.float32)


def _rows(x: Any) -> Any:
    return _floats(x).reshape(prod(x.shape[:-1]), -1)


CORRECTED: list[type[OpRun]] = [
    Softmax,
    LogSoftmax,
    BatchNormalization,
    ZipMap,
    Scaler,
    LinearClassifier,
    LinearRegressor,
    QuantizeLinear,
    DequantizeLinear,
    MaxPool,
    AveragePool,
    GlobalMaxPool,
]
