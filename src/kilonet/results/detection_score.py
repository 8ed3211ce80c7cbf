"""A detector's score. The model file keeps it, and report.json shows it under the same names."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from kilonet.graph.heads import Head

# "own" is as recorded. Clips are joined into one stream, with made-up pauses between them.
StreamKind = Literal["own", "joined", "partly joined"]


@dataclass(frozen=True)
class CurvePoint:
    """With this one threshold for every class."""

    threshold: int  # percent
    caught: int
    false_events: int
    false_per_hour: float | None  # None without a rate


@dataclass(frozen=True)
class EventCounts:
    """Of one class, or of all. A false event counts for the class that it names."""

    events: int  # that are labelled
    caught: int
    false_events: int
    false_per_hour: float | None  # None without a rate
    false_per_hour_interval: tuple[float, float] | None
    delay: int | None  # the median, in samples from a labelled middle to the push that fires
    interval: tuple[float, float] | None  # of the share caught; None without events
    no_room: int  # too near an end of their recording to fire, and in no other figure
    curve: tuple[CurvePoint, ...]  # by rising threshold

    @property
    def missed(self) -> int:
        return self.events - self.caught

    @property
    def share_caught(self) -> float | None:
        return self.caught / self.events if self.events else None


@dataclass(frozen=True)
class EventMistake:
    """Where the user finds the middle of a missed or false event."""

    file: str
    line: int  # as an editor shows it; in a WAV file, the sample
    sample: int  # in its file, numbered as by `predict --events`
    seconds: float | None  # from the start of its file; None without a rate
    label: str  # of the event that is labelled there; empty if none is
    answer: str  # what fired there; empty if nothing did
    confidence: int | None  # of that, in percent


@dataclass(frozen=True)
class DetectionScore:
    rows: int  # samples in the test's streams
    unknown: int  # those that the guard refused
    seconds: float | None  # how long the streams last; None without a rate
    stream: StreamKind
    overall: EventCounts  # it also has the events of classes that the model lacks
    classes: Mapping[str, EventCounts]
    any_class: EventCounts  # where an event counts as caught under a wrong name too
    chance: float  # the share that the same events would catch at random times
    class_chance: float | None  # and at their own times, with shuffled names; None if unmixed
    # [labelled class, then nothing][class that fired, then nothing]. A second event within one
    # label counts in the last row.
    confusion: list[list[int]]
    misses: tuple[EventMistake, ...]  # the first
    false_events: tuple[EventMistake, ...]  # the most confident

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.overall.interval

    @property
    def baseline(self) -> float:
        """The share caught that shows no skill."""
        return max(self.chance, self.class_chance or 0)

    def fits(self, head: Head) -> bool:
        count = len(head.labels) + 1
        is_square = [len(row) for row in self.confusion] == [count] * count
        return head.task == "detect" and is_square and set(self.classes) == set(head.labels)
