"""Stopping where bad cells or a missing column would quietly cost much of the log."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kilonet.data.table import Column, Table
from kilonet.data.table.cells import shown
from kilonet.data.table.limits import is_much
from kilonet.errors import InputError
from kilonet.graph.ops.clip import LARGEST

_CELLS_JUDGED = 200
_FEW_VALUES = 10  # so few different numbers may be part of labels
_FEW_FALLS = 5  # a numbered name or a time only rises, but for a few restarts
_BEHIND_A_PREFIX = r"""(?:[\t>\])=*"'$]|[^\w\s] |[a-zA-Z]:|\d ) *(-?[0-9]+(?:\.[0-9]+)?)$"""


def check_files(table: Table, columns: Sequence[Column], remedy: str) -> None:
    for column in columns:
        if column.absent_from:
            having = next(file for file in table.files if file not in column.absent_from)
            raise InputError(
                f"{column.absent_from[0]} has no column {column.name!r}, which {having} has. "
                + remedy
            )


def check_text(columns: Sequence[Column]) -> None:
    """Stop at a column of text that is a sensor's readings behind some prefix."""
    for column in columns:
        cells = column.text.drop_nulls()[:_CELLS_JUDGED]
        readings = cells.str.extract(_BEHIND_A_PREFIX).drop_nulls().cast(float).to_numpy()
        falls = (np.diff(readings) < 0).sum()
        if (
            2 * len(readings) > len(cells)
            and len(np.unique(readings)) > _FEW_VALUES
            and falls > _FEW_FALLS
        ):
            raise InputError(
                f"{column.name!r} seems to hold readings behind other text, as in "
                f"{shown(cells[0])}. Log each reading in a cell of its own, or leave the column "
                "out with --ignore."
            )


def check_losses(
    table: Table, inputs: Sequence[Column], targets: Sequence[Column], *, accepted: bool
) -> NDArray[np.bool_]:
    """The rows whose inputs are all good. A user who names the inputs has `accepted` the loss."""
    check_files(table, targets, "Add the column, or leave that file out.")
    check_files(
        table,
        inputs,
        "Give it one name in all files. If the reading is absent there, give it a value with "
        "--fill VALUE or --fill NAME=VALUE.",
    )
    whole = ~table.damaged
    total = int(whole.sum())
    bad = [whole & ~(np.abs(column.numbers) <= LARGEST) for column in inputs]
    usable = whole & ~np.logical_or.reduce(bad)
    lost = total - int(usable.sum())
    if lost == total or (is_much(lost, total) and not accepted):
        column, rows = max(zip(inputs, bad, strict=True), key=lambda pair: pair[1].sum())
        remedy = "Leave it out with --ignore"
        if 2 * (rows & column.text.is_null().to_numpy()).sum() > rows.sum():
            remedy = (
                "Give absent readings a value with --fill VALUE, such as --fill -100 for a "
                "signal too weak to hear, or with --fill NAME=VALUE"
            )
        elif lost < total:
            remedy += ", or name the inputs with --inputs to train on the rest"
        raise InputError(
            f"{lost} of {total} rows would be dropped. {column.name!r} has no reading in "
            f"{rows.sum()} of them, {_first(table, column, rows)}. {remedy}."
        )
    for column in targets:
        unanswered = whole & column.text.is_null().to_numpy()
        if is_much(int(unanswered.sum()), total) and not accepted and column.kind != "empty":
            raise InputError(
                f"The target {column.name!r} is empty in {unanswered.sum()} of {total} rows, "
                f"{_first(table, column, unanswered)}. Fill it in on every row, or name the "
                "inputs with --inputs to train on the rest. If it marks events, give --task detect."
            )
    return np.asarray(usable)


def _first(table: Table, column: Column, rows: NDArray[np.bool_]) -> str:
    row = int(rows.argmax())
    cell = "" if column.text[row] is None else f" ({shown(column.text[row])})"
    return f"first in line {table.line[row]} of {table.files[table.file_index[row]]}{cell}"
