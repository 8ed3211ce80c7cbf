"""Whether a column is a sensor's numbers, text, a clock, a row counter or an id."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kilonet.data.table import Kind
from kilonet.data.table.cells import CLOCK, NO_VALUE
from kilonet.data.table.names import split_unit

_FEW_VALUES = 5  # so few different numbers among words may be labels
_JITTER = 0.25  # of a clock's usual step
_MOSTLY = 0.8  # the share of a column that must fit, which leaves room for gaps and restarts
_NEARLY_ALL = 0.9  # the same, where the size of the steps is not checked
_BACKWARDS = 0.1  # of the steps go forwards, at most, in a log that has its newest row first
_EARLIEST_EPOCH, _LATEST_EPOCH = 9e8, 2.5e9  # Unix seconds: the years 1998 and 2049
_FEWEST_TICKS = 20  # fewer may come evenly by chance
_SHORT_QUANTILE, _LONG_QUANTILE = 0.1, 0.8  # of the steps; a clock's longest ones are gaps
_SHORTEST_TICK = 0.4  # of the usual step; random times have many steps that are far shorter
# Different values that show a counter, in a long log and at least in a short one.
_COUNTER_VALUES, _FEWEST_COUNTER_VALUES = 16, 5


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
# Beside a T these may be hot, surface and least, so they alone do not make it a time.
_UNCLEAR_UNITS = _words("s h min")
_CALENDAR = _words("year month day hour minute second")
_IDS = _words("id idx index row rownum line unnamed seq sequence record uid serial")
_COUNTER = _IDS | _words(
    "n i k no nr num number sample samples count counter cnt packet frame step scan iteration loop"
)
_IDENTIFIERS = _words("id uid uuid serial sn")
_NUMBERED = _words("no nr num number")
_ADDRESSES = _words("addr address mac tag index idx")
_SETTINGS = _words("gear mode step stage program recipe phase state zone")
_THINGS = _words(
    "machine device unit node board asset station site engine vehicle sensor subject user "
    "participant patient operator session run take trial recording experiment batch lot"
)
_SENSOR = _words(
    "temp temperature pressure flow level position pos angle speed rpm volt voltage current adc "
    "raw sensor humidity distance weight load force pwm duty setpoint encoder light depth height "
    "altitude power energy frequency freq torque ramp"
)
_LABELS = _words("label class target state status mode activity gesture condition category fault")
_SOURCES = _words(
    "entity field pid name sensor metric tag tagname variable key topic measurement parameter "
    "param signal channel quantity series item"
)
_CELLS_JUDGED = 5000
_FEW_IDS = 64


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
    varied = len(np.unique(values[:_CELLS_JUDGED])) > max(words.n_unique(), _FEW_VALUES)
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
    return bool(usual > 0 and np.mean(np.abs(steps - usual) <= _JITTER * usual) >= _MOSTLY)


def name_words(name: str) -> list[str]:
    """`MachineID_2 (m)` has the words machine and id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", split_unit(name)[0])
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def names_an_id(name: str) -> bool:
    """Such as machine_id, SerialNumber, pump_no or subject. id_mA is a motor's current."""
    *before, last = name_words(name) or [""]
    if last in _IDENTIFIERS or (last.endswith("id") and last[:-2] in _THINGS):
        return True
    if not before:
        return last in _THINGS - {"sensor"} and not re.search(r"\d", name)
    if last in _NUMBERED:
        return before[-1] not in _SETTINGS | (_SENSOR - _THINGS)
    if last in _ADDRESSES:
        return before[-1] in _THINGS
    return before == ["id"] and last in _THINGS


def names_a_label(name: str) -> bool:
    return bool(_LABELS.intersection(name_words(name)))


def names_a_source(name: str) -> bool:
    """Such as entity_id, _field or SensorType: its cells say what was measured."""
    words = set(name_words(name))
    return bool(words & _SOURCES) and words <= _SOURCES | {"id", "type", "friendly"}


def names_a_tick(name: str) -> bool:
    """A clock or the number of a sample."""
    words = frozenset(name_words(name))
    return bool(words and (words <= _COUNTER - {"id", "i"} or _names_a_time(name, words, "")))


def measures_something(name: str, unit: str) -> bool:
    return bool(unit or _SENSOR.intersection(name_words(name)))


def _judge_numbers(name: str, unit: str, column: NDArray[np.float64]) -> Kind:
    """Order alone never makes a clock: a sensor may rise steadily, or the log be sorted by it."""
    words, values = frozenset(name_words(name)), np.clip(column[:_CELLS_JUDGED], -1e300, 1e300)
    timed = _names_a_time(name, words, unit)
    if _is_counter(name, words, unit, values):
        return "clock" if timed or words & _CLOCK else "counter"
    if _is_id(name, words, unit, column):
        return "id"
    if _is_clock(name, words, unit, values):
        return "clock"
    # Rows may have been shuffled or sorted, which only the whole column shows.
    if may_be_a_clock(name, unit, column) and _ticks(column):
        return "clock"
    counts = bool(words) and words <= _COUNTER and not re.search(r"\d", name)
    return "counter" if counts and np.all(np.diff(np.sort(column)) == 1) else "number"


