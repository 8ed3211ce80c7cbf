"""Notice what went wrong in a run, say it in plain words, and name the remedy."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from kilonet.data.examples import Examples
from kilonet.diagnosis import alarms, data, events, learning, scores
from kilonet.diagnosis.case import Case
from kilonet.diagnosis.outcome import NotChecked, Outcome
from kilonet.graph import Model
from kilonet.results.detection_score import DetectionScore
from kilonet.results.record import (
    AnomalyScore,
    ClassScore,
    Diagnosis,
    MadeUpFaults,
    NumberScore,
    Training,
)
from kilonet.results.scores import mostly_missed

CHECKS = {
    "stuck": ("The loss fell below chance", learning.stuck),
    "diverging": ("The loss settled", learning.diverging),
    "vanishing": ("Gradients reach the first layer", learning.vanishing),
    "dead": ("Most neurons are alive", learning.dead),
    "identical": ("The neurons differ", learning.identical),
    "overfitting": ("New rows score like training rows", learning.overfitting),
    "linear": ("The hidden layers earn their cost", learning.no_better_than_linear),
    "ignored-class": ("Every class is predicted", data.ignored_class),
    "leak": ("No one input gives the target away", data.leak),
    "out-of-range": ("The test rows lie in the training range", data.out_of_range),
}

# Where one of these fails, the score says little or the model is of little use. They come first.
DECISIVE = ("chance", "missed", "unproven", "no-change", "missed-class", "events")


def diagnose(case: Case) -> list[Diagnosis]:
    return [_verdict(name, title, check(case)) for name, (title, check) in CHECKS.items()]


def diagnose_alarms(healthy: Examples, faults: MadeUpFaults, asked: float) -> list[Diagnosis]:
    few = alarms.too_few_rows(len(healthy), asked, "windows" if healthy.extent > 1 else "rows")
    return [
        _verdict("threshold", "The log is long enough for the threshold", few),
        _verdict("blind", "Large made-up faults are caught", alarms.blind(faults)),
        _verdict("blame", "The right input is blamed for them", alarms.blames_wrongly(faults)),
    ]


def diagnose_detector(overfits: Outcome) -> Diagnosis:
    return _verdict("overfitting", "New streams score like training streams", overfits)


def diagnose_scores(model: Model, training: Training, name: str = "this model") -> list[Diagnosis]:
    """The checks that need only the recorded scores, whichever command gave those."""
    score, checks = training.test, []
    if model.task == "anomaly":
        assert score is None or isinstance(score, AnomalyScore)
        checks.append(("missed", "Most real faults are caught", alarms.misses_most(score)))
        if asked := training.false_alarms:
            many = alarms.too_many_alarms(score, asked, "windows" if model.window else "rows")
            checks.append(("false-alarms", "False alarms are as rare as asked", many))
    elif model.task == "detect":
        assert score is None or isinstance(score, DetectionScore)
        checks += [
            ("chance", "The events beat chance", events.at_chance(score, name)),
            ("events", "A stream fires the right events", events.poor(score, name)),
            ("missed-class", "Most of each class is found", events.missed_class(score, name)),
        ]
    elif isinstance(score, ClassScore):
        checks.append(
            ("missed-class", "Most of each class is found", scores.missed(model, score, name))
        )
    if model.has_events:
        poor = scores.poor_events(training.events, name, model.task == "classify")
        checks.append(("events", "A stream fires the right events", poor))
    if training.no_change is not None and isinstance(score, ClassScore | NumberScore):
        unbeaten = scores.no_better_than_no_change(model, score, training.no_change, name)
        checks.append(("no-change", "The forecast beats no change", unbeaten))
    return [_verdict(*each) for each in checks]


def with_score_checks(training: Training, model: Model) -> Training:
    """With fresh checks of its scores, and the decisive warnings first."""
    fresh = diagnose_scores(model, training)
    if training.data and isinstance(found := training.test, ClassScore | DetectionScore):
        fresh += _diagnose_test_set(model, training, found)
    training = _without(training, {each.check for each in fresh})
    if not training.diagnosis:  # a few passes must not read as a diagnosis of its training
        fresh = [each for each in fresh if each.message]
    checks = (*training.diagnosis, *(_said_once(each, training, model) for each in fresh))
    said = {each.check: each.message for each in checks if each.message}
    leading = [said[check] for check in DECISIVE if check in said]
    warnings = dict.fromkeys([*leading, *training.warnings, *said.values()])
    return replace(training, diagnosis=checks, warnings=tuple(warnings))


def _diagnose_test_set(
    model: Model, training: Training, score: ClassScore | DetectionScore
) -> Iterator[Diagnosis]:
    absent = training.logs.absent_classes
    if isinstance(score, DetectionScore):
        yield _verdict("few-events", "The test has enough events", events.too_few(score))
        lacking = events.coverage(score, absent)
        intervals = {name: each.interval for name, each in score.classes.items() if each.interval}
    else:
        lacking, intervals = scores.coverage(model, score, absent), dict(score.recall_intervals)
    yield _verdict("coverage", "The test has each class, and no other", lacking)
    if training.recall_targets:
        short = scores.short_of_recall(intervals, training.recall_targets)
        yield _verdict("recall", "The test reaches the recall that was asked", short)


def _said_once(check: Diagnosis, training: Training, model: Model) -> Diagnosis:
    """If the one class that is missed is never predicted at all, both checks give that warning."""
    if check.check != "missed-class" or not isinstance(score := training.test, ClassScore):
        return check
    missed = mostly_missed(score.confusion, model.head.silent)
    for each in training.diagnosis if len(missed) == 1 else ():
        if each.message.startswith(data.never_predicted(model.classes[missed[0]])):
            return replace(check, message=each.message)
    return check


def for_a_new_test(training: Training, unproven: str | None) -> Training:
    """What was said of the earlier test rows does not hold for those that now give the score."""
    logs = training.logs
    earlier = (logs.paths or (*logs.files, *logs.test_files))[len(logs.files) :]
    suspects = tuple(each for each in training.suspects if each.file not in earlier)
    training = _without(training, {"unproven", "out-of-range"})
    found = [diagnose_test(unproven, has_test=True)] if unproven else []
    return replace(training, suspects=suspects, diagnosis=(*training.diagnosis, *found))


def _without(training: Training, checks: Collection[str]) -> Training:
    stale = [each.message for each in training.diagnosis if each.check in checks]
    return replace(
        training,
        diagnosis=tuple(each for each in training.diagnosis if each.check not in checks),
        warnings=tuple(each for each in training.warnings if each not in stale),
    )


def diagnose_test(unproven: str | None, has_test: bool) -> Diagnosis:
    message = (unproven or "") if has_test else NotChecked("There are no test rows.")
    return _verdict(
        "unproven",
        "The test shares no lone recording or named group",
        message,
    )


def _verdict(check: str, title: str, outcome: Outcome) -> Diagnosis:
    if isinstance(outcome, NotChecked):
        return Diagnosis(check, title, "not checked", "", outcome.reason)
    return Diagnosis(check, title, "failed" if outcome else "passed", outcome)
