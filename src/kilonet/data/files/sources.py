"""The files that paths stand for, and their bytes."""

import gzip
import io
import os
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from kilonet.data.files.log import too_large
from kilonet.data.table.limits import MAX_BYTES
from kilonet.data.table.names import listed
from kilonet.errors import InputError
from kilonet.options.data import PICTURE_SUFFIXES

_LOG_SUFFIX = re.compile(
    r"(?i)|\.(csv|tsv|tab|txt|log|dat|data|lvm|asc|prn|jsonl|ndjson|gz|xls[xm]?|ods|parquet|\d+)"
)
_FORMATS = {".wav": "wav", ".npy": "array", ".npz": "array", ".mat": "array", ".json": "json"}
EXPORT_LABELS = ("info.labels", "structured_labels.labels")  # Edge Impulse's; the later one wins
_NOTE_SUFFIXES, _MOST_NOTE_BYTES = ("", ".txt", ".json"), 1 << 16
_NUMBERS_OF_A_LOG = 100  # notes on pictures have fewer, and so would train nothing
_CHUNK_BYTES = 1 << 24
_ABOUT_THE_LOGS = re.compile(r"(?i)readme|licen[cs]e|copying")
_Format = Callable[[Path], str | None]  # None for a file that is not wanted


@dataclass(frozen=True)
class Source:
    path: Path
    in_folder: bool = False

    @property
    def is_picture(self) -> bool:
        return self.path.suffix.lower() in PICTURE_SUFFIXES

    @property
    def name(self) -> str:
        return "standard input" if self.path == Path("-") else str(self.path)


@dataclass
class _Listing:
    """What a folder holds."""

    logs: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)


def find_sources(
    paths: Sequence[Path],
    subfolders: bool = False,
    not_logs: Sequence[Path] = (),
    pictures: bool | None = None,
) -> tuple[list[Source], list[str]]:
    """The files to read, each once, and notes on what was passed over.

    Of a folder that holds both logs and pictures, `pictures` says which are wanted.
    """
    sources: dict[str, Source] = {}
    passed_over, twice = [], []
    excluded = set(map(os.path.realpath, not_logs))
    for path in paths:
        try:
            found = [Source(path)]
            if path != Path("-") and path.is_dir():
                listing = _list_data(path, subfolders, excluded, len(paths) == 1, pictures)
                others = [_name_within(path, other) for other in listing.others]
                if not listing.logs:
                    holding = f"only {listed(others)}" if others else "nothing"
                    raise InputError(
                        f"The folder {path} holds no logs, {holding}. Name the files to read."
                    )
                found = [Source(log, in_folder=True) for log in listing.logs]
                passed_over += others if len(paths) == 1 else [f"{path.name}/{o}" for o in others]
            for source in found:
                real = os.path.realpath(source.path)
                if real not in excluded and sources.setdefault(real, source) is not source:
                    twice.append(source.path.name)
        except (OSError, RuntimeError) as error:
            raise _unreadable(str(path), error) from None
    notes = []
    if passed_over:
        where = f" in {paths[0]}" if len(paths) == 1 else ""
        notes.append(f"Not read{where}: {listed(passed_over)}.")
    if twice:
        notes.append(f"These were given twice and read once: {listed(twice)}.")
    return list(sources.values()), notes


def _name_within(folder: Path, path: Path) -> str:
    return path.relative_to(folder).as_posix() + ("/" if path.is_dir() else "")


def _list_data(
    folder: Path, subfolders: bool, excluded: set[str], alone: bool, pictures: bool | None
) -> _Listing:
    """Its logs, or else its pictures. Plots often lie beside logs, and notes beside pictures."""
    logs = _list_tree(folder, _format, subfolders, excluded, set(), alone)
    may_have_pictures = any(_picture_format(each) or each.is_dir() for each in logs.others)
    if not may_have_pictures or (logs.logs and pictures is False):
        return logs
    if not (pictures or subfolders or _are_notes(logs.logs)):  # so no subfolder is entered in vain
        return logs
    found = _list_tree(folder, _picture_format, subfolders, excluded, set(), alone)
    if not found.logs:
        return logs
    in_classes = subfolders and alone and len({each.parent for each in found.logs}) > 1
    rivals = [each for each in logs.logs if not (in_classes and each.parent == folder)]
    are_notes = len(rivals) < len(found.logs) and _are_notes(rivals)
    return found if pictures or are_notes else logs


def _are_notes(files: list[Path]) -> bool:
    """Short texts, with few numbers in all."""
    numbers = 0
    for file in files:
        if file.suffix.lower() not in _NOTE_SUFFIXES or file.stat().st_size > _MOST_NOTE_BYTES:
            return False
        numbers += len(re.findall(rb"\d[\d.]*", read_bytes(Source(file))))
        if numbers >= _NUMBERS_OF_A_LOG:
            return False
    return True


