"""Leaky ReLU: z, or alpha * z below zero. A neuron that is off can still learn."""

from dataclasses import dataclass

import numpy as np

from kilonet.errors import InputError
from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.integer import INT32_MAX, TOP, ShiftingActivation, rescale
from kilonet.graph.op import Activation, Spec, require
from kilonet.graph.serial import stored


@dataclass(frozen=True, eq=False)
class LeakyRelu(Activation, kind="leaky-relu"):
    alpha: float = stored("alpha", 0.01)  # the default of PyTorch and of ONNX

    rectifies = True
    onnx_operators = ("LeakyRelu",)

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", float(np.float32(self.alpha)))  # as C and ONNX hold it

    def output(self, x: Spec) -> Spec:
        if not 0 <= self.alpha <= 1:  # so that the output is no larger than the input
            raise InputError(f"A leaky ReLU takes a slope of 0 to 1, not {self.alpha:g}.")
        return super().output(x)

    def run(self, z: Floats) -> Floats:
        return np.where(np.signbit(z), z * np.float32(self.alpha), z)

    def slope(self, a: Doubles) -> Doubles:
        return np.where(a > 0, 1, np.float32(self.alpha)).astype(a.dtype)


@dataclass(frozen=True, eq=False)
class IntegerLeakyRelu(ShiftingActivation, kind="integer-leaky-relu"):
    """The slope comes before the saturation, so a sum far below zero keeps its size."""

    multiplier: int = stored("multiplier")  # alpha, in units of 2^-31

    def output(self, x: Spec) -> Spec:
        require(self.shift > 0 and self.multiplier <= INT32_MAX)  # so twice the shifted sum fits
        return super().output(x)

    def run(self, sums: Integers) -> Integers:
        z = sums >> self.shift
        return np.clip(np.where(z < 0, rescale(2 * z, np.array(self.multiplier)), z), -TOP, TOP)
