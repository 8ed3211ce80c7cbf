"""Read later logs for a saved model, in the way that its training logs were read."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.healthy import all_healthy
from kilonet.data.examples.left_out import windowless
from kilonet.data.examples.outliers import known_broken
from kilonet.data.examples.schema import Schema, select_examples, select_readings
from kilonet.data.examples.timeline import Timeline
from kilonet.data.examples.timing import LogTiming
from kilonet.data.examples.windows import cut, windows_in
from kilonet.data.files.loading import for_test, load_alike, reading_for
from kilonet.data.files.sources import find_sources
from kilonet.data.files.targets import LabelSource
from kilonet.data.split import holdout
from kilonet.data.table import Table
from kilonet.data.table.clock import read_clock
from kilonet.data.table.names import matches, short_paths
from kilonet.errors import InputError
from kilonet.graph.arrays import Integers
from kilonet.graph.inputs import Readings
from kilonet.graph.op import Tensor
from kilonet.graph.ops.offset import Offset
from kilonet.jobs.log_columns import spec_for, with_class_names
from kilonet.options import Labelling, LaterData, Reading
from kilonet.progress import Progress, silent
from kilonet.results.model_file import SavedModel
from kilonet.results.scores import TestSet


def schema_of(saved: SavedModel, table: Table | None = None) -> Schema:
    """A network without names for its inputs takes those of the `table`."""
    spec = spec_for(saved.model, table) if table else saved.model.dataset
    return Schema(
        task=saved.model.task,
        inputs=spec.input_names,
        targets=spec.target_names,
        classes=spec.classes,
        group=spec.group,
    )


def read_unlabelled(
    saved: SavedModel, paths: Sequence[Path], given: Reading, progress: Progress = silent
) -> Table:
    return as_model_reads(saved, read_as_printed(saved, paths, given, progress))


def read_as_printed(
    saved: SavedModel, paths: Sequence[Path], given: Reading, progress: Progress = silent
) -> Table:
    spec = saved.model.dataset
    reading = reading_for(given, LabelSource(spec.labels_from, spec.name_pattern))
    return load_alike(paths, reading, spec, LabelSource(), (), progress)


def read_labelled(
    saved: SavedModel, given: LaterData, progress: Progress
) -> tuple[Table | None, Table | None]:
    """The tables of --data and --test."""
    spec, files = saved.model.dataset, given.label_files
    source = LabelSource(spec.labels_from, spec.name_pattern)
    if files.labels or files.test_labels:
        source = LabelSource.of(Labelling(**vars(files)), spec.timing.rate or spec.rate)
    reading = reading_for(given.reading, source)

    def read(paths: Sequence[Path], labels: LabelSource) -> Table:
        return as_model_reads(saved, load_alike(paths, reading, spec, labels, (), progress))

    data = read(given.data, source) if given.data else None
    if given.test and (data or source.test_file):
        logs = [each.name for each in find_sources([*given.data, *given.test])[0]]
        source = for_test(source, logs, next(iter(spec.target_names), None), reading.encoding)
    return data, read(given.test, source) if given.test else None


def as_model_reads(saved: SavedModel, table: Table) -> Table:
    """Windows are cut in time order. Single rows are answered as they stand."""
    if (model := saved.model).in_arena:
        table = with_class_names(table, model)
    spec = spec_for(model, table)
    return _timing(saved).in_order(table, spec.group) if spec.window else table


def model_rows(saved: SavedModel, table: Table) -> Readings:
    """What the model's functions take: a row for each of the table's, or each window."""
    return placed_rows(saved, table)[0]


def placed_rows(saved: SavedModel, table: Table) -> tuple[Readings, Integers]:
    """The same, and the table's row where each starts."""
    spec = spec_for(saved.model, table)
    if saved.model.has_history:
        rows = np.arange(table.rows)
        return timeline_of(saved, table).recording(rows), rows
    x = select_readings(table, spec.input_names)
    if not (spec.window and spec.hop):
        return x, np.arange(table.rows)
    clock = read_clock(table, spec.timing.ignored)
    windows = windows_in(table, x, clock, spec.window, spec.hop, spec.has_clips)
    if not len(windows):
        raise InputError(f"The model needs {spec.window} unbroken samples, and the log has fewer.")
    return saved.model.input.of_windows(windows), windows.rows


def _placed(saved: SavedModel, samples: Examples, table: Table) -> Examples:
    spec, timing = spec_for(saved.model, table), _timing(saved)
    if spec.window and spec.has_clips:
        silent = saved.model.head.silent
        return timing.with_clips(samples, table, spec.window, silent)
    return timing.placed(samples, table)


def with_labels(saved: SavedModel, table: Table) -> Table:
    """For an anomaly model, a log without any is all healthy."""
    spec = saved.model.dataset
    return all_healthy(table, spec.targets[0].name, spec.normal) if spec.normal else table


def labelled_samples(
    saved: SavedModel, table: Table | None, new_only: bool = False
) -> Examples | None:
    """The table's examples, if it has the model's targets. `new_only` leaves out training files."""
    if table is None:
        return None
    schema, logs = schema_of(saved, table), saved.training.logs
    table = with_labels(saved, table)
    is_labelled = schema.targets or schema.task == "anomaly"
    if not (is_labelled and all(matches(name, table.names) for name in schema.targets)):
        return None
    examples = select_examples(table, schema)[0]
    if new_only:
        seen = [file for file, mark in examples.fingerprints().items() if mark in logs.fingerprints]
        examples = examples.take(~np.isin(examples.recording, seen))
    if spec_for(saved.model, table).window:
        return _placed(saved, examples, table)
    examples = holdout.in_time_order(examples, table)
    ahead = saved.model.targets[0].ahead
    return timeline_of(saved, table).ahead(examples, ahead) if ahead else examples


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


def rows_left_out(saved: SavedModel, table: Table, used: Examples) -> Counter[str]:
    """By file, the rows that were read and are in no score of the `used` samples."""
    length, counts = spec_for(saved.model, table).window, np.bincount(table.file_index)
    counts -= np.bincount(used.recording[~windowless(used, length)], minlength=len(counts))
    if length and saved.model.dataset.layout and table.line[0] == table.line[:length][-1]:
        counts //= length
    by_file = Counter(dict(zip(table.files, counts.tolist(), strict=True)))
    if table.cut_from:
        whole, kept = table.cut_from
        unlabelled = np.bincount(np.delete(whole.file_index, kept)).tolist()
        by_file.update(dict(zip(whole.files, unlabelled, strict=False)))
    return by_file


def as_examples(saved: SavedModel, samples: Examples | None, table: Table | None) -> TestSet | None:
    if not samples:
        return None
    files = short_paths(table.files if table else ())
    return TestSet.of(*as_model_takes(saved, usable(saved, samples), table), files)


def as_model_takes(
    saved: SavedModel, samples: Examples, table: Table | None
) -> tuple[Examples, Readings]:
    """Rows or windows, and what the model's functions take for them."""
    if not (samples and table):
        return samples, samples.x
    if (spec := spec_for(saved.model, table)).window and spec.hop:
        windows, examples = cut(samples, spec.window, spec.hop)
        return examples, saved.model.input.of_windows(windows)
    if samples.place is not None and saved.model.has_history:
        return samples, timeline_of(saved, table).recording(samples.place)
    return samples, samples.x


def timeline_of(saved: SavedModel, table: Table) -> Timeline:
    spec = saved.model.dataset
    return Timeline.of(table, spec.input_names, _timing(saved), spec.group)


def _timing(saved: SavedModel) -> LogTiming:
    return LogTiming(**vars(saved.model.dataset.timing))
