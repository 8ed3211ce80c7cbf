"""How the constant table holds the layers, in the one order in which all the kernels read them.

An integer layer comes in tiles of four neurons, a to d, padded with zeros: four biases, then the
weights for each pair of inputs, 0 and 1. They lie as SXTB16 and SMLAD want them:

    8 bits:  a0 b0 a1 b1  c0 d0 c1 d1        16 bits:  a0 a1  b0 b1  c0 c1  d0 d1
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from kilonet.codegen.text import float_literal, wrapped
from kilonet.graph.arrays import Floats
from kilonet.graph.op import Op
from kilonet.graph.ops.centre import IntegerCentre
from kilonet.graph.ops.dense import Dense, IntegerDense

TILE = 4  # the neurons that an integer kernel sums at once


@dataclass(frozen=True)
class Tiles:
    """Of a float layer."""

    neurons: int  # to a tile
    halved: bool = False  # the weights are, because the kernel doubles the inputs


@dataclass(frozen=True)
class FloatLayer:
    layer: Dense
    tiles: Tiles

    @property
    def length(self) -> int:
        neurons = self.tiles.neurons
        return ceil(self.layer.outputs / neurons) * neurons * (1 + self.layer.inputs)

    @property
    def values(self) -> Floats:
        """For each tile of neurons: its biases, then each input's weights.

        The last tile ends with the last neuron, so it may overlap the one before.
        """
        layer, tile = self.layer, self.tiles.neurons
        weights = layer.weights * np.float32(0.5 if self.tiles.halved else 1)
        rows = np.vstack([layer.biases, weights])
        starts = [min(start, layer.outputs - tile) for start in range(0, layer.outputs, tile)]
        return np.concatenate([rows[:, start : start + tile].ravel() for start in starts])

    @property
    def numbers(self) -> str:
        return wrapped(f"{float_literal(value):>16}," for value in self.values.tolist())

    @property
    def content(self) -> bytes:
        return self.values.astype("<f4").tobytes()


@dataclass(frozen=True)
class IntegerLayer:
    layer: IntegerDense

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

    @property
    def content(self) -> bytes:
        weights = (f"<i{self.layer.bits // 8}", 2 * TILE * self.pairs)
        return np.array(self.numbers, [("biases", "<i4", TILE), ("weights", *weights)]).tobytes()


class WeightTable:
    """The layers among some ops. A float one is a single tile, unless `tilings` are given."""

    def __init__(self, ops: Sequence[Op], tilings: Sequence[Tiles]) -> None:
        self.layers = [each for each in ops if isinstance(each, Dense | IntegerDense)]
        self._tilings = tilings

    def number(self, layer: Dense | IntegerDense) -> int:
        return 1 + self.layers.index(layer)

    def entry(self, layer: Dense | IntegerDense) -> FloatLayer | IntegerLayer:
        if isinstance(layer, IntegerDense):
            return IntegerLayer(layer)
        tiles = self._tilings[self.number(layer) - 1] if self._tilings else Tiles(layer.outputs)
        return FloatLayer(layer, tiles)


def stored_length(op: Op, outputs: int) -> int:
    """Integer kernels read pairs, and write whole tiles."""
    multiple = {IntegerCentre: 2, IntegerDense: TILE}.get(type(op), 1)
    return outputs + -outputs % multiple
