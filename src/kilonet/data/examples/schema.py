"""What the table's columns are for, and the rows that follow from that choice."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.data.examples import Examples
from kilonet.data.examples.dropped_rows import check_files, check_losses, check_text
from kilonet.data.examples.sensor_files import check_one_sensor
from kilonet.data.examples.task import choose_goal
from kilonet.data.table import PICTURE, Column, Skipped, Table
from kilonet.data.table.cells import shown
from kilonet.data.table.counters import counting_columns
from kilonet.data.table.kinds import rises_like_a_clock
from kilonet.data.table.labels import label_key, read_labels
from kilonet.data.table.names import find_name, listed, matches, split_list
from kilonet.errors import InputError
from kilonet.graph import Task
from kilonet.graph.image_spec import ImageSpec
from kilonet.options import Selection
from kilonet.results.record import LeftOut

COUNTS_UP = "a counter"
_WHY_LEFT_OUT = {
    "clock": "a clock",
    "counter": "a row counter",
    "id": "an id",
    "text": "text",
    "empty": "empty",
}


@dataclass(frozen=True, kw_only=True)
class Schema:
    """The columns that a model reads and predicts, under the names that the log gives them."""

    task: Task
    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    classes: tuple[str, ...] = ()
    input_units: tuple[str, ...] = ()
    target_units: tuple[str, ...] = ()
    group: str | None = None
    image: ImageSpec | None = None  # that the inputs of a row make up
    left_out: tuple[LeftOut, ...] = ()
    notes: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()  # what the log has gained or lost since an earlier model

    @property
    def has_pictures(self) -> bool:
        return bool(self.image and self.image.is_picture)


def choose_schema(table: Table, selection: Selection) -> Schema:
    """Every numeric column that is no target, group, clock, counter or id is an input."""
    targets = _named(table, selection.targets)
    if table.image:
        return _of_pictures(table, selection, targets)
    if not targets and selection.task != "anomaly":
        raise InputError(
            "No target was given. Name the column to predict with --target, or give "
            "--task anomaly for a healthy log. "
            f"The columns are {listed(table.names)}."
        )
    chosen = _named(table, selection.inputs)
    ignored = _named(table, selection.ignore)
    group = None if selection.group is None else find_column(table, selection.group)
    # Today's value of a number is an input like any other, if a later one is wanted.
    own = [c for c in targets if selection.ahead and c.kind == "number" and c not in ignored]
    own = [column for column in own if column in chosen or not chosen]
    for column in targets:
        if (column in chosen and column not in own) or column is group:
            option = "--group" if column is group else "--inputs"
            raise InputError(f"{column.name!r} is the target. Take it out of {option}.")
    left_out = {}
    counting = [] if chosen else counting_columns(table, group)
    for column in table.columns:
        if column in ignored and column not in targets:
            left_out[column] = "ignored"
        elif column in targets or column in chosen or column is group:
            continue
        elif chosen or column.kind != "number":
            left_out[column] = _WHY_LEFT_OUT.get(column.kind, "not among --inputs")
        elif column in counting:
            left_out[column] = COUNTS_UP
    others = [column for column in table.columns if column not in targets and column is not group]
    inputs = [column for column in chosen or others if column not in left_out]
    reasons = tuple(LeftOut(column.name, reason) for column, reason in left_out.items())
    check_text([column for column in others if left_out.get(column) == "text" and not chosen])
    inputs = [column for column in inputs if column not in own]
    _check_inputs(inputs + own, reasons)
    if not chosen:
        check_one_sensor(table, inputs + own, targets)
    answered = [] if selection.task == "detect" else targets  # an empty cell is then no event
    usable = check_losses(table, inputs, answered, accepted=bool(chosen))
    goal = choose_goal(targets, inputs or own, usable, selection.task)
    named = [column for column in chosen if column not in left_out]
    inputs = named or inputs + (own if goal.task == "regress" else [])
    _check_inputs(inputs, reasons)
    return Schema(
        task=goal.task,
        inputs=tuple(column.name for column in inputs),
        input_units=tuple(column.unit for column in inputs),
        targets=tuple(column.name for column in targets),
        target_units=tuple(column.unit for column in targets),
        classes=goal.classes,
        group=None if group is None else group.name,
        left_out=reasons,
        notes=goal.notes + tuple(_doubts([] if chosen else others, left_out)),
    )


def _of_pictures(table: Table, selection: Selection, targets: list[Column]) -> Schema:
    if not targets:
        raise InputError(
            "The pictures have no labels. Put each class in a folder and give "
            "--target-from-folder, or give --target-from-filename or --labels."
        )
    pictures = find_column(table, PICTURE)
    brightness = replace(pictures, numbers=pictures.numbers.mean(axis=1))
    goal = choose_goal(targets, [brightness], ~table.damaged, selection.task)
    return Schema(
        task=goal.task,
        inputs=(PICTURE,),
        input_units=("",),
        targets=(targets[0].name,),
        target_units=(targets[0].unit,),
        classes=goal.classes,
        group=selection.group and find_column(table, selection.group).name,
        image=table.image,
        notes=goal.notes,
    )


def with_frame(schema: Schema, table: Table, frame: tuple[int, ...]) -> Schema:
    """Its inputs, in their order, are the pixels of a frame of these sides."""
    first, last = (table.columns.index(find_column(table, schema.inputs[at])) for at in (0, -1))
    among = table.names[first:last]
    if gaps := [c.name for c in schema.left_out if c.name in among and c.reason == "empty"]:
        raise InputError(
            f"Among the pixels, {listed(gaps)} never held a reading, so the later ones would move. "
            f"For a dead pixel, leave its cells empty and give --fill {gaps[0]}=VALUE. Leave out a "
            "column that is no pixel with --ignore."
        )
    (width, height), count = frame[:2], len(schema.inputs)
    image = ImageSpec(width, height, frame[2] if frame[2:] else max(count // (width * height), 1))
    if image.size != count:
        others = f" Left out are {listed(c.name for c in schema.left_out)}." * bool(schema.left_out)
        raise InputError(
            f"{image.title.capitalize()} take {image.size:,} columns, and the log has {count:,} "
            f"inputs, from {schema.inputs[0]!r} to {schema.inputs[-1]!r}.{others} Check --frame, "
            "or leave the columns that are no pixels out with --ignore."
        )
    return replace(schema, image=image)


def select_examples(table: Table, schema: Schema) -> tuple[Examples, tuple[Skipped, ...]]:
    """The usable rows, and the dropped ones that `table.skipped` does not already list.

    A label that is none of the schema's classes gets the index `len(schema.classes)`.
    """
    inputs = [find_column(table, name) for name in schema.inputs]
    targets = [find_column(table, name) for name in schema.targets]
    check_files(table, inputs + targets, "Leave that file out.")
    x = _readings(inputs)
    is_read = np.isfinite(x[:, : len(inputs)])  # a picture is one input, and always whole
    y: NDArray[Any]
    if not targets:
        y, good = np.zeros(len(x), np.int64), [is_read]
    elif schema.task != "regress":
        y = _class_indices(targets[0], schema.classes)
        good = [is_read, y >= 0]
    else:
        y = np.stack([column.numbers for column in targets], axis=1, dtype=np.float64)
        good = [is_read, np.isfinite(_readings(targets))]
    needed = inputs + targets
    group = None
    if schema.group is not None and matches(schema.group, table.names):
        needed.append(find_column(table, schema.group))
        group = read_labels(needed[-1]).index
        good.append(group >= 0)
    is_good = np.column_stack(good)
    usable = np.asarray(is_good.all(axis=1))
    rows = np.flatnonzero(~usable & ~table.damaged)
    culprits = is_good[rows].argmin(axis=1)
    dropped = tuple(
        Skipped(table.files[table.file_index[row]], int(table.line[row]), fault(needed[i], row))
        for row, i in zip(rows.tolist(), culprits.tolist(), strict=True)
    )
    if not usable.any():
        first = (dropped or table.skipped)[0]
        raise InputError(
            f"No row of {_source(table)} is usable. In line {first.line} of {first.file}, "
            f"{first.reason}. Check that the file holds readings and answers in these columns."
        )
    places, lines = np.arange(table.rows), np.asarray(table.line, np.int32)
    return Examples(x, y, table.file_index, group, place=places, line=lines).take(usable), dropped


def select_readings(table: Table, names: Sequence[str]) -> NDArray[np.float32]:
    """(rows, inputs), one row for each of the table's, with NaN for each bad cell."""
    columns = [find_column(table, name) for name in names]
    check_files(table, columns, "Leave that file out.")
    return _readings(columns)


