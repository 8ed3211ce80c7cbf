"""Whether labels are points in time, such as beats or taps, and no intervals, rows or files."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from kilonet.data.files.targets.label_file import (
    NO_FILE,
    Field,
    LabelFile,
    is_time,
    match_files,
    unnamed_events,
)
from kilonet.data.table import Column, Table
from kilonet.data.table.cells import holds
from kilonet.data.table.labels import read_labels
from kilonet.data.table.time_units import named_unit, words_of
from kilonet.graph.arrays import Integers

_INDICES = {"index", "idx", "row"}
_MOMENTS = {"sample", "frame", "position", "peak", "at", "onset", *_INDICES}
_MOMENTS |= {"time", "t", "timestamp", "datetime", "elapsed"}
ROWS_PER_POINT = 3  # at least; closer labels are those of rows
FEWEST_MARKS = 6
ONCE = 0.8  # of the lines name a new file, in a list of files that may repeat a few
REPEATS = 0.2  # of the marks follow their like. Those of a change of state never do.
LONG_RUN = 5  # of one label at even steps: a state that is noted now and then
CELLS_JUDGED = 200


def moment_of(labels: LabelFile) -> Field | None:
    """The column that would give each label's time or sample."""
    if labels.start:
        return labels.start
    found = filter(_holds_moments, (*labels.others, labels.label))
    # A column without a name, or an index, may only number the lines of a larger file.
    return min(found, key=lambda f: (not f.name, words_of(f.name) <= _INDICES), default=None)


def _holds_moments(field: Field) -> bool:
    words = {word.removesuffix("s") for word in words_of(field.name)}
    return bool(not field.name or words & _MOMENTS or named_unit(field.name)) and _are_times(field)


def _are_times(field: Field) -> bool:
    judged = field.cells[:CELLS_JUDGED]  # a bad one among them is later named with its line
    return 2 * sum(map(is_time, judged)) > len(judged)


def _only_times(labels: LabelFile) -> Field | None:
    """The one column of numbers, whatever its name, unless they recur as classes do."""
    found = [each for each in (*labels.others, labels.label) if _are_times(each)]
    if len(found) != 1 or _has_one_for_each_file(labels):
        return None
    return found[0] if 2 * len(set(found[0].cells)) > len(labels.lines) else None


def _has_one_for_each_file(labels: LabelFile) -> bool:
    return bool(labels.file and len(set(labels.file.cells)) > ONCE * len(labels.lines))


def as_points(labels: LabelFile, table: Table, is_asked: bool) -> LabelFile | None:
    """Intervals of no length, if the file holds points. `is_asked` settles any doubt."""
    if labels.start and labels.end:
        return labels if list(labels.start.cells) == list(labels.end.cells) else None
    if labels.start and labels.duration:
        return None if any(cell.strip("0.,") for cell in labels.duration.cells) else labels
    if not (moment := moment_of(labels) or (_only_times(labels) if is_asked else None)):
        return None
    count = len(labels.lines)
    if labels.file:  # it may also label many other logs
        count = int((match_files(labels.file.cells, table.files) != NO_FILE).sum())
    if count * ROWS_PER_POINT > table.rows:
        return None
    has_no_class = moment is labels.label
    if has_no_class and not moment.name and (labels.file or not is_asked):
        return None  # bare numbers are the labels themselves
    label = labels.label
    if has_no_class:  # a name such as event_time was taken for that of the labels
        words = (each for each in labels.others if not _are_times(each))
        label = next(words, unnamed_events(len(labels.lines)))
    if not (is_asked or _seem_points(labels, moment, label)):
        return None
    return replace(labels, label=label, start=moment, end=moment, others=())


def _seem_points(labels: LabelFile, moment: Field, label: Field) -> bool:
    if _has_one_for_each_file(labels):
        return False
    if any(holds(cell) == "number" and not cell.isdecimal() for cell in label.cells):
        return False  # measurements
    repeats = np.mean([a == b for a, b in pairwise(label.cells)] or [False])
    if labels.start and repeats < REPEATS:
        return False  # each may begin a state
    steps = np.diff(pl.Series(moment.cells).cast(pl.Float64, strict=False).to_numpy())
    if len(steps) and np.isclose(steps, np.median(steps)).mean() > 1 - REPEATS:
        return bool(np.median(steps) != 1 and not 1 - 1 / LONG_RUN <= repeats < 1)
    return True


def marks_points(column: Column) -> bool:
    """Whether a column of labels is empty but for single rows, which come at uneven steps."""
    if ROWS_PER_POINT * (len(column.text) - column.text.null_count()) > len(column.text):
        return False
    labels = read_labels(column)
    if column.kind == "number" and len(labels.classes) > 1:
        return False  # they may be rare measurements
    rows: Integers = np.flatnonzero(labels.index >= 0)
    if len(rows) < FEWEST_MARKS or (steps := np.diff(rows)).min() < 2:
        return False
    repeats = np.mean(np.diff(labels.index[rows]) == 0)
    return bool(repeats >= REPEATS and (np.ptp(steps) > 0 or len(labels.classes) == 1))
