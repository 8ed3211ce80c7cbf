"""From files and folders to one table, with the columns of all files matched by name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kilonet.data.files.added_columns import with_column
from kilonet.data.files.formats import read_source
from kilonet.data.files.log import Log, totalled_notes
from kilonet.data.files.long_table import widened
from kilonet.data.files.parse.lines import NoTableError
from kilonet.data.files.parse.long_form import FileHints
from kilonet.data.files.parse.numbers import Cells
from kilonet.data.files.parse.tags import dropped_tags, with_matched_tags
from kilonet.data.files.parse.text import TextReader
from kilonet.data.files.recorded import LABEL
from kilonet.data.files.sources import Source, find_sources
from kilonet.data.table import Column, ReadOptions, Table
from kilonet.data.table.kinds import calendar_parts, judge_kind
from kilonet.data.table.lazy_text import has_text
from kilonet.data.table.names import listed, matches, name_key, split_unit
from kilonet.data.table.runs import run_numbers, run_starts
from kilonet.data.table.time_order import with_shuffled_clock
from kilonet.data.table.units import same_unit
from kilonet.errors import InputError
from kilonet.progress import Progress, silent

NO_HEADER = "There is no header"
_MANY_FILES = 20
_DEFAULTS = ReadOptions()
_DECIMAL_NAMES = {".": ".", ",": ",", "point": ".", "dot": ".", "comma": ","}


@dataclass
class _Gathered:
    """One column, while its parts are collected from the files."""

    name: str
    named: bool
    unit: str = ""
    row_names: bool = False
    parts: dict[int, Cells] = field(default_factory=dict)  # by the file's index


def read_table(
    paths: Sequence[Path], options: ReadOptions = _DEFAULTS, progress: Progress = silent
) -> Table:
    """Read files, folders and `-`, which is standard input. The table has at least one row."""
    if options.decimal is not None:
        if options.decimal not in _DECIMAL_NAMES:
            raise InputError(f"{options.decimal!r} is not a decimal mark. Give --decimal . or ,")
        options = replace(options, decimal=_DECIMAL_NAMES[options.decimal])
    sources, notes = find_sources(paths, options.subfolders, options.not_logs, options.pictures)
    if options.pictures or any(each.is_picture for each in sources):
        return _read_pictures(sources, options, notes, progress)
    logs = _read_logs(sources, options, notes, progress)
    logs = _lend_names(with_matched_tags(logs, options.named))
    said = [(log.file, note) for log in logs for note in log.notes]
    gathered = _gather(logs, said)
    notes += totalled_notes(said)
    if not logs[0].names:
        notes.append(
            f"{NO_HEADER}, so the columns are {listed(c.name for c in gathered)}; "
            "--columns gives them other names."
        )
    calendar = calendar_parts([column.name for column in gathered])
    sizes = [len(log.line) for log in logs]
    starts = np.cumsum([0, *sizes[:-1]])
    takes = np.concatenate(
        [at + run_starts(log.take) for at, log in zip(starts, logs, strict=True)]
    )
    file_index = run_numbers(starts, sum(sizes))
    table = Table(
        files=tuple(log.file for log in logs),
        columns=with_shuffled_clock(tuple(_column(c, logs, c.name in calendar) for c in gathered)),
        file_index=file_index,
        line=_joined([log.line for log in logs]),
        take=file_index if np.array_equal(takes, starts) else run_numbers(takes, sum(sizes)),
        damaged=_joined([log.damaged for log in logs]),
        skipped=tuple(skipped for log in logs for skipped in log.skipped),
        notes=tuple(dict.fromkeys(notes)),
        rates={log.file: log.rate for log in logs if log.rate},
        tags={name: tuple(tags) for name, tags in dropped_tags(logs).items()},
        has_named_readings=all(log.from_messages for log in logs),
    )
    series_names = {name for log in logs for name in log.series_names}
    table = widened(table, options, FileHints(table.has_named_readings, series_names))
    if not any(log.label for log in logs):
        return table
    name = f"recorded {LABEL}" if matches(LABEL, table.names) else LABEL
    table = with_column(table, name, [log.label or "" for log in logs], table.file_index)
    return replace(table, recorded_label=name)


def _read_pictures(
    sources: list[Source], options: ReadOptions, notes: list[str], progress: Progress
) -> Table:
    from kilonet.data.files.pictures import read_pictures  # late: only they need Pillow

    if options.pictures is False:
        raise InputError(
            f"{next(each.name for each in sources if each.is_picture)} is a picture, and the model "
            "or the options are for logs. To train on pictures, put each class in a folder and "
            "give --target-from-folder, with no option for columns, windows or anomalies."
        )
    if others := [each.name for each in sources if not each.is_picture]:
        raise InputError(
            f"{others[0]} is no PNG, JPEG or BMP file, and the model, --size or the other files "
            "are for pictures. For images in the rows of a log, train with --frame."
        )
    return read_pictures(sources, options.size, notes, progress)


def _read_logs(
    sources: list[Source], options: ReadOptions, notes: list[str], progress: Progress
) -> list[Log]:
    """A file without a table is an error, unless it merely lies in a folder with logs."""
    logs, failures, text = [], {}, TextReader(options)
    for index, source in enumerate(sources):
        if len(sources) >= _MANY_FILES:
            progress(f"Reading {len(sources):,} files", index / len(sources))
        try:
            logs.append(read_source(source, options, text))
        except NoTableError as error:
            if not source.in_folder:
                raise
            failures[source.name] = error
    if not logs:
        raise next(iter(failures.values()), InputError("No file was given. Name a log to read."))
    if failures:
        unread = listed(Path(file).name for file in failures)
        notes.append(f"Not read, for want of a table of numbers: {unread}.")
    return logs


def _lend_names(logs: list[Log]) -> list[Log]:
    """A file without a header goes on from the file before it, as rotated logs do."""
    named = [log for log in logs if log.names]
    lent = []
    for log in logs:
        if not log.names and named:
            orders = {tuple(map(name_key, other.names)) for other in named}
            if len(orders) > 1 or len(named[0].names) != len(log.columns):
                raise InputError(
                    f"{log.file} has no header, and its {len(log.columns)} fields cannot be "
                    f"matched with the columns of {named[0].file}. Add a header to it."
                )
            note = f"there is no header, so that of {named[0].file} was used."
            log = replace(log, names=named[0].names, notes=(*log.notes, note))
        elif len(log.columns) != len(logs[0].columns) and not named:
            raise InputError(
                f"{log.file} has {len(log.columns)} fields and {logs[0].file} has "
                f"{len(logs[0].columns)}. Add headers, so that the columns can be matched by name."
            )
        lent.append(log)
    return lent


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _gather(logs: list[Log], notes: list[tuple[str, str]]) -> list[_Gathered]:
    gathered: list[_Gathered] = []
    for index, log in enumerate(logs):
        free = {column.name: column for column in gathered}
        own = _own_names(log, notes)
        taken = {name: free.pop(name) for name in own.values() if name in free}
        for at, name in own.items():
            found = [] if name in taken else matches(name, list(free))
            if len(found) == 1:
                taken[name] = free.pop(list(free)[found[0]])
            elif name not in taken:
                taken[name] = _Gathered(name, named=bool(log.names and log.names[at]))
                gathered.append(taken[name])
            column, cells = taken[name], log.columns[at]
            unit = log.units[at] or split_unit(name)[1] or cells.unit
            if not same_unit(unit, column.unit):
                raise InputError(
                    f"{name!r} is in {unit} in {log.file}, but in {column.unit} in "
                    f"{logs[min(column.parts)].file}. Convert the readings to one unit."
                )
            column.unit = column.unit or unit
            column.row_names |= log.row_names and at == 0
            column.parts[index] = cells
    return gathered


def _own_names(log: Log, notes: list[tuple[str, str]]) -> dict[int, str]:
    """A distinct name for each column worth keeping, by position."""
    names: dict[int, str] = {}
    first: dict[str, Cells] = {}
    seen: Counter[str] = Counter()
    _refuse_tables_side_by_side(log)
    for at, cells in enumerate(log.columns):
        name = " ".join(log.names[at].split()) if log.names else ""
        if not name and has_text(cells) and cells.text.null_count() == len(cells.text):
            continue
        name = base = name or f"column{at + 1}"
        if name in first and cells.text.equals(first[name].text):
            notes.append((log.file, f"the column {name!r} comes twice, and was read once."))
            continue
        while name in first:
            seen[base] += 1
            name = f"{base}_{seen[base] + 1}"
        if name != base:
            notes.append((log.file, f"two columns are called {base!r}; the later is {name!r}."))
        names[at], first[name] = name, cells
    return names


def _refuse_tables_side_by_side(log: Log) -> None:
    """Two sensors may share names, but a row does not have its label twice."""
    counts = Counter(name_key(name) for name in log.names if name)
    if len(counts) > 1 and min(counts.values()) > 1:
        named = (cells for name, cells in zip(log.names, log.columns, strict=False) if name)
        if any(np.isnan(cells.numbers).all() for cells in named):
            raise InputError(
                f"{log.file} seems to hold tables side by side, since every name comes again. "
                "Put them under one another, or, if it is one table, name its fields with "
                "--columns."
            )


def _column(column: _Gathered, logs: list[Log], in_calendar: bool) -> Column:
    sizes = [len(log.line) for log in logs]
    absent = tuple(log.file for index, log in enumerate(logs) if index not in column.parts)
    parts = [
        column.parts.get(index)
        or Cells(pl.repeat(None, size, dtype=pl.String, eager=True), np.full(size, np.nan))
        for index, size in enumerate(sizes)
    ]
    text = pl.concat([part.text for part in parts]) if any(map(has_text, parts)) else None
    numbers = _joined([part.numbers for part in parts])
    if all(logs[index].only_readings for index in column.parts):
        return Column(column.name, column.unit, "number", numbers, text, absent)
    words = pl.Series(dtype=pl.String) if text is None else text  # only read where numbers lack
    kind = judge_kind(column.name if column.named else "", column.unit, numbers, words)
    if column.row_names or in_calendar:
        kind = "counter" if column.row_names else "clock"
    return Column(column.name, column.unit, kind, numbers, text, absent)
