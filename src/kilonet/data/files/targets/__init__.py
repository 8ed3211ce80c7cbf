"""Labels that are kept outside the logs: in names, in folders or in a file of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from kilonet.data.files.added_columns import only_parts, with_column, with_notes
from kilonet.data.files.targets.filenames import classes_in_names, folder_names
from kilonet.data.files.targets.intervals import EVERY_FILE, interval_of_rows
from kilonet.data.files.targets.label_file import (
    NO_FILE,
    LabelFile,
    half_an_interval,
    match_files,
    read_label_file,
)
from kilonet.data.files.targets.patterns import CLASS, GROUP, read_names
from kilonet.data.files.targets.points import as_points, moment_of
from kilonet.data.files.targets.rows import in_row_order
from kilonet.data.files.targets.stamps import stem_of
from kilonet.data.files.targets.stated import CATEGORIES, UNLABELLED
from kilonet.data.table import Column, Table
from kilonet.data.table.cells import NO_VALUE, holds
from kilonet.data.table.labels import label_key, read_labels
from kilonet.data.table.names import listed, matches
from kilonet.data.table.time_units import EARLIEST_UNIX_TIME
from kilonet.errors import InputError
from kilonet.graph.arrays import Integers, Mask
from kilonet.graph.op import Tensor
from kilonet.options import Labelling
from kilonet.options.data import PICTURE_SUFFIXES

TARGET = "class"


@dataclass(frozen=True)
class LabelSource:
    """Where the labels come from."""

    kind: Literal["column", "filename", "folder", "file"] = "column"
    pattern: str | None = None  # --name-pattern
    file: Path | None = None  # --labels
    test_file: Path | None = None  # --test-labels
    times: str | None = None  # --label-times
    rate: float | None = None  # --rate, for times in a log that has no clock
    # For a detector, whose table keeps the samples without a label. None leaves it to the labels.
    marks_events: bool | None = False

    @classmethod
    def of(cls, given: Labelling, rate: float | None) -> "LabelSource":
        pattern = given.name_pattern
        if given.labels or given.test_labels:
            return cls("file", pattern, given.labels, given.test_labels, given.label_times, rate)
        if given.from_name:
            return cls("filename", pattern)
        return cls("folder" if given.target_from_folder else "column", pattern)

    @property
    def is_path(self) -> bool:
        return self.kind in ("filename", "folder")

    @property
    def is_guess(self) -> bool:
        """Whether it is left to kilonet to find the class in a name."""
        return self.kind == "filename" and CLASS not in (self.pattern or "")

    @property
    def has_group(self) -> bool:
        return GROUP in (self.pattern or "")

    @property
    def has_folders(self) -> bool:
        return self.kind == "folder" or "/" in (self.pattern or "")


def with_path_target(
    table: Table, source: LabelSource, name: str | None = None, known: Sequence[str] = ()
) -> Table:
    """Add the target as the last column. `known` are the classes of a model, if there is one.

    Labels that the logs state beat a guess. They also beat a folder or a pattern, unless those
    give quite other classes, such as the person in place of the gesture.
    """
    name = name or _free_name(TARGET, table)
    column = _label_column(table)
    stated = read_labels(column).classes if column else ()
    if column and source.is_guess and table.recorded_label:
        is_stated = column.text.is_not_null().to_numpy()
        is_silent = np.bincount(table.file_index, is_stated) == 0
        guessed = iter(_path_labels([*compress(table.files, is_silent)], source, known or stated))
        of_files = [next(guessed) if s else "" for s in is_silent]
        return _with_stated(table, name, of_files, column, source)
    found = _path_labels(table.files, source, known)
    are_parts = bool(table.recorded_label) and CATEGORIES.issuperset(found)
    if column and (are_parts or {*map(label_key, stated)} & {*map(label_key, [*found, *known])}):
        return _with_stated(table, name, found, column, source)
    return with_column(table, name, found, table.file_index)


def _label_column(table: Table) -> Column | None:
    """That of `kilonet record` or of an export, or else one of words that is called label."""
    wanted = [table.recorded_label] if table.recorded_label else ["label", "class"]
    found = (table.columns[at] for name in wanted for at in matches(name, table.names))
    return next((each for each in found if table.recorded_label or each.kind == "text"), None)


def _path_labels(files: Sequence[str], source: LabelSource, known: Sequence[str]) -> list[str]:
    folders = folder_names(files)
    if source.kind == "folder" or not files:
        return folders
    if source.pattern is None:
        return classes_in_names(list(map(stem_of, files)), folders, known)
    found = read_names(files, source.pattern, known, strict=not known)
    if source.is_guess:
        return classes_in_names([each.rest for each in found], folders, known)
    return [each.label or each.rest for each in found]


def _with_stated(
    table: Table, name: str, of_files: list[str], column: Column, source: LabelSource
) -> Table:
    """The column's labels, and the file's where it has none."""
    stated = read_labels(column)
    index = np.where(stated.index < 0, table.file_index + len(stated.classes), stated.index)
    if source.marks_events:  # in a file that labels some rows, the others are nothing
        is_marked = np.bincount(table.file_index, column.text.is_not_null().to_numpy()) > 0
        of_files = ["" if marked else own for own, marked in zip(of_files, is_marked, strict=True)]
    labelled = with_column(table, name, [*stated.classes, *of_files], index)
    note = "The classes are the labels that the logs state, where they do, whatever their names."
    is_unlabelled = (column.text == UNLABELLED).fill_null(False).to_numpy()
    if source.marks_events:
        return with_notes(labelled, note)
    if is_unlabelled.all():
        raise InputError(f"The export gives {listed(table.files)} no label. Label the samples.")
    if count := int(is_unlabelled.sum()):
        note += f" {count:,} samples are stated to have none, and are not used."
        labelled = only_parts(labelled, -is_unlabelled.astype(np.int64))
    return with_notes(labelled, note)


def group_name(table: Table, source: LabelSource, given: str | None) -> str | None:
    """The column of the groups: that of --group, or a new one for {group}."""
    if source.has_group and given:
        raise InputError("Give --group or a --name-pattern with {group}, not both.")
    return _free_name("group", table) if source.has_group else given


def with_path_group(
    table: Table,
    group: str | None,
    pattern: str | None,
    known: Sequence[str] = (),
    strict: bool = False,
) -> Table:
    """{group}; and --group file and --group folder, unless the log has a column of that name."""
    if group and pattern and GROUP in pattern:
        found = read_names(table.files, pattern, known, strict)
        names = [each.group or each.rest for each in found]
        return with_column(table, group, names, table.file_index)
    if group is None or group.casefold() not in ("file", "folder") or matches(group, table.names):
        return table
    paths = [Path(file).absolute() for file in table.files]
    if group.casefold() == "folder":
        paths = [path.parent for path in paths]
    numbers = {path: number for number, path in enumerate(dict.fromkeys(paths))}
    # Numbered, since two paths may differ only in case, which a label does not.
    names = [f"{numbers[path] + 1:0{len(str(len(numbers)))}} {path.name}" for path in paths]
    return with_column(table, group.casefold(), names, table.file_index)


def with_file_target(
    table: Table,
    source: LabelSource,
    target: str | None = None,
    other_logs: Sequence[str] = (),
    encoding: str | None = None,
    name: str | None = None,
) -> Table:
    """The rows that have a label, with it in the last column. For events, all rows stay.

    `target` chooses among the label file's columns. It may also label the `other_logs`.
    """
    assert source.file
    logs = [*table.files, *other_logs]
    labels = read_label_file(source.file, logs, target, encoding)
    is_asked = bool(source.marks_events)
    points = None if source.marks_events is False else as_points(labels, table, is_asked)
    labels, marks_events = points or labels, is_asked or bool(points)
    if labels.start and not (labels.end or labels.duration):
        raise half_an_interval(source.file)
    may_be_quiet = marks_events and bool(name)  # a detector's later logs need hold no event
    files, notes = _files_of(labels, table, logs, may_be_quiet)
    if (files == NO_FILE).all():
        entry = np.broadcast_to(np.int64(-1), table.rows)
    elif labels.start:
        entry, empty, said = interval_of_rows(
            table, labels, files, source.times, source.rate, marks_events
        )
        notes += said
        if len(empty) and (labels.file or not other_logs):
            noun = "points" if points else "intervals"
            notes.append(
                f"{len(empty):,} of the {len(files):,} {noun} hold no sample, first in line "
                f"{labels.lines[empty[0]]} of {labels.name}."
            )
    elif labels.file:
        entry = _entry_of_files(labels, files, table)
    else:
        entry = _entry_of_rows(labels, table)
    cells = labels.label.cells
    blank = {cell for cell in set(cells) if not cell or cell.casefold() in ("nan", "null", "n/a")}
    if blank:
        entry = np.where(np.array([cell in blank for cell in cells])[entry], -1, entry)
    if (entry < 0).all() and not (may_be_quiet and (other_logs or (files == NO_FILE).all())):
        raise InputError(
            f"No sample of {listed(table.files)} has a label in {labels.name}. {' '.join(notes)} "
            "Check that the two belong together."
        )
    name = name or _free_name(labels.label.name or target or "label", table)
    without = np.setdiff1d(np.arange(len(table.files)), table.file_index[entry >= 0])
    if marks_events:
        if len(without):
            quiet = listed(table.files[at] for at in without)
            notes.append(f"{labels.name} marks no event in {quiet}, so nothing should fire there.")
        unnamed = np.flatnonzero((files != NO_FILE) & _lack_a_class(cells))
        if labels.start and len(unnamed):
            notes.append(
                f"{len(unnamed):,} lines of {labels.name} name no class, first line "
                f"{labels.lines[unnamed[0]]}, so nothing should fire there."
            )
        own: Tensor = np.add(entry, 1, dtype=np.int32)
        del entry  # an hour of sound has many samples
        table = replace(table, label_entry=own if labels.start else None, has_points=bool(points))
        return with_notes(with_column(table, name, ["", *cells], own), *notes)
    if unlabelled := int((entry < 0).sum()):
        whole = f", among them all of {listed(table.files[i] for i in without)}"
        notes.append(
            f"{unlabelled:,} of {table.rows:,} samples have no label in {labels.name} and are "
            f"not used{whole if len(without) else ''}."
        )
    cut_from = (table, np.flatnonzero(entry >= 0)) if labels.start or unlabelled else None
    table = only_parts(table, entry if labels.start else entry.clip(max=0))
    table = replace(table, cut_from=cut_from)
    return with_notes(with_column(table, name, cells, entry[entry >= 0]), *notes)


def _lack_a_class(cells: Sequence[str]) -> Mask:
    return pl.Series(cells, dtype=pl.String).str.contains(f"^(?:{NO_VALUE})?$").to_numpy()


def labels_every_log(
    source: LabelSource, logs: Sequence[str], target: str | None, encoding: str | None
) -> bool:
    """Whether the file says which log each label is for, by a file's name or by a date."""
    assert source.file
    labels = read_label_file(source.file, logs, target, encoding)
    times = moment_of(labels) if source.marks_events else labels.start
    first = times.cells[0] if times else ""
    is_dated = holds(first) == "clock" and len(first) > len("00:00:00.000000")
    whole = first.partition(".")[0]
    return (
        bool(labels.file) or is_dated or (whole.isdecimal() and float(whole) > EARLIEST_UNIX_TIME)
    )


