"""Features of a window that formulas give, such as its RMS and its bands."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kilonet.graph import routines
from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.inputs import LONGEST_FOR_FEATURES, Sliceable
from kilonet.graph.integer import feature_bounds, integer_features_spec
from kilonet.graph.op import Applied, Cost, FeatureOp, Spec, require
from kilonet.graph.ops.window import IntegerWindowOp, WindowOp, by_channel
from kilonet.graph.serial import stored
from kilonet.graph.signal import scaled
from kilonet.graph.signal.features import (
    PAIRED,
    Channel,
    Feature,
    all_features,
    centred,
    evaluate,
    link_channels,
)
from kilonet.graph.signal.integer_sums import IntegerSums
from kilonet.graph.signal.sums import MOST_BANDS, USUAL_BANDS, band_count, gain, in_threes

OPERATIONS_PER_SAMPLE = 60  # about what all the features together take


@dataclass(frozen=True, eq=False)
class Features(FeatureOp, WindowOp, kind="features"):
    """Its second output is the features again, before the clamp."""

    features: tuple[Feature, ...] = stored("features")
    bands: int = stored("bands", USUAL_BANDS)  # or as many as a short window has frequencies
    pairing: tuple[int, ...] = stored("pairing", ())  # each channel's partner, unless in threes

    also_gives = ("unclamped",)
    gives_ood_features = True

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
        require(self.channels_read <= set(self.guarded))
        self.check_window(x)
        return self.features_spec()

    def output_specs(self, *inputs: Spec) -> tuple[Spec, ...]:
        return (self.output(*inputs),) * 2

    def cost(self, x: Spec) -> Cost:
        return Cost(operations=OPERATIONS_PER_SAMPLE * x.size)

    def name_of(self, feature: Feature) -> str:
        name = f"{self.channels[feature.channel].name} {feature.kind}"
        if feature.kind not in PAIRED:
            return name
        other = self.channels[self.partners[feature.channel]].name
        return f"{name} {'over' if feature.kind == 'lead' else 'with'} {other}"

    def apply(self, *inputs: Floats) -> Applied:
        (windows,) = inputs
        values, accepted = self._compute(by_channel(windows))
        return (self.clamped(values), values), accepted

    def run(self, windows: Floats | Sliceable) -> Floats:
        """(rows, features), from any number of windows. One that is refused gives NaN."""
        blocks = [np.empty((0, len(self.features)), np.float32)]
        with np.errstate(all="ignore"):
            for values, accepted in map(self._compute, self.blocks(windows)):
                blocks.append(np.where(accepted[:, None], values, np.float32(np.nan)))
        return self.clamped(np.concatenate(blocks))

    def _compute(self, samples: Floats) -> tuple[Floats, Mask]:
        sums = [replace(each, band_count=self.band_count) for each in self._sums(samples)]
        values = np.column_stack(evaluate(self.features, self.linked(sums, routines)))
        return values.astype(np.float32), ~self._refused(samples, sums)


@dataclass(frozen=True, eq=False)
class IntegerFeatures(IntegerWindowOp, kind="integer-features"):
    """The same formulas, on integer sums of 16-bit samples."""

    source: Features = stored("source")
    feature_scales: tuple[float, ...] = stored("feature_scales")

    also_gives = Features.also_gives
    gives_ood_features = True

    @property
    def exponents(self) -> list[tuple[int, int]]:
        """For each channel, the powers of two that a sample's step and the channel's gain are."""
        pairs = zip(self.sample_scales, self.source.channels, strict=True)
        return [(-round(np.log2(scale)), round(np.log2(gain(q)))) for scale, q in pairs]

    @property
    def bounds(self) -> Integers:
        return feature_bounds(self.source, self.feature_scales)

    def output(self, x: Spec) -> Spec:
        return integer_features_spec(self._float_output(x), self.feature_scales)

    def output_specs(self, *inputs: Spec) -> tuple[Spec, ...]:
        return (y := self.output(*inputs)), replace(y, scales=self.feature_scales)

    def apply(self, *inputs: Integers) -> Applied:
        (windows,) = inputs
        source, (samples, refused) = self.source, self._guarded_samples(windows)
        sums = [
            IntegerSums(own, *each, source.band_count)
            for own, each in zip(samples, self.exponents, strict=True)
        ]
        values = evaluate(source.features, source.linked(sums, scaled))
        pairs = zip(values, self.feature_scales, strict=True)
        columns = np.column_stack([scaled.whole(value * scale) for value, scale in pairs])
        return (np.clip(columns, *self.bounds), columns), ~refused
