"""Dropout: in one step of training, some values are silenced and the others raised."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.learn.freezer import Freezer
from kilonet.learn.layers.layer import TrainableLayer


@dataclass(frozen=True, eq=False)
class DropoutLayer(TrainableLayer):
    """Only dense networks use it, and kernel/trainer.c has it built in."""

    mask: Doubles  # a factor for each value of the batch

    def forward(self, parameters: Doubles, x: Doubles) -> Doubles:
        return x * self.mask

    def backward(self, parameters: Doubles, x: Doubles, y: Doubles, error: Doubles) -> Doubles:
        return error * self.mask

    def freeze(self, parameters: Doubles, freezer: Freezer) -> None:
        """A mask is 1 on average, so a model needs no op."""

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [cls((8,), np.array([0.0, 2.0] * 4))]
