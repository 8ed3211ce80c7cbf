"""How the names in a column follow one another, which tells quantities from classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from kilonet.data.files.alignment import unburst
from kilonet.data.table import Column
from kilonet.data.table.written_time import Times
from kilonet.graph.arrays import Integers
from kilonet.graph.indices import ranks_in_groups

ROWS_JUDGED = 20_000
_LONGEST_CYCLE = 64
_RESTART = 5  # usual steps: a clock that falls by less only jitters
# Of the steps from row to row. Two names that share each time give a half, and more names more.
_SHARED_TIMES = 0.4
_CYCLE_CHANGES = 0.4  # of the steps change the name, at least; long runs also repeat at any period
_CYCLE_REPEATS = 0.9  # of the names come again a period later; a lost row breaks the cycle
_SHORT_RUNS = 0.35  # of the runs have one or two rows where names are mixed; classes run longer
# How often a label may change within a sample: where samples are clear, and where they are guessed.
_LABEL_CHANGES, _LABEL_CHANGES_IF_GUESSED = 0.02, 0.15


@dataclass(frozen=True)
class Interleaving:
    # `mixed` is row by row in no fixed order, `stacked` is in blocks over the same stretch of time.
    order: Literal["cycle", "bursts", "mixed", "stacked", "apart"]
    share_times: bool
    rows: Integers  # in the order in which they would be lined up


def codes_of(columns: Sequence[Column]) -> Integers:
    """(rows,) numbers each different set of cells."""
    cells = pl.concat_str([pl.lit(each.text).fill_null("") for each in columns], separator="\0")
    return pl.select(cells.rank("dense")).to_series().to_numpy().astype(np.int64) - 1


def judge_interleaving(
    codes: Integers, parts: Integers, times: Times | None, in_batches: bool
) -> Interleaving:
    """Only rows of one part can make a sample."""
    rows = np.lexsort((parts,) if times is None else (times, parts))
    groups = parts * (codes.max() + 1) + codes
    by_part = np.argsort(parts, kind="stable")
    written, timed = _runs(groups[by_part]), _runs(groups[rows])
    meet = (np.diff(codes[rows]) != 0) & (np.diff(parts[rows]) == 0)
    share = times is not None and bool(np.mean(meet & (np.diff(times[rows]) == 0)) > _SHARED_TIMES)
    if not meet.any():
        return Interleaving("apart", False, rows)
    if len(timed) > 2 * len(written):
        return Interleaving("stacked", share, rows)
    if share or _cycles(codes[by_part[:ROWS_JUDGED]]):
        return Interleaving("cycle", share, rows)
    if len(timed) > len(np.unique(groups)) and np.mean(timed <= 2) > _SHORT_RUNS:
        return Interleaving("mixed", False, rows)
    places = ranks_in_groups(groups)
    bursts = unburst(codes, any_length=in_batches)
    return Interleaving("apart" if bursts is None else "bursts", False, np.lexsort((places, parts)))


def differs_within_samples(
    label: Column, codes: Integers, parts: Integers, interleaving: Interleaving
) -> bool:
    """Whether the rows that would make one sample have labels of their own."""
    rows = interleaving.rows[label.text.is_not_null().to_numpy()[interleaving.rows]]
    meet = (np.diff(codes[rows]) != 0) & (np.diff(parts[rows]) == 0)
    if not meet.any():
        return False
    # A label may change before the name that begins a sample.
    later, changes = codes[rows][1:][meet], np.diff(codes_of([label])[rows])[meet] != 0
    counts = np.bincount(later)
    usual = counts >= counts.max() / 2
    least = (np.bincount(later, changes)[usual] / counts[usual]).min()
    is_clear = interleaving.order == "cycle" or interleaving.share_times
    return bool(least > (_LABEL_CHANGES if is_clear else _LABEL_CHANGES_IF_GUESSED))


def restarts(codes: Integers, times: Times) -> Integers:
    """(rows,) how often the clock of one file has begun again."""
    by_name = np.argsort(codes, kind="stable")
    same = np.diff(codes[by_name]) == 0
    steps = np.diff(times[by_name]) * same
    forwards = steps[steps > 0]
    if 4 * np.count_nonzero(steps < 0) >= len(forwards):  # shuffled, or the newest first
        return np.zeros_like(codes)
    falls = np.insert(steps < -_RESTART * np.median(forwards), 0, False)
    runs = np.zeros_like(codes)
    counts = np.bincount(codes[by_name], falls)[np.unique(codes)]
    if not np.ptp(counts):  # every name is in every run, wherever its rows stand
        runs[by_name] = np.cumsum(falls) - np.cumsum(np.insert(~same, 0, False)) * int(counts[0])
        return runs
    begun = 0
    for row, before in sorted(zip(by_name[falls], by_name[np.roll(falls, -1)], strict=True)):
        if before >= begun:
            runs[row], begun = 1, row
    return np.cumsum(runs)


def _runs(codes: Integers) -> Integers:
    """The length of each stretch of one code."""
    return np.diff(np.flatnonzero(np.diff(codes, prepend=-1)), append=len(codes))


def _cycles(codes: Integers) -> bool:
    periods = {len(np.unique(codes)), *range(2, _LONGEST_CYCLE)}
    return bool(np.mean(np.diff(codes) != 0) >= _CYCLE_CHANGES) and any(
        np.mean(codes[period:] == codes[:-period]) > _CYCLE_REPEATS
        for period in periods
        if period <= len(codes) / 2
    )
