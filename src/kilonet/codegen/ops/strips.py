"""A convolution as 1-D ones: each line of outputs is made from strips of the input.

A strip is a padded copy of some cells, and a cell holds all that one step along the line brings
under the kernel. So the inputs of each output lie side by side, and a kernel only multiplies rows
that overlap.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from math import gcd

import numpy as np

from kilonet.graph.arrays import Integers
from kilonet.graph.geometry import Axis, Geometry
from kilonet.graph.ops.conv import Filters

# A strip may take so many bytes, and two windows more. Longer ones would save little time.
STRIP_BYTES = 1536


@dataclass(frozen=True)
class Direction:
    axis: Axis
    input_step: int  # from one place to the next, in values
    output_step: int


def directions(op: Filters, slides_down: bool) -> tuple[Direction, Direction]:
    """Along a line, and from line to line."""
    down, across = op.geometry.down, op.geometry.across
    sideways = Direction(across, op.inputs, op.outputs)
    downwards = Direction(down, across.size * op.inputs, across.outputs * op.outputs)
    return (downwards, sideways) if slides_down else (sideways, downwards)


def flattened(op: Filters) -> Filters:
    """A pointwise layer is one long line."""
    if op.geometry.is_pointwise:
        return replace(op, geometry=Geometry.pointwise(op.geometry.positions))
    return op


@dataclass(frozen=True)
class StripRun:
    """Strips of one form, at even distances."""

    before: int  # cells of padding
    inside: int
    after: int
    positions: int
    source: int  # where the first strip's inputs and outputs start in their lines
    target: int
    source_step: int = 0
    target_step: int = 0
    count: int = 1


@dataclass(frozen=True, eq=False)
class Strips:
    op: Filters
    tile: int  # positions that the kernel takes at once
    value_bytes: int

    @cached_property
    def along(self) -> Direction:
        return directions(self.op, self.op.geometry.slides_down)[0]

    @cached_property
    def across(self) -> Direction:
        return directions(self.op, self.op.geometry.slides_down)[1]

    @property
    def cell(self) -> int:
        return self.across.axis.taps * self.op.inputs

    @property
    def spacing(self) -> int:
        """Of the cells, in the input's places."""
        axis = self.along.axis
        return axis.stride if axis.taps == 1 else axis.dilation

    @property
    def advance(self) -> int:
        """Cells from one output of a strip to the next."""
        return self.along.axis.stride // gcd(self.along.axis.stride, self.spacing)

    @property
    def phases(self) -> int:
        """Under a dilation, only outputs that lie so far apart share their cells."""
        return self.spacing // gcd(self.along.axis.stride, self.spacing)

    @property
    def output_pitch(self) -> int:
        return self.phases * self.along.output_step

    @property
    def most_cells(self) -> int:
        return max(run.before + run.inside + run.after for run in self.runs)

    @property
    def lengths(self) -> list[tuple[int, int]]:
        """Positions in a strip, and how many of the layer's strips have so many."""
        lines = self.op.geometry.images * self.across.axis.outputs
        return [(run.positions, run.count * lines) for run in self.runs]

    @cached_property
    def runs(self) -> list[StripRun]:
        runs: list[StripRun] = []
        for strip in self._strips():
            if runs and astuple(last := runs[-1])[:4] == astuple(strip)[:4]:
                distances = (strip.source - last.source, strip.target - last.target)
                steps = distances if last.count == 1 else (last.source_step, last.target_step)
                if distances == (last.count * steps[0], last.count * steps[1]):
                    runs[-1] = replace(
                        last, source_step=steps[0], target_step=steps[1], count=last.count + 1
                    )
                    continue
            runs.append(strip)
        return runs

    @property
    def overlap_offset(self) -> int | None:
        """In values: how far before its input the output may start."""
        if self.op.geometry.images > 1:
            return None
        strips, lines = list(self._strips()), np.arange(self.across.axis.outputs)[:, None]
        tops = np.maximum(lines * self.across.axis.stride - self.across.axis.before, 0)
        reads = tops * self.across.input_step + [strip.source for strip in strips]
        ends = [s.target + (s.positions - 1) * self.output_pitch + self.op.outputs for s in strips]
        writes = lines * self.across.output_step + ends
        return overlap_offset_of(writes.ravel()[:-1], reads.ravel()[1:])

    def _strips(self) -> Iterator[StripRun]:
        axis, spacing = self.along.axis, self.spacing
        cells = STRIP_BYTES // (self.cell * self.value_bytes) + 2 * axis.taps
        most = max(((cells - axis.taps) // self.advance + 1) // self.tile, 1) * self.tile
        for start in range(0, axis.outputs, most * self.phases):
            for first in range(start, min(start + self.phases, axis.outputs)):
                positions = min(len(range(first, axis.outputs, self.phases)), most)
                count = (positions - 1) * self.advance + axis.taps
                place = first * axis.stride - axis.before
                before = min(len(range(place, 0, spacing)), count)
                place += before * spacing
                inside = min(len(range(place, axis.size, spacing)), count - before)
                source = place * self.along.input_step if inside else 0
                target = first * self.along.output_step
                yield StripRun(before, inside, count - before - inside, positions, source, target)


def tile_counts(lengths: list[tuple[int, int]], tile: int) -> dict[int, int]:
    """By their positions: the whole tiles, and those that take what is left of a strip."""
    tiles: Counter[int] = Counter()
    for positions, times in lengths:
        tiles[tile] += times * (positions // tile)
        tiles[positions % tile] += times
    return {size: times for size, times in tiles.items() if size and times}


def overlap_offset_of(writes: Integers, later_reads: Integers) -> int:
    """For each moment: where the writing has got to, and where the next reading starts."""
    still_needed = np.minimum.accumulate(later_reads[::-1])[::-1]
    return int(np.max(writes - still_needed, initial=0))


def in_place_overlap_offset(op: Filters, read_ahead: int) -> int:
    """Where the inputs of `read_ahead` positions are copied before their outputs are written."""
    positions, step = op.geometry.positions, max(read_ahead, 1)
    done = np.arange(step, positions + (not read_ahead), step)
    return overlap_offset_of(done * op.outputs, (done - (not read_ahead)) * op.input_pitch)
