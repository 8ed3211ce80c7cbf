"""A window's convolutions in integers. Freezing has set their ranges, so no rows are needed.

Log-mel frames are logarithms, for which activations of 8 bits are enough. Samples get wide ones.
"""

from dataclasses import replace

import numpy as np

from kilonet.graph.arrays import Doubles, Integers
from kilonet.graph.graph import Graph, Node
from kilonet.graph.op import Op
from kilonet.graph.ops.arithmetic import Arithmetic
from kilonet.graph.ops.clip import NO_ENDS
from kilonet.graph.ops.conv import Conv
from kilonet.graph.ops.filter_pool import OUTPUT_STEP, FilterPool
from kilonet.graph.ops.series import SERIES_STEP, Series
from kilonet.graph.ops.wide import FINE_BITS, WideConv, WideDepthwise, WideSum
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

LARGEST_WEIGHT = HIGHEST - 1  # before it takes on its neighbour's rounding error
FINEST_WIDE_WEIGHT = 2.0**-10  # in steps of the output, as FINEST_WEIGHT is
SERIES = Coding(np.array([SERIES_STEP]), np.zeros(1), 0)
RECTIFIED = Coding(np.array([OUTPUT_STEP]), np.zeros(1), LOWEST)
WIDE_SERIES, WIDE_RECTIFIED = (
    Coding(each.scales / 2**FINE_BITS, np.zeros(1), 0) for each in (SERIES, RECTIFIED)
)


def integer_filters(graph: Graph) -> dict[Node, Op]:
    """For each convolution and each sum of a model of windows.

    Rounding the weights leaves the outputs right for a signal that rests at its mean.
    """
    if not (found := graph.nodes_of(Series)):
        return {}
    (series,) = graph.find(Series)
    layers = graph.part(found[0].outputs, graph.nodes_of(FilterPool)[0].inputs)
    at_rest = layers.run(np.zeros((1, np.prod(series.shape)), np.float32)).tensors
    codings = {layers.inputs[0]: SERIES if series.mel else WIDE_SERIES}
    ops: dict[Node, Op] = {}
    for node in layers.nodes:
        op, x = node.op, codings[node.input]
        codings[node.output] = x
        if isinstance(op, Conv):
            usual = x.in_steps(np.median(at_rest[node.input].reshape(-1, op.inputs), axis=0), op)
            rule = _narrow if series.mel else _wide if op.ends != NO_ENDS else _wide_linear
            ops[node], codings[node.output] = rule(op, x, usual)
        elif isinstance(op, Arithmetic):
            ops[node] = saturating_sum(op, x) if series.mel else WideSum()
    return ops


def _narrow(op: Conv, x: Coding, usual: Doubles) -> tuple[Op, Coding]:
    """Without a ReLU, the output holds the worst case. With few taps that costs about one bit."""
    y = RECTIFIED
    if op.ends == NO_ENDS:
        extremes = np.multiply.outer(np.array([LOWEST, HIGHEST]) - x.zero_point, x.weights_of(op))
        low, high = (op.biases + each.sum(axis=0) for each in np.sort(extremes, axis=0))
        y = Coding(np.maximum(high - low, LEAST_SPAN) / STEPS, low, LOWEST)
    layer = restated(op, x, y)
    steps = np.maximum(_finest_steps(layer), FINEST_WEIGHT)
    weights, lost = _rounded(layer, steps, usual)
    on_steps = np.asarray(weights * steps.reshape(-1, weights.shape[3]), np.float32)
    layer = replace(layer, weights=on_steps, biases=(layer.biases + lost).astype(np.float32))
    return rounded_layer(layer, x.steps, y.steps, steps, None), y


def _wide(op: Conv, x: Coding, usual: Doubles) -> tuple[Op, Coding]:
    """Each filter's weights count in a power of two, so that a shift ends its sum.

    A filter that hardly ever fired may need steps above 1. It then gives less than it should.
    """
    layer = restated(op, x, WIDE_RECTIFIED)
    exponents = np.ceil(np.log2(np.maximum(_finest_steps(layer), FINEST_WIDE_WEIGHT)))
    steps, shifts = 2**exponents, np.maximum(-exponents, 0)
    weights, lost = _rounded(layer, steps, usual)
    biases = np.rint((layer.biases + lost) / steps + 2**shifts // 2)
    kind = WideDepthwise if op.is_depthwise else WideConv
    return kind(op.geometry, weights, biases, shifts, rectifies=True), WIDE_RECTIFIED


def _wide_linear(op: Conv, x: Coding, usual: Doubles) -> tuple[Op, Coding]:
    """It never saturates. With no biases and one shift, it leaves the rest to its reader."""
    layer = restated(op, x, Coding(np.ones(1), np.zeros(1), 0))
    steps = np.maximum(_finest_steps(layer), LEAST_SPAN)
    weights, lost = _rounded(layer, steps, usual)
    kind = WideDepthwise if op.is_depthwise else WideConv
    zeros = np.zeros(op.outputs, np.int64)
    unshifted = kind(op.geometry, weights, zeros, zeros, rectifies=False)
    shift = int(np.abs(unshifted.by_output).sum(axis=0).max()).bit_length()
    scales = steps * 2**shift
    offsets = layer.biases + lost + (scales - steps) / 2  # the shift rounds down
    return replace(unshifted, shifts=zeros + shift), Coding(scales, offsets, 0)


def _finest_steps(layer: Conv) -> Doubles:
    return np.asarray(np.abs(layer.by_output).max(axis=0).astype(np.float64) / LARGEST_WEIGHT)


def _rounded(layer: Conv, steps: Doubles, usual: Doubles) -> tuple[Integers, Doubles]:
    """The weights in each output's `steps`, and what it loses by that for the `usual` inputs.

    Each tap makes up for the rounding of the one before. A filter of differences has large weights
    that cancel. They still do, so the level of a smooth signal does not leak through it.
    """
    grid = steps.reshape(-1, layer.weights.shape[3])
    weights = np.diff(np.rint(np.cumsum(layer.weights / grid, axis=1)), axis=1, prepend=0)
    lost = (layer.weights - weights * grid) * usual[:, None]
    return weights.astype(np.int64), lost.reshape(-1, layer.outputs).sum(axis=0)
