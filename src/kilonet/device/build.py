"""Compile C files for a chip, and link the functions that are asked for."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import jinja2

from kilonet.compiler import Compiler, find_compiler
from kilonet.device.chips import Chip
from kilonet.device.image import Image, read_image
from kilonet.device.toolchain import Toolchain
from kilonet.errors import InputError
from kilonet.progress import Progress, silent

# The emulator's memory, which is larger than any real chip's.
FLASH_START, RAM_START, MEMORY_BYTES = 0x08000000, 0x20000000, 64 << 20

SECTION_FLAGS = ("-ffunction-sections", "-fdata-sections")
# Left alone, zig adds debug data, unwind tables, a frame pointer and, at -O0, UBSan.
ZIG_FLAGS = (
    "-g0",
    "-fno-unwind-tables",
    "-fomit-frame-pointer",
    "-fno-sanitize=undefined",
    "-fno-stack-protector",
)

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("kilonet.device"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


class Build:
    """The object files of some C, in a folder of their own."""

    def __init__(self, folder: Path, chip: Chip, toolchain: Toolchain, progress: Progress) -> None:
        self.folder = folder
        self.chip = chip
        self.toolchain = toolchain
        self.progress = progress
        self.compiler = find_compiler(toolchain.cc)
        self.objects: list[Path] = []
        self._numbers = count()

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text, encoding="utf-8")
        return path

    def new_path(self, suffix: str) -> Path:
        return self.folder / f"built-{next(self._numbers)}{suffix}"

    def compile(self, source: Path, flags: Sequence[str]) -> Path:
        built = self.new_path(".o")
        self._run(self.compiler, [*flags, "-c", source, "-o", built])
        if not built.exists():
            raise InputError("With these --cflags the compiler writes no object file. Check them.")
        return built

    def link(self, functions: Sequence[str]) -> Image:
        """These functions and what they use, placed in the emulator's memory."""
        script = TEMPLATES.get_template("memory.ld.j2").render(
            functions=functions,
            flash_start=FLASH_START,
            flash_bytes=MEMORY_BYTES,
            ram_start=RAM_START,
            ram_bytes=MEMORY_BYTES,
        )
        return read_image(self.link_bare(functions, script))

    def link_bare(self, functions: Sequence[str], script: str, *objects: Path) -> Path:
        """Link with no start-up code. The first function is the entry."""
        linked = self.new_path(".elf")
        # A clang seldom comes with a linker and helper routines for these chips; zig does.
        linker = find_compiler() if self.compiler.family == "clang" else self.compiler
        arguments: list[str | Path] = [
            *(self.toolchain.flags if linker is self.compiler else ()),
            *("-T", self.write("memory.ld", script), "-Wl,--gc-sections", f"-Wl,-e,{functions[0]}"),
            *(*self.objects, *objects, "-o", linked),
        ]
        try:
            self._run(linker, [*arguments, "-nostdlib"])
        except InputError:
            self.progress("Linking helper routines, which is slow the first time", None)
            libraries = () if linker.family == "zig" else ("-nostartfiles", "-lm")
            self._run(linker, [*arguments, *libraries])
        return linked

    def _run(self, compiler: Compiler, arguments: Sequence[str | Path]) -> None:
        chip_flags = {
            "zig": (*self.chip.zig_flags, *ZIG_FLAGS),
            "gcc": self.chip.gcc_flags,
            "clang": self.chip.clang_flags,
        }[compiler.family]
        compiler.run([*chip_flags, *SECTION_FLAGS, *arguments], self.folder)


@contextmanager
def build(
    files: Mapping[str, str], chip: Chip, toolchain: Toolchain, progress: Progress = silent
) -> Iterator[Build]:
    """Compile the .c files among these names and texts, in a temporary folder."""
    with tempfile.TemporaryDirectory(prefix="kilonet-") as folder:
        built = Build(Path(folder), chip, toolchain, progress)
        progress(f"Compiling with {built.compiler.title}", None)
        paths = [built.write(name, text) for name, text in files.items()]
        built.objects = [
            built.compile(path, toolchain.flags) for path in paths if path.suffix == ".c"
        ]
        yield built
