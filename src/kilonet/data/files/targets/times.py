"""The ways in which the times of intervals can be laid on a log's samples."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kilonet.data.files.targets.label_file import Field, LabelFile
from kilonet.data.table import Column, Table
from kilonet.data.table.cells import DATE, shown
from kilonet.data.table.time_units import named_unit, unit_name, unix_unit, words_of
from kilonet.data.table.written_time import (
    Times,
    WrittenTimes,
    is_written,
    unix_days,
    written_times,
)
from kilonet.errors import InputError

LABEL_TIMES = ("samples", "clock", "seconds", "elapsed", "elapsed-ms")
_SAMPLES = {"sample", "samples", "index", "idx", "row", "rows", "frame"}


@dataclass(frozen=True, eq=False)
class Interpretation:
    """One meaning of the intervals' times. All three arrays are in one unit."""

    name: str  # one of LABEL_TIMES
    meaning: str
    samples: Times  # (rows,)
    start: Times  # (intervals,)
    end: Times  # (intervals,)
    absolute: bool = False  # with dates, so that one list of intervals serves every file


def interpretations(table: Table, labels: LabelFile, rate: float | None) -> list[Interpretation]:
    """Every meaning that the header of the labels and the clock of the log allow."""
    assert labels.start
    ends = labels.end or labels.duration
    assert ends
    clocks = [column for column in table.columns if column.kind == "clock"]
    cells = pl.Series([*labels.start.cells, *(labels.end.cells if labels.end else ())])
    written = written_times([cells]) if cells.str.contains(f":|{DATE}").any() else None
    if written and (found := _by_written_times(labels, written, clocks)):
        return [found]
    if written:
        _check_times(written.of_day, cells.to_list(), labels)
        start, end = _spans(written.of_day, labels)
    else:
        start = _numbers(labels.start, labels)
        first, last = (named_unit(each.name) for each in (labels.start, ends))
        end = _numbers(ends, labels) * (last / first if first and last else 1)
        end = end if labels.end else start + end
    words = words_of(labels.start.name)
    unit = 1.0 if written else named_unit(labels.start.name)
    found_by_time = list(_by_time(table, clocks, start, end, unit, rate))
    is_time = unit or words & {"time", "t", "timestamp"} or (start % 1).any() or (end % 1).any()
    is_audacity = all(re.fullmatch(r"\d+[.,]\d{6}", cell) for cell in labels.start.cells)
    if is_audacity and not labels.start.name:
        return [each for each in found_by_time if each.name != "elapsed-ms"]
    if is_time and not words & _SAMPLES:
        return found_by_time
    by_sample = Interpretation("samples", "sample numbers", _positions(table), start, end)
    return [by_sample] if words & _SAMPLES else [by_sample, *found_by_time]


def states_unit(labels: LabelFile) -> bool:
    assert labels.start
    words = words_of(labels.start.name)
    as_written = re.search(r":|[.,]\d{6}$", labels.start.cells[0])
    return bool(words & _SAMPLES or named_unit(labels.start.name) or as_written)


def _by_time(
    table: Table,
    clocks: list[Column],
    start: Times,
    end: Times,
    unit: float | None,
    rate: float | None,
) -> Iterator[Interpretation]:
    seconds, scale = None, unit or 1.0
    if clock := next((each for each in clocks if not is_written(each)), None):
        epoch = unix_unit(clock.numbers)
        own = named_unit(f"{clock.name} {clock.unit}") or epoch
        if not (unit and own) or unit == own:
            meaning = f"values of {clock.name!r}"
            yield Interpretation("clock", meaning, clock.numbers, start, end, bool(epoch))
        if own:
            seconds = clock.numbers * own
        if seconds is not None and own != scale:
            meaning = f"{unit_name(scale)} on the clock {clock.name!r}"
            yield Interpretation("seconds", meaning, seconds / scale, start, end, bool(epoch))
    elif written := written_times([each.text for each in clocks]):
        seconds = written.of_day
        if written.dates is not None:
            seconds = seconds + unix_days(written.dates)
            if written.zoned and unix_unit(start) == 1:
                yield Interpretation("clock", "Unix times", seconds, start, end, absolute=True)
    if seconds is not None:
        firsts = np.fmin.reduceat(seconds, _file_starts(table))
        elapsed = seconds - firsts[table.file_index]
    elif rate or len(table.rates) == len(table.files):
        rates = np.array([table.rates.get(file, rate) for file in table.files])
        elapsed = _positions(table) / rates[table.file_index]
    else:
        return
    since = "since the first sample"
    yield Interpretation("elapsed", f"{unit_name(scale)} {since}", elapsed / scale, start, end)
    if not unit:
        yield Interpretation("elapsed-ms", f"milliseconds {since}", elapsed * 1e3, start, end)


