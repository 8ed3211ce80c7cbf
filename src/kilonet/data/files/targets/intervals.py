"""Which interval of a label file each sample lies in."""

from dataclasses import replace

import numpy as np

from kilonet.data.files.targets.label_file import NO_FILE, LabelFile
from kilonet.data.files.targets.times import (
    LABEL_TIMES,
    Interpretation,
    interpretations,
    states_unit,
)
from kilonet.data.table import Table
from kilonet.data.table.labels import label_key
from kilonet.data.table.limits import is_much
from kilonet.errors import InputError
from kilonet.graph.arrays import Integers
from kilonet.graph.op import Tensor

EVERY_FILE = -2
SLACK = 0.1  # of a log's length: how far an interval may stick out of it
SLIVER = 0.05  # of a log's length: intervals that all lie within so little are in another unit
RESTART = 10  # usual steps: a clock that falls by less only jitters
STEPS_PER_RESTART = 10  # a clock that falls once in so many steps is out of order, not restarted
NEAR_BEST = 0.9  # of the best fit: an interpretation that fits so well is still a candidate
STEPS_JUDGED = 1000  # enough for a median step


def interval_of_rows(
    table: Table,
    labels: LabelFile,
    files: Integers,
    asked: str | None,
    rate: float | None,
    marks_events: bool = False,
) -> tuple[Tensor, Integers, list[str]]:
    """Each row's interval or -1, the intervals that hold no sample, and notes.

    `files` has the index of each interval's file, EVERY_FILE, or -1 for none of these. Where it
    `marks_events`, an interval that is too short to hold a sample holds the nearest one, and two
    that overlap each get half of what they share.
    """
    reading = _choose(table, labels, files, asked, rate)
    if len(backwards := np.flatnonzero(reading.end < reading.start)):
        raise InputError(
            f"The interval in line {labels.lines[backwards[0]]} of {labels.name} ends before it "
            "starts. If that column is a length, call it duration."
        )
    if len(table.files) > 1 and not (labels.file or reading.absolute):
        raise InputError(
            f"{labels.name} does not say which of the {len(table.files)} logs each interval is "
            "in. Add a column with the file's name: file,start,end,label."
        )
    noun = "points" if marks_events and (reading.start == reading.end).all() else "intervals"
    if reading.name == "samples" and noun == "points":
        reading = replace(reading, meaning="sample numbers from 0")
    elif reading.name == "samples":
        reading = _counted(reading, files, table)
    keys = np.unique(list(map(label_key, labels.label.cells)), return_inverse=True)[1]
    interval: Tensor = np.full(table.rows, -1, np.int32)
    disputed = np.zeros(table.rows, bool)
    hit, clash = np.zeros(len(files), bool), None
    around = np.full(len(files), -1)  # the interval that each event lies within
    for file, rows in enumerate(_file_rows(table)):
        own = np.flatnonzero((files == file) | (files == EVERY_FILE))
        if not len(own):
            continue
        step = _usual_step(reading, rows, table.files[file])
        order = rows.start + np.argsort(reading.samples[rows], kind="stable")
        times = reading.samples[order] + step / 100  # so that rounding moves no sample
        firsts, afters = (np.searchsorted(times, at[own]) for at in (reading.start, reading.end))
        if marks_events:
            nearest = np.searchsorted(times, reading.start[own] - step / 2).clip(max=len(times) - 1)
            is_point = (firsts == afters) & (np.abs(times[nearest] - reading.start[own]) <= step)
            firsts[is_point], afters[is_point] = nearest[is_point], nearest[is_point] + 1
            hit[own] |= afters > firsts
            firsts, afters, outer = _parted(firsts, afters)
            around[own[outer >= 0]] = own[outer[outer >= 0]]
        for index, first, after in zip(own.tolist(), firsts, afters, strict=True):
            inside = order[first:after]
            hit[index] |= after > first
            earlier = interval[inside]
            if (differs := (earlier >= 0) & (keys[earlier] != keys[index])).any():
                disputed[inside[differs]] = True
                clash = clash or (labels.lines[earlier[differs][0]], labels.lines[index])
            interval[inside] = index
    notes = [f"The {noun} of {labels.name} were read as {reading.meaning}."]
    if len(inner := np.flatnonzero(around >= 0)):
        said = (
            f"{len(inner):,} of the {noun} of {labels.name} lie within others, first line "
            f"{labels.lines[inner[0]]} within line {labels.lines[around[inner[0]]]}."
        )
        if is_much(int((keys[inner] != keys[around[inner]]).sum()), int(hit.sum())):
            raise InputError(f"{said} A detector finds one event at a time: keep only one kind.")
        notes.append(f"{said} Only the outer ones count.")
    if clash:
        said = (
            f"{disputed.sum():,} samples lie in intervals with different labels, first in lines "
            f"{clash[0]} and {clash[1]} of {labels.name}."
        )
        if is_much(int(disputed.sum()), int((interval >= 0).sum())):
            raise InputError(f"{said} A sample has one label: make the intervals end in time.")
        notes.append(f"{said} They have no label.")
        interval[disputed] = -1
    return interval, np.flatnonzero(~hit & (files != NO_FILE)), notes


