"""A linked program, as read from its ELF file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

# As Arm's ABI, libgcc, compiler-rt and avr-libc name them: __aeabi_i2f, __mulsf3, __fp_round.
FLOAT_ROUTINE = re.compile(r"__(aeabi_(c?[fd][a-z2]+|u?[il]2[fd])|[a-z]+[sd]f([sd]i|\d)?|fp_\w+)")


@dataclass(frozen=True)
class Section:
    address: int
    content: bytes
    writable: bool
    stored: bool  # takes flash; zeroed data does not


@dataclass(frozen=True, eq=False)
class Image:
    sections: tuple[Section, ...]
    symbols: Mapping[str, int]

    @property
    def flash_bytes(self) -> int:
        return sum(len(section.content) for section in self.sections if section.stored)

    @property
    def static_bytes(self) -> int:
        return sum(len(section.content) for section in self.sections if section.writable)

    @property
    def float_routines(self) -> list[str]:
        return sorted(filter(FLOAT_ROUTINE.fullmatch, self.symbols))


def read_image(path: Path) -> Image:
    with path.open("rb") as file:
        elf = ELFFile(file)
        sections = tuple(
            Section(
                section["sh_addr"],
                section.data(),
                writable=bool(section["sh_flags"] & SH_FLAGS.SHF_WRITE),
                stored=section["sh_type"] != "SHT_NOBITS",
            )
            for section in elf.iter_sections()
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_size"]
        )
        symbols = {
            symbol.name: symbol["st_value"]
            for table in elf.iter_sections("SHT_SYMTAB")
            for symbol in table.iter_symbols()
            if symbol["st_shndx"] != "SHN_UNDEF"
        }
    return Image(sections, symbols)
