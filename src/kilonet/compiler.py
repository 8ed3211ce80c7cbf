"""The call to a C compiler: the zig that pip installs, or the user's own."""

import json
import os
import re
import shutil
import subprocess
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from kilonet.errors import InputError
from kilonet.user_cache import cache_folder, writable_folder

Family = Literal["zig", "gcc", "clang"]

MESSAGE_LINES = 20


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    family: Family
    title: str  # name and version, with no path
    macros: frozenset[str] = frozenset()  # the names that a gcc or clang predefines

    def run(self, arguments: Sequence[str | Path], scratch: Path) -> None:
        """Compile or link. `scratch` is the temporary folder that holds the build's files."""
        command = [*self.command, *map(str, arguments)]
        uses_libraries = self.family == "zig" and not {"-c", "-nostdlib"} & set(command)
        with _zig_cache(scratch, uses_libraries) as shared:
            environment = {
                "ZIG_GLOBAL_CACHE_DIR": str(shared),
                **os.environ,
                "ZIG_LOCAL_CACHE_DIR": str(scratch / "zig"),  # or zig keeps a copy of every build
            }
            finished = _run(command, environment)
        if finished.returncode:
            words = (finished.stderr or finished.stdout).replace(f"{scratch}{os.sep}", "")
            said = "\n".join(words.splitlines()[:MESSAGE_LINES])
            full = re.search("No ?space ?left", words, re.IGNORECASE)
            remedy = "Free some disk space" if full else "Check --cc and --cflags"
            raise InputError(f"{self.title} could not build the C. {remedy}. It said:\n{said}")

    def has_library(self, name: str, flags: Sequence[str]) -> bool:
        found = _run([*self.command, *flags, f"-print-file-name={name}"]).stdout.strip()
        return Path(found).is_absolute()


@cache
def find_compiler(cc: str | None = None) -> Compiler:
    """The compiler of that name or path. None and "zig" are the ziglang package's."""
    if cc in (None, "zig"):
        return zig_tool("cc")
    path = shutil.which(cc)
    if path is None:
        raise InputError(
            f"There is no compiler {cc!r}. Install it, give its full path, "
            "or leave out --cc to use the zig that comes with kilonet."
        )
    listing = _run([path, "-dM", "-E", "-x", "c", "-"]).stdout
    macros = frozenset(re.findall(r"^#define (\w+)", listing, re.MULTILINE))
    if not macros & {"__GNUC__", "__clang__"}:
        raise InputError(
            f"{cc!r} is neither gcc nor clang, the compilers that kilonet can drive. "
            "With any other, call the model's self_test function on the board."
        )
    # A gcc before 7, such as Debian's avr-gcc, knows only the second option.
    version = _run([path, *([] if "__clang__" in macros else ["-dumpfullversion"]), "-dumpversion"])
    family: Family = "clang" if "__clang__" in macros else "gcc"
    return Compiler((path,), family, f"{Path(path).name} {version.stdout.strip()}", macros)


@cache
def zig_tool(tool: str) -> Compiler:
    """One of zig's commands, such as cc or ld.lld."""
    # Its own Python is started once, not for each build. -P: never a ziglang in the working folder.
    # JSON is ASCII, so any path gets through a pipe on Windows.
    locate = "import json, ziglang; print(json.dumps(ziglang.__file__))"
    found = _run([sys.executable, "-P", "-c", locate])
    zig = "" if found.returncode else str(Path(json.loads(found.stdout)).with_name("zig"))
    if not zig or (version := _run([zig, "version"])).returncode:
        raise InputError("The ziglang package does not run. Install kilonet again with pip.")
    return Compiler((zig, tool), "zig", f"zig {version.stdout.strip()}")


@contextmanager
def _zig_cache(scratch: Path, uses_libraries: bool) -> Iterator[Path]:
    """Where zig keeps the libraries that it builds, such as the soft-float routines.

    zig links them unchecked ever after, so each gets a seal, and a broken seal empties the cache.
    """
    if not uses_libraries:
        yield scratch / "zig"
        return
    folder = cache_folder() / "zig"
    seals = folder / "seals"
    with suppress(OSError):
        if not {seal.name for seal in seals.iterdir()} <= _seals(folder):
            shutil.rmtree(folder, ignore_errors=True)
    yield folder if writable_folder("zig/seals") else scratch / "zig"
    with suppress(OSError):
        for seal in _seals(folder):
            (seals / seal).touch()


def _seals(folder: Path) -> set[str]:
    libraries = (path for path in folder.glob("o/*/*") if path.suffix in (".a", ".lib"))
    return {f"{path.parent.name}-{zlib.crc32(path.read_bytes()):08x}" for path in libraries}


def _run(
    command: list[str], environment: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            input="",
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=environment,
        )
    except OSError as error:
        raise InputError(f"Cannot run {command[0]}: {error.strerror}. Check --cc.") from error
