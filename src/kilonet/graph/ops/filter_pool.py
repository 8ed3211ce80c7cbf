"""From the outputs of learnt filters, step after step, to one row of numbers.

Training leaves each output within 0 to 1. As int8, its 0 is the integer -128. A wide
output counts from 0, in finer steps.
"""

from dataclasses import dataclass, replace
from math import ceil, log

import numpy as np

from kilonet.graph import routines
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.integer import INT32_MAX, feature_bounds, integer_features_spec
from kilonet.graph.op import FeatureOp, Op, Spec, Tensor, require
from kilonet.graph.ops.conv import Filters
from kilonet.graph.ops.series import HEADROOM
from kilonet.graph.ops.wide import FINE_BITS, is_wide
from kilonet.graph.serial import stored
from kilonet.graph.signal import scaled

OUTPUT_STEP = HEADROOM / 255
OOD_FLOOR = OUTPUT_STEP  # added before a logarithm
FEATURE_SHIFT = 8
MOST_OOD_STEPS = 64


@dataclass(frozen=True, eq=False)
class FilterPool(FeatureOp, kind="filter-pool"):
    """The features are numbered among the filters' means, and then their maxima."""

    features: tuple[int, ...] = stored("features")
    steps: int = stored("steps")
    filters: int = stored("filters")

    @property
    def names(self) -> tuple[str, ...]:
        pairs = (divmod(index, self.filters) for index in self.features)
        return tuple(f"filter {at + 1} {('mean', 'maximum')[kind]}" for kind, at in pairs)

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32" and x.shape[-2:] == (self.steps, self.filters))
        require(x.size == self.steps * self.filters)
        require(all(index < 2 * self.filters for index in self.features))
        return self.features_spec()

    def run(self, x: Floats) -> Floats:
        y = x.reshape(-1, self.steps, self.filters)
        return self.clamped(np.hstack([_mean(y), y.max(axis=1)])[:, self.features])


@dataclass(frozen=True, eq=False)
class IntegerFilterPool(Op, kind="integer-filter-pool"):
    source: FilterPool = stored("source")
    feature_scales: tuple[float, ...] = stored("feature_scales")
    is_wide: bool = stored("is_wide", False)

    refuses = True

    @property
    def fine_bits(self) -> int:
        return FINE_BITS * self.is_wide

    @property
    def top(self) -> int:
        return (256 << self.fine_bits) - 1

    @property
    def bounds(self) -> Integers:
        return feature_bounds(self.source, self.feature_scales)

    @property
    def multipliers(self) -> Integers:
        """From a filter's total or maximum, in steps of int8, with FEATURE_SHIFT binary places."""
        source = self.source
        counts = np.where(np.array(source.features) < source.filters, source.steps, 1)
        factors = OUTPUT_STEP * np.array(self.feature_scales) / counts * 2**FEATURE_SHIFT
        return np.asarray(np.minimum(np.rint(factors), INT32_MAX), np.int64)

    def output(self, x: Spec) -> Spec:
        require(is_wide(x) if self.is_wide else x.dtype == "int8")
        floats = self.source.output(Spec(x.shape, "float32"))
        spec = integer_features_spec(floats, self.feature_scales)
        return replace(spec, scales=self.feature_scales)

    def run(self, x: Tensor) -> Integers:
        source = self.source
        y = _from_zero(x).reshape(-1, source.steps, source.filters)
        pooled = np.hstack([y.sum(axis=1), y.max(axis=1)])[:, source.features]
        values = pooled * self.multipliers >> FEATURE_SHIFT + self.fine_bits
        if not source.clamps:  # a filter at the top of its range gives what no guard accepts
            values[np.tile(y.max(axis=1) == self.top, 2)[:, source.features]] = INT32_MAX
        return np.clip(values, *self.bounds)


@dataclass(frozen=True, eq=False)
class FilterStatistics(Op, kind="filter-statistics"):
    """For each filter, the logs of its outputs' mean and variance, as floats or as integers.

    The OOD detector reads those of the first layer. Later layers have learnt to ignore whatever
    does not tell the classes apart.
    """

    filters: int = stored("filters")
    watched: tuple[int, int, int] = stored("watched")  # the start, stop and stride of the steps

    gives_ood_features = True

    @classmethod
    def of(cls, layer: Filters) -> "FilterStatistics":
        """At the ends its filters read padding, which looks like a change."""
        along = layer.geometry.across
        edge = min(ceil(along.before / along.stride), along.outputs // 4)
        stride = ceil((along.outputs - 2 * edge) / MOST_OOD_STEPS)
        return cls(layer.outputs, (edge, along.outputs - edge, stride))

    @property
    def steps(self) -> range:
        return range(*self.watched)

    def unit(self, fine_bits: int) -> int:
        """The logarithm of what makes a filter's integer total its mean."""
        return round(log(OUTPUT_STEP / (len(self.steps) << fine_bits)) * 2**scaled.POINT)

    def output(self, x: Spec) -> Spec:
        require((x.dtype in ("float32", "int8") or is_wide(x)) and x.shape[-1] == self.filters)
        require(0 < len(self.steps) <= MOST_OOD_STEPS and self.steps.stop * self.filters <= x.size)
        if x.dtype == "float32":
            return Spec((2 * self.filters,), "float32")
        return Spec((2 * self.filters,), "int32", scales=(2.0**scaled.POINT,) * 2 * self.filters)

    def run(self, x: Tensor) -> Tensor:
        watched = x.reshape(len(x), -1, self.filters)[:, self.steps]
        logs = _logs(watched) if x.dtype == np.float32 else self._integer_logs(watched)
        return logs.reshape(len(x), -1)

    def _integer_logs(self, watched: Tensor) -> Integers:
        values, fine_bits = _from_zero(watched), FINE_BITS * (watched.dtype == np.int16)
        total, squares, count = values.sum(axis=1), np.square(values).sum(axis=1), len(self.steps)
        floor = count << fine_bits
        sizes = np.stack([total + floor, count * squares - total * total + floor * floor], axis=2)
        return scaled.fixed_log(sizes, 0) + self.unit(fine_bits) * np.array([1, 2])


def _logs(watched: Floats) -> Floats:
    level, floor = _mean(watched), np.float32(OOD_FLOOR)
    variance = np.maximum(_mean(watched * watched) - level * level, 0)
    return routines.log(np.stack([level + floor, variance + floor * floor], axis=2))


def _mean(outputs: Floats) -> Floats:
    return np.asarray(np.add.accumulate(outputs, axis=1)[:, -1] * np.float32(1 / outputs.shape[1]))


def _from_zero(x: Tensor) -> Integers:
    return x.astype(np.int64) + 128 * (x.dtype == np.int8)
