"""No curve at all between two layers."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.integer import TOP, ShiftingActivation
from kilonet.graph.op import Activation


@dataclass(frozen=True, eq=False)
class Identity(Activation, kind="identity"):
    onnx_operators = ()

    def run(self, z: Floats) -> Floats:
        return z

    def slope(self, a: Doubles) -> Doubles:
        return np.ones_like(a)


@dataclass(frozen=True, eq=False)
class IntegerIdentity(ShiftingActivation, kind="integer-identity"):
    def run(self, sums: Integers) -> Integers:
        return np.clip(sums >> self.shift, -TOP, TOP)
