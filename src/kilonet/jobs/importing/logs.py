"""Read an import's --data as training reads its logs, and describe it for the model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from kilonet.data.examples.timing import timing_of
from kilonet.data.files.loading import Loaded, load_logs
from kilonet.data.files.targets import LabelSource
from kilonet.data.table import Column, Table
from kilonet.data.table.names import find_name, split_list
from kilonet.data.table.rates import firmware_rate
from kilonet.data.table.time_order import in_sample_order
from kilonet.errors import InputError
from kilonet.graph.dataset_spec import ColumnSpec, DatasetSpec, Sampled
from kilonet.options import ImportOptions, Labelling, Selection, TableOptions
from kilonet.progress import Progress


def read_logs(options: ImportOptions, progress: Progress) -> tuple[ImportOptions, Loaded | None]:
    """The options then name the target, also where the labels came from paths or a file."""
    if not options.data:
        if options.fills or options.labelling != Labelling():
            raise InputError("--fill and the options for labels describe logs. Give --data a log.")
        return options, None
    selection = Selection(options.targets, options.inputs, options.ignore)
    how = TableOptions(
        selection, options.labelling, options.fills, rate=options.rate, reading=options.reading
    )
    loaded = load_logs(options.data, how, progress=progress)
    found = loaded.selection
    return replace(options, targets=found.targets, ignore=found.ignore), loaded


def columns_named(entries: Sequence[str], table: Table) -> list[Column]:
    names = table.names
    return [table.columns[find_name(name, names, "--data")] for name in split_list(entries, names)]


def described(
    spec: DatasetSpec, options: ImportOptions, loaded: Loaded | None, is_forecast: bool = False
) -> DatasetSpec:
    """`spec` has the inputs' names and the window. The logs and the options add to it."""
    if not loaded:
        return replace(spec, rate=options.rate, timing=Sampled()) if options.rate else spec
    table, source = loaded.table, LabelSource.of(options.labelling, options.rate)
    inputs = tuple(
        ColumnSpec(column.name, column.unit or own.unit, loaded.fills.get(column.name, own.fill))
        for own, column in zip(spec.inputs, columns_named(spec.input_names, table), strict=True)
    )
    timing = Sampled()
    if spec.window or is_forecast:
        ignored = tuple(each.name for each in columns_named(options.ignore, table))
        timing = timing_of(in_sample_order(table, ignored, None), ignored)
    return replace(
        spec,
        inputs=inputs,
        unread=tuple(n for n in table.names if loaded.fills and n not in spec.input_names),
        rate=firmware_rate(options.rate, timing),
        timing=timing,
        labels_from=source.kind,
        name_pattern=source.pattern,
    )


def with_class_column(
    options: ImportOptions, loaded: Loaded, width: int, labels: Sequence[str]
) -> tuple[ImportOptions, Loaded]:
    """One-hot targets become one column of classes, which take their names and order."""
    table = loaded.table
    if not 1 < len(split_list(options.targets, table.names)) == width:
        return options, loaded
    columns = columns_named(options.targets, table)
    marks = np.column_stack([column.numbers for column in columns])
    complete = np.isfinite(marks).all(axis=1)
    is_one_hot = np.isin(marks, (0, 1)).all(axis=1) & (marks.sum(axis=1) == 1)
    labels = split_list(options.classes) or labels or [column.name for column in columns]
    if not (complete.any() and is_one_hot[complete].all() and len(labels) == width):
        return options, loaded
    text = pl.Series(labels).gather(marks.argmax(axis=1)).scatter(np.flatnonzero(~complete), None)
    merged = Column("class", "", "text", np.full(table.rows, np.nan), text)
    others = [each for each in table.columns if each not in columns and each.name != merged.name]
    options = replace(options, targets=(merged.name,), classes=options.classes or tuple(labels))
    return options, replace(loaded, table=replace(table, columns=(*others, merged)))
