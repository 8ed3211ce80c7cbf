"""A convolution over an image. Its steps are the pixels, row after row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Self

import numpy as np

from kilonet.graph.arrays import Doubles, Integers
from kilonet.graph.geometry import Axis, Geometry
from kilonet.graph.ops.conv import Conv
from kilonet.learn.freezer import Draft, Freezer
from kilonet.learn.layers.causal import read, read_backward
from kilonet.learn.layers.convolution import FILTER_TILE
from kilonet.learn.layers.layer import WeightedLayer


def pixels_read(geometry: Geometry) -> Integers:
    """(output pixels, taps), both row after row. -1 stands for the padding."""
    rows, columns = (
        np.arange(axis.outputs)[:, None] * axis.stride + np.arange(axis.taps) - axis.before
        for axis in (geometry.down, geometry.across)
    )
    rows, columns, width = rows[:, None, :, None], columns[None, :, None, :], geometry.across.size
    is_inside = (rows >= 0) & (rows < geometry.down.size) & (columns >= 0) & (columns < width)
    return np.where(is_inside, rows * width + columns, -1).reshape(geometry.positions, -1)


@dataclass(frozen=True, eq=False)
class ImageConvLayer(WeightedLayer):
    """Each square filter is centred on its pixel, and reads zeros past the edges."""

    width: int  # of the image
    filters: int
    stride: int = 1
    taps: int = 3  # along each side

    kernel = "image_convolution"
    kernel_settings = ("width", "stride", "taps")

    def __post_init__(self) -> None:
        assert self.filters % FILTER_TILE == 0 and self.shape[0] % self.width == 0

    @property
    def geometry(self) -> Geometry:
        down, across = (
            Axis(size, ceil(size / self.stride), self.taps, self.stride, before=self.taps // 2)
            for size in (self.shape[0] // self.width, self.width)
        )
        return Geometry(down, across)

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.geometry.positions, self.filters

    @property
    def matrix(self) -> tuple[int, int]:
        return self.taps**2 * self.shape[1], self.filters

    @property
    def margin(self) -> int:
        return FILTER_TILE

    def _patches(self, x: Doubles) -> Doubles:
        return read(x, pixels_read(self.geometry)).reshape(len(x), self.output_shape[0], -1)

    def forward(self, parameters: Doubles, x: Doubles) -> Doubles:
        weights, biases = self.unpack(parameters)
        return self._patches(x) @ weights + biases

    def backward(self, parameters: Doubles, x: Doubles, y: Doubles, error: Doubles) -> Doubles:
        weights, _ = self.unpack(parameters)
        by_tap = (error @ weights.T).reshape(len(x), -1, self.taps**2, self.shape[1])
        return read_backward(by_tap, pixels_read(self.geometry), self.shape[0])

    def gradient(self, parameters: Doubles, x: Doubles, error: Doubles) -> Doubles:
        by_weight = np.tensordot(self._patches(x), error, axes=((0, 1), (0, 1)))
        return np.append(by_weight, error.sum(axis=(0, 1)))

    def freeze(self, parameters: Doubles, freezer: Freezer) -> None:
        weights, biases = self.unpack(parameters)
        weights = freezer.absorbed(weights.reshape(self.taps, self.taps, -1, self.filters))
        freezer.hold(Draft(partial(Conv, self.geometry), weights, biases))

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [cls((12, 4), 4, 8), cls((20, 4), 5, 4, stride=2), cls((3, 4), 1, 4)]
