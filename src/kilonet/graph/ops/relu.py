"""ReLU: max(z, 0)."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.integer import TOP, ShiftingActivation
from kilonet.graph.op import Activation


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
