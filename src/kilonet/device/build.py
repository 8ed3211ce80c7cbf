"""Compile C files for a chip, and link the functions that are asked for."""

import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import jinja2

from kilonet.compiler import Compiler, find_compiler, zig_tool
from kilonet.device.chips import EMULATED_MEMORY, Chip, Memory
from kilonet.device.image import Image, read_image
from kilonet.errors import InputError
from kilonet.options import Toolchain
from kilonet.progress import Progress, silent
from kilonet.template_cache import TemplateCache

SECTION_FLAGS = ("-ffunction-sections", "-fdata-sections")
# Left alone, zig adds debug data, a frame pointer and, at -O0, UBSan.
ZIG_FLAGS = ("-g0", "-fomit-frame-pointer", "-fno-sanitize=undefined", "-fno-stack-protector")
# Not for the host: zig passes it on to MinGW's start-up code, which needs the tables.
ZIG_FIRMWARE_FLAGS = ("-fno-unwind-tables",)
AVR_REGIONS = (("TEXT", 1 << 20), ("DATA", 0xFF00))
SLOW_LINK = "Linking, which is slow the first time"

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("kilonet.device"),
    bytecode_cache=TemplateCache(),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


class Build:
    """The object files of some C, in a folder of their own."""

    def __init__(
        self,
        files: Mapping[str, str],
        folder: Path,
        chip: Chip,
        toolchain: Toolchain,
        progress: Progress,
    ) -> None:
        self.folder = folder
        self.chip = chip
        self.toolchain = toolchain
        self.progress = progress
        self.compiler = find_compiler(toolchain.cc or (chip.gcc if chip.is_avr else None))
        self._numbers = count()
        self._images: dict[tuple[str, ...], Image] = {}
        self._check_target()
        progress(f"Compiling with {self.compiler.title}", None)
        paths = [self.write(name, text) for name, text in files.items()]
        self._sources = [path for path in paths if path.suffix == ".c"]
        self._objects = [self.compile(source, toolchain.flags) for source in self._sources]

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text, encoding="utf-8", newline="\n")
        return path

    def compile(self, source: Path, flags: Sequence[str]) -> Path:
        return self._make(".o", self.compiler, [*flags, "-I", self.folder, "-c", source])

    def link(self, functions: Sequence[str]) -> Image:
        """These functions and what they use, and nothing else."""
        if (key := tuple(functions)) not in self._images:
            self._images[key] = self._link(functions)
        return self._images[key]

    def _link(self, functions: Sequence[str]) -> Image:
        if self.chip.core:
            return read_image(self.link_firmware(functions, EMULATED_MEMORY))
        if self.chip.is_avr:
            kept = [f"-Wl,-u,{function}" for function in functions]
            return read_image(self.link_avr(["-nostartfiles", f"-Wl,-e,{functions[0]}", *kept]))
        return read_image(self._link_for_size(functions))

    def link_avr(self, arguments: Sequence[str | Path]) -> Path:
        """With more memory than the chip has, so that a model too large for it can be measured."""
        roomy = [f"-Wl,--defsym=__{name}_REGION_LENGTH__={size}" for name, size in AVR_REGIONS]
        flags = [*self.toolchain.link_flags, "-Wl,--gc-sections", *roomy]
        return self._make(".elf", self.compiler, [*flags, *arguments, *self._objects, "-lm"])

    def link_firmware(self, functions: Sequence[str], memory: Memory, *objects: Path) -> Path:
        """Link with no start-up code. The first function is the entry."""
        # A clang seldom comes with a linker and helper routines for these chips; zig does.
        linker = find_compiler() if self.compiler.family == "clang" else self.compiler
        arguments: list[str | Path] = [
            *(self.toolchain.link_flags if linker is self.compiler else ()),
            *(["-O2"] if linker.family == "zig" else ()),  # at -Os, zig strips the symbols
            *("-T", self._script(functions, memory)),
            *("-Wl,--gc-sections", f"-Wl,-e,{functions[0]}"),
            *self._objects,
            *objects,
        ]
        helpers = ["-lgcc"] if linker.family == "gcc" else []
        try:
            # Most models need no helper routine, and zig takes seconds to build them.
            return self._make(".elf", linker, [*arguments, "-nostdlib", *helpers])
        except InputError:
            self.progress(SLOW_LINK, None)
            libraries = () if linker.family == "zig" else ("-nostartfiles", "-lm")
            return self._make(".elf", linker, [*arguments, *libraries])

    def link_program(self, main: Path) -> Path:
        """An ordinary program for the host."""
        self.progress(SLOW_LINK, None)
        arguments: list[str | Path] = [*self.toolchain.link_flags, main, *self._objects, "-lm"]
        return self._make(".exe", self.compiler, arguments)

    def _link_for_size(self, functions: Sequence[str]) -> Path:
        """The host's code, without its shared libraries. Sizes come from ELF, which is Linux's."""
        compiler, flags = self.compiler, [*self.toolchain.flags, "-fno-lto"]
        if sys.platform != "linux":
            if compiler.family != "zig":  # zig may not know another compiler's other flags
                flags = [flag for flag in flags if flag.startswith("-O")]
            compiler, flags = find_compiler(), [*flags, "-target", "native-linux"]
        objects = [
            self._make(".o", compiler, [*flags, "-I", self.folder, "-c", source])
            for source in self._sources
        ]
        linked = self.folder / "sized.elf"
        options = ("--gc-sections", "--unresolved-symbols=ignore-all", "-z", "norelro")
        script = self._script(functions, EMULATED_MEMORY)
        zig_tool("ld.lld").run([*options, "-T", script, *objects, "-o", linked], self.folder)
        return linked

    def _script(self, functions: Sequence[str], memory: Memory) -> Path:
        script = TEMPLATES.get_template("memory.ld.j2").render(functions=functions, memory=memory)
        return self.write("kilonet-memory.ld", script)

    def _make(self, suffix: str, compiler: Compiler, arguments: Sequence[str | Path]) -> Path:
        firmware_flags = ZIG_FIRMWARE_FLAGS if self.chip.core else ()
        chip_flags = {
            "zig": (*self.chip.zig_flags, *ZIG_FLAGS, *firmware_flags),
            "gcc": self.chip.gcc_flags,
            "clang": self.chip.clang_flags,
        }[compiler.family]
        # Given two values of -mfloat-abi, gcc compiles for the last but links the wrong libgcc.
        overridden = {str(argument).partition("=")[0] for argument in arguments}
        kept = [f for f in chip_flags if "=" not in f or f.partition("=")[0] not in overridden]
        made = self.folder / f"kilonet-{next(self._numbers)}{suffix}"
        compiler.run([*kept, *SECTION_FLAGS, *arguments, "-o", made], self.folder)
        if not made.exists():
            raise InputError(f"With these --cflags, {compiler.title} builds nothing. Check them.")
        return made

    def _check_target(self) -> None:
        """A gcc builds for one processor family only."""
        core, compiler = self.chip.core, self.compiler
        if self.chip.is_avr:
            fits = compiler.family == "gcc" and "__AVR__" in compiler.macros
        elif compiler.family != "gcc":
            fits = True
        elif core:
            fits = core.architecture.macro in compiler.macros
        else:
            fits = bool(compiler.macros & {"__unix__", "__APPLE__", "_WIN32"})
        if not fits:
            raise InputError(
                f"{compiler.title} does not build for the chip {self.chip.name}. "
                f"Use --cc {self.chip.gcc}, or choose another --chip."
            )


@contextmanager
def build(
    files: Mapping[str, str], chip: Chip, toolchain: Toolchain, progress: Progress = silent
) -> Iterator[Build]:
    """Compile the .c files among these names and texts, in a temporary folder."""
    try:
        # Windows cannot delete a program while a virus scanner reads it.
        with tempfile.TemporaryDirectory(prefix="kilonet-", ignore_cleanup_errors=True) as folder:
            yield Build(files, Path(folder), chip, toolchain, progress)
    except OSError as error:
        raise InputError(
            f"Cannot build in the temporary folder: {error.strerror}. "
            "Free some space there, or set TMPDIR to another folder."
        ) from error
