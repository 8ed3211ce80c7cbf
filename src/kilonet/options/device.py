"""The options that say for which chip the C is built, with what, and where it goes."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from kilonet.errors import InputError
from kilonet.options import grammar
from kilonet.options.clock import megahertz
from kilonet.options.declare import option
from kilonet.options.flags import split_flags

DEFAULT_CHIP, DEFAULT_OPTIMIZE, DEFAULT_CFLAGS = "cortex-m4f", "speed", "-O2"
PRECISIONS = ("float32", "int8")
OPTIMIZE_GOALS = ("speed", "size")
EMULATORS = ("unicorn", "qemu", "simavr")


@dataclass(frozen=True)
class Budget:
    flash_bytes: int | None = option(
        "A budget in bytes, such as 900 or 2k.",
        "SIZE",
        flag="max-flash",
        parse=partial(grammar.amount, "--max-flash", 1024),
    )
    ram_bytes: int | None = option(
        "A budget for static data and stack.",
        "SIZE",
        flag="max-ram",
        parse=partial(grammar.amount, "--max-ram", 1024),
    )
    cycles: int | None = option(
        "A budget in modelled cycles, for the slowest call.",
        "N",
        flag="max-cycles",
        parse=partial(grammar.amount, "--max-cycles", 1000),
    )

    def __bool__(self) -> bool:
        return any(limit is not None for limit in vars(self).values())


@dataclass(frozen=True)
class Device:
    """What `export` is not given stays as it was."""

    chip: str | None = option(f"The chip to prove it on. [default: {DEFAULT_CHIP}]", "CHIP")
    precision: str | None = option(
        "[default: train takes int8 without an FPU, or if it is as good and clearly cheaper. "
        "export keeps the model's own, but takes int8 without an FPU if given the training logs]",
        "|".join(PRECISIONS),
    )
    optimize: str | None = option(
        f"What the C spares. [default: {DEFAULT_OPTIMIZE}]", "|".join(OPTIMIZE_GOALS)
    )
    portable: bool | None = option("Write C with no assembly at all.")
    budget: Budget = field(default_factory=Budget)
    clock: float | None = option(  # in MHz
        "The chip's clock, such as 80MHz. [default: the part's]", "FREQUENCY", parse=megahertz
    )

    def __post_init__(self) -> None:
        if self.optimize not in (None, *OPTIMIZE_GOALS):
            raise InputError(f"--optimize takes speed or size, not {self.optimize!r}.")
        if self.precision not in (None, *PRECISIONS):
            raise InputError(f"--precision takes float32 or int8, not {self.precision!r}.")


@dataclass(frozen=True)
class Toolchain:
    """The tools of a proof."""

    cc: str | None = option("Your own gcc or clang. [default: zig]", "PROGRAM")
    cflags: str | None = option(f"Your own flags. [default: {DEFAULT_CFLAGS}]", "FLAGS")
    emulator: str | None = option("What runs the C. [default: unicorn]", "unicorn|qemu")

    def __post_init__(self) -> None:
        if self.emulator not in (None, *EMULATORS):
            raise InputError(
                f"There is no emulator {self.emulator!r}. Choose one of: {', '.join(EMULATORS)}."
            )

    @property
    def flags(self) -> list[str]:
        """They come after the chip's own."""
        return split_flags(DEFAULT_CFLAGS if self.cflags is None else self.cflags)

    @property
    def link_flags(self) -> list[str]:
        """The flags without any `-x LANGUAGE`, which would make source of the object files."""
        flags = self.flags
        pairs = zip(["", *flags], flags, strict=False)
        return [flag for before, flag in pairs if before != "-x" and not flag.startswith("-x")]


DEFAULT_TOOLCHAIN = Toolchain()


@dataclass(frozen=True)
class Output:
    name: str | None = option("The C's prefix and file name.", "NAME")
    out: Path | None = option("Where to write. [default: build/NAME]", "DIR")
    formats: tuple[str, ...] = option(
        "Also write: arduino, cmake, platformio, esp-idf, zephyr, onnx or harness. Repeatable.",
        "FORMAT",
        default=(),
        flag="format",
    )
    adapt: bool | None = option("Also write the functions that learn on the device.")