def _free_name(name: str, table: Table) -> str:
    return f"{name} from file" if matches(name, table.names) else name


def _files_of(
    labels: LabelFile, table: Table, logs: list[str], may_be_quiet: bool
) -> tuple[Integers, list[str]]:
    """The file of each entry, among those of the table."""
    if not labels.file:
        return np.full(len(labels.lines), EVERY_FILE), []
    cells = labels.file.cells
    files = match_files(cells, logs)
    strays = list(dict.fromkeys(compress(cells, files == NO_FILE)))
    notes = [
        f"{(files == NO_FILE).sum():,} lines of {labels.name} are for files that were not "
        f"given: {listed(strays)}."
    ]
    files[files >= len(table.files)] = NO_FILE
    if (files == NO_FILE).all() and not may_be_quiet:
        advice = "Write the logs' names in it."
        if not table.image and all(cell.lower().endswith(PICTURE_SUFFIXES) for cell in cells):
            advice = "To read the pictures that lie beside those, give --size, such as 32x32."
        raise InputError(
            f"{labels.name} names {listed(dict.fromkeys(cells))}, and none of the logs "
            f"{listed(table.files)}. {advice}"
        )
    return files, notes if strays else []


def _entry_of_files(labels: LabelFile, files: Integers, table: Table) -> Integers:
    """One label for each file, or for each of its rows."""
    sizes = np.bincount(table.file_index)
    known = np.flatnonzero(files != NO_FILE)
    if (np.bincount(files[known], minlength=len(sizes)) == sizes).all():
        return in_row_order(labels, known[np.argsort(files[known], kind="stable")], table)
    entry, cells = np.full(len(table.files), -1), labels.label.cells
    for at in known.tolist():
        earlier = entry[files[at]]
        if earlier >= 0 and label_key(cells[earlier]) != label_key(cells[at]):
            raise InputError(
                f"Lines {labels.lines[earlier]} and {labels.lines[at]} of {labels.name} give "
                f"{table.files[files[at]]} different labels. Give each file one, or add the "
                "columns start and end."
            )
        entry[files[at]] = at
    return entry[table.file_index]


def _entry_of_rows(labels: LabelFile, table: Table) -> Integers:
    cells = labels.label.cells
    # A first word that never comes again, above just enough labels, is a header.
    is_header = not labels.label.name and holds(cells[0]) == "word" and cells[0] not in cells[1:]
    first = int(is_header and len(cells) == table.rows + 1)
    if len(cells) - first != table.rows:
        skipped = f" ({len(table.skipped):,} other lines were skipped)" if table.skipped else ""
        raise InputError(
            f"{labels.name} has {len(cells):,} labels, and {listed(table.files)} has "
            f"{table.rows:,} rows{skipped}. Give one label for each row, or intervals under the "
            "header start,end,label. For events at those samples or times, give --task detect."
        )
    return in_row_order(labels, np.arange(table.rows) + first, table)
