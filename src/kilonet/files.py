"""Replace a set of files so that a failure leaves the earlier ones as they were."""

import os
import secrets
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from kilonet.errors import InputError

if sys.platform != "win32":
    import fcntl

STAGING_PREFIX = ".kilonet-staging-"
ABANDONED_SECONDS = 3600
HEAD_BYTES = 400


def may_replace(path: Path, signature: str) -> bool:
    """Whether nothing is there, or a file whose first lines show that kilonet wrote it."""
    if path.is_symlink() or not path.is_file():
        return not os.path.lexists(path)
    with path.open("rb") as file:
        return signature.encode() in file.read(HEAD_BYTES)


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be made or written, before any work is spent on it."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise _cannot_write(folder, f"{existing} is not a folder")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise _cannot_write(folder, f"{existing} is read-only")


def replace_files(
    folder: Path,
    contents: Mapping[str, bytes],
    check: Callable[[], None] = lambda: None,
    last: str | None = None,
    remove: Iterable[str] = (),
) -> None:
    """Write everything beside its place first, then rename it all, which needs no space.

    Writers take turns, and `check` may refuse once it is this one's. A kill between two renames
    cannot be held back; the file `last` is then still the earlier one.
    """
    removed = list(remove)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _turn_at(folder) as alone:
            check()
            _remove_abandoned(folder, alone)
            with _staging_in(folder) as staging:
                for name, content in contents.items():
                    for root in (staging, folder):  # a name may lead into a subfolder
                        (root / name).parent.mkdir(exist_ok=True)
                    with (staging / name).open("wb") as file:
                        file.write(content)
                        file.flush()
                        os.fsync(file.fileno())
                _refuse_held_files(folder, [*removed, *contents])
                with uninterrupted():
                    for name in removed:
                        (folder / name).unlink(missing_ok=True)
                    for name in sorted(contents, key=lambda name: name == last):
                        (staging / name).replace(folder / name)
    except OSError as error:
        raise _cannot_write(folder, error.strerror) from error


def _cannot_write(folder: Path, cause: str | None) -> InputError:
    return InputError(f"Cannot write to {folder}: {cause}. Mend that, or choose another folder.")


@contextmanager
def _staging_in(folder: Path) -> Iterator[Path]:
    """Not mkdtemp: on Windows its files would keep an owner-only ACL after they are renamed."""
    staging = folder / f"{STAGING_PREFIX}{secrets.token_hex(4)}"
    staging.mkdir()
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _refuse_held_files(folder: Path, names: Iterable[str]) -> None:
    """Windows cannot rename a file that a program has open. Find out before any is replaced."""
    for name in names:
        try:
            with suppress(FileNotFoundError):
                (folder / name).rename(folder / name)
        except PermissionError as error:
            raise _cannot_write(folder, f"{name} is open in another program, or locked") from error


@contextmanager
def _turn_at(folder: Path) -> Iterator[bool]:
    """Lock the folder until the block or the process ends. False where that cannot be done."""
    with ExitStack() as held:
        locked = False
        if sys.platform != "win32":
            with suppress(OSError):  # some network drives have no locks
                descriptor = os.open(folder, os.O_RDONLY)
                held.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                locked = True
        yield locked


def _remove_abandoned(folder: Path, alone: bool) -> None:
    """Without the lock, only its age shows that no living run owns a staging folder."""
    for staging in folder.glob(f"{STAGING_PREFIX}*"):
        with suppress(OSError):
            if alone or time.time() - staging.stat().st_mtime > ABANDONED_SECONDS:
                shutil.rmtree(staging)


@contextmanager
def uninterrupted() -> Iterator[list[int]]:
    """Hold Ctrl-C and termination back until the block ends. The list grows as they arrive."""
    if threading.current_thread() is not threading.main_thread():
        yield []  # only the main thread is ever interrupted
        return
    held: list[int] = []
    handlers = {
        number: signal.signal(number, lambda arrived, _: held.append(arrived))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield held
    finally:
        for number, handler in reversed(handlers.items()):  # Ctrl-C last: it could cut this short
            signal.signal(number, handler)
        for arrived in held:
            signal.raise_signal(arrived)
