"""A long table has a column of names and one of values. It becomes a column for each name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kilonet.data.kinds import judge_kind, name_words, names_a_label, names_a_source
from kilonet.data.lineup import Indices, busiest, find_leader, held_note, line_up
from kilonet.data.log import check_size, count_up
from kilonet.data.names import is_named, listed, shortest_names
from kilonet.data.table import Column, Table
from kilonet.data.time_order import row_times
from kilonet.errors import InputError

_VALUE = re.compile(r"(?i)[_ ]?(?:(?:raw|mean|sensor)[_ ]?)?(?:values?|val|reading|state|wert|v)")
_PART_OF_A_VALUE = re.compile(r"(?i)[xyzw]|(?:values?|val|v|data)[_ ]?[0-9xyzw]")
_UNNAMED = re.compile(r"column\d+")
_ROWS_JUDGED = 20_000


@dataclass(frozen=True)
class _Roles:
    names: list[Column]  # together they name a quantity
    values: list[Column]
    shared: list[Column]  # hold for all the quantities at a time: clocks, labels
    fixed: list[Column]  # describe a quantity, as its unit does


def widened(table: Table, named: Sequence[str]) -> Table:
    """Any other table stays as it is, as does one whose names or values the user has `named`."""
    if not any(column.kind == "text" for column in table.columns):
        return table
    given, table = table, replace(table, columns=tuple(map(_with_repeating_clock, table.columns)))
    values = _value_columns(table)
    texts = [column for column in table.columns if column.kind == "text" and column not in values]
    if not values or not texts or any(is_named(column.name, named) for column in values):
        return given
    found = row_times(table, ())
    times = found[0] if found else None
    name = next(
        (
            column
            for column in sorted(texts, key=lambda column: not names_a_source(column.name))
            if not is_named(column.name, named) and _holds_names(column, values, table, times)
        ),
        None,
    )
    if name is None:
        return given
    rows = np.flatnonzero(name.text.is_not_null().to_numpy())
    parts = (
        np.zeros_like(table.file_index) if _joins_files(table, name, times) else table.file_index
    )
    if times is not None:
        rows = rows[np.lexsort((times[rows], parts[rows]))]
    return _gathered(table, _roles(table, name, values, rows, named), rows, parts, times)


def _with_repeating_clock(column: Column) -> Column:
    """A clock without a name does not look like one while each of its times comes several times."""
    if column.kind != "number" or not _UNNAMED.fullmatch(column.name):
        return column
    steps = np.diff(column.numbers[:_ROWS_JUDGED])
    return replace(column, kind="clock") if (steps >= 0).all() and steps.any() else column


def _value_columns(table: Table) -> list[Column]:
    """Those whose names say nothing of what was measured."""
    numeric = [c for c in table.columns if c.kind in ("number", "text") and _has_numbers(c)]
    for pattern in (_VALUE, _PART_OF_A_VALUE, _UNNAMED):
        if found := [column for column in numeric if pattern.fullmatch(column.name)]:
            alone = len(found) == sum(column.kind == "number" for column in table.columns)
            is_label = all(names_a_label(c.name) and not (c.numbers % 1).any() for c in found)
            return found if alone or (pattern is _VALUE and not is_label) else []
    return []


def _has_numbers(column: Column) -> bool:
    return column.kind == "number" or bool(np.isfinite(column.numbers).any())


def _holds_names(
    column: Column, values: list[Column], table: Table, times: NDArray[np.float64] | None
) -> bool:
    """Rather than the labels of samples. Its own name may tell, or how its words come."""
    cells = column.text.drop_nulls()
    count = cells.n_unique()
    if count < 2 or 2 * count > len(cells) or names_a_label(column.name):
        return False
    paths = cells.head(100).str.contains(r"^[A-Za-z][\w-]*(?:[./][A-Za-z][\w-]*)+$").all()
    if names_a_source(column.name) or (paths and _UNNAMED.fullmatch(column.name)):
        return True
    rows = np.arange(min(table.rows, _ROWS_JUDGED))
    at_one_time = False
    if times is not None:
        rows = np.lexsort((times, table.file_index))[:_ROWS_JUDGED]
        at_one_time = bool(np.mean(np.diff(times[rows]) == 0) > 0.4)
    before_one_value = (
        table.columns.index(column) < table.columns.index(values[0]) and not values[1:]
    )
    codes = _codes([column])[rows]
    in_turn = min(np.mean(codes[count:] == codes[:-count]), np.mean(np.diff(codes) != 0)) > 0.9
    return at_one_time or (before_one_value and bool(in_turn))


def _joins_files(table: Table, name: Column, times: NDArray[np.float64] | None) -> bool:
    """Whether the files hold different quantities of one stretch of time."""
    if times is None or len(table.files) < 2:
        return False
    frame = pl.DataFrame({"file": table.file_index, "name": name.text, "time": times}).drop_nulls()
    spans = frame.group_by("file").agg(start=pl.col("time").min(), end=pl.col("time").max())
    apart = frame.select("file", "name").n_unique() == frame["name"].n_unique()
    return apart and bool(spans["start"].to_numpy().max() <= spans["end"].to_numpy().min())


def _codes(columns: Sequence[Column]) -> Indices:
    """(rows,) numbers each different set of cells."""
    cells = pl.concat_str([pl.lit(each.text).fill_null("") for each in columns], separator="\0")
    return pl.select(cells.rank("dense")).to_series().to_numpy().astype(np.int64) - 1


def _roles(
    table: Table, name: Column, values: list[Column], rows: Indices, named: Sequence[str]
) -> _Roles:
    roles = _Roles([name], list(values), [], [])
    sources = _codes([name])[rows]
    by_source = np.argsort(sources, kind="stable")
    for column in table.columns:
        if column is name or column in values or column.kind == "empty":
            continue
        codes = _codes([column])[rows]
        changes = np.diff(codes[by_source])[np.diff(sources[by_source]) == 0] != 0
        across = np.diff(codes)[np.diff(sources) != 0] != 0
        is_label = is_named(column.name, named) or names_a_label(column.name)
        if is_label or (column.kind in ("clock", "counter") and changes.any()):
            role = roles.shared
        elif not changes.any():
            role = roles.fixed
        elif column.kind in ("text", "id") or column.name == "table":
            role = roles.names if changes.mean() > 0.3 else roles.shared
        else:
            role = roles.shared if across.mean() <= 0.6 else roles.values
        role.insert(0 if role is roles.names else len(role), column)
    return roles


def _gathered(
    table: Table, roles: _Roles, rows: Indices, parts: Indices, times: NDArray[np.float64] | None
) -> Table:
    _, examples, sources = np.unique(
        _codes(roles.names)[rows], return_index=True, return_inverse=True
    )
    check_size(table.files[0], np.bincount(sources).max(), len(examples) * len(roles.values))
    picks, held = [], np.zeros(len(examples), bool)
    for own in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(parts[rows])) + 1):
        file = table.files[parts[rows[own[0]]]]
        if times is None:
            own = own[_in_turn(sources[own], file)]
        when = None if times is None else times[rows[own]]
        pauses = [] if when is None else [np.diff(when, prepend=when[0])]
        leader = find_leader(sources[own], *pauses)
        leader = busiest(sources[own])[0] if leader is None else leader
        on_their_own = bool(pauses) and np.mean(pauses[0] == 0) < 0.25
        lineup = line_up(sources[own], leader, when, hold=on_their_own)
        check_size(file, len(lineup.first), len(examples) * len(roles.values))
        found = np.full((1 + len(examples), len(lineup.first)), -1)
        found[: 1 + len(lineup.picks)] = [lineup.first, *lineup.picks]
        picks.append(np.where(found < 0, -1, rows[own][found]))
        held[: len(lineup.held)] |= lineup.held
    first, *by_source = np.concatenate(picks, axis=1)
    order = np.argsort(rows[examples])
    titles = shortest_names(
        [
            tuple(f"{column.text[int(row)] or ''} " for column in roles.names)
            for row in rows[examples]
        ]
    )
    unit = next((c for c in roles.fixed if {"unit", "units"} & set(name_words(c.name))), None)
    columns = [_picked(column, column.name, column.unit, first) for column in roles.shared]
    for source in order:
        own_unit = (unit and unit.text[int(rows[examples[source]])]) or ""
        for value in roles.values:
            alone = len(roles.values) == 1 or _VALUE.fullmatch(value.name)
            title = titles[source] if alone else f"{titles[source]} {value.name}"
            columns.append(_picked(value, title, own_unit or value.unit, by_source[source]))
    joined = len(table.files) > 1 and not parts.any()
    return replace(
        table,
        files=(f"{table.files[0]} and {len(table.files) - 1} more",) if joined else table.files,
        columns=tuple(columns),
        file_index=parts[first],
        line=table.line[first],
        take=count_up(np.diff(parts[first], prepend=0) != 0),
        damaged=np.zeros(len(first), bool),
        notes=(
            *table.notes,
            _note(roles, unit, times is not None, np.array(titles)[held].tolist()),
        ),
    )


def _in_turn(sources: Indices, file: str) -> Indices:
    """Without a clock, quantities that follow one another whole are paired by position."""
    counts = np.unique(sources, return_counts=True)[1]
    if np.count_nonzero(np.diff(sources)) >= len(counts):
        return np.arange(len(sources))
    if np.ptp(counts):
        raise InputError(
            f"{file} lists its quantities one after another, with {counts.min()} to {counts.max()} "
            "readings and no clock to line them up by. Add the time of each reading."
        )
    return np.arange(len(sources)).reshape(len(counts), -1).T.ravel()


def _picked(column: Column, name: str, unit: str, rows: Indices) -> Column:
    text = column.text.gather(pl.Series(rows).set(pl.Series(rows < 0), None))
    numbers = np.where(rows < 0, np.nan, column.numbers[rows])
    kind = column.kind if column.kind == "clock" else judge_kind(name, unit, numbers, text)
    return Column(name, unit, kind, numbers, text)


def _note(roles: _Roles, unit: Column | None, timed: bool, held: list[str]) -> str:
    name, unused = roles.names[-1].name, [c.name for c in roles.fixed if c is not unit]
    return (
        f"Each name in {name!r} became a column. The readings were lined up "
        + ("by time: a row has those that came closest together." if timed else "in their order.")
        + held_note(held)
        + f" Not used, being the same for all readings of a name: {listed(unused)}." * bool(unused)
        + f" If the names are labels or machines, give {name!r} as --target or --group."
    )
