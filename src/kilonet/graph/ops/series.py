"""From a window to what convolutions read: its samples, or the bands of its log-mel frames."""

from dataclasses import dataclass, replace
from math import frexp, log

import numpy as np

from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.fixed_point import INT8_ENDS
from kilonet.graph.inputs import LONGEST_FOR_FEATURES
from kilonet.graph.integer import INT16_ENDS, INT32_MAX
from kilonet.graph.op import Applied, Cost, Spec, Tensor, require
from kilonet.graph.ops.wide import FINE_BITS, wide_spec
from kilonet.graph.ops.window import IntegerWindowOp, WindowOp, by_channel
from kilonet.graph.serial import stored
from kilonet.graph.signal.mel import BANDS, LOG_POINT, SILENCE, Mel

HEADROOM = 1.25  # int8 reaches this far past the largest values of training
SERIES_STEP = HEADROOM / 127
MULTIPLIER_BITS = 14  # so that the product with a 17-bit difference has room to be rounded


@dataclass(frozen=True, eq=False)
class Series(WindowOp, kind="series"):
    """Training leaves it within ±1."""

    levels: tuple[float, ...] = stored("levels")  # by channel: the series is (x - level) * gain
    gains: tuple[float, ...] = stored("gains")
    mel: Mel | None = stored("mel", None)
    loudest: tuple[float, ...] = stored("loudest", ())  # by channel: the most that a band may be
    # By channel: the least and the most `roughness_of` the series. Numbers need this guard, since
    # a filter answers a tone above all those of training as it does a lower one.
    roughness: tuple[tuple[float, float], ...] = stored("roughness", ())

    @property
    def shape(self) -> tuple[int, int]:
        """Steps, and the values of each."""
        if self.mel:
            return self.mel.count(self.length), BANDS * len(self.channels)
        return self.length, len(self.channels)

    def output(self, x: Spec) -> Spec:
        count = len(self.channels)
        self.check_window(x)
        require(len(self.levels) == len(self.gains) == count and not self.unguarded)
        require(np.abs([*self.levels, *self.gains, *self.loudest]).max() < 1e38)
        require(len(self.roughness) in (0, 0 if self.mel else count))
        require(all(0 <= low <= high < 1e7 for low, high in self.roughness))
        require(len(self.loudest) == (count if self.mel else 0))
        if self.mel:
            self.mel.check(self.length)
            require(self.stuck in ((), (tuple(range(count)),)))
        require(not self.strongest if self.mel else self.length <= LONGEST_FOR_FEATURES)
        return Spec((1, *self.shape), "float32")

    def cost(self, x: Spec) -> Cost:
        frames = self.mel.operations * self.shape[0] * len(self.channels) if self.mel else 0
        return Cost(x.size + frames)

    def apply(self, *inputs: Floats) -> Applied:
        (windows,) = inputs
        samples = by_channel(windows)
        values, refused = self.unscaled(samples), self._refused(samples, self._sums(samples))
        if self.mel:
            refused |= (values > np.array(self.loudest, np.float32)[:, None]).any(axis=(1, 2, 3))
        levels, gains = np.array([self.levels, self.gains], np.float32)[:, :, None]
        series = (values - levels) * gains
        if self.roughness:
            refused |= _is_outside(roughness_of(series), np.array(self.roughness, np.float32))
        return (series.reshape(len(series), -1),), ~refused

    def unscaled(self, samples: Floats) -> Floats:
        """(rows, steps, channels, 1 or BANDS) from samples `by_channel`."""
        if not self.mel:
            return samples.transpose(2, 1, 0)[..., None]
        pairs = zip(samples, self.channels, strict=True)
        return np.stack([self.mel.logs(own, channel) for own, channel in pairs], axis=2)

    def with_integer_silence(self, scales: tuple[float, ...]) -> "Series":
        """A dead microphone keeps its value, though integers cannot be as silent as floats."""
        levels, mel = list(self.levels), self.mel
        for at, (channel, scale) in enumerate(zip(self.channels, scales, strict=True)):
            if mel and channel.low == channel.high:
                silence = mel.integer_silence(channel, scale) * mel.power_unit(channel, scale)
                levels[at] = float(np.float32(levels[at] + log(silence / SILENCE)))
        return replace(self, levels=tuple(levels))

    def _is_flat(self, samples: Tensor) -> Mask:
        return self.mel.is_flat(samples) if self.mel else super()._is_flat(samples)