def _by_written_times(
    labels: LabelFile, own: WrittenTimes, clocks: list[Column]
) -> Interpretation | None:
    """None where times such as 01:30 can only count from the start of the log."""
    assert labels.start
    log = written_times([each.text for each in clocks if is_written(each)])
    example = shown(labels.start.cells[0])
    if own.dates is None:
        if log is None:
            return None
        if log.dates is not None and log.dates.drop_nulls().n_unique() > 1 and not labels.file:
            raise InputError(
                f"The log covers several days, and {example} in {labels.name} has no date. "
                "Write the dates too."
            )
        in_hours = 60 * own.of_day[0]
        is_short = re.fullmatch(r"\d+:\d\d", labels.start.cells[0])
        if is_short and np.nanmin(log.of_day) - 60 <= in_hours <= np.nanmax(log.of_day):
            raise InputError(
                f"{example} in {labels.name} may be a time of day, or minutes and seconds. Write "
                "hours, minutes and seconds, as in 10:15:00."
            )
        if np.nanmax(own.of_day) < np.nanmin(log.of_day) and own.of_day[0] < 3600:
            return None
        times, samples, zoned = own.of_day, log.of_day, log.zoned
    elif log and log.dates is not None:
        days = unix_days(pl.concat([own.dates, log.dates]))
        times, samples = own.of_day + days[: len(own.dates)], log.of_day + days[len(own.dates) :]
        zoned = log.zoned
    elif unix := next((c for c in clocks if not is_written(c) and unix_unit(c.numbers)), None):
        samples = unix.numbers * (unix_unit(unix.numbers) or 1)
        times, zoned = own.of_day + unix_days(own.dates), True
    else:
        raise InputError(
            f"{labels.name} has dates, such as {example}, and the log has no clock with dates. "
            "Give the intervals in seconds or in samples."
        )
    if zoned != own.zoned:
        raise InputError(
            f"Of the log's clock and {example} in {labels.name}, only one has a time zone, so "
            "they may be hours apart. Write the labels "
            + ("with their zone, such as Z or +01:00." if zoned else "in the log's local time.")
        )
    _check_times(times, [*labels.start.cells, *(labels.end.cells if labels.end else ())], labels)
    start, end = _spans(times, labels)
    return Interpretation(
        "clock", "times on the log's clock", samples, start, end, own.dates is not None
    )


def _spans(times: Times, labels: LabelFile) -> tuple[Times, Times]:
    """`times` holds the starts in seconds, and then any ends."""
    start = times[: len(labels.lines)]
    if not labels.duration:
        return start, times[len(start) :]
    unit = named_unit(labels.duration.name) or 1.0
    return start, start + unit * _numbers(labels.duration, labels)


def _numbers(field: Field, labels: LabelFile) -> Times:
    text = pl.Series(field.cells, dtype=pl.String).str.replace(",", ".")
    numbers = text.cast(pl.Float64, strict=False).to_numpy()
    _check_times(numbers, field.cells, labels)
    return numbers


def _check_times(times: Times, cells: Sequence[str], labels: LabelFile) -> None:
    if len(bad := np.flatnonzero(~np.isfinite(times))):
        raise InputError(
            f"In line {labels.lines[bad[0] % len(labels.lines)]} of {labels.name}, "
            f"{shown(cells[bad[0]])} is no time and no sample number. Write all of them alike."
        )


def _file_starts(table: Table) -> NDArray[np.int64]:
    return np.searchsorted(table.file_index, np.arange(len(table.files)))


def _positions(table: Table) -> Times:
    return (np.arange(table.rows) - _file_starts(table)[table.file_index]).astype(np.float64)
