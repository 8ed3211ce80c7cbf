"""The TFLite operators that compute, in float32 and in int8."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import tflite
from numpy.typing import NDArray

from kilonet.errors import UnsupportedError
from kilonet.graph.fixed_point import INT8_ENDS, QuantParams
from kilonet.graph.geometry import Axis, Geometry
from kilonet.graph.op import Op, require
from kilonet.graph.ops.arithmetic import Arithmetic, Operation
from kilonet.graph.ops.clip import NO_ENDS, Clip, Ends
from kilonet.graph.ops.conv import Conv, Depthwise, Filters, IntegerConv, IntegerDepthwise
from kilonet.graph.ops.hard_swish import HardSwish
from kilonet.graph.ops.leaky_relu import LeakyRelu
from kilonet.graph.ops.pool import AveragePool, MaxPool, Pool
from kilonet.graph.ops.quantize import Dequantize, Quantize
from kilonet.graph.ops.sigmoid import Sigmoid
from kilonet.graph.ops.softmax import PROBABILITIES, Softmax
from kilonet.graph.ops.tanh import Tanh
from kilonet.importers.op_graph import Value, broadcast_shapes
from kilonet.importers.tflite.call import RELU, RELU1, RELU6, OperatorCall
from kilonet.passes.quantize import requantizers, tables

HYBRID = (
    "The file has int8 weights in a float network. They are widened to float32, so the answers "
    "can differ a little from those of LiteRT, which rounds the activations too."
)
NO_RESCALING = (
    "{} changes the scale in this file, which TFLite Micro ignores, and so does this C. LiteRT "
    "may answer otherwise."
)


def _geometry(
    call: OperatorCall, taps: tuple[int, ...], dilations: tuple[int, int] = (1, 1)
) -> Geometry:
    images, *sizes, _ = call.x.shape
    strides, axes = (call.options.StrideH(), call.options.StrideW()), []
    for size, count, stride, dilation in zip(sizes, taps, strides, dilations, strict=True):
        require(stride > 0)
        needed = (-(-size // stride) - 1) * stride + (count - 1) * dilation + 1 - size
        pad = max(needed, 0) if call.options.Padding() == tflite.Padding.SAME else 0
        axes.append(Axis.padded(size, count, stride, dilation, pad // 2, pad - pad // 2))
    return Geometry(axes[0], axes[1], images)


def _filters(
    call: OperatorCall,
    geometry: Geometry,
    arranged: Callable[[NDArray[Any]], NDArray[Any]],
    is_depthwise: bool = False,
) -> Filters:
    """`arranged` brings the file's weights to the op's order."""
    weights, count = call.constant(1), call.constant(1).shape[-1 if is_depthwise else 0]
    if not (qparams := call.qparams):
        if weights.dtype.kind != "f":
            call.notes.append(HYBRID)
        biases = call.real(2) if call.has(2) else np.zeros(count, np.float32)
        kind = Depthwise if is_depthwise else Conv
        return kind(geometry, arranged(call.real(1)), biases, call.ends)
    sums: NDArray[Any] = call.constant(2) if call.has(2) else np.zeros(count, np.int32)
    is_symmetric = not call.tensor(1).zero_points.any()
    if (weights.dtype.name, sums.dtype.name) != ("int8", "int32") or not is_symmetric:
        raise UnsupportedError(
            "has weights other than int8 around zero, or biases other than int32"
        )
    (x, y), scales = qparams, call.tensor(1).scales
    if len(scales) > 1 and call.tensor(1).axis != (weights.ndim - 1 if is_depthwise else 0):
        raise UnsupportedError("has a quantized_dimension other than its output channels")
    if call.has(2) and call.tensor(2).zero_points.any():
        raise UnsupportedError("has biases with a zero_point")
    require(np.all((scales >= 0) & np.isfinite(scales)))
    last = requantizers.requantizer(scales.astype(np.float64) * x.scale, y, call.ends)
    integer_kind = IntegerDepthwise if is_depthwise else IntegerConv
    return integer_kind(geometry, arranged(weights), sums, x.zero_point, last)


def _convolution(call: OperatorCall, is_depthwise: bool) -> Value:
    channels, (_, *taps, depth) = call.x.shape[-1], call.constant(1).shape
    if not is_depthwise and depth != channels:
        raise UnsupportedError("works on groups of channels")
    dilations = call.options.DilationHFactor(), call.options.DilationWFactor()

    def arranged(weights: NDArray[Any]) -> NDArray[Any]:
        return weights.reshape(*taps, channels, -1) if is_depthwise else np.moveaxis(weights, 0, -1)

    op = _filters(call, _geometry(call, tuple(taps), dilations), arranged, is_depthwise)
    return call.graph.filter(op, call.x, call.y)


def _fully_connected(call: OperatorCall) -> Value:
    if call.option("WeightsFormat", 0):
        raise UnsupportedError("has shuffled weights")
    outputs, inputs = call.constant(1).shape
    x = call.x.reshaped((1, 1, -1, inputs))
    op = _filters(call, Geometry.pointwise(x.shape[2]), lambda w: w.T[None, None])
    y = call.graph.filter(op, x, call.y)
    return y.reshaped((*call.x.shape[:-1], -1) if call.option("KeepNumDims", 0) else (-1, outputs))


def _same_scale(call: OperatorCall, name: str) -> QuantParams | None:
    if (qparams := call.qparams) and qparams[0] != qparams[1]:
        call.notes.append(NO_RESCALING.format(name))
    return call.y


def _pool(call: OperatorCall, kind: type[Pool]) -> Value:
    geometry = _geometry(call, (call.options.FilterHeight(), call.options.FilterWidth()))
    shape = (geometry.images, geometry.down.outputs, geometry.across.outputs, -1)
    y = call.graph.add(kind(geometry), [call.x], shape, _same_scale(call, "A pooling layer"))
    return clipped(call, y)


def clipped(call: OperatorCall, y: Value) -> Value:
    """With the activation that the operator has fused in."""
    if call.ends == NO_ENDS:
        return y
    if not y.qparams:
        return call.graph.add(Clip(call.ends), [y], y.shape)
    ends = requantizers.integer_ends(call.ends, y.qparams)
    if ends == INT8_ENDS:
        return y
    return call.graph.add(tables.clipping(ends), [y], y.shape, y.qparams)


def _reduce(call: OperatorCall, kind: type[Pool]) -> Value:
    x, geometry, shape = call.graph.to_reduce(call.x, call.numbers(1), call.option("KeepDims", 0))
    if kind is AveragePool and (qparams := call.qparams):
        return call.graph.add(requantizers.mean(geometry, *qparams), [x], shape, call.y)
    return call.graph.add(kind(geometry), [x], shape, _same_scale(call, "REDUCE_MAX"))


def _arithmetic(call: OperatorCall, operation: Operation) -> Value:
    if not isinstance(call.operands[0], Value):
        call = replace(call, operands=call.operands[::-1], tensors=call.tensors[::-1])
        operation = "subtract-from" if operation == "subtract" else operation
    other = call.operands[1]
    assert other is not None
    shapes, shape = broadcast_shapes(call.x.shape, other.shape)
    inputs = [each for each in (call.x, other) if isinstance(each, Value)]
    constants: tuple[Any, ...] = () if isinstance(other, Value) else (other.ravel(),)
    require(call.tensor(1).dtype == call.x.dtype)
    op: Op = Arithmetic(operation, shapes, constants, call.ends)
    if (qparams := call.qparams) and (second := call.tensor(1).qparams):
        constants = tuple(each.astype(np.int64) for each in constants)
        operands = (qparams[0], second)
        op = requantizers.arithmetic(operation, shapes, constants, operands, qparams[1], call.ends)
    return call.graph.add(op, inputs, shape, call.y)


def _each_value(call: OperatorCall, op: Op) -> Value:
    return call.graph.add(op, [call.x], call.x.shape, call.y)


def _relu(call: OperatorCall, ends: Ends) -> Value:
    if not (qparams := call.qparams):
        return _each_value(call, Clip(ends))
    x, y = qparams
    if ends == RELU6:
        _same_scale(call, "RELU6")
        return _each_value(call, tables.clipping(requantizers.integer_ends(ends, x)))
    ratio = float(np.float32(x.scale) / np.float32(y.scale))
    return _each_value(call, tables.rescaling(x, y, ratio, requantizers.integer_ends(ends, y)))


def _leaky_relu(call: OperatorCall) -> Value:
    alpha, qparams = call.options.Alpha(), call.qparams
    if not 0 <= alpha <= 1:
        raise UnsupportedError(f"has the slope {alpha:g}, outside 0 to 1")
    return _each_value(call, tables.leaky_relu(*qparams, alpha) if qparams else LeakyRelu(alpha))


def _curve(
    call: OperatorCall, op: Op, table: Callable[[QuantParams], Op], output: QuantParams
) -> Value:
    if not (qparams := call.qparams):
        return _each_value(call, op)
    x, y = qparams
    if y.zero_point != output.zero_point or not np.isclose(y.scale, output.scale, 1e-2):
        raise UnsupportedError("has an output scale other than TFLite's own")
    return _each_value(call, table(x))


def _softmax(call: OperatorCall) -> Value:
    width, beta = call.x.shape[-1], call.option("Beta", 0.0)
    require(0 < beta < 1e30)
    if beta != 1 and not call.qparams:
        shapes, shape = broadcast_shapes(call.x.shape, ())
        scaling = Arithmetic("multiply", shapes, (np.array([beta], np.float32),))
        call = replace(call, operands=[call.graph.add(scaling, [call.x], shape)])
    return _curve(call, Softmax(width), lambda x: tables.softmax(width, x, beta), PROBABILITIES)


def _quantize(call: OperatorCall) -> Value:
    x, dtype = call.x, call.result.dtype
    if not call.y:
        raise UnsupportedError(f"works in {dtype}")
    if x.qparams:
        return _each_value(call, tables.requantizing(x.qparams, call.y, (x.dtype, dtype)))
    return _each_value(call, Quantize(call.y, dtype))  # type: ignore[arg-type]


def _dequantize(call: OperatorCall) -> Value:
    if not call.x.qparams:
        raise UnsupportedError("takes floats")
    return _each_value(call, Dequantize(call.x.qparams))


LAYERS: dict[str, Callable[[OperatorCall], Value]] = {
    "CONV_2D": partial(_convolution, is_depthwise=False),
    "DEPTHWISE_CONV_2D": partial(_convolution, is_depthwise=True),
    "FULLY_CONNECTED": _fully_connected,
    "MAX_POOL_2D": partial(_pool, kind=MaxPool),
    "AVERAGE_POOL_2D": partial(_pool, kind=AveragePool),
    "REDUCE_MAX": partial(_reduce, kind=MaxPool),
    "MEAN": partial(_reduce, kind=AveragePool),
    "ADD": partial(_arithmetic, operation="add"),
    "SUB": partial(_arithmetic, operation="subtract"),
    "MUL": partial(_arithmetic, operation="multiply"),
    "RELU": partial(_relu, ends=RELU),
    "RELU6": partial(_relu, ends=RELU6),
    "RELU_N1_TO_1": partial(_relu, ends=RELU1),
    "LEAKY_RELU": _leaky_relu,
    "HARD_SWISH": lambda call: _each_value(
        call, tables.hard_swish(*call.qparams) if call.qparams else HardSwish()
    ),
    "LOGISTIC": lambda call: _curve(call, Sigmoid(), tables.sigmoid, PROBABILITIES),
    "TANH": lambda call: _curve(call, Tanh(), tables.tanh, tables.TANH_OUTPUT),
    "SOFTMAX": _softmax,
    "QUANTIZE": _quantize,
    "DEQUANTIZE": _dequantize,
}
