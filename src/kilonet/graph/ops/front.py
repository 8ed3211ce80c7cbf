"""What turns a window of samples into a row of features, and guards each sample on the way."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np

from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.inputs import Sliceable, windows_per_block
from kilonet.graph.integer import INT16_ENDS, INT32_MAX, NO_READING, are_scales, round_range
from kilonet.graph.op import Cost, IntegerOp, Op, Spec, Tensor, require
from kilonet.graph.sensor import WIDE_MARGIN, Quantity
from kilonet.graph.serial import stored
from kilonet.graph.signal.sums import Sums, gain

QUIET = 0.02  # of a channel's span: a deviation this small is never too strong
CLAMP_SPANS = 0.5  # how far past its training range a clamped feature may go, as a rule


@dataclass(frozen=True, eq=False)
class Front(Op):
    """A window that it refuses gives NaN, which the next op then refuses."""

    channels: tuple[Quantity, ...] = stored("channels")
    length: int = stored("length")
    features: tuple[Any, ...] = stored("features")
    _: KW_ONLY
    ranges: tuple[Quantity, ...] = stored("ranges", ())  # of each feature, once it is trained on
    clamps: bool = stored("clamps", False)  # holds each feature near that range
    clamp_spans: float = stored("clamp_spans", CLAMP_SPANS)
    strongest: tuple[float, ...] = stored("strongest", ())  # by channel: the most `Sums.spread`
    # By channel. A window with less than this on every channel is refused as too still.
    weakest: tuple[float, ...] = stored("weakest", ())
    # One group of channels, or several of one each. A window is refused if all of a group are flat.
    stuck: tuple[tuple[int, ...], ...] = stored("stuck", ())
    unguarded: tuple[int, ...] = stored("unguarded", ())  # channels that are never read
    tried: int = stored("tried", 0)  # how many features training chose these from

    refuses = True

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """Of the features."""

    @property
    @abstractmethod
    def channels_read(self) -> set[int]: ...

    @abstractmethod
    def _compute(self, samples: Floats) -> tuple[Floats, Floats, Mask]:
        """From (channels, length, rows) samples: features, OOD features, and refused rows."""

    @property
    def ood_count(self) -> int:
        """OOD features are what the detector goes by. No clamp holds them."""
        return len(self.features)

    @property
    def guarded(self) -> list[int]:
        return [index for index in range(len(self.channels)) if index not in self.unguarded]

    @property
    def refuses_still(self) -> bool:
        return bool(self.weakest or self.stuck)

    @property
    def bounds(self) -> Floats:
        """(2, features): the ends of the clamp."""
        room = self.clamp_spans
        ends = [(q.low - room * q.span, q.high + room * q.span) for q in self.ranges]
        return np.array(ends, np.float32).T

    def output(self, x: Spec) -> Spec:
        count = len(self.channels)
        require(x.dtype == "float32" and x.shape == (self.length, count))
        require(self.channels == tuple(each.quantity for each in x.quantities))
        require(self.channels_read <= set(self.guarded) and len(self.ranges) == len(self.features))
        require(len(self.strongest) in (0, count) and all(0 <= s < 1e38 for s in self.strongest))
        require(len(self.weakest) in (0, len(self.strongest)))
        require(all(0 <= each < 1e38 for each in self.weakest))
        require(0 <= self.clamp_spans < WIDE_MARGIN)
        require(len(self.stuck) < 2 or all(len(group) == 1 for group in self.stuck))
        require(all(group and set(group) <= set(self.guarded) for group in self.stuck))
        for each in self.ranges:
            each.check()
        return Spec((len(self.features),), "float32", quantities=self.ranges)

    def run(self, windows: Floats | Sliceable) -> Floats:
        """(rows, features) from (rows, length, channels)."""
        return self.run_with_ood_features(windows)[0]

    def run_with_ood_features(self, windows: Floats | Sliceable) -> tuple[Floats, Floats]:
        values = np.zeros((len(windows), len(self.features)), np.float32)
        ood_features = np.zeros((len(windows), self.ood_count), np.float32)
        with np.errstate(all="ignore"):
            for rows, block in self.blocks(windows):
                values[rows], ood_features[rows], refused = self._compute(block)
                values[rows][refused | self.is_stuck(block)] = np.nan
        return np.clip(
            values, *self.bounds
        ) if self.clamps and self.ranges else values, ood_features

    def spreads(self, windows: Floats | Sliceable) -> Floats:
        """(rows, channels)"""
        blocks = (self._sums(block) for _, block in self.blocks(windows))
        return np.concatenate([np.column_stack([own.spread for own in each]) for each in blocks])

    def accepting(self, windows: Floats | Sliceable, times: float) -> Self:
        """This op, refusing a window whose deviation is over so many times any of these's."""
        quiet = [self.length * (QUIET * c.span * float(gain(c))) ** 2 for c in self.channels]
        limits = times**2 * np.maximum(self.spreads(windows).max(axis=0), quiet)
        return replace(self, strongest=tuple(limits.astype(np.float32).tolist()))

    def keeping(self, indices: Sequence[int]) -> Self:
        return replace(
            self,
            features=tuple(self.features[index] for index in indices),
            ranges=self.ranges and tuple(self.ranges[index] for index in indices),
        )

    def blocks(self, windows: Floats | Sliceable) -> Iterator[tuple[slice, Floats]]:
        """Some rows at a time, as (channels, length, rows)."""
        step = windows_per_block(self.length)
        for start in range(0, len(windows), step):
            rows = slice(start, start + step)
            yield rows, np.asarray(windows[rows], np.float32).transpose(2, 1, 0).copy()

    def _sums(self, samples: Floats) -> list[Sums]:
        return [Sums(each, gain(c)) for each, c in zip(samples, self.channels, strict=True)]

    def _refused(self, sums: list[Sums]) -> Mask:
        refused = np.zeros(len(sums[0].first), bool)
        for index in self.guarded:
            quantity, own = self.channels[index], sums[index]
            refused |= ~(quantity.accepts(own.low) & quantity.accepts(own.high))
            if self.strongest:
                refused |= own.spread > np.float32(self.strongest[index])
        if self.weakest:
            refused |= np.all(
                [sums[i].spread < np.float32(self.weakest[i]) for i in self.guarded], 0
            )
        return refused

    def is_stuck(self, samples: Tensor) -> Mask:
        """From (channels, length, rows) samples, as floats or as integers."""
        if not self.stuck:
            return np.zeros(samples.shape[2], bool)
        flat = self._is_flat(samples)
        return np.asarray(np.any([flat[list(group)].all(axis=0) for group in self.stuck], axis=0))

    def _is_flat(self, samples: Tensor) -> Mask:
        """(channels, rows)"""
        return np.asarray((samples == samples[:, :1]).all(axis=1))

    def has_bad_reading(self, windows: Floats) -> Mask:
        good = [self.channels[at].accepts(windows[..., at]).all(axis=1) for at in self.guarded]
        return ~np.asarray(np.all(good, axis=0))


