"""Add, subtract or multiply two tensors, or a tensor and a constant, with broadcasting."""

from dataclasses import dataclass
from math import prod
from typing import Literal

import numpy as np

from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.fixed_point import INT8_ENDS, Multiplier, Requantizer
from kilonet.graph.geometry import check_size
from kilonet.graph.integer import within
from kilonet.graph.op import Cost, Op, Spec, Tensor, require
from kilonet.graph.ops.clip import NO_ENDS, Ends, check_ends, clipped
from kilonet.graph.serial import Signed, stored

Operation = Literal["add", "subtract", "subtract-from", "multiply"]
Shape = tuple[int, ...]
ADDING_SHIFT = 20  # the room below the point while two int8 tensors get to one scale


@dataclass(frozen=True, eq=False)
class Elementwise(Op):
    """With a constant, that is the second operand. `subtract-from` is the second less the first."""

    operation: Operation = stored("operation")
    shapes: tuple[Shape, Shape] = stored("shapes")  # of the operands, of one length
    constants: tuple[Tensor, ...] = stored("constants")  # none, or one

    @property
    def shape(self) -> Shape:
        return tuple(map(max, *self.shapes))

    def cost(self, x: Spec) -> Cost:
        return Cost(prod(self.shape))

    def _output(self, dtype: str, *inputs: Spec) -> Spec:
        first, second = self.shapes
        sizes = [each.size for each in inputs] + [each.size for each in self.constants]
        require(sizes == [prod(first), prod(second)] and len(first) == len(second) > 0)
        require(all(a == b or 1 in (a, b) for a, b in zip(first, second, strict=True)))
        require(all(each.dtype == dtype for each in inputs))
        check_size(*self.shape)
        return Spec(self.shape, inputs[0].dtype)

    def _operands(self, *inputs: Tensor) -> list[Tensor]:
        pairs = zip((*inputs, *self.constants), self.shapes, strict=True)
        return [values.reshape(-1, *shape) for values, shape in pairs]

    def _combined(self, a: Tensor, b: Tensor) -> Tensor:
        if self.operation == "multiply":
            return a * b
        return (
            a + b if self.operation == "add" else a - b if self.operation == "subtract" else b - a
        )


@dataclass(frozen=True, eq=False)
class Arithmetic(Elementwise, kind="arithmetic"):
    constants: tuple[Floats, ...] = stored("constants")
    ends: Ends = stored("ends", NO_ENDS)

    def output(self, *inputs: Spec) -> Spec:
        require(all(np.isfinite(each).all() for each in self.constants))
        check_ends(self.ends)
        return self._output("float32", *inputs)

    def run(self, *inputs: Floats) -> Floats:
        return clipped(self._combined(*self._operands(*inputs)), self.ends)


@dataclass(frozen=True, eq=False)
class IntegerArithmetic(Elementwise, kind="integer-arithmetic"):
    constants: tuple[Integers, ...] = stored("constants")
    zero_points: tuple[Signed, Signed] = stored("zero_points")  # of the operands
    multipliers: tuple[Multiplier, ...] = stored("multipliers")  # of each, unless it multiplies
    requantizer: Requantizer = stored("requantizer")

    def output(self, *inputs: Spec) -> Spec:
        require(within(np.concatenate([self.zero_points, *self.constants], axis=None), *INT8_ENDS))
        require(len(self.multipliers) == (0 if self.operation == "multiply" else 2))
        require(all(each.fits(1) and each.shifts[0] <= 0 for each in self.multipliers))
        self.requantizer.check(1)
        return self._output("int8", *inputs)

    def run(self, *inputs: Tensor) -> Tensor:
        return self.of_values(*self._operands(*inputs))

    def of_values(self, *operands: Tensor) -> Tensor:
        pairs = zip(operands, self.zero_points, strict=True)
        steps = [values.astype(np.int64) - zero_point for values, zero_point in pairs]
        for index, multiplier in enumerate(self.multipliers):
            steps[index] = multiplier.times(steps[index] << ADDING_SHIFT)
        return self.requantizer.apply(self._combined(*steps))
