"""Test backpropagation against the definition of a derivative."""

from collections.abc import Callable, Sequence

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.learn.losses import Loss
from kilonet.learn.network import Batch, Sequential

STEP = 1e-5
FLOOR = 1e-3  # of the largest gradient: keeps rounding noise in one near zero from counting


def gradient_check(
    network: Sequential, batch: Batch, loss: Loss, l2: float = 0, masks: Sequence[Doubles] = ()
) -> float:
    """The largest relative difference between backpropagation and central differences.

    Each parameter is nudged both ways, and the loss's change is divided by the nudge. A right
    gradient gives under 1e-6 and a wrong one about 1. ReLU and step have no slope at 0, so a sum
    within the nudge of 0 also gives a large difference.
    """

    def loss_and_gradient() -> tuple[float, Doubles]:
        value, gradient = network.loss_and_gradient(batch, loss, masks)
        return value + network.add_l2(gradient, l2), gradient

    return largest_difference(network.parameters, loss_and_gradient)


def largest_difference(
    parameters: Doubles, loss_and_gradient: Callable[[], tuple[float, Doubles]]
) -> float:
    """The same for any loss that depends on `parameters`."""
    computed = loss_and_gradient()[1]
    measured = np.empty_like(computed)
    for index, original in enumerate(parameters.copy()):
        parameters[index] = original + STEP
        above = loss_and_gradient()[0]
        parameters[index] = original - STEP
        below = loss_and_gradient()[0]
        parameters[index] = original
        measured[index] = (above - below) / (2 * STEP)
    if not measured.any():
        raise ValueError("The loss does not move with any parameter, so nothing can be checked.")
    size = np.maximum(np.abs(computed) + np.abs(measured), FLOOR * np.abs(measured).max())
    return float(np.max(np.abs(computed - measured) / size))
