"""The chips that kilonet builds for. A new chip is one record."""

from dataclasses import dataclass

from unicorn import arm_const as arm

from kilonet.device.architectures import THUMB, Architecture
from kilonet.device.cycles import CORTEX_M4, Timing
from kilonet.errors import InputError


@dataclass(frozen=True)
class Core:
    """A processor that Unicorn emulates."""

    architecture: Architecture
    unicorn_model: int
    timing: Timing | None = None  # None where cycles are not modelled


@dataclass(frozen=True)
class Memory:
    flash_start: int
    flash_bytes: int
    ram_start: int
    ram_bytes: int


# Unicorn's memory, which is larger than any real chip's.
EMULATED_MEMORY = Memory(0x08000000, 64 << 20, 0x20000000, 64 << 20)


@dataclass(frozen=True)
class Board:
    """A machine that QEMU emulates."""

    program: str
    machine: str
    memory: Memory
    port: str = "port_cortex_m.c.j2"  # the template with its start-up code


@dataclass(frozen=True)
class Chip:
    name: str
    core: Core | None = None  # None: the code runs on this computer
    board: Board | None = None
    gcc: str = ""  # the usual name of its gcc
    gcc_flags: tuple[str, ...] = ()
    clang_flags: tuple[str, ...] = ()
    zig_flags: tuple[str, ...] = ()


_M4F_FLAGS = ("-mthumb", "-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard")

CHIPS = (
    Chip(
        name="cortex-m4f",
        core=Core(THUMB, arm.UC_CPU_ARM_CORTEX_M4, CORTEX_M4),
        board=Board(
            "qemu-system-arm", "netduinoplus2", Memory(0x08000000, 1 << 20, 0x20000000, 128 << 10)
        ),
        gcc="arm-none-eabi-gcc",
        gcc_flags=_M4F_FLAGS,
        clang_flags=("--target=arm-none-eabi", *_M4F_FLAGS),
        zig_flags=("-target", "thumb-freestanding-eabihf", "-mcpu=cortex_m4+vfp4d16sp"),
    ),
    Chip(name="host", gcc="gcc"),
)


def find_chip(name: str) -> Chip:
    for chip in CHIPS:
        if chip.name == name.lower():
            return chip
    known = ", ".join(chip.name for chip in CHIPS)
    raise InputError(f"There is no chip {name!r}. Choose one of: {known}.")
