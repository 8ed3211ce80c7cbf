"""From a window of samples to its features. It guards each sample on the way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kilonet.model import routines
from kilonet.model.arrays import Floats
from kilonet.model.inputs import Sliceable, windows_per_block
from kilonet.model.sensor import Quantity
from kilonet.model.serial import stored
from kilonet.model.signal.features import FORMULAS, PAIRED, Feature, all_features, link_channels
from kilonet.model.signal.sums import Sums, gain, partner
from kilonet.model.stage import Cost, Spec, Stage, require

QUIET = 0.02  # of a channel's span: a deviation this small is never too strong
CLAMP_SPANS = 0.5  # how far past its training range a clamped feature may go
OPERATIONS_PER_SAMPLE = 60  # about what all the features together take


@dataclass(frozen=True, eq=False)
class Features(Stage, kind="features"):
    """A window that it refuses gives NaN, which the next stage then refuses."""

    channels: tuple[Quantity, ...] = stored("channels")
    length: int = stored("length")
    features: tuple[Feature, ...] = stored("features")
    ranges: tuple[Quantity, ...] = stored("ranges", ())  # of each feature, once it is trained on
    clamps: bool = stored("clamps", False)  # holds each feature near that range
    strongest: tuple[float, ...] = stored("strongest", ())  # by channel: the most `Sums.spread`
    unguarded: tuple[int, ...] = stored("unguarded", ())  # channels that are never read
    tried: int = stored("tried", 0)  # how many features training chose these from

    refuses = True

    @property
    def guarded(self) -> list[int]:
        return [index for index in range(len(self.channels)) if index not in self.unguarded]

    @property
    def channels_read(self) -> set[int]:
        count = len(self.channels)
        partners = {partner(each.channel, count) for each in self.features if each.kind in PAIRED}
        return {each.channel for each in self.features} | partners

    @property
    def bounds(self) -> Floats:
        """(2, features): the ends of the clamp."""
        ends = [(q.low - CLAMP_SPANS * q.span, q.high + CLAMP_SPANS * q.span) for q in self.ranges]
        return np.array(ends, np.float32).T

    def output(self, x: Spec) -> Spec:
        count = len(self.channels)
        require(x.dtype == "float32" and x.shape == (self.length, count))
        require(self.channels == tuple(each.quantity for each in x.quantities))
        require(set(self.features) <= set(all_features(count, self.length, with_last=True)))
        require(self.channels_read <= set(self.guarded) and len(self.ranges) == len(self.features))
        require(len(self.strongest) in (0, count) and all(0 <= s < 1e38 for s in self.strongest))
        for each in self.ranges:
            each.check()
        return Spec((len(self.features),), "float32", quantities=self.ranges)

    def run(self, windows: Floats | Sliceable) -> Floats:
        """(rows, features) from (rows, length, channels)."""
        values = np.zeros((len(windows), len(self.features)), np.float32)
        with np.errstate(all="ignore"):
            for rows, block in self._blocks(windows):
                self._fill(values[rows], block)
        return np.clip(values, *self.bounds) if self.clamps and self.ranges else values

    def cost(self, x: Spec) -> Cost:
        return Cost(operations=OPERATIONS_PER_SAMPLE * x.size)

    def accepting(self, windows: Floats | Sliceable, times: float) -> "Features":
        """This stage, refusing a window whose deviation is over so many times any of these's."""
        spreads = [
            [Sums(each, gain(c)).spread.max() for each, c in zip(block, self.channels, strict=True)]
            for _, block in self._blocks(windows)
        ]
        quiet = [self.length * (QUIET * c.span * float(gain(c))) ** 2 for c in self.channels]
        limits = times**2 * np.max([*spreads, quiet], axis=0)
        return replace(self, strongest=tuple(limits.astype(np.float32).tolist()))

    def keeping(self, indices: Sequence[int]) -> "Features":
        return replace(
            self,
            features=tuple(self.features[index] for index in indices),
            ranges=self.ranges and tuple(self.ranges[index] for index in indices),
        )

    def name_of(self, feature: Feature) -> str:
        name = f"{self.channels[feature.channel].name} {feature.kind}"
        if feature.kind not in PAIRED:
            return name
        other = self.channels[partner(feature.channel, len(self.channels))].name
        return f"{name} {'over' if feature.kind == 'lead' else 'with'} {other}"

    def _blocks(self, windows: Floats | Sliceable) -> Iterator[tuple[slice, Floats]]:
        """Some rows at a time, as (channels, length, rows)."""
        step = windows_per_block(self.length)
        for start in range(0, len(windows), step):
            rows = slice(start, start + step)
            yield rows, np.asarray(windows[rows], np.float32).transpose(2, 1, 0).copy()

    def _fill(self, values: Floats, samples: Floats) -> None:
        sums = [Sums(each, gain(c)) for each, c in zip(samples, self.channels, strict=True)]
        for index, each in enumerate(sums):
            each.other = sums[partner(index, len(sums))]
        channels = link_channels(sums, self.channels, self.length, routines)
        for index, feature in enumerate(self.features):
            values[:, index] = FORMULAS[feature.kind](channels[feature.channel])
        for index in self.guarded:
            quantity, own = self.channels[index], sums[index]
            values[~(quantity.accepts(own.low) & quantity.accepts(own.high))] = np.nan
            if self.strongest:
                values[own.spread > np.float32(self.strongest[index])] = np.nan
        for each, channel in zip(sums, channels, strict=True):  # no cycle keeps the block alive
            each.other = None
            del channel.other
