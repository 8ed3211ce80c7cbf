"""The tools of a proof, as the user names them."""

import shlex
from dataclasses import dataclass

from kilonet.errors import InputError

DEFAULT_CFLAGS = "-O2"
EMULATORS = ("unicorn", "qemu", "simavr")


@dataclass(frozen=True)
class Toolchain:
    cc: str | None = None  # a gcc or a clang, by name or path; None is zig, or an AVR's gcc
    cflags: str | None = None  # in the place of -O2, and after the chip's own flags
    emulator: str | None = None  # None is the chip's first

    def __post_init__(self) -> None:
        if self.emulator not in (None, *EMULATORS):
            raise InputError(
                f"There is no emulator {self.emulator!r}. Choose one of: {', '.join(EMULATORS)}."
            )

    @property
    def flags(self) -> list[str]:
        try:
            return shlex.split(DEFAULT_CFLAGS if self.cflags is None else self.cflags)
        except ValueError as error:
            raise InputError(f"Cannot read --cflags: {error}. Check its quotes.") from error

    @property
    def link_flags(self) -> list[str]:
        """The flags without any `-x LANGUAGE`, which would make source of the object files."""
        flags = self.flags
        pairs = zip(["", *flags], flags, strict=False)
        return [flag for before, flag in pairs if before != "-x" and not flag.startswith("-x")]


DEFAULT_TOOLCHAIN = Toolchain()
