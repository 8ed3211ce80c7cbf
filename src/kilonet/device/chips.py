"""The chips that kilonet builds for. A new chip is one record."""

from dataclasses import dataclass, replace

from unicorn import arm_const as arm
from unicorn import riscv_const as riscv

from kilonet.device.architectures import RV32, THUMB, Architecture
from kilonet.device.cycles import CORTEX_M0, CORTEX_M0_PLUS, CORTEX_M3, CORTEX_M4, Timing
from kilonet.errors import InputError

KIB, MIB = 1 << 10, 1 << 20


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
EMULATED_MEMORY = Memory(0x08000000, 64 * MIB, 0x20000000, 64 * MIB)


@dataclass(frozen=True)
class Board:
    """A machine that QEMU emulates."""

    program: str
    machine: str
    memory: Memory
    port: str = "port_cortex_m.c.j2"  # the template with its start-up code
    options: tuple[str, ...] = ()
    package: str = "qemu-system-arm"  # Debian's


@dataclass(frozen=True)
class Part:
    """The limits of something that can be bought."""

    flash_bytes: int
    ram_bytes: int
    megahertz: int | None = None  # None where the board decides


@dataclass(frozen=True)
class Chip:
    name: str
    core: Core | None = None  # None on an AVR, and on the host
    board: Board | None = None
    has_fpu: bool = False
    gcc: str = ""  # the usual name of its gcc
    gcc_flags: tuple[str, ...] = ()
    clang_flags: tuple[str, ...] = ()
    zig_flags: tuple[str, ...] = ()
    is_avr: bool = False  # only its gcc builds for it, and simavr runs it
    part: Part | None = None
    kernels: tuple[str, ...] = ()  # the tuned C that runs on it, by its name in codegen/cores/

    @property
    def emulators(self) -> tuple[str, ...]:
        """The first is the default. The host needs none."""
        if self.is_avr:
            return ("simavr",)
        return ("unicorn", "qemu") if self.core else ()


def _cortex_m(
    name: str, core: Core, machine: str, memory: Memory, fpu: str = "", zig_fpu: str = ""
) -> Chip:
    cpu = name.removesuffix("f")
    floats = (f"-mfpu={fpu}", "-mfloat-abi=hard") if fpu else ("-mfloat-abi=soft",)
    flags = ("-mthumb", f"-mcpu={cpu}", *floats)
    return Chip(
        name,
        core,
        Board("qemu-system-arm", machine, memory),
        has_fpu=bool(fpu),
        kernels=("vfp", "dsp") if fpu else ("thumb1",) if name.startswith("cortex-m0") else (),
        gcc="arm-none-eabi-gcc",
        gcc_flags=flags,
        clang_flags=("--target=arm-none-eabi", *flags),
        zig_flags=(
            *("-target", "thumb-freestanding-eabihf" if fpu else "thumb-freestanding-eabi"),
            f"-mcpu={cpu.replace('-', '_')}{zig_fpu}",
        ),
    )


_MICROBIT = Memory(0, 256 * KIB, 0x20000000, 16 * KIB)
_MPS2 = Memory(0, 4 * MIB, 0x20000000, 4 * MIB)
_RV32_FLAGS = ("-march=rv32imc", "-mabi=ilp32", "-ffreestanding")

M0 = _cortex_m("cortex-m0", Core(THUMB, arm.UC_CPU_ARM_CORTEX_M0, CORTEX_M0), "microbit", _MICROBIT)
M0_PLUS = _cortex_m(
    "cortex-m0plus", Core(THUMB, arm.UC_CPU_ARM_CORTEX_M0, CORTEX_M0_PLUS), "microbit", _MICROBIT
)
M3 = _cortex_m("cortex-m3", Core(THUMB, arm.UC_CPU_ARM_CORTEX_M3, CORTEX_M3), "mps2-an385", _MPS2)
M4F = _cortex_m(
    "cortex-m4f",
    Core(THUMB, arm.UC_CPU_ARM_CORTEX_M4, CORTEX_M4),
    "netduinoplus2",
    Memory(0x08000000, MIB, 0x20000000, 128 * KIB),
    fpu="fpv4-sp-d16",
    zig_fpu="+vfp4d16sp",
)
M7 = _cortex_m(
    "cortex-m7",
    Core(THUMB, arm.UC_CPU_ARM_CORTEX_M7),
    "mps2-an500",
    _MPS2,
    fpu="fpv5-sp-d16",
    zig_fpu="+fp_armv8d16sp",
)
M33 = _cortex_m(
    "cortex-m33",
    Core(THUMB, arm.UC_CPU_ARM_CORTEX_M33),
    "mps2-an505",
    Memory(0x10000000, 4 * MIB, 0x38000000, 2 * MIB),  # the secure addresses, where it boots
    fpu="fpv5-sp-d16",
    zig_fpu="+dsp+fp_armv8d16sp",
)
RV32IMC = Chip(
    "rv32imc",
    Core(RV32, riscv.UC_CPU_RISCV32_SIFIVE_E31),
    Board(
        "qemu-system-riscv32",
        "virt",
        Memory(0x80000000, 16 * MIB, 0x81000000, 16 * MIB),
        "port_riscv.c.j2",
        options=("-bios", "none"),
        package="qemu-system-misc",
    ),
    gcc="riscv64-unknown-elf-gcc",
    gcc_flags=_RV32_FLAGS,
    clang_flags=("--target=riscv32-unknown-elf", *_RV32_FLAGS),
    zig_flags=("-target", "riscv32-freestanding-none", "-mcpu=generic_rv32+m+c"),
)
ATMEGA328P = Chip(
    "atmega328p",
    gcc="avr-gcc",
    gcc_flags=("-mmcu=atmega328p",),
    is_avr=True,
    kernels=("avr",),
    part=Part(32 * KIB, 2 * KIB),
)

CHIPS = (
    *(M0, M0_PLUS, M3, M4F, M7, M33, RV32IMC, ATMEGA328P),
    replace(M4F, name="stm32f407", part=Part(MIB, 128 * KIB, 168)),
    replace(M3, name="stm32f103", part=Part(64 * KIB, 20 * KIB, 72)),
    replace(M0_PLUS, name="rp2040", part=Part(2 * MIB, 264 * KIB, 133)),
    replace(M4F, name="nrf52840", part=Part(MIB, 256 * KIB, 64)),
    replace(RV32IMC, name="esp32c3", part=Part(4 * MIB, 320 * KIB, 160)),
    replace(ATMEGA328P, name="uno", part=Part(32 * KIB - 512, 2 * KIB, 16)),  # less the bootloader
    Chip("host", has_fpu=True, gcc="gcc"),
)


def find_chip(name: str) -> Chip:
    for chip in CHIPS:
        if chip.name == name.lower():
            return chip
    known = ", ".join(chip.name for chip in CHIPS)
    raise InputError(f"There is no chip {name!r}. Choose one of: {known}.")
