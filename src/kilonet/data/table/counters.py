"""Columns that only count up: timers, totals, the numbers of takes.

A model would learn from one how far the training log had got, and fail on the next log. Unlike a
clock or a row counter, such a column is not trusted to show where samples are missing.
"""

import re
from typing import Literal

import numpy as np

from kilonet.data.table import Column, Table
from kilonet.data.table.cells import is_unit
from kilonet.data.table.kinds import measures_something, name_words, rises_like_a_clock
from kilonet.data.table.machines import names_a_machine, ranks
from kilonet.data.table.time_order import row_order
from kilonet.graph.arrays import Doubles, Integers, Mask

_ROWS_JUDGED = 200_000
_RISES_PER_RESTART = 7  # a 3-bit counter's; with fewer, it may be a mode that goes round
_RESTART = 4  # usual steps: a smaller fall is noise, which a count does not have
_STRAY_FALLS = 0.01  # of the rises, for packets that overtake each other
_FEWEST_NAMED, _FEWEST, _MANY = 4, 15, 100  # rises: with a counter's name, without, beyond a dial's
_UNEVEN = 0.75  # usual steps between one step and the next; a column that was sorted has 1
_OPS, _BEND, _SMOOTH = 8, 1.15, 0.9  # a curve's pace changes so much, and a parabola fits it
_LAG, _WANDERS = 8, 3  # over this lag, summed jitter has 8 times the variance, and noise the same
_CURVED = 24  # a smooth curve has 4,096 times the variance
_MICRO = 1e6  # a time in seconds counts no finer steps

_COUNTS = re.compile(
    r"\w*(?:time|timer|ticks?|stamp|count|counter)|millis|micros|clock|elapsed|hours|secs|seconds"
    r"|total|cumulative|odo(?:meter)?|energy|[km]?wh|cnt|seq|sequence|idx|index|cycles|pulses"
)
_NUMBERS = re.compile(r"sample|cycle|step|take|trial|rep|frame|packet|record|n[or]|num(?:ber)?")
_INDEX = re.compile(r"(?i)index|idx|record|sequence|seq")
# Thermometers, axes and channels; and what a test rig ramps.
_SYMBOL = re.compile(r"[tT]_?\d+|T|[tT]_\w+|T(?:in|out)|[xyzXYZ]|(?i:a|ch(?:annel)?)\d+")
_RAMPED = re.compile(
    r"throttle|strain|stress|displacement|heat(?:er)?|dac|amplitude|gain|dose|ntc|ldr|lux|ppm"
)


def counting_columns(table: Table, group: Column | None = None) -> list[Column]:
    """Those of the numbers that only count up, in time order, within each file and machine."""
    columns = [column for column in table.columns if column.kind == "number"]
    is_timed = any(column.kind in ("clock", "counter") for column in table.columns)
    rows = row_order(table) if is_timed else np.arange(min(table.rows, _ROWS_JUDGED))
    ways = [_by_source(table, rows[:_ROWS_JUDGED], None)]
    machines = [group] if group else filter(names_a_machine, table.columns)
    ways += [_by_source(table, rows[:_ROWS_JUDGED], machine) for machine in machines]
    return [column for column in columns if any(_counts(column, *way) for way in ways)]


def _by_source(table: Table, rows: Integers, machine: Column | None) -> tuple[Integers, Integers]:
    """The rows of one source after another, and the source of each."""
    sources = table.file_index[rows].astype(np.int64)
    if machine:
        sources = sources * (table.rows + 1) + ranks(machine)[rows]
    order = np.argsort(sources, kind="stable")
    return rows[order], sources[order]


