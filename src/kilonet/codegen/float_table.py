"""The one constant table of a float32 model, in the order in which the kernels read it."""

from dataclasses import dataclass

from kilonet.codegen.text import float_literal, wrapped
from kilonet.codegen.vfp_layer import Tiling
from kilonet.model import Layer, Model
from kilonet.model.tiles import in_tiles


@dataclass(frozen=True)
class TableLayer:
    """A layer as the table holds it, and as the portable C runs it."""

    layer: Layer
    tiling: Tiling
    activation: str  # the C routine that follows it

    @property
    def numbers(self) -> str:
        values = in_tiles(self.layer, self.tiling.tile, self.tiling.doubles)
        return wrapped((f"{float_literal(value):>16}," for value in values.tolist()), indent=8)


def table_layers(model: Model, tilings: tuple[Tiling, ...]) -> list[TableLayer]:
    doubled = [tiling.doubles for tiling in tilings[1:]] + [False]
    return [
        TableLayer(layer, tiling, "twice_relu" if twice else layer.activation)
        for layer, tiling, twice in zip(model.layers, tilings, doubled, strict=True)
    ]
