"""The order in which a log's rows were measured, which may not be the order of its lines."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import dateutil.parser
import numpy as np
import polars as pl
from numpy.typing import NDArray

from kilonet.data.clock import DAY, is_written, unix_unit
from kilonet.data.kinds import calendar_parts, may_be_a_clock, rises_like_a_clock
from kilonet.data.parse.cells import DATE
from kilonet.data.table import Column, Table

Indices = NDArray[np.int64]
Times = NDArray[np.float64]

# Shuffled rows step forwards half the time; takes that each start at zero do so more often.
SHUFFLED = 0.6
MOST_ROWS_JUDGED = 200_000
_CALENDAR_SECONDS = {
    "year": 372 * DAY,
    "month": 31 * DAY,
    "day": DAY,
    "hour": 3600,
    "minute": 60,
    "second": 1,
}
_TIME = r"(?:(\d{1,4}):)?(\d{1,4}):(\d{1,2}(?:[.,]\d+)?) ?([AaPp][Mm])?"


def row_order(table: Table) -> Indices:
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


def sample_order(table: Table, ignored: Collection[str], group: Column | None) -> Indices:
    """The same for a signal. A clock may step back by itself, so only shuffled files are sorted."""
    order = np.arange(table.rows)
    if not (found := row_times(table, ignored)):
        return order
    groups = group.text.rank("dense").fill_null(0).to_numpy() if group else 0 * order
    for rows in np.split(order, np.flatnonzero(np.diff(table.file_index)) + 1):
        if _is_shuffled(found[0][rows]):
            rows[:] = rows[np.lexsort((found[0][rows], groups[rows]))]
    return order


def with_shuffled_clock(columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """A clock that ticks unevenly shows only in the other columns, which its order makes smooth."""
    numeric = [column for column in columns if column.kind == "number"]
    if any(column.kind == "clock" for column in columns):
        return columns
    for column in numeric:
        times = column.numbers[:MOST_ROWS_JUDGED]
        known = np.flatnonzero(np.isfinite(times))
        if len(known) < 50 or not may_be_a_clock(column.name, column.unit, times[known]):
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
    if len(values) < 50 or not np.ptp(values):
        return False
    rest = values - np.polynomial.Chebyshev.fit(np.arange(len(values)), values, 8)(
        np.arange(len(values))
    )
    return bool(rest.var() > 0.01 * values.var() and np.diff(rest).var() < 0.5 * rest.var())


def _is_shuffled(times: Times) -> bool:
    steps = np.diff(times)
    moves = np.count_nonzero(steps)
    return bool(moves >= 8 and np.count_nonzero(steps > 0) < SHUFFLED * moves)


def _is_one_clock(times: Times) -> bool:
    """Sorted, the times tick as steadily as in the file. Runs that each start at zero do not."""
    ordered, steps = np.sort(times), np.abs(np.diff(times))
    return rises_like_a_clock(ordered) and bool(
        np.median(np.diff(ordered)) >= 0.75 * np.quantile(steps[steps > 0], 0.1)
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
    if written := [column for column in clocks if is_written(column)]:
        candidates.append(_written_times(written))
    for column in clocks + [column for column in columns if column.kind == "counter"]:
        if column not in written and column.name not in calendar:
            candidates.append((column.numbers, bool(unix_unit(column.numbers))))
    for times, dated in candidates:
        if np.isfinite(times).any() and np.nanmin(times) < np.nanmax(times):
            filled = pl.Series(times).fill_nan(None).forward_fill().backward_fill()
            return filled.to_numpy(), dated
    return None


def _written_times(columns: list[Column]) -> tuple[Times, bool]:
    """The date and the time of day may stand in one column or in two."""
    dates = next((found for column in columns if (found := _dates(column)) is not None), None)
    seconds = next((found for column in columns if (found := _seconds(column)) is not None), None)
    known = [part for part in (dates, seconds) if part is not None]
    return np.sum([np.zeros(len(columns[0].text)), *known], axis=0), dates is not None


def _seconds(column: Column) -> Times | None:
    *parts, half = column.text.str.extract_groups(_TIME).struct.unnest()
    hours, minutes, seconds = (part.str.replace(",", ".").cast(pl.Float64) for part in parts)
    if 2 * seconds.null_count() > len(seconds):
        return None
    if 2 * half.null_count() < len(half) and hours.null_count() == len(hours):
        hours, minutes, seconds = minutes, seconds, 0 * seconds  # 1:30 PM
    on_24 = hours % 12 + 12 * (half.str.to_lowercase() == "pm").cast(pl.Float64)
    return (3600 * on_24.fill_null(hours).fill_null(0) + 60 * minutes + seconds).to_numpy()


def _dates(column: Column) -> Times | None:
    """In seconds. 01/02/2024 is read in the way that keeps the log's dates closest together."""
    cells = column.text.str.extract(f"({DATE})")
    if 2 * cells.null_count() > len(cells):
        return None
    texts = cells.drop_nulls().unique().to_list()
    readings = [_day_numbers(texts, day_first) for day_first in (False, True)]
    days = min(readings, key=lambda found: (-len(found), np.ptp([*found.values()] or [0])))
    return (DAY * cells.replace_strict(days, default=None, return_dtype=pl.Float64)).to_numpy()


def _day_numbers(texts: list[str], day_first: bool) -> dict[str, int]:
    days, leap_year = {}, datetime(2000, 1, 1)
    for text in texts:
        with suppress(ValueError, OverflowError):
            swapped = day_first and not text[:4].isdigit()
            days[text] = dateutil.parser.parse(
                text, default=leap_year, dayfirst=swapped
            ).toordinal()
    return days
