"""From a gradient to a step. Each optimiser returns the direction that the weights move against."""

import numpy as np

from kilonet.graph.arrays import Doubles

# The customary values. Each weight is 1 - decay, written out because the subtraction would round.
MOMENTUM = 0.9  # remembers about 10 steps
MEAN_DECAY, MEAN_WEIGHT = 0.9, 0.1  # Adam's beta1: about 10 steps
SQUARE_DECAY, SQUARE_WEIGHT = 0.999, 0.001  # its beta2: about 1000 steps
EPSILON = 1e-8  # keeps a gradient of zero from being divided by zero


class GradientDescent:
    """direction = g"""

    def __init__(self, size: int) -> None:
        pass

    def direction(self, gradient: Doubles) -> Doubles:
        return gradient


class Momentum:
    """direction = v = 0.9 v + g. Steady slopes add up, and zigzags cancel."""

    def __init__(self, size: int) -> None:
        self.velocity: Doubles = np.zeros(size)

    def direction(self, gradient: Doubles) -> Doubles:
        self.velocity = MOMENTUM * self.velocity + gradient
        return self.velocity


class Adam:
    """direction = mean(g) / sqrt(mean(g²)), so that every weight moves at about the same pace.

    Both running means start at zero, and dividing by 1 - decay^steps makes up for that.
    """

    def __init__(self, size: int) -> None:
        self.mean: Doubles = np.zeros(size)
        self.mean_square: Doubles = np.zeros(size)
        self.steps = 0

    def direction(self, gradient: Doubles) -> Doubles:
        self.steps += 1
        self.mean = MEAN_DECAY * self.mean + MEAN_WEIGHT * gradient
        self.mean_square = SQUARE_DECAY * self.mean_square + SQUARE_WEIGHT * gradient * gradient
        mean = self.mean / (1 - MEAN_DECAY**self.steps)
        mean_square = self.mean_square / (1 - SQUARE_DECAY**self.steps)
        return np.asarray(mean / (np.sqrt(mean_square) + EPSILON))


# full-batch is gradient descent whose one batch holds every row.
OPTIMIZERS: dict[str, type[GradientDescent | Momentum | Adam]] = {
    "adam": Adam,
    "sgd": GradientDescent,
    "momentum": Momentum,
    "full-batch": GradientDescent,
}
