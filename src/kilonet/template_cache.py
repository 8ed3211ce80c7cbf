"""Keep compiled templates in the user's cache, since compiling them is a tenth of a short run."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from kilonet.user_cache import cache_folder


class TemplateCache(jinja2.BytecodeCache):
    """Each file begins with a seal, so that a damaged or outdated one is never run."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            seal, _, code = _path(bucket).read_bytes().partition(b"\n")
            if seal == _seal(code):
                bucket.bytecode_from_string(code)

    def dump_bytecode(self, bucket: Bucket) -> None:
        path, code = _path(bucket), bucket.bytecode_to_string()
        with suppress(OSError):  # without a cache, every run compiles them
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_seal(code) + b"\n" + code)


def _path(bucket: Bucket) -> Path:
    return cache_folder() / "templates" / bucket.key


def _seal(code: bytes) -> bytes:
    return hashlib.sha256(_program() + code).hexdigest().encode()


@cache
def _program() -> bytes:
    """Jinja notices an edited template. But it also compiles in settings, and filters' results."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(b"".join(sources) + jinja2.__version__.encode()).digest()
