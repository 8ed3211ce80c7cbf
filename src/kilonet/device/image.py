"""A linked program, as read from its ELF file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

# As Arm's ABI, libgcc, compiler-rt and avr-libc name them: __aeabi_i2f, __mulsf3, __fp_round.
FLOAT_ROUTINE = re.compile(r"__(aeabi_(c?[fd][a-z2]+|u?[il]2[fd])|[a-z]+[sd]f([sd]i|\d)?|fp_\w+)")

Patch = tuple[bytes, bytes]  # some constants, and as many bytes to take their place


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
    functions: frozenset[int]  # where each starts, without Thumb's bit
    sizes: Mapping[str, int]  # of the symbols, in bytes

    def holds(self, content: bytes) -> bool:
        return any(content in section.content for section in self.sections)

    def code_at(self, address: int, size: int) -> bytes:
        for section in self.sections:
            if 0 <= (start := address - section.address) < len(section.content):
                return section.content[start : start + size]
        return b""

    def patched(self, patches: Sequence[Patch]) -> "Image":
        sections = (replace(s, content=patched(s.content, patches)) for s in self.sections)
        return replace(self, sections=tuple(sections))

    @property
    def flash_bytes(self) -> int:
        return sum(len(section.content) for section in self.sections if section.stored)

    @property
    def static_bytes(self) -> int:
        return sum(len(section.content) for section in self.sections if section.writable)

    @property
    def float_routines(self) -> list[str]:
        return sorted(filter(FLOAT_ROUTINE.fullmatch, self.symbols))


def patched(content: bytes, patches: Sequence[Patch]) -> bytes:
    for old, new in patches:
        content = content.replace(old, new, 1)
    return content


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
        defined = [
            symbol
            for table in elf.iter_sections("SHT_SYMTAB")
            for symbol in table.iter_symbols()
            if symbol["st_shndx"] != "SHN_UNDEF"
        ]
    symbols = {symbol.name: symbol["st_value"] for symbol in defined}
    functions = (s["st_value"] & ~1 for s in defined if s["st_info"]["type"] == "STT_FUNC")
    return Image(sections, symbols, frozenset(functions), {s.name: s["st_size"] for s in defined})
