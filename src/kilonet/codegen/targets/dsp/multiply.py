"""The heart of a convolution: tiles of a few positions by a few channels, summed in registers.

A word of weights serves two channels and two inputs. Each half holds 256 a + b, so one SMLAD takes
it as it is, and a second takes b alone after one SXTB16. KN_SPLIT parts the two sums at the end.
That needs a's sum to fit 24 bits; where it might not, a gets an SXTB16 of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from kilonet.codegen.targets.dsp.requantize import constants, requantize
from kilonet.codegen.targets.dsp.widen import Widener
from kilonet.codegen.targets.functions import Thumb2, reach
from kilonet.codegen.targets.schedule import REGISTERS, STACK, Block, Operand, word_at
from kilonet.graph.arrays import Integers
from kilonet.graph.fixed_point import Requantizer
from kilonet.graph.ops.wide import WIDE_BITS

X, WEIGHTS = 0, 1  # registers
# Stack slots. A layer with one multiplier keeps its constants in the last two.
OUT, TABLE, TABLE_END, TILES, X_SLOT, TWICE, POWER = range(0, 28, 4)
BUFFER = 32
GROUP_LOOP = 7  # a label that no other loop gets

# What a word of the table holds, and for which of a group's channels: "bias", "twice", "power" or
# "shift"; "step", which leads to the next group's outputs; or the number of a pair of inputs.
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
    requantizer: Requantizer | None = None  # None for wide outputs, which only a shift scales
    # If so, a step takes all the pairs that lie one position apart. Each word of inputs is then
    # loaded once, and passes from one position of the tile to the one before.
    is_chained: bool = False
    has_smlad: bool = True  # if not, it loads each value of a strip by itself, and is not packed

    @property
    def has_one_multiplier(self) -> bool:
        return bool(self.requantizer and self.requantizer.multiplier.is_uniform)

    @property
    def output_bytes(self) -> int:
        return 1 if self.requantizer else 2

    @property
    def groups(self) -> int:
        return -(-self.channels // self.group)

    @property
    def steps_back(self) -> bool:
        """The last group then overlaps the one before it."""
        return self.groups > 1 and self.channels % self.group > 0

    @property
    def steps(self) -> list[range]:
        """The pairs of each, in order. Only the first may have another length."""
        if self.is_chained:
            apart = self.input_pitch // 2
            even = self.pairs - self.pairs % apart
            chains = [range(first, even, apart) for first in range(apart)]
            return [each for each in (range(even, self.pairs), *chains) if each]
        size = 2 if self.source is Source.BYTES else 1  # a word of bytes holds two pairs
        steps = [range(first, first + size) for first in range(0, self.pairs, size)]
        # The stack is walked downwards, so that no value ever lies under sp.
        return steps[::-1] if self.source is Source.STACK else steps

    @property
    def words(self) -> list[Word]:
        """Of one group, in the order of use."""
        each = range(self.group)
        words: list[Word] = [("bias", channel) for channel in each]
        words += [(pair, channel) for step in self.steps for pair in step for channel in each[::2]]
        if not self.has_one_multiplier:
            kinds = ("twice", "power") if self.requantizer else ("shift",)
            words += [(kind, channel) for channel in each for kind in kinds]
        return [*words, ("step", 0)] if self.steps_back else words

    def table(
        self, weights: Integers, biases: Integers, shifts: Integers | None = None
    ) -> Integers:
        """(words,) as 32 bits hold them. `weights` is (2 * pairs, channels)."""
        starts = np.arange(self.groups) * self.group
        if self.steps_back:
            starts = np.minimum(starts, self.channels - self.group)
        channels = np.minimum(starts[:, None] + np.arange(self.group), self.channels - 1)
        weights, biases = weights[:, channels], biases[channels]
        steps = self.output_bytes * np.diff(starts, append=self.channels)[:, None]
        named, first = {"bias": biases, "step": steps}, []
        if self.is_packed:
            biases[:, ::2] = 256 * biases[:, ::2] + biases[:, 1::2]
        if self.requantizer:
            twice, power = constants(self.requantizer, self.channels)
            named |= {"twice": twice[channels], "power": power[channels]}
            first = [twice[0], power[0]] if self.has_one_multiplier else []
        if shifts is not None:
            named["shift"] = shifts[channels] + 8 * self.is_packed * (
                np.arange(self.group) % 2 == 0
            )
        lower = weights[..., 1::2] if self.is_packed else weights[..., 1::2] & 0xFF
        halves = (256 * weights[..., ::2] + lower) & 0xFFFF
        pairs = halves[::2] | halves[1::2] << 16
        columns = [
            named[kind][:, at] if isinstance(kind, str) else pairs[kind, :, at // 2]
            for kind, at in self.words
        ]
        return np.array([*first, *np.ravel(columns, "F")], np.int64) & 0xFFFFFFFF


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
        self.steps = product.steps
        self.turns, self.unroll = _turns(len(self.steps), unroll)
        self.head = len(self.steps) - self.turns * self.unroll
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
        code.bump(2, product.output_bytes * (self.positions * product.output_pitch - written), 3)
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
        operands = self.positions * (1 + (self.product.source is Source.BYTES))
        operands += 1 + (not self.product.is_packed)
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
        turn_bytes = 2 * self.unroll * len(self.steps[-1]) * self.product.group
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
            base, start = (STACK, BUFFER + sunk) if self.on_stack else (X, 0)
            loaded: dict[int, Operand] = {}
            for pair in self.steps[step]:
                offsets = [start + 4 * pair + 2 * at * product.input_pitch for at in positions]
                if product.has_smlad:
                    words = [loaded.setdefault(at, word_at(base, reach(at))) for at in offsets]
                    self._pair(block, pair, words)
                else:
                    self._one_by_one(block, pair, offsets)

    def _one_by_one(self, block: Block, pair: int, offsets: Sequence[int]) -> None:
        for half in (0, 2):
            inputs = [Operand(("LOAD_SIGNED_HALF", X, reach(at + half))) for at in offsets]
            for channel in range(self.product.group):
                word = self.offsets[pair, channel - channel % 2] - self.passed
                weight = Operand(("LOAD_BYTE", WEIGHTS, reach(word + half + 1 - channel % 2)))
                self._add(block, channel, weight, inputs)

    def _pair(self, block: Block, pair: int, inputs: Sequence[Operand]) -> None:
        for channel in range(0, self.product.group, 2):
            word = self._word((pair, channel))
            upper = word if self.product.is_packed else block.new("ODD", word)
            self._add(block, channel, upper, inputs)
            block.add("EVEN", word, word)
            self._add(block, channel + 1, word, inputs)

    def _add(self, block: Block, channel: int, weights: Operand, inputs: Sequence[Operand]) -> None:
        bias = None if (0, channel) in self.sums else self._word(("bias", channel))
        macro, cycles = ("MAC2", 1) if self.product.has_smlad else ("MAC", 2)
        for position, x in enumerate(inputs):
            total = self.sums.setdefault((position, channel), Operand())
            block.add(macro, total, weights, x, bias or total, cycles=cycles)

    def _store(self, block: Block) -> None:
        product, out = self.product, word_at(STACK, OUT)
        if product.requantizer:
            self._store_bytes(block, out, product.requantizer)
        else:
            self._store_halves(block, out)
        if product.steps_back:
            block.add("ADD", out, out, self._word(("step", 0)))
        else:
            block.add("FORWARD", out, out, product.output_bytes * product.group)
        block.add("STORE", out, STACK, OUT, size=2)
        block.add("FORWARD", WEIGHTS, WEIGHTS, reach(4 * len(self.offsets) - self.passed))

    def _store_halves(self, block: Block, out: Operand) -> None:
        """A packed sum is still 256 times too large, which its shift makes up for."""
        product = self.product
        for channel in range(min(product.group, product.channels)):
            shift = self._word(("shift", channel))
            for position in range(self.positions):
                total, place = (
                    self.sums[position, channel],
                    position * product.output_pitch + channel,
                )
                if product.is_packed and channel % 2 == 0:
                    block.add("SUBTRACT", total, total, self.sums[position, channel + 1])
                block.add("SHIFT_AND_RECTIFY", total, shift, WIDE_BITS, cycles=2, size=8)
                block.add("STORE_HALF", total, out, reach(2 * place))

    def _store_bytes(self, block: Block, out: Operand, requantizer: Requantizer) -> None:
        product, positions = self.product, range(self.positions)
        if product.is_packed:
            for (position, channel), total in self.sums.items():
                if channel % 2 == 0:
                    block.add("SPLIT", total, self.sums[position, channel + 1], cycles=2, size=8)
        zero = block.new("SET", requantizer.zero_point)
        scaling = (word_at(STACK, TWICE), word_at(STACK, POWER))
        for channel in range(product.group):
            if not product.has_one_multiplier:
                scaling = (self._word(("twice", channel)), self._word(("power", channel)))
            sums = [self.sums[position, channel] for position in positions]
            requantize(block, requantizer, sums, (*scaling, zero))
            for position, total in enumerate(sums):
                if channel < product.channels:
                    block.add(
                        "STORE_BYTE", total, out, reach(position * product.output_pitch + channel)
                    )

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
