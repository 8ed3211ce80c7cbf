"""Choose the tiles of a convolution: the least cycles plus a price for each byte."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from kilonet.codegen.kernel import TunedKernel
from kilonet.codegen.ops.layer_kernels import raw_biases
from kilonet.codegen.ops.strips import Strips, flattened, in_place_overlap_offset, tile_counts
from kilonet.codegen.targets.dsp.multiply import Product, Source, multiply
from kilonet.codegen.targets.dsp.requantize import CONDITION, TEMPLATE
from kilonet.codegen.targets.dsp.widen import WORD_ORDER, gather
from kilonet.codegen.targets.functions import OutOfReachError, Thumb2, cheapest
from kilonet.graph.arrays import Integers
from kilonet.graph.ops.conv import IntegerConv

TILES = {  # positions and channels
    Source.STRIP: ((2, 4), (3, 2), (2, 2), (1, 4), (1, 2)),
    Source.STACK: ((2, 4), (3, 2)),
    Source.BYTES: ((1, 6), (1, 4), (1, 2)),
}
UNROLLS = (1, 2, 4, 8, 16, 20)  # steps to a turn of the inner loop
MOST_PRODUCTS_PER_TURN = 160  # about 1 KB of code, which a chip's flash cache can hold
MOST_STACK_BYTES = 512
CALL_CYCLES, STRIP_CYCLES, DRIVER_BYTES = 45, 60, 200  # of the C, and of saving registers


@dataclass(frozen=True, eq=False, kw_only=True)
class DspConv(TunedKernel):
    op: IntegerConv
    product: Product
    tile: int  # positions
    functions: dict[int, Thumb2]  # by their positions: the tile's, and those for what is left
    strips: Strips | None
    cell: int  # of a strip, with its padding
    gather: Thumb2 | None
    cycles: float
    size: int

    @property
    def table(self) -> Integers:
        return self.product.table(self._weights(), raw_biases(self.op))

    def _weights(self) -> Integers:
        """(2 * pairs, channels), in the order in which the inputs lie once they are widened."""
        weights = self.op.by_output
        if self.strips:
            cells = weights.reshape(-1, self.strips.cell, self.op.outputs)
            cells = np.pad(cells, [(0, 0), (0, self.cell - self.strips.cell), (0, 0)])
            weights = cells.reshape(-1, self.op.outputs)
        weights = np.pad(weights, [(0, 2 * self.product.pairs - len(weights)), (0, 0)])
        if self.op.inputs % 4 == 0 or not self.strips:
            return weights.reshape(-1, 4, self.op.outputs)[:, WORD_ORDER].reshape(weights.shape)
        return weights


def tune_conv(op: IntegerConv, byte_price: float) -> DspConv | None:
    flat = flattened(op)
    assert isinstance(flat, IntegerConv)
    return cheapest(_candidates(flat, byte_price), byte_price)


def _candidates(op: IntegerConv, byte_price: float) -> Iterator[Callable[[], DspConv]]:
    geometry, inputs = op.geometry, op.inputs
    sources = [Source.STRIP]
    if geometry.is_pointwise and geometry.positions == 1:
        sources = [Source.BYTES]
    elif geometry.is_pointwise and inputs % 4 == 0:
        sources += [Source.STACK, Source.BYTES]
    is_packed = bool(np.abs(op.sum_ranges).max() < 2**23 and op.weights.min() > -128)
    for source in sources:
        for tile, group in TILES[source]:
            fits = source is not Source.STACK or 2 * tile * inputs <= MOST_STACK_BYTES
            if fits and tile <= geometry.positions and group <= max(op.outputs, 2):
                yield partial(_plan, op, source, tile, group, is_packed, byte_price)


def _plan(
    op: IntegerConv, source: Source, tile: int, group: int, is_packed: bool, byte_price: float
) -> DspConv:
    strips = Strips(op, tile, 2) if source is Source.STRIP else None
    if strips:
        cell = strips.cell + strips.cell * strips.advance % 2  # so each window starts on a word
        pairs, pitches = (
            -(-cell * strips.along.axis.taps // 2),
            (cell * strips.advance, strips.output_pitch),
        )
        lengths = strips.lengths
        scratch, overlap_offset = 2 * (strips.most_cells * cell + 1), strips.overlap_offset
    else:
        cell, pairs, pitches = 0, 2 * -(-op.inputs // 4), (op.inputs, op.outputs)
        lengths = [(op.geometry.positions, 1)]
        scratch, overlap_offset = (
            0,
            in_place_overlap_offset(op, tile if source is Source.STACK else 0),
        )
    product = Product(source, pairs, op.outputs, group, *pitches, is_packed, op.requantizer)
    tiles = tile_counts(lengths, tile)
    functions = {
        size: tile_function(product, size, byte_price / times) for size, times in tiles.items()
    }
    cycles = sum(code.cycles * tiles[positions] for positions, code in functions.items())
    cycles += sum(
        times * CALL_CYCLES * (1 + bool(positions % tile)) for positions, times in lengths
    )
    size = sum(code.size for code in functions.values()) + 4 * len(product.words) * product.groups
    copying = None
    if strips:
        count = sum(times for _, times in lengths)
        calls = count * strips.across.axis.taps
        copying = _gather(strips, cell, byte_price / calls)
        cycles, size = (
            cycles + count * STRIP_CYCLES + calls * copying.cycles,
            size + copying.size + DRIVER_BYTES,
        )
    return DspConv(
        condition=CONDITION,
        template=TEMPLATE,
        macro="conv",
        scratch_bytes=scratch,
        overlap_offsets=(overlap_offset,),
        op=op,
        product=product,
        tile=tile,
        functions=functions,
        strips=strips,
        cell=cell,
        gather=copying,
        cycles=cycles,
        size=size,
    )


def tile_function(product: Product, positions: int, byte_price: float) -> Thumb2:
    step = positions * product.group * len(product.steps[-1]) * (1 if product.has_smlad else 2)
    unrolls = [each for each in UNROLLS if each * step <= MOST_PRODUCTS_PER_TURN]
    makers = (partial(multiply, product, positions, unroll) for unroll in unrolls)
    if not (code := cheapest(makers, byte_price)):
        raise OutOfReachError
    return code


def _gather(strips: Strips, cell: int, byte_price: float) -> Thumb2:
    step, usual = strips.spacing * strips.along.input_step, max(run.inside for run in strips.runs)
    makers = (partial(gather, strips.op.inputs, step, cell, n, usual) for n in (1, 4, 8))
    code = cheapest(makers, byte_price)
    assert code
    return code
