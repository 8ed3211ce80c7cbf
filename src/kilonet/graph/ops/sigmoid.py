"""The sigmoid: 1 / (1 + exp(-z)). An int8 model computes it with tanh."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph import routines
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.op import Activation


@dataclass(frozen=True, eq=False)
class Sigmoid(Activation, kind="sigmoid"):
    bounded = True
    onnx_operators = ("Sigmoid",)

    def run(self, z: Floats) -> Floats:
        e = routines.decay(z)
        upper = routines.ONE / (routines.ONE + e)
        return np.where(np.signbit(z), e * upper, upper)

    def value(self, z: Doubles) -> Doubles:
        return 0.5 + 0.5 * np.tanh(0.5 * z)  # the same, and it never overflows

    def slope(self, a: Doubles) -> Doubles:
        return a * (1 - a)
