"""Trees come in two forms: as code with a branch for each split, or as a table and one loop."""

from collections.abc import Iterator

import numpy as np

from kilonet.graph.ops.trees import Ensemble

# At most about so many bytes, on any 32-bit core.
BYTES_PER_SPLIT, BYTES_PER_VALUE = 18, 10
LOOP_BYTES = 400
MOST_UNROLLED = 4  # values in a leaf of the table
# Longer code would outgrow a flash cache, and deeper code what compilers will nest.
MOST_CODE_BYTES, DEEPEST_CODE = 64 << 10, 40


def is_code(trees: Ensemble, optimize: str) -> bool:
    fits = _code_bytes(trees) <= MOST_CODE_BYTES and trees.forest.depths.max() <= DEEPEST_CODE
    return optimize == "speed" and bool(fits)


def flash_bytes(trees: Ensemble, optimize: str) -> int:
    """An estimate on the high side, which needs no compiler."""
    return _code_bytes(trees) if is_code(trees, optimize) else trees.table.size + LOOP_BYTES


def _code_bytes(trees: Ensemble) -> int:
    values = int(np.count_nonzero(trees.added))
    return BYTES_PER_SPLIT * len(trees.thresholds) + BYTES_PER_VALUE * values


def branches(trees: Ensemble, reading: str) -> str:
    """C statements. `reading` has a place for an input's number, and gives its bits."""
    forest, count = trees.forest, len(trees.thresholds)
    children, features = forest.children.tolist(), forest.features.tolist()

    def lines(node: int, indent: str) -> Iterator[str]:
        if node >= count:
            for output, value in enumerate(trees.added[node - count].tolist()):
                if value:
                    yield f"{indent}sum{output} {'+' if value > 0 else '-'}= {abs(value)};"
            return
        bits, is_unsigned = compared_bits(trees.thresholds[node])
        value, remark = reading.format(features[node]), f"/* above {trees.thresholds[node]!s} */"
        test = f"(uint32_t){value} < 0x{bits:08X}u" if is_unsigned else f"{value} > {bits}"
        yield f"{indent}if ({test}) {{ {remark}"
        yield from lines(children[node][1], indent + "  ")
        yield f"{indent}}} else {{"
        yield from lines(children[node][0], indent + "  ")
        yield f"{indent}}}"

    return "\n".join(line for root in forest.roots.tolist() for line in lines(root, "    "))


def compared_bits(limit: np.float32 | np.int64) -> tuple[int, bool]:
    """The number that stands for a limit, and whether bits order backwards and unsigned around it.

    Floats order as their bits do from 0 up, and every negative one lies below those as an int32.
    Among negative floats, the larger has the smaller bits, and so has every positive one.
    """
    if isinstance(limit, np.float32):
        return int(limit.view(np.uint32)), bool(np.signbit(limit))
    return int(limit), False
