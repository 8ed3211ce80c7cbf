"""TFLite's double rounding in two multiplications."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from kilonet.codegen.targets.schedule import Block, Operand
from kilonet.graph.arrays import Integers
from kilonet.graph.fixed_point import INT8_ENDS, Requantizer
from kilonet.graph.ops.conv import IntegerConv

CONDITION, TEMPLATE = "DSP", "targets/dsp/layers.c.j2"
LEAST_SHIFT = 2  # so that 2^(32 - shift) is a positive word
MOST_SHIFT = 22  # so that the zero point fits a word, shifted up by it


def is_tunable(requantizer: Requantizer) -> bool:
    """Every factor is under a quarter. Others are so rare that the portable C has them."""
    fractions, shifts = requantizer.multiplier.fractions, requantizer.multiplier.shifts
    return bool(((fractions == 0) | ((fractions >= 2**30) & (shifts <= -LEAST_SHIFT))).all())


def constants(requantizer: Requantizer, channels: int) -> tuple[Integers, Integers]:
    """For each channel, the operands of KN_HIGH and of KN_SHIFT."""
    multiplier = requantizer.multiplier.of_channels(np.arange(channels))
    return 2 * multiplier.fractions, np.where(multiplier.fractions, 1 << 32 + multiplier.shifts, 0)


def requantize(
    block: Block, requantizer: Requantizer, sums: Collection[Operand], operands: tuple[Operand, ...]
) -> None:
    """Of one channel. `operands` are its two constants and the zero point, needed one by one."""
    (low, high), (twice, power, zero) = requantizer.ends, operands
    is_relu = low == requantizer.zero_point != INT8_ENDS[0]
    for value in sums:
        if is_relu:
            block.add("RECTIFY", value)
        block.add("HIGH", value, twice)
        if not requantizer.rectifies:
            block.add("LEAN", value)
    for value in sums:
        block.add("SHIFT", value, power, zero)
        block.add("SATURATE", value)
        clamp(block, value, (INT8_ENDS[0] if is_relu else low, high))


@dataclass(frozen=True, eq=False)
class OneShift:
    """Where the weights have bits to spare, they can make up for each channel's own shift.

    Both roundings of a sum that is not below zero are then one addend, and KN_SHIFT_AND_SATURATE
    does the rest.
    """

    factors: Integers  # for each channel's weights and bias
    fractions: Integers
    addends: Integers
    shift: int

    @classmethod
    def of(cls, op: IntegerConv) -> "OneShift | None":
        last = op.requantizer
        multiplier = last.multiplier.of_channels(np.arange(op.outputs))
        shift = 1 - int(multiplier.shifts.min())
        spare = shift + multiplier.shifts  # bits below TFLite's first rounding
        factors, sums = 2 << spare, np.abs(op.sum_ranges).max(axis=0)
        if (
            not last.rectifies
            or shift > MOST_SHIFT
            or factors.max() > 256
            or (factors * sums).max() >= 2**31
        ):
            return None
        first_half = np.where(multiplier.fractions, 1 << spare - 1, 0)
        addends = first_half + (1 << shift - 1) + (last.zero_point << shift)
        return cls(factors, multiplier.fractions, addends, shift)

    def apply(
        self,
        block: Block,
        ends: tuple[int, int],
        sums: Collection[Operand],
        constants: tuple[Operand, ...],
    ) -> None:
        for value in sums:
            block.add("HIGH_PLUS", value, *constants)
            block.add("SHIFT_AND_SATURATE", value, self.shift)
            clamp(block, value, ends)


def clamp(block: Block, value: Operand, ends: tuple[int, int]) -> None:
    for macro, end, widest in zip(("AT_LEAST", "AT_MOST"), ends, INT8_ENDS, strict=True):
        if end != widest:
            block.add(macro, value, end, cycles=3, size=10)
