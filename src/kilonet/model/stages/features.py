"""Features of a window that formulas give, such as its RMS and its bands."""

from dataclasses import dataclass

import numpy as np

from kilonet.model import routines
from kilonet.model.arrays import Floats, Mask
from kilonet.model.inputs import LONGEST_FOR_FEATURES
from kilonet.model.serial import stored
from kilonet.model.signal.features import PAIRED, Feature, all_features, evaluate
from kilonet.model.signal.sums import partner
from kilonet.model.stage import Cost, Spec, require
from kilonet.model.stages.front import Front

OPERATIONS_PER_SAMPLE = 60  # about what all the features together take


@dataclass(frozen=True, eq=False)
class Features(Front, kind="features"):
    features: tuple[Feature, ...] = stored("features")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(self.name_of, self.features))

    @property
    def channels_read(self) -> set[int]:
        count = len(self.channels)
        partners = {partner(each.channel, count) for each in self.features if each.kind in PAIRED}
        return {each.channel for each in self.features} | partners

    @property
    def main_channel(self) -> int:
        return int(np.bincount([feature.channel for feature in self.features]).argmax())

    def output(self, x: Spec) -> Spec:
        known = all_features(len(self.channels), self.length, with_last=True)
        require(self.length <= LONGEST_FOR_FEATURES and set(self.features) <= set(known))
        return super().output(x)

    def cost(self, x: Spec) -> Cost:
        return Cost(operations=OPERATIONS_PER_SAMPLE * x.size)

    def name_of(self, feature: Feature) -> str:
        name = f"{self.channels[feature.channel].name} {feature.kind}"
        if feature.kind not in PAIRED:
            return name
        other = self.channels[partner(feature.channel, len(self.channels))].name
        return f"{name} {'over' if feature.kind == 'lead' else 'with'} {other}"

    def _compute(self, samples: Floats) -> tuple[Floats, Mask]:
        sums = self._sums(samples)
        values = evaluate(self.features, sums, self.channels, self.length, routines)
        return np.column_stack(values), self._refused(sums)
