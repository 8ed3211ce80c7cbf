"""From paths to a table that has a sample in each row, its labels and its absent readings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kilonet.data.files.absent import Fills, filled, fills_by_column
from kilonet.data.files.added_columns import with_notes
from kilonet.data.files.log_check import check_absent, check_log
from kilonet.data.files.read import read_table
from kilonet.data.files.targets import (
    LabelSource,
    group_name,
    labels_every_log,
    with_file_target,
    with_path_group,
    with_path_target,
)
from kilonet.data.files.targets.points import marks_points
from kilonet.data.files.targets.stated import with_export_labels
from kilonet.data.files.window_rows import (
    WindowRows,
    default_names,
    find_window_rows,
    unfolded,
)
from kilonet.data.table import ReadOptions, Table
from kilonet.data.table.names import is_named, matches, split_list
from kilonet.errors import InputError
from kilonet.graph.dataset_spec import DatasetSpec, WindowRow
from kilonet.options import Reading, Selection, TableOptions
from kilonet.progress import Progress, silent


@dataclass(frozen=True)
class Loaded:
    table: Table
    selection: Selection  # with the target that the labels gave
    fills: Fills  # by column
    layout: WindowRow | None


def load_logs(
    paths: Sequence[Path],
    options: TableOptions,
    other_logs: Sequence[str] = (),
    progress: Progress = silent,
) -> Loaded:
    """For training. The labels may also cover `other_logs`."""
    source, selection = LabelSource.of(options.labelling, options.rate), options.selection
    detects = selection.task == "detect"
    source = replace(source, marks_events=detects if selection.task else None)
    reading = reading_for(options.reading, source)
    length = None if detects else options.window_samples
    if options.size and (flags := options.flags_of_logs):
        raise InputError(f"--size is for pictures, and {flags[0]} is for logs. Leave one out.")
    if options.size and source.kind == "column" and selection.targets:
        raise InputError(
            "--size is for pictures, which have no column for --target. For images in the rows of "
            "a log, give --frame."
        )
    if source.is_path and selection.targets:
        raise InputError(f"Give --target or --target-from-{source.kind}, not both.")
    if source.kind == "file" and len(selection.targets) > 1:
        raise InputError("With --labels, --target names one column of that file. Give one.")
    own_targets = selection.targets if source.kind == "column" else ()
    named = [*own_targets, *selection.ignore, *filter(None, [selection.group])]
    reading = _asking(reading, source, own_targets, selection.group, (*named, *selection.inputs))
    pictures = True if options.size else None
    if own_targets or options.flags_of_logs:
        pictures = False
    reading = replace(reading, filled=(*options.fills,), pictures=pictures, size=options.size)
    table, rows = _read(paths, reading, length, named, options.layout, selection.inputs, progress)
    table = with_export_labels(table)
    lacks_target = source.kind == "column" and not selection.targets and selection.task != "anomaly"
    if table.recorded_label and lacks_target:
        selection = replace(
            selection, targets=(table.recorded_label,), task=selection.task or "classify"
        )
    elif table.recorded_label and not is_named(table.recorded_label, selection.targets):
        selection = replace(selection, ignore=(*selection.ignore, table.recorded_label))
    elif rows and rows.label and lacks_target:
        selection = replace(selection, targets=(rows.label.name,))
        table = with_notes(table, f"The labels are those of {rows.label.name}.")
    if rows and rows.label and not matches(rows.label.name, split_list(selection.targets)):
        selection = replace(selection, ignore=(*selection.ignore, rows.label.name))
    named = split_list([*named, *selection.targets, *selection.ignore], table.names)
    if source.kind == "file":
        target = next(iter(selection.targets), None)
        source = replace(source, marks_events=False) if rows else source
        table, rows = _with_file_target(table, rows, source, target, other_logs, reading)
        selection = replace(selection, targets=table.names[-1:])
    if table.has_points or (not rows and _has_marked_rows(table, options)):
        if not detects:
            table = with_notes(
                table, "The labels are points in time, so the task is to detect them."
            )
        selection = replace(selection, task="detect")
    if rows:
        table = unfolded(table, rows, named)
    if source.is_path:
        table = with_path_target(table, source)
        selection = replace(selection, targets=table.names[-1:], task=selection.task or "classify")
    selection = replace(selection, group=group_name(table, source, selection.group))
    table = with_path_group(table, selection.group, source.pattern, strict=True)
    spared = split_list([*selection.targets, selection.group or ""], table.names)
    spared = [table.names[at] for name in spared for at in matches(name, table.names)]
    fills = fills_by_column(table, options.fills, spared)
    check_absent(table, fills, table.names)
    table, count = filled(table, fills)
    if fills:
        values = " or ".join(dict.fromkeys(f"{value:.7g}" for value in fills.values()))
        note = f"{count:,} absent readings were given the value {values}."
        table = with_notes(table, f"{note} Firmware must pass the same; the header lists it.")
    return Loaded(table, selection, fills, rows.layout if rows else None)


def _has_marked_rows(table: Table, options: TableOptions) -> bool:
    """With --inputs, a user asks to train on the rows that have a label."""
    selection = options.selection
    if selection.task or selection.inputs or selection.ahead or options.labelling.labels:
        return False
    found = [at for name in selection.targets for at in matches(name, table.names)]
    return len(found) == len(selection.targets) == 1 and marks_points(table.columns[found[0]])


def load_alike(
    paths: Sequence[Path],
    given: Reading,
    spec: DatasetSpec,
    source: LabelSource,
    other_logs: Sequence[str] = (),
    progress: Progress = silent,
) -> Table:
    """A log for a model, or for its test, checked against `spec`. `source` gives any labels."""
    reading, targets = reading_for(given, source), spec.target_names
    named = [*targets, *filter(None, [spec.group])]
    asked = (*named, *spec.input_names, *reading.named)
    reading = replace(_asking(reading, source, targets, spec.group, asked), filled=(*spec.fills,))
    size = spec.image.sides if spec.image else ()
    reading = replace(reading, pictures=spec.has_pictures, size=size)
    if spec.layout and spec.window:
        table, rows = _read_as(paths, reading, spec.window, named, spec.layout, progress)
    else:
        table, rows = read_table(paths, reading, progress), None
    table, target = with_export_labels(table), next(iter(targets), None)
    if source.file:
        table, rows = _with_file_target(table, rows, source, target, other_logs, reading, target)
    if rows:
        table = unfolded(table, rows, named)
    if source.is_path:
        table = with_path_target(table, source, target, spec.classes)
    table = with_path_group(table, spec.group, source.pattern or spec.name_pattern, spec.classes)
    check_log(table, spec)
    check_absent(table, spec.fills, (*asked, *spec.unread))
    return filled(table, spec.fills)[0]


def reading_for(given: Reading, source: LabelSource) -> ReadOptions:
    reading = ReadOptions(**vars(given))
    files = (*reading.not_logs, *filter(None, [source.file, source.test_file]))
    return replace(reading, subfolders=reading.subfolders or source.has_folders, not_logs=files)


def for_test(
    source: LabelSource, logs: Sequence[str], target: str | None, encoding: str | None
) -> LabelSource:
    """The source of the test's labels. Those of the training rows fit no other log."""
    if source.test_file:
        return replace(source, file=source.test_file, test_file=source.file)
    if source.file and not labels_every_log(source, logs, target, encoding):
        raise InputError(
            f"{source.file} does not name its logs, so it cannot label --test too. Give "
            "--test-labels, or add a column with each log's name."
        )
    return source


