"""Thumb-2 functions that are one asm statement: their loops, and their place in the C."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from kilonet.codegen.targets.assembly import TAKEN_BRANCH, Assembly, macros_used, render_steps
from kilonet.codegen.targets.schedule import STACK, TooFewRegistersError

MACRO_FILES = ("dsp/flow.h", "dsp/arithmetic.h", "vfp/conv.h")
LONGEST_OFFSET = 4095
SAVED_BYTES = 32  # what KN_ENTER pushes


class OutOfReachError(Exception):
    """An offset is more than an instruction can hold."""


def reach(offset: int) -> int:
    if not 0 <= offset <= LONGEST_OFFSET:
        raise OutOfReachError
    return offset


class Priced(Protocol):
    @property
    def cycles(self) -> float: ...
    @property
    def size(self) -> int: ...


P = TypeVar("P", bound=Priced)


def cheapest(makers: Iterable[Callable[[], P]], byte_price: float) -> P | None:
    """Of those that the registers and the offsets allow."""
    made = []
    for make in makers:
        with suppress(TooFewRegistersError, OutOfReachError):
            made.append(make())
    return min(made, key=lambda each: each.cycles + byte_price * each.size, default=None)


@dataclass
class Thumb2(Assembly):
    """It gets r0 to r3 as arguments. It saves what it uses, so it builds under any flags."""

    frame_bytes: int = 0
    sunk_bytes: int = 0  # how far a loop moves the stack pointer below the frame
    _depth: int = 0

    @property
    def stack_bytes(self) -> int:
        return SAVED_BYTES + self.frame_bytes + self.sunk_bytes

    @contextmanager
    def frame(self, size: int = 0) -> Iterator[None]:
        """With so many bytes of stack."""
        self.add("ENTER", cycles=9)
        self.frame_bytes = size + -size % 8
        self.bump(STACK, -self.frame_bytes)
        yield
        self.bump(STACK, self.frame_bytes)
        self.add("LEAVE", cycles=9)

    def bump(self, register: int, amount: int, spare: int | None = None) -> None:
        """Past an instruction's reach it needs a `spare` register."""
        if abs(amount) > LONGEST_OFFSET:
            if spare is None:
                raise OutOfReachError
            self.set(spare, amount)
            self.add("ADD", register, register, spare)
        elif amount:
            self.add("FORWARD" if amount > 0 else "BACK", register, register, abs(amount))

    def set(self, register: int, value: int) -> None:
        if -256 <= value < 256:
            self.add("SET", register, value)
        else:
            self.add("SET_WIDE", register, value & 0xFFFF, value >> 16 & 0xFFFF, cycles=2, size=8)

    @contextmanager
    def turning(self, times: float, closing: str, *arguments: int, cycles: int) -> Iterator[None]:
        """A loop that the macro `closing` ends. It gets the label after its other arguments."""
        self._depth += 1
        self.add("LABEL", self._depth, cycles=0, size=0)
        with self.repeated(times):
            yield
            self.add(closing, *arguments, self._depth, cycles=cycles + TAKEN_BRANCH, size=6)
        self._depth -= 1

    @contextmanager
    def counting(self, times: int, register: int) -> Iterator[None]:
        if times == 1:
            yield
            return
        self.set(register, times)
        with self.turning(times, "COUNT_DOWN", register, cycles=1):
            yield

    @contextmanager
    def counting_in(self, times: int, slot: int, spare: int) -> Iterator[None]:
        """The count is on the stack, and passes through a register that is free at either end."""
        if times == 1:
            yield
            return
        self.set(spare, times)
        with self.turning(times, "COUNT_DOWN_IN", spare, slot, cycles=3):
            self.add("STORE", spare, STACK, slot, size=2)
            yield


@dataclass
class AssemblyFunctions:
    """Those that the C has so far. Layers whose code is the same share one."""

    names: dict[str, str] = field(default_factory=dict)  # by their text
    macros: dict[str, str] = field(default_factory=dict)

    def name_of(self, code: Assembly, new_name: str) -> str:
        self.macros |= macros_used(code.steps, *MACRO_FILES)
        return self.names.setdefault(render_steps(code.steps), new_name)

    @staticmethod
    def text_of(code: Assembly) -> str:
        return render_steps(code.steps)
