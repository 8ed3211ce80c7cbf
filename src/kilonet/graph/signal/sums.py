"""What two passes over one channel's samples add up. Every sum runs from first to last."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.sensor import Quantity
from kilonet.graph.signal.spectrum import fft_length, power_spectrum, taper

USUAL_BANDS, MOST_BANDS = 8, 32
FIRST_PASS = {"first", "drift", "centre", "low", "high", "last"}  # every guarded channel has these


def band_count(window: int, wanted: int = USUAL_BANDS) -> int:
    return min(wanted, fft_length(window) // 2)


def gain(channel: Quantity) -> np.float32:
    """1, or for an extreme span the power of two that keeps fourth powers within float32."""
    exponent = int(np.frexp(channel.span)[1])
    return np.float32(1 if -16 <= exponent <= 24 else 2.0 ** -max(exponent, -100))


def in_threes(channels: int) -> tuple[int, ...]:
    """Each channel's partner: x has y, y has z and z has x. One with none has itself."""

    def partner(channel: int) -> int:
        first = channel - channel % 3
        size = min(3, channels - first)
        if size == 1:
            return max(channel - 1, 0)
        return (
            channel if (size, channel - first) == (2, 1) else first + (channel + 1 - first) % size
        )

    return tuple(map(partner, range(channels)))


def _total(terms: Floats) -> Floats:
    return np.add.accumulate(terms)[-1]  # np.sum would add in another order


@dataclass
class Sums:
    """`samples` is (window, n). Each field of the C's struct is a property here, of shape (n,)."""

    samples: Floats
    gain: np.float32
    band_count: int = USUAL_BANDS
    other: "Sums | None" = None  # the partner

    @cached_property
    def drift(self) -> Floats:
        """The mean, less the first sample, which a large offset then cannot blur."""
        return self.total * np.float32(1 / len(self.samples))

    @cached_property
    def total(self) -> Floats:
        return _total(self.samples - self.first)

    @property
    def spread(self) -> Floats:
        """About `squares`, but from the first pass, which every guarded channel has."""
        rises = (self.samples - self.first) * self.gain
        return _total(rises * rises) - (self.total * self.gain) * (self.drift * self.gain)

    @cached_property
    def centre(self) -> Floats:
        return self.first + self.drift

    @property
    def first(self) -> Floats:
        return self.samples[0]

    @property
    def last(self) -> Floats:
        return self.samples[-1]

    @cached_property
    def low(self) -> Floats:
        return self.samples.min(axis=0)

    @cached_property
    def high(self) -> Floats:
        return self.samples.max(axis=0)

    @cached_property
    def centred(self) -> Floats:
        """Each sample minus the window's mean."""
        return (self.samples - self.centre) * self.gain

    @cached_property
    def squares(self) -> Floats:
        return _total(self.centred * self.centred)

    @property
    def cubes(self) -> Floats:
        return _total(self.centred * self.centred * self.centred)

    @property
    def fourths(self) -> Floats:
        return _total(np.square(self.centred * self.centred))

    @property
    def crossings(self) -> Floats:
        return np.diff(np.signbit(self.centred), axis=0).sum(axis=0).astype(np.float32)

    @cached_property
    def lagged(self) -> Floats:
        return _total(self.centred[1:] * self.centred[:-1])

    @property
    def joint(self) -> Floats:
        assert self.other
        return _total(self.centred * self.other.centred)

    @property
    def ahead(self) -> Floats:
        """The partner's centred sample times this channel's rise across the same sample."""
        assert self.other
        padded = np.pad(self.centred, ((1, 1), (0, 0)))
        return _total(self.other.centred * (padded[2:] - padded[:-2]))

    @cached_property
    def powers(self) -> tuple[Floats, Floats]:
        return power_spectrum(self.centred * taper(len(self.samples))[:, None])

    @cached_property
    def bands(self) -> list[Floats]:
        half = self.band_count // 2
        lower, upper = (
            [_total(band) for band in np.split(side[:-1], half)] for side in self.powers
        )
        return [*lower, upper[-1] + self.powers[1][-1], *upper[-2::-1]]

    @property
    def peak(self) -> Floats:
        return peak_of(self.powers).astype(np.float32)


def peak_of(powers: tuple[NDArray[Any], NDArray[Any]]) -> Integers:
    """The strongest frequency. Among equals, the first of 0, top, 1, top - 1 and so on."""
    k, falling = np.divmod(np.stack(powers, axis=1).reshape(-1, powers[0].shape[1]).argmax(0), 2)
    return np.where(falling, 2 * (len(powers[0]) - 1) - k, k)
