"""Read the training and the test logs alike, and settle what their columns are for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kilonet.data.examples.healthy import all_healthy, normal_classes, with_faults_of
from kilonet.data.examples.schema import Schema
from kilonet.data.examples.timing import LogTiming
from kilonet.data.files.absent import Fills
from kilonet.data.files.loading import for_test, load_alike, load_logs, reading_for
from kilonet.data.files.log_check import check_log
from kilonet.data.files.sources import find_sources
from kilonet.data.files.targets import LabelSource
from kilonet.data.files.targets.stated import marked_for_testing
from kilonet.data.prepare.background import with_background
from kilonet.data.prepare.groups import groups_in_columns, met_again
from kilonet.data.prepare.long_background import excerpted
from kilonet.data.prepare.record import PreparationRecord
from kilonet.data.prepare.window_size import is_sound, window_size
from kilonet.data.table import ReadOptions, Table
from kilonet.data.table.labels import label_key
from kilonet.data.table.machines import check_one_machine
from kilonet.data.table.names import find_name, matches
from kilonet.data.table.rates import firmware_rate
from kilonet.data.table.time_order import row_times
from kilonet.errors import InputError
from kilonet.graph.dataset_spec import ColumnSpec, DatasetSpec
from kilonet.options import DataOptions, Limits, Selection
from kilonet.progress import Progress

SchemaChooser = Callable[[Table, Selection], Schema]

FEWEST_STEPS = 32  # of float32 across a column's range; with fewer, its readings are blurred


def read_tables(
    logs: Sequence[Path], options: DataOptions, choose: SchemaChooser, progress: Progress
) -> tuple[Table, Table | None, Schema, PreparationRecord]:
    """Each table has its target column. With windows, its rows are in time order."""
    source = LabelSource.of(options.labelling, options.rate)
    reading, test_logs = reading_for(options.reading, source), []
    logs, options, notes = _with_export_test(logs, options, source, reading)
    if source.file and not source.test_file:
        found = find_sources(options.test, not_logs=reading.not_logs)[0]
        test_logs = [each.name for each in found]
    loaded = load_logs(logs, options, test_logs, progress)
    table, selection = loaded.table, loaded.selection

    # Later logs are read before the schema is known, and checked in full after that.
    reading, later = replace(reading, named=(*selection.inputs, *selection.ignore)), []
    alike = DatasetSpec(
        tuple(ColumnSpec(name, fill=value) for name, value in loaded.fills.items()),
        unread=table.names,
        window=options.window_samples,
        layout=loaded.layout,
    )

    own_sizes = np.bincount(table.file_index)  # a background's recordings are no clips
    passed_over = 0

    def read_background(paths: list[Path]) -> Table:
        nonlocal passed_over
        more = load_alike(paths, reading, alike, LabelSource(), (), progress)
        read = more.rows
        if is_sound(more) and (rate := options.rate or max(more.rates.values(), default=None)):
            more = excerpted(more, window_size(options, own_sizes, rate, "classify")[0], table.rows)
        passed_over += read - more.rows
        later.append(more)
        return more

    background: list[str] = []
    if options.background:
        table, background = with_background(table, selection, options.background, read_background)

    def read_test(targets: tuple[str, ...], classes: tuple[str, ...] = ()) -> Table:
        chosen = next(iter(options.selection.targets), None)
        labels = for_test(source, [*table.files, *test_logs], chosen, reading.encoding)
        spec = replace(
            alike, targets=tuple(map(ColumnSpec, targets)), classes=classes, group=selection.group
        )
        others = () if source.test_file else table.files
        return load_alike(options.test, reading, spec, labels, others, progress)

    test = read_test(selection.targets) if options.test and source.kind == "column" else None
    if test and options.normal and selection.targets:
        target = selection.targets[0]
        if bool(matches(target, table.names)) != bool(matches(target, test.names)):
            notes.append(f"The log that has no column {target} is taken to be all healthy.")
            table, test = (all_healthy(each, target, options.normal) for each in (table, test))
    schema = choose(table, selection)
    normal = normal_classes(schema, options.normal)
    if options.test and not test:  # its labels come from paths or a file, and must match these
        test = read_test(schema.targets, schema.classes)
        if source.file:
            notes += [f"--test: {note}" for note in test.notes if note not in table.notes]
    if test and normal and matches(schema.targets[0], test.names):
        schema = with_faults_of(schema, test)

    fills = {name: value for name, value in loaded.fills.items() if name in schema.inputs}
    limits = _limits_by_input(options.limits, schema, fills)
    preparation = PreparationRecord(table.files, source, None, loaded.layout, fills, limits, normal)
    preparation.passed_over = passed_over
    keys = set(map(label_key, background))
    preparation.background = tuple(
        at for at, each in enumerate(schema.classes) if label_key(each) in keys
    )
    if not selection.inputs:  # which declares a name one quantity, under whatever tag
        preparation.tags = tuple(
            (n, tag) for n in schema.inputs for tag in loaded.table.tags.get(n, ())
        )
    preparation.test_files = test.files if test else ()
    group = schema.group if source.has_group else None
    groups = groups_in_columns(table, group, (*schema.inputs, *schema.targets))
    preparation.groups = groups if len(groups) > 1 else []  # a single one is what the model is for
    preparation.unproven = met_again(preparation.groups, test, group) if test else None
    preparation.notes += [*table.notes, *schema.notes, *notes]
    preparation.warnings += _blurred_columns(table, schema)
    ignored = tuple(column.name for column in schema.left_out if column.reason == "ignored")
    if is_in_time := options.history or selection.ahead:
        preparation.timing = LogTiming.of(LogTiming(ignored).in_order(table, schema.group), ignored)
        preparation.rate = firmware_rate(options.rate, preparation.timing)
    if _has_windows(options, table):
        table = LogTiming(ignored).in_order(table, schema.group)
        test = test and LogTiming(ignored).in_order(test, schema.group)
        preparation.timing = LogTiming.of(table, ignored)
        preparation.rate = firmware_rate(options.rate, preparation.timing)
        preparation.window, preparation.hop = window_size(
            options, own_sizes, preparation.rate, schema.task
        )
        if options.window is None:
            preparation.notes.append(
                f"The window is {preparation.window:,} samples, to suit the clips. "
                "--window changes it."
            )
    if background and not preparation.window:
        raise InputError("--background keeps a class from firing events, which need --window.")
    if (preparation.window or is_in_time) and not (selection.inputs or schema.group):
        check_one_machine(table, schema.inputs, row_times(table, ignored))
    for each in filter(None, [test, *later]):
        check_log(each, preparation.dataset(schema))
    return table, test, schema, preparation


def _with_export_test(
    logs: Sequence[Path], options: DataOptions, source: LabelSource, reading: ReadOptions
) -> tuple[Sequence[Path], DataOptions, list[str]]:
    """Edge Impulse's own test is the test, unless an option chooses another split."""
    if options.test or options.selection.group or source.has_group or source.file:
        return logs, options, []
    sources, notes = find_sources(logs, reading.subfolders, reading.not_logs)
    files = [each.path for each in sources]
    if not 0 < len(test := marked_for_testing(files)) < len(files):
        return logs, options, []
    notes.append(
        f"The {len(test):,} files that the export marks for testing are the test. To split all "
        "the files anew, give --group file."
    )
    held = set(test)
    return [each for each in files if each not in held], replace(options, test=tuple(test)), notes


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
