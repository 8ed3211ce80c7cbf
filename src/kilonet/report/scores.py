"""What the reports say of each kind of score.

A new kind is a subclass of ScoreView, a case in `score_view` and a file in templates/scores.
"""

from dataclasses import dataclass
from math import inf
from typing import ClassVar, assert_never

from kilonet.options import FALSE_ALARMS
from kilonet.report import detections
from kilonet.report.all_day import caught, duration
from kilonet.report.document import ScoredModel
from kilonet.report.wording import amount, class_prefix, counted, listed, natural_key, percent
from kilonet.results.detection_score import DetectionScore, EventCounts
from kilonet.results.record import (
    EVENT_ERRORS,
    FEWEST_FALSE,
    AnomalyScore,
    ClassScore,
    Interval,
    NumberScore,
    TargetScore,
)
from kilonet.results.scores import mostly_missed

CHANCE_AUC = 0.5


@dataclass(frozen=True)
class Tile:
    """A figure at the top of the page."""

    label: str
    value: str
    detail: str


@dataclass(frozen=True)
class ScoreView:
    """By itself, that of a model without a score."""

    template: ClassVar[str] = "none"
    rival: ClassVar[str] = "a constant answer"  # that has no skill
    of_refused: ClassVar[str] = ", counted as wrong"
    report: ScoredModel

    def summary(self, most: int | None = None) -> list[str]:
        return list(filter(None, [*self.lines()[:most], self.no_change(), self.intervals()]))

    def lines(self) -> list[str]:
        return ["No score: this model has not been tested on held-out rows."]

    def tile(self) -> Tile:
        return Tile("Test score", "None", "no test rows")

    def tiles(self) -> list[Tile]:
        return [self.tile()]

    def no_change(self) -> str:
        """With --ahead, the score of answering the current value."""
        return ""

    def intervals(self) -> str:
        """What the brackets in `lines` mean."""
        return ""

    def recalls(self) -> list[str]:
        return []

    def miss(self, is_unproven: bool) -> str:
        """The headline, if the model misses most of something."""
        return ""

    def poor_events(self) -> str:
        """What a stream does, if it misses many events or fires many false ones."""
        found = self.report.training.events
        if not (found and (found.misses_many or found.has_many_false)):
            return ""
        does = _stream_does(caught(found) if found.episodes else "", found.false_events)
        needs_detector = found.misses_many and self.report.model.task == "classify"
        return does + ". For short events, use --task detect" * needs_detector

    def untested(self) -> str:
        """Why the score cannot show that the model learnt, if it cannot."""
        return "the model has not been scored"

    def gains(self) -> tuple[float, float]:
        """By how much the score beats a constant answer, and by how much its interval does."""
        return 0, 0

    def beats_no_change(self) -> bool:
        """By the whole interval."""
        return True


@dataclass(frozen=True)
class _LabelView(ScoreView):
    test: ClassScore | AnomalyScore

    def recall(self, label: str) -> str:
        return _share(self.test.recall[label], self.test.recall_intervals.get(label))

    def recalls(self) -> list[str]:
        return [f"{class_prefix(label)} {self.recall(label)}" for label in self.worst_first()]

    def worst_first(self) -> list[str]:
        """The classes. Those without test rows come last."""
        ranks = {label: inf if each is None else each for label, each in self.test.recall.items()}
        return sorted(ranks, key=lambda label: (ranks[label], natural_key(label)))


@dataclass(frozen=True)
class ClassView(_LabelView):
    template = "classes"
    test: ClassScore

    def lines(self) -> list[str]:
        rows = counted(self.test.rows, f"test {self.report.row}")
        return [f"{self._accuracy()} right on {rows}; {self._guessing()}"]

    def tile(self) -> Tile:
        return _tile("Test accuracy", self._accuracy(), self.no_change() or self._guessing())

    def no_change(self) -> str:
        score = self.report.training.no_change
        return "" if score is None else f"predicting no change gets {percent(score)}"

    def intervals(self) -> str:
        return _brackets(self.test.interval, self.test.stretches)

    def miss(self, is_unproven: bool) -> str:
        model = self.report.model
        if not (missed := mostly_missed(self.test.confusion, model.head.silent)):
            return ""
        name, count = model.classes[missed[0]], len(missed)
        start = "The score is unproven, and the" if is_unproven else "The"
        which, found = f"{count:,} classes" if count > 1 else "a class", self.test.recall[name]
        return f"{start} model misses most of {which}: it finds {percent(found)} of {name}"

    def untested(self) -> str:
        return ""

    def gains(self) -> tuple[float, float]:
        return _gains(self.test.accuracy, self.test.interval, self.test.baseline)

    def beats_no_change(self) -> bool:
        rival = self.report.training.no_change
        return rival is None or _gains(self.test.accuracy, self.test.interval, rival)[1] > 0

    def _accuracy(self) -> str:
        return _share(self.test.accuracy, self.test.interval)

    def _guessing(self) -> str:
        return f"always the commonest class gets {percent(self.test.baseline)}"


