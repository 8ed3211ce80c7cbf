"""A dense layer that reads every channel of every pixel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Self

from kilonet.graph.arrays import Doubles
from kilonet.graph.geometry import Geometry
from kilonet.graph.ops.conv import Conv
from kilonet.learn.freezer import Draft, Freezer
from kilonet.learn.layers.dense import DenseLayer


@dataclass(frozen=True, eq=False)
class ImageDenseLayer(DenseLayer):
    """It freezes into a convolution with one tap, as the dense layers of a tensor model are."""

    @property
    def matrix(self) -> tuple[int, int]:
        return prod(self.shape), self.outputs

    def forward(self, parameters: Doubles, x: Doubles) -> Doubles:
        return super().forward(parameters, x.reshape(len(x), -1))

    def backward(self, parameters: Doubles, x: Doubles, y: Doubles, error: Doubles) -> Doubles:
        return super().backward(parameters, x, y, error).reshape(x.shape)

    def gradient(self, parameters: Doubles, x: Doubles, error: Doubles) -> Doubles:
        return super().gradient(parameters, x.reshape(len(x), -1), error)

    def freeze(self, parameters: Doubles, freezer: Freezer) -> None:
        weights, biases = self.unpack(parameters)
        weights = freezer.absorbed(weights.reshape(*self.shape, -1)).reshape(1, 1, *self.matrix)
        freezer.hold(Draft(partial(Conv, Geometry.pointwise(1)), weights, biases))

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [cls((6, 4), 3)]
