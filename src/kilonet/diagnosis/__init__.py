"""Notice what went wrong in a run, say it in plain words, and name the remedy."""

from dataclasses import replace

from kilonet.data.examples import Examples
from kilonet.data.table.names import listed
from kilonet.diagnosis import alarms, data, learning
from kilonet.diagnosis.case import Case
from kilonet.diagnosis.outcome import NotChecked, Outcome
from kilonet.model import Model
from kilonet.model.record import AnomalyScore, ClassScore, Diagnosis, MadeUpFaults, Score, Training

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
DECISIVE = ("missed", "unproven", "no-change")


def diagnose(case: Case) -> list[Diagnosis]:
    return [_verdict(name, title, check(case)) for name, (title, check) in CHECKS.items()]


def diagnose_alarms(
    healthy: Examples, score: AnomalyScore | None, faults: MadeUpFaults, asked: float
) -> list[Diagnosis]:
    noun = "windows" if healthy.extent > 1 else "rows"
    few = alarms.too_few_rows(len(healthy), asked, noun)
    missed, false_alarms = _diagnose_alarm_score(score, asked, noun)
    return [
        missed,
        _verdict("threshold", "The log is long enough for the threshold", few),
        false_alarms,
        _verdict("blind", "Large made-up faults are caught", alarms.blind(faults)),
        _verdict("blame", "The right input is blamed for them", alarms.blames_wrongly(faults)),
    ]


def _diagnose_alarm_score(score: AnomalyScore | None, asked: float, noun: str) -> list[Diagnosis]:
    many = alarms.too_many_alarms(score, asked, noun)
    return [
        _verdict("missed", "Most real faults are caught", alarms.misses_most(score)),
        _verdict("false-alarms", "False alarms are as rare as asked", many),
    ]


def for_a_new_test(training: Training, model: Model) -> Training:
    """What was said of the earlier test rows does not hold for those that now give the score."""
    score = training.test
    fresh = diagnose_forecast(model, score, training.no_change)
    if isinstance(score, AnomalyScore) and training.false_alarms:
        noun = "windows" if model.window else "rows"
        fresh += _diagnose_alarm_score(score, training.false_alarms, noun)
    outdated = {"unproven", "out-of-range", *(each.check for each in fresh)}
    stale = [each.message for each in training.diagnosis if each.check in outdated]
    checks = [each for each in training.diagnosis if each.check not in outdated]
    warnings = [each for each in training.warnings if each not in stale]
    leading = [each.message for each in fresh if each.message]
    return replace(training, diagnosis=(*checks, *fresh), warnings=(*leading, *warnings))


def diagnose_test(unproven: str | None, has_test: bool) -> Diagnosis:
    message = (unproven or "") if has_test else NotChecked("There are no test rows.")
    return _verdict("unproven", "The test shares no lone recording with training", message)


def diagnose_forecast(
    model: Model, score: Score | None, no_change: float | None, name: str = "this model"
) -> list[Diagnosis]:
    """For a model that predicts ahead. Each target is judged alone, since units differ."""
    if score is None or isinstance(score, AnomalyScore) or no_change is None:
        return []
    if isinstance(score, ClassScore):
        unbeaten = [model.targets[0].name] if score.accuracy <= no_change else []
    else:
        unbeaten = [each.name for each in score.targets if each.rmse >= (each.no_change or 0)]
    message = (
        f"On the test rows, predicting no change in {listed(unbeaten)} does as well as {name}. "
        "Try --history, other inputs or another --ahead."
    )
    return [_verdict("no-change", "The forecast beats no change", message if unbeaten else "")]


def _verdict(check: str, title: str, outcome: Outcome) -> Diagnosis:
    if isinstance(outcome, NotChecked):
        return Diagnosis(check, title, "not checked", "", outcome.reason)
    return Diagnosis(check, title, "failed" if outcome else "passed", outcome)
