"""What a log's clock says: where samples are missing, and how many come in a second."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from kilonet.data.table import Column, Table
from kilonet.data.table.kinds import calendar_parts
from kilonet.data.table.machines import names_a_machine, ranks
from kilonet.data.table.time_units import named_unit, unix_unit
from kilonet.data.table.written_time import Times, is_written, written_times

_ENOUGH_STEPS = 10
# Measured rate over stated rate: an oscillator's error lies within these, and half the rate not.
_SLOWEST, _FASTEST = 0.8, 1.25
_GAP_STEPS = 2.5  # usual steps: one missing sample is no gap, and two are
_LOST_STEPS = 1.75  # usual steps: a sample may be missing
_PARTS = 8  # of a log, whose rates are compared
_EVEN, _FEWEST_EVEN = 0.1, 30  # a steady part's steps: the share by which they vary, and how many
_BURST_QUANTILE = 0.9  # jumps in over a tenth of the steps are the logger's habit


@dataclass(frozen=True)
class Clock:
    gaps: NDArray[np.bool_]  # (rows,) whether time jumps just before this row
    rates: dict[str, float]  # in hertz for each file that states it, or whose clock has a unit
    steps: dict[str, float]  # from sample to sample, for each file whose clock's unit is unknown
    stated: dict[str, float]  # the rates that files state and no clock belies
    doubts: dict[str, float]  # by what share each file's measured rate or step may be off
    missed: dict[int, int]  # by row, how many samples the clock passed over just before it
    paces: dict[str, float]  # how many times as fast as its slowest steady part a file's fastest is

    @property
    def rate(self) -> float | None:
        return median_low(self.rates.values()) if self.rates else None

    def missed_before(self, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        """The samples that all gaps up to each of these rows passed over."""
        at = sorted(self.missed)
        totals = np.cumsum([0, *(self.missed[row] for row in at)], dtype=np.float64)
        return totals[np.searchsorted(at, rows, "right")]

    @property
    def step(self) -> float | None:
        return median_low(self.steps.values()) if self.steps else None


_clocks_read: WeakKeyDictionary[Table, dict[frozenset[str], Clock]] = WeakKeyDictionary()


def read_clock(table: Table, ignored: Collection[str] = ()) -> Clock:
    """Read once while the table lives, since checks, windows and streams all ask for it."""
    known, key = _clocks_read.setdefault(table, {}), frozenset(ignored)
    if key not in known:
        known[key] = _read_clock(table, key)
        known[key].gaps.flags.writeable = False
    return known[key]


def _read_clock(table: Table, ignored: Collection[str]) -> Clock:
    """From each file's first clock that moves, and every row counter."""
    gaps, rates, unitless, doubts = np.zeros(table.rows, bool), {}, {}, {}
    columns = [column for column in table.columns if column.name not in ignored]
    ends = table.file_edges
    untimed = dict(zip(table.files, pairwise(ends.tolist()), strict=True))
    timed, missed, paces = False, dict[int, int](), {}
    calendar = calendar_parts(list(table.names))
    for column, steps, seconds in _clocks(columns):
        if not len(forward := steps[steps > 0]):
            continue
        timed, longest = True, _longest_step(forward)
        for file, (start, end) in list(untimed.items()):
            own = steps[start : max(start, end - 1)]
            forward = own[own > 0]
            jumps = np.abs(own) > (
                _longest_step(forward) if len(forward) >= _ENOUGH_STEPS else longest
            )
            gaps[start + 1 : end] |= jumps
            if not len(forward):
                continue
            del untimed[file]
            steady = own[~jumps & np.isfinite(own) & (np.diff(table.take[start:end]) == 0)]
            if steady.sum() > 0:
                at = np.flatnonzero(jumps & (own > 0) & np.isfinite(own))
                counts = (round(each) - 1 for each in (own[at] / steady.mean()).tolist())
                missed |= zip((start + 1 + at).tolist(), counts, strict=True)
            if steady.sum() > _ENOUGH_STEPS * np.median(forward):
                doubts[file], paces[file] = _doubt(steady), _pace(steady)
                if seconds:
                    rates[file] = float(f"{1 / steady.mean() / seconds:.4g}")
                elif column.name not in calendar and file not in table.rates:
                    unitless[file] = float(f"{steady.mean():.4g}")
        if not untimed:
            break
    for column in (each for each in columns if each.kind == "counter"):
        steps = np.diff(column.numbers)
        if (steps > 0).any():  # beside a clock, a step back is only the counter wrapping
            gaps[1:] |= (steps > np.median(steps[steps > 0])) | ((steps < 0) & (not timed))
    for column in (each for each in columns if each.kind == "id" or names_a_machine(each)):
        ids = ranks(column)
        changes = (np.diff(ids) != 0) & (ids[1:] > 0) & (ids[:-1] > 0)
        if 2 * np.count_nonzero(changes) < table.rows:
            gaps[1:] |= changes  # another machine's samples begin
    stated = {  # a banner may give the sensor's rate, and not the log's
        file: rate
        for file, rate in table.rates.items()
        if _SLOWEST < rates.get(file, rate) / rate < _FASTEST
    }
    doubts |= dict.fromkeys(stated, 0.0)
    return Clock(gaps, rates | stated, unitless, stated, doubts, missed, paces)


def _doubt(steps: Times) -> float:
    """How far the rate wanders through a log, and the share of samples that may be lost."""
    means = [part.mean() for part in np.array_split(steps, min(_PARTS, len(steps)))]
    usual = np.median(steps)
    lost = np.mean(steps > _LOST_STEPS * usual) if usual > 0 else 0
    return float(np.ptp(means) / steps.mean() + lost)


def _pace(steps: Times) -> float:
    parts = (part for part in np.array_split(steps, _PARTS) if len(part) >= _FEWEST_EVEN)
    means = [float(part.mean()) for part in parts if part.std() < _EVEN * part.mean()]
    return max(means) / min(means) if means else 1.0


def _longest_step(forward: Times) -> float:
    """A logger that writes in bursts jumps often, and those jumps are no gaps."""
    usual, long = np.quantile(forward, [0.5, _BURST_QUANTILE])
    return max(_GAP_STEPS * usual, 2 * long)


def _clocks(columns: list[Column]) -> Iterator[tuple[Column, Times, float | None]]:
    """Each clock, its steps from row to row, and the seconds in one unit of those."""
    clocks = [column for column in columns if column.kind == "clock"]
    written = [column for column in clocks if is_written(column)]
    for column in clocks:
        if column not in written:
            unit = named_unit(f"{column.name} {column.unit}") or unix_unit(column.numbers)
            yield column, np.diff(column.numbers), unit
            continue
        others = (other.text for other in written if other is not column)
        if (times := written_times([column.text, *others])) and times.turn:
            steps = np.diff(times.seconds)
            if times.dates is None:
                steps[steps < -times.turn / 2] += times.turn
            yield column, steps, 1.0