def _parted(firsts: Integers, afters: Integers) -> tuple[Integers, Integers, Integers]:
    """The same without overlaps, and the one that each lies within, or -1. Those become empty."""
    order = np.lexsort((-afters, firsts))
    order = order[afters[order] > firsts[order]]
    is_outer = np.diff(np.maximum.accumulate(afters[order]), prepend=0) > 0
    kept, inner, outer = order[is_outer], order[~is_outer], np.full(len(firsts), -1)
    outer[inner] = kept[np.cumsum(is_outer)[~is_outer] - 1]
    cuts = (afters[kept[:-1]] + firsts[kept[1:]]) // 2
    starts, ends = firsts.copy(), np.where(outer < 0, afters, firsts)
    starts[kept[1:]] = np.maximum(firsts[kept[1:]], cuts)
    ends[kept[:-1]] = np.minimum(afters[kept[:-1]], cuts)
    return starts, ends, outer


def _file_rows(table: Table) -> list[slice]:
    edges = np.searchsorted(table.file_index, np.arange(len(table.files) + 1)).tolist()
    return list(map(slice, edges, edges[1:]))


def _usual_step(reading: Interpretation, rows: slice, file: str) -> float:
    steps = np.diff(reading.samples[rows])
    step = float(np.median(steps[steps > 0], overwrite_input=True)) if (steps > 0).any() else 0.0
    if (
        0 < (steps < -RESTART * step).sum() < len(steps) / STEPS_PER_RESTART
        and not reading.absolute
    ):
        raise InputError(
            f"The clock of {file} starts again, so a time of --labels fits several samples. "
            "Give the intervals in samples, under the header start_sample,end_sample,label."
        )
    return step


def _counted(reading: Interpretation, files: Integers, table: Table) -> Interpretation:
    """0-99 and 100-199 include their ends, and 1-100 up to the last sample counts from 1."""
    starts = set(zip(files.tolist(), reading.start.tolist(), strict=True))
    ends = list(zip(files.tolist(), reading.end.tolist(), strict=True))
    if starts.intersection(ends) or not any((file, end + 1) in starts for file, end in ends):
        return replace(reading, meaning="sample numbers from 0, each without its end")
    sizes = np.bincount(table.file_index)[files.clip(0)]
    if reading.start.min() >= 1 and (reading.start.min() == 1 or (reading.end == sizes).any()):
        meaning = "sample numbers from 1, each with its end"
        return replace(reading, start=reading.start - 1, meaning=meaning)
    return replace(reading, end=reading.end + 1, meaning="sample numbers from 0, each with its end")


