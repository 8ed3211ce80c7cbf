"""A Sliding and the depthwise layer that reads it as one step, which copies no taps."""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.graph.arrays import Integers
from kilonet.graph.fixed_point import INT8_ENDS, SLIDING_SHIFTS
from kilonet.graph.graph import Graph, Node
from kilonet.graph.op import Cost, Op, Spec, Tensor
from kilonet.graph.ops.clip import NO_ENDS
from kilonet.graph.ops.conv import Depthwise, Filters, IntegerDepthwise
from kilonet.graph.ops.sliding import Sliding

SHIFT = SLIDING_SHIFTS[-1]
HALF = 2**30  # the fraction of a multiplier that is a power of two


@dataclass(frozen=True, eq=False)
class SlidingFilter(Op):
    """As int8, an output is (bias + the products) >> SHIFT, saturated. No file holds this op."""

    taps: Sliding
    layer: Filters
    weights: Tensor  # (channels, taps), the oldest first; as int8, of 16 bits
    biases: Tensor

    kind = "sliding-filter"

    @property
    def memory(self) -> int:
        return self.taps.memory

    def output(self, x: Spec) -> Spec:
        return self.layer.output(self.taps.output(x))

    def run(self, x: Tensor) -> Tensor:
        return self.layer.run(self.taps.run(x))

    def cost(self, x: Spec) -> Cost:
        return self.layer.cost(x)


def with_sliding_filters(graph: Graph) -> Graph:
    nodes = list(graph.nodes)
    for node in graph.nodes_of(Sliding):
        readers = [each for each in graph.nodes if node.output in each.inputs]
        if len(readers) == 1 and (op := _fused(node.op, readers[0].op)):
            nodes[nodes.index(node)] = Node(op, node.inputs, readers[0].outputs)
            nodes.remove(readers[0])
    return replace(graph, nodes=tuple(nodes))


def _fused(taps: Op, layer: Op) -> SlidingFilter | None:
    if not (isinstance(taps, Sliding) and isinstance(layer, Depthwise | IntegerDepthwise)):
        return None
    is_one_output = layer.geometry.positions == 1 and not layer.geometry.pads
    is_plain = layer.weights.shape == (1, taps.length, taps.channels, 1) and taps.positions == 1
    if not (is_one_output and is_plain and taps.memory):
        return None
    if isinstance(layer, Depthwise):
        fits = layer.ends == NO_ENDS
        return SlidingFilter(taps, layer, layer.by_output.T, layer.biases) if fits else None
    numbers = _with_one_shift(layer)
    return SlidingFilter(taps, layer, *numbers) if numbers else None


def _with_one_shift(layer: IntegerDepthwise) -> tuple[Integers, Integers] | None:
    """Where each multiplier is 2^-k and nothing under 0 is kept, TFLite's two roundings of a sum
    are (sum + 1 + 2^(k - 1)) >> k. The weights and the bias make up for the rest of SHIFT."""
    last = layer.requantizer
    multiplier = last.multiplier.of_channels(np.arange(layer.outputs))
    shifts = 1 - multiplier.shifts
    are_powers = (multiplier.fractions == HALF).all() and np.isin(shifts, SLIDING_SHIFTS).all()
    if not (are_powers and last.rectifies and last.ends == INT8_ENDS):
        return None
    biases = layer.biases - layer.zero_point * layer.by_output.sum(axis=0)
    biases = (biases + 1 + (1 << shifts - 1) << SHIFT - shifts) + (last.zero_point << SHIFT)
    weights = (layer.by_output << SHIFT - shifts).T
    largest = np.abs(biases) - INT8_ENDS[0] * np.abs(weights).sum(axis=1)
    return (weights, biases) if largest.max() < 2**31 else None
