"""Save what a board prints, line by line, so that nothing is lost however the run ends."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TextIO

from kilonet.data.files.recorded import CUT, first_line
from kilonet.data.table.cells import NO_VALUE
from kilonet.errors import InputError
from kilonet.files import check_writable, uninterrupted
from kilonet.live.tally import Tally
from kilonet.options import Listening
from kilonet.port import Listener, Port


@dataclass(frozen=True)
class SavedTake:
    path: Path
    tally: Tally
    hung_up: bool


def record(
    target: Path, is_folder: bool, label: str | None, how: Listening, show: Callable[[Tally], None]
) -> SavedTake:
    """No file is made until a line has come."""
    assert how.port
    if label is not None and not (label.strip() and label.isprintable()):
        raise InputError(f"--label takes a class's name, on one line, not {label!r}.")
    if label and re.fullmatch(NO_VALUE, label.strip()):
        raise InputError(f"In a log, {label!r} means no value. Give --label another name.")
    check_writable(target if is_folder else target.parent)
    tally = Tally()
    with ExitStack() as held:
        listener = Listener(held.enter_context(closing(Port(how.port, how.baud))), how.seconds)
        files: list[TextIO] = []

        def keep(lines: list[str]) -> None:
            if not files:
                files.append(held.enter_context(_new_file(_names(target, is_folder, label))))
                lines = [first_line(label), *_marked(listener.cut_first), *lines]
            files[0].write("".join(f"{line}\n" for line in lines))
            files[0].flush()

        batches = listener.batches()
        with suppress(KeyboardInterrupt, StopIteration):
            while True:
                with uninterrupted():  # between reading a line and writing it
                    if lines := next(batches):
                        keep(lines)
                    for line in lines:
                        tally.add(line, time.monotonic())
                show(tally)
        if not (files or listener.cut_first or listener.cut_last):
            raise InputError(
                f"Nothing came from {how.port}, so no file was made. Check that the board prints, "
                "and press its reset button."
            )
        keep(_marked(listener.cut_last))
    return SavedTake(Path(files[0].name), tally, listener.hung_up)


def _marked(fragment: str) -> list[str]:
    return [CUT + fragment] if fragment else []


def _names(target: Path, is_folder: bool, label: str | None) -> Iterator[Path]:
    if is_folder:
        stem = re.sub(r"[^\w-]+", "-", label or "").strip("-")[:60] or "take"
        yield from (target / f"{stem}_{number:03}.csv" for number in count(1))
    yield target
    yield from (target.with_stem(f"{target.stem}_{number}") for number in count(2))


def _new_file(names: Iterator[Path]) -> TextIO:
    while True:
        path = next(names)
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            return path.open("x", encoding="utf-8", newline="\n")
