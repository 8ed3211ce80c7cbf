"""Hold events out for a detector's test: whole groups, recordings or takes, or else by time."""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.event_log import EventLog
from kilonet.data.split import deal
from kilonet.data.split.recordings import ENOUGH_RECORDINGS, WINDOW_TEST_SHARE
from kilonet.graph.arrays import Integers, Mask

SHARES = (1 - WINDOW_TEST_SHARE, WINDOW_TEST_SHARE)
FEWEST_EVENTS = 5  # of the commonest class; of fewer, none can be spared
COMMON = 0.9  # of the events must be of classes that lie in enough units
LARGEST_UNIT = 0.6  # of the events; the others would make too small a test, or too little training
BLOCKS = 10  # of a recording whose end lacks a class


@dataclass(frozen=True, eq=False)
class EventUnits:
    """What stays on one side of a split."""

    samples: Examples  # with the unit as their group
    events: Integers  # the sample at each event's middle
    kind: str  # "groups", "recordings" or "takes"; or "time", where the units are too few files


def units_of(samples: Examples, log: EventLog) -> EventUnits:
    assert samples.place is not None
    at = samples.place.searchsorted(log.middles).clip(max=len(samples) - 1)
    events = at[
        log.events.hold(samples.place[at])
        & (log.events.at(samples.place[at]) == np.arange(len(at)))
    ]
    if samples.group is not None:
        return EventUnits(samples, events, "groups")
    if _suffice(samples.recording[events], samples.y[events]):
        return EventUnits(replace(samples, group=samples.recording), events, "recordings")
    if _suffice(log.runs.at(samples.place[events]), samples.y[events]):
        return EventUnits(replace(samples, group=log.runs.at(samples.place)), events, "takes")
    return EventUnits(replace(samples, group=samples.recording), events, "time")


def _suffice(units: Integers, classes: Integers) -> bool:
    if not len(units):
        return False
    spread = np.bincount(np.unique([classes, units], axis=1)[0])[classes]
    is_even = np.bincount(units).max() <= LARGEST_UNIT * len(units)
    return bool(is_even and np.mean(spread >= ENOUGH_RECORDINGS) >= COMMON)


def held_out(found: EventUnits, log: EventLog) -> Mask:
    """(samples,) about a fifth of the events, and a fifth of the recordings that have none."""
    samples, events = found.samples, found.events
    assert samples.group is not None
    if not len(events) or np.bincount(samples.y[events]).max() < FEWEST_EVENTS:
        return np.zeros(len(samples), bool)
    if found.kind == "time":
        held = _by_time(samples, events, log)
    else:
        held = _dealt(samples, samples.group, events)
    own = samples.recording if found.kind == "takes" else samples.group
    is_quiet = ~np.isin(own, own[events])
    if is_quiet.any():
        held[is_quiet] = _of_background(samples.recording[is_quiet], own[is_quiet])
    return held


def _dealt(samples: Examples, units: Integers, events: Integers) -> Mask:
    parts = deal(replace(samples.take(events), group=units[events]), SHARES, 2)
    return np.isin(units, units[events][parts == 1])


def _of_background(files: Integers, units: Integers) -> Mask:
    """Every fifth unit, or else the end of each file."""
    if len(names := np.unique(units)) >= ENOUGH_RECORDINGS:
        every = min(round(1 / WINDOW_TEST_SHARE), len(names))
        return np.isin(units, names[every - 1 :: every])
    sizes = np.bincount(files)
    return np.arange(len(files)) >= (np.cumsum(sizes) - WINDOW_TEST_SHARE * sizes)[files]


def _by_time(samples: Examples, events: Integers, log: EventLog) -> Mask:
    """The end of each recording if both parts then have every class, and else some blocks."""
    assert samples.place is not None
    files, classes = samples.recording[events], samples.y[events]
    counts, firsts = np.bincount(files)[files], np.searchsorted(files, files)
    shares = (np.arange(len(events)) - firsts + 0.5) / counts  # how far into its file's events
    own = log.events[log.events.at(samples.place[events])]
    pauses = samples.place.searchsorted((np.append(0, own.ends[:-1]) + own.starts) // 2)
    # Each event owns the samples from the middle of the pause before it, or its file's start.
    starts = np.where(
        np.arange(len(events)) == firsts, samples.recording.searchsorted(files), pauses
    )
    run_starts = samples.place.searchsorted(log.runs.starts[log.runs.at(own.starts)])
    is_new_run = np.append(False, np.diff(run_starts) > 0) & (np.arange(len(events)) != firsts)
    starts = np.where(is_new_run, run_starts, starts)
    sizes = np.diff(np.append(0, starts[1:]), append=len(samples))
    is_late = shares > SHARES[0]
    common = np.flatnonzero(np.bincount(classes) >= FEWEST_EVENTS)
    if np.isin(common, classes[is_late]).all() and np.isin(classes, classes[~is_late]).all():
        return np.repeat(is_late, sizes)
    blocks = files * BLOCKS + (shares * BLOCKS).astype(np.int64)
    return _dealt(samples, np.repeat(blocks, sizes), events)
