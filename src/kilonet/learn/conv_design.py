"""The layers of a convolutional network that gives one answer for a window."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Literal

from kilonet.learn.layers.activation import ActivationLayer
from kilonet.learn.layers.batch_norm import BatchNormLayer
from kilonet.learn.layers.causal import PointwiseLayer
from kilonet.learn.layers.convolution import ConvLayer
from kilonet.learn.layers.dense import DenseLayer
from kilonet.learn.layers.depthwise import DepthwiseLayer
from kilonet.learn.layers.differences import DifferenceLayer
from kilonet.learn.layers.global_pool import GlobalPoolLayer
from kilonet.learn.layers.layer import TrainableLayer
from kilonet.learn.layers.max_pool import MaxPoolLayer
from kilonet.learn.layers.residual import ResidualBlock

MOST_STEPS = 128  # after the first layer
FEWEST_STEPS = {"plain": 12, "separable": 20}  # with no more, no layer is added
STRIDES_PER_FILTER, WIDTH = 4, 5
DIFFERENCE_STRIDES = 2  # filters that read differences validate as well or better when short
DILATED_WIDTH, DILATED_STEPS = 7, 64  # pooling leaves a dilated network at most so many steps
HEAD_GAIN = 0.25  # the dense layer starts small, so that the first answers are near chance


@dataclass(frozen=True)
class WindowDesign:
    """A first convolution, a body of one of three families, and a head.

    - plain: each further convolution works on half the steps.
    - separable: the same, with each of those split into a depthwise and a pointwise layer.
    - dilated: residual blocks whose taps lie ever further apart, until they span the window.
    """

    family: Literal["plain", "separable", "dilated"]
    filters: tuple[int, ...]  # the last one repeats
    difference_gain: int = 0  # 0 if the first convolution reads no differences

    @property
    def name(self) -> str:
        kind = "" if self.family == "plain" else f"{self.family} "
        return f"{kind}convolutions{' with differences' * bool(self.difference_gain)}"

    def layers(
        self, shape: tuple[int, int], first_width: int, outputs: int
    ) -> list[TrainableLayer]:
        layers = self._first(shape, first_width)
        if self.family == "dilated":
            return with_head(_dilated(layers), outputs)
        depth = 1
        while layers[-1].output_shape[0] > FEWEST_STEPS[self.family]:
            pool = MaxPoolLayer(layers[-1].output_shape)
            count = self.filters[min(depth, len(self.filters) - 1)]
            layers += [pool, *self._further(pool.output_shape, count)]
            depth += 1
        return with_head(layers, outputs)

    def _first(self, shape: tuple[int, int], width: int) -> list[TrainableLayer]:
        stride = first_stride(shape[0])
        if self.difference_gain:
            width = DIFFERENCE_STRIDES * stride + 1
        elif stride > 1:
            width = max(width, STRIDES_PER_FILTER * stride + 1)
        if self.family == "plain" and not self.difference_gain:
            return rectified(ConvLayer(shape, self.filters[0], width, stride))
        before = [DifferenceLayer(shape, self.difference_gain, stride)] * bool(self.difference_gain)
        read = before[0].output_shape if before else shape
        width = min(width, ceil(read[0] / 3))  # without padding, a short window needs short filters
        first = ConvLayer(read, self.filters[0], width, stride, is_padded=False)
        return [*before, *normalised(first)]

    def _further(self, shape: tuple[int, ...], filters: int) -> list[TrainableLayer]:
        if self.family == "plain":
            return rectified(ConvLayer(shape, filters, WIDTH))
        along_time = DepthwiseLayer(shape, WIDTH, repeats=False)
        return [along_time, *normalised(PointwiseLayer(shape, filters))]


def first_stride(steps: int) -> int:
    return 1 << (ceil(steps / MOST_STEPS) - 1).bit_length()


def _dilated(layers: list[TrainableLayer]) -> list[TrainableLayer]:
    if layers[-1].output_shape[0] > DILATED_STEPS:
        layers = [*layers, MaxPoolLayer(layers[-1].output_shape)]
    shape = layers[-1].output_shape
    dilations = [each for each in (1, 2, 4) if each == 1 or each * DILATED_WIDTH < 2 * shape[0]]
    blocks = (ResidualBlock.separable(shape, DILATED_WIDTH, each, False) for each in dilations)
    return [*layers, *blocks]


def rectified(layer: TrainableLayer) -> list[TrainableLayer]:
    return [layer, ActivationLayer(layer.output_shape, "relu")]


def normalised(layer: TrainableLayer) -> list[TrainableLayer]:
    return [layer, *rectified(BatchNormLayer(layer.output_shape))]


def with_head(layers: Sequence[TrainableLayer], outputs: int) -> list[TrainableLayer]:
    """The mean and the maximum of each last channel feed a dense layer."""
    pool = GlobalPoolLayer(layers[-1].output_shape)
    return [*layers, pool, DenseLayer(pool.output_shape, outputs, HEAD_GAIN)]