def _choose(
    table: Table, labels: LabelFile, files: Integers, asked: str | None, rate: float | None
) -> Interpretation:
    if asked not in (None, *LABEL_TIMES):
        raise InputError(f"--label-times takes {', '.join(LABEL_TIMES)}, not {asked!r}.")
    possible = interpretations(table, labels, rate)
    if asked == "seconds" and all(each.name != asked for each in possible):
        asked = "clock" if any(each.name == "clock" for each in possible) else "elapsed"
    if asked:
        possible = [each for each in possible if each.name == asked]
    if not possible:
        raise InputError(
            f"The intervals of {labels.name} cannot be read as {asked or 'times'}: their header "
            "says otherwise, or the log has no clock with a unit. Give the log's --rate."
        )
    if asked or (len(possible) == 1 and (states_unit(labels) or possible[0].absolute)):
        return possible[0]
    fits = {each: _fit(each, table, files) for each in possible}
    best = max(inside for inside, _ in fits.values())
    left = [each for each, (inside, _) in fits.items() if inside >= NEAR_BEST * best and inside]
    widest = max((fits[each][1] for each in left), default=0)
    if widest >= 0.5:
        left = [each for each in left if fits[each][1] >= SLIVER]
        if any(each.name != "elapsed-ms" and fits[each][1] >= 0.5 for each in left):
            left = [each for each in left if each.name != "elapsed-ms"]
    elif len(left) > 1:
        left = [each for each in left if each.name != "elapsed-ms" or fits[each][1] >= SLIVER]
    if any(each.name == "clock" for each in left):  # and not the same unit from another zero
        clock = next(each for each in left if each.name == "clock")
        left = [each for each in left if each is clock or not _is_shifted(each, clock)]
    left = [a for at, a in enumerate(left) if not any(_is_same(a, b) for b in left[:at])]
    convincing = widest >= SLIVER and best > 0.5
    if len(left) == 1 and (convincing or states_unit(labels) or left[0].absolute):
        return left[0]
    choices = ", or ".join(f"{e.name} for {e.meaning}" for e in (left if left[1:] else possible))
    if not any(_overlaps(each) for each in possible):
        first = possible[0]
        raise InputError(
            f"No sample lies in an interval of {labels.name}. As {first.meaning}, they run from "
            f"{first.start.min():.10g} to {first.end.max():.10g}, and the log from "
            f"{np.nanmin(first.samples):.10g} to {np.nanmax(first.samples):.10g}. Check that the "
            "two belong together."
        )
    cause = "can be read in several ways" if left[1:] else "do not fit the length of the log"
    timed = any(each.name == "elapsed" for each in possible)
    raise InputError(
        f"The intervals of {labels.name} {cause}. Give --label-times {choices}."
        + ("" if timed else " If they are seconds, give the log's --rate.")
    )


def _fit(reading: Interpretation, table: Table, files: Integers) -> tuple[float, float]:
    """The share of the intervals that lie in their log, and how far into it they reach."""
    starts = [rows.start for rows in _file_rows(table)]
    low, high = (each.reduceat(reading.samples, starts) for each in (np.fmin, np.fmax))
    known = files != NO_FILE
    if (files == EVERY_FILE).any():
        low, high = np.fmin.reduce(low), np.fmax.reduce(high)
    else:
        low, high = low[files[known]], high[files[known]]
    span = np.maximum(high - low, 1e-12)
    start, end = ((each[known] - low) / span for each in (reading.start, reading.end))
    inside = (start >= -SLACK) & (end <= 1 + SLACK) & (start <= 1) & (end >= 0)
    return float(inside.mean()), float(end[inside].max(initial=0))


def _overlaps(reading: Interpretation) -> bool:
    low, high = np.nanmin(reading.samples), np.nanmax(reading.samples)
    return bool(((reading.start <= high) & (reading.end >= low)).any())


def _is_shifted(one: Interpretation, other: Interpretation) -> bool:
    steps = [np.diff(each.samples[:STEPS_JUDGED]) for each in (one, other)]
    return one.name != "samples" and bool(np.nanmedian(np.abs(steps[0] - steps[1])) < 1e-6)


def _is_same(one: Interpretation, other: Interpretation) -> bool:
    """To within a sample or two, as with a clock that starts at its first tick."""
    steps = np.abs(np.diff(one.samples))
    step = np.nanmedian(steps, overwrite_input=True)
    del steps  # an hour of sound has many
    return bool(np.nanmax(abs(one.samples - other.samples)) <= 2 * step)
