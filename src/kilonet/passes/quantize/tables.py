"""The tables of int8 curves. They come from TFLite's fixed-point series, so every entry agrees."""

from math import exp, floor

import numpy as np

from kilonet.errors import InputError
from kilonet.graph.arrays import Integers, Mask
from kilonet.graph.fixed_point import (
    ENDS,
    INT8_ENDS,
    NEWTON_ONE,
    Multiplier,
    QuantParams,
    high_product,
    rounding_shift,
    saturating_shift,
    twice_inverse,
)
from kilonet.graph.integer import INT16_ENDS, INT32_MAX
from kilonet.graph.ops.lookup import Lookup
from kilonet.graph.ops.softmax import PROBABILITIES, IntegerSoftmax

TANH_OUTPUT = QuantParams(1 / 128, 0)
CURVE_BITS, SOFTMAX_BITS = 4, 5  # above the point, in the input of the series


def rescaling(
    x: QuantParams,
    y: QuantParams,
    factor: float,
    ends: tuple[int, int] = INT8_ENDS,
    types: tuple[str, str] = ("int8", "int8"),
) -> Lookup:
    steps = Multiplier.of(factor).times(_steps(x, types[0]))
    return Lookup(np.clip(steps + y.zero_point, *ends), types[1])  # type: ignore[arg-type]


def requantizing(
    x: QuantParams, y: QuantParams, types: tuple[str, str] = ("int8", "int8")
) -> Lookup:
    return rescaling(x, y, x.scale / y.scale, ENDS[types[1]], types)


def clipping(ends: tuple[int, int]) -> Lookup:
    return Lookup(np.clip(np.arange(-128, 128), *ends))


def leaky_relu(x: QuantParams, y: QuantParams, alpha: float) -> Lookup:
    taken, given = np.float32(x.scale), np.float32(y.scale)
    above = rescaling(x, y, float(taken / given))
    below = rescaling(x, y, float(taken * np.float32(alpha) / given))
    return Lookup(np.where(_steps(x) >= 0, above.table, below.table))


def hard_swish(x: QuantParams, y: QuantParams) -> Lookup:
    """TFLite works it out in 16 bits: the input times a ramp, which rises from -3 to 3."""
    fine, step = _steps(x) << 7, np.float32(x.scale) / np.float32(128)
    to_output, to_ramp = (Multiplier.of(step / np.float32(n)) for n in (y.scale, 3 / 32768))
    if (down := -int(to_output.shifts[0])) < 0:
        raise InputError("A hard swish has an output over 128 times as fine as its input.")
    up = int(to_ramp.shifts[0])  # one doubling waits until after the product, to saturate less
    ramp = _short_product(np.clip(fine << max(up - 1, 0), *INT16_ENDS), to_ramp)
    ramp = np.clip(2 * ramp, *INT16_ENDS) if up > 0 else rounding_shift(ramp, -up)
    product = (ramp + 32768 >> 1) * _short_product(fine, to_output)
    steps = rounding_shift(np.sign(product) * (np.abs(product) >> 15), down)
    return Lookup(np.clip(steps + y.zero_point, *INT8_ENDS))


def sigmoid(x: QuantParams) -> Lookup:
    """Its output is encoded as PROBABILITIES."""
    z, is_far = _curve_inputs(x)
    upper = saturating_shift(twice_inverse(_exp(-np.abs(z), CURVE_BITS)), 1)
    value = np.select([z > 0, z < 0], [upper, INT32_MAX - upper], 1 << 30)
    return _table(x, rounding_shift(value, 31 - 8) + PROBABILITIES.zero_point, is_far)


def tanh(x: QuantParams) -> Lookup:
    """Its output is encoded as TANH_OUTPUT."""
    z, is_far = _curve_inputs(x)
    size = saturating_shift(twice_inverse(_exp(-np.abs(z), CURVE_BITS + 1)) - NEWTON_ONE, 2)
    return _table(x, rounding_shift(np.sign(z) * size, 31 - 7), is_far)


def softmax(width: int, x: QuantParams, beta: float = 1.0) -> IntegerSoftmax:
    multiplier, radius = _to_fixed_point(beta * x.scale, SOFTMAX_BITS)
    gaps = np.arange(min(radius, 255) + 1)
    return IntegerSoftmax(width, np.trim_zeros(_exp(multiplier.times(-gaps), SOFTMAX_BITS)))


def _steps(x: QuantParams, dtype: str = "int8") -> Integers:
    return np.arange(256) + ENDS[dtype][0] - x.zero_point


def _short_product(values: Integers, multiplier: Multiplier) -> Integers:
    """With the upper 16 bits of the multiplier's fraction, and without its shift."""
    fraction = min(int(multiplier.fractions[0]) + (1 << 15) >> 16, INT16_ENDS[1])
    return high_product(values, fraction << 16)


def _to_fixed_point(scale: float, whole_bits: int) -> tuple[Multiplier, int]:
    """From steps to 32 bits with `whole_bits` above the point, and the most steps that fit."""
    multiplier = Multiplier.of(min(scale * 2 ** (31 - whole_bits), INT32_MAX))
    if (shift := int(multiplier.shifts[0])) < 0 or not multiplier.fractions[0] > 0:
        raise InputError(f"The input of a curve has the scale {scale:g}, too fine to compute with.")
    return multiplier, floor((2**whole_bits - 1) * 2.0 ** (31 - whole_bits - shift))


def _curve_inputs(x: QuantParams) -> tuple[Integers, Mask]:
    multiplier, radius = _to_fixed_point(x.scale, CURVE_BITS)
    is_far = np.abs(_steps(x)) >= radius
    return multiplier.times(np.where(is_far, 0, _steps(x))), is_far


def _table(x: QuantParams, near: Integers, is_far: Mask) -> Lookup:
    far = np.where(_steps(x) > 0, INT8_ENDS[1], INT8_ENDS[0])
    return Lookup(np.clip(np.where(is_far, far, near), *INT8_ENDS))


def _exp(x: Integers, whole_bits: int) -> Integers:
    """exp(x) for x <= 0, with 31 fraction bits: a series for the last quarter, times powers."""
    quarter = 1 << (31 - whole_bits - 2)
    rest = (x & (quarter - 1)) - quarter
    result = _exp_near_zero(rest << whole_bits)
    for bit in range(whole_bits + 2):
        factor = round(exp(-(2.0**bit) / 4) * 2**31)
        result = np.where((rest - x) & (quarter << bit), high_product(result, factor), result)
    return np.where(x == 0, INT32_MAX, result)


def _exp_near_zero(x: Integers) -> Integers:
    """From -1/4 to 0, by Taylor's series around -1/8."""
    at_middle, third = round(exp(-1 / 8) * 2**31), round(2**31 / 3)
    d = x + (1 << 28)
    square = high_product(d, d)
    cube, fourth = high_product(square, d), high_product(square, square)
    higher = rounding_shift(high_product(rounding_shift(fourth, 2) + cube, third) + square, 1)
    return at_middle + high_product(at_middle, d + higher)
