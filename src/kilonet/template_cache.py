"""Keep compiled templates in the user's cache, since compiling them is a tenth of a short run."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from kilonet.user_cache import CachedFile, checksum


class TemplateCache(jinja2.BytecodeCache):
    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):  # another run may have just replaced it
            if path := _file(bucket).find():
                bucket.bytecode_from_string(path.read_bytes())

    def dump_bytecode(self, bucket: Bucket) -> None:
        _file(bucket).keep(bucket.bytecode_to_string())


def _file(bucket: Bucket) -> CachedFile:
    return CachedFile(bucket.key, folder="templates", version=_program())


@cache
def _program() -> bytes:
    """Jinja notices an edited template. But it also compiles in settings, and filters' results."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return checksum(b"".join(sources) + jinja2.__version__.encode()).encode()
