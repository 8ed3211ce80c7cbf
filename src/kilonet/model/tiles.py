"""The order in which the C's table holds a float32 layer."""

import numpy as np

from kilonet.model.network import Layer
from kilonet.model.routines import Floats


def in_tiles(layer: Layer, tile: int, halved: bool) -> Floats:
    """For each tile of neurons: its biases, then each input's weights.

    The last tile ends with the last neuron, so it may overlap the one before.
    """
    rows = np.vstack([layer.biases, layer.weights * np.float32(0.5 if halved else 1)])
    starts = [min(start, layer.outputs - tile) for start in range(0, layer.outputs, tile)]
    return np.concatenate([rows[:, start : start + tile].ravel() for start in starts])
