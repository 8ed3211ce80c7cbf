"""Another tool's operators, gathered as ops. Channels come last, and a reshape costs nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.errors import UnsupportedError
from kilonet.graph.bindings import check_limits
from kilonet.graph.fixed_point import QuantParams
from kilonet.graph.geometry import Axis, Geometry, check_size
from kilonet.graph.graph import Graph, GraphBuilder, Node
from kilonet.graph.op import Op, Spec
from kilonet.graph.ops.arithmetic import Shape
from kilonet.graph.ops.clip import NO_ENDS
from kilonet.graph.ops.conv import Conv, Filters, IntegerConv
from kilonet.graph.ops.rearrange import Piece, Rearrange, Walk

MOST_CONSTANT_VALUES = 1 << 25  # in all the constants that are worked out
Pads = Sequence[Sequence[int]]  # for each axis, the places before and after


@dataclass(frozen=True)
class Value:
    """A tensor that depends on the input."""

    tensor: str  # its name in the graph
    shape: Shape  # as the file sees it, with the batch
    dtype: str
    qparams: QuantParams | None = None

    @property
    def size(self) -> int:
        return prod(self.shape)

    def reshaped(self, shape: Sequence[int]) -> "Value":
        return replace(self, shape=_places(self.shape).reshape([int(n) for n in shape]).shape)


class OpGraph:
    def __init__(self) -> None:
        self.inputs: list[Value] = []
        self._builder = GraphBuilder(0)
        self._specs: dict[str, Spec] = {}
        self._padded: dict[str, tuple[Value, Pads]] = {}

    def add_input(self, shape: Shape, dtype: str, qparams: QuantParams | None = None) -> Value:
        check_size(*shape)
        self.inputs.append(Value(name := self._builder.add_input(), shape, dtype, qparams))
        self._specs[name] = Spec(shape, dtype)  # type: ignore[arg-type]
        return self.inputs[-1]

    def add(
        self, op: Op, inputs: Sequence[Value], shape: Shape, qparams: QuantParams | None = None
    ) -> Value:
        spec = op.output(*(self._specs[each.tensor] for each in inputs))
        name = self._builder.add(op, *(each.tensor for each in inputs))
        self._specs[name] = spec
        check_limits([node.op for node in self._builder.nodes], self._specs.values())
        return Value(name, spec.shape, spec.dtype, qparams).reshaped(shape)

    def leading_to(self, outputs: Sequence[Value]) -> Graph:
        return self._builder.graph(*(each.tensor for each in outputs)).part()

    def size_of(self, tensor: str) -> int:
        return self._specs[tensor].size

    def maker(self, x: Value) -> Node | None:
        """None for an input."""
        return next((node for node in self._builder.nodes if node.output == x.tensor), None)

    def change(self, node: Node, op: Op) -> None:
        """For an op of the same kind and shape."""
        self._builder.nodes[self._builder.nodes.index(node)] = replace(node, op=op)

    def filter(self, op: Filters, x: Value, qparams: QuantParams | None = None) -> Value:
        """`x` and the result are (images, down, across, channels)."""
        geometry = op.geometry
        shape = (geometry.images, geometry.down.outputs, geometry.across.outputs, op.outputs)
        op.output(self._specs[x.tensor])
        op, x = self._with_padding_inside(op, x)
        return self.add(_simplest(op), [x], shape, qparams)

    def pad(self, x: Value, pads: Pads, fill: float | None = None) -> Value:
        """Without `fill`, with the number 0."""
        if len(pads) != len(x.shape) or np.min(pads) < 0:
            raise UnsupportedError("pads by less than nothing")
        if not np.any(pads):
            return x
        zero = x.qparams.zero_point if x.qparams else 0
        shape = tuple(int(size + sum(ends)) for size, ends in zip(x.shape, pads, strict=True))
        inside = tuple(slice(a, a + size) for size, (a, _) in zip(x.shape, pads, strict=True))
        piece = _piece(_places(x.shape), _places(shape)[inside])
        op = Rearrange(shape, (piece,), float(np.clip(zero if fill is None else fill, *NO_ENDS)))
        y = self.add(op, [x], shape, x.qparams)
        if op.fill == zero:
            self._padded[y.tensor] = x, pads
        return y

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        return self._copy(x, _places(x.shape).transpose([int(axis) for axis in order]))

    def slice(self, x: Value, index: tuple[Any, ...]) -> Value:
        """`index` holds slices, whole numbers, None and Ellipsis, as numpy takes them."""
        return self._copy(x, _places(x.shape)[index if ... in index else (*index, ...)])

    def concatenate(self, parts: Sequence[Value], axis: int) -> Value:
        first, axis = parts[0], range(len(parts[0].shape))[axis]
        if len({(*each.shape[:axis], 0, *each.shape[axis + 1 :]) for each in parts}) > 1:
            raise ValueError("the parts of a concatenation differ in shape")
        ends = np.cumsum([0, *(each.shape[axis] for each in parts)]).tolist()
        shape = (*first.shape[:axis], ends[-1], *first.shape[axis + 1 :])
        whole, before = _places(shape), (slice(None),) * axis
        pieces = tuple(
            _piece(_places(parts[index].shape), whole[(*before, slice(*span))], index)
            for index, span in enumerate(pairwise(ends))
        )
        return self.add(Rearrange(shape, pieces), parts, shape, first.qparams)

    def to_reduce(
        self, x: Value, axes: Sequence[int], keeps: bool
    ) -> tuple[Value, Geometry, Shape]:
        """The pooling that reduces these axes: its input, its geometry and its result's shape."""
        every = range(len(x.shape))
        gone = sorted({every[axis] for axis in axes})
        kept = [axis for axis in every if axis not in gone]
        shape = tuple(1 if a in gone else x.shape[a] for a in every if keeps or a in kept)
        outer = [axis for axis in kept if gone and axis < gone[-1]]
        moved = self.transpose(x, [*outer, *gone, *kept[len(outer) :]])
        before, count = (prod(x.shape[axis] for axis in each) for each in (outer, gone))
        return moved, Geometry(Axis.each(before), Axis.whole(count)), shape

    def _copy(self, x: Value, view: NDArray[Any]) -> Value:
        piece = _piece(view, _places(view.shape))
        if view.size == x.size and piece.source == piece.target:
            return x.reshaped(view.shape)
        return self.add(Rearrange(view.shape, (piece,)), [x], view.shape, x.qparams)

    def _with_padding_inside(self, op: Filters, x: Value) -> tuple[Filters, Value]:
        """A layer pads its own input for next to nothing."""
        if x.tensor not in self._padded:
            return op, x
        source, pads = self._padded[x.tensor]
        long = [(size + sum(ends), ends) for size, ends in zip(source.shape, pads, strict=True)]
        long = [each for each in long if each[0] > 1]
        if [size for size, _ in long] != [size for size in x.shape if size > 1]:
            return op, x
        images, *spatial, channels = (long.pop(0)[1] if n > 1 else (0, 0) for n in x.shape)
        down, across = (
            replace(axis, size=axis.size - int(sum(ends)), before=axis.before + int(ends[0]))
            for axis, ends in zip((op.geometry.down, op.geometry.across), spatial, strict=True)
        )
        if any((*images, *channels)) or not (down.inside and across.inside):
            return op, x
        return replace(op, geometry=replace(op.geometry, down=down, across=across)), source


