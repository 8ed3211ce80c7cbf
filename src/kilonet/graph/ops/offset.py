"""The way out of a network: from the last layer's sums to the caller's units."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.integer import INT32_MAX, are_scales, freeze_integers, rescale, within
from kilonet.graph.op import Op, OverflowRiskError, Spec, require
from kilonet.graph.sensor import LARGEST_READING
from kilonet.graph.serial import stored


@dataclass(frozen=True, eq=False)
class Offset(Op, kind="offset"):
    """Adds each target's mean, which would blur the sums if it were in the biases."""

    offsets: tuple[float, ...] = stored("offsets")  # float32 values

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32" and x.shape == (len(self.offsets),) and x.largest is not None)
        if not within(np.abs(self.offsets), 0, LARGEST_READING):
            raise OverflowRiskError
        return Spec(x.shape, "float32", np.abs(self.offsets) + x.largest)

    def run(self, x: Floats) -> Floats:
        return x + np.array(self.offsets, np.float32)


@dataclass(frozen=True, eq=False)
class Rescale(Op, kind="rescale"):
    """sums * multipliers / 2^32 * factors + offsets, which is about value * scale."""

    scales: tuple[float, ...] = stored("scales")
    # (outputs,) each. Both are empty for logits, which already share a scale.
    multipliers: Integers = stored("multipliers")
    offsets: Integers = stored("offsets")
    factors: tuple[int, ...] = stored("factors", ())  # they reach an earlier model's scales

    elementwise = True

    def __post_init__(self) -> None:
        freeze_integers(self, "multipliers", "offsets")

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "int32" and x.shape == (len(self.scales),) and are_scales(self.scales))
        require(self.multipliers.shape == self.offsets.shape in (x.shape, (0,)))
        require(len(self.factors) in (0, x.size) and within(self.factors, 1, INT32_MAX))
        require(within(self.multipliers, 0, INT32_MAX) and x.largest is not None)
        sums = np.asarray(x.largest, np.int64)
        largest = np.maximum(np.abs(self.run(sums)), np.abs(self.run(-sums)))
        require(within(largest, 0, INT32_MAX))
        return Spec(x.shape, "int32", largest.astype(np.float64), scales=self.scales)

    def run(self, sums: Integers) -> Integers:
        factors = np.array(self.factors or 1)
        if not self.multipliers.size:
            return sums * factors
        return rescale(sums, self.multipliers) * factors + self.offsets
