"""The float32 network: dense layers with one rounding per operation, in a fixed order."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kilonet.model.activations import ACTIVATIONS, Doubles
from kilonet.model.routines import Floats

# Twice the smallest normal number: a kernel may halve a weight and still lose no bit.
SMALLEST_WEIGHT = 2.0**-125
# Sums stay well inside float32, so that a kernel may double one and softmax may subtract two.
LARGEST_SUM = 2.0**125


def freeze_numbers(values: ArrayLike) -> Floats:
    """Round to float32. Whatever is nearly subnormal, and -0, becomes +0.

    A sum that does not start at -0 never becomes -0, so adding a zero product never changes it.
    That lets a kernel skip the inputs that ReLU made zero.
    """
    with np.errstate(over="ignore", under="ignore"):
        rounded = np.asarray(values).astype(np.float32, order="C")
    rounded[np.abs(rounded) < SMALLEST_WEIGHT] = 0
    rounded.flags.writeable = False
    return rounded


@dataclass(frozen=True, eq=False)
class Layer:
    weights: Floats  # (inputs, outputs)
    biases: Floats  # (outputs,)
    activation: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", freeze_numbers(self.weights))
        object.__setattr__(self, "biases", freeze_numbers(self.biases))

    @property
    def inputs(self) -> int:
        return int(self.weights.shape[0])

    @property
    def outputs(self) -> int:
        return int(self.weights.shape[1])

    def forward(self, x: Floats) -> Floats:
        """Start at the bias, then add each input's product in turn."""
        sums = np.repeat(self.biases[:, None], len(x), axis=1)  # (outputs, rows)
        for weights, values in zip(self.weights, np.ascontiguousarray(x.T), strict=True):
            sums += weights[:, None] * values
        return ACTIVATIONS[self.activation].exact(sums.T)


def can_overflow(layers: tuple[Layer, ...], reach: Doubles) -> bool:
    """Whether any sum could leave float32, given the largest size of each input."""
    for layer in layers:
        reach = reach @ np.abs(layer.weights, dtype=np.float64) + np.abs(layer.biases)
        if not (reach < LARGEST_SUM).all():
            return True
        if ACTIVATIONS[layer.activation].bounded:
            reach = np.ones_like(reach)
    return False
