"""The plans and tables of the portable C, which codegen/ops/ writes for each kind of layer."""

from dataclasses import dataclass
from functools import singledispatch
from math import prod

import numpy as np

from kilonet.codegen.kernel import LayerKernel
from kilonet.codegen.ops.linear import LinearForm, linear_form
from kilonet.codegen.ops.strips import (
    Direction,
    Strips,
    directions,
    flattened,
    in_place_overlap_offset,
    overlap_offset_of,
)
from kilonet.graph.arrays import Integers
from kilonet.graph.fixed_point import wrapped
from kilonet.graph.op import Op, Spec, Tensor
from kilonet.graph.ops.arithmetic import Elementwise, IntegerArithmetic
from kilonet.graph.ops.conv import Filters, IntegerConv
from kilonet.graph.ops.lookup import Lookup
from kilonet.graph.ops.pool import Pool
from kilonet.graph.ops.quantize import Dequantize, Quantize
from kilonet.graph.ops.softmax import IntegerSoftmax, Softmax
from kilonet.graph.ops.wide import WideSum

GROUP = 4  # channels whose sums are made together
SHORTEST_STRIP_BYTES = 2  # for a value of int8, so that no strip is longer than a tuned kernel's


def value_bytes(spec: Spec) -> int:
    return np.dtype(spec.dtype).itemsize


@dataclass(frozen=True, eq=False, kw_only=True)
class ConvKernel(LayerKernel):
    op: Filters
    strips: Strips | None  # None where it reads the input as it lies

    @property
    def groups(self) -> Tensor:
        """(groups, products, GROUP), padded with zeros. Float groups start with their biases."""
        weights = self.op.by_output
        if weights.dtype == np.float32:
            weights = np.vstack([self.op.biases, weights])
        weights = np.pad(weights, [(0, 0), (0, -self.op.outputs % GROUP)])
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


def raw_biases(op: IntegerConv) -> Integers:
    """For sums of the inputs as they are, padded with their zero point."""
    return wrapped(op.biases - op.zero_point * op.by_output.sum(axis=0))


def in_place(op: Filters) -> tuple[int | None]:
    """The overlap offset of a depthwise layer."""
    return (0 if op.inputs == op.outputs and op.geometry.images == 1 else None,)


@singledispatch
def portable_kernel(op: Op, inputs: list[Spec], y: Spec) -> LayerKernel:
    """Unless an op is known to allow more, its output may not lie on an input."""
    if op.elementwise:
        return _in_order(op, inputs, y)
    return LayerKernel(overlap_offsets=(None,) * len(inputs))


@portable_kernel.register(Quantize | Dequantize | Lookup | Softmax | IntegerSoftmax)
def _in_order(op: Op, inputs: list[Spec], y: Spec) -> LayerKernel:
    """Each output comes from the input at its place, or from that row."""
    return LayerKernel(overlap_offsets=(y.size * max(value_bytes(y) - value_bytes(inputs[0]), 0),))


@portable_kernel.register
def _wide_sum(op: WideSum, inputs: list[Spec], y: Spec) -> LayerKernel:
    return LayerKernel(overlap_offsets=(0, 0))


@portable_kernel.register
def _filters(op: Filters, inputs: list[Spec], y: Spec) -> LayerKernel:
    size = value_bytes(y)
    if op.is_depthwise:
        along, across = directions(op, op.geometry.slides_down)
        plane = along.axis.reach * across.axis.reach * size
        return DepthwiseKernel(
            along=along,
            across=across,
            scratch_bytes=plane,
            overlap_offsets=in_place(op),
            is_exact=True,
        )
    # A tuned int8 kernel needs strips anyway, and they let the output overlap more of the input.
    if op.geometry.is_pointwise if isinstance(op, IntegerConv) else op.geometry.reads_in_place:
        overlap_offset = size * in_place_overlap_offset(op, 0)
        return ConvKernel(op=flattened(op), strips=None, overlap_offsets=(overlap_offset,))
    return strip_kernel(Strips(op, 1, max(size, SHORTEST_STRIP_BYTES)), size)


def strip_kernel(strips: Strips, size: int) -> ConvKernel:
    scratch, overlap_offset = strips.most_cells * strips.cell * size, strips.overlap_offset
    overlap_offsets = (None if overlap_offset is None else size * overlap_offset,)
    return ConvKernel(
        op=strips.op, strips=strips, scratch_bytes=scratch, overlap_offsets=overlap_offsets
    )


@portable_kernel.register
def _pool(op: Pool, inputs: list[Spec], y: Spec) -> LayerKernel:
    """It finishes a channel before it reads the next, so an output may replace its first input."""
    geometry = op.geometry
    rows, columns = (
        np.maximum(np.arange(axis.outputs) * axis.stride - axis.before, 0)
        for axis in (geometry.down, geometry.across)
    )
    rows = (np.arange(geometry.images)[:, None] * geometry.down.size + rows).ravel()
    firsts = (rows[:, None] * geometry.across.size + columns).ravel()
    positions = overlap_offset_of(np.arange(1, len(firsts) + 1), firsts)
    return LayerKernel(
        overlap_offsets=(positions * geometry.channels_of(inputs[0]) * value_bytes(y),)
    )


@portable_kernel.register
def _elementwise(op: Elementwise, inputs: list[Spec], y: Spec) -> LayerKernel:
    loops: list[Loop] = []
    for axis, count in enumerate(op.shape):
        shapes = (*op.shapes, op.shape)
        steps = tuple(prod(shape[axis + 1 :]) if shape[axis] > 1 else 0 for shape in shapes)
        if loops and count > 1 and loops[-1].steps == tuple(count * step for step in steps):
            loops[-1] = Loop(loops[-1].count * count, steps)
        elif count > 1:
            loops.append(Loop(count, steps))
    return ElementwiseKernel(
        loops=loops or [Loop(1, (1, 1, 1))],
        linear=linear_form(op) if isinstance(op, IntegerArithmetic) else None,
        overlap_offsets=tuple(0 if each.size == y.size else None for each in inputs),
    )
