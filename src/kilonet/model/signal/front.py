"""The front of a windowed model: it guards each sample and computes the features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.model import routines
from kilonet.model.routines import Floats
from kilonet.model.sensor import Sensor
from kilonet.model.signal.features import FORMULAS, PAIRED, Feature, all_features, link_channels
from kilonet.model.signal.sums import Sums, gain, partner

SHORTEST, LONGEST = 8, 4096
LONGEST_HOP = 30_000
MOST_CHANNELS = 64
QUIET = 0.02  # of a channel's span: a deviation this small is never too strong
VALUES_PER_BLOCK = 40_000  # keeps the work in the processor's cache


@dataclass(frozen=True)
class Front:
    channels: tuple[Sensor, ...]
    length: int
    hop: int
    features: tuple[Feature, ...]  # one for each of the model's sensors
    rate: float | None = None  # samples a second
    strongest: tuple[float, ...] = ()  # for each channel, the largest `Sums.spread` that passes
    clamps: bool = True  # holds each feature near its training range; else the guard judges it

    @property
    def is_sound(self) -> bool:
        return (
            SHORTEST <= self.length <= LONGEST
            and 1 <= self.hop <= LONGEST_HOP
            and len(self.channels) <= MOST_CHANNELS
            and set(self.features) <= set(all_features(len(self.channels), self.length, True))
            and len(self.strongest) in (0, len(self.channels))
            and all(0 <= spread < 1e38 for spread in self.strongest)
        )

    @property
    def read(self) -> set[int]:
        return {index for index, channel in enumerate(self.channels) if channel.used}

    @property
    def guarded(self) -> list[int]:
        return [index for index, channel in enumerate(self.channels) if channel.guarded]

    def accepting(self, windows: Any, times: float) -> "Front":
        """This front, refusing a window whose deviation is over so many times any of these's."""
        spreads = [
            [Sums(each, gain(c)).spread.max() for each, c in zip(block, self.channels, strict=True)]
            for _, block in self._blocks(windows)
        ]
        quiet = [self.length * (QUIET * c.span * float(gain(c))) ** 2 for c in self.channels]
        limits = times**2 * np.max([*spreads, quiet], axis=0)
        return replace(self, strongest=tuple(limits.astype(np.float32).tolist()))

    def read_for(self, features: Sequence[Feature]) -> set[int]:
        """The channels that these features need."""
        partners = {partner(f.channel, len(self.channels)) for f in features if f.kind in PAIRED}
        return {feature.channel for feature in features} | partners

    def name_of(self, feature: Feature) -> str:
        name = f"{self.channels[feature.channel].name} {feature.kind}"
        if feature.kind not in PAIRED:
            return name
        other = self.channels[partner(feature.channel, len(self.channels))].name
        return f"{name} {'over' if feature.kind == 'lead' else 'with'} {other}"

    def compute(self, windows: Any, wanted: Sequence[int] | None = None) -> Floats:
        """(rows, features) from anything that slices into (rows, length, channels) arrays.

        A row is NaN if the guard refuses its window. Features that are not `wanted` are 0.
        """
        wanted = range(len(self.features)) if wanted is None else wanted
        values = np.zeros((len(windows), len(self.features)), np.float32)
        with np.errstate(all="ignore"):
            for rows, block in self._blocks(windows):
                self._fill(values[rows], block, wanted)
        return values

    def _blocks(self, windows: Any) -> Iterator[tuple[slice, Floats]]:
        """Some rows at a time, as (channels, length, rows)."""
        step = max(16, VALUES_PER_BLOCK // self.length)
        for start in range(0, len(windows), step):
            rows = slice(start, start + step)
            yield rows, np.asarray(windows[rows], np.float32).transpose(2, 1, 0).copy()

    def _fill(self, values: Floats, samples: Floats, wanted: Sequence[int]) -> None:
        sums = [
            Sums(each, gain(sensor)) for each, sensor in zip(samples, self.channels, strict=True)
        ]
        for index, each in enumerate(sums):
            each.other = sums[partner(index, len(sums))]
        channels = link_channels(sums, self.channels, self.length, routines)
        for index in wanted:
            feature = self.features[index]
            values[:, index] = FORMULAS[feature.kind](channels[feature.channel])
        for index in self.guarded:
            sensor, ends = self.channels[index], (sums[index].low, sums[index].high)
            values[~(sensor.accepts(ends[0]) & sensor.accepts(ends[1]))] = np.nan
            if self.strongest:
                values[sums[index].spread > np.float32(self.strongest[index])] = np.nan
        for each, channel in zip(sums, channels, strict=True):  # no cycle keeps the block alive
            each.other = None
            del channel.other


def feature_bounds(sensors: Sequence[Sensor]) -> NDArray[np.float32]:
    """(2, features). A feature is held within half a span of what training saw."""
    ends = [(each.low - each.span / 2, each.high + each.span / 2) for each in sensors]
    return np.array(ends, np.float32).T