def find_column(table: Table, name: str) -> Column:
    return table.columns[find_name(name, table.names, _source(table))]


def _source(table: Table) -> str:
    return table.files[0] if len(table.files) == 1 else f"the {len(table.files)} files"


def _named(table: Table, entries: Sequence[str]) -> list[Column]:
    return list(
        dict.fromkeys(find_column(table, name) for name in split_list(entries, table.names))
    )


def _check_inputs(inputs: list[Column], left_out: tuple[LeftOut, ...]) -> None:
    if not inputs:
        others = "; ".join(f"{column.name!r} is {column.reason}" for column in left_out[:8])
        raise InputError(
            f"There are no numeric inputs to learn from{': ' if others else ''}{others}. "
            "Log at least one sensor beside the target, or name the columns with --inputs."
        )
    for column in inputs:
        if column.kind == "text" or np.isnan(column.numbers).all():
            example = "".join(f", such as {shown(cell)}" for cell in column.text.drop_nulls()[:1])
            raise InputError(
                f"{column.name!r} holds no readings but text or nothing{example}. "
                "Take it out of --inputs."
            )


def _doubts(columns: Sequence[Column], left_out: Mapping[Column, str]) -> Iterator[str]:
    """Notes on the columns that may have been judged wrongly."""
    for column in columns:
        if column not in left_out and column.kind == "number":
            if rises_like_a_clock(column.numbers):
                yield f"{column.name!r} rises steadily; if it is a clock, --ignore it."
        elif left_out.get(column) == COUNTS_UP:
            yield f"{column.name!r} only counts up, so it is no input unless --inputs names it."
        elif left_out.get(column) == "text":
            cells = column.text.drop_nulls()[:100]
            if 2 * cells.str.contains(r"[0-9][.,][0-9]").sum() > len(cells):
                yield f"{column.name!r} is left out: a cell such as {shown(cells[0])} is no number."


def _readings(columns: Sequence[Column]) -> NDArray[np.float32]:
    if columns[0].kind == "picture":
        return columns[0].numbers.astype(np.float32)
    if len(columns) == 1 and columns[0].numbers.dtype == np.float32:  # sound, which may be long
        return np.asarray(columns[0].numbers[:, None], np.float32)
    with np.errstate(over="ignore"):
        x = np.stack([column.numbers for column in columns], axis=1, dtype=np.float32)
    x[np.isinf(x)] = np.nan
    return x


def _class_indices(column: Column, classes: Sequence[str]) -> NDArray[np.int64]:
    labels = read_labels(column)
    known = {label_key(label): i for i, label in enumerate(classes)}
    indices = [known.get(label_key(label), len(classes)) for label in labels.classes]
    return np.array([*indices, -1], np.int64)[labels.index]


def fault(column: Column, row: int) -> str:
    text = column.text[row]
    if text is None:
        return f"{column.name} is empty"
    too_large = ", too large for float32" if np.isfinite(column.numbers[row]) else ""
    return f"{column.name} is {text[:40]!r}{too_large}"
