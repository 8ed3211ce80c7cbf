"""The guard of float readings, by their bits, four at a time."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from kilonet.codegen.ops.trees import compared_bits

READINGS, LIMITS = ("r2", "r3", "r4", "r5"), ("r6", "r7", "r12", "lr")
SAVED = "r4, r5, r6, r7, lr"
OPPOSITE = {"le": "gt", "hs": "lo", "ge": "lt", "ls": "hi"}


def guard(ends: Sequence[tuple[float, float]]) -> tuple[list[str], list[int]]:
    """The code, and the table that r1 points to. r0 points to floats, and ends as 0 if all pass.

    A comparison runs only if those before it in its IT block have passed, so they share a branch.
    """
    lines, table = [f"push {{{SAVED}}}"], list[int]()
    for at in range(0, len(ends), len(READINGS)):
        group = list(zip(READINGS, ends[at:], strict=False))
        lines.append(f"ldmia r0!, {{{', '.join(register for register, _ in group)}}}")
        tests = sorted(
            (condition, register, bits)
            for register, (low, high) in group
            for condition, bits in _tests(np.float32(low or -0.0), np.float32(high or 0.0))
        )
        for condition, alike in groupby(tests, key=lambda test: test[0]):
            _, registers, limits = zip(*alike, strict=True)
            table += limits
            first, *rest = map(", ".join, zip(registers, LIMITS, strict=False))
            lines += [f"ldmia r1!, {{{', '.join(LIMITS[: len(limits)])}}}", f"cmp {first}"]
            if rest:
                lines.append(f"i{'t' * len(rest)} {condition}")
            lines += [*(f"cmp{condition} {each}" for each in rest), f"b{OPPOSITE[condition]} 1f"]
    return [*lines, "movs r0, #0", f"1: pop {{{SAVED}}}"], table


def _tests(low: np.float32, high: np.float32) -> Iterator[tuple[str, int]]:
    """What must hold of a reading's bits. NaN fails one of the two."""
    for limit, signed, unsigned in ((low, "ge", "ls"), (high, "le", "hs")):
        bits, is_unsigned = compared_bits(limit)
        yield unsigned if is_unsigned else signed, bits
