"""The constants of some assembly, as immediates or in a table that r2 points to.

None may lie among the instructions, where `ldr r, =value` would put it. Code that is built with
-mpure-code or -mexecute-only cannot be read, and no macro tells of those flags.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

POINTER = "r2"
WORDS_IN_REACH = 1023  # of one load, and of the addition that moves the pointer past them


@dataclass(frozen=True)
class Constant:
    """Stands for the instruction that gives a register this value."""

    register: str
    value: int

    @property
    def bits(self) -> int:
        return self.value & 0xFFFFFFFF

    @property
    def is_immediate(self) -> bool:
        """Whether one MVN or MOVW gives it."""
        return -256 <= self.value <= 0xFFFF


Line = str | Constant


def with_table(parts: Iterable[list[Line]]) -> tuple[list[str], list[int]]:
    """The code and its table. Every path must enter each part at its first line."""
    code, table, pointed = list[str](), list[int](), 0
    for lines in _joined(parts):
        if words := [bits for bits, _ in _uses(lines).most_common(WORDS_IN_REACH)]:
            code += [f"addw {POINTER}, {POINTER}, #{4 * (len(table) - pointed)}"] if table else []
            pointed = len(table)
        offsets = {bits: 4 * at for at, bits in enumerate(words)}
        table += words
        code += [text for line in lines for text in _instructions(line, offsets)]
    return code, table


def _joined(parts: Iterable[list[Line]]) -> Iterator[list[Line]]:
    """As many parts as can share the words in reach."""
    lines, words = list[Line](), set[int]()
    for part in parts:
        own = set(_uses(part))
        if words and len(words | own) > WORDS_IN_REACH:
            yield lines
            lines, words = [], set()
        lines += part
        words |= own
    yield lines


def _uses(lines: list[Line]) -> Counter[int]:
    return Counter(e.bits for e in lines if isinstance(e, Constant) and not e.is_immediate)


def _instructions(line: Line, offsets: dict[int, int]) -> list[str]:
    """A part with more constants than a load reaches builds its rarest from two halves."""
    if isinstance(line, str):
        return [line]
    register, bits = line.register, line.bits
    if bits in offsets:
        return [f"ldr {register}, [{POINTER}, #{offsets[bits]}]"]
    if line.is_immediate and line.value < 0:
        return [f"mvn {register}, #{~line.value}"]
    upper = [f"movt {register}, #{bits >> 16}"] if bits >> 16 else []
    return [f"movw {register}, #{bits & 0xFFFF}", *upper]
