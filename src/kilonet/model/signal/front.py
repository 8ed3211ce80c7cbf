"""The front of a windowed model: it guards each sample and computes the features."""

from collections.abc import Sequence
from dataclasses import dataclass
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
VALUES_PER_BLOCK = 40_000  # keeps the work in the processor's cache


@dataclass(frozen=True)
class Front:
    channels: tuple[Sensor, ...]
    length: int
    hop: int
    features: tuple[Feature, ...]  # one for each of the model's sensors
    rate: float | None = None  # samples a second, for the report

    @property
    def is_sound(self) -> bool:
        return (
            SHORTEST <= self.length <= LONGEST
            and 1 <= self.hop <= LONGEST_HOP
            and len(self.channels) <= MOST_CHANNELS
            and set(self.features) <= set(all_features(len(self.channels), self.length))
        )

    @property
    def read(self) -> set[int]:
        return {index for index, channel in enumerate(self.channels) if channel.used}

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

        A row is NaN if the guard refuses a sample. Features that are not `wanted` are 0.
        """
        wanted = range(len(self.features)) if wanted is None else wanted
        values = np.zeros((len(windows), len(self.features)), np.float32)
        rows = max(16, VALUES_PER_BLOCK // self.length)
        with np.errstate(all="ignore"):
            for start in range(0, len(windows), rows):
                block = np.asarray(windows[start : start + rows], np.float32)
                self._fill(values[start : start + rows], block.transpose(2, 1, 0).copy(), wanted)
        return values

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
        for index in self.read:
            sensor, ends = self.channels[index], (sums[index].low, sums[index].high)
            values[~(sensor.accepts(ends[0]) & sensor.accepts(ends[1]))] = np.nan
        for each, channel in zip(sums, channels, strict=True):  # no cycle keeps the block alive
            each.other = None
            del channel.other


def feature_bounds(sensors: Sequence[Sensor]) -> NDArray[np.float32]:
    """(2, features). A feature is held within half a span of what training saw."""
    ends = [(each.low - each.span / 2, each.high + each.span / 2) for each in sensors]
    return np.array(ends, np.float32).T
