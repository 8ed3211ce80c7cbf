"""Each channel, and beside it how much that has changed.

A smooth signal's changes are small beside its level, so a filter learns them slowly. Here they get
a size of their own. The layer is linear, so it folds into the next filters and costs a model
nothing but a few more taps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.graph.geometry import Axis, Geometry
from kilonet.graph.ops.conv import Conv
from kilonet.learn.freezer import Draft, Freezer
from kilonet.learn.layers.layer import TrainableLayer


@dataclass(frozen=True, eq=False)
class DifferenceLayer(TrainableLayer):
    gain: int  # of the differences
    lag: int = 1  # in steps. The first so many have no difference, and are dropped.

    kernel = "differences"
    kernel_settings = ("gain", "lag")
    spares_output = True

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.shape[0] - self.lag, 2 * self.shape[1]

    def forward(self, parameters: Doubles, x: Doubles) -> Doubles:
        now = x[:, self.lag :]
        return np.concatenate([now, (now - x[:, : -self.lag]) * self.gain], axis=2)

    def backward(self, parameters: Doubles, x: Doubles, y: Doubles, error: Doubles) -> Doubles:
        of_levels, of_changes = np.split(error, 2, axis=2)
        x_error = np.zeros_like(x)
        x_error[:, self.lag :] = of_levels + of_changes * self.gain
        x_error[:, : -self.lag] -= of_changes * self.gain
        return x_error

    def freeze(self, parameters: Doubles, freezer: Freezer) -> None:
        steps, channels = self.shape
        weights = np.zeros((1, self.lag + 1, channels, 2 * channels))
        weights[0, -1] = np.hstack([np.eye(channels), self.gain * np.eye(channels)])
        weights[0, 0, :, channels:] = -self.gain * np.eye(channels)
        op = partial(Conv, Geometry(Axis.each(1), Axis(steps, steps - self.lag, self.lag + 1)))
        freezer.hold(Draft(op, freezer.absorbed(weights), np.zeros(2 * channels), can_fold=True))

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [cls((6, 4), 1), cls((9, 4), 2, lag=3)]
