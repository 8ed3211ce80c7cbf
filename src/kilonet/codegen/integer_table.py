"""The constant table of an integer model, in the one layout that all its kernels read.

A layer comes in tiles of four neurons, a to d, padded with zeros: four biases, then the weights
for each pair of inputs, 0 and 1. They lie in the order in which SXTB16 and SMLAD want them:

    8 bits:  a0 b0 a1 b1  c0 d0 c1 d1        16 bits:  a0 a1  b0 b1  c0 c1  d0 d1
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from kilonet.model.integer import IntegerLayer

TILE = 4


@dataclass(frozen=True)
class TiledLayer:
    layer: IntegerLayer

    @property
    def inputs(self) -> int:
        return int(self.layer.weights.shape[0])

    @property
    def outputs(self) -> int:
        return int(self.layer.weights.shape[1])

    @property
    def pairs(self) -> int:
        return ceil(self.inputs / 2)

    @property
    def tiles(self) -> int:
        return ceil(self.outputs / TILE)

    @property
    def pair_bytes(self) -> int:
        return 2 * TILE * self.layer.bits // 8

    @property
    def numbers(self) -> list[tuple[list[int], list[int]]]:
        """Each tile's biases and weights."""
        spare = -self.outputs % TILE
        weights = np.pad(self.layer.weights, ((0, self.inputs % 2), (0, spare)))
        # (pair, input, tile, half, neuron) to the order above
        order = (2, 0, 3, 1, 4) if self.layer.bits == 8 else (2, 0, 3, 4, 1)
        tiled = weights.reshape(self.pairs, 2, self.tiles, 2, 2).transpose(order)
        biases = np.pad(self.layer.biases, (0, spare)).reshape(self.tiles, TILE)
        return list(zip(biases.tolist(), tiled.reshape(self.tiles, -1).tolist(), strict=True))


def work_sizes(layers: list[TiledLayer]) -> tuple[int, int]:
    """The lengths of the two arrays of activations, which the layers read in turn."""
    lengths = [2 * layers[0].pairs, *(TILE * layer.tiles for layer in layers[:-1])]
    return max(lengths[::2]), max(lengths[1::2], default=0)
