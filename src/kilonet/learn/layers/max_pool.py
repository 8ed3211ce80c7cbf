"""Max pooling: the larger of each two steps. An odd step at the end is dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.graph.geometry import Axis, Geometry
from kilonet.graph.ops.pool import MaxPool
from kilonet.learn.freezer import Freezer
from kilonet.learn.layers.layer import TrainableLayer


@dataclass(frozen=True, eq=False)
class MaxPoolLayer(TrainableLayer):
    kernel = "max_pool"

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.shape[0] // 2, self.shape[1]

    def _pairs(self, x: Doubles) -> tuple[Doubles, Doubles]:
        """Views of the first and the second step of each pair."""
        return x[:, :-1:2], x[:, 1::2]

    def forward(self, parameters: Doubles, x: Doubles) -> Doubles:
        return np.maximum(*self._pairs(x))

    def backward(self, parameters: Doubles, x: Doubles, y: Doubles, error: Doubles) -> Doubles:
        """The step that won gets all of the error. The first wins a tie."""
        first, second = self._pairs(x)
        x_error = np.zeros_like(x)
        of_first, of_second = self._pairs(x_error)
        of_first[:], of_second[:] = error * (first >= second), error * (second > first)
        return x_error

    def freeze(self, parameters: Doubles, freezer: Freezer) -> None:
        along = Axis(self.shape[0], self.output_shape[0], taps=2, stride=2)
        freezer.add(MaxPool(Geometry(Axis.each(1), along)))

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [cls((6, 4)), cls((7, 4))]
