"""From logs to what training may see, and the test rows that it may not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kilonet.data.absent import Fills
from kilonet.data.copies import copied_from
from kilonet.data.examples import Examples
from kilonet.data.healthy import all_healthy, normal_classes, steady_limits, with_faults_of
from kilonet.data.loading import Convention, Form, for_test, load_alike, load_logs, reading_for
from kilonet.data.names import find_name, listed, matches
from kilonet.data.outliers import Codes, known_broken, screen
from kilonet.data.ranges import Limits
from kilonet.data.schema import LeftOut, Schema, Selection, choose_schema, select_examples
from kilonet.data.sources import find_sources
from kilonet.data.split import TEST_SHARE, can_learn, hold_out
from kilonet.data.table import ReadOptions, Skipped, Table
from kilonet.data.targets import LabelSource
from kilonet.data.window_rows import RowLayout
from kilonet.data.windows import by_recording, hold_out_samples
from kilonet.errors import InputError
from kilonet.pipeline import holdout
from kilonet.pipeline.retraining import NEW_COLUMN, Earlier
from kilonet.pipeline.windowing import Signals, Timing, WindowOptions, featured, unused_samples
from kilonet.progress import Progress, silent
from kilonet.search.problem import Problem

FEW_COPIES = 0.01  # of the rows: so few are coincidences, and no sign of a mistake


@dataclass(frozen=True)
class DataOptions:
    selection: Selection = field(default_factory=Selection)
    reading: ReadOptions = field(default_factory=ReadOptions)
    test: tuple[Path, ...] = ()
    limits: Limits = field(default_factory=dict)
    form: Form = field(default_factory=Form)
    window: WindowOptions | None = None
    normal: tuple[str, ...] = ()  # the target's healthy values, for an anomaly model


@dataclass
class Ledger:
    """What became of the log's lines."""

    files: tuple[str, ...]
    notes: list[str]
    labels: LabelSource
    layout: RowLayout | None = None  # where each row is a window
    fills: Fills = field(default_factory=dict)  # of the inputs
    test_files: tuple[str, ...] = ()
    normal: tuple[str, ...] = ()
    timing: Timing = field(default_factory=Timing)
    fingerprints: list[str] = field(default_factory=list)  # of each file's rows
    split_by: str = "in contiguous blocks"
    split_from: str | None = None  # the fingerprint of the rows that the test was held out of
    skipped: tuple[Skipped, ...] = ()  # lines that were not rows
    dropped: tuple[Skipped, ...] = ()  # rows with a bad cell
    other_lost_rows: int = 0  # damaged lines, glitches, and readings past a --limit
    codes: Codes = field(default_factory=dict)  # the error codes that were found
    limits: Limits = field(default_factory=dict)  # those of --limit
    unproven: str | None = None  # why the test proves little
    changes: list[str] = field(default_factory=list)  # from the earlier model's logs
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Prepared:
    schema: Schema  # of the log; the problem's describes features where there are windows
    problem: Problem
    test: Examples
    ledger: Ledger
    signals: Signals | None = None


def prepare(
    logs: Sequence[Path],
    options: DataOptions,
    earlier: Earlier | None = None,
    progress: Progress = silent,
) -> Prepared:
    """The schema keeps the interface of the `earlier` model wherever it can."""
    table, test_table, schema, ledger = _read(logs, options, earlier, progress)
    window = options.window
    ledger.limits = {
        schema.inputs[find_name(name, schema.inputs, "the inputs")]: limit
        for name, limit in options.limits.items()
    }
    for name, (low, high) in ledger.limits.items():
        if not low <= ledger.fills.get(name, low) <= high:
            raise InputError(
                f"The --fill of {name!r} lies outside its --limit, so a row without that reading "
                "would get no answer. Widen the limit."
            )
    everything = _rows(table, schema, ledger, options)
    fingerprints = everything.fingerprints()
    if window:
        ledger.warnings += filter(None, [unused_samples(everything, window.length)])
    else:
        everything = holdout.in_time_order(everything, table)
    if ledger.labels.is_path and schema.classes:
        ledger.notes.append(_files_by_class(everything, schema))

    healthy = everything.take(_is_healthy(everything, schema, ledger))
    faulty = len(everything) - len(healthy)
    examples, test = _split(healthy, test_table, schema, ledger, options)
    ledger.fingerprints = [fingerprints[file] for file in np.unique(examples.recording).tolist()]
    if faulty and ledger.test_files:
        ledger.notes.append(f"The {faulty:,} faulty rows outside --test are not used.")
    elif faulty:  # no fault is trained on, so all of them test
        assert everything.place is not None and test.place is not None
        is_fault = ~_is_healthy(everything, schema, ledger)
        test = everything.take(is_fault | np.isin(everything.place, test.place))
    if not (schema.group or ledger.test_files):
        ledger.warnings += filter(None, [holdout.shared_ids(table, schema)])

    examples, limits = _screened(examples, schema, ledger, window)
    test = _without_broken(test, schema, ledger)
    if schema.task == "anomaly" and (steady := steady_limits(examples.x, schema.inputs)):
        limits = {**limits, **steady}
        ledger.notes.append(f"{listed(steady)} never changed, so any change is an anomaly.")
    if window is None:
        return Prepared(schema, Problem(schema, examples, limits), test, ledger)
    window = replace(window, rate=window.rate or ledger.timing.rate)
    problem, test, signals = featured(schema, examples, test, limits, window)
    if ledger.test_files and not test:
        raise InputError(f"The --test files have no unbroken {window.length} samples.")
    return Prepared(schema, problem, test, ledger, signals)


