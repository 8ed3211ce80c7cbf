"""The TFLite operators that only move values, and those that work out shapes and weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.graph.geometry import Axis, check_size
from kilonet.graph.ops.conv import Filters
from kilonet.importers.op_graph import Value
from kilonet.importers.tflite.call import OperatorCall, Spread
from kilonet.importers.tflite.layers import NO_RESCALING, clipped

MOST_SHAPE_VALUES = 64


def _shape(call: OperatorCall) -> list[int]:
    operand = call.operands[0]
    assert operand is not None
    return list(operand.shape)


def _new_shape(call: OperatorCall) -> list[int]:
    if call.has(1):
        return call.numbers(1)
    return list(call.result.shape)


def _expanded(call: OperatorCall) -> list[int]:
    shape = _shape(call)
    shape.insert(range(len(shape) + 1)[call.numbers(1)[0]], 1)
    return shape


def _squeezed(call: OperatorCall) -> list[int]:
    shape, count = _shape(call), min(call.option("SqueezeDimsLength", 0), MOST_SHAPE_VALUES)
    axes = [call.options.SqueezeDims(at) % len(shape) for at in range(count)]
    return [n for axis, n in enumerate(shape) if (axis not in axes if axes else n > 1)]


def _strided_index(call: OperatorCall) -> tuple[Any, ...]:
    index: list[Any] = []
    is_offset = call.option("Offset", False)
    for axis, (begin, end, step) in enumerate(zip(*map(call.numbers, (1, 2, 3)), strict=True)):
        masks = ("Ellipsis", "NewAxis", "ShrinkAxis", "Begin", "End")
        dots, new, shrinks, from_start, to_end = (
            call.option(f"{mask}Mask", 0) >> axis & 1 for mask in masks
        )
        if dots or new:
            index.append(Ellipsis if dots else None)
        elif shrinks:
            index.append(0 if from_start else begin)
        else:
            end += begin if is_offset else 0
            index.append(slice(None if from_start else begin, None if to_end else end, step))
    return tuple(index)


def _plain_index(call: OperatorCall) -> tuple[Any, ...]:
    pairs = zip(call.numbers(1), call.numbers(2), strict=True)
    return tuple(slice(begin, None if size < 0 else begin + size) for begin, size in pairs)


def _pad(call: OperatorCall) -> Value:
    fill = call.numbers(2)[0] if call.has(2) else None
    return call.graph.pad(call.x, call.constant(1).reshape(len(call.x.shape), 2).tolist(), fill)


def _concatenation(call: OperatorCall) -> Value:
    parts = [call.value(index) for index in range(len(call.operands))]
    if any(part.qparams != call.y for part in parts):
        call.notes.append(NO_RESCALING.format("CONCATENATION"))
    joined = call.graph.concatenate(parts, call.option("Axis", 0))
    return clipped(call, replace(joined, qparams=call.y))


def _pack(call: OperatorCall) -> Value:
    parts = [call.value(index) for index in range(len(call.operands))]
    axis = range(len(call.x.shape) + 1)[call.option("Axis", 0)]
    parts = [each.reshaped((*each.shape[:axis], 1, *each.shape[axis:])) for each in parts]
    return call.graph.concatenate(parts, axis)


def _space_to_batch(call: OperatorCall) -> Value:
    x, blocks = call.x, call.numbers(1)
    pads, count = call.constant(2).reshape(len(blocks), 2).tolist(), len(blocks)
    padded = call.graph.pad(x, [(0, 0), *pads, *[(0, 0)] * (len(x.shape) - count - 1)])
    sizes = [size // block for size, block in zip(padded.shape[1:], blocks, strict=False)]
    split = padded.reshaped((x.shape[0], *np.ravel([sizes, blocks], "F"), -1))
    order = (*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count + 2, 2))
    y = call.graph.transpose(split, order).reshaped((-1, *sizes, *x.shape[count + 1 :]))
    if y.tensor != x.tensor:
        call.spread[y.tensor] = Spread(x, blocks, pads)
    return y


def _batch_to_space(call: OperatorCall) -> Value:
    x, blocks = call.x, call.numbers(1)
    crops, count = call.constant(2).reshape(len(blocks), 2).tolist(), len(blocks)
    sizes = [size * block for size, block in zip(x.shape[1:], blocks, strict=False)]
    kept = [slice(first, size - last) for size, (first, last) in zip(sizes, crops, strict=True)]
    if np.min(crops) < 0:
        raise ValueError("a crop is below zero")
    if dilated := _dilated(call, blocks, kept):
        return dilated
    split = x.reshaped((*blocks, x.shape[0] // prod(blocks), *x.shape[1 : count + 1], -1))
    pairs = np.ravel([range(count + 1, 2 * count + 1), range(count)], "F")
    joined = call.graph.transpose(split, (count, *pairs, 2 * count + 1))
    return call.graph.slice(
        joined.reshaped((-1, *sizes, *x.shape[count + 1 :])), (slice(None), *kept)
    )


def _dilated(call: OperatorCall, blocks: list[int], kept: Sequence[slice]) -> Value | None:
    """One dilated layer for SPACE_TO_BATCH_ND, a plain layer and BATCH_TO_SPACE_ND."""
    node = call.graph.maker(call.x)
    op, spread = (node.op, call.spread.get(node.input)) if node else (None, None)
    if not (isinstance(op, Filters) and spread and spread.blocks == blocks):
        return None
    source, geometry = spread.source, op.geometry
    axes = [geometry.down, geometry.across]
    spatial = [0, 1] if len(blocks) == 2 else [1] if geometry.down.size == 1 else [0]
    if geometry.images != prod(blocks) or len(source.shape) != len(blocks) + 2:
        return None
    for at, size, block, pads, part in zip(
        spatial, source.shape[1:-1], blocks, spread.pads, kept, strict=True
    ):
        old, before = axes[at], pads[0] - part.start
        if old.pads or old.stride > 1 or before < 0 or old.size * block != size + sum(pads):
            return None
        axes[at] = Axis(size, part.stop - part.start, old.taps, 1, old.dilation * block, before)
    x = source.reshaped((1, axes[0].size, axes[1].size, -1))
    dilated = replace(op, geometry=replace(geometry, down=axes[0], across=axes[1], images=1))
    y = call.graph.filter(dilated, x, call.y)
    return y.reshaped((1, *(axes[at].outputs for at in spatial), -1))


def _reshape(shape: Callable[[OperatorCall], list[int]], call: OperatorCall) -> Any:
    return call.x.reshaped(shape(call)) if call.varies else call.constant(0).reshape(shape(call))


def _slice(index: Callable[[OperatorCall], tuple[Any, ...]], call: OperatorCall) -> Any:
    return call.graph.slice(call.x, index(call)) if call.varies else call.constant(0)[index(call)]


# These give a Value for a Value, and a constant for a constant.
_ON_EITHER = {
    "RESHAPE": partial(_reshape, _new_shape),
    "EXPAND_DIMS": partial(_reshape, _expanded),
    "SQUEEZE": partial(_reshape, _squeezed),
    "STRIDED_SLICE": partial(_slice, _strided_index),
    "SLICE": partial(_slice, _plain_index),
}
MOVES: dict[str, Callable[[OperatorCall], Value]] = {
    **_ON_EITHER,
    "TRANSPOSE": lambda call: call.graph.transpose(call.x, call.numbers(1)),
    "PAD": _pad,
    "PADV2": _pad,
    "CONCATENATION": _concatenation,
    "PACK": _pack,
    "SPACE_TO_BATCH_ND": _space_to_batch,
    "BATCH_TO_SPACE_ND": _batch_to_space,
}


def _small(call: OperatorCall) -> list[NDArray[Any]]:
    """Operands that are parts of shapes. Larger ones could make a result of any size."""
    operands = [call.constant(index) for index in range(len(call.operands))]
    if any(each.size > MOST_SHAPE_VALUES or each.dtype.kind != "i" for each in operands):
        raise ValueError("an operator computes on weights alone")
    return operands


def _dequantized(call: OperatorCall) -> NDArray[Any]:
    check_size(*call.constant(0).shape)
    return call.real(0)


# Worked out once, where no operand depends on the input. SHAPE never does.
ON_CONSTANTS: dict[str, Callable[[OperatorCall], Any]] = {
    **_ON_EITHER,
    "ADD": lambda call: np.add(*_small(call)),
    "SUB": lambda call: np.subtract(*_small(call)),
    "MUL": lambda call: np.multiply(*_small(call)),
    "FLOOR_DIV": lambda call: np.floor_divide(*_small(call)),
    "FLOOR_MOD": lambda call: np.mod(*_small(call)),
    "SHAPE": _shape,
    "DEQUANTIZE": _dequantized,
    "CAST": lambda call: _small(call)[0],
    "TRANSPOSE": lambda call: call.constant(0).transpose(call.numbers(1)),
    "PACK": lambda call: np.stack(_small(call), call.option("Axis", 0)),
    "CONCATENATION": lambda call: np.concatenate(_small(call), call.option("Axis", 0)),
    "GATHER": lambda call: np.take(*_small(call)[:2], call.option("Axis", 0)),  # type: ignore[call-overload]
    "REDUCE_PROD": lambda call: _small(call)[0].prod(
        tuple(call.numbers(1)), keepdims=call.option("KeepDims", False)
    ),
}
