"""The one place that says how integers round.

A reading x becomes the integer nearest to x * scale, with ties to even. Everything after that is
whole numbers, and every shift rounds down; where a half must round up, the bias holds it.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.op import FeatureOp, Op, RangeCheck, Spec, require
from kilonet.graph.serial import stored

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1
INT16_ENDS = (-(2**15), 2**15 - 1)
NO_READING = INT32_MIN  # stands for NaN, and fills the outputs of an unknown row
TOP = 32767  # the largest activation


def round_readings(x: Floats, scales: Floats) -> Integers:
    with np.errstate(all="ignore"):
        scaled = np.rint(x * scales)
        return np.where(np.abs(scaled) < 2.0**31, scaled, NO_READING).astype(np.int64)


def round_range(ends: tuple[float, float], scale: float, inwards: bool) -> tuple[int, int]:
    """A guard's ends as integers. A --limit rounds `inwards`, so that nothing outside it passes."""
    scaled = np.array(ends, np.float32) * np.float32(scale)
    low, high = np.rint(scaled)
    if inwards and scale <= 1 and np.ceil(scaled[0]) <= scaled[1]:
        low, high = np.ceil(scaled[0]), np.floor(scaled[1])
    return int(low), int(high)


def rescale(sums: Integers, multipliers: Integers) -> Integers:
    """sums * multipliers / 2^32, with halves rounded up."""
    return (sums * multipliers + 2**31) >> 32


@dataclass(frozen=True, eq=False)
class IntegerRangeCheck(RangeCheck):
    # (inputs,) each: the least and the most that pass, in the `_int` functions' units
    lows: Integers = stored("lows")
    highs: Integers = stored("highs")

    def __post_init__(self) -> None:
        freeze_integers(self, "lows", "highs")

    @property
    def as_rounded(self) -> Self:
        """The same check in the units that float readings are rounded to, which may be finer."""
        return self

    @property
    def keeps_fractions(self) -> bool:
        return self.as_rounded is not self

    def check(self, x: Spec) -> None:
        require(x.dtype == "int32" and x.shape == self.lows.shape == self.highs.shape)
        require(
            within(self.lows, INT32_MIN + 1, self.highs)
            and within(self.highs, INT32_MIN, INT32_MAX)
        )

    def accepts(self, readings: Integers) -> Mask:
        range_check = self.as_rounded
        return np.asarray(
            ((readings >= range_check.lows) & (readings <= range_check.highs)).all(axis=1)
        )


@dataclass(frozen=True, eq=False)
class IntegerActivation(Op):
    """From a layer's 32-bit sums to the next one's 16-bit inputs."""

    elementwise = True

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "int32" and x.largest is not None)
        return Spec(x.shape, "int16", np.full(x.shape, float(TOP)))


@dataclass(frozen=True, eq=False)
class ShiftingActivation(IntegerActivation):
    """One shift serves the whole layer. Each neuron's scale is in its weights."""

    shift: int = stored("shift")

    def output(self, x: Spec) -> Spec:
        require(self.shift in range(31))
        return super().output(x)


def feature_bounds(source: FeatureOp, scales: tuple[float, ...]) -> Integers:
    """(2, features): the ends of its clamp as integers, or else those of int32."""
    ends = source.bounds.astype(np.float64) if source.clamps else [[-np.inf], [np.inf]]
    return np.asarray(np.clip(np.rint(np.multiply(ends, scales)), -INT32_MAX, INT32_MAX), np.int64)


def integer_features_spec(floats: Spec, scales: tuple[float, ...]) -> Spec:
    require(floats.shape == (len(scales),) and are_scales(scales))
    return replace(floats, dtype="int32")


def freeze_integers(owner: object, *fields: str) -> None:
    for name in fields:
        array = np.array(getattr(owner, name), np.int64, order="C")
        array.flags.writeable = False
        object.__setattr__(owner, name, array)


def within(values: ArrayLike, low: ArrayLike, high: ArrayLike) -> bool:
    return bool(np.all(np.greater_equal(values, low) & np.less_equal(values, high)))


def are_scales(scales: tuple[float, ...]) -> bool:
    """Whether float32 holds them and their inverses."""
    return within(scales, 1e-37, 1e37)
