"""The convolutions of a window in int8. Freezing has set their ranges, so no rows are needed.

Every multiplier is a power of two, so a shift takes each sum to its output.
"""

from dataclasses import replace

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.graph.graph import Graph, Node
from kilonet.graph.op import Op
from kilonet.graph.ops.arithmetic import Arithmetic
from kilonet.graph.ops.clip import NO_ENDS
from kilonet.graph.ops.conv import Conv
from kilonet.graph.ops.filter_pool import OUTPUT_STEP
from kilonet.graph.ops.series import SERIES_STEP, Series
from kilonet.passes.quantize.affine import rounded_layer
from kilonet.passes.quantize.coding import (
    FINEST_WEIGHT,
    HIGHEST,
    LEAST_SPAN,
    LOWEST,
    STEPS,
    Coding,
    restated,
    saturating_sum,
)

SERIES = Coding(np.array([SERIES_STEP]), np.zeros(1), 0)
RECTIFIED = Coding(np.array([OUTPUT_STEP]), np.zeros(1), LOWEST)
LARGEST_WEIGHT = HIGHEST - 1  # before it takes on its neighbour's rounding error


def integer_filters(graph: Graph) -> dict[Node, Op]:
    """For each convolution and each sum of a model of windows."""
    codings = {node.output: SERIES for node in graph.nodes_of(Series)}
    ops: dict[Node, Op] = {}
    for node in graph.nodes:
        op, x = node.op, codings.get(node.input, RECTIFIED)
        if isinstance(op, Conv):
            y = codings[node.output] = _holding_all(op, x) if op.ends == NO_ENDS else RECTIFIED
            ops[node] = _layer(op, x, y)
        elif isinstance(op, Arithmetic):
            ops[node] = saturating_sum(op, x)
    return ops


def _holding_all(op: Conv, x: Coding) -> Coding:
    """For a layer without a ReLU. With its few taps, the worst case costs about one bit."""
    extremes = np.multiply.outer(np.array([LOWEST, HIGHEST]) - x.zero_point, x.weights_of(op))
    low, high = (op.biases + each.sum(axis=0) for each in np.sort(extremes, axis=0))
    return Coding(np.maximum(high - low, LEAST_SPAN) / STEPS, low, LOWEST)


def _layer(op: Conv, x: Coding, y: Coding) -> Op:
    layer = restated(op, x, y)
    largest = np.abs(layer.by_output).max(axis=0).astype(np.float64)
    steps = 2 ** np.ceil(np.log2(np.maximum(largest / LARGEST_WEIGHT, FINEST_WEIGHT)))
    if op.geometry.across.taps > 1:
        layer = replace(layer, weights=_carrying_errors(layer, steps).astype(np.float32))
    return rounded_layer(layer, x.steps, y.steps, steps, x.in_steps(np.zeros(1), op))


def _carrying_errors(layer: Conv, steps: Doubles) -> Doubles:
    """Whole steps. Each tap makes up for the rounding of the one before.

    A filter of differences has large weights that cancel. They still do, so the level of a smooth
    signal does not leak through it.
    """
    grid = steps.reshape(-1, layer.weights.shape[3])
    totals = np.rint(np.cumsum(layer.weights / grid, axis=1))
    return np.asarray(np.diff(totals, axis=1, prepend=0) * grid)
