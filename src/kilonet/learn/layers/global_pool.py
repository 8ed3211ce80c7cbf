"""Each channel's mean over all steps, and then each one's maximum. Neither depends on when."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.graph.ops.filter_pool import FilterPool
from kilonet.learn.freezer import Freezer
from kilonet.learn.layers.layer import TrainableLayer


@dataclass(frozen=True, eq=False)
class GlobalPoolLayer(TrainableLayer):
    kernel = "global_pool"

    @property
    def output_shape(self) -> tuple[int, ...]:
        return (2 * self.shape[1],)

    def forward(self, parameters: Doubles, x: Doubles) -> Doubles:
        return np.hstack([x.mean(axis=1), x.max(axis=1)])

    def backward(self, parameters: Doubles, x: Doubles, y: Doubles, error: Doubles) -> Doubles:
        """A mean shares its error among all steps. A maximum gives it to the first that won."""
        steps = self.shape[0]
        of_means, of_maxima = np.split(error[:, None], 2, axis=2)
        won = np.arange(steps)[:, None] == x.argmax(axis=1, keepdims=True)
        return of_means / steps + of_maxima * won

    def freeze(self, parameters: Doubles, freezer: Freezer) -> None:
        steps, channels = self.shape
        freezer.add(FilterPool(tuple(range(2 * channels)), steps, channels))
        freezer.scales = np.tile(freezer.scales, 2)

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [cls((5, 4))]
