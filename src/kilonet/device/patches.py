"""Other constants for a linked model, which steer the same instructions down their slowest path."""

from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from kilonet.device.chips import Chip
from kilonet.device.image import Image, Patch
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.integer import INT32_MAX, TOP
from kilonet.graph.ops.centre import Centre
from kilonet.graph.ops.dense import Dense, IntegerDense
from kilonet.graph.ops.trees import Ensemble
from kilonet.graph.tiles import INTEGER_TILE, in_tiles


def slowing(model: Model, rows: Floats, image: Image, chip: Chip) -> list[Patch] | None:
    """None if the image does not hold the layers as the table has them."""
    if trees := [each for each in model.ops if isinstance(each, Ensemble)]:
        return [trees[0].table.patch_to_slowest()]  # code without the table has no loop to steer
    if layers := model.find(IntegerDense):
        return _saturating(layers) if chip.is_avr else []
    return _firing(model, rows, image)


def _firing(model: Model, rows: Floats, image: Image) -> list[Patch] | None:
    """Raise the biases until no neuron gives zero for these rows, since kernels skip zeros."""
    values, patches = model.find(Centre)[0].run(model.network_rows(rows)), []
    for layer, activation in zip(model.find(Dense), model.activations, strict=False):
        sums = layer.run(values)
        lift = np.maximum(-sums.min(axis=0), 0) + (np.abs(sums).mean() or 1)
        silent = (activation.run(sums) == 0).any(axis=0)
        raised = replace(layer, biases=layer.biases + silent * lift)
        if silent.any():
            if not (patch := _layer_patch(layer, raised, image)):
                return None
            patches.append(patch)
        values = activation.run(raised.run(values))
    return patches


def _layer_patch(old: Dense, new: Dense, image: Image) -> Patch | None:
    for tile, halved in product(range(1, old.outputs + 1), (False, True)):
        if image.holds(table := in_tiles(old, tile, halved).tobytes()):
            return table, in_tiles(new, tile, halved).tobytes()
    return None


def _saturating(layers: list[IntegerDense]) -> list[Patch]:
    """Raise an integer network's biases as far as they go: an AVR is slow to clamp a large sum."""
    patches = []
    for layer in layers[:-1]:
        highest = INT32_MAX - TOP * np.maximum(layer.weights, 0).sum(axis=0)
        raised = np.maximum(layer.biases, highest)
        for start in range(0, len(raised), INTEGER_TILE):
            tile = slice(start, start + INTEGER_TILE)
            patches.append((_words(layer.biases[tile]), _words(raised[tile])))
    return patches


def guard(model: Model, refuses: bool) -> Patch:
    """Make the network's guard pass any finite input, or refuse at its very last."""
    range_check = model.range_check
    widths = np.full(len(model.network_inputs), range_check.widest)
    if refuses:
        widths[-1] = 0
    return _words(range_check.words()), _words(range_check.words(widths))


def _words(values: ArrayLike) -> bytes:
    return np.asarray(values).astype("<u4").tobytes()
