"""A long table has a column of names and one of values. It becomes a column for each name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kilonet.data.files.alignment import busiest, find_leader, held_note, line_up, unburst
from kilonet.data.files.log import check_size, count_up
from kilonet.data.files.parse.interleaving import codes_of
from kilonet.data.files.parse.long_form import (
    FileHints,
    LongForm,
    find_long_form,
    quantity_title,
    source_title,
)
from kilonet.data.table import Column, ReadOptions, Table
from kilonet.data.table.kinds import judge_kind, name_words, names_a_label
from kilonet.data.table.machines import names_a_machine
from kilonet.data.table.names import is_named, listed, matches, shortest_names, split_list
from kilonet.errors import InputError
from kilonet.graph.arrays import Integers

# InfluxDB numbers its series anew in each export, so their tags name them better.
_SERIES = "table"
# Text that changes between more than this share of a name's rows is part of the name, not a label.
_NAME_CHANGES = 0.3
_TURNS = 4  # for each machine and name: a log may come back to a machine, but not so often
# A number that changes with the name more often than this is a reading, not common to the sample.
_VALUE_CHANGES = 0.6
# If a smaller share of the rows repeat the time before, each source sends at its own pace.
_SHARED_TIMES = 0.25


@dataclass(frozen=True)
class _Roles:
    names: list[Column]  # together they name a quantity
    values: list[Column]
    shared: list[Column]  # hold for all the quantities at a time: clocks, labels
    fixed: list[Column]  # describe a quantity, as its unit does


def widened(table: Table, options: ReadOptions, origin: FileHints) -> Table:
    """Any other table stays as it is, as does one whose names or values the user has named."""
    if not (form := find_long_form(table, options, origin)):
        return table
    rows = np.flatnonzero(form.name.text.is_not_null().to_numpy())
    rows = rows[np.lexsort((rows if form.times is None else form.times[rows], form.parts[rows]))]
    return _gathered(form, _roles(form, rows, options.named), rows)


def _roles(form: LongForm, rows: Integers, named: Sequence[str]) -> _Roles:
    table, name, values = form.table, form.name, form.values
    roles = _Roles([name], list(values), [], [])
    sources = codes_of([name])[rows]
    by_source = np.argsort(sources, kind="stable")
    goes_on = np.diff(sources[by_source]) == 0
    in_one_part = np.diff(form.parts[rows][by_source])[goes_on] == 0
    for column in table.columns:
        if column is name or column in values or column.kind == "empty":
            continue
        codes = codes_of([column])[rows]
        changes = np.diff(codes[by_source])[goes_on] != 0
        across = np.diff(codes)[np.diff(sources) != 0] != 0
        is_label = is_named(column.name, named) or names_a_label(column.name)
        is_series = column.name.casefold() == _SERIES
        ticks = changes.any() or not len(changes)  # one sample shows no change
        if is_label or (column.kind in ("clock", "counter") and ticks):
            role = roles.shared
        elif not changes.any():
            role = roles.fixed
        elif column.kind in ("text", "id") or is_series:
            # Machines that follow one another change once for each name. Others send at once.
            turns, pairs = np.sum(changes & in_one_part), codes_of([name, column]).max() + 1
            overlap = (is_series or names_a_machine(column)) and turns > _TURNS * pairs
            role = roles.fixed if is_series else roles.shared
            role = roles.names if overlap or turns > _NAME_CHANGES * len(changes) else role
        else:
            role = roles.shared if across.mean() <= _VALUE_CHANGES else roles.values
        role.insert(0 if role is roles.names else len(role), column)
    tags = [column for column in roles.names if column.name.casefold() != _SERIES]
    is_asked = any(entry.casefold().startswith(f"{_SERIES} ") for entry in split_list(named))
    if tags and not is_asked and codes_of(tags).max() == codes_of(roles.names).max():
        roles.names[:] = tags
    return roles


def _gathered(form: LongForm, roles: _Roles, rows: Integers) -> Table:
    table, parts, times = form.table, form.parts, form.times
    _, examples, sources = np.unique(
        codes_of(roles.names)[rows], return_index=True, return_inverse=True
    )
    check_size(table.files[0], np.bincount(sources).max(), len(examples) * len(roles.values))
    picks, held, timed = [], np.zeros(len(examples), bool), True
    for own in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(parts[rows])) + 1):
        file = table.files[table.file_index[rows[own[0]]]]
        when = None if times is None else times[rows[own]]
        if (bursts := unburst(sources[own], any_length=form.in_batches)) is not None:
            own, when = own[bursts], None
        elif when is None:
            own = own[_in_turn(sources[own], file)]
        timed &= when is not None
        pauses = [] if when is None else [np.diff(when, prepend=when[0])]
        leader = find_leader(sources[own], *pauses)
        leader = busiest(sources[own])[0] if leader is None else leader
        on_their_own = bool(pauses) and np.mean(pauses[0] == 0) < _SHARED_TIMES
        alignment = line_up(sources[own], leader, when, hold=on_their_own)
        check_size(file, len(alignment.first), len(examples) * len(roles.values))
        found = np.full((1 + len(examples), len(alignment.first)), -1)
        found[: 1 + len(alignment.picks)] = [alignment.first, *alignment.picks]
        picks.append(np.where(found < 0, -1, rows[own][found]))
        held[: len(alignment.held)] |= alignment.held
    first, *by_source = np.concatenate(picks, axis=1)
    order = np.argsort(rows[examples])
    titles = shortest_names(
        [
            tuple(f"{source_title(column, int(row))} " for column in roles.names)
            for row in rows[examples]
        ]
    )
    unit = next(filter(_holds_units, roles.fixed), None)
    columns = [_picked(column, column.name, column.unit, first) for column in roles.shared]
    for source in order:
        own_unit = (unit and unit.text[int(rows[examples[source]])]) or ""
        for value in roles.values:
            title = quantity_title(titles[source], value, roles.values)
            if matches(title, [column.name for column in roles.shared]):
                title = f"{form.name.name} {title}"
            columns.append(_picked(value, title, own_unit or value.unit, by_source[source]))
    joined = form.joined
    return replace(
        table,
        files=(f"{table.files[0]} and {len(table.files) - 1} more",) if joined else table.files,
        columns=tuple(columns),
        file_index=np.zeros_like(table.file_index[first]) if joined else table.file_index[first],
        line=table.line[first],
        take=count_up(np.diff(parts[first], prepend=0) != 0),
        damaged=np.zeros(len(first), bool),
        has_named_readings=True,
        notes=(
            *table.notes,
            _note(roles, unit, timed, np.array(titles)[held].tolist()),
        ),
    )


def _holds_units(column: Column) -> bool:
    """Of measurement, and not a part such as ADC_UNIT_1."""
    is_called_so = bool({"unit", "units"} & set(name_words(column.name)))
    return is_called_so and not column.text.head(100).str.contains(r"(?:^|_)[0-9]+$").all()


def _in_turn(sources: Integers, file: str) -> Integers:
    """Without a clock, quantities that follow one another whole are paired by position."""
    counts = np.unique(sources, return_counts=True)[1]
    if np.count_nonzero(np.diff(sources)) >= len(counts):
        return np.arange(len(sources))
    if np.ptp(counts):
        raise InputError(
            f"{file} lists its quantities one after another, with {counts.min()} to {counts.max()} "
            "readings and no clock to line them up by. Add the time of each reading, or, if the "
            "names are classes or machines, give their column as --target, --group or --ignore."
        )
    return np.arange(len(sources)).reshape(len(counts), -1).T.ravel()


def _picked(column: Column, name: str, unit: str, rows: Integers) -> Column:
    text = column.text.gather(pl.Series(rows).set(pl.Series(rows < 0), None))
    numbers = np.where(rows < 0, np.nan, column.numbers[rows])
    kind = column.kind if column.kind == "clock" else judge_kind(name, unit, numbers, text)
    return Column(name, unit, kind, numbers, text)


def _note(roles: _Roles, unit: Column | None, timed: bool, held: list[str]) -> str:
    name, unused = roles.names[-1].name, [c.name for c in roles.fixed if c is not unit]
    not_used = f" Not used, being the same for all readings of a name: {listed(unused)}."
    return (
        f"Each name in {name!r} became a column. The readings were lined up "
        + ("by time: a row has those that came closest together." if timed else "in their order.")
        + held_note(held)
        + (not_used if unused else "")
        + f" If the names are labels or machines, give {name!r} as --target or --group."
    )
