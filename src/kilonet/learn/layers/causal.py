"""Convolutions that read no later step, so that a stream can compute each output once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kilonet.graph.arrays import Doubles, Integers
from kilonet.learn.layers.convolution import ConvLayer


def padded_places(places: Integers, stride: int, repeats: bool) -> Integers:
    """Before the start, a layer reads the first `stride` steps again, as the op `Sliding` does.

    Or it reads zeros, which `read` keeps at place -1.
    """
    return np.where(places < 0, places % stride if repeats else -1, places)


def read(x: Doubles, places: Integers) -> Doubles:
    """(rows, output steps, taps, channels)"""
    return np.pad(x, ((0, 0), (0, 1), (0, 0)))[:, places]


def read_backward(errors: Doubles, places: Integers, steps: int) -> Doubles:
    """A step that was read several times gets the sum of those errors."""
    sums = np.zeros((steps + 1, len(errors), errors.shape[-1]))
    np.add.at(sums, places, errors.transpose(1, 2, 0, 3))
    return sums[:-1].transpose(1, 0, 2)


@dataclass(frozen=True, eq=False)
class CausalLayer(ConvLayer):
    """Each filter ends at the last of the `stride` steps that its output stands for.

    The op that it freezes into pads with zeros. One that `repeats` is for `streamify`.
    """

    repeats: bool = True

    kernel = "causal"
    kernel_settings = ("width", "stride", "repeats")

    def __post_init__(self) -> None:
        assert self.width >= self.stride and self.shape[0] % self.stride == 0

    @property
    def before(self) -> int:
        return self.width - self.stride

    @property
    def _places(self) -> Integers:
        return padded_places(super()._places - self.before, self.stride, self.repeats)

    def _patches(self, x: Doubles) -> Doubles:
        return read(x, self._places).reshape(len(x), self.output_shape[0], -1)

    def backward(self, parameters: Doubles, x: Doubles, y: Doubles, error: Doubles) -> Doubles:
        weights, _ = self.unpack(parameters)
        by_tap = (error @ weights.T).reshape(len(x), -1, self.width, self.shape[1])
        return read_backward(by_tap, self._places, self.shape[0])

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [
            cls((6, 4), 8, width=3),
            cls((15, 4), 5, width=8, stride=3),
            cls((6, 4), 4, width=5, stride=2, repeats=False),
        ]


@dataclass(frozen=True, eq=False)
class PointwiseLayer(CausalLayer):
    """The same dense layer at every step. It mixes the channels, and reads no other step."""

    width: int = 1
    repeats: bool = False

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [cls((6, 4), 8), cls((5, 4), 3)]
