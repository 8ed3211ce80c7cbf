"""Find the channels that never stood still in training, so that a stuck sensor gets no answer."""

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.windows import stretches
from kilonet.graph.arrays import Mask

# A channel that never held one value for this share of a window is stuck if it fills a whole one.
# A slower or coarser channel may do that by chance, so it counts only together with all the others.
LONGEST_REST = 0.25


def stuck_groups(samples: Examples, length: int, task: str) -> tuple[tuple[int, ...], ...]:
    """The value of `WindowOp.stuck` for a model of these samples.

    One dead channel is a fault that an anomaly model finds and names, so it keeps its answer there.
    """
    breaks, changes = np.diff(stretches(samples)) != 0, samples.x[1:] != samples.x[:-1]
    moves = changes.any(axis=1)
    if _longest_run(breaks | moves) >= length or _has_flat_clip(samples.clip, breaks, moves):
        return ()
    channels = tuple(range(samples.x.shape[1]))
    lively = [
        at for at in channels if _longest_run(breaks | changes[:, at]) <= LONGEST_REST * length
    ]
    return tuple((at,) for at in lively) if lively and task != "anomaly" else (channels,)


def _longest_run(ends: Mask) -> int:
    """`ends` is (samples - 1,): whether a run ends between each sample and the next."""
    return int(np.diff(np.flatnonzero(ends), prepend=-1, append=len(ends)).max())


def _has_flat_clip(clip: Mask | None, breaks: Mask, moves: Mask) -> bool:
    """A clip stands for a whole window, though the window that is made of it has noise added."""
    if clip is None:
        return False
    firsts = np.flatnonzero(np.append(True, breaks))
    has_moved = np.logical_or.reduceat(np.append(moves & ~breaks, False), firsts)
    return bool((clip[firsts] & ~has_moved).any())
