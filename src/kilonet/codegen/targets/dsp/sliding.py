"""A detector's depthwise layer of five taps. One word holds a channel's four earlier inputs.

Under a dilation d, steps that lie d apart share their inputs. So the ring is d rows of such words.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kilonet.codegen.kernel import TunedKernel
from kilonet.codegen.ops.sliding import SHIFT, SlidingFilter
from kilonet.codegen.targets.dsp.requantize import CONDITION, TEMPLATE
from kilonet.codegen.targets.functions import Thumb2, cheapest
from kilonet.codegen.targets.schedule import REGISTERS, Block, Operand, word_at
from kilonet.graph.arrays import Integers

X, TABLE, Y, PAST, COUNT = range(5)  # registers
TAPS, WORDS = 5, 4  # of a channel's table: its bias, and the weights of EVEN, ODD and OLDEST
UNROLLS = (1, 4, 8)


@dataclass(frozen=True, eq=False, kw_only=True)
class DspSlidingFilter(TunedKernel):
    code: Thumb2
    table: Integers


def tune_sliding_filter(op: SlidingFilter, byte_price: float) -> DspSlidingFilter | None:
    if op.taps.length != TAPS:
        return None
    by_age = op.weights.T[::-1]
    even, odd = (by_age[age] & 0xFFFF | by_age[age + 2] << 16 for age in (0, 1))
    code = cheapest((partial(_filter, op.taps.channels, each) for each in UNROLLS), byte_price)
    assert code
    return DspSlidingFilter(
        condition=CONDITION,
        template=TEMPLATE,
        macro="sliding_filter",
        overlap_offsets=(0,),
        code=code,
        table=np.column_stack([op.biases, even, odd, by_age[-1]]).ravel() & 0xFFFFFFFF,
    )


def _filter(channels: int, unroll: int) -> Thumb2:
    code = Thumb2()

    def some(count: int) -> None:
        block = Block(REGISTERS[COUNT + 1 :])
        for at in range(count):
            total, even, odd, oldest = (word_at(TABLE, 4 * (WORDS * at + i)) for i in range(WORDS))
            past, latest = word_at(PAST, 4 * at), Operand(("LOAD_BITS", X, at))
            block.add("SHIFT_IN", latest, past)
            block.add("STORE", latest, PAST, 4 * at, size=2)
            block.add("OLDEST", past)
            block.add("MAC", total, oldest, past, total)
            block.add("MAC2", total, even, block.new("EVEN", latest), total)
            block.add("MAC2", total, odd, block.new("ODD", latest), total)
            block.add("SHIFT_AND_SATURATE", total, SHIFT)
            block.add("STORE_BYTE", total, Y, at, size=2)
        block.write(code)

    with code.frame():
        if turns := channels // unroll:
            with code.counting(turns, COUNT):
                some(unroll)
                for pointer, size in ((X, 1), (TABLE, 4 * WORDS), (Y, 1), (PAST, 4)):
                    code.bump(pointer, size * unroll)
        some(channels % unroll)
    return code
