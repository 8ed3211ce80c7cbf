"""The way into trees: refuse what is out of range, and leave every bit of the rest as it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.integer import IntegerRangeCheck
from kilonet.graph.op import RangeCheck, Spec, require
from kilonet.graph.routines import ordered
from kilonet.graph.sensor import Quantity
from kilonet.graph.serial import stored


@dataclass(frozen=True, eq=False)
class Bounds(RangeCheck, kind="bounds"):
    ends: tuple[tuple[float, float], ...] = stored("ends")  # the least and the most that pass

    passes_on = True

    @classmethod
    def of(cls, quantities: Sequence[Quantity]) -> "Bounds":
        return cls(tuple(each.exact_ends for each in quantities))

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32" and x.shape == (len(self.ends),))
        require(self.ends == self.of(x.quantities).ends)
        return replace(x, largest=np.abs(self.ends).max(axis=1))

    def accepts(self, x: Floats) -> Mask:
        lows, highs = np.array(self.ends, np.float32).T
        return np.asarray(((x >= lows) & (x <= highs)).all(axis=1))

    def run(self, x: Floats) -> Floats:
        return x

    @property
    def keys(self) -> Integers:
        """(2, inputs): the ends as the C compares them."""
        return ordered(np.array(self.ends, np.float32).T)

    def words(self, widths: Integers | None = None) -> Integers:
        lows, highs = self.keys
        return np.column_stack([lows, highs - lows if widths is None else widths])


@dataclass(frozen=True, eq=False)
class IntegerBounds(IntegerRangeCheck, kind="integer-bounds"):
    passes_on = True

    def output(self, x: Spec) -> Spec:
        self.check(x)
        return replace(x, largest=np.maximum(-self.lows, self.highs).astype(np.float64))

    def run(self, readings: Integers) -> Integers:
        return readings

    def words(self, widths: Integers | None = None) -> Integers:
        return np.column_stack([self.lows, self.highs - self.lows if widths is None else widths])
