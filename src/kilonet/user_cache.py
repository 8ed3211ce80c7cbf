"""What kilonet builds once and keeps: the trainer, compiled templates and zig's libraries.

No function here fails. Each gives None where the cache is no help, and its caller builds anew.
"""

import hashlib
import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

UNFINISHED_PREFIX = ".kilonet-"


def cache_folder() -> Path:
    try:
        return platformdirs.user_cache_path("kilonet")
    except RuntimeError:  # the user has no home, as in some containers
        return Path(os.devnull, "kilonet")


def writable_folder(name: str) -> Path | None:
    """That folder of the cache, made if need be."""
    folder = cache_folder() / name
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True)
class CachedFile:
    """Its name ends in a checksum, so that a damaged or outdated file is never used.

    The content stays as it was built, since on macOS a library is signed.
    """

    key: str
    suffix: str = ""
    folder: str = ""  # within the cache
    version: bytes = b""  # a file that was kept under another version is outdated

    def find(self) -> Path | None:
        with suppress(OSError):
            for path in (cache_folder() / self.folder).glob(f"{self.key}-*"):
                if path.name == self._name(path.read_bytes()):
                    return path
        return None

    def keep(self, content: bytes) -> Path | None:
        """Write it whole or not at all. Outdated and unfinished files of this key are removed."""
        if not (folder := writable_folder(self.folder)):
            return None
        path = folder / self._name(content)
        unfinished = folder / f"{UNFINISHED_PREFIX}{self.key}-{secrets.token_hex(4)}"
        with suppress(OSError):
            unfinished.write_bytes(content)
            unfinished.replace(path)
        with suppress(OSError):
            for prefix in (UNFINISHED_PREFIX, ""):
                for other in set(folder.glob(f"{prefix}{self.key}-*")) - {path}:
                    other.unlink(missing_ok=True)
        return self.find()

    def _name(self, content: bytes) -> str:
        return f"{self.key}-{checksum(self.version + content)}{self.suffix}"
