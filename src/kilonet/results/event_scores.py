"""Play labelled streams to a detector, and count what it catches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.detecting import fired_in, good_runs, heard_runs
from kilonet.graph.detection import Detections
from kilonet.graph.model import Model
from kilonet.results.detection_score import (
    CurvePoint,
    DetectionScore,
    EventCounts,
    EventMistake,
    StreamKind,
)
from kilonet.results.event_runs import LabelledRun, matched, point_tolerance
from kilonet.results.intervals import count_interval, share_interval

CURVE_THRESHOLDS = (5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95)
MOST_MISTAKES = 200  # of each kind are listed
CHANCE_DRAWS = 8
FEWEST_OTHERS, OTHERS_SHARE = 10, 0.2  # events outside the commonest class; either will do
MOST_PROOF_SAMPLES = 1_000_000
HOUR = 3600
NOTHING = -1  # as a class it indexes the last row or column of the confusion table


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    sample: int
    seconds: float | None = None


@dataclass(frozen=True, eq=False)
class TestStream:
    """What a detector hears from one reset on. A class past the model's is one that it lacks."""

    run: LabelledRun
    place: Callable[[int], Place]  # of a sample of the run. A made-up pause has its nearest clip's.
    is_joined: bool = False


@dataclass(frozen=True, eq=False)
class Played:
    """A stream, and what the detector made of it."""

    stream: TestStream
    found: Detections
    catches: Integers  # for each of those, the labelled event that it catches, or -1 if false
    meets: Integers  # the same, whatever their classes
    has_room: Mask  # for each labelled event, whether it could fire
    heard: tuple[tuple[int, Integers], ...]  # each good run's start, and its smoothed probabilities
    refused: int  # samples

    @property
    def is_caught(self) -> Mask:
        """For each labelled event."""
        return np.isin(np.arange(len(self.has_room)), self.catches)


@dataclass(frozen=True, eq=False)
class StreamTest:
    """At least one stream."""

    streams: Sequence[TestStream]
    rate: float | None
    # The score and the plots share one pass of the model.
    _played: dict[Model, list[Played]] = field(default_factory=dict, init=False)
    _scores: dict[Model, DetectionScore] = field(default_factory=dict, init=False)

    @property
    def kind(self) -> StreamKind:
        joined = [each.is_joined for each in self.streams]
        return "joined" if all(joined) else "partly joined" if any(joined) else "own"

    @property
    def runs(self) -> list[LabelledRun]:
        return [each.run for each in self.streams]

    @property
    def liveliest(self) -> Floats:
        """The samples of the stream with the most events, or its first ones."""
        return max(self.runs, key=lambda run: len(run.classes)).x[:MOST_PROOF_SAMPLES]

    def tolerance(self, model: Model) -> int:
        return point_tolerance(model.detection.event_length, self.rate)

    def played(self, model: Model) -> list[Played]:
        if model not in self._played:
            self._played[model] = [_play(model, s, self.tolerance(model)) for s in self.streams]
        return self._played[model]

    def score(self, model: Model) -> DetectionScore:
        if model not in self._scores:
            self._scores[model] = score_detector(model, self)
        return self._scores[model]


