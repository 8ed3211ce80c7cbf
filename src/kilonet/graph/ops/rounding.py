"""From float readings to integers."""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.integer import are_scales, round_readings
from kilonet.graph.op import Op, Spec, require
from kilonet.graph.serial import stored


@dataclass(frozen=True, eq=False)
class Round(Op, kind="round"):
    """A reading that has no nearest int32, such as NaN, becomes one that no guard accepts."""

    scales: tuple[float, ...] = stored("scales")  # float32 values

    refuses = True

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32" and x.shape == (len(self.scales),) and are_scales(self.scales))
        return replace(x, dtype="int32")

    def run(self, x: Floats) -> Integers:
        return round_readings(x, np.array(self.scales, np.float32))

    def for_integers(self, x: Spec) -> None:
        return None


@dataclass(frozen=True, eq=False)
class RoundSamples(Op, kind="round-samples"):
    """A window's readings, by its input's scales. The next op refuses one that int16 lacks."""

    scales: tuple[float, ...] = stored("scales")

    refuses = True

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32" and len(x.shape) == 2 and x.scales == self.scales)
        return replace(x, dtype="int16")

    def run(self, x: Floats) -> Integers:
        return round_readings(x, np.array(self.scales, np.float32))

    def for_integers(self, x: Spec) -> None:
        return None
