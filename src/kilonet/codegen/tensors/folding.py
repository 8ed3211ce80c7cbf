"""Drop the int8 channels that provably never change, or that nothing reads. No answer changes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kilonet.model.arrays import Integers, Mask
from kilonet.model.fixed_point import INT8_ENDS, wrapped
from kilonet.model.stage import Spec, Stage
from kilonet.model.stages.conv import IntegerConv
from kilonet.model.stages.lookup import Lookup
from kilonet.model.stages.pool import AveragePool, MaxPool, Pool
from kilonet.model.wiring import Node, nodes_of

WORD = 4  # channels stay a multiple of it if they were, since kernels read whole words


def folded(stages: Sequence[Stage], specs: Sequence[Spec]) -> tuple[Stage, ...]:
    """As many stages as before, in the same order."""
    nodes = _without_constant_inputs(nodes_of(stages), specs)
    origins = _origins(nodes, specs)
    kept = _kept_channels(nodes, origins)
    narrowed = []
    for made, (stage, inputs) in enumerate(nodes, 1):
        if isinstance(stage, IntegerConv):
            stage = _narrowed(stage, kept.get(origins[inputs[0]]), kept.get(origins[made]))
        narrowed.append(stage)
    return tuple(narrowed)


def _without_constant_inputs(nodes: list[Node], specs: Sequence[Spec]) -> list[Node]:
    """Follow each channel's range. A constant one goes into the biases, and loses its weights."""
    anything = np.array(INT8_ENDS)[:, None]
    ranges, changed = [anything], []  # (2, channels), repeated along the tensor
    for stage, inputs in nodes:
        ends, after = ranges[inputs[0]], anything
        if isinstance(stage, IntegerConv):
            ends = _repeated(ends if stage.inputs % ends.shape[1] == 0 else anything, stage.inputs)
            steps = ends - stage.zero_point
            if stage.geometry.pads:
                steps = np.stack([np.minimum(steps[0], 0), np.maximum(steps[1], 0)])
            after = _output_range(stage, steps)
            if not stage.is_depthwise:
                stage = _with_constants_in_biases(stage, steps)
        elif isinstance(stage, MaxPool | AveragePool):
            after = (
                ends if stage.geometry.channels_of(specs[inputs[0]]) == len(ends.T) else anything
            )
        elif isinstance(stage, Lookup) and specs[inputs[0]].dtype == stage.dtype == "int8":
            parts = [stage.table[low : high + 1] for low, high in ends.T - INT8_ENDS[0]]
            after = np.array([(part.min(), part.max()) for part in parts]).T
        ranges.append(after)
        changed.append((stage, inputs))
    return changed


def _repeated(values: np.ndarray, channels: int) -> np.ndarray:
    return np.tile(values, channels // values.shape[-1])


def _output_range(stage: IntegerConv, steps: Integers) -> Integers:
    rising, falling = (pick(stage.weights, 0).sum(axis=(0, 1)) for pick in (np.maximum, np.minimum))
    products = steps[:, :, None] * rising + steps[::-1, :, None] * falling  # (2, inputs, outputs)
    sums = stage.biases + (products.reshape(2, -1) if stage.is_depthwise else products.sum(axis=1))
    raised = sums * 2.0 ** np.maximum(stage.requantizer.multiplier.shifts, 0)
    may_wrap = (np.abs(raised) >= 2**31).any(axis=0)
    ends = np.array(stage.requantizer.ends)[:, None]
    return np.where(may_wrap, ends, stage.requantizer.apply(sums)).astype(np.int64)


def _with_constants_in_biases(stage: IntegerConv, steps: Integers) -> IntegerConv:
    is_constant = steps[0] == steps[1]
    added = np.where(is_constant, steps[0], 0) @ stage.weights.sum(axis=(0, 1))
    weights = np.where(is_constant[:, None], 0, stage.weights)
    return replace(stage, weights=weights, biases=wrapped(stage.biases + added))


def _origins(nodes: list[Node], specs: Sequence[Spec]) -> list[int]:
    """For each tensor, the convolution's output whose channels it still has, one for one; or 0."""
    origins, channels = [0], {0: 0}
    for made, (stage, inputs) in enumerate(nodes, 1):
        origin = origins[inputs[0]]
        if isinstance(stage, IntegerConv) and not stage.is_depthwise:
            origin, channels[made] = made, stage.outputs
        elif isinstance(stage, IntegerConv):
            origin = origin if stage.inputs == stage.outputs == channels[origin] else 0
        elif isinstance(stage, Pool):
            origin = (
                origin if stage.geometry.channels_of(specs[inputs[0]]) == channels[origin] else 0
            )
        elif not isinstance(stage, Lookup):
            origin = 0
        origins.append(origin)
    return origins


def _kept_channels(nodes: list[Node], origins: list[int]) -> dict[int, Mask]:
    """By origin. From the last stage back, so each mask is whole when its maker's turn comes."""
    needed = {
        made: np.full(stage.outputs, made == origins[-1])
        for made, (stage, _) in enumerate(nodes, 1)
        if isinstance(stage, IntegerConv) and origins[made] == made
    }
    for made, (stage, inputs) in reversed(list(enumerate(nodes, 1))):
        if made in needed:
            _fill_words(needed[made])
        for origin in {origins[each] for each in inputs} - {0, origins[made]}:
            mask = needed[origin]
            if made in needed and isinstance(stage, IntegerConv) and stage.inputs % len(mask) == 0:
                is_read = stage.weights[..., needed[made]].any(axis=(0, 1, 3))
                mask |= is_read.reshape(-1, len(mask)).any(axis=0)
            else:
                mask[:] = True
    return needed


def _fill_words(mask: Mask) -> None:
    unit = WORD if len(mask) % WORD == 0 else 1
    lacking = -mask.sum() % unit if mask.any() else unit
    mask[np.flatnonzero(~mask)[:lacking]] = True


def _narrowed(stage: IntegerConv, inputs: Mask | None, outputs: Mask | None) -> IntegerConv:
    weights = stage.weights
    if inputs is not None and not inputs.all():
        weights = weights[:, :, _repeated(inputs, stage.inputs)]
    if outputs is None:
        return replace(stage, weights=weights)
    multiplier = stage.requantizer.multiplier.of_channels(np.flatnonzero(outputs))
    return replace(
        stage,
        weights=weights if stage.is_depthwise else weights[..., outputs],
        biases=stage.biases[outputs],
        requantizer=replace(stage.requantizer, multiplier=multiplier),
    )
