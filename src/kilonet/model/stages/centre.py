"""The way into a network: refuse what is far out of range, and bring the rest near zero."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kilonet.model.arrays import Floats, Integers, Mask
from kilonet.model.integer import INT32_MAX, INT32_MIN, freeze_integers, within
from kilonet.model.sensor import Quantity
from kilonet.model.serial import stored
from kilonet.model.stage import IntegerStage, Spec, Stage, require

GAIN_BITS = 16  # the binary places of an IntegerCentre's multipliers


@dataclass(frozen=True, eq=False)
class Centre(Stage, kind="centre"):
    offsets: Floats = stored("offsets")  # (inputs,)
    reaches: Floats = stored("reaches")  # (inputs,) the largest |reading - offset| that passes

    refuses = True

    @classmethod
    def of(cls, quantities: Sequence[Quantity]) -> "Centre":
        return cls(
            np.array([each.offset for each in quantities], np.float32),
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


@dataclass(frozen=True, eq=False)
class IntegerCentre(IntegerStage, kind="integer-centre"):
    """(reading - low) * multiplier >> 16. Each array is (inputs,), in the `_int` functions' units.

    Where that unit is coarse, as for ADC counts, a float reading keeps some binary places as well.
    A whole reading gives the same activation either way.
    """

    lows: Integers = stored("lows")
    highs: Integers = stored("highs")
    multipliers: Integers = stored("multipliers")
    fraction_bits: tuple[int, ...] = stored("fraction_bits", ())

    refuses = True

    def __post_init__(self) -> None:
        freeze_integers(self, "lows", "highs", "multipliers")

    @property
    def steps(self) -> tuple[Integers, Integers, Integers]:
        """The lows, highs and multipliers for readings that have the fraction bits."""
        bits = np.array(self.fraction_bits or 0)
        return self.lows << bits, self.highs << bits, self.multipliers >> bits

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "int32" and len(self.fraction_bits) in (0, x.size))
        require(x.shape == self.lows.shape == self.highs.shape == self.multipliers.shape)
        require(within(self.fraction_bits, 0, GAIN_BITS))
        largest = np.zeros(x.shape)
        for lows, highs, multipliers in ((self.lows, self.highs, self.multipliers), self.steps):
            require(within(lows, INT32_MIN + 1, highs) and within(highs, INT32_MIN, INT32_MAX))
            require(within(multipliers, 0, INT32_MAX // np.maximum(highs - lows, 1)))
            largest = np.maximum(largest, (highs - lows) * multipliers >> GAIN_BITS)
        return Spec(x.shape, "int16", largest)

    def accepts(self, readings: Integers) -> Mask:
        lows, highs, _ = self.steps
        return np.asarray(((readings >= lows) & (readings <= highs)).all(axis=1))

    def run(self, readings: Integers) -> Integers:
        """A reading that is refused is taken to be at the edge."""
        lows, highs, multipliers = self.steps
        return (np.clip(readings, lows, highs) - lows) * multipliers >> GAIN_BITS

    def for_integers(self, x: Spec) -> tuple[Stage, ...]:
        return (replace(self, fraction_bits=()),)
