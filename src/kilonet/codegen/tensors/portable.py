"""The plans and tables of the portable C, which codegen/stages/ writes for each kind of layer."""

from dataclasses import dataclass
from functools import singledispatch
from math import prod

import numpy as np

from kilonet.codegen.tensors.kernel import LayerKernel
from kilonet.codegen.tensors.linear import LinearForm, linear_form
from kilonet.codegen.tensors.strips import (
    Direction,
    Strips,
    directions,
    flattened,
    lead_of,
    pointwise_lead,
)
from kilonet.model.arrays import Integers
from kilonet.model.fixed_point import wrapped
from kilonet.model.stage import Spec, Stage, Tensor
from kilonet.model.stages.arithmetic import Elementwise, IntegerArithmetic
from kilonet.model.stages.conv import Filters, IntegerConv
from kilonet.model.stages.pool import Pool
from kilonet.model.stages.rearrange import Rearrange

GROUP = 4  # channels whose sums are made together
SHORTEST_STRIP_BYTES = 2  # for a value of int8, so that no strip is longer than a tuned kernel's


def value_bytes(spec: Spec) -> int:
    return np.dtype(spec.dtype).itemsize


@dataclass(frozen=True, eq=False, kw_only=True)
class ConvKernel(LayerKernel):
    stage: Filters
    strips: Strips | None  # None where it reads the input as it lies

    @property
    def groups(self) -> Tensor:
        """(groups, products, GROUP), padded with zeros. Float groups start with their biases."""
        weights = self.stage.by_output
        if weights.dtype == np.float32:
            weights = np.vstack([self.stage.biases, weights])
        weights = np.pad(weights, [(0, 0), (0, -self.stage.outputs % GROUP)])
        return weights.reshape(len(weights), -1, GROUP).transpose(1, 0, 2)


@dataclass(frozen=True, eq=False, kw_only=True)
class DepthwiseKernel(LayerKernel):
    """One channel at a time is copied to a padded plane, so its outputs can replace it."""

    along: Direction
    across: Direction


@dataclass(frozen=True)
class Loop:
    count: int
    steps: tuple[int, ...]  # in each operand, and last in the output


@dataclass(frozen=True, eq=False, kw_only=True)
class ElementwiseKernel(LayerKernel):
    loops: list[Loop]
    linear: LinearForm | None


def raw_biases(stage: IntegerConv) -> Integers:
    """For sums of the inputs as they are, padded with their zero point."""
    return wrapped(stage.biases - stage.zero_point * stage.by_output.sum(axis=0))


def in_place(stage: Filters) -> tuple[int | None]:
    """The lead of a depthwise layer."""
    return (0 if stage.inputs == stage.outputs and stage.geometry.images == 1 else None,)


@singledispatch
def portable_kernel(stage: Stage, inputs: list[Spec], y: Spec) -> LayerKernel:
    """Each output comes from the input at its place, or from that row."""
    return LayerKernel(leads=(y.size * max(value_bytes(y) - value_bytes(inputs[0]), 0),))


@portable_kernel.register
def _filters(stage: Filters, inputs: list[Spec], y: Spec) -> LayerKernel:
    size = value_bytes(y)
    if stage.is_depthwise:
        along, across = directions(stage, stage.geometry.slides_down)
        plane = along.axis.reach * across.axis.reach * size
        return DepthwiseKernel(
            along=along, across=across, scratch_bytes=plane, leads=in_place(stage), is_exact=True
        )
    if stage.geometry.is_pointwise:
        lead = size * pointwise_lead(stage, 0)
        return ConvKernel(stage=flattened(stage), strips=None, leads=(lead,))
    return strip_kernel(Strips(stage, 1, max(size, SHORTEST_STRIP_BYTES)), size)


def strip_kernel(strips: Strips, size: int) -> ConvKernel:
    scratch, lead = strips.most_cells * strips.cell * size, strips.lead
    leads = (None if lead is None else size * lead,)
    return ConvKernel(stage=strips.stage, strips=strips, scratch_bytes=scratch, leads=leads)


@portable_kernel.register
def _pool(stage: Pool, inputs: list[Spec], y: Spec) -> LayerKernel:
    """It finishes a channel before it reads the next, so an output may replace its first input."""
    geometry = stage.geometry
    rows, columns = (
        np.maximum(np.arange(axis.outputs) * axis.stride - axis.before, 0)
        for axis in (geometry.down, geometry.across)
    )
    rows = (np.arange(geometry.images)[:, None] * geometry.down.size + rows).ravel()
    firsts = (rows[:, None] * geometry.across.size + columns).ravel()
    positions = lead_of(np.arange(1, len(firsts) + 1), firsts)
    return LayerKernel(leads=(positions * geometry.channels_of(inputs[0]) * value_bytes(y),))


@portable_kernel.register
def _elementwise(stage: Elementwise, inputs: list[Spec], y: Spec) -> LayerKernel:
    loops: list[Loop] = []
    for axis, count in enumerate(stage.shape):
        shapes = (*stage.shapes, stage.shape)
        steps = tuple(prod(shape[axis + 1 :]) if shape[axis] > 1 else 0 for shape in shapes)
        if loops and count > 1 and loops[-1].steps == tuple(count * step for step in steps):
            loops[-1] = Loop(loops[-1].count * count, steps)
        elif count > 1:
            loops.append(Loop(count, steps))
    return ElementwiseKernel(
        loops=loops or [Loop(1, (1, 1, 1))],
        linear=linear_form(stage) if isinstance(stage, IntegerArithmetic) else None,
        leads=tuple(0 if each.size == y.size else None for each in inputs),
    )


@portable_kernel.register
def _rearrange(stage: Rearrange, inputs: list[Spec], y: Spec) -> LayerKernel:
    return LayerKernel(leads=(None,) * len(inputs))
