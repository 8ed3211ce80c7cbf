"""The unit of a time, by the words of its name or by its size."""

import re

import numpy as np
from numpy.typing import NDArray

_SECONDS_IN = {
    "s sec secs second seconds": 1.0,
    "ms msec millis milliseconds": 1e-3,
    "us µs μs usec micros microseconds": 1e-6,
    "ns nanos nanoseconds": 1e-9,
    "min minutes": 60.0,
}
EARLIEST_UNIX_TIME, _LATEST_UNIX_TIME = 1e9, 4e9  # seconds: the years 2001 and 2096


def words_of(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def named_unit(name: str) -> float | None:
    """In seconds: 0.001 for `time_ms`."""
    words = words_of(name)
    return next((unit for names, unit in _SECONDS_IN.items() if words & set(names.split())), None)


def unix_unit(times: NDArray[np.float64]) -> float | None:
    """A Unix time shows the seconds in its unit by its size."""
    typical = np.nanmedian(times)
    for unit in (1.0, 1e-3, 1e-6, 1e-9):
        if EARLIEST_UNIX_TIME < typical * unit < _LATEST_UNIX_TIME:
            return unit
    return None


def unit_name(unit: float) -> str:
    return next(names.split()[-1] for names, own in _SECONDS_IN.items() if own == unit)
