"""The files that paths stand for, and their bytes."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kilonet.data.limits import MAX_BYTES
from kilonet.data.log import too_large
from kilonet.data.names import listed
from kilonet.errors import InputError

_LOG_SUFFIX = re.compile(
    r"(?i)|\.(csv|tsv|tab|txt|log|dat|data|lvm|asc|prn|jsonl|ndjson|gz|xls[xm]?|ods|parquet|\d+)"
)
_ABOUT_THE_LOGS = re.compile(r"(?i)readme|licen[cs]e|copying")


@dataclass(frozen=True)
class Source:
    path: Path
    in_folder: bool = False

    @property
    def name(self) -> str:
        return "standard input" if self.path == Path("-") else str(self.path)


def find_sources(paths: Sequence[Path]) -> tuple[list[Source], list[str]]:
    """The files to read, each once, and notes on what was passed over."""
    sources: dict[Path, Source] = {}
    notes = []
    for path in paths:
        try:
            found = [Source(path)]
            if path != Path("-") and path.is_dir():
                found, passed_over = _list_folder(path)
                notes += [f"Not read in {path}: {listed(passed_over)}."] * bool(passed_over)
            for source in found:
                if sources.setdefault(source.path.resolve(), source) is not source:
                    notes.append(f"{source.name} was given twice and read once.")
        except (OSError, RuntimeError) as error:
            raise _unreadable(str(path), error) from None
    return list(sources.values()), notes


def _list_folder(folder: Path) -> tuple[list[Source], list[str]]:
    def by_number(path: Path) -> list[str]:  # log2 comes before log10
        return [
            part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)
        ]

    entries = sorted(sorted(folder.iterdir()), key=by_number)
    entries = [path for path in entries if not path.name.startswith((".", "~$"))]
    logs = [
        Source(path, in_folder=True)
        for path in entries
        if path.is_file() and _LOG_SUFFIX.fullmatch(path.suffix)
        if not _ABOUT_THE_LOGS.fullmatch(path.stem)
    ]
    read = {source.path for source in logs}
    others = [path.name + "/" * path.is_dir() for path in entries if path not in read]
    if not logs:
        holding = f"only {listed(others)}" if others else "nothing"
        raise InputError(f"The folder {folder} holds no logs, {holding}. Name the files to read.")
    return logs, others


def _unreadable(name: str, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or error
    return InputError(f"Cannot read {name}: {cause}. Check the path and its permissions.")


def read_bytes(source: Source) -> bytes:
    try:
        if source.path == Path("-"):
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        elif source.path.stat().st_size > MAX_BYTES:
            raise too_large(source.name)
        else:
            with source.path.open("rb") as file:
                data = file.read(-1 if source.path.is_file() else MAX_BYTES + 1)
    except OSError as error:
        raise _unreadable(source.name, error) from None
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(
                f"{source.name} is a damaged or incomplete gzip file ({error}). Copy it again."
            ) from None
    if len(data) > MAX_BYTES:
        raise too_large(source.name)
    return data
