"""Copy int8 values to 16 bits, which is what the multiplications take."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from kilonet.codegen.targets.functions import Thumb2, reach
from kilonet.codegen.targets.schedule import REGISTERS, Block, Operand, word_at

WORD_ORDER = (0, 2, 1, 3)  # in which a word's bytes come out
SOURCE, TARGET, ITEMS, COUNT = range(4)
SKIPS = 8, 9  # labels that no loop gets


@dataclass(frozen=True)
class Widener:
    source: int  # the registers that point there
    target: int
    registers: Collection[int]
    by_words: bool

    def copy(self, code: Thumb2, offsets: Iterable[tuple[int, int]]) -> None:
        """A word or a byte for each pair of offsets, which count values."""
        block = Block(self.registers)
        for source, target in offsets:
            if self.by_words:
                word = word_at(self.source, reach(source))
                block.add("STORE", block.new("EVEN", word), self.target, 2 * target)
                block.add("STORE", block.new("ODD", word), self.target, reach(2 * target + 4))
            else:
                byte = Operand(("LOAD_BYTE", self.source, reach(source)))
                block.add("STORE_HALF", byte, self.target, reach(2 * target), size=2)
        block.write(code)

    def copy_row(
        self, code: Thumb2, count: int, step: int, unroll: int, counter: int
    ) -> tuple[int, int]:
        """So many words or bytes, `step` values apart. Returns how far the pointers moved."""
        unit, spare = 4 if self.by_words else 1, min(self.registers)
        turns = count // unroll if count >= 2 * unroll else 0
        if turns:
            with code.counting(turns, counter):
                self.copy(code, ((at * step, at * unit) for at in range(unroll)))
                code.bump(self.source, unroll * step, spare)
                code.bump(self.target, 2 * unroll * unit)
        self.copy(code, ((at * step, at * unit) for at in range(count - turns * unroll)))
        return turns * unroll * step, 2 * turns * unroll * unit


def gather(width: int, source_step: int, target_step: int, unroll: int, usual: int) -> Thumb2:
    """A function that widens r2 items of `width` values. It is priced for the `usual` count."""
    code, unit = Thumb2(), 4 if width % 4 == 0 else 1
    widener = Widener(SOURCE, TARGET, REGISTERS[4:], unit == 4)
    together = max(unroll * unit // width, 1)

    def move_on(items: int, moved: tuple[int, int] = (0, 0)) -> None:
        code.bump(SOURCE, items * source_step - moved[0], COUNT)
        code.bump(TARGET, 2 * items * target_step - moved[1], COUNT)

    with code.frame():
        if together > 1:
            code.add("SKIP_IF_UNDER", ITEMS, together, SKIPS[0], cycles=2)
            with code.turning(usual // together, "WHILE_LEFT", ITEMS, together, cycles=1):
                places = [(item, at) for item in range(together) for at in range(0, width, unit)]
                widener.copy(
                    code, ((i * source_step + at, i * target_step + at) for i, at in places)
                )
                move_on(together)
            code.add("LABEL", SKIPS[0], cycles=0, size=0)
            code.bump(ITEMS, together)
        code.add("SKIP_IF_UNDER", ITEMS, 1, SKIPS[1], cycles=2)
        with code.turning(
            usual % together if together > 1 else usual, "WHILE_LEFT", ITEMS, 1, cycles=1
        ):
            move_on(1, widener.copy_row(code, width // unit, unit, unroll, COUNT))
        code.add("LABEL", SKIPS[1], cycles=0, size=0)
    return code
