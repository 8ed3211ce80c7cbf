"""What a detector learns from and is scored on, and which of its events count as caught."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.detection import Detections

POINT_SECONDS = 0.15  # an event this near a labelled point catches it
POINT_SHARE = 0.4  # of an event's length, in place of that if it is more or there is no rate


@dataclass(frozen=True, eq=False)
class LabelledRun:
    """Unbroken samples of one recording. Those in no event are "nothing"."""

    x: Floats  # (samples, inputs), all finite
    # (events,) each, in order. A point has one sample, and the end is past the last.
    starts: Integers
    ends: Integers
    classes: Integers
    file: str = ""
    first: int = 0  # the index of its first sample in that file
    group: int = 0  # runs of one person, machine or recording stay on one side of a split
    is_clip: bool = False  # a take of one event and little else, to be joined to others

    @property
    def middles(self) -> Integers:
        return (self.starts + self.ends - 1) // 2


def point_tolerance(event_length: int, rate: float | None) -> int:
    """In samples."""
    return round(max(POINT_SECONDS * (rate or 0), POINT_SHARE * event_length))


def matched(run: LabelledRun, found: Detections, tolerance: int, by_class: bool = True) -> Integers:
    """For each detection, the labelled event that it catches, or -1 if it is false.

    Its middle must lie inside the event, or near a point. Only the first to do so catches it.
    """
    room = np.where(run.ends - run.starts == 1, tolerance, 0)
    lows, highs, middles = run.starts - room, run.ends + room, run.middles
    firsts = np.searchsorted(np.maximum.accumulate(highs), found.middles, "right")
    lasts = np.searchsorted(np.minimum.accumulate(lows[::-1])[::-1], found.middles, "right")
    caught, taken = np.full(len(found), -1), set[int]()
    for at, (middle, label) in enumerate(zip(found.middles, found.classes, strict=True)):
        free = [
            event
            for event in range(firsts[at], lasts[at])
            if lows[event] <= middle < highs[event] and event not in taken
            if not by_class or run.classes[event] == label
        ]
        if free:
            caught[at] = min(free, key=lambda event: abs(middles[event] - middle))
            taken.add(int(caught[at]))
    return caught
