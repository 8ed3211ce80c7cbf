"""Columns that no log holds: a label or a file's name for each row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kilonet.data.table import Column, Kind, Table
from kilonet.data.table.lazy_text import has_text
from kilonet.data.table.runs import run_starts
from kilonet.graph.arrays import Integers

MANY_ROWS, LONG_RUN = 1 << 20, 1000  # with fewer or shorter, views of blocks save little
BLOCK = 1 << 14  # rows


def with_column(table: Table, name: str, values: Sequence[str], index: NDArray[np.int64]) -> Table:
    """Add a last column, in place of any of that name. `index` is (rows,), into `values`."""
    # A file's name may hold bytes that are no UTF-8.
    text = pl.Series([value.encode(errors="replace").decode() for value in values], dtype=pl.String)
    text = text.replace("", None)
    numbers = text.cast(pl.Float64, strict=False).to_numpy()
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    used = index[starts := run_starts(index)]
    kind: Kind = "text" if np.isnan(numbers[used]).any() else "number"
    is_constant = len(used) == 1 or np.isnan(numbers).all()  # which then takes no memory
    each_row = np.broadcast_to(numbers[used[:1]], len(index)) if is_constant else numbers[index]
    column = Column(name, "", kind, each_row, _gathered(text, index, starts))
    return replace(table, columns=(*(c for c in table.columns if c.name != name), column))


def _gathered(text: pl.Series, index: Integers, starts: Integers) -> pl.Series:
    """A cell takes 16 bytes, so the long runs of a sound are views of one block for each value."""
    if len(index) < max(MANY_ROWS, LONG_RUN * len(starts)):
        return text.gather(index)
    edges = np.union1d(starts, np.arange(0, len(index), BLOCK))
    sizes, cells = np.diff(edges, append=len(index)).tolist(), text.gather(index[edges]).to_list()
    blocks = {cell: pl.repeat(cell, BLOCK, dtype=pl.String, eager=True) for cell in set(cells)}
    views = [blocks[cell].head(size) for cell, size in zip(cells, sizes, strict=True)]
    return pl.concat(views, rechunk=False).rename("")


def only_parts(table: Table, part: NDArray[np.int64]) -> Table:
    """Without the rows whose `part` is -1. Each run of one part is a take of its own."""
    take = table.take + np.cumsum(np.diff(part, prepend=part[0]) != 0)
    rows = np.flatnonzero(part >= 0)
    if len(rows) == table.rows:
        return replace(table, take=take)
    kept, file_index = np.unique(table.file_index[rows], return_inverse=True)
    files = tuple(table.files[index] for index in kept)
    names = set(files)
    columns = (
        replace(
            column,
            numbers=column.numbers[rows],
            text=column.text.gather(rows) if has_text(column) else None,
            absent_from=tuple(file for file in column.absent_from if file in names),
        )
        for column in table.columns
    )
    return replace(
        table,
        files=files,
        columns=tuple(column for column in columns if len(column.absent_from) < len(files)),
        file_index=file_index,
        line=table.line[rows],
        take=take[rows],
        damaged=table.damaged[rows],
        label_entry=None,
        rates={file: rate for file, rate in table.rates.items() if file in names},
    )


def with_notes(table: Table, *notes: str) -> Table:
    return replace(table, notes=(*table.notes, *notes))
