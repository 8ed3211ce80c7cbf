"""Inline assembly as a list of macro calls, with a running estimate of its cycles and bytes.

The macros, and so the instructions, are in each core's .h files. Planners only choose their order.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

from kilonet.codegen.text import wrapped

TAKEN_BRANCH = 2  # cycles on the M3 and M4, to an immediate address


@dataclass(frozen=True)
class MacroCall:
    macro: str  # without its KN_ prefix; empty for a comment
    arguments: tuple[int | str, ...]


@dataclass
class Assembly:
    steps: list[MacroCall] = field(default_factory=list)
    cycles: float = 0
    size: int = 0
    _repeats: float = 1

    def add(self, macro: str, *arguments: int | str, cycles: float = 1, size: int = 4) -> None:
        self.steps.append(MacroCall(macro, arguments))
        self.cycles += cycles * self._repeats
        self.size += size

    def note(self, text: str) -> None:
        self.steps.append(MacroCall("", (text,)))

    def point(self, register: str, base: str, offset: int) -> None:
        """register = base + offset bytes."""
        if offset == 0:
            self.add("COPY", register, base, size=2)
        elif abs(offset) < 4096:
            self.add("ADVANCE" if offset > 0 else "REWIND", register, base, abs(offset))
        else:
            step = 4096 * (offset // 4096)
            self.add("LEAP", register, base, step)
            self.point(register, register, offset - step)

    @contextmanager
    def repeated(self, times: float) -> Iterator[None]:
        """What is added inside runs this many times."""
        outside = self._repeats
        self._repeats *= times
        yield
        self._repeats = outside

    @contextmanager
    def loop(self, times: int, label: int, pointer: str, stride: int) -> Iterator[None]:
        """Repeat a body that moves `pointer` on by `stride` bytes. The carry flag survives."""
        if times == 1:
            yield
            return
        self.point("end", pointer, times * stride)
        self.add("LABEL", label, cycles=0, size=0)
        with self.repeated(times):
            yield
            self.add("UNTIL_END", pointer, label, cycles=1 + TAKEN_BRANCH, size=6)


def render_steps(steps: list[MacroCall], indent: int = 8) -> str:
    lines: list[str] = []
    calls: list[str] = []
    for step in [*steps, MacroCall("", ())]:
        if step.macro:
            calls.append(f"KN_{step.macro}({', '.join(map(str, step.arguments))})")
            continue
        if calls:
            lines.append(wrapped(calls, indent))
            calls = []
        lines += [f"{' ' * indent}/* {text} */" for text in step.arguments]
    return "\n".join(lines)


@cache
def _macros(*kernel_files: str) -> dict[str, str]:
    """Each paragraph of a kernel file defines one macro."""
    folder = files("kilonet.codegen.targets")
    paragraphs = [p for name in kernel_files for p in (folder / name).read_text().split("\n\n")]
    return {m[1]: p.strip() for p in paragraphs if (m := re.search(r"#define KN_(\w+)", p))}


def macros_used(steps: list[MacroCall], *kernel_files: str) -> dict[str, str]:
    """The definitions that these steps need, by name."""
    used = {step.macro for step in steps}
    return {name: text for name, text in _macros(*kernel_files).items() if name in used}


def registers_used(steps: list[MacroCall], *kernel_files: str) -> set[str]:
    """The named operands that these steps touch, directly or as arguments."""
    definitions = "".join(macros_used(steps, *kernel_files).values())
    passed = {a for step in steps if step.macro for a in step.arguments if isinstance(a, str)}
    return set(re.findall(r"%\[(\w+)\]", definitions)) | passed
