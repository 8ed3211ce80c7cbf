"""A convolutional network that can learn. This is the definition; kernel/convolution.c is faster.

A filter is a small dense layer that slides along the signal, with the same weights at every step.
So it finds its shape wherever that occurs, and the next layer finds shapes of those shapes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from kilonet.graph.arrays import Doubles, Integers
from kilonet.learn.losses import Loss

MOST_STEPS, FEWEST_STEPS = 128, 12  # after the first layer, and before no more are added
STRIDES_PER_FILTER, WIDTH = 4, 5


@dataclass(frozen=True)
class Layer:
    steps: int  # of its input, which is the earlier layer's output after pooling
    inputs: int
    filters: int
    width: int
    stride: int = 1

    @property
    def outputs(self) -> int:
        """Steps."""
        return ceil(self.steps / self.stride)

    @property
    def places(self) -> Integers:
        """(outputs, width): what each output reads, counted in the padded input."""
        return np.arange(self.outputs)[:, None] * self.stride + np.arange(self.width)

    @property
    def multiplications(self) -> int:
        return self.outputs * self.width * self.inputs * self.filters


def design(steps: int, inputs: int, filters: Sequence[int], first_width: int) -> tuple[Layer, ...]:
    """Each layer after the first works on half the steps. The last of `filters` repeats."""
    stride = 1 << (ceil(steps / MOST_STEPS) - 1).bit_length()
    width = max(first_width, STRIDES_PER_FILTER * stride + 1) if stride > 1 else first_width
    layers = [Layer(steps, inputs, filters[0], width, stride)]
    while (last := layers[-1]).outputs > FEWEST_STEPS:
        count = filters[min(len(layers), len(filters) - 1)]
        layers.append(Layer(last.outputs // 2, last.filters, count, WIDTH))
    return tuple(layers)


class ConvNetwork:
    """Convolutions with ReLU and pooling. The last means and maxima feed a dense layer."""

    def __init__(self, layers: Sequence[Layer], outputs: int) -> None:
        self.layers, self.outputs = tuple(layers), outputs
        self._shapes = [(each.width * each.inputs + 1, each.filters) for each in layers]
        self._shapes.append((2 * layers[-1].filters + 1, outputs))
        self.parameters: Doubles = np.zeros(sum(rows * columns for rows, columns in self._shapes))

    def blocks(self, flat: Doubles | None = None) -> list[Doubles]:
        """For each layer, and last the dense one: its weights, with its biases as the last row."""
        ends = np.cumsum([rows * columns for rows, columns in self._shapes])
        parts = np.split(self.parameters if flat is None else flat, ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def initialize(self, rng: np.random.Generator) -> "ConvNetwork":
        """By He's rule. The dense layer starts small, so that the first answers are near chance."""
        for block in self.blocks():
            block[:-1] = rng.standard_normal(block[:-1].shape) * np.sqrt(2 / len(block))
        self.blocks()[-1] /= 4
        return self

    def forward(self, x: Doubles) -> tuple[list[Doubles], list[Doubles]]:
        """From (rows, steps, inputs): what each layer read, and what it gave."""
        read: list[Doubles] = []
        gave: list[Doubles] = []
        for layer, block in zip(self.layers, self.blocks(), strict=False):
            if gave:  # pooling keeps the larger of each two steps
                x = _pairs(gave[-1]).max(axis=2)
            padded = np.pad(x, ((0, 0), (layer.width // 2, layer.width // 2), (0, 0)))
            read.append(padded[:, layer.places].reshape(len(x), layer.outputs, -1))
            gave.append(np.maximum(read[-1] @ block[:-1] + block[-1], 0))
        read.append(np.hstack([gave[-1].mean(axis=1), gave[-1].max(axis=1)]))
        dense = self.blocks()[-1]
        return read, [*gave, read[-1] @ dense[:-1] + dense[-1]]

    def loss_and_gradient(self, x: Doubles, targets: Doubles, loss: Loss) -> tuple[float, Doubles]:
        read, gave = self.forward(x)
        losses, error = loss(gave[-1], targets)
        gradient = np.zeros_like(self.parameters)
        blocks, slopes = self.blocks(), self.blocks(gradient)
        error = _through(read[-1], error / len(x), blocks[-1], slopes[-1])
        # A mean shares its error among all steps. A maximum gives all of it to the step that won.
        of_means, of_maxima = np.split(error[:, None], 2, axis=2)
        error = of_means / gave[-2].shape[1] + of_maxima * _winners(gave[-2], axis=1)
        for at, layer in reversed(list(enumerate(self.layers))):
            error = _through(read[at], error * (gave[at] > 0), blocks[at], slopes[at])
            if at:
                error = _unpooled(_gathered(error, layer), gave[at - 1])
        return float(losses.mean()), gradient


def _through(read: Doubles, error: Doubles, block: Doubles, slope: Doubles) -> Doubles:
    """Fill in a layer's gradient, summed over every place where it ran. Returns `read`'s error."""
    each = error.reshape(-1, error.shape[-1])
    slope[:-1], slope[-1] = read.reshape(len(each), -1).T @ each, each.sum(axis=0)
    return error @ block[:-1].T


def _gathered(error: Doubles, layer: Layer) -> Doubles:
    """An input that several outputs read gets the sum of their errors."""
    padded = np.zeros((len(error), layer.steps + layer.width, layer.inputs))
    by_tap = error.reshape(len(error), layer.outputs, layer.width, layer.inputs)
    for tap in range(layer.width):
        padded[:, layer.places[:, tap]] += by_tap[:, :, tap]
    return padded[:, layer.width // 2 :][:, : layer.steps]


def _pairs(x: Doubles) -> Doubles:
    rows, steps, filters = x.shape
    return x[:, : steps - steps % 2].reshape(rows, steps // 2, 2, filters)


def _winners(x: Doubles, axis: int) -> Doubles:
    """1 at the first of the largest."""
    won = np.zeros_like(x)
    np.put_along_axis(won, x.argmax(axis, keepdims=True), 1, axis)
    return won


def _unpooled(error: Doubles, before: Doubles) -> Doubles:
    shared = (error[:, :, None] * _winners(_pairs(before), axis=2)).reshape(
        len(error), -1, error.shape[2]
    )
    return np.pad(shared, ((0, 0), (0, before.shape[1] % 2), (0, 0)))
