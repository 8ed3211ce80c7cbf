"""Cut windows from samples, never across a break, and hold some out before any are cut densely."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.data.clock import Clock
from kilonet.data.examples import Examples
from kilonet.data.split import can_learn, hold_out
from kilonet.data.table import Table

Indices = NDArray[np.int64]

TEST_SHARE = 0.2
ENOUGH_RECORDINGS = 3  # of each class, to split by; a numeric target needs twice as many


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


def _in_long_stretch(stretch: Indices, length: int) -> NDArray[np.bool_]:
    """(samples,) whether each lies in a stretch that holds a window."""
    return np.bincount(stretch)[stretch] >= length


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


def by_recording(samples: Examples, length: int, by_stretch: bool = True) -> Examples:
    """Without --group, files are the groups if there are enough, or else unbroken stretches."""
    if samples.group is not None:
        return samples
    stretch = stretches(samples)
    long = _in_long_stretch(stretch, length)
    usable = samples.take(long)
    for units in (samples.recording, stretch) if by_stretch else (samples.recording,):
        if can_learn(usable, samples) and has_enough(usable, units[long]):
            return replace(samples, group=units)
    return samples


def has_enough(samples: Examples, units: Indices) -> bool:
    """Whether every class lies in enough of these units to split by them."""
    classes, enough = samples.classes, ENOUGH_RECORDINGS * samples.y.ndim
    return all(len(np.unique(units[classes == each])) >= enough for each in np.unique(classes))


def hold_out_samples(samples: Examples, length: int) -> tuple[Examples, Examples]:
    """(the rest, the test): whole groups where that leaves every class in both, or else by time."""
    classes = samples.classes
    stretch = stretches(samples)
    usable, sizes = _in_long_stretch(stretch, length), np.bincount(stretch)
    if samples.group is not None:
        return hold_out(samples.take(usable), TEST_SHARE, 2)
    held = np.zeros(len(samples), bool)
    units = samples.recording * (classes.max() + 1) + classes
    for unit in np.unique(units):  # the end of each file's rows of each class
        rows = np.flatnonzero((units == unit) & usable)
        if len(rows) >= 3 * length:
            count = max(length, int(TEST_SHARE * len(rows)))
            if (sizes[stretch[rows]] == length).all():  # a window that is cut in two is lost
                count -= count % length
            held[rows[-count:]] = True
    return samples.take(~held), samples.take(held)
