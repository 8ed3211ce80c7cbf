"""The top of the page: what a reviewer needs if they read nothing else."""

from collections import Counter
from dataclasses import dataclass

from kilonet.report import costs
from kilonet.report.document import Report
from kilonet.report.scores import Tile, score_view
from kilonet.report.wording import counted
from kilonet.results.measurement import duration


@dataclass(frozen=True)
class Verdict:
    tone: str  # passed, failed or unchecked
    headline: str
    tiles: tuple[Tile, ...]


def verdict(report: Report) -> Verdict:
    tiles = (*score_view(report).tiles(), *_device(report), _checks(report))
    return Verdict(*judgement(report), tiles)


def _device(report: Report) -> tuple[Tile, ...]:
    device = report.device
    if not device.verified:
        return (Tile("Proof", "Not verified", device.chip),)
    vectors = counted(device.vectors, "vector")
    if device.stand_in:
        return (
            Tile("Cost", "Not measured", device.chip),
            Tile("Proof", vectors, f"every bit matches on a stand-in, {device.stand_in}"),
        )
    return (
        Tile("Flash", f"{device.flash_bytes:,} B", f"and {device.ram_bytes:,} B of RAM"),
        _work(report),
        Tile("Proof", vectors, "every bit matches"),
    )


def _work(report: Report) -> Tile:
    device, where = report.device, report.device.chip
    if report.detector and (cycles := device.cycles_per_second):
        if (share := device.processor_share) is not None:
            where = f"{costs.share_of(share)} of the {where} at {device.megahertz} MHz"
        return Tile("Cycles a second", f"{cycles:,}", f"modelled, {where}")
    if device.microseconds is not None:
        where = f"about {duration(device.microseconds)} on {where} at {device.megahertz} MHz"
    for label, count in (("Modelled cycles", device.cycles), ("Instructions", device.instructions)):
        if count is not None:
            return Tile(label, f"{count:,}", where)
    return Tile("Cycles", "Not counted", device.chip)


def judgement(report: Report) -> tuple[str, str]:
    """The tone and the headline."""
    score, warnings = score_view(report), report.training.warnings
    is_unproven = report.has_failed("unproven")
    if missed := score.miss(is_unproven):
        return "failed", missed
    if is_unproven:
        shared = "recordings, people or machines"
        return "failed", f"The score is unproven: the test shares {shared} with training"
    if poor := score.poor_events():
        return "failed", f"The events are poor: a stream {poor}"
    if report.changes:
        return "failed", "Read what changed before you replace the earlier model"
    if warnings:
        return "failed", f"Read {counted(len(warnings), 'warning')} before you use this model"
    if not report.device.verified:
        return "unchecked", "The C was not verified"
    where = " on a stand-in" if report.device.stand_in else ""
    if why := score.untested():
        return "unchecked", f"The C matches the model{where}, but {why}"
    gain, least_gain = score.gains()
    if gain <= 0:
        return "failed", "On the test rows, a constant answer does as well as this model"
    if least_gain <= 0 or not score.beats_no_change():
        rival = score.rival if least_gain <= 0 else "predicting no change"
        return "unchecked", f"The test is too short to show that the model beats {rival}"
    if not report.training.diagnosis:
        return "unchecked", f"The C matches the model{where}, but the training was not diagnosed"
    if where:
        chip = f"not yet on the {report.device.chip}"
        return "unchecked", f"The model learnt, and the C matches it{where}, {chip}"
    return "passed", "The model learnt, nothing was flagged, and the C matches it bit for bit"


def _checks(report: Report) -> Tile:
    statuses = Counter(check.status for check in report.training.diagnosis)
    if not statuses:
        return Tile("Diagnosis", "Not run", "no training record")
    return Tile(
        "Diagnosis",
        f"{statuses['passed']} passed",
        f"{statuses['failed']} failed, {statuses['not checked']} not checked",
    )
