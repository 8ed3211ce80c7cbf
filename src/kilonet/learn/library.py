"""Build the compiled trainer for this processor on first use, and keep it in the user's cache."""

import ctypes
import os
import platform
import tempfile
import threading
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

from kilonet.compiler import Compiler, find_compiler
from kilonet.learn.job import header
from kilonet.progress import Progress, silent
from kilonet.user_cache import CachedFile, checksum

SOURCES = Path(__file__).with_name("kernel")
FLAGS = "-O2 -g0 -shared -nostdlib -ffreestanding -fno-builtin -fno-stack-protector -Wno-psabi"
EXACT = "-ffp-contract=off -fno-math-errno -fno-sanitize=undefined"

_building = threading.Lock()
_loaded: dict[str, ctypes.CDLL] = {}  # by processor


def processor() -> str:
    """The widest vectors on offer. KILONET_CPU, a name for zig's -mcpu, overrides them."""
    if "KILONET_CPU" in os.environ:
        return os.environ["KILONET_CPU"]
    if __cpu_features__.get("AVX512_SKX"):
        return "x86_64_v4-prefer_256_bit"
    return "x86_64_v3" if __cpu_features__.get("AVX2") else "baseline"


def trainer_library(progress: Progress = silent) -> ctypes.CDLL:
    with _building:
        cpu = processor()
        if cpu not in _loaded:
            _loaded[cpu] = _load(cpu, progress)
        return _loaded[cpu]


@cache
def _recipe() -> bytes:
    sources = b"".join(path.read_bytes() for path in sorted(SOURCES.glob("*.[ch]")))
    tools = (FLAGS, EXACT, version("ziglang"), platform.system(), platform.machine())
    return sources + header().encode() + repr(tools).encode()


def compile_trainer(compiler: Compiler, cpu: str, folder: Path) -> Path:
    """Windows and macOS load a library by its content, whatever its suffix."""
    built = folder / "trainer.so"
    (folder / "job.h").write_text(header(), encoding="utf-8")
    flags: list[str | Path] = [*FLAGS.split(), *EXACT.split(), f"-mcpu={cpu}", "-I", folder]
    compiler.run([*flags, *sorted(SOURCES.glob("*.c")), "-o", built], folder)
    return built


def _load(cpu: str, progress: Progress) -> ctypes.CDLL:
    cached = CachedFile(f"trainer-{checksum(_recipe() + cpu.encode())}", ".so")
    if library := _opened(cached.find()):
        return library
    progress("Building the trainer, once", None)
    with tempfile.TemporaryDirectory(prefix="kilonet-", ignore_cleanup_errors=True) as folder:
        built = compile_trainer(find_compiler(), cpu, Path(folder))
        # The kept copy first, since Windows could not delete a loaded `built`.
        return _opened(cached.keep(built.read_bytes())) or ctypes.CDLL(str(built))


def _opened(path: Path | None) -> ctypes.CDLL | None:
    with suppress(OSError):  # the cache may be on a drive that runs no programs
        return ctypes.CDLL(str(path)) if path else None
    return None