def _read(
    logs: Sequence[Path], options: DataOptions, earlier: Earlier | None, progress: Progress
) -> tuple[Table, Table | None, Schema, Ledger]:
    """The tables, each with its target column, and what their columns are for."""
    source, length = options.form.labels, options.window.length if options.window else None
    reading, test_logs = reading_for(options.reading, source), []
    if source.file and not source.test_file:
        found = find_sources(options.test, not_logs=reading.not_logs)[0]
        test_logs = [each.name for each in found]
    loaded = load_logs(logs, reading, options.selection, options.form, length, test_logs, progress)
    table, selection, notes = loaded.table, loaded.selection, []

    def read_test(targets: tuple[str, ...], classes: tuple[str, ...] = ()) -> Table:
        chosen = next(iter(options.selection.targets), None)
        labels = for_test(source, [*table.files, *test_logs], chosen, reading.encoding)
        alike = Convention(
            labels,
            targets,
            classes,
            selection.group,
            loaded.fills,
            length,
            loaded.layout,
            (*selection.inputs, *selection.ignore),
        )
        return load_alike(options.test, reading, alike, () if source.test_file else table.files)

    test = None
    if options.test and source.kind == "column":
        test = read_test(selection.targets)
    if test and options.normal and selection.targets:
        target = selection.targets[0]
        if bool(matches(target, table.names)) != bool(matches(target, test.names)):
            notes.append(f"The log that has no column {target} is taken to be all healthy.")
            table, test = (all_healthy(each, target, options.normal) for each in (table, test))
    schema, changes = _schema(table, selection, earlier)
    normal = normal_classes(schema, options.normal)
    if options.test and not test:
        test = read_test(schema.targets, schema.classes)
        if source.file:
            notes += [f"--test: {note}" for note in test.notes if note not in table.notes]
    if test and normal and matches(schema.targets[0], test.names):
        schema = with_faults_of(schema, test)

    notes = [*table.notes, *schema.notes, *notes]
    fills = {name: value for name, value in loaded.fills.items() if name in schema.inputs}
    ledger = Ledger(
        table.files, notes, source, loaded.layout, fills, normal=normal, changes=changes
    )
    ledger.warnings += _blurred_columns(table, schema)
    if options.window:
        ignored = tuple(column.name for column in schema.left_out if column.reason == "ignored")
        table, test = (
            Timing(ignored).in_order(table, schema.group),
            test and Timing(ignored).in_order(test, schema.group),
        )
        ledger.timing = Timing.of(table, ignored)
    return table, test, schema, ledger


def _schema(
    table: Table, selection: Selection, earlier: Earlier | None
) -> tuple[Schema, list[str]]:
    """And what the log has gained or lost since the earlier model, which the C does not show."""
    schema = choose_schema(table, selection)
    changes: list[str] = []
    if earlier is None:
        return schema, changes
    if new := earlier.new_columns(schema, selection):
        changes.append(
            f"The log has gained {listed(new)}, which today's firmware does not fill, so it is "
            "left out. To use it, name all the inputs with --inputs, or choose another --out."
        )
        schema = choose_schema(table, replace(selection, ignore=(*selection.ignore, *new)))
        reasons = (LeftOut(c.name, NEW_COLUMN) if c.name in new else c for c in schema.left_out)
        schema = replace(schema, left_out=tuple(reasons))
    if absent := earlier.lost_classes(schema):
        changes.append(
            f"The log no longer has {listed(absent)}. The class keeps its number, but is never "
            "the answer. To number the classes afresh, choose another --out."
        )
    return earlier.arranged(schema, selection), changes


