"""The hyperbolic tangent."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.integer import (
    INT32_MAX,
    TOP,
    IntegerActivation,
    freeze_integers,
    rescale,
    within,
)
from kilonet.graph.op import Activation, Spec, require
from kilonet.graph.routines import ONE, decay
from kilonet.graph.serial import stored


@dataclass(frozen=True, eq=False)
class Tanh(Activation, kind="tanh"):
    bounded = True
    onnx_operators = ("Tanh",)

    def run(self, z: Floats) -> Floats:
        e = decay(z + z)
        return np.copysign((ONE - e) * (ONE / (ONE + e)), z)

    def value(self, z: Doubles) -> Doubles:
        return np.tanh(z)

    def slope(self, a: Doubles) -> Doubles:
        return 1 - a * a


@dataclass(frozen=True, eq=False)
class IntegerTanh(IntegerActivation, kind="integer-tanh"):
    """From 2048ths to 32767ths, by straight lines between points that lie 1/16 apart."""

    multipliers: Integers = stored("multipliers")  # (neurons,) they bring the sums to 2048ths

    INPUT_ONE = 2048
    POINTS = np.rint(TOP * np.tanh(np.arange(97) / 16)).astype(np.int64)
    STEP_BITS = 7  # points lie 2^7 2048ths apart
    END = (len(POINTS) - 1 << STEP_BITS) - 1

    def __post_init__(self) -> None:
        freeze_integers(self, "multipliers")

    def output(self, x: Spec) -> Spec:
        require(self.multipliers.shape == x.shape and within(self.multipliers, 0, INT32_MAX))
        return super().output(x)

    def run(self, sums: Integers) -> Integers:
        z = rescale(sums, self.multipliers)
        point, rest = np.divmod(np.minimum(np.abs(z), self.END), 1 << self.STEP_BITS)
        below, above = self.POINTS[point], self.POINTS[point + 1]
        return np.sign(z) * (below + ((above - below) * rest >> self.STEP_BITS))
