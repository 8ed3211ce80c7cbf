"""Pooling: the largest or the mean of a channel's values under a kernel, padding aside."""

from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import ClassVar

import numpy as np

from kilonet.graph.fixed_point import INT8_ENDS, Requantizer
from kilonet.graph.geometry import Axis, Geometry
from kilonet.graph.integer import within
from kilonet.graph.op import Cost, Op, Spec, Tensor, require
from kilonet.graph.serial import Signed, stored


@dataclass(frozen=True, eq=False)
class Pool(Op):
    geometry: Geometry = stored("geometry")

    dtypes: ClassVar[tuple[str, ...]] = ("float32", "int8")

    def output(self, x: Spec) -> Spec:
        down, across = self.geometry.down, self.geometry.across
        require(x.dtype in self.dtypes and self.geometry.images * down.size * across.size)
        channels = self.geometry.channels_of(x)
        shape = self.geometry.output_shape(x, channels, channels)
        require(all(a.dilation == 1 and a.taps_inside.min() > 0 for a in (down, across)))
        return Spec(shape, x.dtype, x.largest if x.dtype == "int16" else None)

    def cost(self, x: Spec) -> Cost:
        return Cost(self.output(x).size * prod(self.geometry.taps))

    def _sums(self, x: Tensor) -> Tensor:
        """(images, down, across, channels), added up row after row."""
        down, across = self.geometry.down, self.geometry.across
        if across == Axis.whole(across.size) and down in (
            Axis.each(down.size),
            Axis.whole(down.size),
        ):
            shape = (len(x) * self.geometry.images, down.outputs, prod(self.geometry.taps), -1)
            return x.reshape(shape).cumsum(axis=2)[:, :, -1:] + x.dtype.type(0)  # the same, quickly
        by_tap = dict(self.geometry.patches(x, 0))
        patches = (by_tap[tap] for tap in sorted(by_tap))
        return reduce(np.add, patches, x.dtype.type(0))


@dataclass(frozen=True, eq=False)
class MaxPool(Pool, kind="max-pool"):
    dtypes = (*Pool.dtypes, "int16")

    def run(self, x: Tensor) -> Tensor:
        least = -np.inf if x.dtype == np.float32 else np.iinfo(x.dtype).min
        patches = self.geometry.patches(x, least)
        largest = reduce(np.maximum, (patch for _, patch in patches))
        return by_row(largest + x.dtype.type(0), len(x))  # -0 becomes 0, as in a clip


@dataclass(frozen=True, eq=False)
class AveragePool(Pool, kind="average-pool"):
    """int8 keeps its scale, and rounds halves away from the integer 0."""

    def run(self, x: Tensor) -> Tensor:
        counts = np.outer(self.geometry.down.taps_inside, self.geometry.across.taps_inside)
        if x.dtype == np.float32:
            return by_row(self._sums(x) * (1 / counts.astype(np.float32))[:, :, None], len(x))
        sums, counts = self._sums(x.astype(np.int64)), counts[:, :, None]
        means = np.sign(sums) * ((np.abs(sums) + counts // 2) // counts)
        return by_row(means.astype(np.int8), len(x))


@dataclass(frozen=True, eq=False)
class IntegerMean(Pool, kind="integer-mean"):
    """A mean with a scale of its own. The requantizer holds the division."""

    zero_point: Signed = stored("zero_point")  # of the input
    requantizer: Requantizer = stored("requantizer")

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "int8" and within(self.zero_point, *INT8_ENDS))
        require(not self.geometry.pads)
        self.requantizer.check(1)
        return super().output(x)

    def run(self, x: Tensor) -> Tensor:
        sums = self._sums(x.astype(np.int64) - self.zero_point)
        return by_row(self.requantizer.apply(sums), len(x))


def by_row(values: Tensor, rows: int) -> Tensor:
    return values.reshape(rows, -1)
