"""The ONNX operators that only move values."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from kilonet.errors import UnsupportedError
from kilonet.graph.ops import ACTIVATIONS
from kilonet.graph.ops.arithmetic import Shape
from kilonet.importers.onnx.call import ARENA, BOTH, ROWS, NodeCall, Operator, Ordered
from kilonet.importers.onnx.classifiers import labels_of
from kilonet.importers.onnx.folding import Decision, Folded, Row
from kilonet.passes.fold_affine import Chain

FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)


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
    x, axis = call.x, call.attributes["axis"]
    shapes = [call.array(at).shape for at in range(len(call.operands))]
    whole = list(x.shape)
    whole[axis] = sum(shape[axis] for shape in shapes)
    call.on_rows(partial(_joined, shapes, axis), tuple(whole))
    parts = [call.state.in_order(call.tensor(at), x.order) for at in range(len(call.operands))]
    return Ordered(call.graph.concatenate(parts, x.place(axis)), x.order)


def _joined(shapes: list[Shape], axis: int, row: Row) -> Folded:
    """Readings side by side, a pair such as 1 - p and p, or the outputs of one-vs-rest."""
    chains = [value for value in row.values if isinstance(value, Chain)]
    if len(chains) == len(row.values):
        for shape, chain in zip(shapes, chains, strict=True):
            row.check_axes(shape, [axis], chain.width)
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
    along: dict[int, slice] = dict(zip(axes, parts, strict=True))
    shape = call.x.shape
    kept = [range(size) for size in shape]
    for axis, part in along.items():
        kept[axis] = kept[axis][part]

    def pick(row: Row) -> Chain:
        # Walked with one row, a batch looks whole even where the slice would cut a larger one.
        first = along.get(0) or along.get(-len(shape))
        cuts_batch = (
            first and row.readings.has_batch and not row.readings.fixed_rows and first.stop == 1
        )
        if cuts_batch or kept[:-1] != [range(size) for size in shape[:-1]]:
            raise UnsupportedError("works along another axis than a row's values")
        return _columns(shape, -1, np.array(kept[-1], np.int64), row)

    call.on_rows(pick, tuple(map(len, kept)))
    return _sliced(call, along)


def _gather(call: NodeCall) -> Ordered:
    axis = range(call.array(0).ndim)[call.attributes.get("axis", 0)]
    _pick(call, axis, call.array(1).shape)
    size, index = call.x.shape[axis], call.constant(1)
    if index.size != 1:
        raise UnsupportedError("picks more than one place")
    place = range(size)[index.item()]
    return _sliced(call, {axis: slice(place, place + 1)}).with_unit_axes(call.shapes[0])


def _extract(call: NodeCall) -> None:
    """ArrayFeatureExtractor. From a list, it gives one row."""
    rank, count = call.array(0).ndim, call.array(1).size
    _pick(call, rank - 1, (count,) if rank > 1 else (1, count))


def _pick(call: NodeCall, axis: int, picked: Shape) -> None:
    """Some of the readings, or the label of a class. `picked` takes the axis' place."""
    source, indices = call.array(0), call.array(1)

    def pick(row: Row) -> Folded:
        table, index = row.values
        if table is None and isinstance(index, Decision) and index.kind == "index":
            return replace(index, kind="label", labels=labels_of(source.ravel()))
        return _columns(source.shape, axis, indices.ravel(), row)

    call.on_rows(pick, (*source.shape[:axis], *picked, *source.shape[axis + 1 :]))


def _columns(shape: Shape, axis: int, indices: NDArray[np.int64], row: Row) -> Chain:
    """Some of the readings, or the second of two classes."""
    value = row.value()
    if isinstance(value, Chain) and not value.layers:
        row.check_axes(shape, [axis], value.width)
        return value.picking(indices)
    if isinstance(value, Decision) and value.logits.width == 1 and indices.tolist() in ([1], [-1]):
        row.check_axes(shape, [axis], 2)
        if value.kind == "scores":
            return value.logits
        if value.kind == "probabilities":
            return value.logits.activated(ACTIVATIONS["sigmoid"])
    raise UnsupportedError("picks among a layer's outputs")


def _dropout(call: NodeCall) -> Ordered:
    if call.constant(2, False):
        raise UnsupportedError("is in training mode")
    return call.x


def _cast(call: NodeCall) -> Ordered:
    if (kind := call.attributes["to"]) in FLOATS:
        return call.x

    def of_class(row: Row) -> Folded:
        if isinstance(value := row.value(), Decision) and value.kind in ("index", "label"):
            return value
        raise UnsupportedError(f"rounds to {helper.tensor_dtype_to_np_dtype(kind).name}")

    call.on_rows(of_class)
    raise UnsupportedError("rounds to integers")


_move = partial(Operator, on_readings=BOTH, on_constants=BOTH, on_integers=True)
MOVES = {
    "Reshape": _move(_reshape),
    "Flatten": _move(_flatten),
    "Squeeze": _move(_squeeze),
    "Unsqueeze": _move(_unsqueeze),
    "Transpose": _move(_transpose, on_readings=ARENA),
    "Concat": _move(_concat),
    "Pad": Operator(_pad, on_integers=True),
    "Slice": _move(_slice),
    "Gather": _move(_gather),
    "Identity": _move(lambda call: call.x),
    "Dropout": _move(_dropout),
    "Cast": Operator(_cast, BOTH, BOTH),
    "ai.onnx.ml.ArrayFeatureExtractor": Operator(_extract, ROWS, ROWS),
}
