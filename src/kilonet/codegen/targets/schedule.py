"""Give registers to straight-line Thumb-2 code, and bunch its loads.

On the Cortex-M4 a load takes two cycles, but only one if it follows another load. So whenever one
is due, as many later ones as there are registers for come with it.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import accumulate

from kilonet.codegen.targets.assembly import Assembly

STACK = 13
REGISTERS = (*range(9), 10, 11, 12, 14)  # r9 may be reserved, and an interrupt may read it


class TooFewRegistersError(Exception):
    pass


@dataclass(eq=False)
class Operand:
    home: tuple[str, int, int] | None = None  # the macro that loads it, a base and an offset
    register: int | None = None


def word_at(base: int, offset: int) -> Operand:
    return Operand(("LOAD", base, offset))


@dataclass(frozen=True)
class _Instruction:
    macro: str
    arguments: tuple[Operand | int, ...]
    cycles: int
    size: int

    @property
    def operands(self) -> list[Operand]:
        return [each for each in self.arguments if isinstance(each, Operand)]


@dataclass
class Block:
    """An operand that has neither a home nor a register is made by its first instruction."""

    registers: Collection[int]  # that it may use
    _instructions: list[_Instruction] = field(default_factory=list)

    def add(self, macro: str, *arguments: Operand | int, cycles: int = 1, size: int = 4) -> None:
        self._instructions.append(_Instruction(macro, arguments, cycles, size))

    def new(self, macro: str, *arguments: Operand | int, cycles: int = 1, size: int = 4) -> Operand:
        """The macro's first argument is its result, which may take a spent operand's register."""
        self.add(macro, result := Operand(), *arguments, cycles=cycles, size=size)
        return result

    def write(self, code: Assembly, kept: Iterable[Operand] = ()) -> None:
        """`kept` operands stay in their registers for the code that follows."""
        instructions, end = self._instructions, len(self._instructions)
        first: dict[Operand, int] = {}
        last: dict[Operand, int] = {}
        for at, instruction in enumerate(instructions):
            for operand in instruction.operands:
                first.setdefault(operand, at)
                last[operand] = at
        last |= dict.fromkeys(kept, end)
        # An instruction reads at time 2i and writes at 2i + 1.
        changes = [0] * (2 * end + 2)
        for operand, until in last.items():
            since = 2 * first[operand] + (not operand.home) if operand.register is None else 0
            changes[since] += 1
            changes[max(2 * until, since) + 1] -= 1
        in_use = list(accumulate(changes))
        if max(in_use) > len(self.registers):
            raise TooFewRegistersError
        free = sorted(set(self.registers) - {operand.register for operand in last})
        waiting = [each for each in first if each.home and each.register is None][::-1]
        for at, instruction in enumerate(instructions):
            follows = False
            while waiting and (follows or first[waiting[-1]] == at):
                meanwhile = slice(2 * at, 2 * first[waiting[-1]])
                if max(in_use[meanwhile], default=0) >= len(self.registers):
                    break
                in_use[meanwhile] = [count + 1 for count in in_use[meanwhile]]
                _load(code, waiting.pop(), free.pop(0), follows)
                follows = True
            spent = {each for each in instruction.operands if last[each] == at}
            made = [each for each in instruction.operands if each.register is None]
            free = sorted([*free, *(each.register for each in spent if each.register is not None)])
            for operand in made:  # the low registers are left for loads, whose code they halve
                operand.register = free.pop()
            numbers = (a.register if isinstance(a, Operand) else a for a in instruction.arguments)
            code.add(instruction.macro, *numbers, cycles=instruction.cycles, size=instruction.size)  # type: ignore[arg-type]


def _load(code: Assembly, operand: Operand, register: int, follows_a_load: bool) -> None:
    assert operand.home
    macro, base, offset = operand.home
    operand.register = register
    is_short = macro == "LOAD" and register < 8 and offset < (1024 if base == STACK else 128)
    code.add(macro, register, base, offset, cycles=2 - follows_a_load, size=2 if is_short else 4)
