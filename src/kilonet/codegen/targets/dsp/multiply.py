"""The heart of a convolution: tiles of a few positions by a few channels, summed in registers.

A word of weights serves two channels and two inputs. Each half holds 256 a + b, so one SMLAD takes
it as it is, and a second takes b alone after one SXTB16. KN_SPLIT parts the two sums at the end.
That needs a's sum to fit 24 bits; where it might not, a gets an SXTB16 of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from kilonet.codegen.targets.dsp.requantize import requantize
from kilonet.codegen.targets.dsp.widen import Widener
from kilonet.codegen.targets.functions import Thumb2, reach
from kilonet.codegen.targets.schedule import REGISTERS, STACK, Block, Operand, word_at
from kilonet.graph.fixed_point import Requantizer

X, WEIGHTS = 0, 1  # registers
# Stack slots. A layer with one multiplier keeps its constants in the last two.
OUT, TABLE, TABLE_END, TILES, X_SLOT, TWICE, POWER = range(0, 28, 4)
BUFFER = 32
GROUP_LOOP = 7  # a label that no other loop gets

# What a word of the table holds, and for which of a group's channels: "bias", "twice" or "power";
# "step", which leads to the next group's outputs; or the number of a pair of inputs.
Word = tuple[str | int, int]


class Source(Enum):
    STRIP = "16-bit values, which the caller has widened"
    # With sp as their pointer, one more register is free, and loads come in larger bunches.
    STACK = "bytes, widened onto the stack a tile at a time"
    BYTES = "bytes, widened as they are used"


@dataclass(frozen=True)
class Product:
    """What all the functions of one layer share, and so the layout of its table."""

    source: Source
    pairs: int  # of inputs, for one output
    channels: int
    group: int  # channels in a tile
    input_pitch: int  # values from one position to the next
    output_pitch: int
    is_packed: bool
    has_one_multiplier: bool
    requantizer: Requantizer

    @property
    def groups(self) -> int:
        return -(-self.channels // self.group)

    @property
    def steps_back(self) -> bool:
        """The last group then overlaps the one before it."""
        return self.groups > 1 and self.channels % self.group > 0

    @property
    def pair_order(self) -> range:
        """The stack is walked downwards, so that no value ever lies under sp."""
        return range(self.pairs)[:: -1 if self.source is Source.STACK else 1]

    @property
    def words(self) -> list[Word]:
        """Of one group, in the order of use."""
        each = range(self.group)
        words: list[Word] = [("bias", channel) for channel in each]
        words += [(pair, channel) for pair in self.pair_order for channel in each[::2]]
        if not self.has_one_multiplier:
            words += [(kind, channel) for channel in each for kind in ("twice", "power")]
        return [*words, ("step", 0)] if self.steps_back else words


def multiply(product: Product, positions: int, unroll: int) -> Thumb2:
    """A function of x, the table, y and a count of tiles. Its cycles are those of one tile."""
    return _Writer(product, positions, unroll).write()


class _Writer:
    def __init__(self, product: Product, positions: int, unroll: int) -> None:
        self.product, self.positions, self.code = product, positions, Thumb2()
        self.offsets = {word: 4 * at for at, word in enumerate(product.words)}
        self.on_stack = product.source is Source.STACK
        taken = {WEIGHTS} if self.on_stack else {WEIGHTS, X}
        self.registers = [each for each in REGISTERS if each not in taken]
        # A step is a pair of inputs, or two pairs where they come from one word of bytes.
        self.step_pairs = 2 if product.source is Source.BYTES else 1
        steps = product.pairs // self.step_pairs
        self.turns, self.unroll = _turns(steps, unroll)
        self.head = steps - self.turns * self.unroll
        self.passed = 0  # bytes of the group's words that the pointer has moved over
        self.sums: dict[tuple[int, int], Operand] = {}  # by position and channel

    def write(self) -> Thumb2:
        code, product = self.code, self.product
        buffer = 4 * product.pairs * self.positions if self.on_stack else 0
        with code.frame(BUFFER + buffer):
            self._enter()
            entering = code.cycles
            with code.turning(1, "COUNT_DOWN_IN", 3, TILES, cycles=3):
                code.add("STORE", 3, STACK, TILES, size=2)
                self._tile()
            tile = code.cycles - entering
        code.cycles = tile
        return code

    def _enter(self) -> None:
        code, product = self.code, self.product
        code.add("STORE", 2, STACK, OUT, size=2)
        if self.on_stack:
            code.add("STORE", X, STACK, X_SLOT, size=2)
        if product.has_one_multiplier:  # they come before the first group
            for offset, slot in enumerate((TWICE, POWER)):
                code.add("LOAD", 2, WEIGHTS, 4 * offset, size=2)
                code.add("STORE", 2, STACK, slot, size=2)
            code.bump(WEIGHTS, 8)
        code.add("STORE", WEIGHTS, STACK, TABLE, size=2)
        code.bump(WEIGHTS, 4 * len(self.offsets) * product.groups, 2)
        code.add("STORE", WEIGHTS, STACK, TABLE_END, size=2)

    def _tile(self) -> None:
        code, product = self.code, self.product
        if self.on_stack:
            self._widen()
        elif self.turns and not self._has_counter:
            code.add("FORWARD", 2, X, reach(4 * self.unroll * self.turns))
            code.add("STORE", 2, STACK, X_SLOT, size=2)
        code.add("LOAD", WEIGHTS, STACK, TABLE, cycles=2, size=2)
        end = word_at(STACK, TABLE_END)
        code.add("LABEL", GROUP_LOOP, cycles=0, size=0)
        with code.repeated(product.groups):
            block = self._sum()
            self._store(block)
            block.add("UNTIL", WEIGHTS, end, GROUP_LOOP, cycles=3, size=6)
            block.write(code)
        code.add("LOAD", 2, STACK, OUT, cycles=2, size=2)
        written = product.channels if product.steps_back else product.groups * product.group
        code.bump(2, self.positions * product.output_pitch - written, 3)
        code.add("STORE", 2, STACK, OUT, size=2)
        if not self.on_stack:
            size = 2 if product.source is Source.STRIP else 1
            code.bump(X, size * self.positions * product.input_pitch, 3)

    def _widen(self) -> None:
        code, words = self.code, self.positions * self.product.pairs // 2
        code.add("LOAD", X, STACK, X_SLOT, cycles=2, size=2)
        code.add("FORWARD", WEIGHTS, STACK, BUFFER)
        widener = Widener(X, WEIGHTS, REGISTERS[3:], by_words=True)
        moved, _ = widener.copy_row(code, words, 4, min(self.unroll or 8, 8), 2)
        code.bump(X, 4 * words - moved)
        code.add("STORE", X, STACK, X_SLOT, size=2)

    @property
    def _has_counter(self) -> bool:
        """Whether a register is left for it."""
        operands = self.positions * self.step_pairs + 1 + (not self.product.is_packed)
        return self.positions * self.product.group + operands < len(self.registers)

    def _sum(self) -> Block:
        """The first steps stand before the loop, and start from the biases."""
        code, block = self.code, Block(self.registers)
        self._steps(block, range(self.head))
        if not self.turns:
            return block
        sums = list(self.sums.values())
        block.write(code, sums)
        spare = min(set(self.registers) - {each.register for each in sums})
        registers, travel = self.registers, 4 * self.unroll
        if self.on_stack:
            code.sunk_bytes = self.turns * travel
            code.set(spare, self.turns)
            loop = code.turning(self.turns, "COUNT_DOWN_IN", spare, 0, cycles=3)
        elif self._has_counter:
            counter = max(set(registers) - {each.register for each in sums})
            loop, registers = (
                code.counting(self.turns, counter),
                [r for r in registers if r != counter],
            )
        else:
            loop = code.turning(self.turns, "UNTIL", X, spare, cycles=1)
        turn_bytes = 2 * self.unroll * self.step_pairs * self.product.group
        with loop:
            if self.on_stack:
                code.add("SINK", spare, travel)
            block = Block(registers)
            self._steps(block, range(self.head, self.head + self.unroll), travel)
            block.write(code, sums)
            code.bump(WEIGHTS, turn_bytes)
            if not self.on_stack:
                code.bump(X, travel)
                if not self._has_counter:
                    code.add("LOAD", spare, STACK, X_SLOT, cycles=2, size=2)
        self.passed = self.turns * turn_bytes
        code.bump(
            *((STACK, self.turns * travel) if self.on_stack else (X, -self.turns * travel)), spare
        )
        return Block(self.registers)

    def _steps(self, block: Block, steps: range, sunk: int = 0) -> None:
        product, positions = self.product, range(self.positions)
        for step in steps:
            if product.source is Source.BYTES:
                word = word_at(X, reach(4 * step))
                even, odd = block.new("EVEN", word), block.new("ODD", word)
                self._pair(block, 2 * step, [even])
                self._pair(block, 2 * step + 1, [odd])
                continue
            pair = product.pair_order[step]
            base, start = (STACK, BUFFER + sunk) if self.on_stack else (X, 0)
            offsets = (start + 4 * pair + 2 * at * product.input_pitch for at in positions)
            self._pair(block, pair, [word_at(base, reach(offset)) for offset in offsets])

    def _pair(self, block: Block, pair: int, inputs: Sequence[Operand]) -> None:
        for channel in range(0, self.product.group, 2):
            word = self._word((pair, channel))
            upper = word if self.product.is_packed else block.new("ODD", word)
            self._add(block, channel, upper, inputs)
            block.add("EVEN", word, word)
            self._add(block, channel + 1, word, inputs)

    def _add(self, block: Block, channel: int, weights: Operand, inputs: Sequence[Operand]) -> None:
        bias = None if (0, channel) in self.sums else self._word(("bias", channel))
        for position, x in enumerate(inputs):
            total = self.sums.setdefault((position, channel), Operand())
            block.add("MAC2", total, weights, x, bias or total)

    def _store(self, block: Block) -> None:
        product, positions = self.product, range(self.positions)
        if product.is_packed:
            for (position, channel), total in self.sums.items():
                if channel % 2 == 0:
                    block.add("SPLIT", total, self.sums[position, channel + 1], cycles=2, size=8)
        out, zero = word_at(STACK, OUT), block.new("SET", product.requantizer.zero_point)
        constants = (word_at(STACK, TWICE), word_at(STACK, POWER))
        for channel in range(product.group):
            if not product.has_one_multiplier:
                constants = (self._word(("twice", channel)), self._word(("power", channel)))
            sums = [self.sums[position, channel] for position in positions]
            requantize(block, product.requantizer, sums, (*constants, zero))
            for position, total in enumerate(sums):
                if channel < product.channels:
                    block.add(
                        "STORE_BYTE", total, out, reach(position * product.output_pitch + channel)
                    )
        if product.steps_back:
            block.add("ADD", out, out, self._word(("step", 0)))
        else:
            block.add("FORWARD", out, out, product.group)
        block.add("STORE", out, STACK, OUT, size=2)
        block.add("FORWARD", WEIGHTS, WEIGHTS, reach(4 * len(self.offsets) - self.passed))

    def _word(self, word: Word) -> Operand:
        return word_at(WEIGHTS, reach(self.offsets[word] - self.passed))


def _turns(steps: int, most: int) -> tuple[int, int]:
    """A loop's turns and its steps in each, which leave at least one step to stand before it."""
    if steps <= most + 1:
        return 0, 0
    even = (steps - 1) // -(-(steps - 1) // most)
    unroll = min((most, even), key=lambda each: each + (steps - 1) % each)
    turns = (steps - 1) // unroll
    return (turns, unroll) if turns > 1 else (0, 0)
