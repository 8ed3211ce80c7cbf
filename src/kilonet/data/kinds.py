"""Whether a column is a sensor's numbers, text, a clock or a row counter."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kilonet.data.names import split_unit
from kilonet.data.parse.cells import CLOCK, NO_VALUE
from kilonet.data.table import Kind


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ALWAYS_CLOCK = _words("timestamp datetime date epoch millis micros unixtime uptime datum")
_CLOCK = _ALWAYS_CLOCK | _words(
    "time stamp elapsed clock tick ticks zeit temps tiempo tempo utc unix"
)
_TIME_UNITS = _words(
    "s ms us µs μs ns sec secs second seconds msec usec milliseconds microseconds "
    "min minutes h hours"
)
_MAYBE_CLOCK = _TIME_UNITS | _words("t ts")
_QUALIFIERS = _words(
    "host device system sys rel relative abs since start boot local log rtc pc gps in of"
)
_CALENDAR = _words("year month day hour minute second")
_IDS = _words("id idx index row rownum line unnamed seq sequence record uid serial")
_COUNTER = _IDS | _words(
    "n i k no nr num number sample samples count counter cnt packet frame step scan iteration loop"
)
_SENSOR = _words(
    "temp temperature pressure flow level position pos angle speed rpm volt voltage current adc "
    "raw sensor humidity distance weight load force pwm duty setpoint encoder light depth height "
    "altitude power energy frequency freq torque ramp"
)
_CELLS_JUDGED = 5000


def judge_kind(name: str, unit: str, numbers: NDArray[np.float64], text: pl.Series) -> Kind:
    """`name` is empty for a column that the file does not name."""
    unread = np.isnan(numbers)
    if not unread.any():
        return _judge_numbers(name, unit, numbers)
    step = len(text) // _CELLS_JUDGED + 1
    values = numbers[~unread]
    words = text.gather(np.flatnonzero(unread)[::step]).drop_nulls()
    words = words.filter(~words.str.contains(f"^(?:{NO_VALUE})$"))
    if not len(values) and not len(words):
        return "empty"
    # A sensor that mostly failed still shows many values and few messages.
    varied = len(np.unique(values[:_CELLS_JUDGED])) > max(words.n_unique(), 5)
    if len(values) >= step * len(words) or varied:
        return _judge_numbers(name, unit, values)
    return "clock" if 2 * words.str.contains(f"^{CLOCK}$").sum() > len(words) else "text"


def calendar_parts(names: list[str]) -> list[str]:
    """The columns that together make one clock: year, month, day and so on."""
    parts = [name for name in names if name.casefold().removesuffix("s") in _CALENDAR]
    return parts if len(parts) >= 3 else []


def rises_like_a_clock(numbers: NDArray[np.float64]) -> bool:
    """Whether nearly every row is later than the one before, by about the same step."""
    steps = np.diff(numbers[:_CELLS_JUDGED])
    steps = steps[np.isfinite(steps)]
    if len(steps) < 4:
        return False
    usual = np.median(steps)
    return bool(usual > 0 and np.mean(np.abs(steps - usual) <= 0.25 * usual) >= 0.8)


def _judge_numbers(name: str, unit: str, values: NDArray[np.float64]) -> Kind:
    """Order alone never makes a clock: a sensor may rise steadily, or the log be sorted by it."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", split_unit(name)[0])
    words = frozenset(re.findall(r"[^\W\d_]+", spaced.casefold()))
    values = np.clip(values[:_CELLS_JUDGED], -1e300, 1e300)
    if _is_counter(name, words, unit, values):
        return "clock" if words & (_CLOCK | _MAYBE_CLOCK) else "counter"
    return "clock" if _is_clock(name, words, unit, values) else "number"


def _is_counter(name: str, words: frozenset[str], unit: str, values: NDArray[np.float64]) -> bool:
    measures = words & _SENSOR or (unit and not words & _COUNTER)
    if (values % 1).any() or len(values) < 3 or measures:
        return False
    steps = np.diff(values)
    distinct = len(np.unique(values))
    by_one = np.mean(steps == 1)
    if (
        words <= _COUNTER
        and (words or not re.search(r"\w", name))
        and not re.fullmatch(r"[a-zA-Z]\d+", name)
    ):
        is_id = bool(words & _IDS) or bool(name and not words)
        if is_id and (distinct == len(values) or np.mean(steps > 0) >= 0.9):
            return True
        if name and by_one > 0.5:
            return True
    # Classes that come in turn also rise by one, but soon start again.
    counts = by_one >= 0.8 and distinct >= min(16, max(len(values), 5))
    return bool(
        counts and (values.min() in (0, 1) or distinct >= 100 or not name or words & _COUNTER)
    )


def _is_clock(name: str, words: frozenset[str], unit: str, values: NDArray[np.float64]) -> bool:
    if unit and unit.casefold() not in _TIME_UNITS and not words & _CLOCK:
        return False
    if name == "X_Value":  # LabVIEW's name for the time
        return rises_like_a_clock(values)
    only_clock_words = words <= _CLOCK | _MAYBE_CLOCK | _QUALIFIERS
    if only_clock_words and words & _ALWAYS_CLOCK:
        return True
    steps = np.diff(values)
    moves = steps[steps != 0]
    forward = np.mean(moves > 0) if len(moves) else 1
    in_order = forward >= 0.8 and len(values) > 2
    is_epoch = any(
        ((values > 9e8 * scale) & (values < 2.5e9 * scale)).all() for scale in (1, 1e3, 1e6, 1e9)
    )
    if only_clock_words and (words & _CLOCK or (words & _MAYBE_CLOCK and (unit or len(name) > 1))):
        return bool(in_order or forward <= 0.1 or is_epoch)
    if words & _SENSOR:
        return False
    if is_epoch and forward >= 0.9 and len(moves) >= 4:
        return True
    if not rises_like_a_clock(values):
        return False
    if name:
        return bool(words & (_CLOCK | _MAYBE_CLOCK) or unit) and name != "T"
    return not (values % 1).any() or bool(values[0] <= steps[0])
