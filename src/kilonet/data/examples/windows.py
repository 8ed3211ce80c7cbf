"""Cut windows from samples, never across a break."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.data.examples import Examples
from kilonet.data.table import Table
from kilonet.data.table.clock import Clock

Indices = NDArray[np.int64]

BREAKS = (
    "A new file, group or label, a blank line, a bad row and a gap in the clock all break a "
    "stretch. Use a shorter --window, or --ignore a clock that jumps where no sample is missing."
)
SAMPLES_PER_UNUSED = 10  # to lose one sample in so many to short stretches is not worth a warning


@dataclass(frozen=True, eq=False)
class Windows:
    """Acts as a (windows, length, channels) array, but copies only what is asked for."""

    samples: NDArray[np.float32]
    starts: Indices
    length: int

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.starts), self.length, self.samples.shape[1]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Any) -> NDArray[np.float32]:
        return self.samples[self.starts[rows][..., None] + np.arange(self.length)]


def sample_places(table: Table, clock: Clock) -> Indices:
    """(rows,) rises by 1 from sample to sample, and by more at a new take or a gap in the clock."""
    return np.arange(table.rows) + table.take + np.cumsum(clock.gaps)


def stretches(samples: Examples) -> Indices:
    """(samples,) the number of each unbroken stretch of one class and one group."""
    assert samples.place is not None
    breaks = np.diff(samples.place) != 1
    for marks in (samples.group, samples.classes):
        if marks is not None:
            breaks |= np.diff(marks) != 0
    return np.concatenate([[0], np.cumsum(breaks)])[: len(samples)]


def window_starts(stretch: Indices, length: int, hop: int) -> Indices:
    """Each stretch's windows begin with its first sample, as a fresh stream's would."""
    position = np.arange(len(stretch))
    first, after = (np.searchsorted(stretch, stretch, side) for side in ("left", "right"))
    return np.flatnonzero(((position - first) % hop == 0) & (position + length <= after))


def cut(samples: Examples, length: int, hop: int) -> tuple[Windows, Examples]:
    """The windows, and for each its answer, group and place. Their `x` is still to be computed."""
    stretch = stretches(samples)
    starts = window_starts(stretch, length, hop)
    firsts = samples.take(starts)
    firsts = replace(firsts, y=samples.y[starts + length - 1])  # the answer is the last sample's
    if samples.rare is not None:
        so_far = np.cumsum(np.append(0, samples.rare))
        firsts = replace(firsts, rare=so_far[starts + length] > so_far[starts])
    place = starts + length * stretch[starts]
    return Windows(samples.x, starts, length), replace(firsts, place=place, extent=length)


def unused_samples(samples: Examples, length: int) -> str | None:
    stretch = np.bincount(stretches(samples))
    lost = stretch[stretch < length]
    if lost.sum() <= len(samples) / SAMPLES_PER_UNUSED:
        return None
    return (
        f"{len(lost)} of {len(stretch)} unbroken stretches, with {lost.sum() / len(samples):.0%} "
        f"of the samples, are shorter than the window and went unused. {BREAKS}"
    )
