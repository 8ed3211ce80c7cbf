"""The top of the page: what a reviewer needs if they read nothing else."""

from collections import Counter
from dataclasses import dataclass

from kilonet.report.wording import Report, amount, counted, percent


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
    return Verdict(*_judgement(report), (_score(report), *_device(report), _checks(report)))


def _device(report: Report) -> tuple[Tile, ...]:
    device = report["device"]
    cycles = device["cycles"]
    if not device["verified"]:
        return (Tile("Proof", "Not verified", device["chip"]),)
    return (
        Tile("Flash", f"{device['flash_bytes']:,} B", f"and {device['ram_bytes']:,} B of RAM"),
        Tile("Modelled cycles", "Not counted" if cycles is None else f"{cycles:,}", device["chip"]),
        Tile("Proof", counted(device["vectors"], "vector"), f"{device['mismatches']} mismatches"),
    )


def _judgement(report: Report) -> tuple[str, str]:
    test, warnings = report["test"], report["warnings"]
    if warnings:
        return "failed", f"Read {counted(len(warnings), 'warning')} before you use this model"
    if not report["device"]["verified"]:
        return "unchecked", "The C was not verified"
    if test is None:
        return "unchecked", "The C matches the model, but the model has not been scored"
    if report["task"] == "anomaly":
        if test["auc"] is None:
            return "unchecked", "The C matches the model, but it has met no real fault"
        gain = test["auc"] - 0.5
    elif "accuracy" in test:
        gain = test["accuracy"] - test["baseline"]
    else:
        gain = test["baseline"] - test["rmse"]
    if gain <= 0:
        return "failed", "On the test rows, a constant answer does as well as this model"
    if not report.get("diagnosis"):
        return "unchecked", "The C matches the model, but the training was not diagnosed"
    return "passed", "The network learnt, nothing was flagged, and the C matches it bit for bit"


def _score(report: Report) -> Tile:
    test = report["test"]
    if test is None:
        return Tile("Test score", "None", "no test rows")
    if report["task"] == "anomaly":
        auc = "no fault to test on" if test["auc"] is None else f"AUC {test['auc']:.3f}"
        return Tile("False alarms", percent(test["false_alarms"]), auc)
    if "accuracy" in test:
        return Tile(
            "Test accuracy", percent(test["accuracy"]), f"guessing: {percent(test['baseline'])}"
        )
    target, several = test["targets"][0], len(test["targets"]) > 1
    return Tile(
        f"Test RMSE of {target['name']}" if several else "Test RMSE",
        amount(target["rmse"], target["unit"]),
        f"the mean: {amount(target['baseline'])}",
    )


def _checks(report: Report) -> Tile:
    statuses = Counter(check["status"] for check in report.get("diagnosis", ()))
    if not statuses:
        return Tile("Diagnosis", "Not run", "no training record")
    return Tile(
        "Diagnosis",
        f"{statuses['passed']} passed",
        f"{statuses['failed']} failed, {statuses['not checked']} not checked",
    )
