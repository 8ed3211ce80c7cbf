"""From float readings to integers."""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.model.arrays import Floats, Integers
from kilonet.model.integer import are_scales, round_readings
from kilonet.model.serial import stored
from kilonet.model.stage import IntegerStage, Spec, Stage, require


@dataclass(frozen=True, eq=False)
class Round(IntegerStage, kind="round"):
    """A reading that has no nearest int32, such as NaN, becomes one that no guard accepts."""

    scales: tuple[float, ...] = stored("scales")  # float32 values

    refuses = True

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32" and x.shape == (len(self.scales),) and are_scales(self.scales))
        return replace(x, dtype="int32")

    def run(self, x: Floats) -> Integers:
        return round_readings(x, np.array(self.scales, np.float32))

    def for_integers(self, x: Spec) -> tuple[Stage, ...]:
        return ()


@dataclass(frozen=True, eq=False)
class RoundSamples(IntegerStage, kind="round-samples"):
    """A window's readings, by its input's scales. The next stage refuses one that int16 lacks."""

    scales: tuple[float, ...] = stored("scales")

    refuses = True

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32" and len(x.shape) == 2 and x.scales == self.scales)
        return replace(x, dtype="int16")

    def run(self, x: Floats) -> Integers:
        return round_readings(x, np.array(self.scales, np.float32))

    def for_integers(self, x: Spec) -> tuple[Stage, ...]:
        return ()
