"""Replace a set of files so that a failure leaves the earlier ones as they were."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from kilonet.errors import InputError

STAGING_PREFIX = ".kilonet-"
HEAD_BYTES = 400


def may_replace(path: Path, signature: str) -> bool:
    """Whether nothing is there, or a file whose first lines show that kilonet wrote it."""
    if path.is_symlink() or not path.is_file():
        return not os.path.lexists(path)
    with path.open("rb") as file:
        return signature.encode() in file.read(HEAD_BYTES)


def replace_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write everything beside its place first, then rename it all, which needs no space."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=folder))
        try:
            for name, content in contents.items():
                with (staging / name).open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            with uninterrupted():
                for name in contents:
                    (staging / name).replace(folder / name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Mend that, or choose another folder."
        ) from error


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and termination back until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield  # only the main thread is ever interrupted
        return
    held: list[int] = []
    handlers = {
        number: signal.signal(number, lambda arrived, _: held.append(arrived))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for arrived in held:
            signal.raise_signal(arrived)