def _is_healthy(examples: Examples, schema: Schema, ledger: Ledger) -> NDArray[np.bool_]:
    """Without --normal, every row is."""
    if not ledger.normal:
        return np.ones(len(examples), bool)
    return np.isin([*schema.classes, ""], ledger.normal)[examples.y]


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
    length = options.window.length if options.window else 1
    test = None
    if table:
        test = _rows(table, schema, ledger, options)
        test = test if options.window else holdout.in_time_order(test, table)
        copied = copied_from(test, examples, length)
        if copied.all():
            test = None
            ledger.warnings.append(
                "The --test rows are the training rows, so some were held out instead."
            )
        else:
            examples, ledger.test_files = examples.take(~copied), table.files
            if copied.any():
                said = ledger.warnings if copied.sum() > FEW_COPIES * len(test) else ledger.notes
                said.append(f"{copied.sum()} rows are also in --test, so training left them out.")
    examples = _marked(examples, schema, ledger, length)
    if test is not None:
        return examples, test
    if options.window:
        rest, test = hold_out_samples(examples, length)
    else:
        ledger.split_from = holdout.fingerprint(examples, schema)
        rest, test = hold_out(examples, TEST_SHARE, keep_groups=2)
    if test:
        ledger.unproven = holdout.unproven(examples, schema, length > 1 and not ledger.layout)
    return rest, test


def _marked(examples: Examples, schema: Schema, ledger: Ledger, window: int) -> Examples:
    """With the groups and copies that the split must respect."""
    if window > 1:
        own = holdout.without_copied_samples(examples, window)
        if copies := len(examples) - len(own):
            ledger.notes.append(f"{copies:,} samples are copies of others, and were used once.")
        examples = by_recording(own, window, by_stretch=not ledger.layout)
        ledger.split_by = "from the end of each recording"
    else:
        examples = holdout.ready_to_split(examples, schema, ledger.limits)
        copies = (
            0 if examples.original is None else len(examples) - len(np.unique(examples.original))
        )
        if copies > FEW_COPIES * len(examples):
            ledger.notes.append(
                f"{copies:,} rows are copies of others. Each stays with its original in the split."
            )
    if examples.group is not None:
        whole = f"groups of {schema.group}" if schema.group else "recordings"
        ledger.split_by = f"in whole {whole}"
    return examples


def _screened(
    examples: Examples, schema: Schema, ledger: Ledger, window: WindowOptions | None
) -> tuple[Examples, Limits]:
    """Without broken readings, and with the limits that keep those outside the guard."""
    limits = ledger.limits
    length = window.length if window else 1
    found = screen(examples, schema.inputs, schema.targets, limits, length, ledger.fills)
    lost = len(examples) - len(found.kept)
    if lost and (2 * lost > len(examples) or not can_learn(found.kept, examples)):
        name = max(found.lost, key=found.lost.__getitem__)
        if name in limits:
            raise InputError(
                f"--limit leaves out {lost} of {len(examples)} rows, or a whole class. "
                "Give each sensor's physical range, in the log's units."
            )
        if 2 * lost > len(examples):
            raise InputError(
                f"{_fault(name, found.codes, limits)} in {found.lost[name]} of {len(examples)} "
                "rows. Leave it out with --ignore, or give a --limit that takes those readings in."
            )
    ledger.other_lost_rows += lost
    ledger.codes = found.codes
    for name, count in found.lost.items():
        remedy = " If they are real, give a --limit that takes them in."
        ledger.warnings.append(
            f"{_fault(name, found.codes, limits)} in {count} of the training rows, which were "
            f"left out as glitches.{remedy if name in schema.inputs and name not in limits else ''}"
        )
    return found.kept, found.limits


def _fault(name: str, codes: Codes, limits: Limits) -> str:
    if name in codes:
        values = " or ".join(f"{value:.7g}" for value in codes[name])
        return f"{name} holds an error code ({values}) or another far reading"
    return f"{name} is {'outside its --limit' if name in limits else 'far from its other values'}"


def _without_broken(test: Examples, schema: Schema, ledger: Ledger) -> Examples:
    """An error code is no more a reading than NaN is. A fault may well pass a limit, though."""
    broken = known_broken(test, schema.inputs, schema.targets, ledger.codes, {})
    impossible = known_broken(test, schema.inputs, schema.targets, {}, ledger.limits)
    broken |= impossible & _is_healthy(test, schema, ledger)
    ledger.other_lost_rows += int(broken.sum())
    return test.take(~broken)


def _blurred_columns(table: Table, schema: Schema) -> Iterator[str]:
    for column in table.columns:
        if column.name in schema.inputs:
            low, high = np.nanmin(column.numbers), np.nanmax(column.numbers)
            if 0 < high - low < 32 * 2.0**-24 * abs(high) and abs(high) > 2**24:
                yield (
                    f"{column.name} varies by only {high - low:.3g} around {high:.6g}, which "
                    "float32 barely resolves. Subtract a constant before logging it."
                )