@dataclass(frozen=True)
class Narrowing:
    """From samples or logarithms to the series: (x - level) * multiplier >> shift, rounded."""

    level: int
    multiplier: int
    shift: int


@dataclass(frozen=True, eq=False)
class IntegerSeries(IntegerWindowOp, kind="integer-series"):
    """From 16-bit samples to int8, in steps of SERIES_STEP. A wide one has FINE_BITS more."""

    source: Series = stored("source")
    # If not, a window is refused where int8 clips it: a quantity would be wrong and look right.
    saturates: bool = stored("saturates", False)
    is_wide: bool = stored("is_wide", False)

    @property
    def fine_bits(self) -> int:
        return FINE_BITS * self.is_wide

    @property
    def ends(self) -> tuple[int, int]:
        return INT8_ENDS[0] << self.fine_bits, (INT8_ENDS[1] + 1 << self.fine_bits) - 1

    @property
    def narrowings(self) -> list[Narrowing]:
        source, found = self.source, []
        for at, (level, gain) in enumerate(zip(source.levels, source.gains, strict=True)):
            factor = gain / (2**LOG_POINT if source.mel else self.sample_scales[at]) / SERIES_STEP
            factor *= 2**self.fine_bits
            shift = int(np.clip(MULTIPLIER_BITS - frexp(factor)[1], 1, 28))
            multiplier = min(int(factor * 2**shift), 2**MULTIPLIER_BITS)
            found.append(Narrowing(self._as_integer(level, at), multiplier, shift))
        return found

    @property
    def loudest(self) -> list[int]:
        return [self._as_integer(each, at) for at, each in enumerate(self.source.loudest)]

    @property
    def roughness(self) -> list[tuple[int, int]]:
        """In steps of int8. Rounding adds at most a half to each step's share, on average."""
        ends = (np.divide(each, SERIES_STEP**2) for each in self.source.roughness)
        return [
            (int(low / 2), int(min(high + self.source.length / 2, INT32_MAX))) for low, high in ends
        ]

    def output(self, x: Spec) -> Spec:
        shape = self._float_output(x).shape
        require(min(self.source.gains) >= 0 and not (self.is_wide and self.source.mel))
        return wide_spec(shape, -self.ends[0]) if self.is_wide else Spec(shape, "int8")

    def apply(self, *inputs: Integers) -> Applied:
        (windows,) = inputs
        source, (samples, refused) = self.source, self._guarded_samples(windows)
        values = samples.transpose(2, 1, 0)[..., None]
        if mel := source.mel:
            each = zip(samples, source.channels, self.sample_scales, strict=True)
            values = np.stack([mel.integer_logs(*own) for own in each], axis=2)
            refused |= (values > np.array(self.loudest)[:, None]).any(axis=(1, 2, 3))
        rows = [list(vars(each).values()) for each in self.narrowings]
        levels, multipliers, shifts = np.array(rows).T[:, :, None]
        steps = (values - levels) * multipliers + (1 << shifts - 1) >> shifts
        series = np.clip(steps, *self.ends)
        if not self.saturates:
            refused |= (series != steps).any(axis=(1, 2, 3))
        if source.roughness:
            refused |= _is_outside(roughness_of(series >> self.fine_bits), np.array(self.roughness))
        return (
            series.astype(np.int16 if self.is_wide else np.int8).reshape(len(series), -1),
        ), ~refused

    def _as_integer(self, value: float, channel: int) -> int:
        source, scale = self.source, self.sample_scales[channel]
        if not source.mel:
            return round(float(np.clip(value * scale, *INT16_ENDS)))
        unit = source.mel.power_unit(source.channels[channel], scale)
        return round(float(np.clip((value - log(unit)) * 2**LOG_POINT, 0, 2**16)))


def roughness_of(series: Tensor) -> Tensor:
    """(rows, channels): the sum of the squared changes from each step to the next."""
    return np.add.accumulate(np.square(np.diff(series[..., 0], axis=1)), axis=1)[:, -1]


def _is_outside(values: Tensor, ends: Tensor) -> Mask:
    return np.asarray(((values < ends[:, 0]) | (values > ends[:, 1])).any(axis=1))
