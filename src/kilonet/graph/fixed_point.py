"""TensorFlow Lite's integer arithmetic, which every int8 tensor op shares.

A real number is scale * (integer - zero point). A sum gets to its output's scale by double
rounding: a 32-bit multiplication that rounds halves up, then a shift that rounds them away from 0.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.integer import INT32_MAX, INT32_MIN, are_scales, freeze_integers, within
from kilonet.graph.op import Tensor, require
from kilonet.graph.serial import Signed, stored

INT8_ENDS = (-128, 127)
ENDS = {"int8": INT8_ENDS, "uint8": (0, 255)}
# A detector's depthwise layers have the multipliers 2^-k, for these k. With the highest as the one
# shift of all channels, a weight still fits 16 bits.
SLIDING_SHIFTS = range(4, 13)
# Newton's method for 1 / d starts at 48/17 - 32/17 d. These have 29 fraction bits.
NEWTON_ONE = 1 << 29
NEWTON_START, NEWTON_SLOPE = round(48 / 17 * NEWTON_ONE), round(-32 / 17 * NEWTON_ONE)
NEWTON_STEPS = 3


def wrapped(values: Integers) -> Integers:
    """As 32 bits hold them."""
    return np.asarray(values).astype(np.int32).astype(np.int64)


def high_product(a: ArrayLike, b: ArrayLike) -> Integers:
    """a * b / 2^31, with halves rounded up."""
    return (np.multiply(a, b, dtype=np.int64) + (1 << 30)) >> 31


def rounding_shift(values: Integers, shift: ArrayLike) -> Integers:
    """values / 2^shift, with halves rounded away from zero."""
    half = np.left_shift(1, shift, dtype=np.int64) >> 1
    return np.sign(values) * ((np.abs(values) + half) >> np.asarray(shift))


def saturating_shift(values: Integers, shift: int) -> Integers:
    return np.clip(values << shift, INT32_MIN, INT32_MAX)


def twice_inverse(x: Integers) -> Integers:
    """2 / (1 + x), for x from 0 to 1. x has 31 fraction bits, and the result 29."""
    half = (x + (1 << 31)) >> 1
    inverse = NEWTON_START + high_product(half, NEWTON_SLOPE)
    for _ in range(NEWTON_STEPS):
        error = NEWTON_ONE - high_product(half, inverse)
        inverse = inverse + saturating_shift(high_product(inverse, error), 2)
    return inverse


def round_half_away(values: ArrayLike) -> Tensor:
    exact = np.asarray(values, np.float64)
    return np.copysign(np.floor(np.abs(exact) + 0.5), exact)


@dataclass(frozen=True)
class QuantParams:
    """What a tensor's integers stand for."""

    scale: float = stored("scale")  # a float32 value
    zero_point: Signed = stored("zero_point")

    def fits(self, dtype: str) -> bool:
        return dtype in ENDS and are_scales((self.scale,)) and within(self.zero_point, *ENDS[dtype])

    def quantize(self, x: ArrayLike, dtype: str = "int8") -> Tensor:
        """Past either end it saturates. A NaN goes to the end that its sign names."""
        with np.errstate(all="ignore"):
            real = np.asarray(x, np.float32)
            steps = np.where(
                np.isnan(real), np.copysign(np.inf, real), real / np.float32(self.scale)
            )
            return np.clip(round_half_away(steps) + self.zero_point, *ENDS[dtype]).astype(dtype)

    def dequantize(self, integers: ArrayLike) -> Floats:
        steps = np.asarray(integers, np.int32) - self.zero_point
        return steps.astype(np.float32) * np.float32(self.scale)


@dataclass(frozen=True, eq=False)
class Multiplier:
    """Real factors, each `fraction` / 2^31 * 2^`shift`: one for all channels, or one for each."""

    fractions: Integers = stored("fractions")
    shifts: Integers = stored("shifts")

    def __post_init__(self) -> None:
        freeze_integers(self, "fractions", "shifts")

    @classmethod
    def of(cls, factors: ArrayLike) -> "Multiplier":
        fractions, shifts = np.frexp(np.atleast_1d(np.asarray(factors, np.float64)))
        whole = round_half_away(fractions * 2**31).astype(np.int64)
        carried = whole == 2**31
        whole, shifts = whole >> carried, shifts + carried
        return cls(np.where(shifts < -31, 0, whole), np.maximum(shifts, -31))

    @property
    def is_uniform(self) -> bool:
        return not (np.ptp(self.fractions) or np.ptp(self.shifts))

    def fits(self, channels: int) -> bool:
        is_whole = self.fractions.shape == self.shifts.shape in ((1,), (channels,))
        return is_whole and within(self.fractions, 0, INT32_MAX) and within(self.shifts, -31, 30)

    def times(self, values: Integers) -> Integers:
        """Channels come last."""
        if (left := np.maximum(self.shifts, 0)).any():
            values = wrapped(values << left)
        return rounding_shift(high_product(values, self.fractions), np.maximum(-self.shifts, 0))

    def of_channels(self, channels: Integers) -> "Multiplier":
        picked = np.minimum(channels, len(self.shifts) - 1)
        return Multiplier(self.fractions[picked], self.shifts[picked])


@dataclass(frozen=True, eq=False)
class Requantizer:
    """From 32-bit sums to int8. Narrower `ends` are a ReLU that is fused in."""

    multiplier: Multiplier = stored("multiplier")
    zero_point: Signed = stored("zero_point")
    ends: tuple[Signed, Signed] = stored("ends", INT8_ENDS)

    @property
    def rectifies(self) -> bool:
        """Whether it keeps nothing below the real number 0."""
        return self.ends[0] >= self.zero_point

    def check(self, channels: int) -> None:
        require(self.multiplier.fits(channels) and self.ends[0] <= self.ends[1])
        require(within([self.zero_point, *self.ends], *INT8_ENDS))

    def apply(self, sums: Integers) -> Tensor:
        scaled = self.multiplier.times(wrapped(sums))
        return np.clip(scaled + self.zero_point, *self.ends).astype(np.int8)