def _counts(column: Column, rows: Integers, sources: Integers) -> bool:
    values = column.numbers[rows].astype(np.float64)
    known = np.abs(values) < 1e30
    values, goes_on = values[known], np.diff(sources[known]) == 0
    steps = np.diff(values)
    is_whole, said = not (values % 1).any(), _named_as(column)
    rises, falls = steps > 0, steps < 0
    if np.sum(rises & goes_on) > 2 * np.sum(~goes_on):  # it counts within each, so may start again
        falls &= goes_on
    is_index = is_whole and _INDEX.fullmatch(column.name)
    if is_index and _FEWEST_NAMED < np.count_nonzero(steps) < len(np.unique(values)):
        return True  # no number comes again, so any order will do
    if rises.sum() < max(_FEWEST_NAMED, _RISES_PER_RESTART * falls.sum()):
        return False
    usual = np.median(steps[rises])
    if np.sum(falls & (steps > -_RESTART * usual)) > _STRAY_FALLS * rises.sum():
        return False
    if said == "count" or (said == "number" and is_whole):
        return bool(values.min() >= 0 or (is_whole and rises_like_a_clock(values)))
    run = _longest_run(values, steps <= -_RESTART * usual)
    if rises.sum() < _FEWEST or len(np.unique(run)) <= _RISES_PER_RESTART or _is_curve(run):
        return False
    if said == "reading":  # a ramp keeps to its line
        return is_whole and rises_like_a_clock(run) and _wanders(run, 1)
    is_even = np.median(np.abs(np.diff(steps[rises]))) <= _UNEVEN * usual
    if not is_whole:
        if is_even and _wanders(run, 1 / _MICRO if rises_like_a_clock(run) else _resolution(run)):
            return True
        ticks = values * _MICRO
        from_zero = 0 <= values[0] <= usual and np.allclose(ticks, ticks.round(), 0, 0.01)
        return bool(from_zero and not falls.any() and rises_like_a_clock(values))
    if not is_even:
        return False
    # A value that stays for many rows may be a slow reading in whole degrees.
    is_slow = 2 * rises.sum() < goes_on.sum()
    return bool(not is_slow or np.ptp(run) >= _MANY * usual or (usual == 1 and 0 <= run[0] <= 1))


def _named_as(column: Column) -> Literal["count", "reading", "number"] | None:
    """The name only settles what the values leave open: a ramp test rises like a timer."""
    words = name_words(column.name)
    stem, _, suffix = column.name.rpartition("_")
    unit = column.unit or (suffix if stem and is_unit(suffix) else "")
    if any(map(_COUNTS.fullmatch, [*words, column.unit.casefold()])):
        return "count"
    is_ramped = any(map(_RAMPED.fullmatch, words))
    if is_ramped or measures_something(column.name, "") or _SYMBOL.fullmatch(column.name):
        return "reading"
    if unit:
        return "count" if re.fullmatch(r"[mnuµμ]?s|sec|min|h", unit) else "reading"
    return "number" if words and _NUMBERS.fullmatch(words[-1]) else None


def _longest_run(values: Doubles, restarts: Mask) -> Doubles:
    return max(np.split(values, np.flatnonzero(restarts) + 1), key=len)


def _is_curve(run: Doubles) -> bool:
    """Whether the pace changes smoothly, as that of a motor does which warms up."""
    moves = np.flatnonzero(np.diff(np.maximum.accumulate(run), prepend=-np.inf))
    if len(moves) <= _OPS:
        return False
    ends = moves[np.linspace(0, len(moves) - 1, _OPS + 1).astype(int)]
    pace, op = np.log(np.diff(run[ends]) / np.diff(ends)), np.arange(_OPS)
    rest = pace - np.polyval(np.polyfit(op, pace, 2), op)
    return bool(np.ptp(pace) > np.log(_BEND) and rest.var() < (1 - _SMOOTH) * pace.var())


def _resolution(run: Doubles) -> float:
    """A little more than the step to which these decimals were rounded."""
    ticks = np.round(np.diff(run) * _MICRO).clip(-1e18, 1e18).astype(np.int64)
    return float(np.gcd.reduce(ticks) + 0.5) / _MICRO


def _wanders(run: Doubles, resolution: float) -> bool:
    """Whether the steps have a jitter that adds up, as those of a loop's time or a total do."""
    if len(run) < _MANY:
        return False
    near, far = (
        np.median(np.abs(run[2 * lag :] - 2 * run[lag:-lag] + run[: -2 * lag])) for lag in (1, _LAG)
    )
    return bool(near > resolution and _WANDERS * near**2 < far**2 < _CURVED * near**2)
