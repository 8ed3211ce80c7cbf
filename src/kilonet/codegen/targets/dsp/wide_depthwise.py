"""A depthwise layer along one axis of 16-bit values, as a transposed FIR filter in registers.

Each input is read once. It joins the one before it in a word, and SMLAD adds both to the sums of
the outputs that are still to come. Under a dilation d, the steps that lie d apart are one run.
"""

from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from kilonet.codegen.kernel import TunedKernel
from kilonet.codegen.ops.layer_kernels import in_place
from kilonet.codegen.targets.dsp.requantize import CONDITION, TEMPLATE
from kilonet.codegen.targets.functions import OutOfReachError, Thumb2, cheapest, reach
from kilonet.codegen.targets.schedule import REGISTERS, STACK
from kilonet.graph.arrays import Integers
from kilonet.graph.ops.wide import WideConv

X, LATEST, Y, NEXT, PAIR = range(5)  # registers. NEXT holds the sum of the next output.
FIRST_WEIGHTS, WEIGHTS, CHANNELS, RUNS, TURNS = range(0, 20, 4)  # stack slots
TAPS = (3, 5, 7)  # more would need more registers
UNROLLS = (2, 4, 6, 8, 12, 16)  # even, since the halves of PAIR take turns
MOST_STEPS = 26  # in a loop's code, which is then about 850 bytes
VALUE_BYTES = 2


@dataclass(frozen=True, eq=False, kw_only=True)
class DspWideDepthwise(TunedKernel):
    code: Thumb2
    table: Integers


def tune_wide_depthwise(op: WideConv, byte_price: float) -> DspWideDepthwise | None:
    axis = op.geometry.across
    is_centred = axis.before == axis.taps // 2 * axis.dilation and axis.taps in TAPS
    is_bare = not (op.saturates or op.biases.any() or np.ptp(op.shifts))
    if not (op.keeps_shape and is_centred and is_bare):
        return None
    if not (code := cheapest((partial(_Writer(op, each).write) for each in UNROLLS), byte_price)):
        return None
    halves = np.pad(op.by_output, [(0, 1), (0, 0)]).T & 0xFFFF
    return DspWideDepthwise(
        condition=CONDITION,
        template=TEMPLATE,
        macro="wide_depthwise",
        overlap_offsets=in_place(op),
        is_exact=True,
        code=code,
        table=np.ravel(halves[:, ::2] | halves[:, 1::2] << 16),
    )


class _Writer:
    def __init__(self, op: WideConv, unroll: int) -> None:
        self.op, self.axis, self.unroll, self.code = op, op.geometry.across, unroll, Thumb2()
        self.pairs = self.axis.taps // 2  # also how many steps an output comes after its input
        self.row = VALUE_BYTES * op.inputs
        self.step = self.row * self.axis.dilation
        free = iter(REGISTERS[PAIR + 1 :])
        self.weights = list(islice(free, self.pairs + 1))
        # For even and odd steps: where the sum goes after each pair of taps.
        self.sums = [[*islice(free, self.pairs - 1), NEXT] for _ in range(2)]
        self.counter = next(free, None)

    def write(self) -> Thumb2:
        """A function of x, the table and y."""
        code, axis = self.code, self.axis
        with code.frame(TURNS + 4):
            code.add("STORE", LATEST, STACK, FIRST_WEIGHTS, size=2)
            for length, runs in axis.runs:
                self._channels(length, runs)
        return code

    def _channels(self, length: int, runs: int) -> None:
        code, channels = self.code, self.op.inputs
        code.add("LOAD", LATEST, STACK, FIRST_WEIGHTS, cycles=2, size=2)
        code.add("STORE", LATEST, STACK, WEIGHTS, size=2)
        with code.counting_in(channels, CHANNELS, LATEST):
            code.add("LOAD", LATEST, STACK, WEIGHTS, cycles=3, size=2)
            for at, register in enumerate(self.weights):
                code.add("LOAD", register, LATEST, 4 * at)
            code.bump(LATEST, 4 * len(self.weights))
            code.add("STORE", LATEST, STACK, WEIGHTS, size=2)
            with code.counting_in(runs, RUNS, LATEST):
                self._move(self.row - self._run(length))
            self._move(VALUE_BYTES - runs * self.row)
        self._move((runs - 1) * self.row)

    def _run(self, length: int) -> int:
        """Returns how far the pointers have moved."""
        code, unroll = self.code, self.unroll
        start = max(self.pairs, 2)  # from here on, and up to the last few, all steps are alike
        turns = (length - self.pairs - start + 1) // unroll
        looped = turns * unroll if turns > 1 else 0
        if length - max(looped - unroll, 0) > MOST_STEPS:
            raise OutOfReachError
        rest = range(start + looped if looped else 0, length + self.pairs)
        if looped:
            self._steps(range(start), length, 0)
            counter = self.counter
            with (
                code.counting(turns, counter) if counter else code.counting_in(turns, TURNS, LATEST)
            ):
                self._steps(range(start, start + unroll), length, 0)
                self._move(unroll * self.step)
        self._steps(rest, length, looped)
        return looped * self.step

    def _steps(self, steps: range, length: int, passed: int) -> None:
        code = self.code
        for at in steps:
            latest = LATEST if at else PAIR  # whose other half is then the padding
            if at < length:
                code.add("LOAD_HALF", latest, X, reach((at - passed) * self.step), cycles=2)
            elif at == length:
                code.set(LATEST, 0)
            if at >= self.pairs:
                if at < length:
                    code.add("MAC_BB", NEXT, self.weights[-1], latest, NEXT)
                code.add("LOWER", NEXT, NEXT, int(self.op.shifts[0]))
                code.add("STORE_HALF", NEXT, Y, reach((at - self.pairs - passed) * self.step))
            if 0 < at < length + self.pairs - 1:
                code.add("REPLACE_UPPER" if at % 2 else "REPLACE_LOWER", PAIR, LATEST)
            self._products(at, length)

    def _products(self, at: int, length: int) -> None:
        """Those that reach an output. At an even step, the latest input is the lower half."""
        sums, way = self.sums[at % 2], "" if at % 2 else "_CROSSED"
        for pair in reversed(range(self.pairs)):
            if 0 <= at + self.pairs - 2 * pair - 1 < length:
                if pair and at > 1:
                    self.code.add(
                        f"MAC2{way}", sums[pair], PAIR, self.weights[pair], sums[pair - 1]
                    )
                else:
                    self.code.add(f"TIMES2{way}", sums[pair], PAIR, self.weights[pair])

    def _move(self, amount: int) -> None:
        for pointer in (X, Y):
            self.code.bump(pointer, amount, LATEST)
