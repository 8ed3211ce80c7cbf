"""The order in which a log's rows were measured, which may not be the order of its lines."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from kilonet.data.table import Column, Table
from kilonet.data.table.kinds import calendar_parts, may_be_a_clock, rises_like_a_clock
from kilonet.data.table.machines import machines_in_turn, ranks
from kilonet.data.table.names import matches
from kilonet.data.table.time_units import unix_unit
from kilonet.data.table.written_time import DAY, Times, is_written, written_times
from kilonet.graph.arrays import Integers

# Shuffled rows step forwards half the time; takes that each start at zero do so more often.
SHUFFLED = 0.6
MOST_ROWS_JUDGED = 200_000
FEWEST_ROWS_JUDGED = 50  # fewer may look smooth by chance
OFF_CURVE = 0.01  # of a column's variance: if a fitted curve leaves less, the column is that curve
# Sorted, one clock's step is about the file's short steps. Two runs laid together halve it.
SORTED_STEP, SHORT_QUANTILE = 0.75, 0.1
_CALENDAR_SECONDS = {
    "year": 372 * DAY,
    "month": 31 * DAY,
    "day": DAY,
    "hour": 3600,
    "minute": 60,
    "second": 1,
}


def row_order(table: Table) -> Integers:
    """The rows from first to last. Files stay apart unless they share a stretch of one clock."""
    order = np.arange(table.rows)
    if not (found := row_times(table, ())):
        return order
    times, dated = found
    files = np.split(order, np.flatnonzero(np.diff(table.file_index)) + 1)
    spans = np.array(sorted((times[rows].min(), times[rows].max()) for rows in files))
    if (spans[1:, 0] < spans[:-1, 1]).any() and (dated or _is_one_clock(times)):
        return np.argsort(times, kind="stable")
    for rows in files:
        own = times[rows]
        if (np.diff(own) < 0).any() and (dated or _is_shuffled(own) or _is_one_clock(own)):
            rows[:] = rows[np.argsort(own, kind="stable")]
    return order


def in_sample_order(table: Table, ignored: Collection[str], group: str | None) -> Table:
    """This takes no memory for a log without a clock, such as a long recording of sound."""
    order = _other_order(table, ignored, group)
    return table if order is None else table.reordered(order)


def sample_order(table: Table, ignored: Collection[str], group: str | None) -> Integers:
    """The same for a signal. A clock may step back by itself, so only shuffled files are sorted.

    Where machines take turns, the rows of one come after those of another.
    """
    order = _other_order(table, ignored, group)
    return np.arange(table.rows) if order is None else order


def machine_names(table: Table, ignored: Collection[str], group: str | None) -> list[str]:
    """The columns by which `sample_order` parts machines that take turns."""
    return [column.name for column in _sort_keys(table, ignored, group)[2]]


def _sort_keys(
    table: Table, ignored: Collection[str], group: str | None
) -> tuple[Times | None, list[Column], list[Column]]:
    found = row_times(table, ignored)
    times = found[0] if found else None
    named = [table.columns[at] for at in matches(group, table.names)[:1]] if group else []
    return times, named, machines_in_turn(table, ignored, named, times)


def _other_order(table: Table, ignored: Collection[str], group: str | None) -> Integers | None:
    times, named, machines = _sort_keys(table, ignored, group)
    if times is None and not machines:
        return None
    order, keys = np.arange(table.rows), [ranks(column) for column in (*machines, *named)]
    for rows in np.split(order, np.flatnonzero(np.diff(table.file_index)) + 1):
        own = [key[rows] for key in keys]
        in_turn = rows[np.lexsort((*own, table.take[rows]))] if machines else rows
        if times is not None and _is_shuffled(times[in_turn]):
            rows[:] = rows[np.lexsort((times[rows], *own))]
        else:
            rows[:] = in_turn
    return order


def with_shuffled_clock(columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """A clock that ticks unevenly shows only in the other columns, which its order makes smooth."""
    numeric = [column for column in columns if column.kind == "number"]
    if any(column.kind == "clock" for column in columns):
        return columns
    for column in numeric:
        times = column.numbers[:MOST_ROWS_JUDGED]
        known = np.flatnonzero(np.isfinite(times))
        if len(known) < FEWEST_ROWS_JUDGED or not may_be_a_clock(
            column.name, column.unit, times[known]
        ):
            continue
        order = known[np.argsort(times[known], kind="stable")]
        if _is_shuffled(times[known]) and any(
            _wanders(other.numbers[order]) for other in numeric if other is not column
        ):
            return tuple(replace(c, kind="clock") if c is column else c for c in columns)
    return columns


def _wanders(values: Times) -> bool:
    """Close from row to row, and yet no plain curve, as it would be of a measured duration."""
    values = values[np.abs(values) < 1e30]
    if len(values) < FEWEST_ROWS_JUDGED or not np.ptp(values):
        return False
    rest = values - np.polynomial.Chebyshev.fit(np.arange(len(values)), values, 8)(
        np.arange(len(values))
    )
    return bool(rest.var() > OFF_CURVE * values.var() and np.diff(rest).var() < 0.5 * rest.var())


def _is_shuffled(times: Times) -> bool:
    steps = np.diff(times)
    moves = np.count_nonzero(steps)
    return bool(moves >= 8 and np.count_nonzero(steps > 0) < SHUFFLED * moves)


def _is_one_clock(times: Times) -> bool:
    """Sorted, the times tick as steadily as in the file. Runs that each start at zero do not."""
    ordered, steps = np.sort(times), np.abs(np.diff(times))
    return rises_like_a_clock(ordered) and bool(
        np.median(np.diff(ordered)) >= SORTED_STEP * np.quantile(steps[steps > 0], SHORT_QUANTILE)
    )


def row_times(table: Table, ignored: Collection[str]) -> tuple[Times, bool] | None:
    """Each row's time, and whether that includes the date. A row counter will do for a clock."""
    columns = [column for column in table.columns if column.name not in ignored]
    clocks = [column for column in columns if column.kind == "clock"]
    calendar = calendar_parts([column.name for column in clocks])
    candidates = []
    if calendar:
        parts = {c.name.casefold().removesuffix("s"): c for c in clocks if c.name in calendar}
        seconds = [_CALENDAR_SECONDS[part] * column.numbers for part, column in parts.items()]
        candidates.append((np.sum(seconds, axis=0), "day" in parts))
    written = [column for column in clocks if is_written(column)]
    if found := written_times([column.text for column in written]):
        candidates.append((found.seconds, found.dates is not None))
    for column in clocks + [column for column in columns if column.kind == "counter"]:
        if column not in written and column.name not in calendar:
            candidates.append((column.numbers, bool(unix_unit(column.numbers))))
    for times, dated in candidates:
        if np.isfinite(times).any() and np.nanmin(times) < np.nanmax(times):
            filled = pl.Series(times).fill_nan(None).forward_fill().backward_fill()
            return filled.to_numpy(), dated
    return None
