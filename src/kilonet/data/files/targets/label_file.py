"""Read the file of --labels, and find what each of its columns is for."""

import codecs
import csv
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from kilonet.data.files.read import read_table
from kilonet.data.files.sources import Source, read_bytes
from kilonet.data.table.cells import holds, shown
from kilonet.data.table.kinds import name_words
from kilonet.data.table.names import find_name, listed, matches
from kilonet.errors import InputError

_ROLES = {
    "start": "start begin from onset first tmin starttime tstart",
    "end": "end stop to offset until last finish tmax endtime tend",
    "duration": "duration length",
    "file": "file filename fname path filepath",
    "label": "label labels class target state activity category annotation event y",
}
_BINARY = (b"\x93NUMPY", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"MATLAB")
_MADE_UP_TARGETS = ("class", "y")  # kilonet's names for a target that nobody named
_LINES_JUDGED, _FEWEST_TIMES = 200, 4
NO_FILE = -1
_UNNAMED = "event"


@dataclass(frozen=True, eq=False)
class Field:
    name: str  # empty without a header
    cells: Sequence[str]


@dataclass(frozen=True, eq=False)
class LabelFile:
    name: str
    lines: Sequence[int]  # of each entry, from 1
    label: Field
    file: Field | None = None
    start: Field | None = None
    end: Field | None = None
    duration: Field | None = None
    others: tuple[Field, ...] = ()


def read_label_file(
    path: Path, logs: Sequence[str], target: str | None, encoding: str | None
) -> LabelFile:
    """`target` names the column of the labels, where there are several."""
    lines, rows = _read_rows(path, encoding)
    if not rows:
        raise InputError(f"{path} holds no labels. Give --labels the file that does.")
    width = max(map(len, rows))
    columns = [[row[at] if at < len(row) else "" for row in rows] for at in range(width)]
    columns = [cells for cells in columns if any(cells)]
    has_header = _has_header(columns, logs, target)
    fields = [Field(c[0], c[1:]) if has_header else Field("", c) for c in columns]
    lines = lines[has_header:]
    if not lines:
        raise InputError(f"{path} holds a header and no labels. Give --labels the file that does.")
    roles: dict[str, Field] = {}
    if target in _MADE_UP_TARGETS and not matches(target, [each.name for each in fields]):
        target = None
    if target and has_header and len(fields) > 1:
        roles["label"] = fields.pop(find_name(target, [f.name for f in fields], str(path)))
    for role in ("start", "end", "duration", "file") if len(fields) + len(roles) > 1 else ():
        fitting = [each for each in fields if _role(each.name) == role]
        if role == "start" and not fitting:  # an offset is the end only of an onset
            fitting = [each for each in fields if "offset" in name_words(each.name)]
        if role == "file":
            possible = fields[:-1] if _ends_in_labels(fields, logs) else fields
            fitting = fitting or [each for each in possible if _names_files(each.cells, logs)]
        if fitting and (role != "duration" or ("start" in roles and "end" not in roles)):
            roles[role] = fitting[0]
            fields.remove(fitting[0])
    if not has_header and len(fields) == 3:
        roles["start"], roles["end"] = _start_and_end(fields, path)
        fields = [each for each in fields if each not in roles.values()]
    elif not has_header and len(fields) == 2 and _may_span(*fields):  # labels that have no text
        roles["start"], roles["end"], fields = fields[0], fields[1], []
    if "end" in roles and "start" not in roles:
        raise half_an_interval(path)
    if "start" in roles and not fields and all(_role(f.name) != "label" for f in roles.values()):
        roles.setdefault("label", unnamed_events(len(lines)))
    label = roles.pop("label", None) or _label_field(fields, path)
    others = tuple(each for each in fields if each is not label)
    return LabelFile(path.name, lines, label, others=others, **roles)


def unnamed_events(count: int) -> Field:
    """The labels of a file that only gives times."""
    return Field(_MADE_UP_TARGETS[0], [_UNNAMED] * count)


def half_an_interval(path: Path) -> InputError:
    return InputError(
        f"An interval needs a start, and an end or a duration, and {path} has only one of "
        "them. Give it the header start,end,label. For events at those times, give --task detect."
    )


def match_files(cells: Sequence[str], logs: Sequence[str]) -> NDArray[np.int64]:
    """For each cell, the log that it names, with or without folders and suffix, or NO_FILE."""
    by_ending = _by_ending(logs)
    paths = {cell: _parts(cell) for cell in set(cells)}
    sharing = defaultdict(set)
    for parts in paths.values():
        sharing[parts[-1:]].add(parts)
    found = {}
    for cell, parts in paths.items():
        # The folders may be those of another computer, unless they alone tell the names apart.
        tries = range(len(parts) if len(sharing[parts[-1:]]) == 1 else max(1, len(parts) - 1))
        named = next((by_ending[parts[at:]] for at in tries if parts[at:] in by_ending), set())
        if len({Path(logs[index]).resolve() for index in named} if len(named) > 1 else ()) > 1:
            raise InputError(
                f"{shown(cell)} in --labels could mean {listed(logs[i] for i in sorted(named))}. "
                "Write its folder and its suffix too."
            )
        found[cell] = min(named, default=NO_FILE)
    return np.array([found[cell] for cell in cells], np.int64)


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.replace("\\", "/").casefold()).parts


def _by_ending(logs: Sequence[str]) -> dict[tuple[str, ...], set[int]]:
    found: dict[tuple[str, ...], set[int]] = {}
    here = Path.cwd()
    for index, log in enumerate(logs):
        *folders, name = _parts(str(here / log))
        plain = name.removesuffix(".gz")
        for last in {name, plain, PurePosixPath(plain).stem}:
            for at in range(len(folders) + 1):
                found.setdefault((*folders[at:], last), set()).add(index)
    return found


