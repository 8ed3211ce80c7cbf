"""The instructions of one float32 layer on Arm's FPU.

A tile of neurons keeps its sums in registers while the weights stream past in the order of use.
Each sum still takes its inputs first to last, so the bits are those of the reference.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from math import ceil, sqrt

from kilonet.codegen.targets.assembly import TAKEN_BRANCH, Assembly

INPUT_LOOP, TILE_LOOP, AFTER_STORE, DONE = 1, 2, 8, 9  # labels; the macros own 4 to 7


class InputPlace(Enum):
    """Where a layer finds its inputs."""

    READINGS = "the caller's readings, centred and guarded on the way"
    MEMORY = "the work array"
    SPARSE = "the work array, skipping what ReLU makes zero"
    REGISTERS = "the sums that the layer before left in registers"


@dataclass(frozen=True)
class Tiling:
    inputs: int
    outputs: int
    source: InputPlace
    tile: int  # neurons summed at once
    unroll: int = 1  # inputs to a turn of the loop
    doubles: bool = False  # applies ReLU to its inputs as h + |h|, so its weights are halved

    @property
    def tiles(self) -> int:
        return ceil(self.outputs / self.tile)

    @property
    def words(self) -> int:
        """The size of the layer's biases and weights."""
        return self.tiles * self.tile * (1 + self.inputs)


def load(code: Assembly, pointer: str, registers: Sequence[int]) -> None:
    _transfer(code, "LOAD", pointer, registers)


def store(code: Assembly, pointer: str, registers: Sequence[int]) -> None:
    _transfer(code, "STORE", pointer, registers)


def _transfer(code: Assembly, macro: str, pointer: str, registers: Sequence[int]) -> None:
    if len(registers) == 1:
        code.add(f"{macro}_ONE", pointer, registers[0], cycles=2)
    else:
        code.add(macro, pointer, registers[0], registers[-1], cycles=1 + len(registers))


def _longest_run(registers: set[int]) -> range:
    best = range(0)
    for start in sorted(r for r in registers if r - 1 not in registers):
        stop = start
        while stop in registers:
            stop += 1
        best = max(best, range(start, stop), key=len)
    return best


def _accumulate(code: Assembly, inputs: range, sums: range, spare: set[int]) -> None:
    """sums += inputs x weights. An input's register joins the spare ones once it is used up."""
    spare = set(spare)
    pending = [(value, total) for value in inputs for total in sums]
    while pending:
        weights = _longest_run(spare)[: len(pending)]
        batch, pending = pending[: len(weights)], pending[len(weights) :]
        load(code, "w", weights)
        # Each add trails its multiply by one, so that no result is needed straight away.
        for index in range(len(batch) + 1):
            if index < len(batch):
                code.add("MUL", weights[index], batch[index][0])
            if index:
                stalls = len(batch) == 1 or (index == len(batch) and len(sums) == 1)
                code.add("ADD", batch[index - 1][1], weights[index - 1], cycles=1 + stalls)
        spare |= {value for value, total in batch if total == sums[-1]}


def _double_relu(code: Assembly, values: range, spare: set[int]) -> None:
    scratch = sorted(spare)
    for start in range(0, len(values), len(scratch)):
        pairs = list(zip(values[start:], scratch, strict=False))
        for value, size in pairs:
            code.add("ABS", size, value)
        for value, size in pairs:
            code.add("ADD", value, size, cycles=1 + (len(pairs) == 1))


