"""A float convolution in tiles of a few positions by four channels. It reads the portable table."""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.codegen.kernel import TunedKernel
from kilonet.codegen.ops.layer_kernels import GROUP, ConvKernel
from kilonet.codegen.ops.strips import Strips, flattened, tile_counts
from kilonet.codegen.targets.functions import Thumb2
from kilonet.codegen.targets.schedule import STACK
from kilonet.graph.ops.clip import LARGEST, NO_ENDS
from kilonet.graph.ops.conv import Conv

X, WEIGHTS, OUT, COUNT, SPARE, END = 0, 1, 2, 3, 12, 14
POINTERS = (4, 5, 6, 7, 8, 10)  # to each position's inputs
TABLE, TILES, GROUPS = 0, 4, 8  # stack slots
PRODUCTS = (0, 1, 2)  # three at a time, so that no sum waits for its product
FLOAT_REGISTERS = 32
CONDITION, TEMPLATE = "VFP", "targets/vfp/layers.c.j2"


@dataclass(frozen=True, eq=False, kw_only=True)
class VfpConv(TunedKernel):
    op: Conv
    strips: Strips | None
    tile: int
    functions: dict[int, Thumb2]  # by their positions


def tune_conv(op: Conv, portable: ConvKernel, byte_price: float) -> VfpConv | None:
    if op.ends != NO_ENDS and op.ends[0] != 0:
        return None
    flat = flattened(op)
    assert isinstance(flat, Conv)
    plans = [_plan(flat, portable.strips, tile) for tile in (1, 2, 4, 6)]
    return min(plans, key=lambda plan: plan[0] + byte_price * plan[1])[2]


def _plan(op: Conv, portable: Strips | None, tile: int) -> tuple[float, int, VfpConv]:
    """With its cycles and its bytes."""
    if strips := portable and replace(portable, tile=tile):
        lengths = strips.lengths
        pitches = strips.cell * strips.advance, strips.output_pitch
        scratch, overlap_offset = strips.most_cells * strips.cell, strips.overlap_offset
    else:
        lengths, pitches = [(op.geometry.positions, 1)], (op.input_pitch, op.outputs)
        scratch = 0
        overlap_offset = max(op.outputs - op.input_pitch, 0) * op.geometry.positions
        overlap_offset += tile * sum(pitches)
    tiles = tile_counts(lengths, tile)
    functions = {positions: _multiply(op, positions, *pitches) for positions in tiles}
    kernel = VfpConv(
        condition=CONDITION,
        template=TEMPLATE,
        macro="conv",
        shares_weights=True,
        scratch_bytes=4 * scratch,
        overlap_offsets=(None if overlap_offset is None else 4 * overlap_offset,),
        op=op,
        strips=strips,
        tile=tile,
        functions=functions,
    )
    cycles = sum(code.cycles * tiles[positions] for positions, code in functions.items())
    return cycles, sum(code.size for code in functions.values()), kernel


def _multiply(op: Conv, positions: int, input_pitch: int, output_pitch: int) -> Thumb2:
    """A function of x, the table, y and a count of tiles."""
    code, (whole, rest) = Thumb2(), divmod(op.outputs, GROUP)
    with code.frame(GROUPS + 4):
        code.add("STORE", WEIGHTS, STACK, TABLE, size=2)
        if op.ends[1] < LARGEST:
            code.set(END, int(np.float32(op.ends[1]).view(np.int32)))
        with code.turning(1, "COUNT_DOWN_IN", COUNT, TILES, cycles=3):
            code.add("STORE", COUNT, STACK, TILES, size=2)
            code.add("LOAD", WEIGHTS, STACK, TABLE, cycles=2, size=2)
            if whole:
                with code.counting_in(whole, GROUPS, COUNT):
                    _group(code, op, positions, GROUP, (input_pitch, output_pitch))
            if rest:
                _group(code, op, positions, rest, (input_pitch, output_pitch))
            code.bump(X, 4 * positions * input_pitch, SPARE)
            code.bump(OUT, 4 * (positions * output_pitch - op.outputs), SPARE)
    return code


def _group(code: Thumb2, op: Conv, positions: int, channels: int, pitches: tuple[int, int]) -> None:
    first_sum = FLOAT_REGISTERS - GROUP * positions
    sums = np.arange(first_sum, FLOAT_REGISTERS).reshape(positions, GROUP)[:, :channels].tolist()
    for at, pointer in enumerate(POINTERS[:positions]):
        code.add("COPY", pointer, X, size=2)
        code.bump(pointer, 4 * at * pitches[0], SPARE)
    fetch(code, WEIGHTS, first_sum, GROUP)
    for row in sums[1:]:
        for total, bias in zip(row, sums[0], strict=True):
            code.add("FLOAT_COPY", total, bias)
    unroll = (first_sum - len(PRODUCTS)) // (GROUP + 1)
    turns, rest = divmod(len(op.by_output), unroll)
    if turns:
        with code.counting(turns, COUNT):
            _steps(code, sums, unroll)
    if rest:
        _steps(code, sums, rest)
    for at, row in enumerate(sums):
        code.add("COPY", POINTERS[0], OUT, size=2)
        code.bump(POINTERS[0], 4 * at * pitches[1], SPARE)
        for channel, total in enumerate(row):
            code.add("BITS", COUNT, total)
            if op.ends != NO_ENDS:
                code.add("RECTIFY", COUNT)
            if op.ends[1] < LARGEST:
                code.add("LESSER", COUNT, END, cycles=3, size=6)
            code.add("STORE", COUNT, POINTERS[0], 4 * channel, size=2)
    code.bump(OUT, 4 * channels)


def _steps(code: Thumb2, sums: list[list[int]], count: int) -> None:
    """The next `count` products of every sum."""
    inputs = len(PRODUCTS)
    weights = inputs + count
    fetch(code, WEIGHTS, weights, GROUP * count)
    waiting: list[tuple[int, int]] = []
    made = 0
    for pointer, row in zip(POINTERS, sums, strict=False):
        fetch(code, pointer, inputs, count)
        for step in range(count):
            for channel, total in enumerate(row):
                if len(waiting) == len(PRODUCTS):
                    code.add("PLUS", *waiting.pop(0))
                product, made = PRODUCTS[made % len(PRODUCTS)], made + 1
                code.add("TIMES", product, weights + GROUP * step + channel, inputs + step)
                waiting.append((total, product))
    for each in waiting:
        code.add("PLUS", *each)


def fetch(code: Thumb2, pointer: int, first: int, count: int) -> None:
    if count == 1:
        code.add("FETCH_ONE", pointer, first, cycles=2)
    else:
        code.add("FETCH", pointer, first, first + count - 1, cycles=1 + count)
