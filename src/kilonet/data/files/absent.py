"""Give absent readings the value of --fill."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from kilonet.data.table import Column, Table
from kilonet.data.table.names import find_name, matches
from kilonet.errors import InputError

Fills = Mapping[str, float]  # by column; as typed, EVERY_INPUT stands for all the others
EVERY_INPUT = ""


def fills_by_column(table: Table, typed: Fills, spared: Collection[str]) -> dict[str, float]:
    """`spared` are the targets and the group, which are no readings."""
    fills = {}
    if EVERY_INPUT in typed:
        numeric = (column.name for column in table.columns if column.kind == "number")
        fills = {name: typed[EVERY_INPUT] for name in numeric if name not in spared}
    for wanted, value in typed.items():
        if wanted != EVERY_INPUT:
            name = table.names[find_name(wanted, table.names, "the logs")]
            if name in spared:
                raise InputError(f"--fill is for inputs, and {name!r} is none. Take it out.")
            fills[name] = value
    return fills


def filled(table: Table, fills: Fills) -> tuple[Table, int]:
    """And the number of cells that were empty. A word such as ovf stays a bad reading."""
    columns, count, names = list(table.columns), 0, table.names
    found = {name: matches(name, names) for name in fills}
    if not any(found.values()):  # a log of something else, which the caller refuses
        return table, 0
    for name, value in fills.items():
        if not found[name]:
            found[name] = [len(columns)]
            nothing = pl.repeat(None, table.rows, dtype=pl.String, eager=True)
            columns.append(Column(name, "", "empty", np.full(table.rows, np.nan), nothing))
        column = columns[found[name][0]]
        if not np.isnan(column.numbers).any():
            continue
        empty = column.text.is_null().to_numpy() & ~table.damaged
        count += int(empty.sum())
        columns[found[name][0]] = replace(
            column,
            kind="number" if column.kind == "empty" else column.kind,
            numbers=np.where(empty, value, column.numbers),
            text=column.text.clone().scatter(np.flatnonzero(empty), f"{value:.7g}"),
            absent_from=(),
        )
    return replace(table, columns=tuple(columns)), count
