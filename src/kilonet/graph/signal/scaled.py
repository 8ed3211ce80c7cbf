"""Integers that carry their own binary scale, for the few formulas after a window's sums.

A variance or a band's power spans more than any one scale can. This module defines the bits, and
stands in for `routines`. codegen/ops/scaled.c.j2 restates it. Every step rounds towards zero.
"""

from dataclasses import dataclass
from math import frexp
from typing import Any

import numpy as np

from kilonet.graph import routines
from kilonet.graph.arrays import Integers
from kilonet.graph.integer import INT32_MAX

DIGITS = 30  # bits, so that the sum of two fits int32
NOTHING = -10_000  # the exponent of zero, which is then lost in any sum
POINT = 15  # the binary places of a logarithm, and of the fractions on the way to it
LN2 = round(np.log(2) * 2**POINT)
LOG_SERIES = tuple(round(float(each) * 2**POINT) for each in routines.LOG_SERIES)
# A line within 13 % of 1 / sqrt(f) from 1/4 to 1, with 14 binary places.
ROOT_START, ROOT_SLOPE, ROOT_STEPS = 35_000, 19_900, 3


def bit_length(sizes: Integers) -> Integers:
    high = sizes >> 32
    return np.asarray(np.where(high, 32 + np.frexp(high)[1], np.frexp(sizes)[1]), np.int64)


def _leading(sizes: Integers, lengths: Integers, count: int) -> Integers:
    """The first `count` bits."""
    return sizes >> np.maximum(lengths - count, 0) << np.maximum(count - lengths, 0)


def constant(value: float) -> tuple[int, int]:
    fraction, exponent = frexp(value)
    return int(fraction * 2**DIGITS), exponent - DIGITS if value else NOTHING


@dataclass(frozen=True)
class Scaled:
    """digits * 2^exponent"""

    digits: Any
    exponent: Any

    __array_ufunc__ = None  # so that a numpy constant on the left leaves the work to us

    @classmethod
    def of(cls, whole: Any, exponent: Any) -> "Scaled":
        sizes = np.abs(whole)
        lengths = bit_length(sizes)
        digits = np.sign(whole) * _leading(sizes, lengths, DIGITS)
        return cls(digits, np.where(sizes, exponent + lengths - DIGITS, NOTHING))

    def __mul__(self, other: "Scaled | float") -> "Scaled":
        other = _scaled(other)
        return Scaled.of(self.digits * other.digits, self.exponent + other.exponent)

    def __add__(self, other: "Scaled | float") -> "Scaled":
        terms = (self, _scaled(other))
        exponent = np.maximum(*(each.exponent for each in terms)) - DIGITS
        a, b = (
            np.where(t.exponent < exponent, 0, t.digits << np.maximum(t.exponent - exponent, 0))
            for t in terms
        )
        return Scaled.of(a + b, exponent)

    def __sub__(self, other: "Scaled | float") -> "Scaled":
        other = _scaled(other)
        return self + Scaled(-other.digits, other.exponent)

    def __rsub__(self, other: float) -> "Scaled":
        return _scaled(other) - self


def _scaled(value: Scaled | float) -> Scaled:
    return value if isinstance(value, Scaled) else Scaled(*map(np.int64, constant(value)))


def whole(x: Scaled) -> Integers:
    """The nearest int32, with halves away from zero."""
    size = ((2 * np.abs(x.digits) >> np.clip(-x.exponent, 0, 31)) + 1) >> 1
    return np.asarray(np.sign(x.digits) * np.where(x.exponent > 0, INT32_MAX, size))


def fixed_log(sizes: Integers, exponent: Any) -> Integers:
    """ln(sizes * 2^exponent) for sizes > 0, with POINT binary places."""
    lengths = bit_length(sizes)
    fraction, series = _leading(sizes, lengths, POINT + 1) - 2**POINT, np.zeros_like(sizes)
    for coefficient in LOG_SERIES:
        series = (series + coefficient) * fraction >> POINT
    return np.asarray((exponent + lengths - 1) * LN2 + series)


def log(x: Scaled) -> Scaled:
    return Scaled.of(fixed_log(np.abs(x.digits) | 1, x.exponent), -POINT)


def inverse_root(x: Scaled) -> Scaled:
    """By Newton's steps, to 4 digits."""
    odd = x.exponent & 1
    fraction = np.abs(x.digits) >> (DIGITS - POINT + odd)
    y = ROOT_START - (ROOT_SLOPE * fraction >> POINT)
    for _ in range(ROOT_STEPS):
        y = y * (3 * 2**14 - ((y * y >> 14) * fraction >> POINT)) >> POINT
    return Scaled.of(y, -14 - (x.exponent + odd + DIGITS) // 2)


def larger(a: Scaled, b: Scaled) -> Scaled:
    is_a = (a - b).digits > 0
    return Scaled(np.where(is_a, a.digits, b.digits), np.where(is_a, a.exponent, b.exponent))


def named(name: str, value: Any) -> Any:
    return value
