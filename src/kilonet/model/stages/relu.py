"""ReLU: max(z, 0)."""

from dataclasses import dataclass

import numpy as np

from kilonet.model.arrays import Doubles, Floats, Integers
from kilonet.model.integer import TOP, ShiftingActivation
from kilonet.model.stage import Activation


@dataclass(frozen=True, eq=False)
class Relu(Activation, kind="relu"):
    rectifies = True
    onnx_operators = ("Relu",)

    def run(self, z: Floats) -> Floats:
        return np.maximum(z, 0)

    def slope(self, a: Doubles) -> Doubles:
        return (a > 0).astype(a.dtype)


@dataclass(frozen=True, eq=False)
class IntegerRelu(ShiftingActivation, kind="integer-relu"):
    def run(self, sums: Integers) -> Integers:
        return np.clip(sums >> self.shift, 0, TOP)
