"""Words and gestures that are shorter than the window. A stream brings them anywhere in it."""

import zlib
from collections.abc import Sequence

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.table import Table
from kilonet.graph.arrays import Floats, Integers, Mask

SHORTEST_SHARE = 1 / 8  # of the window, for the usual clip: anything less is a wrong --window
SCRAP_SHARE = 1 / 32  # a take that is shorter still is too little to judge
COMMON = 0.1  # of a class's samples: fewer in short takes are only leftovers
FEWEST_CLIPS = 6  # fewer are recordings, for which the window is too long
# The noise around a clip, in shares of its own deviation.
TEST_NOISE, TRAINING_NOISE = (0.01, 0.01), (0.0005, 0.2)
EDGE = 1 / 50  # of a clip, at each end, shows the level at which the sensor rests


def whole_takes(
    samples: Examples, stretch: Integers, table: Table, background: Sequence[int]
) -> Mask:
    """(samples,) whose stretch is all of a file, a take, a group or a labelled interval.

    A background class before or after it ends it too. Their places are still rows of the table.
    """
    rows = samples.place
    assert rows is not None
    firsts = np.flatnonzero(np.diff(stretch, prepend=-1))
    lasts = np.append(firsts[1:], len(rows)) - 1
    is_edge = np.diff(table.take, prepend=-1, append=-1) != 0  # before each row, and after the last
    starts, ends = is_edge[rows[firsts]], is_edge[rows[lasts] + 1]
    between = np.zeros(len(firsts) - 1, bool)
    if samples.group is not None:
        between |= samples.group[firsts[1:]] != samples.group[lasts[:-1]]
    is_background = np.isin(samples.y[firsts], background)
    between |= is_background[1:] != is_background[:-1]
    return np.asarray((starts | np.append(False, between)) & (ends | np.append(between, False)))[
        stretch
    ]


def are_clips(samples: Examples, stretch: Integers, length: int) -> bool:
    """Whether those that are marked are what the log is about."""
    if samples.clip is None:
        return False
    sizes = np.bincount(stretch[samples.clip])
    is_common = np.bincount(samples.y, samples.clip) > COMMON * np.bincount(samples.y)
    if not is_common.any() or np.count_nonzero(sizes) < FEWEST_CLIPS:
        return False
    return bool(np.median(sizes[sizes > 0]) >= SHORTEST_SHARE * length)


def resting_levels(clip: Floats) -> tuple[Floats, Floats]:
    edge = 1 + int(EDGE * len(clip))
    return clip[:edge].mean(axis=0), clip[-edge:].mean(axis=0)


def in_window(
    clip: Floats, length: int, copy: int | None = None, start: int | None = None
) -> Floats:
    """The clip in faint noise, by default at a random place.

    Only the clip decides where, so it gets the same answer alone as among others. Training numbers
    its copies, and varies the noise.
    """
    rng = np.random.default_rng([zlib.crc32(clip.tobytes()), 0 if copy is None else 1 + copy])
    anywhere, (before, after) = rng.integers(length - len(clip) + 1), resting_levels(clip)
    start = int(anywhere) if start is None else start
    share = np.exp(rng.uniform(*np.log(TEST_NOISE if copy is None else TRAINING_NOISE)))
    window = rng.standard_normal((length, clip.shape[1]), np.float32)
    window *= np.float32(share) * np.nan_to_num(clip.std(axis=0, dtype=np.float64)).astype(
        np.float32
    )
    window[:start] += before
    window[start : start + len(clip)] += clip
    window[start + len(clip) :] += after
    window = np.where((clip == np.rint(clip)).all(axis=0), np.rint(window), window)
    return np.clip(window, clip.min(axis=0), clip.max(axis=0))
