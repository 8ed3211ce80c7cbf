"""`Sums` again, from 16-bit samples. Each window is stretched to 15 bits, however quiet."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kilonet.graph.arrays import Integers
from kilonet.graph.signal.integer_spectrum import power_spectrum, power_unit
from kilonet.graph.signal.scaled import Scaled, bit_length
from kilonet.graph.signal.sums import peak_of

SQUARE_SHIFT = 15  # so that a cube and a fourth power are products of 32 bits too


@dataclass
class IntegerSums:
    """`samples` is (window, n). The sums are in the units of `Sums`."""

    samples: Integers
    step: int  # a sample of 1 is a reading of 2^step
    gain: int  # the channel's is 2^gain
    band_count: int
    other: "IntegerSums | None" = None  # the partner

    @cached_property
    def _lowest(self) -> Integers:
        return np.asarray(self.samples.min(axis=0))

    @cached_property
    def _stretch(self) -> Integers:
        """The shift that brings the window's range to 16 bits."""
        return 16 - bit_length(self.samples.max(axis=0) - self._lowest | 1)

    @cached_property
    def _centred(self) -> Integers:
        above = self.samples - self._lowest << self._stretch
        return np.asarray((above >> 1) - (above.sum(axis=0) >> 1) // len(above))

    @cached_property
    def _unit(self) -> Integers:
        """The exponent of a centred sample."""
        return self.step + self.gain + 1 - self._stretch

    @property
    def _rough_squares(self) -> Integers:
        return self._centred**2 >> SQUARE_SHIFT

    @cached_property
    def first(self) -> Scaled:
        return Scaled.of(self.samples[0], self.step)

    @property
    def last(self) -> Scaled:
        return Scaled.of(self.samples[-1], self.step)

    @cached_property
    def low(self) -> Scaled:
        return Scaled.of(self._lowest, self.step)

    @cached_property
    def high(self) -> Scaled:
        return Scaled.of(self.samples.max(axis=0), self.step)

    @cached_property
    def drift(self) -> Scaled:
        total = (self.samples - self.samples[0]).sum(axis=0)
        return Scaled.of(total, self.step) * (1 / len(self.samples))

    @cached_property
    def centre(self) -> Scaled:
        return self.first + self.drift

    @property
    def squares(self) -> Scaled:
        return Scaled.of((self._centred**2).sum(axis=0), 2 * self._unit)

    @property
    def cubes(self) -> Scaled:
        total = (self._rough_squares * self._centred).sum(axis=0)
        return Scaled.of(total, 3 * self._unit + SQUARE_SHIFT)

    @property
    def fourths(self) -> Scaled:
        return Scaled.of((self._rough_squares**2).sum(axis=0), 4 * self._unit + 2 * SQUARE_SHIFT)

    @property
    def crossings(self) -> Scaled:
        return Scaled.of(np.diff(self._centred < 0, axis=0).sum(axis=0), 0)

    @property
    def lagged(self) -> Scaled:
        return Scaled.of((self._centred[1:] * self._centred[:-1]).sum(axis=0), 2 * self._unit)

    @property
    def joint(self) -> Scaled:
        return self._with_partner(self._centred)

    @property
    def ahead(self) -> Scaled:
        padded = np.pad(self._centred, ((1, 1), (0, 0)))
        return self._with_partner(padded[2:] - padded[:-2])

    def _with_partner(self, terms: Integers) -> Scaled:
        assert self.other
        return Scaled.of((terms * self.other._centred).sum(axis=0), self._unit + self.other._unit)

    @cached_property
    def _powers(self) -> tuple[Integers, Integers]:
        return power_spectrum(self._centred)

    @cached_property
    def bands(self) -> list[Scaled]:
        window = len(self.samples)
        lower, upper = (
            [band.sum(axis=0) for band in np.split(side[:-1], self.band_count // 2)]
            for side in self._powers
        )
        totals = [*lower, upper[-1] + self._powers[1][-1], *upper[-2::-1]]
        return [Scaled.of(total, 2 * self._unit) * power_unit(window) for total in totals]

    @property
    def peak(self) -> Scaled:
        return Scaled.of(peak_of(self._powers), 0)
