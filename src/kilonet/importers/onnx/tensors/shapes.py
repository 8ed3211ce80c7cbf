"""The ONNX operators that only move values."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from onnx import TensorProto

from kilonet.errors import UnsupportedError
from kilonet.importers.onnx.tensors.state import NodeCall, Ordered


def _reshaped(call: NodeCall, shape: Sequence[int]) -> Ordered:
    x = call.x
    shape = x.value.reshaped(shape).shape
    if x.differs_in_unit_axes(shape):
        return x.with_unit_axes(shape)
    return Ordered.plain(call.state.in_order(x, sorted(x.order)).reshaped(shape))


def _reshape(call: NodeCall) -> Ordered:
    sizes = call.setting("shape", 1)
    if 0 not in sizes:
        call.attributes.accept("allowzero", 1)
    return _reshaped(call, [size or call.x.shape[axis] for axis, size in enumerate(sizes)])


def _flatten(call: NodeCall) -> Ordered:
    return _reshaped(call, (prod(call.x.shape[: call.attributes.get("axis", 1)]), -1))


def _squeeze(call: NodeCall) -> Ordered:
    axes = tuple(np.ravel(call.setting("axes", 1, [])).tolist()) or None
    return _reshaped(call, np.broadcast_to(0, call.x.shape).squeeze(axes).shape)


def _unsqueeze(call: NodeCall) -> Ordered:
    axes = np.ravel(call.setting("axes", 1)).tolist()
    return _reshaped(call, np.expand_dims(np.broadcast_to(0, call.x.shape), axes).shape)


def _transpose(call: NodeCall) -> Ordered:
    x = call.x
    new = call.attributes.get("perm") or sorted(x.order, reverse=True)
    return Ordered(x.value, tuple(new.index(axis) for axis in x.order))


def _concat(call: NodeCall) -> Ordered:
    x = call.x
    parts = [call.state.in_order(call.tensor(at), x.order) for at in range(len(call.operands))]
    return Ordered(call.graph.concatenate(parts, x.place(call.attributes["axis"])), x.order)


def _pad(call: NodeCall) -> Ordered:
    if call.attributes.get("mode", b"constant") != b"constant":
        raise UnsupportedError("pads with something other than a constant")
    x, pads = call.x, [(0, 0)] * len(call.x.shape)
    ends = np.reshape(call.setting("pads", 1), (2, -1)).T.tolist()
    for axis, pair in zip(call.setting("axes", 3, sorted(x.order)), ends, strict=True):
        pads[x.place(axis)] = pair
    fill = np.ravel(call.setting("value", 2, 0.0)).tolist() or [0.0]
    return Ordered(call.graph.pad(x.value, pads, fill[0]), x.order)


def _sliced(call: NodeCall, parts: dict[int, slice]) -> Ordered:
    x, index = call.x, [slice(None)] * len(call.x.shape)
    for axis, part in parts.items():
        index[x.place(axis)] = part
    return Ordered(call.graph.slice(x.value, tuple(index)), x.order)


def _slice(call: NodeCall) -> Ordered:
    starts, ends = call.setting("starts", 1), call.setting("ends", 2)
    axes = call.setting("axes", 3, list(range(len(starts))))
    parts = map(slice, starts, ends, call.setting("steps", 4, [1] * len(starts)))
    return _sliced(call, dict(zip(axes, parts, strict=True)))


def _gather(call: NodeCall) -> Ordered:
    axis, index = range(len(call.x.shape))[call.attributes.get("axis", 0)], call.constant(1)
    if index.size != 1:
        raise UnsupportedError("picks more than one place")
    place = range(call.x.shape[axis])[index.item()]
    y = _sliced(call, {axis: slice(place, place + 1)})
    return y.with_unit_axes((*y.shape[:axis], *index.shape, *y.shape[axis + 1 :]))


def _same(call: NodeCall, is_same: Any, otherwise: str) -> Ordered:
    if not is_same:
        raise UnsupportedError(otherwise)
    return call.x


MOVES: dict[str, Callable[[NodeCall], Ordered]] = {
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Squeeze": _squeeze,
    "Unsqueeze": _unsqueeze,
    "Transpose": _transpose,
    "Concat": _concat,
    "Pad": _pad,
    "Slice": _slice,
    "Gather": _gather,
    "Identity": lambda call: call.x,
    "Dropout": lambda call: _same(call, not call.constant(2, False), "is in training mode"),
    "Cast": lambda call: _same(
        call, call.attributes["to"] in (TensorProto.FLOAT, TensorProto.DOUBLE), "rounds to integers"
    ),
}
