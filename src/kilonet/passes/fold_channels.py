"""Drop the int8 channels that provably never change, or that nothing reads. No answer changes."""

from dataclasses import replace

import numpy as np

from kilonet.graph.arrays import Integers, Mask
from kilonet.graph.fixed_point import INT8_ENDS, wrapped
from kilonet.graph.graph import Graph, Node, Specs
from kilonet.graph.op import Op
from kilonet.graph.ops.conv import IntegerConv
from kilonet.graph.ops.lookup import Lookup
from kilonet.graph.ops.pool import AveragePool, MaxPool, Pool

WORD = 4  # channels stay a multiple of it if they were, since kernels read whole words


def fold_channels(graph: Graph, specs: Specs) -> Graph:
    """The same nodes, in the same order."""
    graph = _without_constant_inputs(graph, specs)
    origins = _origins(graph, specs)
    kept = _kept_channels(graph, origins)

    def narrowed(node: Node) -> Op:
        if not isinstance(node.op, IntegerConv):
            return node.op
        return _narrowed(node.op, kept.get(origins[node.input]), kept.get(origins[node.output]))

    return graph.mapped(narrowed)


def _without_constant_inputs(graph: Graph, specs: Specs) -> Graph:
    """Follow each channel's range. A constant one goes into the biases, and loses its weights."""
    anything = np.array(INT8_ENDS)[:, None]
    ranges = dict.fromkeys(graph.inputs, anything)  # (2, channels), repeated along the tensor
    changed: dict[Node, Op] = {}
    for node in graph.nodes:
        op, ends, after = node.op, ranges[node.input], anything
        if isinstance(op, IntegerConv):
            ends = _repeated(ends if op.inputs % ends.shape[1] == 0 else anything, op.inputs)
            steps = ends - op.zero_point
            if op.geometry.pads:
                steps = np.stack([np.minimum(steps[0], 0), np.maximum(steps[1], 0)])
            after = _output_range(op, steps)
            if not op.is_depthwise:
                op = _with_constants_in_biases(op, steps)
        elif isinstance(op, MaxPool | AveragePool):
            after = ends if op.geometry.channels_of(specs[node.input]) == len(ends.T) else anything
        elif isinstance(op, Lookup) and specs[node.input].dtype == op.dtype == "int8":
            parts = [op.table[low : high + 1] for low, high in ends.T - INT8_ENDS[0]]
            after = np.array([(part.min(), part.max()) for part in parts]).T
        ranges[node.output], changed[node] = after, op
    return graph.mapped(changed.get)


def _repeated(values: np.ndarray, channels: int) -> np.ndarray:
    return np.tile(values, channels // values.shape[-1])


def _output_range(op: IntegerConv, steps: Integers) -> Integers:
    rising, falling = (pick(op.weights, 0).sum(axis=(0, 1)) for pick in (np.maximum, np.minimum))
    products = steps[:, :, None] * rising + steps[::-1, :, None] * falling  # (2, inputs, outputs)
    sums = op.biases + (products.reshape(2, -1) if op.is_depthwise else products.sum(axis=1))
    raised = sums * 2.0 ** np.maximum(op.requantizer.multiplier.shifts, 0)
    may_wrap = (np.abs(raised) >= 2**31).any(axis=0)
    ends = np.array(op.requantizer.ends)[:, None]
    return np.where(may_wrap, ends, op.requantizer.apply(sums)).astype(np.int64)


def _with_constants_in_biases(op: IntegerConv, steps: Integers) -> IntegerConv:
    is_constant = steps[0] == steps[1]
    added = np.where(is_constant, steps[0], 0) @ op.weights.sum(axis=(0, 1))
    weights = np.where(is_constant[:, None], 0, op.weights)
    return replace(op, weights=weights, biases=wrapped(op.biases + added))


def _origins(graph: Graph, specs: Specs) -> dict[str, str]:
    """For each tensor, the convolution's output whose channels it still has, one for one; or ""."""
    origins, channels = dict.fromkeys(graph.inputs, ""), {"": 0}
    for node in graph.nodes:
        op, origin = node.op, origins[node.input]
        if isinstance(op, IntegerConv) and not op.is_depthwise:
            origin, channels[node.output] = node.output, op.outputs
        elif isinstance(op, IntegerConv):
            origin = origin if op.inputs == op.outputs == channels[origin] else ""
        elif isinstance(op, Pool):
            origin = (
                origin if op.geometry.channels_of(specs[node.input]) == channels[origin] else ""
            )
        elif not isinstance(op, Lookup):
            origin = ""
        origins[node.output] = origin
    return origins


def _kept_channels(graph: Graph, origins: dict[str, str]) -> dict[str, Mask]:
    """By origin. From the last node back, so each mask is whole when its maker's turn comes."""
    given_out = {origins[name] for name in graph.outputs}
    needed = {
        node.output: np.full(node.op.outputs, node.output in given_out)
        for node in graph.nodes
        if isinstance(node.op, IntegerConv) and origins[node.output] == node.output
    }
    for node in reversed(graph.nodes):
        op, made = node.op, node.output
        if made in needed:
            _fill_words(needed[made])
        for origin in {origins[each] for each in node.inputs} - {"", origins[made]}:
            mask = needed[origin]
            if made in needed and isinstance(op, IntegerConv) and op.inputs % len(mask) == 0:
                is_read = op.weights[..., needed[made]].any(axis=(0, 1, 3))
                mask |= is_read.reshape(-1, len(mask)).any(axis=0)
            else:
                mask[:] = True
    return needed


def _fill_words(mask: Mask) -> None:
    unit = WORD if len(mask) % WORD == 0 else 1
    lacking = -mask.sum() % unit if mask.any() else unit
    mask[np.flatnonzero(~mask)[:lacking]] = True


def _narrowed(op: IntegerConv, inputs: Mask | None, outputs: Mask | None) -> IntegerConv:
    weights = op.weights
    if inputs is not None and not inputs.all():
        weights = weights[:, :, _repeated(inputs, op.inputs)]
    if outputs is None:
        return replace(op, weights=weights)
    multiplier = op.requantizer.multiplier.of_channels(np.flatnonzero(outputs))
    return replace(
        op,
        weights=weights if op.is_depthwise else weights[..., outputs],
        biases=op.biases[outputs],
        requantizer=replace(op.requantizer, multiplier=multiplier),
    )
