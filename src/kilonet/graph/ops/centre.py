"""The way into a network: refuse what is far out of range, and bring the rest near zero."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.integer import INT32_MAX, IntegerRangeCheck, freeze_integers, within
from kilonet.graph.op import Op, RangeCheck, Spec, require
from kilonet.graph.sensor import Quantity
from kilonet.graph.serial import stored

GAIN_BITS = 16  # the binary places of an IntegerCentre's multipliers


@dataclass(frozen=True, eq=False)
class Centre(RangeCheck, kind="centre"):
    offsets: Floats = stored("offsets")  # (inputs,)
    reaches: Floats = stored("reaches")  # (inputs,) the largest |reading - offset| that passes

    widest = 0xFEFFFFFE

    @classmethod
    def of(cls, quantities: Sequence[Quantity]) -> "Centre":
        return cls(
            np.array([each.middle for each in quantities], np.float32),
            np.array([each.reach for each in quantities], np.float32),
        )

    def output(self, x: Spec) -> Spec:
        expected = self.of(x.quantities)
        require(x.dtype == "float32" and x.shape == expected.offsets.shape)
        require(np.array_equal(self.offsets, expected.offsets))
        require(np.array_equal(self.reaches, expected.reaches))
        return Spec(x.shape, "float32", self.reaches.astype(np.float64))

    def accepts(self, x: Floats) -> Mask:
        return np.asarray((np.abs(x - self.offsets) <= self.reaches).all(axis=1))

    def run(self, x: Floats) -> Floats:
        return x - self.offsets

    def words(self, widths: Integers | None = None) -> Integers:
        """A reach is held as its bits, shifted left by one."""
        offsets, reaches = np.array([self.offsets, self.reaches]).view(np.uint32).astype(np.int64)
        return np.array([offsets, reaches << 1 if widths is None else widths])


@dataclass(frozen=True, eq=False)
class IntegerCentre(IntegerRangeCheck, kind="integer-centre"):
    """(reading - low) * multiplier >> 16. Each array is (inputs,), in the `_int` functions' units.

    Where that unit is coarse, as for ADC counts, a float reading keeps some binary places as well.
    A whole reading gives the same activation either way.
    """

    multipliers: Integers = stored("multipliers")
    fraction_bits: tuple[int, ...] = stored("fraction_bits", ())

    def __post_init__(self) -> None:
        freeze_integers(self, "lows", "highs", "multipliers")

    @property
    def steps(self) -> tuple[Integers, Integers, Integers]:
        """The lows, highs and multipliers for readings that have the fraction bits."""
        bits = np.array(self.fraction_bits or 0)
        return self.lows << bits, self.highs << bits, self.multipliers >> bits

    @property
    def as_rounded(self) -> "IntegerCentre":
        return IntegerCentre(*self.steps) if self.fraction_bits else self

    def words(self, widths: Integers | None = None) -> Integers:
        lows, highs, multipliers = self.steps
        return np.column_stack([lows, highs - lows if widths is None else widths, multipliers])

    def output(self, x: Spec) -> Spec:
        self.check(x)
        require(len(self.fraction_bits) in (0, x.size) and x.shape == self.multipliers.shape)
        require(within(self.fraction_bits, 0, GAIN_BITS))
        self.as_rounded.check(x)
        largest = np.zeros(x.shape)
        for lows, highs, multipliers in ((self.lows, self.highs, self.multipliers), self.steps):
            require(within(multipliers, 0, INT32_MAX // np.maximum(highs - lows, 1)))
            largest = np.maximum(largest, (highs - lows) * multipliers >> GAIN_BITS)
        return Spec(x.shape, "int16", largest)

    def run(self, readings: Integers) -> Integers:
        """A reading that is refused is taken to be at the edge."""
        lows, highs, multipliers = self.steps
        return (np.clip(readings, lows, highs) - lows) * multipliers >> GAIN_BITS

    def for_integers(self, x: Spec) -> Op:
        return replace(self, fraction_bits=())
