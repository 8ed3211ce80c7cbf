"""Other constants for a linked model, which steer the same instructions down their slowest path."""

from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from kilonet.device.image import Image, Patch
from kilonet.model import Layer, Model
from kilonet.model.integer import INT32_MAX, TOP
from kilonet.model.routines import Floats
from kilonet.model.tiles import in_tiles

INTEGER_TILE = 4


def firing(model: Model, rows: Floats, image: Image) -> list[Patch] | None:
    """Raise the biases until no neuron gives zero for these rows, since kernels skip zeros.

    None if the image does not hold the layers as the table has them.
    """
    offsets = np.array([sensor.offset for sensor in model.network_inputs], np.float32)
    values, patches = model.network_rows(rows)[:, model.positions] - offsets, []
    for layer in model.layers[:-1]:
        sums = replace(layer, activation="identity").forward(values)
        lift = np.maximum(-sums.min(axis=0), 0) + (np.abs(sums).mean() or 1)
        silent = (layer.forward(values) == 0).any(axis=0)
        raised = replace(layer, biases=layer.biases + silent * lift)
        if silent.any():
            if not (patch := _layer_patch(layer, raised, image)):
                return None
            patches.append(patch)
        values = raised.forward(values)
    return patches


def _layer_patch(old: Layer, new: Layer, image: Image) -> Patch | None:
    for tile, halved in product(range(1, old.outputs + 1), (False, True)):
        if image.holds(table := in_tiles(old, tile, halved).tobytes()):
            return table, in_tiles(new, tile, halved).tobytes()
    return None


def saturating(model: Model) -> list[Patch]:
    """Raise an integer network's biases as far as they go: an AVR is slow to clamp a large sum."""
    assert model.integer
    patches = []
    for layer in model.integer.layers[:-1]:
        highest = INT32_MAX - TOP * np.maximum(layer.weights, 0).sum(axis=0)
        raised = np.maximum(layer.biases, highest)
        for start in range(0, len(raised), INTEGER_TILE):
            tile = slice(start, start + INTEGER_TILE)
            patches.append((_words(layer.biases[tile]), _words(raised[tile])))
    return patches


def guard(model: Model, refuses: bool) -> Patch:
    """Make the network's guard pass any finite input, or refuse at its very last."""
    if model.integer:
        inputs = model.integer.fine.inputs
        old = np.column_stack([inputs.lows, inputs.highs - inputs.lows, inputs.multipliers])
        new = old.copy()
        widths, widest = new[:, 1], 0xFFFFFFFF
    else:  # the offsets, then the reaches as bits shifted left by one
        ends = np.array([(each.offset, each.reach) for each in model.network_inputs], np.float32)
        old = ends.view(np.uint32).T << np.array([[0], [1]])
        new = old.copy()
        widths, widest = new[1], 0xFEFFFFFE
    widths[:] = widest
    if refuses:
        widths[-1] = 0
    return _words(old), _words(new)


def _words(values: ArrayLike) -> bytes:
    return np.asarray(values).astype("<u4").tobytes()
