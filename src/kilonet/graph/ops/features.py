"""Features of a window that formulas give, such as its RMS and its bands."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kilonet.graph import routines
from kilonet.graph.arrays import Floats, Mask
from kilonet.graph.inputs import LONGEST_FOR_FEATURES
from kilonet.graph.op import Cost, Spec, require
from kilonet.graph.ops.front import Front
from kilonet.graph.serial import stored
from kilonet.graph.signal.features import (
    PAIRED,
    Channel,
    Feature,
    all_features,
    centred,
    evaluate,
    link_channels,
)
from kilonet.graph.signal.sums import MOST_BANDS, USUAL_BANDS, band_count, in_threes

OPERATIONS_PER_SAMPLE = 60  # about what all the features together take


@dataclass(frozen=True, eq=False)
class Features(Front, kind="features"):
    features: tuple[Feature, ...] = stored("features")
    bands: int = stored("bands", USUAL_BANDS)  # or as many as a short window has frequencies
    pairing: tuple[int, ...] = stored("pairing", ())  # each channel's partner, unless in threes

    @property
    def partners(self) -> tuple[int, ...]:
        return self.pairing or in_threes(len(self.channels))

    @property
    def band_count(self) -> int:
        return band_count(self.length, self.bands)

    def linked(self, sums: list[Any], maths: Any) -> list[Channel]:
        return link_channels(sums, self.channels, self.partners, self.length, maths)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(self.name_of, self.features))

    @property
    def channels_read(self) -> set[int]:
        partners = {self.partners[each.channel] for each in self.features if each.kind in PAIRED}
        return {each.channel for each in self.features} | partners

    def output(self, x: Spec) -> Spec:
        count = len(self.channels)
        require(len(self.partners) == count > max(self.partners))
        require(USUAL_BANDS <= self.bands <= MOST_BANDS and self.bands.bit_count() == 1)
        known = all_features(count, self.length, True, self.bands, self.partners)
        known += tuple(map(centred, known))
        require(self.length <= LONGEST_FOR_FEATURES and set(self.features) <= set(known))
        return super().output(x)

    def cost(self, x: Spec) -> Cost:
        return Cost(operations=OPERATIONS_PER_SAMPLE * x.size)

    def name_of(self, feature: Feature) -> str:
        name = f"{self.channels[feature.channel].name} {feature.kind}"
        if feature.kind not in PAIRED:
            return name
        other = self.channels[self.partners[feature.channel]].name
        return f"{name} {'over' if feature.kind == 'lead' else 'with'} {other}"

    def _compute(self, samples: Floats) -> tuple[Floats, Floats, Mask]:
        sums = [replace(each, band_count=self.band_count) for each in self._sums(samples)]
        values = np.column_stack(evaluate(self.features, self.linked(sums, routines)))
        return values, values, self._refused(sums)