def _blocks(count: int, size: int) -> list[tuple[int, int]]:
    """(times, inputs): the loop, then what is left over."""
    return [block for block in ((count // size, size), (1, count % size)) if all(block)]


def _start_guard(code: Assembly, inputs: int, in_one_go: bool) -> tuple[str, str]:
    """Name the pointers to the offsets and the reaches, which head the table."""
    code.add("GUARD_START", size=2)
    if in_one_go:
        return "w", "w"
    code.point("out", "w", 0)
    code.point("count", "w", 4 * inputs)
    code.point("w", "w", 8 * inputs)
    return "out", "count"


def _centre(code: Assembly, values: range, offsets_from: str, reaches_from: str) -> None:
    offsets = range(len(values))
    load(code, "in", values)
    load(code, offsets_from, offsets)
    for value, offset in zip(values, offsets, strict=True):
        code.add("SUB", value, offset)
    for first in values[:-1:2]:
        code.add("GUARD_PAIR", reaches_from, first, first + 1, cycles=8, size=18)
    if len(values) % 2:
        code.add("GUARD_ONE", reaches_from, values[-1], cycles=5, size=14)


def _end_guard(code: Assembly) -> None:
    code.add("GUARD_END", DONE, cycles=2, size=8)


def centre_readings(code: Assembly, inputs: int, unroll: int, to: int) -> None:
    """Centre and guard all the readings into work[to:], for a first layer of several tiles."""
    code.note("Subtract the offsets, and guard.")
    pointers = _start_guard(code, inputs, inputs == unroll)
    code.point("to", "work", 4 * to)
    for times, count in _blocks(inputs, unroll):
        with code.loop(times, INPUT_LOOP, "in", 4 * count):
            values = range(count, 2 * count)
            _centre(code, values, *pointers)
            store(code, "to", values)
    _end_guard(code)


def sum_from_readings(code: Assembly, tiling: Tiling, sums: range) -> None:
    in_one_go = tiling.inputs == tiling.unroll
    pointers = _start_guard(code, tiling.inputs, in_one_go)
    if not in_one_go:
        load(code, "w", sums)
    for times, count in _blocks(tiling.inputs, tiling.unroll):
        with code.loop(times, INPUT_LOOP, "in", 4 * count):
            values = range(sums.start - count, sums.start)
            _centre(code, values, *pointers)
            if in_one_go:
                load(code, "w", sums)
            _accumulate(code, values, sums, set(range(values.start)))
    _end_guard(code)


def sum_from_registers(
    code: Assembly, tiling: Tiling, values: range, sums: range, registers: int
) -> None:
    spare = set(range(registers)) - set(values) - set(sums)
    if tiling.doubles:
        _double_relu(code, values, spare)
    load(code, "w", sums)
    _accumulate(code, values, sums, spare)


def sum_from_memory(code: Assembly, tiling: Tiling, sums: range, start: int) -> None:
    """Sum work[start:]. Several tiles are stored at `out`; a lone one stays in registers."""
    if tiling.source is InputPlace.SPARSE:
        code.point("end", "work", 4 * (start + tiling.inputs))
        code.add("END_MARK", cycles=2, size=6)
    if tiling.tiles > 1:
        code.add("SET", "count", tiling.tiles)
        code.add("LABEL", TILE_LOOP, cycles=0, size=0)
    with code.repeated(tiling.tiles):
        code.point("in", "work", 4 * start)
        load(code, "w", sums)
        (_sparse_tile if tiling.source is InputPlace.SPARSE else _dense_tile)(code, tiling, sums)
        if tiling.tiles > 1:
            if overlap := tiling.tiles * tiling.tile - tiling.outputs:
                code.add("OVERLAP", "count", 4 * overlap, cycles=3, size=8)
            store(code, "out", sums)
            code.add("COUNT_DOWN", "count", TILE_LOOP, cycles=1 + TAKEN_BRANCH)


def _dense_tile(code: Assembly, tiling: Tiling, sums: range) -> None:
    for times, count in _blocks(tiling.inputs, tiling.unroll):
        with code.loop(times, INPUT_LOOP, "in", 4 * count):
            values = range(sums.start - count, sums.start)
            spare = set(range(values.start))
            load(code, "in", values)
            if tiling.doubles:
                _double_relu(code, values, spare)
            _accumulate(code, values, sums, spare)


def _sparse_tile(code: Assembly, tiling: Tiling, sums: range) -> None:
    # Plan for a bad day: half the inputs are positive on average, and here 3 deviations more.
    positive = min(tiling.inputs, tiling.inputs / 2 + 1.5 * sqrt(tiling.inputs))
    value = range(sums.start - 1, sums.start)
    skipping = (6 + TAKEN_BRANCH) * (tiling.inputs - positive) + 6 + 2 * TAKEN_BRANCH
    code.add("NEXT_POSITIVE", value[0], 4 * len(sums), cycles=skipping + positive, size=22)
    with code.repeated(positive):
        _accumulate(code, value, sums, set(range(value.start)))
        code.add("WHILE_POSITIVE", cycles=3 + TAKEN_BRANCH, size=10)


def pick_class(code: Assembly, logits: range) -> None:
    """Leave the index of the first largest logit in `a`, and the logits in y unless it is null."""
    code.note("The logits, if they are wanted, and the largest of them.")
    code.add("SKIP_IF_NULL", "y", AFTER_STORE, cycles=TAKEN_BRANCH, size=2)
    code.add("STORE", "y", logits[0], logits[-1], cycles=0)
    code.add("LABEL", AFTER_STORE, cycles=0, size=0)
    code.add("SET", "a", 0)
    for index in range(1, len(logits) - 1):
        code.add("BETTER", logits[0], logits[index], index, cycles=5, size=16)
    code.add("BETTER_LAST", logits[0], logits[-1], len(logits) - 1, cycles=4, size=12)
