"""What a log's clock says: where samples are missing, and how many come in a second."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kilonet.data.table import Column, Table

_SECONDS_IN = {
    "s sec secs second seconds": 1.0,
    "ms msec millis milliseconds": 1e-3,
    "us µs μs usec micros microseconds": 1e-6,
    "ns nanos nanoseconds": 1e-9,
}
_TIME_OF_DAY = r"^(.*?)(?:(\d{1,2}):)?(\d{1,2}):(\d\d(?:[.,]\d+)?)"  # after any date
DAY = 86_400


@dataclass(frozen=True)
class Clock:
    gaps: NDArray[np.bool_]  # (rows,) whether time jumps just before this row
    rates: dict[str, float]  # in hertz for each file, where the clock's unit is known

    @property
    def rate(self) -> float | None:
        return float(f"{np.median(list(self.rates.values())):.4g}") if self.rates else None

    def misfit(self, rate: float | None) -> str | None:
        """A file that was sampled at another rate than this, in words."""
        for file, own in self.rates.items():
            if rate and not 0.8 < own / rate < 1.25:
                return f"{file} was sampled at {own:.4g} Hz"
        return None


def read_clock(table: Table, ignored: Collection[str] = ()) -> Clock:
    """From the first clock that moves, and every row counter. Without any there are no gaps."""
    gaps, rates, timed = np.zeros(table.rows, bool), {}, False
    columns = [column for column in table.columns if column.name not in ignored]
    for column in (each for each in columns if each.kind == "clock"):
        steps, seconds = _steps(column)
        if timed := bool(len(forward := steps[steps > 0])):
            # A logger that writes in bursts jumps often, and those jumps are no gaps.
            usual = max(2.5 * np.median(forward), 2 * np.quantile(forward, 0.9))
            gaps[1:] = np.abs(steps) > usual
            steady = ~gaps[1:] & np.isfinite(steps) & (np.diff(table.take) == 0)
            files = table.file_index[1:][steady]
            counts, spans = np.bincount(files), np.bincount(files, steps[steady])
            enough = np.flatnonzero(spans > 10 * np.median(forward))
            rates = {table.files[i]: counts[i] / spans[i] / seconds for i in enough if seconds}
            break
    for column in (each for each in columns if each.kind == "counter"):
        steps = np.diff(column.numbers)
        if (steps > 0).any():  # beside a clock, a step back is only the counter wrapping
            gaps[1:] |= (steps > np.median(steps[steps > 0])) | ((steps < 0) & (not timed))
    for column in (each for each in columns if each.kind == "id"):
        if 2 * np.count_nonzero(changes := np.abs(np.diff(column.numbers)) > 0) < table.rows:
            gaps[1:] |= changes  # another machine's samples begin
    return Clock(gaps, rates)


def _steps(column: Column) -> tuple[NDArray[np.float64], float | None]:
    """From each row to the next, and the seconds in one unit of that."""
    if is_written(column):
        date, *time = column.text.str.extract_groups(_TIME_OF_DAY).struct.unnest()
        hours, minutes, rest = (part.str.replace(",", ".").cast(pl.Float64) for part in time)
        steps = np.diff((3600 * hours.fill_null(0) + 60 * minutes + rest).to_numpy())
        new_day = (date != date.shift()).fill_null(False).to_numpy()[1:]
        turn = 3600 if hours.has_nulls() else DAY
        return np.where(steps < -turn / 2, steps + turn, steps + DAY * new_day), 1.0
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", f"{column.name} {column.unit}")
    words = set(re.findall(r"[^\W\d_]+", spaced.lower()))
    seconds = next((v for names, v in _SECONDS_IN.items() if words & set(names.split())), None)
    return np.diff(column.numbers), seconds or unix_unit(column.numbers)


def is_written(clock: Column) -> bool:
    """Whether it holds dates or times of day, and not numbers."""
    return bool(np.isfinite(clock.numbers).mean() < 0.5)


def unix_unit(times: NDArray[np.float64]) -> float | None:
    """A Unix time shows the seconds in its unit by its size."""
    typical = np.nanmedian(times)
    return next((unit for unit in _SECONDS_IN.values() if 1e9 < typical * unit < 4e9), None)
