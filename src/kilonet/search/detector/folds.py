"""Hold some of the runs out: whole groups if possible, else whole runs, else blocks of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from kilonet.graph.arrays import Integers
from kilonet.results.event_runs import LabelledRun

BLOCKS = 12  # of a recording
SHORTEST_BLOCK = 4  # lengths of an event, in a recording without any
ALWAYS_TRAINS = -1


@dataclass(frozen=True, eq=False)
class Fold:
    held: list[LabelledRun]
    rest: list[LabelledRun]


def folds_of(runs: Sequence[LabelledRun], count: int, length: int) -> tuple[list[Fold], str]:
    """At most so many, and what they keep whole. In each, every class is left to learn from."""
    for pieces, units, name in _ways(runs, length):
        dealt = _dealt(pieces, np.unique(units, return_inverse=True)[1], count)
        folds = [
            Fold(
                *(
                    [pieces[at] for at in np.flatnonzero(side).tolist()]
                    for side in (dealt == each, dealt != each)
                )
            )
            for each in np.unique(dealt[dealt != ALWAYS_TRAINS])
        ]
        folds = [
            each for each in folds if _classes(each.held) and _classes(each.rest) == _classes(runs)
        ]
        judged = _classes([run for each in folds for run in each.held])
        if 2 * len(judged) > len(_classes(runs)) or (folds and name == "blocks"):
            return folds, name
    return [], ""


def _classes(runs: Sequence[LabelledRun]) -> set[int]:
    return {label for run in runs for label in run.classes.tolist()}


def _ways(
    runs: Sequence[LabelledRun], length: int
) -> Iterator[tuple[Sequence[LabelledRun], Integers, str]]:
    groups = np.array([run.group for run in runs])
    if len(set(groups.tolist())) < len(runs):
        yield runs, groups, "groups"
    are_takes = all(run.is_clip for run in runs if len(run.classes))
    yield runs, np.arange(len(runs)), "takes" if are_takes else "recordings"
    blocks = [block for run in runs for block in _blocks(run, length)]
    yield blocks, np.arange(len(blocks)), "blocks"


def _blocks(run: LabelledRun, length: int) -> Iterator[LabelledRun]:
    """Cut midway between events."""
    reached = np.maximum.accumulate(run.ends)[:-1]
    cuts = ((reached + run.starts[1:]) // 2)[reached <= run.starts[1:]]
    if not len(run.classes):
        cuts = np.arange(0, len(run.x), SHORTEST_BLOCK * length)[1:-1]
    every = -(-(len(cuts) + 1) // BLOCKS)
    for low, high in pairwise([0, *cuts[every - 1 :: every].tolist(), len(run.x)]):
        own = (run.starts >= low) & (run.starts < high)
        starts, ends = run.starts[own] - low, run.ends[own] - low
        yield replace(run, x=run.x[low:high], starts=starts, ends=ends, classes=run.classes[own])


def _dealt(runs: Sequence[LabelledRun], units: Integers, count: int) -> Integers:
    """Each run's fold. A unit goes where there is least so far of what it holds."""
    holds = np.zeros((units.max() + 1, max(_classes(runs)) + 2))  # the last column is background
    for run, unit in zip(runs, units, strict=True):
        np.add.at(holds[unit], run.classes, 1)
        holds[unit, -1] += 0 if len(run.classes) else len(run.x)
    holds /= np.maximum(holds.sum(axis=0), 1)
    folds, held = np.full(len(holds), ALWAYS_TRAINS), np.zeros((count, holds.shape[1]))
    for unit in np.argsort(-holds.max(axis=1), kind="stable"):
        if holds[unit].max() < 1:
            folds[unit] = ((held * holds[unit]).sum(axis=1) + 1e-9 * held.sum(axis=1)).argmin()
            held[folds[unit]] += holds[unit]
    return np.asarray(folds[units])
