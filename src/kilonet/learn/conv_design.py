"""The layers of a convolutional network that gives one answer for a window."""

from collections.abc import Sequence
from math import ceil

from kilonet.learn.layers.activation import ActivationLayer
from kilonet.learn.layers.convolution import ConvLayer
from kilonet.learn.layers.dense import DenseLayer
from kilonet.learn.layers.global_pool import GlobalPoolLayer
from kilonet.learn.layers.layer import TrainableLayer
from kilonet.learn.layers.max_pool import MaxPoolLayer

MOST_STEPS, FEWEST_STEPS = 128, 12  # after the first layer, and before no more are added
STRIDES_PER_FILTER, WIDTH = 4, 5
HEAD_GAIN = 0.25  # the dense layer starts small, so that the first answers are near chance


def design(
    shape: tuple[int, int], filters: Sequence[int], first_width: int, outputs: int
) -> list[TrainableLayer]:
    """Each convolution after the first works on half the steps. The last of `filters` repeats."""
    stride = 1 << (ceil(shape[0] / MOST_STEPS) - 1).bit_length()
    width = max(first_width, STRIDES_PER_FILTER * stride + 1) if stride > 1 else first_width
    layers, depth = rectified(ConvLayer(shape, filters[0], width, stride)), 1
    while layers[-1].output_shape[0] > FEWEST_STEPS:
        pool, count = MaxPoolLayer(layers[-1].output_shape), filters[min(depth, len(filters) - 1)]
        layers += [pool, *rectified(ConvLayer(pool.output_shape, count, WIDTH))]
        depth += 1
    return with_head(layers, outputs)


def rectified(layer: TrainableLayer) -> list[TrainableLayer]:
    return [layer, ActivationLayer(layer.output_shape, "relu")]


def with_head(layers: Sequence[TrainableLayer], outputs: int) -> list[TrainableLayer]:
    """The mean and the maximum of each last channel feed a dense layer."""
    pool = GlobalPoolLayer(layers[-1].output_shape)
    return [*layers, pool, DenseLayer(pool.output_shape, outputs, HEAD_GAIN)]
