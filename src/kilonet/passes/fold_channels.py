"""Drop the int8 channels that provably never change, or that nothing reads. No answer changes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kilonet.graph.arrays import Integers, Mask
from kilonet.graph.fixed_point import INT8_ENDS, wrapped
from kilonet.graph.op import Op, Spec
from kilonet.graph.ops.conv import IntegerConv
from kilonet.graph.ops.lookup import Lookup
from kilonet.graph.ops.pool import AveragePool, MaxPool, Pool
from kilonet.graph.wiring import Node, nodes_of

WORD = 4  # channels stay a multiple of it if they were, since kernels read whole words


def fold_channels(ops: Sequence[Op], specs: Sequence[Spec]) -> tuple[Op, ...]:
    """As many ops as before, in the same order."""
    nodes = _without_constant_inputs(nodes_of(ops), specs)
    origins = _origins(nodes, specs)
    kept = _kept_channels(nodes, origins)
    narrowed = []
    for made, (op, inputs) in enumerate(nodes, 1):
        if isinstance(op, IntegerConv):
            op = _narrowed(op, kept.get(origins[inputs[0]]), kept.get(origins[made]))
        narrowed.append(op)
    return tuple(narrowed)


def _without_constant_inputs(nodes: list[Node], specs: Sequence[Spec]) -> list[Node]:
    """Follow each channel's range. A constant one goes into the biases, and loses its weights."""
    anything = np.array(INT8_ENDS)[:, None]
    ranges, changed = [anything], []  # (2, channels), repeated along the tensor
    for op, inputs in nodes:
        ends, after = ranges[inputs[0]], anything
        if isinstance(op, IntegerConv):
            ends = _repeated(ends if op.inputs % ends.shape[1] == 0 else anything, op.inputs)
            steps = ends - op.zero_point
            if op.geometry.pads:
                steps = np.stack([np.minimum(steps[0], 0), np.maximum(steps[1], 0)])
            after = _output_range(op, steps)
            if not op.is_depthwise:
                op = _with_constants_in_biases(op, steps)
        elif isinstance(op, MaxPool | AveragePool):
            after = ends if op.geometry.channels_of(specs[inputs[0]]) == len(ends.T) else anything
        elif isinstance(op, Lookup) and specs[inputs[0]].dtype == op.dtype == "int8":
            parts = [op.table[low : high + 1] for low, high in ends.T - INT8_ENDS[0]]
            after = np.array([(part.min(), part.max()) for part in parts]).T
        ranges.append(after)
        changed.append((op, inputs))
    return changed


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


def _origins(nodes: list[Node], specs: Sequence[Spec]) -> list[int]:
    """For each tensor, the convolution's output whose channels it still has, one for one; or 0."""
    origins, channels = [0], {0: 0}
    for made, (op, inputs) in enumerate(nodes, 1):
        origin = origins[inputs[0]]
        if isinstance(op, IntegerConv) and not op.is_depthwise:
            origin, channels[made] = made, op.outputs
        elif isinstance(op, IntegerConv):
            origin = origin if op.inputs == op.outputs == channels[origin] else 0
        elif isinstance(op, Pool):
            origin = origin if op.geometry.channels_of(specs[inputs[0]]) == channels[origin] else 0
        elif not isinstance(op, Lookup):
            origin = 0
        origins.append(origin)
    return origins


def _kept_channels(nodes: list[Node], origins: list[int]) -> dict[int, Mask]:
    """By origin. From the last op back, so each mask is whole when its maker's turn comes."""
    needed = {
        made: np.full(op.outputs, made == origins[-1])
        for made, (op, _) in enumerate(nodes, 1)
        if isinstance(op, IntegerConv) and origins[made] == made
    }
    for made, (op, inputs) in reversed(list(enumerate(nodes, 1))):
        if made in needed:
            _fill_words(needed[made])
        for origin in {origins[each] for each in inputs} - {0, origins[made]}:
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
