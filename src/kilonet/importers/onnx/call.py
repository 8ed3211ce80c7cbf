"""What is known while an ONNX graph is followed, and the order in which each tensor lies.

ONNX puts channels first, and the ops put them last. So a tensor keeps whatever order it was made
in, and is transposed only when an operator needs another.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.errors import UnsupportedError
from kilonet.graph.arrays import Doubles
from kilonet.graph.fixed_point import QuantParams
from kilonet.graph.op import Op
from kilonet.graph.ops.arithmetic import Shape
from kilonet.importers.onnx.attributes import Attributes
from kilonet.importers.onnx.folding import Rule
from kilonet.importers.op_graph import OpGraph, Value


@dataclass(frozen=True)
class Ordered:
    value: Value  # its shape is that in memory
    order: tuple[int, ...]  # for each axis in memory, the file's
    # Where the file has integers here: how they are encoded. The ops still see real numbers.
    integers: QuantParams | None = None

    @classmethod
    def plain(cls, value: Value) -> "Ordered":
        return cls(value, tuple(range(len(value.shape))))

    @property
    def shape(self) -> tuple[int, ...]:
        """As the file sees it."""
        return tuple(self.value.shape[self.order.index(axis)] for axis in range(len(self.order)))

    def place(self, axis: int) -> int:
        return self.order.index(range(len(self.order))[axis])

    def differs_in_unit_axes(self, shape: Sequence[int]) -> bool:
        return [n for n in self.shape if n > 1] == [n for n in shape if n > 1]

    def with_unit_axes(self, shape: Sequence[int]) -> "Ordered":
        """In a shape in which only axes of length 1 have come or gone."""
        old, new = ([axis for axis, n in enumerate(each) if n > 1] for each in (self.shape, shape))
        long = [new[old.index(axis)] for axis in self.order if axis in old]
        order = (*(axis for axis in range(len(shape)) if axis not in long), *long)
        return Ordered(self.value.reshaped([shape[axis] for axis in order]), order)


NodeInput = Ordered | NDArray[Any]


@dataclass
class State:
    graph: OpGraph
    opset: int
    qparams: dict[str, QuantParams] = field(default_factory=dict)  # by the tensor's name
    weight_scales: dict[str, Doubles] = field(default_factory=dict)  # of the layer that makes it
    shared: set[str] = field(default_factory=set)  # the tensors that several nodes read
    beyond_runtime: str = ""  # what the file has that onnxruntime is known to get wrong

    def in_order(self, x: Ordered, order: Sequence[int]) -> Value:
        return self.graph.transpose(x.value, [x.place(axis) for axis in order])

    def open_maker(self, x: Ordered) -> Op | None:
        """The op that made it, if the next operator may still be fused into that."""
        made = self.graph.maker(x.value)
        is_final = x.value.tensor in self.shared or x.value.tensor in self.qparams
        return made.op if made and not is_final else None

    def change_maker(self, x: Ordered, op: Op) -> Ordered:
        node = self.graph.maker(x.value)
        assert node
        self.graph.change(node, op)
        return x


@dataclass(eq=False)
class NodeCall:
    state: State
    operands: list[NodeInput | None]
    attributes: Attributes
    scales: Doubles | None  # of the weights, where they were quantised
    rule: Rule | None = None
    shapes: tuple[Shape, ...] = ()

    def on_rows(self, rule: Rule, *shapes: Shape) -> None:
        """State what the node does to a row, and its results' shapes if they are not its input's.

        A refusal after this bars only a model in an arena. With no rule, a row stays as it is.
        """
        self.rule, self.shapes = rule, shapes or (self.x.shape,)

    @property
    def x(self) -> Ordered:
        return self.tensor(0)

    @property
    def graph(self) -> OpGraph:
        return self.state.graph

    def tensor(self, index: int) -> Ordered:
        if not isinstance(operand := self.operands[index], Ordered):
            raise UnsupportedError("takes a constant in the place of the input")
        return operand

    def constant(self, index: int, default: Any = None) -> NDArray[Any]:
        operand = self.operands[index] if index < len(self.operands) else None
        if isinstance(operand, Ordered):
            raise UnsupportedError("has weights or a shape that depend on the input")
        return np.asarray(default if operand is None else operand)

    def array(self, index: int) -> NDArray[Any]:
        """A constant, or zeros in the shape of a tensor."""
        x = self.operands[index]
        return np.broadcast_to(0, x.shape) if isinstance(x, Ordered) else self.constant(index)

    def setting(self, name: str, index: int, default: Any = None) -> Any:
        """Older opsets have as an attribute what newer ones take as an input."""
        found = self.constant(index, self.attributes.get(name, default))
        return found.ravel()[:100].tolist() if found.ndim else found.item()

    def each_value(self, op: Op) -> Ordered:
        x = self.x
        return Ordered(self.graph.add(op, [x.value], x.value.shape), x.order)


class Kind(Flag):
    """Of a model."""

    NONE = 0
    ROWS = auto()
    ARENA = auto()


ROWS, ARENA, BOTH = Kind.ROWS, Kind.ARENA, Kind.ROWS | Kind.ARENA


@dataclass(frozen=True)
class Operator:
    """An entry of the table. `read` gives None if it states a rule for rows and adds no op."""

    read: Callable[[NodeCall], Ordered | None] | None
    on_readings: Kind = ARENA  # the models that may have it there
    on_constants: Kind = Kind.NONE  # there, ONNX's evaluator works it out
    on_integers: bool = False  # whether it may stand between QuantizeLinear and its inverse
