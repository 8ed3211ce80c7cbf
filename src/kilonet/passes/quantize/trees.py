"""Trees on integer readings: each threshold moves to the readings' scale, and no path changes."""

from collections.abc import Collection

import numpy as np

from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.inputs import Readings
from kilonet.graph.op import Op
from kilonet.graph.ops.bounds import IntegerBounds
from kilonet.graph.ops.offset import Rescale
from kilonet.graph.ops.rounding import Round
from kilonet.graph.ops.trees import LARGEST_SUM, IntegerTrees, Trees, in_steps, largest_sums
from kilonet.passes.quantize.outputs import FINER, unless_ones
from kilonet.passes.quantize.scales import (
    STEPS_PER_SPAN,
    Scales,
    decimal_scale,
    input_scale,
    integer_ends,
)

FINEST_STEPS = 2**24  # across a reading's range: as many as float32 has
LARGEST_LEAF = 2**15 - 1


def quantize_trees(
    model: Model, rows: Readings, wide: Collection[int], kept: Scales
) -> tuple[tuple[float, ...], list[Op]]:
    """If `wide`, the readings get finer steps, and the leaves keep the bits that they have."""
    *entry, _, trees = model.ops
    assert isinstance(trees, Trees)
    steps = FINEST_STEPS if wide else STEPS_PER_SPAN
    scales = tuple(input_scale(sensor, kept, steps) for sensor in model.sensors)
    own = np.array(scales)[model.positions]
    lows, highs = integer_ends(model.network_inputs, own.tolist())
    forest, at = trees.forest, trees.forest.features
    thresholds = _last_on_the_left(trees.thresholds, own[at]).clip(lows[at] - 1, highs[at])

    leaves, starts = trees.leaves / trees.scales, trees.starts / trees.scales
    keeps_bits = bool(wide) and np.abs(trees.leaves).max() > LARGEST_LEAF
    wanted = _output_scales(model, trees, rows, kept.outputs, keeps_bits)
    largest = np.abs(leaves).max(axis=None if model.classes else 0) * wanted
    factors = np.ones_like(wanted) if keeps_bits else np.ceil(largest / LARGEST_LEAF - 1e-9).clip(1)
    whole = in_steps(leaves * wanted / factors), np.rint(starts * wanted / factors).astype(np.int64)
    nothing = np.zeros(0, np.int64)
    return scales, [
        *entry,
        Round(tuple(own.tolist())),
        IntegerBounds(lows, highs),
        IntegerTrees(forest, thresholds.astype(np.int64), *whole),
        Rescale(tuple(wanted.tolist()), nothing, nothing, unless_ones(factors.astype(np.int64))),
    ]


def _last_on_the_left(thresholds: Floats, scales: Doubles) -> Doubles:
    """The largest integer whose reading, as a float32, is not above the threshold."""
    with np.errstate(over="ignore"):
        above = np.nextafter(thresholds, np.float32(np.inf))
        nearest = np.floor((thresholds.astype(np.float64) + above) / 2 * scales)
        return np.asarray(nearest - ((nearest / scales).astype(np.float32) > thresholds))


def _output_scales(
    model: Model, trees: Trees, rows: Readings, kept: tuple[float, ...], wide: bool
) -> Doubles:
    own = np.array(trees.scales)
    largest = largest_sums(trees.forest, trees.leaves, trees.starts) / own
    if model.classes:  # they are compared, so they share a scale
        coarser = 1 if wide else max(np.ceil(np.abs(trees.leaves).max() / LARGEST_LEAF), 1)
        fits = kept and largest.max() * kept[0] < LARGEST_SUM
        return np.full(len(own), kept[0] if fits else float(np.float32(own[0] / coarser)))
    finer = FINEST_STEPS / STEPS_PER_SPAN if wide else FINER
    spans = np.ptp(model.forward_unguarded(rows), axis=0) / finer
    wanted = np.array([decimal_scale(*pair) for pair in zip(spans, largest, strict=True)])
    return np.where(largest * kept < LARGEST_SUM, kept, wanted) if kept else wanted
