"""The one constant table of a float32 model, in the order in which the kernels read it."""

from dataclasses import dataclass

import numpy as np

from kilonet.codegen.text import float_literal, wrapped
from kilonet.codegen.vfp_layer import Tiling
from kilonet.model import Layer, Model


@dataclass(frozen=True)
class TableLayer:
    """A layer as the table holds it, and as the portable C runs it."""

    layer: Layer
    tiling: Tiling
    activation: str  # the C routine that follows it

    @property
    def numbers(self) -> str:
        """For each tile: its biases, then each input's weights."""
        tile = self.tiling.tile
        weights = self.layer.weights * np.float32(0.5 if self.tiling.doubles else 1)
        rows = np.vstack([self.layer.biases, weights])
        starts = [min(n * tile, self.layer.outputs - tile) for n in range(self.tiling.tiles)]
        values = np.concatenate([rows[:, start : start + tile].ravel() for start in starts])
        return wrapped((f"{float_literal(value):>16}," for value in values.tolist()), indent=8)


def table_layers(model: Model, tilings: tuple[Tiling, ...]) -> list[TableLayer]:
    doubled = [tiling.doubles for tiling in tilings[1:]] + [False]
    return [
        TableLayer(layer, tiling, "twice_relu" if twice else layer.activation)
        for layer, tiling, twice in zip(model.layers, tilings, doubled, strict=True)
    ]
