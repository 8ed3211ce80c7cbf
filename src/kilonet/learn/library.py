"""Build the compiled trainer for this processor on first use, and keep it in the user's cache."""

import ctypes
import hashlib
import os
import platform
import tempfile
import threading
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs
from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

from kilonet.compiler import find_compiler
from kilonet.errors import InputError
from kilonet.files import replace_files
from kilonet.learn.job import header
from kilonet.progress import Progress, silent

SOURCES = Path(__file__).with_name("kernel")
FLAGS = "-O2 -g0 -shared -nostdlib -ffreestanding -fno-builtin -fno-stack-protector -Wno-psabi"
EXACT = "-ffp-contract=off -fno-math-errno -fno-sanitize=undefined"
CHECKSUM_BYTES = 32

_building = threading.Lock()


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


_loaded: dict[str, ctypes.CDLL] = {}


@cache
def _recipe() -> bytes:
    sources = b"".join(path.read_bytes() for path in sorted(SOURCES.glob("*.[ch]")))
    tools = (FLAGS, EXACT, version("ziglang"), platform.system(), platform.machine())
    return sources + header().encode() + repr(tools).encode()


def _load(cpu: str, progress: Progress) -> ctypes.CDLL:
    """A library ends in its own checksum, so that a damaged one is built again and never run."""
    name = f"trainer-{hashlib.sha256(_recipe() + cpu.encode()).hexdigest()[:16]}.so"
    path = platformdirs.user_cache_path("kilonet") / name
    with suppress(OSError):
        content = path.read_bytes()
        if hashlib.sha256(content[:-CHECKSUM_BYTES]).digest() == content[-CHECKSUM_BYTES:]:
            return ctypes.CDLL(str(path))
    progress("Building the trainer, once", None)
    with tempfile.TemporaryDirectory(prefix="kilonet-", ignore_cleanup_errors=True) as folder:
        built = Path(folder, name)
        Path(folder, "job.h").write_text(header())
        flags = [*FLAGS.split(), *EXACT.split(), f"-mcpu={cpu}", "-I", folder]
        find_compiler().run([*flags, *sorted(SOURCES.glob("*.c")), "-o", built], Path(folder))
        content = built.read_bytes()
        with suppress(InputError):  # without a cache, every run builds it
            replace_files(path.parent, {name: content + hashlib.sha256(content).digest()})
        return ctypes.CDLL(str(built))
