"""The multipliers and ends of int8 layers, derived from their scales as TFLite Micro does."""

from math import prod

import numpy as np
from numpy.typing import ArrayLike

from kilonet.graph.arrays import Integers
from kilonet.graph.fixed_point import INT8_ENDS, Multiplier, QuantParams, Requantizer
from kilonet.graph.geometry import Geometry
from kilonet.graph.ops.arithmetic import ADDING_SHIFT, IntegerArithmetic, Operation, Shape
from kilonet.graph.ops.clip import NO_ENDS, Ends
from kilonet.graph.ops.pool import IntegerMean


def integer_ends(ends: Ends, y: QuantParams) -> tuple[int, int]:
    low, high = INT8_ENDS if ends == NO_ENDS else y.quantize(ends).tolist()
    return low, high


def requantizer(sum_scales: ArrayLike, y: QuantParams, ends: Ends = NO_ENDS) -> Requantizer:
    """For sums whose step is worth `sum_scales`."""
    factors = np.asarray(sum_scales, np.float64) / y.scale
    return Requantizer(Multiplier.of(factors), y.zero_point, integer_ends(ends, y))


def arithmetic(
    operation: Operation,
    shapes: tuple[Shape, Shape],
    constants: tuple[Integers, ...],
    operands: tuple[QuantParams, QuantParams],
    y: QuantParams,
    ends: Ends,
) -> IntegerArithmetic:
    a, b = operands
    multipliers: tuple[Multiplier, ...] = ()
    sum_scale = a.scale * b.scale
    if operation != "multiply":
        common = 2 * max(a.scale, b.scale)
        multipliers = tuple(Multiplier.of(each.scale / common) for each in operands)
        sum_scale = common / 2**ADDING_SHIFT
    zero_points = (a.zero_point, b.zero_point)
    last = requantizer(sum_scale, y, ends)
    return IntegerArithmetic(operation, shapes, constants, zero_points, multipliers, last)


def mean(geometry: Geometry, x: QuantParams, y: QuantParams) -> IntegerMean:
    """The division by the count goes into the multiplier, which is then rounded down."""
    count, ratio = prod(geometry.taps), Multiplier.of(x.scale / y.scale)
    shift = np.minimum(count.bit_length() - 1, 31 + ratio.shifts)
    divided = Multiplier((ratio.fractions << shift) // count, ratio.shifts - shift)
    return IntegerMean(geometry, x.zero_point, Requantizer(divided, y.zero_point))
