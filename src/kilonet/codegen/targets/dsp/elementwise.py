"""Sums of two tensors, and pooling of four channels at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np

from kilonet.codegen.kernel import LayerKernel, TunedKernel
from kilonet.codegen.ops.layer_kernels import ElementwiseKernel
from kilonet.codegen.ops.linear import LinearForm
from kilonet.codegen.targets.dsp.requantize import CONDITION, TEMPLATE, clamp
from kilonet.codegen.targets.functions import Thumb2, cheapest
from kilonet.codegen.targets.schedule import REGISTERS, Block, Operand, word_at
from kilonet.graph.op import Spec
from kilonet.graph.ops.arithmetic import IntegerArithmetic
from kilonet.graph.ops.pool import MaxPool, Pool
from kilonet.graph.ops.wide import WIDE_BITS

A, B, Y, COUNT = range(4)
FACTORS, OFFSET = (11, 12), 14
MOST_SUMMED = 256  # bytes, in 16 bits
MOST_POOLED_BYTES = 384  # for one position, so that the loop stays under 900 bytes


@dataclass(frozen=True, eq=False, kw_only=True)
class DspElementwise(TunedKernel):
    code: Thumb2  # for the innermost loop


def tune_sum(
    op: IntegerArithmetic, portable: ElementwiseKernel, byte_price: float
) -> DspElementwise | None:
    inner = portable.loops[-1]
    if not portable.linear or inner.steps != (1, 1, 1):
        return None
    calls = prod(op.shape) // inner.count
    makers = [
        partial(_sum, portable.linear, op.requantizer.ends, inner.count, unroll)
        for unroll in (1, 3, 12)
    ]
    if calls == 1 and not op.constants and _adds_bytes(op):  # in the arena, they are whole words
        makers = [partial(_sum_of_words, -(-inner.count // 4), n, _add_bytes) for n in (1, 4, 12)]
    code = cheapest(makers, byte_price / calls)
    assert code
    return DspElementwise(
        condition=CONDITION,
        template=TEMPLATE,
        macro="sum",
        overlap_offsets=portable.overlap_offsets,
        code=code,
    )


def _sum(form: LinearForm, ends: tuple[int, int], count: int, unroll: int) -> Thumb2:
    def some(code: Thumb2, values: int) -> None:
        block = Block(REGISTERS[4:10])
        for at in range(values):
            a, b = (Operand(("LOAD_BYTE", base, at)) for base in (A, B))
            block.add("MAC", a, a, FACTORS[0], OFFSET)
            block.add("MAC", a, b, FACTORS[1], a)
            block.add("SHIFT_AND_SATURATE", a, form.shift)
            clamp(block, a, ends)
            block.add("STORE_BYTE", a, Y, at, size=2)
        block.write(code)

    code = Thumb2()
    with code.frame():
        for register, value in zip((*FACTORS, OFFSET), (*form.factors, form.offset), strict=True):
            code.set(register, value)
        _in_turns(code, some, count, unroll, 1)
    return code


def _adds_bytes(op: IntegerArithmetic) -> bool:
    """Whether the operands and the sum all count from -128, in one scale."""
    a, b = np.arange(-128, 128)[:, None], np.arange(-128, 128)
    return bool((op.of_values(a, b) == np.minimum(a + b + 128, 127)).all())


def _add_bytes(block: Block, a: Operand, b: Operand) -> None:
    block.add("FLIP", a)
    block.add("FLIP", b)
    block.add("ADD_BYTES", a, b)
    block.add("FLIP", a)


def _sum_of_words(
    count: int, unroll: int, add: Callable[[Block, Operand, Operand], None]
) -> Thumb2:
    def some(code: Thumb2, words: int) -> None:
        block = Block(REGISTERS[4:])
        for at in range(0, 4 * words, 4):
            a, b = word_at(A, at), word_at(B, at)
            add(block, a, b)
            block.add("STORE", a, Y, at, size=2)
        block.write(code)

    code = Thumb2()
    with code.frame():
        _in_turns(code, some, count, unroll, 4)
    return code


def tune_wide_sum(portable: LayerKernel, x: Spec, byte_price: float) -> DspElementwise | None:
    def add(block: Block, a: Operand, b: Operand) -> None:
        block.add("ADD_HALVES", a, b, WIDE_BITS, cycles=2, size=8)

    makers = (partial(_sum_of_words, -(-x.size // 2), each, add) for each in (1, 4, 12))
    return _whole_layer(cheapest(makers, byte_price), portable)


def tune_wide_pool(op: MaxPool, portable: LayerKernel, x: Spec) -> DspElementwise | None:
    """A turn of its loop makes one position, two channels at a time."""
    axis, row = op.geometry.across, 2 * op.geometry.channels_of(x)
    fits = row % 4 == 0 and axis.taps * row <= MOST_POOLED_BYTES
    if not (fits and op.geometry.reads_in_place and axis.taps > 1):
        return None
    code, block = Thumb2(), Block(REGISTERS[4:])
    for at in range(0, row, 4):
        largest = word_at(A, at)
        for tap in range(1, axis.taps):
            other = word_at(A, at + tap * row)
            block.add("LARGER_HALVES", largest, other, COUNT, cycles=2, size=8)
        block.add("STORE", largest, B, at, size=2)
    with code.frame(), code.counting(axis.outputs, Y):
        block.write(code)
        code.bump(A, axis.stride * row, COUNT)
        code.bump(B, row)
    return _whole_layer(code, portable)


def _whole_layer(code: Thumb2 | None, portable: LayerKernel) -> DspElementwise | None:
    if not code:
        return None
    return DspElementwise(
        condition=CONDITION,
        template=TEMPLATE,
        macro="whole_layer",
        overlap_offsets=portable.overlap_offsets,
        code=code,
    )


def _in_turns(
    code: Thumb2, some: Callable[[Thumb2, int], None], count: int, unroll: int, size: int
) -> None:
    """`some` does the next few items, each of `size` bytes."""
    if turns := count // unroll:
        with code.counting(turns, COUNT):
            some(code, unroll)
            for pointer in (A, B, Y):
                code.bump(pointer, size * unroll)
    some(code, count % unroll)


def tune_pool(op: Pool, portable: LayerKernel, x: Spec) -> TunedKernel | None:
    fits = isinstance(op, MaxPool) or prod(op.geometry.taps) <= MOST_SUMMED
    if op.geometry.channels_of(x) % 4 or not fits:
        return None
    return TunedKernel(
        condition=CONDITION,
        template=TEMPLATE,
        macro="pool",
        overlap_offsets=portable.overlap_offsets,
    )
