"""The column that says which machine a row comes from, where one log holds several."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from kilonet.data.table import Column, Table
from kilonet.data.table.kinds import name_words, names_an_id
from kilonet.data.table.written_time import Times
from kilonet.errors import InputError
from kilonet.graph.arrays import Doubles, Integers

MOST_MACHINES = 256  # more values are the numbers of messages
_HOSTS = frozenset({"host", "hostname", "mac", "dev"})
_MESSAGES = frozenset({"msg", "message", "packet", "frame", "event", "seq", "sample", "record"})
_IN_TURN = 0.25  # of the rows change the machine, at least; longer blocks may be recordings
_SHARING = 0.25  # of the rows repeat a time, at least; two machines on one clock give a half
_STILL_SHARING = 0.1  # of those, at most, once the machines are apart: a row may come twice
_ROUGHER = 1.5  # times as far from row to row, where the readings of machines are mixed


def is_machine_name(name: str) -> bool:
    words = name_words(name)
    return (names_an_id(name) or " ".join(words) in _HOSTS) and not _MESSAGES.intersection(words)


def names_a_machine(column: Column) -> bool:
    is_named = column.kind in ("id", "text") and is_machine_name(column.name)
    return is_named and column.text.n_unique() <= MOST_MACHINES


def machines_in_turn(
    table: Table, ignored: Collection[str], groups: Sequence[Column], times: Times | None
) -> list[Column]:
    """The columns whose machines alternate from row to row."""

    def is_machine(column: Column) -> bool:
        if column in groups or names_a_machine(column):
            return True
        return times is not None and tells_apart(column, times, table.file_index)

    def alternates(column: Column) -> bool:
        changes = column.text[1:].ne_missing(column.text[:-1]).to_numpy()
        changes = changes & (table.take[1:] == table.take[:-1])
        return bool(changes.sum() > _IN_TURN * table.rows)

    others = (c for c in table.columns if c.kind in ("id", "text") and c.name not in ignored)
    return [c for c in dict.fromkeys([*groups, *others]) if alternates(c) and is_machine(c)]


def check_one_machine(
    table: Table, inputs: Collection[str], clock: tuple[Times, bool] | None
) -> None:
    """Stop where an input numbers the rows of one time, and another input jumps with it.

    That may be a machine's address, or the channel of one machine's multiplexer.
    """
    if not clock or (sharing := np.mean(np.diff(clock[0]) == 0)) < _SHARING:
        return
    most = 2 / (1 - sharing)  # values: twice the rows of one time, since a machine may be silent
    columns = [column for column in table.columns if column.name in inputs]
    for column in (each for each in columns if not np.any(each.numbers % 1 > 0)):
        if column.text.n_unique() > most or not tells_apart(column, clock[0], table.file_index):
            continue
        own = np.argsort(ranks(column), kind="stable")
        others = (each.numbers for each in columns if each is not column)
        if any(_roughness(each) > _ROUGHER * _roughness(each[own]) for each in others):
            raise InputError(
                f"{column.name!r} tells apart the rows of one time, so it seems to say which "
                f"machine or sensor a row is from. For machines, rename it machine_id, or give "
                f"--group {column.name}. Give each sensor a column of its own. If it is a reading, "
                "name the inputs with --inputs."
            )


def _roughness(values: Doubles) -> float:
    return float(np.mean(np.abs(np.diff(values[np.isfinite(values)]))))


def tells_apart(column: Column, times: Times, *within: Integers) -> bool:
    """Whether rows share their time and all of `within`, and differ in this column."""
    keys = pl.DataFrame({str(at): key for at, key in enumerate((times, *within))})
    sharing = len(keys) - keys.n_unique()
    if sharing < _SHARING * len(keys) or column.text.n_unique() > MOST_MACHINES:
        return False
    still = len(keys) - keys.with_columns(machine=column.text).n_unique()
    return still <= _STILL_SHARING * sharing


def ranks(column: Column) -> Integers:
    """(rows,) numbers each different cell; an empty one is 0."""
    return column.text.rank("dense").fill_null(0).to_numpy().astype(np.int64)