def _asking(
    reading: ReadOptions,
    source: LabelSource,
    targets: tuple[str, ...],
    group: str | None,
    named: tuple[str, ...],
) -> ReadOptions:
    by_path = source.has_group or (group or "").casefold() in ("file", "folder")
    files_differ = source.is_path or by_path
    return replace(reading, named=named, targets=targets, group=group, files_differ=files_differ)


def _with_file_target(
    table: Table,
    rows: WindowRows | None,
    source: LabelSource,
    target: str | None,
    other_logs: Sequence[str],
    reading: ReadOptions,
    name: str | None = None,
) -> tuple[Table, WindowRows | None]:
    chosen = target and target.removesuffix(" from file")
    table = with_file_target(table, source, chosen, other_logs, reading.encoding, name)
    if rows:  # rows without a label are gone, so the columns are new ones
        now = {column.name: column for column in table.columns}
        rows = replace(rows, channels=[[now[c.name] for c in each] for each in rows.channels])
    return table, rows


def _read(
    paths: Sequence[Path],
    reading: ReadOptions,
    length: int | None,
    named: Sequence[str],
    order: str | None,
    inputs: Sequence[str],
    progress: Progress,
) -> tuple[Table, WindowRows | None]:
    if length is None:
        return read_table(paths, reading, progress), None
    try:
        table, names, misfit = read_table(paths, reading, progress), [], None
    except InputError as error:  # --columns may name the channels, and not every field
        if not reading.columns or Path("-") in paths:
            raise
        names, misfit = split_list(reading.columns), error
        table = read_table(paths, replace(reading, columns=()))
    chosen = split_list(inputs, table.names)
    if chosen and not (order or misfit) and all(matches(name, table.names) for name in chosen):
        return table, None
    rows = find_window_rows(table, length, split_list(named, table.names), order, names)
    if misfit and not rows:
        raise misfit
    return table, rows


def _read_as(
    paths: Sequence[Path],
    reading: ReadOptions,
    length: int,
    named: list[str],
    layout: WindowRow,
    progress: Progress,
) -> tuple[Table, WindowRows | None]:
    """For a model whose logs had a window in each row. This one may have a sample in each."""
    count, names = len(layout.channels), layout.channels
    names_channels = len(split_list(reading.columns)) == count
    try:
        table = read_table(paths, reading, progress)
    except InputError:
        if not names_channels or Path("-") in paths:
            raise
        table = read_table(paths, replace(reading, columns=()))
    if len(table.columns) >= length * count:
        # Without a header, the target's name is only its place in a row that has a label.
        spared = named if len(table.columns) > length * count else []
        rows = find_window_rows(table, length, spared, layout.order)
        assert rows
        is_nameless = rows.layout.channels == default_names(len(rows.channels))
        if len(rows.channels) == count and (is_nameless or names == default_names(count)):
            rows = replace(rows, layout=layout)
        elif is_nameless:
            raise InputError(
                f"The rows of {table.files[0]} hold {len(rows.channels) * length} readings, and "
                f"the model takes {length} samples of {count} channels. Log windows of that size."
            )
        return table, rows
    sensors = [c for c in table.columns if c.kind == "number"]
    if len(sensors) > count:
        sensors = [c for c in sensors if not matches(c.name, named)]
    if names == default_names(count) and len(sensors) == count:  # nameless, so matched in order
        renamed = {
            column: replace(column, name=n) for column, n in zip(sensors, names, strict=True)
        }
        table = replace(table, columns=tuple(renamed.get(c, c) for c in table.columns))
    return table, None
