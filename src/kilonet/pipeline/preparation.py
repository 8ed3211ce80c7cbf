"""From logs to what training may see, and the test rows that it may not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from kilonet.data.clock import read_clock
from kilonet.data.examples import Examples
from kilonet.data.filenames import with_filename_target
from kilonet.data.healthy import all_healthy, normal_classes, steady_limits, with_faults_of
from kilonet.data.names import find_name, listed, matches
from kilonet.data.overlap import copied_rows
from kilonet.data.ranges import Limits, find_outliers
from kilonet.data.read import read_table
from kilonet.data.schema import Schema, Selection, choose_schema, select_examples
from kilonet.data.split import TEST_SHARE, can_learn, hold_out
from kilonet.data.table import ReadOptions, Skipped, Table
from kilonet.data.windows import by_recording, hold_out_samples
from kilonet.errors import InputError
from kilonet.pipeline.windowing import Signals, Timing, WindowOptions, featured, unused_samples
from kilonet.search.problem import Problem


@dataclass(frozen=True)
class DataOptions:
    selection: Selection = field(default_factory=Selection)
    reading: ReadOptions = field(default_factory=ReadOptions)
    test: tuple[Path, ...] = ()
    limits: Limits = field(default_factory=dict)
    target_from_filename: bool = False
    window: WindowOptions | None = None
    normal: tuple[str, ...] = ()  # the target's healthy values, for an anomaly model


@dataclass
class Ledger:
    """What became of the log's lines."""

    files: tuple[str, ...]
    notes: list[str]
    target_from_filename: bool
    test_files: tuple[str, ...] = ()
    normal: tuple[str, ...] = ()
    timing: Timing = field(default_factory=Timing)
    fingerprints: list[str] = field(default_factory=list)  # of each file's rows
    split_by: str = "in contiguous blocks"
    split_from: str | None = None  # the fingerprint of the rows that the test was held out of
    skipped: tuple[Skipped, ...] = ()  # lines that were not rows
    dropped: tuple[Skipped, ...] = ()  # rows with a bad cell
    other_lost_rows: int = 0  # damaged lines, glitches, and readings past a --limit
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Prepared:
    schema: Schema  # of the log; the problem's describes features where there are windows
    problem: Problem
    test: Examples
    ledger: Ledger
    signals: Signals | None = None


def prepare(logs: Sequence[Path], options: DataOptions) -> Prepared:
    table, test_table, schema, ledger = _read(logs, options)
    window = options.window
    everything = _rows(table, schema, ledger, options)
    if window:
        ledger.warnings += filter(None, [unused_samples(everything, window.length)])
    if options.target_from_filename and schema.classes:
        ledger.notes.append(_files_by_class(everything, schema))

    faulty = np.zeros(len(everything), bool)
    if ledger.normal:
        faulty = ~np.isin(schema.classes, ledger.normal)[everything.y]
    examples, test = _split(everything.take(~faulty), test_table, schema, ledger, options)
    trained = np.isin(everything.recording, examples.recording)
    ledger.fingerprints = list(everything.take(trained).fingerprints().values())
    if faulty.any() and ledger.test_files:
        ledger.notes.append(f"The {faulty.sum():,} faulty rows outside --test are not used.")
    elif faulty.any():  # no fault is trained on, so all of them test
        assert everything.place is not None and test.place is not None
        test = everything.take(faulty | np.isin(everything.place, test.place))

    limits = {
        schema.inputs[find_name(name, schema.inputs, "the inputs")]: limit
        for name, limit in options.limits.items()
    }
    examples = _without_outliers(examples, schema, limits, ledger, window.length if window else 1)
    if schema.task == "anomaly" and (steady := steady_limits(examples.x, schema.inputs)):
        limits |= steady
        ledger.notes.append(f"{listed(steady)} never changed, so any change is an anomaly.")
    if window is None:
        return Prepared(schema, Problem(schema, examples, limits), test, ledger)
    window = replace(window, rate=window.rate or ledger.timing.rate)
    problem, test, signals = featured(schema, examples, test, limits, window)
    if ledger.test_files and not test:
        raise InputError(f"The --test files have no unbroken {window.length} samples.")
    return Prepared(schema, problem, test, ledger, signals)


