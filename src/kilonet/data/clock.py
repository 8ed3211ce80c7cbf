"""What a log's clock says: where samples are missing, and how many come in a second."""

import re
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
_TIME_OF_DAY = r"(\d{1,2}):(\d\d):(\d\d(?:[.,]\d+)?)"
DAY = 86_400


@dataclass(frozen=True)
class Clock:
    gaps: NDArray[np.bool_]  # (rows,) whether time jumps just before this row
    rate: float | None  # in hertz, where the clock's unit is known


def read_clock(table: Table) -> Clock:
    """From the first clock or row counter that moves. Without one there are no gaps."""
    gaps, rate = np.zeros(table.rows, bool), None
    for kind in ("clock", "counter"):
        for column in (each for each in table.columns if each.kind == kind):
            steps, seconds = _steps(column)
            forward = steps[steps > 0]
            if not len(forward):
                continue
            # A logger that writes in bursts jumps often, and those jumps are no gaps.
            usual = max(2.5 * np.median(forward), 2 * np.quantile(forward, 0.9))
            gaps[1:] = (steps < 0) | (steps > (usual if kind == "clock" else np.median(forward)))
            steady = steps[~gaps[1:] & np.isfinite(steps)]
            if kind == "clock" and seconds and steady.sum() > 0:
                rate = float(f"{1 / (steady.mean() * seconds):.4g}")
            return Clock(gaps, rate)
    return Clock(gaps, rate)


def _steps(column: Column) -> tuple[NDArray[np.float64], float | None]:
    """From each row to the next, and the seconds in one unit of that."""
    if np.isfinite(column.numbers).mean() < 0.5:
        parts = column.text.str.extract_groups(_TIME_OF_DAY).struct.unnest()
        numbers = parts.select(pl.all().str.replace(",", ".").cast(pl.Float64)).to_numpy()
        return np.diff(numbers @ [3600, 60, 1]) % DAY, 1.0
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", f"{column.name} {column.unit}")
    words = set(re.findall(r"[^\W\d_]+", spaced.lower()))
    seconds = next((v for names, v in _SECONDS_IN.items() if words & set(names.split())), None)
    typical = np.nanmedian(column.numbers)
    for unit in _SECONDS_IN.values():  # a Unix time shows its unit by its size
        seconds = seconds or (unit if 1e9 < typical * unit < 4e9 else None)
    return np.diff(column.numbers), seconds
