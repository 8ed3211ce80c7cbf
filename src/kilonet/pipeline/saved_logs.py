"""Read later logs for a saved model, in the way that its training logs were read."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.healthy import all_healthy
from kilonet.data.examples.outliers import known_broken
from kilonet.data.examples.schema import Schema, select_examples, select_readings
from kilonet.data.examples.timeline import Timeline
from kilonet.data.examples.timing import LogTiming
from kilonet.data.examples.windows import Windows, cut, stretches, window_starts, windows_of
from kilonet.data.files.loading import Convention, for_test, load_alike, reading_for
from kilonet.data.files.sources import find_sources
from kilonet.data.files.targets import LabelSource
from kilonet.data.split import holdout
from kilonet.data.table import Table
from kilonet.data.table.names import matches, short_paths
from kilonet.errors import InputError
from kilonet.model.arrays import Integers
from kilonet.model.file_format import SavedModel
from kilonet.model.inputs import Readings
from kilonet.model.scores import TestSet
from kilonet.model.stage import Tensor
from kilonet.model.stages.offset import Offset
from kilonet.options import Labelling, LaterData, Reading
from kilonet.pipeline.ranges import input_columns
from kilonet.progress import Progress, silent


def schema_of(saved: SavedModel) -> Schema:
    model, logs = saved.model, saved.training.logs
    targets, classes = tuple(target.name for target in model.targets), model.head.labels
    if model.task == "anomaly":  # whose labels are not the log's
        targets, classes = logs.target, logs.classes
    inputs = tuple(model.inputs)
    return Schema(
        task=model.task, inputs=inputs, targets=targets, classes=classes, group=logs.group
    )


def read_unlabelled(
    saved: SavedModel, paths: Sequence[Path], given: Reading, progress: Progress = silent
) -> Table:
    return _in_model_order(saved, read_as_printed(saved, paths, given, progress))


def read_as_printed(
    saved: SavedModel, paths: Sequence[Path], given: Reading, progress: Progress = silent
) -> Table:
    convention = _convention(saved)
    reading = reading_for(given, convention.labels)
    return load_alike(paths, reading, replace(convention, labels=LabelSource()), (), progress)


def read_labelled(
    saved: SavedModel, given: LaterData, progress: Progress
) -> tuple[Table | None, Table | None]:
    """The tables of --data and --test."""
    convention, files = _convention(saved), given.label_files
    source = convention.labels
    if files.labels or files.test_labels:
        source = LabelSource.of(Labelling(**vars(files)), _timing(saved).rate)
    reading = reading_for(given.reading, source)

    def read(paths: Sequence[Path], labels: LabelSource) -> Table:
        table = load_alike(paths, reading, replace(convention, labels=labels), (), progress)
        return _in_model_order(saved, table)

    data = read(given.data, source) if given.data else None
    if given.test and (data or source.test_file):
        logs = [each.name for each in find_sources([*given.data, *given.test])[0]]
        source = for_test(source, logs, next(iter(convention.targets), None), reading.encoding)
    return data, read(given.test, source) if given.test else None


def model_rows(saved: SavedModel, table: Table) -> Readings:
    """What the model's functions take: a row for each of the table's, or each window."""
    model = saved.model
    names = input_columns(model.inputs, table) if model.has_guessed_ranges else model.inputs
    if model.has_history:
        return _timeline(saved, table).recording(np.arange(table.rows))
    x = select_readings(table, names)
    if not (window := model.window):
        return x
    rows = np.arange(table.rows)
    samples = _placed(saved, Examples(x, np.zeros_like(rows), table.file_index, place=rows), table)
    windows = windows_of(x, stretches(samples), samples.clip, window.length, window.hop)
    if not len(windows):
        raise InputError(
            f"The model needs {window.length} unbroken samples, and the log has fewer."
        )
    return windows


def stream_windows(saved: SavedModel, table: Table) -> tuple[Windows, Integers]:
    """Those that firmware would judge, and the unbroken stretch that each lies in."""
    window = saved.model.window
    assert window
    x = select_readings(table, saved.model.inputs)
    stretch = np.cumsum(np.diff(_timing(saved).places(table), prepend=-1) != 1)
    starts = window_starts(stretch, window.length, window.hop)
    if not len(starts):
        raise InputError(
            f"A stream first answers after {window.length:,} unbroken samples, and no log has so "
            "many. Give a longer recording, or leave --events out."
        )
    return Windows(x, starts, window.length), stretch[starts]


def _placed(saved: SavedModel, samples: Examples, table: Table) -> Examples:
    logs, model = saved.training.logs, saved.model
    if model.window and logs.has_clips:
        return _timing(saved).with_clips(
            samples, table, model.inputs, model.window.length, model.head.silent
        )
    return _timing(saved).placed(samples, table, model.inputs)


def with_labels(saved: SavedModel, table: Table) -> Table:
    """For an anomaly model, a log without any is all healthy."""
    logs = saved.training.logs
    return all_healthy(table, logs.target[0], logs.normal) if logs.normal else table


def labelled_samples(
    saved: SavedModel, table: Table | None, new_only: bool = False
) -> Examples | None:
    """The table's examples, if it has the model's targets. `new_only` leaves out training files."""
    if table is None:
        return None
    schema, logs = schema_of(saved), saved.training.logs
    table = with_labels(saved, table)
    if not all(matches(name, table.names) for name in schema.targets):
        return None
    examples = select_examples(table, schema)[0]
    if new_only:
        seen = [file for file, mark in examples.fingerprints().items() if mark in logs.fingerprints]
        examples = examples.take(~np.isin(examples.recording, seen))
    if saved.model.window:
        return _placed(saved, examples, table)
    examples = holdout.in_time_order(examples, table)
    ahead = saved.model.targets[0].ahead
    return _timeline(saved, table).ahead(examples, ahead) if ahead else examples


def training_answers(saved: SavedModel, others: TestSet) -> Tensor:
    """Enough of them for the baseline's answer; or, where the file has none, the `others`'."""
    model, counts = saved.model, saved.training.logs.class_rows
    if model.task == "classify" and counts:
        return np.array([np.argmax(np.add(counts["train"], counts["validation"]))])
    if saved.training.data and (means := model.as_float.find(Offset)):
        return np.array([means[0].offsets])
    return others.y


def usable(saved: SavedModel, samples: Examples) -> Examples:
    """As in training, none has an error code or a reading past a --limit."""
    schema, logs = schema_of(saved), saved.training.logs
    limits = {} if schema.task == "anomaly" else logs.limits  # a fault may well pass one
    return samples.take(~known_broken(samples, schema.inputs, schema.targets, logs.codes, limits))


def as_examples(saved: SavedModel, samples: Examples | None, table: Table | None) -> TestSet | None:
    if not samples:
        return None
    files = short_paths(table.files if table else ())
    return TestSet.of(*as_model_takes(saved, usable(saved, samples), table), files)


def as_model_takes(
    saved: SavedModel, samples: Examples, table: Table | None
) -> tuple[Examples, Readings]:
    """Rows or windows, and what the model's functions take for them."""
    if samples and (window := saved.model.window):
        windows, examples = cut(samples, window.length, window.hop)
        return examples, windows
    if samples and table and samples.place is not None and saved.model.has_history:
        return samples, _timeline(saved, table).recording(samples.place)
    return samples, samples.x


def _timeline(saved: SavedModel, table: Table) -> Timeline:
    return Timeline.of(table, tuple(saved.model.inputs), _timing(saved), saved.training.logs.group)


def _convention(saved: SavedModel) -> Convention:
    model, schema, logs = saved.model, schema_of(saved), saved.training.logs
    return Convention(
        labels=LabelSource(logs.labels_from, logs.name_pattern),
        targets=schema.targets,
        classes=schema.classes,
        group=schema.group,
        fills={each.name: each.absent for each in model.sensors if each.absent is not None},
        length=model.window.length if model.window else None,
        layout=logs.row_layout,
        columns=schema.inputs,
    )


def _timing(saved: SavedModel) -> LogTiming:
    timing, window = LogTiming(**vars(saved.training.logs.timing)), saved.model.window
    return replace(timing, rate=timing.rate or (window.rate if window else None))


def _in_model_order(saved: SavedModel, table: Table) -> Table:
    """Windows are cut in time order. Single rows are answered as they stand."""
    return (
        _timing(saved).in_order(table, saved.training.logs.group) if saved.model.window else table
    )
