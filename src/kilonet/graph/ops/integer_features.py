"""The formulas of `Features`, on integer sums of 16-bit samples."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Integers, Mask
from kilonet.graph.op import require
from kilonet.graph.ops.features import Features
from kilonet.graph.ops.front import IntegerFront
from kilonet.graph.signal import scaled
from kilonet.graph.signal.features import evaluate
from kilonet.graph.signal.integer_sums import IntegerSums
from kilonet.graph.signal.sums import gain


@dataclass(frozen=True, eq=False)
class IntegerFeatures(IntegerFront, kind="integer-features"):
    @property
    def source(self) -> Features:
        require(isinstance(front := super().source, Features))
        return front  # type: ignore[return-value]

    @property
    def exponents(self) -> list[tuple[int, int]]:
        """For each channel, the powers of two that a sample's step and the channel's gain are."""
        pairs = zip(self.sample_scales, self.source.channels, strict=True)
        return [(-round(np.log2(scale)), round(np.log2(gain(q)))) for scale, q in pairs]

    def _compute(self, samples: Integers) -> tuple[Integers, Integers, Mask]:
        source = self.source
        sums = [
            IntegerSums(own, *each, source.band_count)
            for own, each in zip(samples, self.exponents, strict=True)
        ]
        values = evaluate(source.features, source.linked(sums, scaled))
        pairs = zip(values, self.feature_scales, strict=True)
        columns = np.column_stack([scaled.whole(value * scale) for value, scale in pairs])
        return columns, columns, np.zeros(samples.shape[2], bool)
