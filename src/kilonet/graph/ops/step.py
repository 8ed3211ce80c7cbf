"""The step: 1 above zero, and else 0."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.integer import IntegerActivation
from kilonet.graph.op import Activation


@dataclass(frozen=True, eq=False)
class Step(Activation, kind="step"):
    bounded = True
    onnx_operators = ("Sign", "Relu")

    def run(self, z: Floats) -> Floats:
        return (z > 0).astype(z.dtype)

    def slope(self, a: Doubles) -> Doubles:
        return np.zeros_like(a)


@dataclass(frozen=True, eq=False)
class IntegerStep(IntegerActivation, kind="integer-step"):
    ONE = 4096

    def run(self, sums: Integers) -> Integers:
        return self.ONE * (sums > 0)