@dataclass(frozen=True, eq=False)
class IntegerFront(IntegerOp):
    """The same from 16-bit samples to 32-bit features. It refuses by giving NO_READING."""

    sample_scales: tuple[float, ...] = stored("sample_scales")  # powers of two
    feature_scales: tuple[float, ...] = stored("feature_scales")

    refuses = True

    @property
    def source(self) -> Front:
        (front,) = self.replaces
        assert isinstance(front, Front)
        return front

    @abstractmethod
    def _compute(self, samples: Integers) -> tuple[Integers, Integers, Mask]:
        """From (channels, length, rows) samples: features, OOD features, and refused rows."""

    @property
    def ood_scales(self) -> tuple[float, ...]:
        return self.feature_scales

    @property
    def sample_ends(self) -> list[tuple[int, int]]:
        """For each channel, the least and the most that pass."""
        ends = (
            round_range(tuple(np.clip(q.accepted, *np.divide(INT16_ENDS, s))), s, bool(q.limit))
            for q, s in zip(self.source.channels, self.sample_scales, strict=True)
        )
        return list(ends)

    @property
    def strongest(self) -> list[int]:
        """For each channel, the most that length² times its variance may be."""
        rounding = int(0.25 * self.source.length**2)  # the most variance that rounding adds
        return [each + rounding for each in self._as_integers(self.source.strongest)]

    @property
    def weakest(self) -> list[int]:
        return self._as_integers(self.source.weakest)

    def _as_integers(self, spreads: tuple[float, ...]) -> list[int]:
        source = self.source
        return [
            int(min(source.length * (spread * (scale / float(gain(q))) ** 2), 2.0**62))
            for spread, q, scale in zip(spreads, source.channels, self.sample_scales, strict=False)
        ]

    @property
    def bounds(self) -> Integers:
        """(2, features): the ends of the clamp, or else of int32."""
        ends = (
            self.source.bounds.astype(np.float64) if self.source.clamps else [[-np.inf], [np.inf]]
        )
        scaled = np.rint(np.multiply(ends, self.feature_scales))
        return np.asarray(np.clip(scaled, -INT32_MAX, INT32_MAX), np.int64)

    def output(self, x: Spec) -> Spec:
        require(len(self.replaces) == 1 and isinstance(self.replaces[0], Front))
        require(x.dtype == "int16" and x.scales == self.sample_scales)
        require((np.frexp(self.sample_scales)[0] == 0.5).all() and are_scales(self.feature_scales))
        y = self.source.output(replace(x, dtype="float32"))
        require(y.shape == (len(self.feature_scales),))
        return replace(y, dtype="int32")

    def cost(self, x: Spec) -> Cost:
        return replace(self.source.cost(x), least_flash_bytes=0)

    def run(self, windows: Integers) -> Integers:
        return self.run_with_ood_features(windows)[0]

    def run_with_ood_features(self, windows: Integers) -> tuple[Integers, Integers]:
        samples = np.ascontiguousarray(np.clip(windows.transpose(2, 1, 0), *INT16_ENDS))
        values, ood_features, refused = self._compute(samples)
        refused |= self.has_bad_reading(windows) | self.source.is_stuck(samples)
        if self.strongest:
            own, guarded = samples[self.source.guarded], self.source.guarded
            spreads = (own.shape[1] * (own * own).sum(axis=1) - own.sum(axis=1) ** 2).T
            refused |= (spreads > np.take(self.strongest, guarded)).any(axis=1)
            if self.weakest:
                refused |= (spreads < np.take(self.weakest, guarded)).all(axis=1)
        return np.where(refused[:, None], NO_READING, np.clip(values, *self.bounds)), ood_features

    def has_bad_reading(self, windows: Integers) -> Mask:
        lows, highs = np.array(self.sample_ends).T
        outside = (windows.min(axis=1) < lows) | (windows.max(axis=1) > highs)
        return np.asarray(outside[:, self.source.guarded].any(axis=1))
