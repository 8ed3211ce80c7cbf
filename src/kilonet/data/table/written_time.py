"""Dates and times of day as logs write them, in seconds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import dateutil.parser
import numpy as np
import polars as pl
from numpy.typing import NDArray

from kilonet.data.table import Column
from kilonet.data.table.cells import DATE

Times = NDArray[np.float64]

HOUR, DAY = 3600, 86_400
_STEPS_PER_FALL = 5  # times that fall more often than once in so many steps are shuffled
_TIME = (
    r"(?:(?<hours>\d{1,4}):)?(?<minutes>\d{1,4}):(?<seconds>\d{1,2}(?:[.,]\d+)?)"
    r"(?::(?<millis>\d{3})\b|,(?<micros>\d{3})\b)?"  # Zephyr writes 00:00:01.250,108
    r" ?(?:(?<half>[AaPp])\.?[Mm])?"
    r"(?: ?[A-Z]{0,4} ?(?<zone>[-+]\d\d):?(?<zone_minutes>\d\d)?| ?(?<utc>Z|UTC))?"
)
_EPOCH = datetime(1970, 1, 1)
_LEAP_YEAR = datetime(2000, 1, 1)  # for dates without a year, so that 29 February is one


@dataclass(frozen=True, eq=False)
class WrittenTimes:
    of_day: Times  # (rows,) seconds, less the zone's offset; NaN where a cell holds no time
    dates: pl.Series | None
    turn: int | None = None  # after how many seconds the time starts again; None for dates alone
    zoned: bool = False
    hours_of_twelve: Times | None = None  # where the clock may have 12 hours, and no AM or PM

    @property
    def seconds(self) -> Times:
        """From any origin. It lies near the first date, which keeps the microseconds."""
        times = self.of_day.copy()
        if self.dates is not None:
            days = unix_days(self.dates)
            times += days - np.nanmin(days)
        if self.hours_of_twelve is None:
            return times
        return _without_half_days(times, self.hours_of_twelve)


def is_written(clock: Column) -> bool:
    """Whether it holds dates or times of day, and not numbers."""
    return bool(np.isfinite(clock.numbers).mean() < 0.5)


def written_times(columns: Sequence[pl.Series]) -> WrittenTimes | None:
    """The date and the time of day may stand in one column or in two."""
    dates = next((found for text in columns if (found := _dates(text)) is not None), None)
    for text in columns:
        parts = text.str.extract_groups(_TIME).struct.unnest()
        if 2 * parts["seconds"].null_count() <= len(parts):
            return _with_time_of_day(parts, dates)
    return None if dates is None else WrittenTimes(np.zeros(len(dates)), dates)


def unix_days(dates: pl.Series) -> Times:
    """Seconds since 1970. 01/02/2024 is read in the way that keeps the dates closest together."""
    texts = dates.drop_nulls().unique().to_list()
    readings = [_day_numbers(texts, day_first) for day_first in (False, True)]
    days = min(readings, key=lambda found: (-len(found), np.ptp([*found.values()] or [0])))
    return (DAY * dates.replace_strict(days, default=None, return_dtype=pl.Float64)).to_numpy()


def _with_time_of_day(parts: pl.DataFrame, dates: pl.Series | None) -> WrittenTimes:
    def number(name: str) -> Times:
        return parts[name].str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()

    hours, minutes, seconds = number("hours"), number("minutes"), number("seconds")
    has_half = parts["half"].is_not_null().to_numpy()
    short = np.isnan(hours) & np.isfinite(seconds)
    of_day = dates is not None or bool(has_half.any())
    if short.any() and _is_hours_and_minutes(minutes[short], seconds[short], of_day):
        hours, minutes, seconds = np.where(
            short, [minutes, seconds, 0 * seconds], [hours, minutes, seconds]
        )
    turn = HOUR if np.isnan(hours).all() else DAY
    afternoon = parts["half"].is_in(["P", "p"]).fill_null(False).to_numpy()
    hours = np.where(has_half, hours % 12 + 12 * afternoon, hours)
    zone, zone_minutes = np.nan_to_num(number("zone")), np.nan_to_num(number("zone_minutes"))
    times = HOUR * (np.nan_to_num(hours) - zone) + seconds
    times += 60 * (minutes - np.copysign(zone_minutes, zone))
    times += np.nan_to_num(number("millis")) / 1e3 + np.nan_to_num(number("micros")) / 1e6
    zoned = 2 * parts["zone"].fill_null(parts["utc"]).null_count() < len(parts)
    twelve = turn == DAY and not has_half.any() and 1 <= np.nanmin(hours) <= np.nanmax(hours) <= 12
    return WrittenTimes(times, dates, turn, zoned, hours if twelve else None)


def _is_hours_and_minutes(first: Times, second: Times, of_day: bool) -> bool:
    """10:30 is minutes and seconds, but not beside a date or PM, or if it turns as a day does."""
    if first.max() > 24 or (second % 1 > 0).any():
        return False
    turns = ((first[:-1] == 12) & (first[1:] == 1)) | ((first[:-1] == 23) & (first[1:] == 0))
    return of_day or bool((turns & (second[:-1] == 59) & (second[1:] == 0)).any())


def _without_half_days(times: Times, hours: Times) -> Times:
    """A 12-hour clock without AM and PM goes from 12 to 1, and reaches a new date at 12."""
    known = np.flatnonzero(np.isfinite(times))
    steps, before, after = np.diff(times[known]), hours[known[:-1]], hours[known[1:]]
    if np.count_nonzero(steps < 0) > 1 + len(steps) / _STEPS_PER_FALL:
        return times  # shuffled rows cross those hours by chance
    at_one = (before == 12) & (after == 1) & (steps > -DAY / 2) & (steps <= HOUR - DAY / 2)
    at_midnight = (before == 11) & (after == 12) & (steps > DAY) & (steps <= DAY + HOUR)
    times[known[1:]] += np.cumsum(DAY / 2 * at_one - DAY * at_midnight)
    return times


def _dates(text: pl.Series) -> pl.Series | None:
    cells = text.str.extract(f"({DATE})")
    if 2 * cells.null_count() > len(cells) or np.isnan(unix_days(cells.unique())).all():
        return None
    return cells


def _day_numbers(texts: list[str], day_first: bool) -> dict[str, int]:
    days = {}
    for text in texts:
        with suppress(ValueError, OverflowError):
            swapped = day_first and not text[:4].isdigit()
            day = dateutil.parser.parse(text, default=_LEAP_YEAR, dayfirst=swapped)
            days[text] = (day - _EPOCH).days
    return days