@dataclass(frozen=True)
class AnomalyView(_LabelView):
    template = "anomalies"
    test: AnomalyScore

    def lines(self) -> list[str]:
        test, row = self.test, self.report.row
        healthy = counted(test.healthy_rows, f"healthy test {row}")
        asked = f"{100 * (self.report.training.false_alarms or FALSE_ALARMS):g} % asked for"
        alarms = f"{self._false_alarms()} false alarms on {healthy}; {asked}"
        if test.auc is None:
            return [alarms]
        return [alarms, f"{self.auc()}; 1 ranks every fault above health, 0.5 is chance"]

    def auc(self) -> str:
        test = self.test
        ends = " ({:.3f} to {:.3f})".format(*test.interval) if test.interval else ""
        return f"AUC {test.auc:.3f}{ends} on {counted(test.rows, f'test {self.report.row}')}"

    def tile(self) -> Tile:
        faults = "no fault to test on"
        if shares := self.test.recall.values():
            words = "at least {} of each kind of fault" if len(shares) > 1 else "{} of the faults"
            faults = "catches " + words.format(percent(min(shares)))
        return _tile("False alarms", self._false_alarms(), faults)

    def intervals(self) -> str:
        return _brackets(self.test.interval or self.test.false_alarm_interval, None)

    def miss(self, is_unproven: bool) -> str:
        kind, found = min(self.test.recall.items(), key=lambda each: each[1], default=("", 1))
        headline = f"The model misses most real faults: it catches {percent(found)} of {kind}"
        return headline if found < 0.5 else ""

    def untested(self) -> str:
        return "it has met no real fault" if self.test.auc is None else ""

    def gains(self) -> tuple[float, float]:
        return _gains(self.test.auc or 0, self.test.interval, CHANCE_AUC)

    def _false_alarms(self) -> str:
        return _share(self.test.false_alarms, self.test.false_alarm_interval)


@dataclass(frozen=True)
class NumberView(ScoreView):
    template = "numbers"
    test: NumberScore

    def lines(self) -> list[str]:
        rows = counted(self.test.rows, f"test {self.report.row}")
        return [
            f"{target.name}: RMSE {_rmse(target)} on {rows}; "
            f"always the mean gets RMSE {amount(target.baseline)}"
            for target in self.test.targets
        ]

    def tile(self) -> Tile:
        target, *others = self.test.targets
        guessing = f"always the mean gets RMSE {amount(target.baseline)}"
        if target.no_change is not None:
            guessing = f"predicting no change gets RMSE {amount(target.no_change)}"
        label = f"Test RMSE of {target.name}" if others else "Test RMSE"
        return _tile(label, _rmse(target), guessing)

    def no_change(self) -> str:
        if (score := self.report.training.no_change) is None:
            return ""
        each = [f"{amount(t.no_change or 0)} for {t.name}" for t in self.test.targets]
        return f"predicting no change gets RMSE {listed(each) if len(each) > 1 else amount(score)}"

    def intervals(self) -> str:
        return _brackets(self.test.interval, self.test.stretches)

    def untested(self) -> str:
        return ""

    def gains(self) -> tuple[float, float]:
        return self.test.baseline - self.test.rmse, self.test.baseline - _worst_rmse(self.test)

    def beats_no_change(self) -> bool:
        return self.report.training.no_change is None or all(
            (each.no_change or 0) > _worst_rmse(each) for each in self.test.targets
        )