def _read(logs: Sequence[Path], options: DataOptions) -> tuple[Table, Table | None, Schema, Ledger]:
    """The tables, each with its target column, and what their columns are for."""
    table, selection, notes = read_table(logs, options.reading), options.selection, []
    test = read_table(options.test, options.reading) if options.test else None
    if options.target_from_filename:
        if selection.targets:
            raise InputError("Give --target or --target-from-filename, not both.")
        table = with_filename_target(table)
        selection = replace(selection, targets=table.names[-1:], task=selection.task or "classify")
    elif test and options.normal and selection.targets:
        target = selection.targets[0]
        if bool(matches(target, table.names)) != bool(matches(target, test.names)):
            notes.append(f"The log that has no column {target} is taken to be all healthy.")
            table, test = (all_healthy(each, target, options.normal) for each in (table, test))
    schema = choose_schema(table, selection)
    normal = normal_classes(schema, options.normal)
    if test and options.target_from_filename:
        test = with_filename_target(test, schema.targets[0], schema.classes)
    if test and normal and matches(schema.targets[0], test.names):
        schema = with_faults_of(schema, test)

    notes = [*table.notes, *schema.notes, *notes]
    ledger = Ledger(table.files, notes, options.target_from_filename, normal=normal)
    ledger.warnings += _blurred_columns(table, schema)
    if options.window:
        ignored = tuple(column.name for column in schema.left_out if column.reason == "ignored")
        ledger.timing = Timing(ignored, read_clock(table, ignored).rate)
    return table, test, schema, ledger


def _files_by_class(examples: Examples, schema: Schema) -> str:
    files = (np.unique(examples.recording[examples.y == k]) for k in range(len(schema.classes)))
    found = (f"{name} ({len(own)})" for name, own in zip(schema.classes, files, strict=True))
    return f"The classes, and their numbers of files, are {', '.join(found)}."


def _rows(table: Table, schema: Schema, ledger: Ledger, options: DataOptions) -> Examples:
    examples, dropped = select_examples(table, schema)
    ledger.skipped += table.skipped
    ledger.dropped += dropped
    ledger.other_lost_rows += int(table.damaged.sum())
    return ledger.timing.placed(examples, table) if options.window else examples


def _split(
    examples: Examples, table: Table | None, schema: Schema, ledger: Ledger, options: DataOptions
) -> tuple[Examples, Examples]:
    if schema.group:
        ledger.split_by = f"in whole groups of {schema.group}"
    test = None
    if table:
        if not (test := _rows(table, schema, ledger, options)):
            raise InputError("The --test files have no usable row. Check them with inspect.")
        copied = copied_rows(examples, test)
        if copied.all():
            test = None
            ledger.warnings.append(
                "The --test rows are the training rows, so some were held out instead."
            )
        else:
            examples, ledger.test_files = examples.take(~copied), table.files
            if copied.any():
                ledger.warnings.append(
                    f"{copied.sum()} rows are also in --test, so training left them out."
                )
    if options.window:
        examples = by_recording(examples, options.window.length)
        if not schema.group:
            ledger.split_by = (
                "from the end of each recording"
                if examples.group is None
                else "in whole recordings"
            )
    if test is not None:
        return examples, test
    if options.window is None:
        ledger.split_from = examples.fingerprint
        return hold_out(examples, TEST_SHARE, keep_groups=2)
    rest, test = hold_out_samples(examples, options.window.length)
    if test and examples.group is None:
        ledger.warnings.append(
            "The score is optimistic: with so few recordings, the test windows come from the same "
            "ones as the training windows. Record each case three times or more, remounting the "
            "sensor in between."
        )
    return rest, test


def _without_outliers(
    examples: Examples, schema: Schema, limits: Limits, ledger: Ledger, window: int
) -> Examples:
    outliers = find_outliers(examples, schema.inputs, limits, window)
    kept = examples.take(~outliers.any(axis=1))
    lost = len(examples) - len(kept)
    if limits and (2 * lost > len(examples) or not can_learn(kept, examples)):
        raise InputError(
            f"--limit leaves out {lost} of {len(examples)} rows, or a whole class. "
            "Give each sensor's physical range, in the log's units."
        )
    ledger.other_lost_rows += lost
    for name, count in zip(schema.inputs + schema.targets, outliers.sum(axis=0), strict=False):
        if count:
            cause = "outside its --limit or " if name in limits else ""
            ledger.warnings.append(
                f"{name} is {cause}far from all its other values in {count} of the rows, which "
                "were left out of training as glitches."
            )
    return kept


def _blurred_columns(table: Table, schema: Schema) -> Iterator[str]:
    for column in table.columns:
        if column.name in schema.inputs:
            low, high = np.nanmin(column.numbers), np.nanmax(column.numbers)
            if 0 < high - low < 32 * 2.0**-24 * abs(high) and abs(high) > 2**24:
                yield (
                    f"{column.name} varies by only {high - low:.3g} around {high:.6g}, which "
                    "float32 barely resolves. Subtract a constant before logging it."
                )