def broadcast_shapes(a: Shape, b: Shape) -> tuple[tuple[Shape, Shape], Shape]:
    """Both at one length, and the result's."""
    shape = np.broadcast_shapes(a, b)
    first, second = ((1,) * (max(len(shape), 1) - len(each)) + each for each in (a, b))
    return (first, second), shape


def _simplest(op: Filters) -> Filters:
    """The same layer in the form that has the fastest kernel."""
    if op.is_depthwise and op.inputs == 1:
        op = (Conv if isinstance(op, Conv) else IntegerConv)(**vars(op))
    geometry = op.geometry
    covers = all(axis == Axis.whole(axis.size) for axis in (geometry.down, geometry.across))
    if covers and geometry.images == 1 and not op.is_depthwise:
        weights = op.weights.reshape(1, 1, -1, op.outputs)
        return replace(op, geometry=Geometry.pointwise(1), weights=weights)
    return op


def _places(shape: Shape) -> NDArray[np.uint8]:
    """An array of bytes that is never read. numpy works out where the values of its views lie."""
    check_size(*shape)
    return np.empty(shape, np.uint8)


def _piece(source: NDArray[Any], target: NDArray[Any], input: int = 0) -> Piece:
    loops: list[tuple[int, int, int]] = []
    for count, taking, giving in zip(source.shape, source.strides, target.strides, strict=True):
        if loops and loops[-1][1:] == (count * taking, count * giving):
            loops[-1] = (loops[-1][0] * count, taking, giving)
        elif count != 1:
            loops.append((count, taking, giving))
    counts, taken, given = zip(*(loops or [(1, 1, 1)]), strict=True)
    return Piece(counts, Walk(_start(source), taken), Walk(_start(target), given), input)


def _start(view: NDArray[Any]) -> int:
    whole = view.base if isinstance(view.base, np.ndarray) else view
    return int(view.ctypes.data - whole.ctypes.data)
