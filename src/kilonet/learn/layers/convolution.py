"""A convolution along the steps of a signal.

A filter is a small dense layer that slides along the signal, with the same weights at every step.
So it finds its shape wherever that occurs, and the next layer finds shapes of those shapes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import ClassVar, Self

import numpy as np

from kilonet.graph.arrays import Doubles, Integers
from kilonet.graph.geometry import Axis, Geometry
from kilonet.graph.ops.conv import Conv
from kilonet.learn.freezer import Draft, Freezer
from kilonet.learn.layers.layer import WeightedLayer

FILTER_TILE = 4  # the C works on so many filters, or products, at once


@dataclass(frozen=True, eq=False)
class ConvLayer(WeightedLayer):
    """Each filter is centred on its step, and reads zeros past the ends of the signal."""

    filters: int
    width: int
    stride: int = 1

    kernel = "convolution"
    kernel_settings: ClassVar[tuple[str, ...]] = ("width", "stride")

    def __post_init__(self) -> None:
        assert self.filters % FILTER_TILE == 0

    @property
    def output_shape(self) -> tuple[int, ...]:
        return ceil(self.shape[0] / self.stride), self.filters

    @property
    def matrix(self) -> tuple[int, int]:
        return self.width * self.shape[1], self.filters

    @property
    def before(self) -> int:
        """How many steps it reads before the start."""
        return self.width // 2

    @property
    def margin(self) -> int:
        return self.before + FILTER_TILE

    @property
    def _places(self) -> Integers:
        """(output steps, width): what each output reads, counted in the padded input."""
        return np.arange(self.output_shape[0])[:, None] * self.stride + np.arange(self.width)

    def _patches(self, x: Doubles) -> Doubles:
        """(rows, output steps, width x channels): what the filters read at each step."""
        padded = np.pad(x, ((0, 0), (self.width // 2, self.width // 2), (0, 0)))
        return padded[:, self._places].reshape(len(x), self.output_shape[0], -1)

    def forward(self, parameters: Doubles, x: Doubles) -> Doubles:
        weights, biases = self.unpack(parameters)
        return self._patches(x) @ weights + biases

    def backward(self, parameters: Doubles, x: Doubles, y: Doubles, error: Doubles) -> Doubles:
        """An input that several outputs read gets the sum of their errors."""
        (steps, channels), (weights, _) = self.shape, self.unpack(parameters)
        by_tap = (error @ weights.T).reshape(len(x), -1, self.width, channels)
        padded = np.zeros((len(x), steps + self.width, channels))
        for tap, places in enumerate(self._places.T):
            padded[:, places] += by_tap[:, :, tap]
        return padded[:, self.width // 2 :][:, :steps]

    def gradient(self, parameters: Doubles, x: Doubles, error: Doubles) -> Doubles:
        """As in a dense layer, and summed over every step at which the filter ran."""
        errors = error.reshape(-1, self.filters)
        patches = self._patches(x).reshape(len(errors), -1)
        return np.append(patches.T @ errors, errors.sum(axis=0))

    def freeze(self, parameters: Doubles, freezer: Freezer) -> None:
        (steps, channels), (weights, biases) = self.shape, self.unpack(parameters)
        along = Axis(steps, self.output_shape[0], self.width, self.stride, 1, self.before)
        weights = freezer.absorbed(weights.reshape(1, self.width, channels, self.filters))
        freezer.hold(Draft(partial(Conv, Geometry(Axis.each(1), along)), weights, biases))

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [cls((6, 4), 8, width=3), cls((9, 4), 4, width=5, stride=2), cls((3, 4), 4, width=4)]
