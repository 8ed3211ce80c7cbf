"""`kilonet evaluate` for detectors, whose score counts events and no rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from kilonet.data.examples import Examples
from kilonet.data.examples.event_log import EventLog
from kilonet.data.table.labels import label_key
from kilonet.diagnosis import diagnose_scores
from kilonet.diagnosis.drift import drifts
from kilonet.diagnosis.events import strangers
from kilonet.graph.indices import evenly_spread
from kilonet.jobs.data import Log, read_labelled
from kilonet.jobs.evaluating.comparing import MOST_LISTED
from kilonet.jobs.evaluating.evaluation import lacks_answers
from kilonet.jobs.evaluating.leaks import met_before, namesakes
from kilonet.jobs.scoring import score
from kilonet.options import LaterData
from kilonet.progress import Progress
from kilonet.report.document import EvaluatedModel, EvaluationReport
from kilonet.results.detection_score import DetectionScore
from kilonet.results.evaluation import Comparison, Difference, Drift, FileScore, UnscoredRows
from kilonet.results.event_scores import Place, StreamTest
from kilonet.results.intervals import TAIL
from kilonet.results.model_file import SavedModel

DRIFT_SAMPLES = 200_000
NO_EVENT, ANOTHER = "(nothing)", "(another class)"


@dataclass(frozen=True)
class Answered:
    """A labelled event, and what fired in it."""

    truth: str
    answer: str

    @property
    def is_caught(self) -> bool:
        return self.truth == self.answer


@dataclass(frozen=True, eq=False)
class EventEvaluation:
    path: Path
    log: Log
    events: EventLog
    test: StreamTest

    @classmethod
    def of(
        cls, path: Path, saved: SavedModel, given: LaterData, progress: Progress
    ) -> "EventEvaluation":
        log = read_labelled(saved, given, progress)[0]
        assert isinstance(log, Log)
        if not (log.events and (test := log.stream_test(saved.model, log.table.files))):
            raise lacks_answers(path, saved.model)
        return cls(path, log, log.events, test)

    @cached_property
    def evaluated(self) -> EvaluatedModel:
        log = self.log
        trained_on = tuple(log.table.files[at] for at in log.trained_on)
        record = score(log.saved, self.test, disturbs=False)
        return EvaluatedModel(log.model, record, str(self.path), UnscoredRows(), trained_on)

    @cached_property
    def answers(self) -> dict[Place, Answered]:
        """For each labelled event that had room to fire."""
        names, found = [*self.log.model.classes, ANOTHER], {}
        for played in self.test.played(self.log.model):
            run, classes = played.stream.run, played.found.classes.tolist()
            fired = dict(zip(played.meets.tolist(), classes, strict=True))
            fired |= zip(played.catches.tolist(), classes, strict=True)
            for at, middle in zip(
                np.flatnonzero(played.has_room), run.middles[played.has_room], strict=True
            ):
                answer = names[fired[at]] if at in fired else NO_EVENT
                found[played.stream.place(int(middle))] = Answered(names[run.classes[at]], answer)
        return found

    @cached_property
    def false_events(self) -> Counter[str]:
        """By file."""
        return Counter(
            played.stream.place(middle).file
            for played in self.test.played(self.log.model)
            for middle in played.found.middles[played.catches < 0].tolist()
        )

    def by_file(self) -> list[FileScore]:
        """The file with the most errors first."""
        events = Counter(place.file for place in self.answers)
        caught = Counter(place.file for place, each in self.answers.items() if each.is_caught)
        files = self.events.files
        refused = np.flatnonzero(~self.log.model.accepts(self.events.x))
        unknown = np.bincount(self.events.numbers.files(refused), minlength=len(files)).tolist()
        found = [
            FileScore(
                file,
                events[file],
                count,
                accuracy=caught[file] / events[file] if events[file] else None,
                caught=caught[file],
                false_events=self.false_events[file],
            )
            for file, count in zip(files, unknown, strict=True)
        ]
        return sorted(found, key=lambda e: caught[e.file] - e.rows - self.false_events[e.file])

    def drift(self) -> list[Drift]:
        """Only the range counts, since the mean and the spread follow the number of events."""
        x = self.events.x[evenly_spread(len(self.events.x), DRIFT_SAMPLES)]
        x = x[np.isfinite(x).all(axis=1)]
        none = np.zeros(len(x), np.int64)
        return drifts(self.log.model, None, Examples(x, none, none))

    def warnings(self) -> Iterator[str]:
        own, edges = self.evaluated, self.events.numbers.file_edges
        checks = diagnose_scores(own.model, own.training, own.file)
        yield from (each.message for each in checks if each.message)
        yield from met_before(self.path, self.log)
        files = ["" if file in own.trained_on else file for file in self.events.files]
        training, x = self.log.saved.training, self.events.x
        yield from namesakes(self.path, training, files, lambda at: x[edges[at] : edges[at + 1]])
        assert isinstance(own.training.test, DetectionScore)
        if count := strangers(own.training.test):
            yield f"{count:,} events have a class that {own.file} lacks; they count as missed."


def evaluate_detectors(
    own: EventEvaluation, other: EventEvaluation | None = None
) -> EvaluationReport:
    warnings = [*own.warnings(), *(other.warnings() if other else ())]
    rival = (other.evaluated, _compare(own, other)) if other else None
    return EvaluationReport(own.evaluated, own.by_file(), own.drift(), (), rival, warnings)


def _compare(own: EventEvaluation, other: EventEvaluation) -> Comparison:
    """By missed and false events, for each labelled one. What both miss cancels out."""
    pairs = {
        at: (each, other.answers[at]) for at, each in own.answers.items() if at in other.answers
    }
    truths = [(a.truth, b.truth) for a, b in pairs.values() if ANOTHER not in (a.truth, b.truth)]
    are_few = 2 * len(pairs) < max(len(own.answers), len(other.answers))
    if are_few or any(label_key(a) != label_key(b) for a, b in truths):
        return Comparison("not comparable")
    ours = sum(b.is_caught > a.is_caught for a, b in pairs.values()) + own.false_events.total()
    theirs = sum(a.is_caught > b.is_caught for a, b in pairs.values()) + other.false_events.total()
    # Two Poisson counts, with a correction for continuity.
    reach, events = 1 - float(ndtri(TAIL)) * sqrt(ours + theirs), max(len(pairs), 1)
    low, high = ours - theirs - reach, ours - theirs + reach
    differences = [
        Difference(at.file, at.line, a.truth, a.answer, b.answer)
        for at, (a, b) in pairs.items()
        if label_key(a.answer) != label_key(b.answer)
    ]
    return Comparison(
        "better" if low > 0 else "worse" if high < 0 else "no clear difference",
        rows=len(pairs),
        gain=(ours - theirs) / events,
        gain_interval=(low / events, high / events),
        differing=len(differences),
        differences=tuple(differences[:MOST_LISTED]),
    )
