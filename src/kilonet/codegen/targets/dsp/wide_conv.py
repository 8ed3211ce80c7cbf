"""A convolution whose inputs have 16 bits already, so that the tiles read them where they lie.

It also serves the Cortex-M3, with one product at a time.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kilonet.codegen.kernel import TunedKernel
from kilonet.codegen.ops.strips import Strips, in_place_overlap_offset, tile_counts
from kilonet.codegen.targets.dsp.conv import TILES, tile_function
from kilonet.codegen.targets.dsp.multiply import Product, Source
from kilonet.codegen.targets.dsp.requantize import CONDITION, TEMPLATE
from kilonet.codegen.targets.functions import OutOfReachError, Thumb2, cheapest
from kilonet.graph.arrays import Integers
from kilonet.graph.op import Spec
from kilonet.graph.ops.wide import WideConv

VALUE_BYTES = 2
MOST_CODE_BYTES = 950  # of a function, whose loops then fit a flash cache of 1 KB


@dataclass(frozen=True, eq=False)
class Pass:
    """Some of a layer's positions, at even distances."""

    product: Product
    table: Integers
    source: int  # where its first inputs and outputs lie
    target: int
    positions: int
    tile: int
    functions: dict[int, Thumb2]  # by their positions: the tile's, and those for what is left
    cycles: float

    @property
    def size(self) -> int:
        return sum(code.size for code in self.functions.values()) + 4 * len(self.table)


@dataclass(frozen=True, eq=False, kw_only=True)
class DspWideConv(TunedKernel):
    passes: list[Pass]
    strips: Strips | None
    cell: int  # of a strip, with its padding

    @property
    def cycles(self) -> float:
        return sum(each.cycles for each in self.passes)

    @property
    def size(self) -> int:
        return sum(each.size for each in self.passes)


def tune_wide_conv(
    op: WideConv, x: Spec, byte_price: float, has_smlad: bool = True
) -> DspWideConv | None:
    if not op.rectifies:
        return None
    plan = _in_place if op.geometry.reads_in_place else _in_strips
    assert x.largest is not None
    is_packed = has_smlad and op.largest_sum(x.largest.max()) < 2**23 and op.weights.min() > -128
    can_chain = has_smlad and op.geometry.across.taps > op.geometry.across.stride
    planners = (
        _Planner(op, tile, group, is_packed, is_chained, has_smlad, byte_price)
        for tile, group in TILES[Source.STRIP]
        for is_chained in (False, True)[: 1 + (can_chain and tile > 1)]
        if group <= max(op.outputs, 2)
    )
    return cheapest((partial(plan, each) for each in planners), byte_price)


@dataclass(frozen=True)
class _Planner:
    op: WideConv
    tile: int
    group: int
    is_packed: bool
    is_chained: bool
    has_smlad: bool
    byte_price: float

    def one_pass(
        self,
        weights: Integers,
        pitches: tuple[int, int],
        lengths: list[tuple[int, int]],
        source: int = 0,
        target: int = 0,
    ) -> Pass:
        """`weights` is (products, outputs), and `lengths` are as those of Strips."""
        op, tiles = self.op, tile_counts(lengths, self.tile)
        weights = np.pad(weights, [(0, len(weights) % 2), (0, 0)])
        product = Product(
            Source.STRIP,
            len(weights) // 2,
            op.outputs,
            self.group,
            *pitches,
            self.is_packed,
            None,
            self.is_chained,
            self.has_smlad,
        )
        functions = {
            size: tile_function(product, size, self.byte_price / times)
            for size, times in tiles.items()
        }
        if self.is_chained and max(code.size for code in functions.values()) > MOST_CODE_BYTES:
            raise OutOfReachError
        cycles = sum(code.cycles * tiles[size] for size, code in functions.items())
        table = product.table(weights, op.biases, op.shifts)
        return Pass(product, table, source, target, lengths[0][0], self.tile, functions, cycles)


def _in_place(planner: _Planner) -> DspWideConv:
    """Where every other position starts in the middle of a word, those get a pass of their own.

    It starts one value earlier, with a weight of 0.
    """
    op = planner.op
    pitch, positions = op.input_pitch, op.geometry.positions
    count = min(1 + pitch % 2, positions)
    passes = [
        planner.one_pass(
            np.pad(op.by_output, [(first, 0), (0, 0)]),
            (count * pitch, count * op.outputs),
            [(len(range(first, positions, count)), 1)],
            first * (pitch - 1),
            first * op.outputs,
        )
        for first in range(count)
    ]
    overlap_offset = in_place_overlap_offset(op, 0) + (planner.tile - 1) * op.outputs
    return _kernel(planner, passes, None, 0, overlap_offset if count == 1 else None)


def _in_strips(planner: _Planner) -> DspWideConv:
    op = planner.op
    strips = Strips(op, planner.tile, VALUE_BYTES)
    cell = strips.cell + strips.cell * strips.advance % 2  # so each window starts on a word
    cells = op.by_output.reshape(-1, strips.cell, op.outputs)
    weights = np.pad(cells, [(0, 0), (0, cell - strips.cell), (0, 0)]).reshape(-1, op.outputs)
    only = planner.one_pass(weights, (cell * strips.advance, strips.output_pitch), strips.lengths)
    return _kernel(planner, [only], strips, cell, strips.overlap_offset)


def _kernel(
    planner: _Planner,
    passes: list[Pass],
    strips: Strips | None,
    cell: int,
    overlap_offset: int | None,
) -> DspWideConv:
    return DspWideConv(
        condition=CONDITION if planner.has_smlad else "THUMB2",
        template=TEMPLATE,
        macro="wide_conv",
        scratch_bytes=VALUE_BYTES * (strips.most_cells * cell + 1) if strips else 0,
        overlap_offsets=(None if overlap_offset is None else VALUE_BYTES * overlap_offset,),
        passes=passes,
        strips=strips,
        cell=cell,
    )