def _list_tree(
    folder: Path,
    format_of: _Format,
    subfolders: bool,
    excluded: set[str],
    seen: set[str],
    alone: bool = False,
) -> _Listing:
    """`seen` holds the folders that were entered, so that no link leads in a circle."""
    seen.add(os.path.realpath(folder))
    own, folders = _list_folder(folder, format_of, excluded)
    only_metadata = len(own.logs) <= 2 and all(_format(log) == "json" for log in own.logs)
    if not (subfolders or only_metadata):
        return _Listing(own.logs, own.others + folders)
    below = _Listing()
    for inner in folders:
        if os.path.realpath(inner) not in seen:
            listing = _list_tree(inner, format_of, subfolders, excluded, seen)
            below.logs += listing.logs
            below.others += listing.others if listing.logs else [inner]
    # Files that lie beside the folders of the classes belong to no class.
    beside_classes = alone and len({log.parent for log in below.logs}) > 1
    if beside_classes or (only_metadata and len(below.logs) > len(own.logs)):
        return _Listing(below.logs, own.logs + own.others + below.others)
    return _Listing(own.logs + below.logs, own.others + below.others)


def _list_folder(
    folder: Path, format_of: _Format, excluded: set[str]
) -> tuple[_Listing, list[Path]]:
    """Its files, and its subfolders."""

    def by_number(path: Path) -> list[str]:  # log2 comes before log10
        return [
            part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)
        ]

    real = os.path.realpath(folder)
    files, folders, by_format = [], [], defaultdict(list)
    for path in sorted(sorted(folder.iterdir()), key=by_number):
        if (
            path.name.startswith((".", "~$", "__MACOSX"))
            or path.name in EXPORT_LABELS
            or f"{real}{os.sep}{path.name}" in excluded
        ):
            continue
        if (is_file := path.is_file()) or not path.is_dir():
            files.append(path)
        else:
            folders.append(path)
        if is_file and (kind := format_of(path)) and not _ABOUT_THE_LOGS.fullmatch(path.stem):
            by_format[kind].append(path)
    logs = _main_format(by_format)
    read = set(logs)
    return _Listing(logs, [path for path in files if path not in read]), folders


def _format(path: Path) -> str | None:
    return "table" if _LOG_SUFFIX.fullmatch(path.suffix) else _FORMATS.get(path.suffix.lower())


def _picture_format(path: Path) -> str | None:
    return "picture" if Source(path).is_picture else None


def _main_format(by_format: dict[str, list[Path]]) -> list[Path]:
    """A folder's logs are of one format. Files of another describe them, as a .json often does."""

    def size(files: list[Path]) -> int:
        return sum(file.stat().st_size for file in files)

    if len(by_format) < 2:
        return next(iter(by_format.values()), [])
    tables = by_format.get("table", [])
    others = max((files for kind, files in by_format.items() if kind != "table"), key=size)
    only_notes = all(file.suffix.lower() == ".txt" for file in tables)
    outnumber = len(others) > len(tables) * (1 if only_notes else 2)
    return others if outnumber and size(others) > size(tables) else tables


def _unreadable(name: str, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or error
    return InputError(f"Cannot read {name}: {cause}. Check the path and its permissions.")


def read_bytes(source: Source) -> bytes:
    try:
        if source.path == Path("-"):
            data = _read_to_limit(sys.stdin.buffer)
        elif source.path.stat().st_size > MAX_BYTES:
            raise too_large(source.name)
        else:
            with source.path.open("rb") as file:
                data = file.read() if source.path.is_file() else _read_to_limit(file)
    except OSError as error:
        raise _unreadable(source.name, error) from None
    if data.startswith(b"\x1f\x8b"):
        try:
            data = _unpacked(data, source.name)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(
                f"{source.name} is a damaged or incomplete gzip file ({error}). Copy it again."
            ) from None
    if len(data) > MAX_BYTES:
        raise too_large(source.name)
    return data


def _unpacked(packed: bytes, name: str) -> bytes:
    """The size is found first, so that a file past the limit takes no memory."""
    with gzip.GzipFile(fileobj=io.BytesIO(packed)) as file:
        if file.seek(MAX_BYTES + 1) > MAX_BYTES:
            raise too_large(name)
    return gzip.decompress(packed)


def _read_to_limit(stream: BinaryIO) -> bytes:
    """One read of the limit would reserve all of it."""
    chunks = iter(lambda: stream.read(_CHUNK_BYTES), b"")
    return b"".join(islice(chunks, MAX_BYTES // _CHUNK_BYTES + 1))
