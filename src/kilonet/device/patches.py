"""Other constants for a linked model, which steer the same instructions down their slowest path."""

from dataclasses import replace

import numpy as np

from kilonet.device.chips import Chip
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.integer import INT32_MAX, TOP
from kilonet.graph.ops.centre import Centre
from kilonet.graph.ops.dense import Dense, IntegerDense
from kilonet.results.source import Patch, Tables


def slowing(model: Model, tables: Tables, rows: Floats, chip: Chip) -> list[Patch]:
    if model.find(Dense):
        return _firing(model, tables, rows)
    if layers := model.find(IntegerDense):
        return _saturating(layers, tables) if chip.is_avr else []
    return [tables.with_deepest_trees()]


def _firing(model: Model, tables: Tables, rows: Floats) -> list[Patch]:
    """Raise the biases until no neuron gives zero for these rows, since kernels skip zeros."""
    values, patches = model.find(Centre)[0].run(model.network_rows(rows)), []
    hidden = zip(model.find(Dense), model.activations, strict=False)
    for at, (layer, activation) in enumerate(hidden):
        sums = layer.run(values)
        lift = np.maximum(-sums.min(axis=0), 0) + (np.abs(sums).mean() or 1)
        silent = (activation.run(sums) == 0).any(axis=0)
        raised = replace(layer, biases=layer.biases + silent * lift)
        if silent.any():
            patches.append(tables.with_biases(at, raised.biases))
        values = activation.run(raised.run(values))
    return patches


def _saturating(layers: list[IntegerDense], tables: Tables) -> list[Patch]:
    """Raise an integer network's biases as far as they go: an AVR is slow to clamp a large sum."""
    patches = []
    for at, layer in enumerate(layers[:-1]):
        highest = INT32_MAX - TOP * np.maximum(layer.weights, 0).sum(axis=0)
        patches.append(tables.with_biases(at, np.maximum(layer.biases, highest)))
    return patches


def guard(model: Model, tables: Tables, refuses: bool) -> Patch:
    """Make the network's guard pass any finite input, or refuse at its very last."""
    widths = np.full(len(model.network_inputs), model.range_check.widest)
    if refuses:
        widths[-1] = 0
    return tables.with_widths(widths)
