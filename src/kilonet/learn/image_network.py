"""A network of images, with the scaling that it learns behind, and its frozen model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.bindings import BYTES, Binding, TensorInput, TensorOutput
from kilonet.graph.graph import Graph
from kilonet.graph.image_spec import ImageSpec
from kilonet.graph.op import Op
from kilonet.graph.ops.arithmetic import Arithmetic
from kilonet.graph.ops.quantize import Dequantize
from kilonet.graph.ops.rearrange import Piece, Rearrange, Walk
from kilonet.learn.conv_compiled import CompiledNetwork
from kilonet.learn.freezer import Freezer
from kilonet.learn.losses import Loss, squared_error
from kilonet.learn.network import Batch, Sequential, with_parameters
from kilonet.learn.scaling import MOST_ROWS, Scaling
from kilonet.learn.views import LabelledWindows

CONSTANT = 1e-30  # the deviation of a channel that can teach nothing
LEAST_DEVIATION = 0.02  # of the span, so that a channel that rarely moves is not blown up


@dataclass(frozen=True, eq=False)
class ImageScaling:
    """One level and one gain for a whole channel, so that a shape looks the same anywhere."""

    image: ImageSpec
    levels: Floats  # (channels,), as are the gains. A picture's channels share theirs.
    gains: Floats

    @classmethod
    def of(cls, image: ImageSpec, x: Floats) -> Self:
        values = image.channels_last(x[:: 1 + len(x) // MOST_ROWS])
        values = values.reshape(-1, 1 if image.is_picture else image.channels)
        # The median is the background, as a rule, which the padding then continues.
        levels = np.quantile(values, 0.5, axis=0, method="lower")
        deviations = np.maximum(
            values.std(axis=0, dtype=float), LEAST_DEVIATION * np.ptp(values, axis=0)
        )
        gains = np.where(deviations > CONSTANT, 1 / np.maximum(deviations, CONSTANT), 0)
        return cls(
            image, *(np.resize(each, image.channels).astype(np.float32) for each in (levels, gains))
        )

    def windows(self, rows: Batch) -> LabelledWindows:
        """From raw images. Each becomes a window whose steps are its pixels."""
        image, values = self.image, self.image.channels_last(rows.x) - self.levels
        values *= self.gains
        starts = np.arange(len(rows)) * image.pixels
        flat = np.ascontiguousarray(values, np.float32).reshape(-1, image.channels)
        return LabelledWindows(
            flat, image.pixels, starts, 0 * starts, rows.targets, rows.importance
        )

    def entry(self) -> list[Op]:
        """The same for a model. A picture's gain is left to the first weights."""
        image = self.image
        if image.is_picture:
            return [
                Dequantize(BYTES),
                Arithmetic("subtract", ((image.size,), (1,)), (self.levels[:1],)),
            ]
        planes = (image.channels, image.pixels)
        shapes = (planes, (image.channels, 1))
        ops: list[Op] = [
            Arithmetic("subtract", shapes, (self.levels,)),
            Arithmetic("multiply", shapes, (self.gains,)),
        ]
        if image.channels > 1:
            piece = Piece(planes, Walk(0, (image.pixels, 1)), Walk(0, (1, image.channels)))
            ops.append(Rearrange(planes[::-1], (piece,)))
        return ops


@dataclass(frozen=True, eq=False)
class ImageNetwork:
    """It takes raw images."""

    scaling: ImageScaling
    network: Sequential

    def forward(self, x: Doubles) -> list[Doubles]:
        """Only the last layer's outputs."""
        windows = self.scaling.windows(Batch(x, np.zeros((len(x), 1)), np.ones(len(x))))
        return [CompiledNetwork(self.network, squared_error).outputs(windows)]

    def loss(self, batch: Batch, loss: Loss) -> float:
        return float(np.mean(loss(self.forward(batch.x)[-1], batch.targets)[0] * batch.importance))

    def frozen(self, windows: LabelledWindows, targets: Scaling, shifts: Sequence[float]) -> Model:
        """`windows` show each filter's range. The `shifts` are added to the outputs."""
        image, head = self.scaling.image, targets.signature.head
        peaks = CompiledNetwork(self.network, squared_error).survey(windows).peaks
        scales = self.scaling.gains if image.is_picture else np.ones(image.channels)
        freezer = Freezer(scales, peaks)
        for layer, own in with_parameters(self.network.layers, self.network.parameters):
            layer.freeze(own, freezer)
        last = freezer.draft
        assert last
        weights, biases = targets.in_target_units(last.weights[0, 0], last.biases)
        freezer.draft = replace(last, weights=weights[None, None], biases=biases + shifts)
        given = Binding(image.shape, "uint8", BYTES) if image.is_picture else Binding(image.shape)
        return Model(
            TensorInput(targets.signature.sensors, (given,), image),
            Graph.chain(self.scaling.entry()).then(freezer.graph()),
            TensorOutput((Binding((len(biases),)),), head.targets, head.labels),
        )
