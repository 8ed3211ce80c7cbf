"""From a gradient to a step. Each optimiser returns the direction that the weights move against."""

import numpy as np

from kilonet.model.arrays import Doubles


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
        self.velocity = 0.9 * self.velocity + gradient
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
        self.mean = 0.9 * self.mean + 0.1 * gradient
        self.mean_square = 0.999 * self.mean_square + 0.001 * gradient * gradient
        mean = self.mean / (1 - 0.9**self.steps)
        mean_square = self.mean_square / (1 - 0.999**self.steps)
        return np.asarray(mean / (np.sqrt(mean_square) + 1e-8))


# full-batch is gradient descent whose one batch holds every row.
OPTIMIZERS: dict[str, type[GradientDescent | Momentum | Adam]] = {
    "adam": Adam,
    "sgd": GradientDescent,
    "momentum": Momentum,
    "full-batch": GradientDescent,
}
