"""`Convolutions` with int8 layers, from 16-bit samples."""

from dataclasses import dataclass
from functools import cached_property
from math import frexp, log

import numpy as np

from kilonet.graph.arrays import Integers, Mask
from kilonet.graph.fixed_point import INT8_ENDS
from kilonet.graph.integer import INT16_ENDS, INT32_MAX
from kilonet.graph.op import Op, Spec, require, specs_of
from kilonet.graph.ops.convolutions import (
    HEADROOM,
    Convolutions,
    check_layers,
    first_and_last_outputs,
    is_outside,
    roughness_of,
)
from kilonet.graph.ops.front import IntegerFront
from kilonet.graph.serial import stored
from kilonet.graph.signal import scaled
from kilonet.graph.signal.mel import LOG_POINT

SERIES_STEP, OUTPUT_STEP = HEADROOM / 127, HEADROOM / 255  # a filter's 0 is the integer -128
MULTIPLIER_BITS = 14  # so that the product with a 17-bit difference has room to be rounded
FEATURE_SHIFT = 8


@dataclass(frozen=True)
class Narrowing:
    """From samples or logarithms to int8: (x - level) * multiplier >> shift, rounded."""

    level: int
    multiplier: int
    shift: int


@dataclass(frozen=True, eq=False)
class IntegerConvolutions(IntegerFront, kind="integer-convolutions"):
    layers: tuple[Op, ...] = stored("layers")

    @property
    def source(self) -> Convolutions:
        (front,) = self.replaces
        require(isinstance(front, Convolutions))
        return front  # type: ignore[return-value]

    @cached_property
    def specs(self) -> list[Spec]:
        return specs_of(self.layers, Spec((1, *self.source.series_shape), "int8"))

    @property
    def narrowings(self) -> list[Narrowing]:
        source, found = self.source, []
        for at, (level, gain) in enumerate(zip(source.levels, source.gains, strict=True)):
            factor = gain / (2**LOG_POINT if source.mel else self.sample_scales[at]) / SERIES_STEP
            shift = int(np.clip(MULTIPLIER_BITS - frexp(factor)[1], 1, 28))
            multiplier = min(int(factor * 2**shift), 2**MULTIPLIER_BITS)
            found.append(Narrowing(self._as_integer(level, at), multiplier, shift))
        return found

    @property
    def loudest(self) -> list[int]:
        return [self._as_integer(each, at) for at, each in enumerate(self.source.loudest)]

    @property
    def roughness(self) -> list[tuple[int, int]]:
        """Rounding adds at most a half to each step's share, on average."""
        ends = (np.divide(each, SERIES_STEP**2) for each in self.source.roughness)
        return [
            (int(low / 2), int(min(high + self.source.length / 2, INT32_MAX))) for low, high in ends
        ]

    @property
    def feature_multipliers(self) -> Integers:
        """From a filter's total or maximum, counted from -128, with FEATURE_SHIFT binary places."""
        *_, steps, filters = self.specs[-1].shape
        counts = np.where(np.array(self.source.features) < filters, steps, 1)
        factors = OUTPUT_STEP * np.array(self.feature_scales) / counts * 2**FEATURE_SHIFT
        return np.asarray(np.minimum(np.rint(factors), INT32_MAX), np.int64)

    @property
    def ood_scales(self) -> tuple[float, ...]:
        return (2.0**scaled.POINT,) * self.source.ood_count

    @property
    def ood_unit(self) -> int:
        """The logarithm of what makes a filter's total its mean."""
        return round(log(OUTPUT_STEP / len(self.source.ood_steps)) * 2**scaled.POINT)

    def output(self, x: Spec) -> Spec:
        y = super().output(x)
        check_layers(self.layers)
        require(self.specs[-1].shape == self.source.specs[-1].shape and min(self.source.gains) >= 0)
        return y

    def _as_integer(self, value: float, channel: int) -> int:
        source, scale = self.source, self.sample_scales[channel]
        if not source.mel:
            return round(float(np.clip(value * scale, *INT16_ENDS)))
        unit = source.mel.power_unit(source.channels[channel], scale)
        return round(float(np.clip((value - log(unit)) * 2**LOG_POINT, 0, 2**16)))

    def _compute(self, samples: Integers) -> tuple[Integers, Integers, Mask]:
        source, refused = self.source, np.zeros(samples.shape[2], bool)
        values = samples.transpose(2, 1, 0)[..., None]
        if mel := source.mel:
            each = zip(samples, source.channels, self.sample_scales, strict=True)
            values = np.stack([mel.integer_logs(*own) for own in each], axis=2)
            refused |= (values > np.array(self.loudest)[:, None]).any(axis=(1, 2, 3))
        rows = [list(vars(each).values()) for each in self.narrowings]
        levels, multipliers, shifts = np.array(rows).T[:, :, None]
        steps = (values - levels) * multipliers + (1 << shifts - 1) >> shifts
        series = np.clip(steps, *INT8_ENDS)
        if not source.clamps:  # a quantity from a clipped series would be wrong and look right
            refused |= (series != steps).any(axis=(1, 2, 3))
        if source.roughness:
            refused |= is_outside(roughness_of(series), np.array(self.roughness))
        outputs = first_and_last_outputs(self.layers, self.specs, series.astype(np.int8))
        first, y = (each.astype(np.int64) + 128 for each in outputs)
        pooled = np.hstack([y.sum(axis=1), y.max(axis=1)])[:, source.features]
        values = pooled * self.feature_multipliers >> FEATURE_SHIFT
        if not source.clamps:  # a filter at the top of int8 gives what no guard accepts
            values[np.tile(y.max(axis=1) == 255, 2)[:, source.features]] = INT32_MAX
        watched, count = first[:, source.ood_steps], len(source.ood_steps)
        total, squares = watched.sum(axis=1), np.square(watched).sum(axis=1)
        sizes = np.stack([total + count, count * squares - total * total + count * count], axis=2)
        ood_features = scaled.fixed_log(sizes, 0) + self.ood_unit * np.array([1, 2])
        return values, ood_features.reshape(len(y), -1), refused
