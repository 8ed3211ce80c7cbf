"""The order in which the C's table holds a layer."""

import numpy as np

from kilonet.graph.arrays import Floats
from kilonet.graph.ops.dense import Dense

INTEGER_TILE = 4  # the neurons that an integer kernel sums at once


def in_tiles(layer: Dense, tile: int, halved: bool) -> Floats:
    """For each tile of neurons: its biases, then each input's weights.

    The last tile ends with the last neuron, so it may overlap the one before.
    """
    rows = np.vstack([layer.biases, layer.weights * np.float32(0.5 if halved else 1)])
    starts = [min(start, layer.outputs - tile) for start in range(0, layer.outputs, tile)]
    return np.concatenate([rows[:, start : start + tile].ravel() for start in starts])