def _play(model: Model, stream: TestStream, tolerance: int) -> Played:
    head, hop, run = model.detection, model.input.shape[0], stream.run
    good = good_runs(model, run.x)
    heard = tuple(heard_runs(model, run.x, good))
    found = fired_in(head, hop, heard)
    catches = matched(run, found, tolerance)
    meets = matched(run, found, tolerance, by_class=False)
    # An event that is caught had room, wherever its middle lies.
    has_room = (run.middles >= hop // 2) & (run.middles + head.delay(hop) + hop <= len(run.x))
    has_room[catches[catches >= 0]] = has_room[meets[meets >= 0]] = True
    refused = len(run.x) - int(np.diff(good).sum())
    return Played(stream, found, catches, meets, has_room, heard, refused)


@dataclass(frozen=True, eq=False)
class _Tally:
    """Over all streams, a value for each detection."""

    classes: Integers
    is_right: Mask
    delays: Integers  # it means nothing for a false one

    @classmethod
    def of(
        cls,
        runs: Sequence[LabelledRun],
        found: Sequence[Detections],
        tolerance: int,
        by_class: bool,
    ) -> "_Tally":
        parts = []
        for run, each in zip(runs, found, strict=True):
            caught = matched(run, each, tolerance, by_class)
            parts.append(
                (each.classes, caught >= 0, each.fired - np.append(run.middles, 0)[caught])
            )
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def among(self, label: int | None) -> "_Tally":
        if label is None:
            return self
        own = self.classes == label
        return _Tally(self.classes[own], self.is_right[own], self.delays[own])

    @property
    def counts(self) -> tuple[int, int]:
        """Caught, and false."""
        return int(self.is_right.sum()), int((~self.is_right).sum())


def score_detector(model: Model, test: StreamTest) -> DetectionScore:
    head, hop, tolerance = model.detection, model.input.shape[0], test.tolerance(model)
    played, runs = test.played(model), test.runs
    samples = sum(len(run.x) for run in runs)
    seconds = samples / test.rate if test.rate else None
    labels = np.concatenate([run.classes for run in runs])
    has_room = np.concatenate([each.has_room for each in played])
    moved = (replace(head, thresholds=(each,) * len(head.names)) for each in CURVE_THRESHOLDS)
    found = [[each.found for each in played]]
    found += [[fired_in(other, hop, each.heard) for each in played] for other in moved]
    named, unnamed = ([_Tally.of(runs, f, tolerance, by) for f in found] for by in (True, False))

    def counts(tallies: Sequence[_Tally], label: int | None = None) -> EventCounts:
        room = has_room if label is None else has_room[labels == label]
        return _counts([each.among(label) for each in tallies], room, seconds)

    overall, confusion = counts(named), _confusion(played, len(head.names))
    events, met = max(overall.events, 1), confusion[:NOTHING, :NOTHING]
    shuffled = met.sum(axis=0) @ met.sum(axis=1) / max(met.sum(), 1)
    false = (each for one in played for each in _false_events(model, one))
    misses = (each for one in played for each in _misses(model, one))
    return DetectionScore(
        rows=samples,
        unknown=sum(each.refused for each in played),
        seconds=seconds,
        stream=test.kind,
        overall=overall,
        classes={name: counts(named, at) for at, name in enumerate(head.names)},
        any_class=counts(unnamed),
        chance=min(sum(_caught_by_chance(each, tolerance) for each in played) / events, 1.0),
        class_chance=float(shuffled / events) if _is_mixed(labels) else None,
        confusion=confusion.tolist(),
        misses=tuple(misses)[:MOST_MISTAKES],
        false_events=tuple(sorted(false, key=lambda each: -(each.confidence or 0))[:MOST_MISTAKES]),
    )


def _is_mixed(labels: Integers) -> bool:
    """If nearly all are of one class, shuffled names are right too, and show nothing."""
    others = len(labels) - np.bincount(labels).max(initial=0)
    return bool(others and others >= min(FEWEST_OTHERS, OTHERS_SHARE * len(labels)))


def _counts(tallies: Sequence[_Tally], has_room: Mask, seconds: float | None) -> EventCounts:
    """The first tally is at the model's thresholds, and the others are the curve."""
    own, events = tallies[0], int(has_room.sum())
    (caught, false), (low, high) = own.counts, count_interval(own.counts[1])

    def hourly(count: float) -> float | None:
        return count * HOUR / seconds if seconds else None

    return EventCounts(
        events=events,
        caught=caught,
        false_events=false,
        false_per_hour=hourly(false),
        false_per_hour_interval=(low * HOUR / seconds, high * HOUR / seconds) if seconds else None,
        delay=max(round(np.median(own.delays[own.is_right])), 0) if caught else None,
        interval=share_interval(caught / events, events) if events else None,
        no_room=len(has_room) - events,
        curve=tuple(
            CurvePoint(
                threshold, min(each.counts[0], events), each.counts[1], hourly(each.counts[1])
            )
            for threshold, each in zip(CURVE_THRESHOLDS, tallies[1:], strict=True)
        ),
    )


def _confusion(played: Sequence[Played], classes: int) -> Integers:
    """An event of a class that the model lacks stands for nothing."""
    table = np.zeros((classes + 1, classes + 1), np.int64)
    for each in played:
        labels = np.append(each.stream.run.classes, classes).clip(max=classes)
        is_wrong = (each.catches < 0) & ~np.isin(each.meets, each.catches)
        events = np.where(is_wrong, each.meets, each.catches)
        np.add.at(table, (labels[events], each.found.classes), 1)
        is_silent = each.has_room & ~np.isin(np.arange(len(each.has_room)), events)
        np.add.at(table[:, NOTHING], labels[:-1][is_silent], 1)
    table[NOTHING, NOTHING] = 0
    return table


def _caught_by_chance(played: Played, tolerance: int) -> float:
    run, found, rng = played.stream.run, played.found, np.random.default_rng(0)
    caught = 0
    for _ in range(CHANCE_DRAWS):
        middles = np.sort(rng.integers(len(run.x), size=len(found)))
        drawn = replace(found, middles=middles, classes=rng.permutation(found.classes))
        caught += int((matched(run, drawn, tolerance) >= 0).sum())
    return caught / CHANCE_DRAWS


def _misses(model: Model, played: Played) -> Iterator[EventMistake]:
    fired_at = {event: at for at, event in enumerate(played.meets.tolist())}
    middles = played.stream.run.middles
    for event in np.flatnonzero(played.has_room & ~played.is_caught)[:MOST_MISTAKES].tolist():
        yield _mistake(model, played, middles[event], event, fired_at.get(event, NOTHING))


def _false_events(model: Model, played: Played) -> Iterator[EventMistake]:
    run, found = played.stream.run, played.found
    false = np.flatnonzero(played.catches < 0)
    for at in false[np.argsort(-found.confidence[false], kind="stable")[:MOST_MISTAKES]].tolist():
        middle = found.middles[at]
        inside = np.flatnonzero((run.starts <= middle) & (middle < run.ends))
        yield _mistake(model, played, middle, inside[0] if len(inside) else played.meets[at], at)


def _mistake(model: Model, played: Played, middle: int, event: int, detection: int) -> EventMistake:
    """`event` and `detection` are each an index, or NOTHING."""
    names, found = (*model.detection.names, "unseen"), played.found
    place = played.stream.place(max(int(middle), 0))
    return EventMistake(
        place.file,
        place.line,
        place.sample,
        place.seconds,
        label="" if event < 0 else names[min(played.stream.run.classes[event], len(names) - 1)],
        answer="" if detection < 0 else names[found.classes[detection]],
        confidence=None if detection < 0 else int(found.confidence[detection]),
    )
