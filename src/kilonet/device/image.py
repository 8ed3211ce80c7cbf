"""A linked program, as read from its ELF file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from kilonet.results.source import Patch

# As Arm's ABI, libgcc, compiler-rt and avr-libc name them: __aeabi_i2f, __mulsf3, __fp_round.
FLOAT_ROUTINE = re.compile(r"__(aeabi_(c?[fd][a-z2]+|u?[il]2[fd])|[a-z]+[sd]f([sd]i|\d)?|fp_\w+)")


@dataclass(frozen=True)
class Section:
    address: int
    content: bytes
    writable: bool
    stored: bool  # takes flash; zeroed data does not
    file_offset: int


@dataclass(frozen=True, eq=False)
class Image:
    sections: tuple[Section, ...]
    symbols: Mapping[str, int]
    functions: frozenset[int]  # where each starts, without Thumb's bit
    sizes: Mapping[str, int]  # of the symbols, in bytes

    def holds(self, patch: Patch) -> bool:
        return bool(self.places_of(patch))

    def places_of(self, patch: Patch) -> list[tuple[Section, int]]:
        """Empty if the compiler has split the table or folded it away, or if it is another one."""
        is_table = _symbol_pattern(patch.table).fullmatch
        addresses = {
            address + patch.offset
            for symbol, address in self.symbols.items()
            if is_table(symbol) and self.sizes[symbol] >= patch.offset + len(patch.old)
        }
        return [
            (section, start)
            for section in self.sections
            for start in (address - section.address for address in addresses)
            if start >= 0 and section.content.startswith(patch.old, start)
        ]

    def code_at(self, address: int, size: int) -> bytes:
        for section in self.sections:
            if 0 <= (start := address - section.address) < len(section.content):
                return section.content[start : start + size]
        return b""

    def patched(self, patches: Sequence[Patch]) -> "Image":
        contents = {section: bytearray(section.content) for section in self.sections}
        for patch in patches:
            for section, start in self.places_of(patch):
                contents[section][start : start + len(patch.new)] = patch.new
        sections = (replace(each, content=bytes(content)) for each, content in contents.items())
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


def _symbol_pattern(name: str) -> re.Pattern[str]:
    """Of a static variable, which may be a function's own.

    gcc calls that name.3, clang function.name, and C++ _ZZ...4name. LTO adds more after a dot.
    """
    return re.compile(rf"((\w+\.)?{name}|_Z\w*{len(name)}{name}(_\d+)?)(\.[\w.]+)?")


def patch_file(path: Path, patches: Sequence[Patch]) -> None:
    sections = read_image(path).patched(patches).sections
    with path.open("r+b") as file:
        for section in sections:
            if section.stored:
                file.seek(section.file_offset)
                file.write(section.content)


def read_image(path: Path) -> Image:
    with path.open("rb") as file:
        elf = ELFFile(file)
        sections = tuple(
            Section(
                section["sh_addr"],
                section.data(),
                writable=bool(section["sh_flags"] & SH_FLAGS.SHF_WRITE),
                stored=section["sh_type"] != "SHT_NOBITS",
                file_offset=section["sh_offset"],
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
