"""One asm statement for a whole integer ReLU network, unrolled as far as the bytes pay."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from kilonet.codegen.ops.dense import TILE, IntegerLayer
from kilonet.codegen.targets.assembly import Assembly, macros_used, render_steps
from kilonet.codegen.targets.target import DenseKernel, DenseLayers
from kilonet.codegen.targets.thumb.multiply import END, IN, SCRATCH, SUMS, TABLE, Multiplier, bump
from kilonet.graph.ops.centre import IntegerCentre
from kilonet.graph.ops.dense import IntegerDense
from kilonet.graph.ops.relu import IntegerRelu

INPUT_LOOP, TILE_LOOP = 1, 2  # labels
NEXT_OUT, LAST_OUT, WORK, RESULT = 0, 4, 8, 12  # stack slots


@dataclass(frozen=True)
class ThumbKernel(DenseKernel):
    core: Multiplier
    text: str
    macros: dict[str, str]


def match(core: Multiplier, run: DenseLayers) -> ThumbKernel | None:
    """For an IntegerCentre, and then layers with ReLU between each two."""
    first, *steps = run.section.steps
    layers = [IntegerLayer(step.op) for step in steps if isinstance(step.op, IntegerDense)]
    shifts = [step.then.shift for step in steps if isinstance(step.then, IntegerRelu)]
    is_chain = len(layers) == len(steps) == len(shifts) + 1 and first.y.start == 0
    if not (isinstance(first.op, IntegerCentre) and is_chain and all(shifts)):
        return None

    def cheapest(choices: list[Assembly]) -> Assembly:
        return min(
            choices, key=lambda choice: choice.cycles + core.thrift * run.byte_price * choice.size
        )

    code = Assembly()
    code.note("Guard and scale the readings.")
    code.add("ENTER")
    code.steps += cheapest([_readings(core, layers[0].inputs, n) for n in (1, 2, 4, 6)]).steps
    core.after_readings(code)
    if run.keeps_fractions:  # the layers then lie apart from the steps, and sums[0] points to them
        code.add("RECALL", TABLE, RESULT)
        code.add("FOLLOW", TABLE)
    for index, (layer, step) in enumerate(zip(layers, steps, strict=True)):
        code.note(f"Layer {index + 1}.")
        out, shift = ((WORK, 2 * step.y.start), shifts[index]) if step.then else ((RESULT, 0), 0)
        choices = [
            _Layer(core, layer, shift, 2 * step.x.start, out, pairs).assemble(split)
            for pairs in range(1, min(layer.pairs, core.most_pairs) + 1)
            for split in (False, True)
        ]
        code.steps += cheapest([c for c in choices if c.size < core.longest_loop]).steps
    code.add("LEAVE")
    macros = macros_used(code.steps, "thumb/integer.h", core.kernel_file)
    return ThumbKernel(core, render_steps(code.steps), macros)


@contextmanager
def _loop(code: Assembly, core: Multiplier, times: int, end: int | None) -> Iterator[None]:
    """Repeat until r0 reaches the register `end`, or else the pointer on the stack."""
    if times == 1:
        yield
        return
    code.add("LABEL", INPUT_LOOP, cycles=0, size=0)
    start = code.size
    with code.repeated(times):
        yield
        if end is None:
            code.add("RECALL", SCRATCH, END, cycles=2, size=2)
        core.until(code, end or SCRATCH, INPUT_LOOP, code.size - start)


def _readings(core: Multiplier, count: int, unroll: int) -> Assembly:
    code = Assembly()
    times, rest = divmod(count, unroll)
    if times > 1:
        code.add("COPY", 4, IN, size=2)
        bump(code, 4, 4 * times * unroll)
        code.add("COPY", core.readings_end, 4, size=2)
    if times:
        with _loop(code, core, times, core.readings_end):
            core.scale_readings(code, unroll)
    core.scale_readings(code, rest)
    return code


@dataclass(frozen=True)
class _Layer:
    core: Multiplier
    layer: IntegerLayer
    shift: int  # of its ReLU
    start: int  # of the inputs in the work array, in bytes
    out: tuple[int, int]  # a stack slot, and an offset from the pointer in it
    pairs: int  # of inputs, to a turn of the inner loop

    @property
    def tile_bytes(self) -> int:
        return TILE * (4 if self.out[0] == RESULT else 2)

    @property
    def turns(self) -> int:
        return self.layer.inputs // (2 * self.pairs)

    def assemble(self, split: bool) -> Assembly:
        """With `split`, a last tile that is not full gets code of its own and skips its padding."""
        code, layer = Assembly(), self.layer
        rest = layer.outputs % TILE if split else 0
        full_tiles = layer.tiles - bool(rest)
        self.core.before_layer(code, layer)
        if self.turns > 1:
            self._point(code, SCRATCH, WORK, self.start + 4 * self.pairs * self.turns)
            if self.core.inputs_end is None:
                code.add("KEEP", SCRATCH, END, size=2)
            else:
                code.add("COPY", self.core.inputs_end, SCRATCH, size=2)
        if full_tiles > 1:
            self._point(code, SCRATCH, *self.out)
            code.add("KEEP", SCRATCH, NEXT_OUT, size=2)
            bump(code, SCRATCH, full_tiles * self.tile_bytes)
            code.add("KEEP", SCRATCH, LAST_OUT, size=2)
            code.add("LABEL", TILE_LOOP, cycles=0, size=0)
            start = code.size
            with code.repeated(full_tiles):
                self._tile(code, TILE, (NEXT_OUT, 0))
                bump(code, IN, self.tile_bytes)
                code.add("KEEP", IN, NEXT_OUT, size=2)
                self._point(code, SCRATCH, LAST_OUT, 0)
                self.core.until(code, SCRATCH, TILE_LOOP, code.size - start)
        elif full_tiles:
            self._tile(code, TILE, self.out)
        if rest:
            self._tile(code, rest, (self.out[0], self.out[1] + full_tiles * self.tile_bytes))
        return code

    def _tile(self, code: Assembly, neurons: int, out: tuple[int, int]) -> None:
        core, layer = self.core, self.layer
        self._point(code, IN, WORK, self.start)
        code.add("BIASES", cycles=5, size=12)
        rest = layer.inputs - 2 * self.pairs * self.turns
        if self.turns:
            with _loop(code, core, self.turns, core.inputs_end):
                core.multiply(code, layer, neurons, 2 * self.pairs)
                if self.turns > 1 or rest:
                    bump(code, IN, 4 * self.pairs)
        core.multiply(code, layer, neurons, rest)
        self._point(code, IN, *out)
        for index, register in enumerate(SUMS[:neurons]):
            if self.out[0] == RESULT:
                code.add("SUM", register, 4 * index)
            else:
                code.add("RELU", register, self.shift, 2 * index, cycles=4, size=16)

    @staticmethod
    def _point(code: Assembly, register: int, slot: int, offset: int) -> None:
        code.add("RECALL", register, slot, cycles=2, size=2)
        bump(code, register, offset)
