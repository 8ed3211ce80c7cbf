"""Settle what the columns of the training and the test logs are for, and how they were sampled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kilonet.data.examples.healthy import all_healthy, normal_classes, with_faults_of
from kilonet.data.examples.schema import Schema, with_frame
from kilonet.data.examples.timing import timing_of
from kilonet.data.files.absent import Fills
from kilonet.data.files.log_check import check_log
from kilonet.data.prepare.groups import groups_in_columns, met_again
from kilonet.data.prepare.logs import TrainingLogs
from kilonet.data.prepare.record import PreparationRecord
from kilonet.data.prepare.window_size import event_size, is_sound, window_size
from kilonet.data.table import Table
from kilonet.data.table.labels import label_key
from kilonet.data.table.machines import check_one_machine
from kilonet.data.table.names import find_name, matches
from kilonet.data.table.rates import firmware_rate
from kilonet.data.table.time_order import in_sample_order, row_times
from kilonet.errors import InputError
from kilonet.options import DataOptions, Limits, Selection
from kilonet.progress import Progress

SchemaChooser = Callable[[Table, Selection], Schema]

FEWEST_STEPS = 32  # of float32 across a column's range; with fewer, its readings are blurred


def read_tables(
    paths: Sequence[Path], options: DataOptions, choose: SchemaChooser, progress: Progress
) -> tuple[Table, Table | None, Schema, PreparationRecord]:
    """Each table has its target column. For windows and events, its rows are in time order."""
    logs = TrainingLogs(paths, options, progress)
    table, test, schema, normal = _with_schema(logs, choose)
    preparation = _record(logs, table, test, schema, normal)
    table, test = _timed(logs, table, test, schema, preparation)
    for each in filter(None, [test, *logs.backgrounds]):
        check_log(each, preparation.dataset(schema))
    return table, test, schema, preparation


def _with_schema(
    logs: TrainingLogs, choose: SchemaChooser
) -> tuple[Table, Table | None, Schema, tuple[str, ...]]:
    """The tables, their schema, and the healthy classes of an anomaly model."""
    table, selection, options = logs.table, logs.loaded.selection, logs.options
    # Such a test is read first, since the training log of an anomaly model may lack the column.
    has_column = options.test and logs.source.kind == "column"
    test = logs.read_test(selection.targets) if has_column else None
    if test and options.normal and selection.targets:
        target = selection.targets[0]
        if bool(matches(target, table.names)) != bool(matches(target, test.names)):
            logs.notes.append(f"The log that has no column {target} is taken to be all healthy.")
            table, test = (all_healthy(each, target, options.normal) for each in (table, test))
    schema = choose(table, selection)
    schema = with_frame(schema, table, options.frame) if options.frame else schema
    normal = normal_classes(schema, options.normal)
    known = schema.classes
    if schema.task == "detect":  # which has no class for what must not fire
        silent = set(map(label_key, logs.background_labels))
        schema = replace(schema, classes=tuple(c for c in known if label_key(c) not in silent))
    if options.test and not test:  # its labels come from paths or a file, and must match these
        test = logs.read_test(schema.targets, known)
        if logs.source.file:
            logs.notes += [f"--test: {note}" for note in test.notes if note not in table.notes]
    if test and normal and matches(schema.targets[0], test.names):
        schema = with_faults_of(schema, test)
    return table, test, schema, normal


def _record(
    logs: TrainingLogs, table: Table, test: Table | None, schema: Schema, normal: tuple[str, ...]
) -> PreparationRecord:
    loaded = logs.loaded
    fills = {name: value for name, value in loaded.fills.items() if name in schema.inputs}
    limits = _limits_by_input(logs.options.limits, schema, fills)
    silent = set(map(label_key, logs.background_labels))
    # --inputs declares a name one quantity, under whatever tag.
    tagged = () if loaded.selection.inputs else schema.inputs
    group = schema.group if logs.source.has_group else None
    groups = groups_in_columns(table, group, (*schema.inputs, *schema.targets))
    groups = groups if len(groups) > 1 else []  # a single one is what the model is for
    return PreparationRecord(
        files=table.files,
        labels=logs.source,
        layout=loaded.layout,
        fills=fills,
        limits=limits,
        normal=normal,
        background=tuple(at for at, each in enumerate(schema.classes) if label_key(each) in silent),
        nothing=tuple(dict.fromkeys(logs.background_labels)) if schema.task == "detect" else (),
        tags=tuple((name, tag) for name in tagged for tag in loaded.table.tags.get(name, ())),
        test_files=test.files if test else (),
        passed_over=logs.passed_over,
        groups=groups,
        unproven=met_again(groups, test, group) if test else None,
        notes=[*table.notes, *schema.notes, *logs.notes],
        warnings=list(_blurred_columns(table, schema)),
    )


def _timed(
    logs: TrainingLogs,
    table: Table,
    test: Table | None,
    schema: Schema,
    preparation: PreparationRecord,
) -> tuple[Table, Table | None]:
    """Record the rate and the window, where time matters. For windows, order the tables too."""
    options, selection = logs.options, logs.loaded.selection
    ignored = tuple(column.name for column in schema.left_out if column.reason == "ignored")
    detects = schema.task == "detect"
    has_windows = not detects and _has_windows(options, table)
    if needs_clock := detects or has_windows or options.history or selection.ahead:
        in_order = in_sample_order(table, ignored, schema.group)
        preparation.timing = timing_of(in_order, ignored)
        preparation.rate = firmware_rate(options.rate, preparation.timing)
    if detects or has_windows:
        table, test = in_order, test and in_sample_order(test, ignored, schema.group)
    if detects:
        preparation.event_size = event_size(options, preparation.rate)
    elif has_windows:
        preparation.window, preparation.hop = window_size(
            options, logs.file_sizes, preparation.rate, schema.task
        )
        if options.window is None:
            preparation.notes.append(
                f"The window is {preparation.window:,} samples, to suit the clips. "
                "--window changes it."
            )
    elif logs.background_labels:
        raise InputError(
            "--background keeps a class from firing events, which need --window or --task detect."
        )
    if needs_clock and not (selection.inputs or schema.group):
        check_one_machine(table, schema.inputs, row_times(table, ignored))
    return table, test


def _has_windows(options: DataOptions, table: Table) -> bool:
    """A single sample of sound says nothing, so sound has them unasked."""
    is_in_time = options.history or options.selection.ahead
    if options.window is not None or (is_sound(table) and not is_in_time):
        return True
    if (
        options.hop is not None
        or options.features
        or (options.rate and not (options.labelling.labels or is_in_time))
    ):
        raise InputError("--hop, --rate and --features describe windows. Give --window too.")
    return False


def _limits_by_input(given: Limits, schema: Schema, fills: Fills) -> Limits:
    limits = {
        schema.inputs[find_name(name, schema.inputs, "the inputs")]: limit
        for name, limit in given.items()
    }
    for name, (low, high) in limits.items():
        if not low <= fills.get(name, low) <= high:
            raise InputError(
                f"The --fill of {name!r} lies outside its --limit, so a row without that reading "
                "would get no answer. Widen the limit."
            )
    return limits


def _blurred_columns(table: Table, schema: Schema) -> Iterator[str]:
    for column in table.columns:
        if column.name in schema.inputs:
            low, high = np.nanmin(column.numbers), np.nanmax(column.numbers)
            if 0 < high - low < FEWEST_STEPS * 2.0**-24 * abs(high) and abs(high) > 2**24:
                yield (
                    f"{column.name} varies by only {high - low:.3g} around {high:.6g}, which "
                    "float32 barely resolves. Subtract a constant before logging it."
                )
