"""What reads a window of samples, and guards each sample on the way."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np

from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.inputs import Sliceable, windows_per_block
from kilonet.graph.integer import INT16_ENDS, round_range
from kilonet.graph.op import Cost, Op, Spec, Tensor, require
from kilonet.graph.sensor import Quantity
from kilonet.graph.serial import stored
from kilonet.graph.signal.sums import Sums, gain

QUIET = 0.02  # of a channel's span: a deviation this small is never too strong


@dataclass(frozen=True, eq=False)
class WindowOp(Op):
    channels: tuple[Quantity, ...] = stored("channels")
    length: int = stored("length")
    _: KW_ONLY
    strongest: tuple[float, ...] = stored("strongest", ())  # by channel: the most `Sums.spread`
    # By channel. A window with less than this on every channel is refused as too still.
    weakest: tuple[float, ...] = stored("weakest", ())
    # One group of channels, or several of one each. A window is refused if all of a group are flat.
    stuck: tuple[tuple[int, ...], ...] = stored("stuck", ())
    unguarded: tuple[int, ...] = stored("unguarded", ())  # channels that are never read

    refuses = True

    @property
    def guarded(self) -> list[int]:
        return [index for index in range(len(self.channels)) if index not in self.unguarded]

    @property
    def refuses_still(self) -> bool:
        return bool(self.weakest or self.stuck)

    def run(self, windows: Floats) -> Floats:
        return self.apply(windows)[0][0]

    def check_window(self, x: Spec) -> None:
        count = len(self.channels)
        require(x.dtype == "float32" and x.shape == (self.length, count))
        require(self.channels == tuple(each.quantity for each in x.quantities))
        require(len(self.strongest) in (0, count) and all(0 <= s < 1e38 for s in self.strongest))
        require(len(self.weakest) in (0, len(self.strongest)))
        require(all(0 <= each < 1e38 for each in self.weakest))
        require(len(self.stuck) < 2 or all(len(group) == 1 for group in self.stuck))
        require(all(group and set(group) <= set(self.guarded) for group in self.stuck))

    def spreads(self, windows: Floats | Sliceable) -> Floats:
        """(rows, channels)"""
        blocks = map(self._sums, self.blocks(windows))
        return np.concatenate([np.column_stack([own.spread for own in each]) for each in blocks])

    def accepting(self, windows: Floats | Sliceable, times: float) -> Self:
        """This op, refusing a window whose deviation is over so many times any of these's."""
        quiet = [self.length * (QUIET * c.span * float(gain(c))) ** 2 for c in self.channels]
        limits = times**2 * np.maximum(self.spreads(windows).max(axis=0), quiet)
        return replace(self, strongest=tuple(limits.astype(np.float32).tolist()))

    def blocks(self, windows: Floats | Sliceable) -> Iterator[Floats]:
        """Some rows at a time, `by_channel`."""
        step = windows_per_block(self.length)
        for start in range(0, len(windows), step):
            yield by_channel(np.asarray(windows[start : start + step], np.float32))

    def is_stuck(self, samples: Tensor) -> Mask:
        """From samples `by_channel`, as floats or as integers."""
        if not self.stuck:
            return np.zeros(samples.shape[2], bool)
        flat = self._is_flat(samples)
        return np.asarray(np.any([flat[list(group)].all(axis=0) for group in self.stuck], axis=0))

    def has_bad_reading(self, windows: Floats) -> Mask:
        good = [self.channels[at].accepts(windows[..., at]).all(axis=1) for at in self.guarded]
        return ~np.asarray(np.all(good, axis=0))

    def _sums(self, samples: Floats) -> list[Sums]:
        return [Sums(each, gain(c)) for each, c in zip(samples, self.channels, strict=True)]

    def _refused(self, samples: Floats, sums: list[Sums]) -> Mask:
        refused = self.is_stuck(samples)
        for index in self.guarded:
            quantity, own = self.channels[index], sums[index]
            refused |= ~(quantity.accepts(own.low) & quantity.accepts(own.high))
            if self.strongest:
                refused |= own.spread > np.float32(self.strongest[index])
        if self.weakest:
            still = [sums[index].spread < np.float32(self.weakest[index]) for index in self.guarded]
            refused |= np.all(still, axis=0)
        return refused

    def _is_flat(self, samples: Tensor) -> Mask:
        """(channels, rows)"""
        return np.asarray((samples == samples[:, :1]).all(axis=1))


@dataclass(frozen=True, eq=False)
class IntegerWindowOp(Op):
    """The same guard on 16-bit samples. It takes its limits from the float op."""

    source: WindowOp = stored("source")
    sample_scales: tuple[float, ...] = stored("sample_scales")  # powers of two

    refuses = True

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

    def run(self, windows: Integers) -> Tensor:
        return self.apply(windows)[0][0]

    def cost(self, x: Spec) -> Cost:
        return self.source.cost(x)

    def has_bad_reading(self, windows: Integers) -> Mask:
        lows, highs = np.array(self.sample_ends).T
        outside = (windows.min(axis=1) < lows) | (windows.max(axis=1) > highs)
        return np.asarray(outside[:, self.source.guarded].any(axis=1))

    def _float_output(self, x: Spec) -> Spec:
        require(x.dtype == "int16" and x.scales == self.sample_scales)
        require((np.frexp(self.sample_scales)[0] == 0.5).all())
        return self.source.output(replace(x, dtype="float32"))

    def _guarded_samples(self, windows: Integers) -> tuple[Integers, Mask]:
        """The samples `by_channel`, and which windows are refused."""
        samples = by_channel(np.clip(windows, *INT16_ENDS))
        refused = self.has_bad_reading(windows) | self.source.is_stuck(samples)
        if self.strongest:
            own, guarded = samples[self.source.guarded], self.source.guarded
            spreads = (own.shape[1] * (own * own).sum(axis=1) - own.sum(axis=1) ** 2).T
            refused |= (spreads > np.take(self.strongest, guarded)).any(axis=1)
            if self.weakest:
                refused |= (spreads < np.take(self.weakest, guarded)).all(axis=1)
        return samples, refused

    def _as_integers(self, spreads: tuple[float, ...]) -> list[int]:
        source = self.source
        return [
            int(min(source.length * (spread * (scale / float(gain(q))) ** 2), 2.0**62))
            for spread, q, scale in zip(spreads, source.channels, self.sample_scales, strict=False)
        ]


def by_channel(windows: Tensor) -> Tensor:
    """(channels, length, rows) from (rows, length, channels), so that numpy works along rows."""
    return windows.transpose(2, 1, 0).copy()