@dataclass(frozen=True)
class DetectionView(ScoreView):
    template = "detections"
    rival, of_refused = "chance", ", after which the stream starts afresh"
    test: DetectionScore

    def summary(self, most: int | None = None) -> list[str]:
        """Nothing is cut: the notes say what the figures are worth."""
        return super().summary()

    def lines(self) -> list[str]:
        test, found = self.test, self.test.overall
        lines = ["0 events are labelled in the test"]
        if found.events:
            chance = f"chance gets {percent(test.baseline)}"
            lines = [f"{detections.caught(found)} caught, {self.share(found)}; {chance}"]
        lines.append(detections.false_events(self.report, test))
        if found.delay is not None:
            lines.append(f"{duration(self.report, found.delay)} of delay, from a label's middle")
        return lines

    def intervals(self) -> str:
        brackets = "in brackets, 95 % intervals that take the events as independent"
        return "\n".join([*detections.notes(self.test), brackets])

    def share(self, counts: EventCounts) -> str:
        return _share(counts.share_caught, counts.interval)

    def tiles(self) -> list[Tile]:
        test, found = self.test, self.test.overall
        caught = Tile("Events caught", "None", "the test has no labelled event")
        if found.events:
            caught = _tile("Events caught", self.share(found), detections.caught(found))
        rate = detections.hourly(found)
        details = [
            rate and f"{rate} an hour",
            f"in a {test.stream} stream" * (test.stream != "own"),
        ]
        label, count = f"False in {duration(self.report, test.rows)}", f"{found.false_events:,}"
        return [caught, Tile(label, count, ", ".join(filter(None, details)))]

    def miss(self, is_unproven: bool) -> str:
        test, found = self.test, self.test.overall
        if found.events and (self.gains()[0] <= 0 or self.report.has_failed("chance")):
            return f"The detector does no better than chance: it catches {detections.caught(found)}"
        missed = [name for name, each in test.classes.items() if each.missed > each.caught]
        if not missed:
            return ""
        name = next(each for each in detections.worst_first(test) if each in missed)
        start = "The score is unproven, and the" if is_unproven else "The"
        which = f"{len(missed):,} classes" if len(missed) > 1 else "a class"
        share = percent(test.classes[name].share_caught)
        return f"{start} detector misses most of {which}: it catches {share} of {name}"

    def poor_events(self) -> str:
        found = self.test.overall
        false = found.false_events if found.false_events >= FEWEST_FALSE else 0
        if max(found.missed, false) <= EVENT_ERRORS * found.events:
            return ""
        return _stream_does(detections.caught(found) if found.events else "", found.false_events)

    def untested(self) -> str:
        return "" if self.test.overall.events else "the test has no labelled event"

    def gains(self) -> tuple[float, float]:
        return _gains(self.test.overall.share_caught or 0, self.test.interval, self.test.baseline)


def score_view(report: ScoredModel) -> ScoreView:
    match test := report.training.test:
        case None:
            return ScoreView(report)
        case ClassScore():
            return ClassView(report, test)
        case AnomalyScore():
            return AnomalyView(report, test)
        case NumberScore():
            return NumberView(report, test)
        case DetectionScore():
            return DetectionView(report, test)
    assert_never(test)


def _stream_does(catches: str, false_events: int) -> str:
    parts = [catches and f"catches {catches}"]
    parts.append(f"fires {counted(false_events, 'false event')}" if false_events else "")
    return " and ".join(filter(None, parts))


def _share(share: float | None, interval: Interval | None) -> str:
    """A model file of version 1 has scores without intervals."""
    ends = f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})" if interval else ""
    return percent(share) + ends


def _rmse(target: TargetScore) -> str:
    ends = " to ".join(map(amount, target.interval or ()))
    return amount(target.rmse, target.unit) + (f" ({ends})" if ends else "")


def _worst_rmse(score: NumberScore | TargetScore) -> float:
    return score.interval[1] if score.interval else score.rmse


def _gains(score: float, interval: Interval | None, baseline: float) -> tuple[float, float]:
    return score - baseline, (interval[0] if interval else score) - baseline


def _brackets(interval: Interval | None, stretches: int | None) -> str:
    if not interval:
        return ""
    if not stretches:
        return "in brackets, 95 % intervals that count independent stretches of the log"
    count = f"{stretches:,} independent stretch{'' if stretches == 1 else 'es'}"
    return f"in brackets, 95 % intervals: the test counts as {count}"


def _tile(label: str, score: str, beside: str) -> Tile:
    """The score's interval goes in the small print."""
    value, bracket, interval = score.rpartition(" (")
    if not (bracket and " to " in interval):
        return Tile(label, score, beside)
    return Tile(label, value, f"({interval}; {beside}")
