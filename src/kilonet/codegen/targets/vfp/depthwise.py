"""A float depthwise layer along one axis, as a transposed FIR filter in registers.

Each input is read once, and added to the sums of the outputs that are still to come. Each of those
gets its products in the usual order. Under a dilation d, the steps that lie d apart are one run.
"""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from kilonet.codegen.kernel import LayerKernel, TunedKernel
from kilonet.codegen.targets.functions import Thumb2
from kilonet.codegen.targets.vfp.conv import CONDITION, TEMPLATE, fetch
from kilonet.graph.arrays import Floats
from kilonet.graph.ops.clip import NO_ENDS
from kilonet.graph.ops.conv import Depthwise

X, TABLE, Y, SPARE, SOURCE, TARGET, WEIGHTS, CHANNELS, RUNS = range(9)  # core registers
STEPS = 10
VALUE, BIAS = 0, 1  # float registers. The weights follow, then the products, then the sums.
TAPS = range(2, 11)  # more would need more registers


@dataclass(frozen=True, eq=False, kw_only=True)
class VfpDepthwise(TunedKernel):
    code: Thumb2
    table: Floats


def tune_depthwise(op: Depthwise, portable: LayerKernel) -> VfpDepthwise | None:
    """It skips the padding before the start, which changes no sum but one that starts at -0."""
    axis, row = op.geometry.across, 4 * op.inputs
    is_plain = op.ends == NO_ENDS and not np.signbit(op.biases[op.biases == 0]).any()
    if not (is_plain and op.keeps_shape and axis.taps in TAPS):
        return None
    code = Thumb2()
    with code.frame():
        for length, runs in axis.runs:
            code.add("COPY", WEIGHTS, TABLE, size=2)
            with code.counting(op.inputs, CHANNELS):
                fetch(code, WEIGHTS, BIAS, 1 + axis.taps)
                with code.counting(runs, RUNS):
                    _run(code, op, length)
                    _move(code, row)
                _move(code, 4 - runs * row)
            _move(code, (runs - 1) * row)
    return VfpDepthwise(
        condition=CONDITION,
        template=TEMPLATE,
        macro="depthwise",
        overlap_offsets=portable.overlap_offsets,
        is_exact=True,
        code=code,
        table=np.vstack([op.biases, op.by_output]).T,
    )


def _run(code: Thumb2, op: Depthwise, length: int) -> None:
    axis = op.geometry.across
    step, delay = 4 * op.inputs * axis.dilation, axis.taps - 1 - axis.before // axis.dilation
    weights, products, sums = (np.arange(3 * axis.taps).reshape(3, -1) + BIAS + 1).tolist()
    earlier = [BIAS, *sums[:-1]]
    for total in earlier[1:]:
        code.add("FLOAT_COPY", total, BIAS)
    code.add("COPY", SOURCE, X, size=2)
    code.add("COPY", TARGET, Y, size=2)
    for (reads, writes), alike in groupby(
        (at < length, at >= delay) for at in range(length + delay)
    ):
        if not reads:
            code.set(SPARE, 0)
            code.add("FROM_BITS", VALUE, SPARE)
        with code.counting(len(list(alike)), STEPS):
            if reads:
                code.add("FETCH_AT", SOURCE, VALUE, cycles=2)
                code.bump(SOURCE, step, SPARE)
            for tap in reversed(range(axis.taps)):
                code.add("TIMES", products[tap], weights[tap], VALUE)
            for tap in reversed(range(axis.taps)):
                code.add("FLOAT_SUM", sums[tap], earlier[tap], products[tap])
            if writes:
                code.add("PUT_AT", TARGET, sums[-1], cycles=2)
                code.bump(TARGET, step, SPARE)


def _move(code: Thumb2, amount: int) -> None:
    for pointer in (X, Y):
        code.bump(pointer, amount, SPARE)
