"""A detector's depthwise layer in float32, four channels at a time."""

from dataclasses import dataclass

import numpy as np

from kilonet.codegen.kernel import TunedKernel
from kilonet.codegen.ops.layer_kernels import GROUP
from kilonet.codegen.ops.sliding import SlidingFilter
from kilonet.codegen.targets.functions import Thumb2
from kilonet.codegen.targets.vfp.conv import CONDITION, FLOAT_REGISTERS, POINTERS, TEMPLATE, fetch
from kilonet.graph.op import Tensor

X, TABLE, Y, COUNT = range(4)  # COUNT first points to the addresses of the ring's rows
PRODUCTS, INPUTS, SUMS = 0, GROUP, 2 * GROUP  # the first of each. The weights follow the sums.
MOST_TAPS = (FLOAT_REGISTERS - SUMS) // GROUP - 1
FEWEST_CHANNELS = 12  # with fewer, the call takes much of the gain, and the portable C is smaller


@dataclass(frozen=True, eq=False, kw_only=True)
class VfpSlidingFilter(TunedKernel):
    code: Thumb2
    table: Tensor  # for each group of channels: the biases, and then the weights of each tap


def tune_sliding_filter(op: SlidingFilter) -> VfpSlidingFilter | None:
    turns, rest = divmod(op.taps.channels, GROUP)
    if rest or op.taps.channels < FEWEST_CHANNELS or op.taps.length > MOST_TAPS:
        return None
    return VfpSlidingFilter(
        condition=CONDITION,
        template=TEMPLATE,
        macro="sliding_filter",
        scratch_bytes=4 * op.taps.length,
        code=_filter(op.taps.length, turns),
        table=np.ravel(np.hsplit(np.vstack([op.biases, op.weights.T]), turns)),
    )


def _filter(taps: int, turns: int) -> Thumb2:
    code, (*earlier, replaced) = Thumb2(), POINTERS[:taps]
    with code.frame():
        for at, pointer in enumerate(POINTERS[:taps]):
            code.add("LOAD", pointer, COUNT, 4 * at)
        with code.counting(turns, COUNT):
            fetch(code, TABLE, SUMS, (taps + 1) * GROUP)
            for tap, pointer in enumerate([*earlier, X], 1):
                fetch(code, pointer, INPUTS, GROUP)
                for at in range(GROUP):
                    code.add("TIMES", PRODUCTS + at, SUMS + tap * GROUP + at, INPUTS + at)
                for at in range(GROUP):
                    code.add("PLUS", SUMS + at, PRODUCTS + at)
            for pointer, first in ((replaced, INPUTS), (Y, SUMS)):
                code.add("PUT", pointer, first, first + GROUP - 1, cycles=1 + GROUP)
    return code
