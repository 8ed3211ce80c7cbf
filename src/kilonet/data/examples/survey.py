"""What a table holds, column by column, and which of its rows cannot be used."""

from dataclasses import replace

import numpy as np

from kilonet.data.examples.schema import (
    COUNTS_UP,
    Schema,
    choose_schema,
    fault,
    find_column,
    select_examples,
    with_frame,
)
from kilonet.data.examples.sensor_files import check_one_sensor
from kilonet.data.examples.task import FEW_VALUES, MOST_SPELLINGS
from kilonet.data.table import Column, Skipped, Table
from kilonet.data.table.clock import read_clock
from kilonet.data.table.counters import counting_columns
from kilonet.data.table.labels import read_labels
from kilonet.data.table.lazy_text import has_text
from kilonet.data.table.limits import MAX_CLASSES
from kilonet.errors import InputError
from kilonet.graph.arrays import Doubles, Mask
from kilonet.graph.ops.clip import LARGEST
from kilonet.options import Selection
from kilonet.results.survey import ColumnSurvey, Survey

_BLOCK = 1 << 16  # rows that are sorted at once


def survey(table: Table, selection: Selection, frame: tuple[int, ...] = ()) -> Survey:
    """Without a target, a row is bad if any column of numbers lacks its reading."""
    schema, refusal, group = None, None, None
    try:
        if selection != Selection(group=selection.group):
            schema = choose_schema(table, selection)
            schema = with_frame(schema, table, frame) if frame else schema
        else:
            group = find_column(table, selection.group) if selection.group else None
            check_one_sensor(table, [c for c in table.columns if c.kind == "number"], [])
        needed = replace(schema, targets=()) if schema and schema.task == "detect" else schema
        bad_rows = select_examples(table, needed)[1] if needed else _rows_with_gaps(table)
    except InputError as error:  # the table is still worth seeing, and most of all now
        refusal, bad_rows = str(error), _rows_with_gaps(table)
    rows = table.rows - int(table.damaged.sum())
    clock = read_clock(
        table, [c.name for c in schema.left_out if c.reason == "ignored"] if schema else ()
    )
    if schema:
        counting = [each.name for each in schema.left_out if each.reason == COUNTS_UP]
    else:
        counting = [column.name for column in counting_columns(table, group)]
    columns = (replace(c, kind="counter") if c.name in counting else c for c in table.columns)
    return Survey(
        files=table.files,
        rows=rows,
        usable_rows=rows - len(bad_rows),
        rate=clock.rate,
        rates=clock.rates,
        task=schema.task if schema else None,
        columns=tuple(
            _survey_column(_undamaged(column, table), rows, schema) for column in columns
        ),
        skipped_lines=table.skipped,
        bad_rows=bad_rows,
        notes=table.notes + (schema.notes if schema else ()),
        refusal=refusal,
    )


def _rows_with_gaps(table: Table) -> tuple[Skipped, ...]:
    culprits = {
        row: column
        for column in reversed(table.columns)
        if column.kind == "number"
        for row in np.flatnonzero(~(_is_reading(column) | table.damaged)).tolist()
    }
    return tuple(
        Skipped(table.files[table.file_index[row]], int(table.line[row]), fault(culprits[row], row))
        for row in sorted(culprits)
    )


def _is_reading(column: Column) -> Mask:
    return (column.numbers >= -LARGEST) & (column.numbers <= LARGEST)


def _undamaged(column: Column, table: Table) -> Column:
    """A label that came from the file's name or first line is on its damaged lines too."""
    if not table.damaged.any():
        return column
    whole = ~table.damaged
    return replace(column, numbers=column.numbers[whole], text=column.text.filter(whole))


def _survey_column(column: Column, rows: int, schema: Schema | None) -> ColumnSurvey:
    is_text = column.kind == "text"
    is_reading = _is_reading(column) & (not is_text)
    values = column.numbers if is_reading.all() else column.numbers[is_reading]
    found = len(values) or len(column.text) - column.text.null_count()
    role = _role(column.name, schema) if schema else None
    levels = _first_levels(values, MOST_SPELLINGS * FEW_VALUES)
    distinct = column.text.n_unique() if has_text(column) else len(levels)
    few = distinct <= (MOST_SPELLINGS * MAX_CLASSES if is_text else MOST_SPELLINGS * FEW_VALUES)
    if schema and role in ("target", "input"):
        has_classes = role == "target" and schema.task in ("classify", "detect")
    elif column.kind == "number":
        has_classes = few and len(levels) <= FEW_VALUES and not (levels % 1).any()
    else:
        has_classes = few and is_text
    return ColumnSurvey(
        name=column.name,
        kind=column.kind,
        unit=column.unit,
        role=role,
        min=float(values.min()) if len(values) else None,
        max=float(values.max()) if len(values) else None,
        mean=float(values.mean(dtype=np.float64)) if len(values) else None,
        missing=rows - found,
        classes=_class_rows(column) if has_classes else None,
    )


def _first_levels(values: Doubles, most: int) -> Doubles:
    """The different values; once there are more than `most`, the rest are not looked for."""
    levels = values[:0]
    for at in range(0, len(values), _BLOCK):
        if len(levels := np.union1d(levels, values[at : at + _BLOCK])) > most:
            break
    return levels


def _role(name: str, schema: Schema) -> str:
    if name in schema.targets:
        return "target"
    return "input" if name in schema.inputs else "group" if name == schema.group else "left out"


def _class_rows(column: Column) -> dict[str, int] | None:
    labels = read_labels(column)
    counts = np.bincount(labels.index + 1, minlength=len(labels.classes) + 1)[1:].tolist()
    return dict(zip(labels.classes, counts, strict=True)) if len(counts) <= MAX_CLASSES else None
