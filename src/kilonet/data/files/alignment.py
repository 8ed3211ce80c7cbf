"""Which of the messages that arrive one after another make one row.

A source is whatever sends the same quantities each time: a kind of line, or a name in a long table.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kilonet.data.table.names import listed
from kilonet.graph.arrays import Integers

_IN_STEP = 0.9  # a source with a message for this share of the rows has lost the others
_LONGEST_BURST = 32  # messages, as a sensor's FIFO holds; longer blocks are takes
_STALE = 10  # times a source's usual pause: after that it has stopped, and its reading is not held
_LEADING_PAUSE = 1.5  # times the next longest: pauses that differ by less may be jitter
_ROW_SPAN = 0.9  # of the leader's step: under 1, so that a row that comes early is still a new one
_PAUSE_QUANTILE = 0.9  # a high one, so that a source that sends unevenly is not taken for stopped
_FEW_MESSAGES = 10  # so few do not show a source's usual pause


@dataclass(frozen=True)
class Alignment:
    first: Integers  # (rows,) the message that begins each row
    picks: list[Integers]  # for each source, (rows,) its message in each row, or -1
    held: list[bool]  # for each source, whether a message serves later rows too


def line_up(
    sources: Integers, leader: int, times: NDArray[np.float64] | None = None, *, hold: bool = False
) -> Alignment:
    """A row ends before the leader's next message, or one that it has. So no message is lost."""
    rows = _rows(sources, leader, times) if sources.any() else np.arange(len(sources))
    count = int(rows[-1]) + 1
    picks, held = [], []
    for source in range(sources.max() + 1):
        own = np.flatnonzero(sources == source)
        pick = np.full(count, -1)
        pick[rows[own]] = own
        held.append(0 < len(own) < (count if hold else _IN_STEP * (count - 2)))
        picks.append(_held(pick, rows[own]) if held[-1] else pick)
    return Alignment(np.flatnonzero(np.diff(rows, prepend=-1)), picks, held)


def line_up_apart(sources: Integers, machines: Integers) -> Alignment:
    """Each machine's messages by themselves. The rows stay in the order in which they began."""
    count = sources.max() + 1
    parts, held = [], np.zeros(count, bool)
    for machine in np.unique(machines):
        own = np.flatnonzero(machines == machine)
        alignment = line_up(sources[own], busiest(sources[own])[0])
        found = np.full((1 + count, len(alignment.first)), -1)
        found[: 1 + len(alignment.picks)] = [alignment.first, *alignment.picks]
        parts.append(np.where(found < 0, -1, own[found]))
        held[: len(alignment.held)] |= alignment.held
    rows = np.concatenate(parts, axis=1)
    first, *picks = rows[:, np.argsort(rows[0])]
    return Alignment(first, picks, held.tolist())


def find_leader(sources: Integers, *pauses: NDArray[np.float64]) -> int | None:
    """Of the busiest sources, the one that follows a pause; None if the pauses do not tell."""
    busy = busiest(sources)
    is_one_sample = len(np.unique(sources)) == len(sources)
    for pause in pauses if len(busy) > 1 and not is_one_sample else ():
        usual = [np.median(np.nan_to_num(pause[sources == source])) for source in busy]
        second, longest = sorted(usual)[-2:]
        if longest > _LEADING_PAUSE * max(second, 0):
            return busy[usual.index(longest)]
    return None


def busiest(sources: Integers) -> list[int]:
    """The sources with about the most messages, in the order in which they first come."""
    found, first, counts = np.unique(sources, return_index=True, return_counts=True)
    busy = counts >= _IN_STEP * counts.max() - 1
    return [int(source) for source in found[busy][np.argsort(first[busy])]]


def unburst(
    sources: Integers, *pauses: NDArray[np.float64], any_length: bool = False
) -> Integers | None:
    """Where sources take turns with bursts of one length, the order that pairs their messages."""
    if not len(sources) or len(busy := busiest(sources)) < 2:
        return None
    own = np.flatnonzero(np.isin(sources, busy))
    starts = np.flatnonzero(np.diff(sources[own], prepend=-1))
    turns, lengths = sources[own[starts]], np.diff(starts, append=len(own))
    size = np.median(lengths)
    if len(turns) < 3 * len(busy) or size <= 1 or (size > _LONGEST_BURST and not any_length):
        return None
    in_turn = np.mean(turns[len(busy) :] == turns[: -len(busy)])
    if min(in_turn, np.mean(lengths[1:-1] == size)) < _IN_STEP:
        return None
    leader = find_leader(turns, *(pause[own[starts]] for pause in pauses))
    rounds = np.cumsum(turns == (turns[0] if leader is None else leader))
    burst = (np.searchsorted(own[starts], np.arange(len(sources)), "right") - 1).clip(0)
    places = np.arange(len(sources)) - own[starts][burst]
    places[own] = np.arange(len(own)) - np.repeat(starts, lengths)
    places[: own[starts[1]]] += max(int(size) - lengths[0], 0)  # the capture began within a burst
    return np.lexsort((places, rounds[burst]))


def held_note(names: Sequence[str]) -> str:
    if not names:
        return ""
    return f" Where a row has no new reading of {listed(names)}, it holds the last."


def _rows(sources: Integers, leader: int, times: NDArray[np.float64] | None) -> Integers:
    steps = np.diff(times[sources == leader]) if times is not None else np.empty(0)
    step = float(np.median(steps)) if len(steps) else 0.0
    if times is None or not step:  # then each message is later than the last, and none is too late
        times, step = np.arange(len(sources), dtype=float), np.inf
    rows, row, begun = [], 0, times[0]
    present: set[int] = set()
    for source, time in zip(sources.tolist(), times.tolist(), strict=True):
        if source in present or (
            time > begun and (source == leader or time - begun > _ROW_SPAN * step)
        ):
            row, begun, present = row + 1, time, set()
        present.add(source)
        rows.append(row)
    return np.array(rows)


def _held(pick: Integers, rows: Integers) -> Integers:
    places = np.arange(len(pick))
    latest = np.maximum.accumulate(np.where(pick >= 0, places, 0))
    longest = (
        _STALE * np.quantile(np.diff(rows), _PAUSE_QUANTILE)
        if len(rows) > _FEW_MESSAGES
        else len(pick)
    )
    return np.where(places - latest <= longest, pick[latest], -1)
