"""The chips that kilonet builds for. A new chip is one record."""

import re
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
RETURN_ADDRESS = 0x07000000  # of every call there, apart from that memory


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
    """What a program may use of something that can be bought."""

    flash_bytes: int
    ram_bytes: int
    megahertz: float | None = None  # None where the board decides


@dataclass(frozen=True)
class StandIn:
    """The core that runs the portable C in place of one that kilonet cannot build for."""

    core: str
    architecture: str  # the one that it stands in for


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
    kernels: tuple[str, ...] = ()  # the tuned C that runs on it, by its name in codegen/targets/
    stand_in: StandIn | None = None  # the core, the board and the flags are then the stand-in's
    spellings: str = ""  # a pattern of its other names, in lower case and without punctuation

    @property
    def counts_cycles(self) -> bool:
        return self.is_avr or bool(self.core and self.core.timing)

    @property
    def is_timed(self) -> bool:
        """By its cycles, or else by its instructions."""
        return bool(self.emulators) and not self.stand_in

    @property
    def emulators(self) -> tuple[str, ...]:
        """The first is the default. The host needs none."""
        if self.is_avr:
            return ("simavr",)
        return ("unicorn", "qemu") if self.core else ()


def _cortex_m(
    name: str,
    core: Core,
    machine: str,
    memory: Memory,
    kernels: tuple[str, ...] = (),
    fpu: str = "",
    zig_fpu: str = "",
) -> Chip:
    cpu = name.removesuffix("f")
    floats = (f"-mfpu={fpu}", "-mfloat-abi=hard") if fpu else ("-mfloat-abi=soft",)
    flags = ("-mthumb", f"-mcpu={cpu}", *floats)
    return Chip(
        name,
        core,
        Board("qemu-system-arm", machine, memory),
        has_fpu=bool(fpu),
        kernels=("vfp", *kernels) if fpu else kernels,
        spellings=f"(arm)?(cortex|c)?{name.removeprefix('cortex-')}",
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

M0 = _cortex_m(
    "cortex-m0",
    Core(THUMB, arm.UC_CPU_ARM_CORTEX_M0, CORTEX_M0),
    "microbit",
    _MICROBIT,
    ("thumb1",),
)
M0_PLUS = _cortex_m(
    "cortex-m0plus",
    Core(THUMB, arm.UC_CPU_ARM_CORTEX_M0, CORTEX_M0_PLUS),
    "microbit",
    _MICROBIT,
    ("thumb1",),
)
M3 = _cortex_m(
    "cortex-m3", Core(THUMB, arm.UC_CPU_ARM_CORTEX_M3, CORTEX_M3), "mps2-an385", _MPS2, ("thumb2",)
)
M4 = _cortex_m(
    "cortex-m4",
    Core(THUMB, arm.UC_CPU_ARM_CORTEX_M4, CORTEX_M4),
    "mps2-an386",
    _MPS2,
    ("dsp", "thumb2"),
)
M4F = _cortex_m(
    "cortex-m4f",
    Core(THUMB, arm.UC_CPU_ARM_CORTEX_M4, CORTEX_M4),
    "netduinoplus2",
    Memory(0x08000000, MIB, 0x20000000, 128 * KIB),
    ("dsp", "thumb2"),
    fpu="fpv4-sp-d16",
    zig_fpu="+vfp4d16sp",
)
M7 = _cortex_m(
    "cortex-m7",
    Core(THUMB, arm.UC_CPU_ARM_CORTEX_M7),
    "mps2-an500",
    _MPS2,
    ("dsp", "thumb2"),
    fpu="fpv5-sp-d16",
    zig_fpu="+fp_armv8d16sp",
)
M33 = _cortex_m(
    "cortex-m33",
    Core(THUMB, arm.UC_CPU_ARM_CORTEX_M33),
    "mps2-an505",
    Memory(0x10000000, 4 * MIB, 0x38000000, 2 * MIB),  # the secure addresses, where it boots
    ("dsp", "thumb2"),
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
    spellings="atmega328(p[apm]u)?",
)
# With these, the preprocessor leaves of the C what it would leave on an Xtensa.
_NOT_ARM = ("-DKILONET_PORTABLE", "-U__arm__", "-U__ARM_FEATURE_CLZ")
XTENSA = replace(
    M7,  # like the ESP32's core, it has an FPU that can fuse a multiplication with an addition
    name="xtensa",
    stand_in=StandIn(M7.name, "Xtensa"),
    spellings="(xtensa)?lx[67]",
    kernels=(),
    gcc_flags=(*M7.gcc_flags, *_NOT_ARM),
    clang_flags=(*M7.clang_flags, *_NOT_ARM),
    zig_flags=(*M7.zig_flags, *_NOT_ARM),
)
TARGETS = (
    *(M0, M0_PLUS, M3, M4, M4F, M7, M33, RV32IMC, XTENSA, ATMEGA328P),
    Chip("host", has_fpu=True, gcc="gcc"),
)


def _part(name: str, core: Chip, megahertz: int, flash: int, ram: int, spellings: str = "") -> Chip:
    return replace(core, name=name, part=Part(flash, ram, megahertz), spellings=spellings)


def _stm32(line: str, flash_code: str, *others: str) -> str:
    """As in STM32L476RGT6: the line, the pins, the flash, and then the package and the grade."""
    return "|".join([f"(stm32|nucleo)?{line}([a-z]{flash_code}([a-z][0-9x]?)?q?)?", *others])


_ESP32_APP = 1280 * KIB  # the program's partition in Arduino's default table
# Static data must fit the linker's dram0_0_seg. Arduino's build keeps 0xDB5C bytes of the ESP32's
# for Bluetooth. The S3's is larger than the 320 KiB that Arduino lets a sketch have.
_ESP32_RAM, _ESP32_S3_RAM, _ESP32_C3_RAM = 0x2C200 - 0xDB5C, 320 * KIB, 0x4E710
_ESP32_MODULE = "((wroom|wrover|mini|devkit)[a-z0-9]*)?"
# docs/reference/chips.md says what each figure leaves out.
PARTS = (
    _part("stm32f103", M3, 72, 64 * KIB, 20 * KIB, _stm32("f103", "8", "bluepill")),
    _part("stm32f407", M4F, 168, MIB, 128 * KIB, _stm32("f407", "g")),
    _part("stm32g071", M0_PLUS, 64, 128 * KIB, 36 * KIB, _stm32("g071", "b", "stm32g0")),
    _part("stm32l476", M4F, 80, MIB, 96 * KIB, _stm32("l476", "g", "stm32l4")),
    _part("stm32h743", M7, 480, 2 * MIB, 512 * KIB, _stm32("h743", "i", "stm32h7")),
    _part("stm32u575", M33, 160, 2 * MIB, 768 * KIB, _stm32("u575", "i", "stm32u5")),
    _part("rp2040", M0_PLUS, 133, 2044 * KIB, 256 * KIB, "(raspberrypi|r?pi)?picow?"),
    _part("rp2350", M33, 150, 4088 * KIB, 512 * KIB, "rp2350[ab]|(raspberrypi|r?pi)?pico2w?"),
    _part("nrf52840", M4F, 64, MIB, 256 * KIB, "nrf52840dk"),
    _part(
        "feather-nrf52840",
        M4F,
        64,
        796 * KIB,
        232 * KIB,
        "(adafruit)?feather(nrf)?52840(express|sense)?",
    ),
    _part("nrf5340", M33, 128, MIB, 512 * KIB, "nrf5340dk"),
    _part("samd21", M0_PLUS, 48, 248 * KIB, 32 * KIB, "(at)?samd21([egj]18a?)?|(arduino)?zero"),
    _part("teensy41", M7, 600, 7936 * KIB, 480 * KIB),
    _part("esp32", XTENSA, 240, _ESP32_APP, _ESP32_RAM, f"esp32(dev|{_ESP32_MODULE})"),
    _part("esp32s3", XTENSA, 240, _ESP32_APP, _ESP32_S3_RAM, f"esp32s3{_ESP32_MODULE}"),
    _part("esp32c3", RV32IMC, 160, _ESP32_APP, _ESP32_C3_RAM, f"esp32c3{_ESP32_MODULE}"),
    _part("uno", ATMEGA328P, 16, 32 * KIB - 512, 2 * KIB, "(arduino)?uno(r3|rev3)?"),
)
CHIPS = (*TARGETS, *PARTS)


def find_chip(name: str, megahertz: float | None = None) -> Chip:
    """Case, spaces and punctuation do not count. `megahertz` replaces any clock of its own."""
    plain = re.sub(r"[\s._-]", "", name.lower().replace("+", "plus"))
    for chip in CHIPS:
        if plain == chip.name.replace("-", "") or (plain and re.fullmatch(chip.spellings, plain)):
            return chip if megahertz is None else _clocked(chip, megahertz)
    cores, parts = (", ".join(chip.name for chip in group) for group in (TARGETS, PARTS))
    raise InputError(
        f"There is no chip {name!r}. The parts are: {parts}. For any other, give its core, its "
        "clock and its memory, such as --chip cortex-m4f --clock 80MHz --max-flash 256k "
        f"--max-ram 64k. The cores are: {cores}."
    )


def _clocked(chip: Chip, megahertz: float) -> Chip:
    if not chip.is_timed:
        raise InputError(f"No time is estimated for the chip {chip.name}. Leave --clock out.")
    part = chip.part or Part(EMULATED_MEMORY.flash_bytes, EMULATED_MEMORY.ram_bytes)
    clock = int(megahertz) if megahertz == int(megahertz) else megahertz  # 80, not 80.0, in reports
    return replace(chip, part=replace(part, megahertz=clock))