def _is_id(name: str, words: frozenset[str], unit: str, values: NDArray[np.float64]) -> bool:
    if unit or not names_an_id(name) or (values % 1).any() or values.min() < 0:
        return False  # Id is also a motor's current
    count = len(np.unique(values))
    if len(words) > 1 and words & _IDENTIFIERS:
        return True
    # A bare "run" may be a flag, and an "engine" or an "Id" that keeps changing is a reading.
    stays = np.mean(np.diff(values) == 0) > 0.5
    return bool((stays or count <= _FEW_IDS) and (values.max() > 1 or not words <= _THINGS))


def may_be_a_clock(name: str, unit: str, values: NDArray[np.float64]) -> bool:
    """By its name or its size, whatever the order of the rows."""
    words = frozenset(name_words(name))
    if words & _CLOCK or _names_a_time(name, words, unit):
        return True
    return not words & _SENSOR and _is_epoch(values)


def _is_epoch(values: NDArray[np.float64]) -> bool:
    low, high = values.min(), values.max()
    return any(
        low > _EARLIEST_EPOCH * scale and high < _LATEST_EPOCH * scale
        for scale in (1, 1e3, 1e6, 1e9)
    )


def _names_a_time(name: str, words: frozenset[str], unit: str) -> bool:
    """time_s, t and t_ms do. T, T1, T_in and t_min are thermometers' names too."""
    if not words <= _CLOCK | _MAYBE_CLOCK | _QUALIFIERS:
        return False
    if unit or words & _CLOCK:
        return bool(words & _CLOCK or (words & _MAYBE_CLOCK and unit.casefold() in _TIME_UNITS))
    if re.search(r"\d", name):
        return False
    clear_units = words & (_TIME_UNITS - _UNCLEAR_UNITS)
    return bool(clear_units) or name in ("t", "ts", "TS", "t_s")


def _ticks(times: NDArray[np.float64]) -> bool:
    """Whether, sorted, these come evenly. Measured durations bunch up and repeat at random."""
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) < _FEWEST_TICKS or np.mean(counts == np.median(counts)) < _MOSTLY:
        return False
    short, usual, long = np.quantile(np.diff(distinct), [_SHORT_QUANTILE, 0.5, _LONG_QUANTILE])
    return bool(short >= _SHORTEST_TICK * usual and long < 2 * usual)


def _is_counter(name: str, words: frozenset[str], unit: str, values: NDArray[np.float64]) -> bool:
    measures = words & _SENSOR or (unit and not words & _COUNTER and unit.casefold() not in _IDS)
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
        if is_id and (distinct == len(values) or np.mean(steps > 0) >= _NEARLY_ALL):
            return True
        if name and by_one > 0.5:
            return True
    # Classes that come in turn also rise by one, but soon start again.
    needed = min(_COUNTER_VALUES, max(len(values), _FEWEST_COUNTER_VALUES))
    counts = by_one >= _MOSTLY and distinct >= needed
    return bool(
        counts and (values.min() in (0, 1) or distinct >= 100 or not name or words & _COUNTER)
    )


def _is_clock(name: str, words: frozenset[str], unit: str, values: NDArray[np.float64]) -> bool:
    if unit and unit.casefold() not in _TIME_UNITS and not words & _CLOCK:
        return False
    if name.startswith("X_Value"):  # LabVIEW's name for the time
        return rises_like_a_clock(values)
    only_clock_words = words <= _CLOCK | _MAYBE_CLOCK | _QUALIFIERS
    if only_clock_words and words & _ALWAYS_CLOCK:
        return True
    steps = np.diff(values)
    moves = steps[steps != 0]
    forward = np.mean(moves > 0) if len(moves) else 1
    in_order = forward >= _MOSTLY and len(values) > 2
    is_epoch = _is_epoch(values)
    if _names_a_time(name, words, unit) and (unit or len(name) > 1):
        return bool(in_order or forward <= _BACKWARDS or is_epoch)
    if words & _SENSOR:
        return False
    if is_epoch and forward >= _NEARLY_ALL and len(moves) >= 4:
        return True
    if not rises_like_a_clock(values):
        return False
    if name:
        thermometer = re.fullmatch(r"(?i:t_?\d+|t_(?:in|min|h|device|sys|system))|T_?\w*", name)
        if words & (_CLOCK | (_TIME_UNITS - _UNCLEAR_UNITS - {"us"})) or unit:
            return True
        short_form = only_clock_words and words & _MAYBE_CLOCK and not re.search(r"\d", name)
        return bool(short_form and not thermometer)
    return not (values % 1).any() or bool(values[0] <= steps[0])
