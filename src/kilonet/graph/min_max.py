"""Where numbers lie between two ends, in whole steps. Floats and integers then share the rest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.integer import INT32_MAX
from kilonet.graph.op import Tensor

STEPS = 4095
POINT = 16  # the binary places of a multiplier


@dataclass(frozen=True, eq=False)
class MinMaxQuantizer:
    """One for each column. Past an end, a number counts as that end."""

    lows: Floats
    highs: Floats

    @classmethod
    def of(cls, ends: ArrayLike) -> "MinMaxQuantizer":
        return cls(*np.array(ends, np.float32).reshape(-1, 2).T)

    @property
    def gains(self) -> Floats:
        return np.float32(STEPS) / (self.highs - self.lows)

    def for_integers(self, scales: ArrayLike) -> Integers:
        """(columns, 4): the low end, the width, and the shift and multiplier that give steps."""
        scales = np.asarray(scales, np.float64)
        lows = np.rint(self.lows * scales).clip(-INT32_MAX, INT32_MAX)
        exact = np.maximum((self.highs - self.lows) * scales, 1)
        widths = np.minimum(np.floor(exact), INT32_MAX)
        shifts = np.maximum(np.frexp(widths)[1] - POINT, 0)
        multipliers = np.floor(np.ldexp(STEPS / exact, POINT + shifts))
        return np.column_stack([lows, widths, shifts, multipliers]).astype(np.int64)

    def steps(self, x: Tensor, scales: ArrayLike = ()) -> Integers:
        """`x` is float32, or else round(number * scale)."""
        if x.dtype == np.float32:
            inside = np.clip(np.nan_to_num(x), self.lows, self.highs)
            return np.asarray(((inside - self.lows) * self.gains).astype(np.int64))
        lows, widths, shifts, multipliers = self.for_integers(scales).T
        return np.asarray((np.clip(x - lows, 0, widths) >> shifts) * multipliers >> POINT)
