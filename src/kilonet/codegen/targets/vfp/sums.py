"""The sum of two float tensors of one shape, as a residual block ends."""

from dataclasses import dataclass
from math import prod

from kilonet.codegen.kernel import LayerKernel, TunedKernel
from kilonet.codegen.targets.functions import Thumb2
from kilonet.codegen.targets.vfp.conv import CONDITION, TEMPLATE, fetch
from kilonet.graph.ops.arithmetic import Arithmetic
from kilonet.graph.ops.clip import NO_ENDS

A, B, Y, COUNT = range(4)
TURN = 8  # values. Two such rows fill the registers that a function need not save.
FEWEST = 8 * TURN  # that are worth a call


@dataclass(frozen=True, eq=False, kw_only=True)
class VfpSum(TunedKernel):
    code: Thumb2


def tune_sum(op: Arithmetic, portable: LayerKernel) -> VfpSum | None:
    is_sum = op.operation == "add" and not op.constants and op.shapes[0] == op.shapes[1]
    turns, rest = divmod(prod(op.shape), TURN)
    if not (is_sum and op.ends == NO_ENDS and turns * TURN >= FEWEST):
        return None
    code = Thumb2()
    with code.frame():
        with code.counting(turns, COUNT):
            _add(code, TURN)
        if rest:
            _add(code, rest)
    return VfpSum(
        condition=CONDITION,
        template=TEMPLATE,
        macro="sum",
        overlap_offsets=portable.overlap_offsets,
        code=code,
    )


def _add(code: Thumb2, count: int) -> None:
    fetch(code, A, 0, count)
    fetch(code, B, TURN, count)
    for at in range(count):
        code.add("PLUS", at, TURN + at)
    code.add("PUT", Y, 0, count - 1, cycles=1 + count)
