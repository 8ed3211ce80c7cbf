"""A shortcut for the sum of two int8 tensors, taken if all 65,536 pairs get TFLite's answer."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from kilonet.graph.fixed_point import Multiplier
from kilonet.graph.ops.arithmetic import ADDING_SHIFT, IntegerArithmetic

NUDGES = sorted(product(range(-4, 5), repeat=2), key=lambda pair: abs(pair[0]) + abs(pair[1]))
SIGNS = {"add": (1, 1), "subtract": (1, -1), "subtract-from": (-1, 1)}


@dataclass(frozen=True)
class LinearForm:
    """(a * factors[0] + b * factors[1] + offset) >> shift, before the clamp, in 32 bits."""

    factors: tuple[int, int]
    offset: int
    shift: int


def linear_form(op: IntegerArithmetic) -> LinearForm | None:
    if op.operation not in SIGNS:
        return None
    last = _real(op.requantizer.multiplier) * 2**ADDING_SHIFT
    ratios = np.array([_real(each) * last for each in op.multipliers]) * SIGNS[op.operation]
    a, b = np.arange(-128, 128)[:, None], np.arange(-128, 128)
    answers = op.of_values(a, b).astype(np.int64)
    largest = 128 * np.abs(ratios).sum() + abs(op.requantizer.zero_point - ratios @ op.zero_points)
    if not 0 < (shift := int(np.floor(np.log2(2**31 / (largest + 2))))) < 32:
        return None
    low, high = op.requantizer.ends
    least = np.where(answers > low, answers << shift, -(1 << 40))
    most = np.where(answers < high, ((answers + 1) << shift) - 1, 1 << 40)
    for nudges in NUDGES:
        first, second = (np.rint(ratios * 2**shift).astype(np.int64) + nudges).tolist()
        sums = a * first + b * second
        offset = int((least - sums).max())
        if offset <= (most - sums).min() and abs(offset) + np.abs(sums).max() < 2**31:
            return LinearForm((first, second), offset, shift)
    return None


def _real(multiplier: Multiplier) -> float:
    return float(multiplier.fractions[0] * 2.0 ** (multiplier.shifts[0] - 31))