def _names_files(cells: Sequence[str], logs: Sequence[str]) -> bool:
    names = {name.casefold() for log in logs for name in (Path(log).name, Path(log).stem)}
    distinct = {cell for cell in set(cells) if cell and holds(cell) != "number" and _parts(cell)}
    if any(_parts(cell)[-1] in names for cell in distinct):
        return True
    suffixes = {Path(log).suffix for log in logs} - {""}
    return any(Path(cell).suffix in suffixes for cell in distinct)


def _ends_in_labels(fields: list[Field], logs: Sequence[str]) -> bool:
    """Behind nothing but times, `cough` is a label even if the log is cough.wav."""
    if not fields or not all(is_time(each.cells[0]) for each in fields[:-1]):
        return False
    name, cells = fields[-1].name, fields[-1].cells
    if name:
        return _role(name) == "label"
    may_label_files = len(fields) == 2 and len(set(cells)) == len(cells)
    return len(logs) == 1 and not may_label_files and not cells[0].endswith(Path(logs[0]).suffix)


def _role(name: str) -> str | None:
    words = set(name_words(name))
    return next((role for role, known in _ROLES.items() if words & set(known.split())), None)


def is_time(cell: str) -> bool:
    return holds(cell) in ("number", "clock")


def _has_header(columns: list[list[str]], logs: Sequence[str], target: str | None) -> bool:
    first = [cells[0] for cells in columns]
    if any(map(is_time, first)) or (len(first) > 1 and _names_files(first, logs)):
        return False
    if any(cells[0] in cells[1:] for cells in columns):
        return False
    if len(first) > 1 or (target and matches(target, first)):
        return True
    below = columns[0][1:_LINES_JUDGED]
    return _role(first[0]) == "label" or (bool(below) and all(map(is_time, below)))


def _may_span(start: Field, end: Field) -> bool:
    pairs = list(zip(start.cells, end.cells, strict=True))
    if not all(is_time(a) and is_time(b) for a, b in pairs[:_LINES_JUDGED]):
        return False
    try:
        return all(float(a) <= float(b) for a, b in pairs)
    except ValueError:
        return True


def _start_and_end(fields: list[Field], path: Path) -> tuple[Field, Field]:
    """Of three columns without a header. The label stands last or first."""
    found = [pair for pair in ((fields[0], fields[1]), (fields[1], fields[2])) if _may_span(*pair)]
    if len(found) != 1:
        raise InputError(
            f"Which columns of {path} hold a start and a later end is not clear. Give it a "
            "header, such as start,end,label."
        )
    return found[0]


def _label_field(fields: list[Field], path: Path) -> Field:
    named = [each for each in fields if _role(each.name) == "label"]
    words = [each for each in fields if not any(map(is_time, each.cells[:_LINES_JUDGED]))]
    for candidates in (fields, named, [] if named else words):
        if len(candidates) == 1:
            return candidates[0]
    if fields and fields[0].name:
        raise InputError(
            f"The labels in {path} could be {listed(each.name for each in named or fields)}. "
            "Name the column with --target."
        )
    raise InputError(
        f"Which column of {path} holds the labels is not clear. Give it a header, such as "
        "file,start,end,label, or file,label, or label."
    )


def _read_rows(path: Path, encoding: str | None) -> tuple[list[int], list[list[str]]]:
    data = read_bytes(Source(path))
    if data.startswith(_BINARY):
        table = read_table([path])
        rows = [
            list(row) for row in zip(*(c.text.fill_null("") for c in table.columns), strict=True)
        ]
        if len(table.columns) > 1 and table.names[0] != "column1":
            return [1, *table.line.tolist()], [list(table.names), *rows]
        return table.line.tolist(), rows
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_wide else encoding or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or give its --encoding."
        ) from None
    # Audacity puts a label's frequencies on a further line, behind a backslash.
    numbered = [
        (number, line)
        for number, line in enumerate(re.split(r"\r*\n|\r", text), 1)
        if line.strip() and not line.startswith(("\\\t", "# "))
    ]
    lines = [line for _, line in numbered]
    try:
        return [number for number, _ in numbered], _split(lines)
    except csv.Error as error:
        raise InputError(f"{path} is no table of labels ({error}). Save it as CSV.") from None


def _split(lines: list[str]) -> list[list[str]]:
    if not lines:
        return []
    judged = lines[:_LINES_JUDGED]
    for separator in "\t;,|":
        if 2 * sum(separator in line for line in judged) > len(judged):
            rows = (next(csv.reader([line], delimiter=separator)) for line in lines)
            return [[cell.strip() for cell in row] for row in rows]
    # Spaces part cells only behind times or a file's name, since a label may hold them too.
    leading = re.compile(r"\s*(\S+\.[a-zA-Z]\w+\s+)?([\d.:]+\s+[\d.:]+\s+)?(?=\S)")
    if (last := leading.match(lines[-1])) and last[0].strip():
        return [line.strip().split(maxsplit=len(last[0].split())) for line in lines]
    if last and re.fullmatch(r"\s*\S+(\s+[\d.:]+){2,}\s*", lines[-1]):
        return [line.split() for line in lines]
    # Labels such as "50 Hz" recur, and the times of points do not.
    times = [words[0] for words in map(str.split, judged[1:]) if words[1:] and is_time(words[0])]
    if len(set(times)) == len(judged) - 1 >= _FEWEST_TIMES:
        return [line.strip().split(maxsplit=1) for line in lines]
    return [[line.strip().strip('"')] for line in lines]
