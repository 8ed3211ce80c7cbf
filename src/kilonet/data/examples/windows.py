"""Cut windows from samples, never across a break."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.data.examples import Examples
from kilonet.data.examples.clips import SCRAP_SHARE, in_window
from kilonet.data.table import Table
from kilonet.data.table.clock import Clock
from kilonet.data.table.runs import run_starts
from kilonet.graph.arrays import Floats, Integers, Mask

BREAKS = (
    "A new file, group or label, a blank line, a bad row and a gap in the clock all break a "
    "stretch. Use a shorter --window, or --ignore a clock that jumps where no sample is missing."
)
SAMPLES_PER_UNUSED = 10  # to lose one sample in so many to short stretches is not worth a warning


@dataclass(frozen=True, eq=False)
class Windows:
    """Acts as a (windows, length, channels) array, but copies only what is asked for."""

    samples: NDArray[np.float32]
    starts: Integers
    length: int
    origins: Integers | None = None  # the log's row where each starts, if clips were added to it
    sizes: Integers | None = None  # and then how many of its samples were recorded

    @classmethod
    def of_array(cls, x: NDArray[np.float32]) -> "Windows":
        count, length, channels = x.shape
        return cls(x.reshape(-1, channels), length * np.arange(count), length)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.starts), self.length, self.samples.shape[1]

    @property
    def rows(self) -> Integers:
        return self.starts if self.origins is None else self.origins

    def take(self, rows: Any) -> "Windows":
        """Some of the windows, with nothing copied."""
        origins, sizes = (
            each if each is None else each[rows] for each in (self.origins, self.sizes)
        )
        return Windows(self.samples, self.starts[rows], self.length, origins, sizes)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Any) -> NDArray[np.float32]:
        return self.samples[self.starts[rows][..., None] + np.arange(self.length)]


def stretches(samples: Examples) -> Integers:
    """(samples,) the number of each unbroken stretch of one class and one group."""
    return np.concatenate([[0], np.cumsum(_breaks(samples, samples.classes))])[: len(samples)]


def stretch_firsts(samples: Examples, classes: Integers) -> Integers:
    """Where each such stretch begins, if the samples have these classes."""
    return np.flatnonzero(np.append(True, _breaks(samples, classes))[: len(samples)])


def _breaks(samples: Examples, classes: Integers | None) -> Mask:
    assert samples.place is not None
    breaks: Mask = np.diff(samples.place) != 1
    for marks in (samples.group, classes):
        if marks is not None:
            breaks |= marks[1:] != marks[:-1]
    return breaks


def window_starts(firsts: Integers, ends: Integers, length: int, hop: int) -> Integers:
    """Each stretch's windows begin with its first sample, as a fresh stream's would."""
    counts = np.maximum((ends - firsts - length) // hop + 1, 0)
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.asarray(np.repeat(firsts, counts) + hop * within)


def gives_windows(samples: Examples, stretch: Integers, length: int) -> Mask:
    """(samples,) whether each lies in a clip, or in a stretch that holds a window."""
    long = np.bincount(stretch)[stretch] >= length
    return long if samples.clip is None else long | samples.clip


def windows_in(
    table: Table, x: Floats, clock: Clock, length: int, hop: int, has_clips: bool
) -> Windows:
    """Those of every row, whatever its label. A long recording costs little more than its `x`."""
    takes = np.append(run_starts(table.take), table.rows)
    edges = np.union1d(takes, np.flatnonzero(clock.gaps))
    sizes, is_take = np.diff(edges), np.isin(edges, takes)
    is_clip = is_take[:-1] & is_take[1:] & (sizes < length) & (sizes >= SCRAP_SHARE * length)
    return _windows_between(x, edges, is_clip & has_clips, length, hop)


def windows_of(
    x: Floats,
    stretch: Integers,
    clip: Mask | None,
    length: int,
    hop: int,
    copies: int | None = None,
) -> Windows:
    """In the order of the log. A clip gives one window, or for training so many `copies`."""
    firsts = run_starts(stretch)
    is_clip = np.zeros(len(firsts), bool) if clip is None else clip[firsts]
    return _windows_between(x, np.append(firsts, len(stretch)), is_clip, length, hop, copies)


def _windows_between(
    x: Floats, edges: Integers, is_clip: Mask, length: int, hop: int, copies: int | None = None
) -> Windows:
    starts = window_starts(edges[:-1], edges[1:], length, hop)
    firsts, ends = edges[:-1][is_clip], edges[1:][is_clip]
    if not len(firsts):
        return Windows(x, starts, length)
    numbers = range(copies) if copies else [None]
    samples = np.empty((len(x) + len(firsts) * len(numbers) * length, x.shape[1]), np.float32)
    samples[: len(x)] = x
    added = np.arange(len(x), len(samples), length)
    for start, ((first, end), copy) in zip(
        added, product(zip(firsts, ends, strict=True), numbers), strict=True
    ):
        samples[start : start + length] = in_window(x[first:end], length, copy)
    origins = np.concatenate([starts, np.repeat(firsts, len(numbers))])
    order = np.argsort(origins, kind="stable")
    sizes = np.concatenate([np.full(len(starts), length), np.repeat(ends - firsts, len(numbers))])
    starts = np.concatenate([starts, added])
    return Windows(samples, starts[order], length, origins[order], sizes[order])


def cut(
    samples: Examples, length: int, hop: int, copies: int | None = None
) -> tuple[Windows, Examples]:
    """The windows, and for each its last answer, group and place. Their `x` is still to come."""
    stretch = stretches(samples)
    windows = windows_of(samples.x, stretch, samples.clip, length, hop, copies)
    starts = windows.rows
    ends = np.minimum(starts + length, np.searchsorted(stretch, stretch[starts], "right"))
    firsts = replace(samples.take(starts), y=samples.y[ends - 1], clip=None)
    if samples.line is not None:
        firsts = replace(firsts, last_line=samples.line[ends - 1])
    if samples.rare is not None:
        so_far = np.cumsum(np.append(0, samples.rare))
        firsts = replace(firsts, rare=so_far[ends] > so_far[starts])
    return windows, replace(firsts, place=starts + length * stretch[starts], extent=length)


def unused_samples(samples: Examples, length: int) -> str | None:
    numbers = stretches(samples)
    stretch, lost = (
        np.bincount(numbers),
        np.bincount(numbers[~gives_windows(samples, numbers, length)]),
    )
    lost = lost[lost > 0]
    if lost.sum() <= len(samples) / SAMPLES_PER_UNUSED:
        return None
    return (
        f"{len(lost)} of {len(stretch)} unbroken stretches, with {lost.sum() / len(samples):.0%} "
        f"of the samples, are shorter than the window and went unused. {BREAKS}"
    )
