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
    """Each filter is centred on its step, and reads zeros past the ends of the signal.

    Without padding, it runs only where all of it lies within the signal.
    """

    filters: int
    width: int
    stride: int = 1
    is_padded: bool = True

    kernel = "convolution"
    kernel_settings: ClassVar[tuple[str, ...]] = ("width", "stride", "before")

    def __post_init__(self) -> None:
        assert self.filters % FILTER_TILE == 0

    @property
    def output_shape(self) -> tuple[int, ...]:
        places = self.shape[0] if self.is_padded else self.shape[0] - self.width + 1
        return ceil(places / self.stride), self.filters

    @property
    def matrix(self) -> tuple[int, int]:
        return self.width * self.shape[1], self.filters

    @property
    def before(self) -> int:
        """How many steps it reads before the start."""
        return self.width // 2 * self.is_padded

    @property
    def margin(self) -> int:
        return self.before + FILTER_TILE

    @property
    def _places(self) -> Integers:
        """(output steps, width): what each output reads, counted in the padded input."""
        return np.arange(self.output_shape[0])[:, None] * self.stride + np.arange(self.width)

    def _patches(self, x: Doubles) -> Doubles:
        """(rows, output steps, width x channels): what the filters read at each step."""
        padded = np.pad(x, ((0, 0), (self.before, self.before), (0, 0)))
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
        return padded[:, self.before :][:, :steps]

    def gradient(self, parameters: Doubles, x: Doubles, error: Doubles) -> Doubles:
        """As in a dense layer, and summed over every step at which the filter ran."""
        errors = error.reshape(-1, self.filters)
        patches = self._patches(x).reshape(len(errors), -1)
        return np.append(patches.T @ errors, errors.sum(axis=0))

    def freeze(self, parameters: Doubles, freezer: Freezer) -> None:
        (steps, channels), (weights, biases) = self.shape, self.unpack(parameters)
        weights = freezer.absorbed(weights.reshape(1, self.width, channels, self.filters))
        if (earlier := freezer.draft) and earlier.can_fold and not self.is_padded:
            weights, freezer.draft = _in_series(earlier.weights, weights), None
        width = weights.shape[1]
        steps += width - self.width
        along = Axis(steps, self.output_shape[0], width, self.stride, 1, self.before)
        freezer.hold(Draft(partial(Conv, Geometry(Axis.each(1), along)), weights, biases))

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [
            cls((6, 4), 8, width=3),
            cls((9, 4), 4, width=5, stride=2),
            cls((3, 4), 4, width=4),
            cls((10, 4), 4, width=5, stride=2, is_padded=False),
        ]


def _in_series(first: Doubles, second: Doubles) -> Doubles:
    """The weights of filters that do the job of both. Each is (1, taps, inputs, outputs)."""
    taps = second.shape[1]
    both = np.zeros((1, first.shape[1] + taps - 1, first.shape[2], second.shape[3]))
    for tap, weights in enumerate(first[0]):
        both[0, tap : tap + taps] += weights @ second[0]
    return both
