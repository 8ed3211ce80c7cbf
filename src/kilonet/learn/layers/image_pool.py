"""Max pooling over blocks of an image. Pixels that fill no whole block are dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.graph.geometry import Axis, Geometry
from kilonet.graph.ops.pool import MaxPool
from kilonet.learn.freezer import Freezer
from kilonet.learn.layers.causal import read, read_backward
from kilonet.learn.layers.image_convolution import pixels_read
from kilonet.learn.layers.layer import TrainableLayer


@dataclass(frozen=True, eq=False)
class ImagePoolLayer(TrainableLayer):
    width: int  # of the image
    rows: int = 2  # of a block, as are the columns
    columns: int = 2

    kernel = "image_pool"
    kernel_settings = ("width", "rows", "columns")

    @property
    def geometry(self) -> Geometry:
        sides = ((self.shape[0] // self.width, self.rows), (self.width, self.columns))
        down, across = (Axis(size, size // taps, taps, taps) for size, taps in sides)
        return Geometry(down, across)

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.geometry.positions, self.shape[1]

    def forward(self, parameters: Doubles, x: Doubles) -> Doubles:
        return np.asarray(read(x, pixels_read(self.geometry)).max(axis=2))

    def backward(self, parameters: Doubles, x: Doubles, y: Doubles, error: Doubles) -> Doubles:
        """The pixel that won gets all of the error. The first wins a tie."""
        places = pixels_read(self.geometry)
        won = np.arange(places.shape[1])[:, None] == read(x, places).argmax(axis=2, keepdims=True)
        return read_backward(error[:, :, None] * won, places, self.shape[0])

    def freeze(self, parameters: Doubles, freezer: Freezer) -> None:
        freezer.add(MaxPool(self.geometry))

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [cls((16, 4), 4), cls((15, 4), 5), cls((6, 4), 3, rows=2, columns=3)]
