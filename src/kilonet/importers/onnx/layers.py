"""The ONNX operators that compute. Each gives float ops; quantisation is only noted down."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper
from scipy.linalg import block_diag

from kilonet.errors import UnsupportedError
from kilonet.graph.fixed_point import ENDS, QuantParams
from kilonet.graph.geometry import Axis, Geometry, check_size
from kilonet.graph.op import Activation
from kilonet.graph.ops import ACTIVATIONS
from kilonet.graph.ops.arithmetic import Arithmetic, Operation
from kilonet.graph.ops.clip import LARGEST, NO_ENDS, Clip
from kilonet.graph.ops.conv import Conv, Depthwise
from kilonet.graph.ops.hard_swish import HardSwish
from kilonet.graph.ops.pool import AveragePool, MaxPool, Pool
from kilonet.graph.ops.rearrange import Rearrange
from kilonet.graph.ops.relu import Relu
from kilonet.graph.ops.softmax import Softmax
from kilonet.importers.onnx.attributes import IN_PLACE_HINT, ONE_AXIS_OPSET
from kilonet.importers.onnx.call import (
    ARENA,
    BOTH,
    ROWS,
    NodeCall,
    NodeInput,
    Operator,
    Ordered,
    State,
)
from kilonet.importers.onnx.folding import Decision, Folded, Row
from kilonet.importers.onnx.windows import axes_of
from kilonet.importers.op_graph import Value, broadcast_shapes
from kilonet.passes.fold_affine import Chain, fold_into_conv


def _images(call: NodeCall) -> tuple[Value, tuple[int, ...]]:
    """The input as (images, down, across, channels), and the order of such a result."""
    images, channels, *sizes = call.x.shape
    if len(sizes) not in (1, 2):
        raise UnsupportedError(f"works on {len(sizes)} spatial axes")
    order = (0, *range(2, len(sizes) + 2), 1)
    x = call.state.in_order(call.x, order)
    return x.reshaped((images, prod(sizes[:-1]), sizes[-1], channels)), order


def _axes(call: NodeCall, taps: Sequence[int]) -> list[tuple[Axis, int]]:
    """Where SAME leaves samples over, the standard drops the last, and onnxruntime some first."""
    found = axes_of(call.x.shape[2:], taps, call.attributes)
    if call.attributes.get("auto_pad", b"").startswith(b"SAME") and any(
        axis.stride > count for (axis, _), count in zip(found, taps, strict=True)
    ):
        call.state.beyond_runtime = "SAME padding with a stride larger than the kernel"
    return found


def _geometry(x: Value, axes: list[Axis]) -> Geometry:
    down, across = [Axis.each(1), *axes][-2:]
    return Geometry(down, across, x.shape[0])


def _result(y: Value, order: tuple[int, ...]) -> Ordered:
    return Ordered(y if len(order) == 4 else y.reshaped((y.shape[0], *y.shape[2:])), order)


def _filter(call: NodeCall, op: Conv, x: Value) -> Value:
    y = call.graph.filter(op, x)
    if call.scales is not None:
        call.state.weight_scales[y.tensor] = call.scales
    return y


def _conv(call: NodeCall) -> Ordered:
    (x, order), weights = _images(call), call.constant(1)
    outputs, depth, *taps = weights.shape
    call.attributes.accept("kernel_shape", taps)
    geometry = _geometry(x, [axis for axis, _ in _axes(call, taps)])
    weights = weights.reshape(outputs, depth, *geometry.taps).transpose(2, 3, 1, 0)
    biases, groups = call.constant(2, np.zeros(outputs)), call.attributes.get("group", 1)
    if depth * groups != x.shape[-1]:
        raise ValueError("a convolution's weights do not fit its input")
    if depth == 1:
        op: Conv = Depthwise(geometry, weights.reshape(*geometry.taps, groups, -1), biases)
        return _result(_filter(call, op, x), order)
    if groups > 1:  # each output gets zeros for the channels of the other groups
        check_size(weights.size, groups)
        blocks = [
            block_diag(*np.hsplit(tap, groups)) for tap in weights.reshape(-1, depth, outputs)
        ]
        weights = np.reshape(blocks, (*geometry.taps, -1, outputs))
    return _result(_filter(call, Conv(geometry, weights, biases), x), order)


def _dense(call: NodeCall) -> Ordered:
    """Gemm and MatMul."""
    flags, side = call.attributes, int(not isinstance(call.operands[0], Ordered))
    # With the weights on the left, the product is read as its transpose.
    is_turned = [bool(flags.get(name)) != bool(side) for name in ("transA", "transB")]
    weights = flags.get("alpha", 1.0) * call.constant(1 - side).astype(float)
    weights = weights.T if is_turned[1 - side] else weights
    biases = flags.get("beta", 1.0) * call.constant(2, 0.0).astype(float)
    given = call.tensor(side).shape[:: -1 if is_turned[side] else 1]

    def product(row: Row) -> Chain:
        chain, has_batch = row.chain(side), row.readings.has_batch
        if weights.ndim > 2 or given[-1] != chain.width or (is_turned[side] and has_batch):
            raise UnsupportedError("does not multiply whole rows by one matrix")
        if side and has_batch:
            raise UnsupportedError("gives a column for each row")
        if len(weights) != chain.width:
            raise ValueError("a layer's weights do not fit its input")
        chain = chain.dense(weights.reshape(chain.width, -1))
        return chain.plus(row.per_value(biases, chain.width))

    call.on_rows(product, (*given[:-1], *weights.shape[1:][-1:])[:: -1 if side else 1])
    call.constant(1)  # an op has its weights on the right
    if is_turned[0] or weights.ndim != 2:
        raise UnsupportedError("does not multiply rows by one matrix")
    if biases.ndim > 1 and len(biases) > 1:
        raise UnsupportedError("has other biases for each row")
    return _pointwise(call, weights, np.broadcast_to(biases, (1, weights.shape[1]))[0])


def _pointwise(call: NodeCall, weights: NDArray[Any], biases: NDArray[Any]) -> Ordered:
    inputs, outputs = weights.shape
    if call.x.shape[-1] != inputs:
        raise ValueError("a layer's weights do not fit its input")
    x = call.state.in_order(call.x, range(len(call.x.shape))).reshaped((1, 1, -1, inputs))
    if x.size == inputs and (copied := _copied_from(call.state, x)):
        x, weights = copied[0], weights[copied[1]]
    y = _filter(call, Conv(Geometry.pointwise(x.shape[2]), weights[None, None], biases), x)
    return Ordered.plain(y.reshaped((*call.x.shape[:-1], outputs)))


def _copied_from(state: State, x: Value) -> tuple[Value, NDArray[np.int64]] | None:
    """If `x` is another tensor transposed: that, and where each of its values went.

    So flattening needs no copy, since the next layer's weights can be reordered instead.
    """
    node = state.graph.maker(x)
    if not (node and isinstance(op := node.op, Rearrange)) or len(op.pieces) > 1 or op.has_gaps:
        return None
    source = node.input
    is_same = state.qparams.get(x.tensor) in (None, state.qparams.get(source))
    if not is_same or state.graph.size_of(source) != x.size:
        return None
    (piece,) = op.pieces
    order = piece.target.places(piece.counts)[np.argsort(piece.source.places(piece.counts))]
    return replace(x, tensor=source), order


def _pool(call: NodeCall, kind: type[Pool]) -> Ordered:
    x, order = _images(call)
    found = _axes(call, call.attributes["kernel_shape"])
    axes = [axis for axis, _ in found]
    if any(axis.dilation > 1 for axis in axes):
        raise UnsupportedError("is dilated")
    if kind is AveragePool and call.attributes.get("count_include_pad"):
        pads = [(0, 0), *((axis.before, after) for axis, after in found)][-2:]
        x = call.graph.pad(x, [(0, 0), *pads, (0, 0)])
        axes = [
            replace(axis, size=axis.before + axis.size + after, before=0) for axis, after in found
        ]
    geometry = _geometry(x, axes)
    shape = (x.shape[0], geometry.down.outputs, geometry.across.outputs, -1)
    return _result(call.graph.add(kind(geometry), [x], shape), order)


def _reduce(call: NodeCall, kind: type[Pool], is_global: bool = False) -> Ordered:
    x, every = call.x, range(len(call.x.shape))
    given = every[2:] if is_global else np.ravel(call.setting("axes", 1, [])).tolist()
    if call.attributes.get("noop_with_empty_axes") and not given:
        return x
    axes = [every[axis] for axis in given or every]
    source, geometry, shape = call.graph.to_reduce(x.value, list(map(x.place, axes)), keeps=True)
    y = Ordered(call.graph.add(kind(geometry), [source], shape), x.order)
    if call.attributes.get("keepdims", 1):
        return y
    return y.with_unit_axes([size for axis, size in enumerate(y.shape) if axis not in axes])


def _arithmetic(call: NodeCall, operation: Operation, divides: bool = False) -> Ordered:
    side = int(not isinstance(call.operands[0], Ordered))
    x, other = call.tensor(side), call.operands[1 - side]
    assert other is not None
    if divides and isinstance(call.operands[1], Ordered):
        raise UnsupportedError("divides by the readings")
    operation = "subtract-from" if side and operation == "subtract" else operation
    if isinstance(other, Ordered):
        return _combine(call.state, operation, x, other)
    constant = 1 / other.astype(float) if divides else other

    def affine(row: Row) -> Folded:
        is_one = operation == "multiply" and constant.ravel().tolist() == [1]
        if is_one and isinstance(row.values[0], Decision):  # as LightGBM's exporter writes it
            return row.value()
        chain = row.chain(side)
        if other.dtype.kind != "f":
            raise UnsupportedError("computes in whole numbers")
        values = row.per_value(constant, chain.width)
        if operation == "multiply":
            return chain.times(values)
        chain = chain.times(-1) if operation == "subtract-from" else chain
        return chain.plus(-values if operation == "subtract" else values)

    call.on_rows(affine, np.broadcast_shapes(x.shape, other.shape))
    return _combine(call.state, operation, x, constant)


def _combine(state: State, operation: Operation, x: Ordered, other: NodeInput) -> Ordered:
    shapes, shape = broadcast_shapes(x.shape, other.shape)
    x = x.with_unit_axes(shapes[0])
    second = (
        other.with_unit_axes(shapes[1]) if isinstance(other, Ordered) else other.reshape(shapes[1])
    )
    constants: tuple[NDArray[Any], ...]
    if isinstance(second, Ordered):
        order = max(x, second, key=lambda each: each.value.size).order
        inputs = [state.in_order(each, order) for each in (x, second)]
        constants, second_shape = (), inputs[1].shape
    else:
        order, inputs, values = x.order, [x.value], second.transpose(x.order).astype(np.float32)
        if x.shape == shape:
            whole = np.broadcast_to(values, x.value.shape)
            if layer := fold_into_conv(state.open_maker(x), operation, whole):
                return state.change_maker(x, layer)
        constants, second_shape = (values.ravel(),), values.shape
    op = Arithmetic(operation, (inputs[0].shape, second_shape), constants)
    return Ordered(state.graph.add(op, inputs, op.shape), order)


def _batch_normalization(call: NodeCall) -> Ordered:
    if call.attributes.get("training_mode"):
        raise UnsupportedError("is in training mode")
    along = (-1, *[1] * (len(call.x.shape) - 2))
    scale, bias, mean, variance = (
        call.constant(at).astype(float).reshape(along) for at in range(1, 5)
    )
    gains = scale / np.sqrt(variance + call.attributes.get("epsilon", 1e-5))

    def affine(row: Row) -> Chain:
        chain = row.chain()
        before, times, after = (row.per_value(each, chain.width) for each in (-mean, gains, bias))
        return chain.plus(before).times(times).plus(after)

    call.on_rows(affine)
    return _combine(
        call.state, "add", _combine(call.state, "multiply", call.x, gains), bias - mean * gains
    )


def _clip(call: NodeCall, low: float | None = None) -> Ordered:
    given = (
        call.setting("min", 1, -LARGEST) if low is None else low,
        call.setting("max", 2, LARGEST),
    )
    ends = tuple(np.clip(np.ravel(given), *NO_ENDS).astype(np.float32).tolist())
    op = call.state.open_maker(call.x)
    if isinstance(op, Conv | Arithmetic) and op.ends == NO_ENDS:
        return call.state.change_maker(call.x, replace(op, ends=ends))
    return call.each_value(Clip(ends))


def _activation(call: NodeCall, kind: Callable[..., Activation]) -> Ordered:
    """The node's attributes are the op's fields."""
    op = kind(**{name: call.attributes[name] for name in call.attributes if name != IN_PLACE_HINT})
    call.on_rows(lambda row: row.chain().activated(op))
    return _clip(call, low=0.0) if isinstance(op, Relu) else call.each_value(op)


def _softmax_axes(call: NodeCall, is_log: bool) -> tuple[int, ...]:
    """The axes that it sums over."""
    shape, is_one_axis = call.x.shape, call.state.opset >= ONE_AXIS_OPSET
    first = range(len(shape))[call.attributes.get("axis", -1 if is_one_axis else 1)]
    axes = (first,) if is_one_axis else tuple(range(first, len(shape)))

    def decide(row: Row) -> Decision:
        row.check_axes(shape, axes, (chain := row.chain()).width)
        if chain.width == 1:
            raise UnsupportedError("has one input, and so always gives the same answer")
        return Decision(chain, "log probabilities" if is_log else "probabilities")

    call.on_rows(decide)
    if all(shape[axis] == 1 for axis in axes):
        raise UnsupportedError("works along another axis than a row's values")
    return axes


def _log_softmax(call: NodeCall) -> Ordered:
    """In an arena it may only come last, and the C gives the logits before it."""
    if prod(call.x.shape[axis] for axis in _softmax_axes(call, is_log=True)) < call.x.value.size:
        raise UnsupportedError("works on more than one row")
    return call.x


def _softmax(call: NodeCall) -> Ordered:
    x, axes = call.x, _softmax_axes(call, is_log=False)
    order = (*(axis for axis in x.order if axis not in axes), *axes)
    source, op = call.state.in_order(x, order), Softmax(prod(x.shape[axis] for axis in axes))
    return Ordered(call.graph.add(op, [source], source.shape), order)


def _file_qparams(call: NodeCall, kind: int = TensorProto.UINT8) -> tuple[QuantParams, QuantParams]:
    """As the file states it, and the same for int8. `kind` is the type without a zero point."""
    scale = call.constant(1)
    zero_point = call.constant(2, np.zeros((), helper.tensor_dtype_to_np_dtype(kind)))
    if call.attributes.get("block_size") and scale.size != 1:
        raise UnsupportedError("has activations with a scale for each block (block_size)")
    if scale.size != 1 or zero_point.dtype.name not in ENDS:
        raise UnsupportedError(
            f"has {zero_point.dtype.name} activations with {scale.size} scales, "
            "and not 8 bits with one scale"
        )
    stated = QuantParams(float(scale.item()), int(zero_point.item()))
    shift = ENDS["int8"][0] - ENDS[zero_point.dtype.name][0]
    return stated, replace(stated, zero_point=stated.zero_point + shift)


def _quantize(call: NodeCall) -> Ordered:
    x, state = call.x, call.state
    stated, qparams = _file_qparams(call, call.attributes.get("output_dtype") or TensorProto.UINT8)
    call.attributes.accept("precision", TensorProto.FLOAT)
    known = state.qparams.get(x.value.tensor)
    if known != qparams and (
        known or (x.value.tensor in state.shared and state.graph.maker(x.value))
    ):
        x = call.each_value(Clip(NO_ENDS))
    state.qparams[x.value.tensor] = qparams
    return replace(x, integers=stated)


def _dequantize(call: NodeCall) -> Ordered:
    """Pools and reshapes may have worked on the integers since they were made."""
    stated, qparams = _file_qparams(call)
    call.attributes.accept("output_dtype", TensorProto.FLOAT)
    if call.x.integers != stated:
        raise UnsupportedError("has another scale than the integers were made with")
    has_zero_point = len(call.operands) > 2 and call.operands[2] is not None
    if has_zero_point:  # else the integers' type is not stated here
        call.state.qparams.setdefault(call.x.value.tensor, qparams)
    return replace(call.x, integers=None)


# The activations that are one operator, by its name.
CURVES = {a.onnx_operators[0]: type(a) for a in ACTIVATIONS.values() if len(a.onnx_operators) == 1}
LAYERS = {
    "Conv": Operator(_conv),
    "Gemm": Operator(_dense, BOTH, ROWS),
    "MatMul": Operator(_dense, BOTH, ROWS),
    "MaxPool": Operator(partial(_pool, kind=MaxPool), on_integers=True),
    "AveragePool": Operator(partial(_pool, kind=AveragePool)),
    "GlobalMaxPool": Operator(partial(_reduce, kind=MaxPool, is_global=True)),
    "GlobalAveragePool": Operator(partial(_reduce, kind=AveragePool, is_global=True)),
    "ReduceMax": Operator(partial(_reduce, kind=MaxPool), on_integers=True),
    "ReduceMean": Operator(partial(_reduce, kind=AveragePool)),
    "Add": Operator(partial(_arithmetic, operation="add"), BOTH, BOTH),
    "Sub": Operator(partial(_arithmetic, operation="subtract"), BOTH, BOTH),
    "Mul": Operator(partial(_arithmetic, operation="multiply"), BOTH, BOTH),
    "Div": Operator(partial(_arithmetic, operation="multiply", divides=True), BOTH, BOTH),
    "BatchNormalization": Operator(_batch_normalization, BOTH, ROWS),
    **{name: Operator(partial(_activation, kind=op), BOTH, ROWS) for name, op in CURVES.items()},
    "HardSwish": Operator(lambda call: call.each_value(HardSwish())),
    "Clip": Operator(_clip, on_integers=True),
    "Softmax": Operator(_softmax, BOTH, ROWS),
    "LogSoftmax": Operator(_log_softmax, ROWS, ROWS),
    "QuantizeLinear": Operator(_quantize, ARENA, BOTH),
    "DequantizeLinear": Operator(_dequantize, ARENA, BOTH),
}
