"""Layers with int8 weights and activations of 12 bits and a sign, which are held in int16.

A machine's vibration may be a hundred times stronger at one speed than at another, and a smooth
signal's changes are small beside its level. Activations of 8 bits would lose both.
"""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Integers
from kilonet.graph.fixed_point import INT8_ENDS
from kilonet.graph.integer import INT32_MAX, freeze_integers, within
from kilonet.graph.op import Cost, Op, Spec, Tensor, require
from kilonet.graph.ops.conv import Filters
from kilonet.graph.serial import stored

WIDE_BITS = 12
FINE_BITS = WIDE_BITS - 8  # below one step of int8
WIDE_ENDS = (-(2**WIDE_BITS), 2**WIDE_BITS - 1)
LONGEST_SHIFT = 16


def wide_spec(shape: tuple[int, ...], largest: int = 2**WIDE_BITS) -> Spec:
    return Spec(shape, "int16", largest=np.array([float(largest)]))


def is_wide(x: Spec) -> bool:
    return x.dtype == "int16" and x.largest is not None and x.largest.max() <= 2**WIDE_BITS


@dataclass(frozen=True, eq=False)
class WideConv(Filters, kind="wide-conv"):
    """Along one axis. An output is (bias + the products) >> shift, clipped to its `ends`."""

    weights: Integers = stored("weights")
    biases: Integers = stored("biases")
    shifts: Integers = stored("shifts")
    rectifies: bool = stored("rectifies")

    def __post_init__(self) -> None:
        freeze_integers(self, "weights", "biases", "shifts")

    @property
    def ends(self) -> tuple[int, int]:
        return (0 if self.rectifies else WIDE_ENDS[0]), WIDE_ENDS[1]

    def largest_sum(self, largest_input: float = 2**WIDE_BITS) -> int:
        return int((np.abs(self.biases) + np.abs(self.by_output).sum(axis=0) * largest_input).max())

    @property
    def saturates(self) -> bool:
        """Whether any output may have to be clipped."""
        return self.rectifies or self.largest_sum() >> int(self.shifts.min()) >= WIDE_ENDS[1]

    def output(self, x: Spec) -> Spec:
        shape = self._shape(x)
        require(is_wide(x) and self.geometry.is_line)
        require(within(self.weights, *INT8_ENDS) and self.largest_sum() <= INT32_MAX)
        require(self.shifts.shape == self.biases.shape and within(self.shifts, 0, LONGEST_SHIFT))
        return wide_spec(shape)

    def run(self, x: Tensor) -> Tensor:
        y = np.clip(self._exact_sums(x.astype(np.float64)) >> self.shifts, *self.ends)
        return y.astype(np.int16).reshape(len(x), self.geometry.positions * self.outputs)


@dataclass(frozen=True, eq=False)
class WideDepthwise(WideConv, kind="wide-depthwise"):
    is_depthwise = True


@dataclass(frozen=True, eq=False)
class WideSum(Op, kind="wide-sum"):
    """Of two tensors in one scale. Like a ReLU, it gives nothing under 0."""

    ends = (0, WIDE_ENDS[1])

    def output(self, *inputs: Spec) -> Spec:
        require(len(inputs) == 2 and all(map(is_wide, inputs)) and inputs[0].size == inputs[1].size)
        return inputs[0]

    def cost(self, x: Spec) -> Cost:
        return Cost(x.size)

    def run(self, *inputs: Tensor) -> Tensor:
        return np.clip(inputs[0] + inputs[1], *self.ends)
