"""The layers of a convolutional network that gives one answer for an image."""

from collections.abc import Sequence

from kilonet.graph.geometry import Geometry
from kilonet.graph.image_spec import ImageSpec
from kilonet.learn.conv_design import HEAD_GAIN, normalised
from kilonet.learn.layers.image_convolution import ImageConvLayer
from kilonet.learn.layers.image_dense import ImageDenseLayer
from kilonet.learn.layers.image_pool import ImagePoolLayer
from kilonet.learn.layers.layer import TrainableLayer

MOST_UNSTRIDED = 256  # pixels; the first filters step over a larger image two at a time
LAST_SIDE = 4  # at most, after the last pooling


def design(
    image: ImageSpec, filters: Sequence[int], is_global: bool, outputs: int
) -> list[TrainableLayer]:
    """3 x 3 convolutions, with as many poolings as the size needs. The last of `filters` repeats.

    The dense layer reads every pixel that is left. If it `is_global`, it reads only each filter's
    largest output, wherever that lies.
    """
    stride = 1 if image.pixels <= MOST_UNSTRIDED else 2
    conv = ImageConvLayer((image.pixels, image.channels), image.width, filters[0], stride)
    pools = (max(_sides(conv.geometry)) // (LAST_SIDE + 1)).bit_length()
    depth, layers = max(len(filters), 1 + pools), normalised(conv)
    for at in range(1, depth):
        rows, columns = _sides(conv.geometry)
        if at >= depth - pools:
            layers.append(
                pool := ImagePoolLayer(conv.output_shape, columns, min(rows, 2), min(columns, 2))
            )
            columns = pool.geometry.across.outputs
        conv = ImageConvLayer(layers[-1].output_shape, columns, filters[min(at, len(filters) - 1)])
        layers += normalised(conv)
    if is_global:
        rows, columns = _sides(conv.geometry)
        layers.append(ImagePoolLayer(conv.output_shape, columns, rows, columns))
    return [*layers, ImageDenseLayer(layers[-1].output_shape, outputs, HEAD_GAIN)]


def _sides(geometry: Geometry) -> tuple[int, int]:
    return geometry.down.outputs, geometry.across.outputs
