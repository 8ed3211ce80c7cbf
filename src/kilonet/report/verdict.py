"""The top of the page: what a reviewer needs if they read nothing else."""

from collections import Counter
from dataclasses import dataclass

from kilonet.report import all_day, wording
from kilonet.report.wording import Report, amount, counted, percent
from kilonet.results.measurement import duration
from kilonet.results.record import EventScore
from kilonet.results.scores import mostly_missed


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    detail: str


@dataclass(frozen=True)
class Verdict:
    tone: str  # passed, failed or unchecked
    headline: str
    tiles: tuple[Tile, ...]


def verdict(report: Report) -> Verdict:
    return Verdict(*judgement(report), (_score(report), *_device(report), _checks(report)))


def _device(report: Report) -> tuple[Tile, ...]:
    device = report["device"]
    if not device["verified"]:
        return (Tile("Proof", "Not verified", device["chip"]),)
    vectors = counted(device["vectors"], "vector")
    if device["stand_in"]:
        return (
            Tile("Cost", "Not measured", device["chip"]),
            Tile("Proof", vectors, f"every bit matches on a stand-in, {device['stand_in']}"),
        )
    return (
        Tile("Flash", f"{device['flash_bytes']:,} B", f"and {device['ram_bytes']:,} B of RAM"),
        _work(device),
        Tile("Proof", vectors, "every bit matches"),
    )


def _work(device: Report) -> Tile:
    where = device["chip"]
    if device["microseconds"] is not None:
        where = f"about {duration(device['microseconds'])} on {where} at {device['megahertz']} MHz"
    for label, figure in (("Modelled cycles", "cycles"), ("Instructions", "instructions")):
        if device[figure] is not None:
            return Tile(label, f"{device[figure]:,}", where)
    return Tile("Cycles", "Not counted", device["chip"])


def judgement(report: Report) -> tuple[str, str]:
    """The tone and the headline."""
    test, warnings = report["test"], report["warnings"]
    if report["task"] == "anomaly" and test and min(test["recall"].values(), default=1) < 0.5:
        kind = min(test["recall"], key=test["recall"].get)
        caught = percent(test["recall"][kind])
        return "failed", f"The model misses most real faults: it catches {caught} of {kind}"
    is_unproven = wording.failed(report, "unproven")
    if missed := _missed_class(report):
        return "failed", f"{'The score is unproven, and the' if is_unproven else 'The'} {missed}"
    if is_unproven:
        shared = "recordings, people or machines"
        return "failed", f"The score is unproven: the test shares {shared} with training"
    if poor := _poor_events(report["events"]):
        return "failed", poor
    if report["changes"]:
        return "failed", "Read what changed before you replace the earlier model"
    if warnings:
        return "failed", f"Read {counted(len(warnings), 'warning')} before you use this model"
    if not report["device"]["verified"]:
        return "unchecked", "The C was not verified"
    where = " on a stand-in" if report["device"]["stand_in"] else ""
    if test is None:
        return "unchecked", f"The C matches the model{where}, but the model has not been scored"
    if report["task"] == "anomaly" and test["auc"] is None:
        return "unchecked", f"The C matches the model{where}, but it has met no real fault"
    gain, least_gain = _gains(test)
    if gain <= 0:
        return "failed", "On the test rows, a constant answer does as well as this model"
    if least_gain <= 0:
        return "unchecked", "The test is too short to show that the model beats a constant answer"
    if report["no_change"] is not None and not _beats_no_change(test, report["no_change"]):
        return (
            "unchecked",
            "The test is too short to show that the model beats predicting no change",
        )
    if not report.get("diagnosis"):
        return "unchecked", f"The C matches the model{where}, but the training was not diagnosed"
    if where:
        chip = report["device"]["chip"]
        return (
            "unchecked",
            f"The model learnt, and the C matches it{where}, not yet on the {chip}",
        )
    return "passed", "The model learnt, nothing was flagged, and the C matches it bit for bit"


def _missed_class(report: Report) -> str:
    test, classes = report["test"] or {}, report["classes"]
    background = list(map(classes.index, report["background"]))
    if not (missed := mostly_missed(test.get("confusion", ()), background)):
        return ""
    name, count = classes[missed[0]], len(missed)
    which = f"{count:,} classes" if count > 1 else "a class"
    return f"model misses most of {which}: it finds {percent(test['recall'][name])} of {name}"


def _poor_events(found: Report | None) -> str:
    if not (found and ((score := EventScore(**found)).misses_many or score.has_many_false)):
        return ""
    parts = [f"catches {all_day.caught(found)}"] if found["episodes"] else []
    if found["false_events"]:
        parts.append(f"fires {counted(found['false_events'], 'false event')}")
    return f"The events are poor: a stream {' and '.join(parts)}"


def _gains(test: Report) -> tuple[float, float]:
    """By how much the score beats a constant answer, and by how much its interval does."""
    if "rmse" in test:
        worst = (test["interval"] or [test["rmse"]])[-1]
        return test["baseline"] - test["rmse"], test["baseline"] - worst
    score, baseline = (test["auc"], 0.5) if "auc" in test else (test["accuracy"], test["baseline"])
    return score - baseline, (test["interval"] or [score])[0] - baseline


def _beats_no_change(test: Report, overall: float) -> bool:
    """By the whole interval, and for each target."""
    scores = test.get("targets", [test | {"no_change": overall}])
    return all(_gains(each | {"baseline": each["no_change"]})[1] > 0 for each in scores)


def _score(report: Report) -> Tile:
    test = report["test"]
    if test is None:
        return Tile("Test score", "None", "no test rows")
    if report["task"] == "anomaly":
        return _tile("False alarms", wording.false_alarms(test), _faults_caught(test))
    if "accuracy" in test:
        guessing = f"always the commonest class gets {percent(test['baseline'])}"
        return _tile("Test accuracy", wording.accuracy(test), wording.no_change(report) or guessing)
    target, *others = test["targets"]
    guessing = f"always the mean gets RMSE {amount(target['baseline'])}"
    if target["no_change"] is not None:
        guessing = f"predicting no change gets RMSE {amount(target['no_change'])}"
    label = f"Test RMSE of {target['name']}" if others else "Test RMSE"
    return _tile(label, wording.rmse(target), guessing)


def _faults_caught(test: Report) -> str:
    if not (kinds := wording.worst_recall_first(test)):
        return "no fault to test on"
    least = percent(test["recall"][kinds[0]])
    if len(kinds) == 1:
        return f"catches {least} of the faults"
    return f"catches at least {least} of each kind of fault"


def _tile(label: str, score: str, beside: str) -> Tile:
    """The score's interval goes in the small print."""
    value, bracket, interval = score.rpartition(" (")
    if not (bracket and " to " in interval):
        return Tile(label, score, beside)
    return Tile(label, value, f"({interval}; {beside}")


def _checks(report: Report) -> Tile:
    statuses = Counter(check["status"] for check in report.get("diagnosis", ()))
    if not statuses:
        return Tile("Diagnosis", "Not run", "no training record")
    return Tile(
        "Diagnosis",
        f"{statuses['passed']} passed",
        f"{statuses['failed']} failed, {statuses['not checked']} not checked",
    )
