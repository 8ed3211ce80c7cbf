"""The whole path, from logs to proven C. Read this file first."""

from dataclasses import replace
from pathlib import Path

from kilonet.model.file_format import SavedModel
from kilonet.pipeline.delivery import Delivery, Shipment, ship
from kilonet.pipeline.findings import describe_training
from kilonet.pipeline.preparation import DataOptions, prepare
from kilonet.pipeline.retraining import earlier_in, with_scales
from kilonet.progress import Progress, silent
from kilonet.search.fit import fit
from kilonet.search.options import LearningOptions

__all__ = ["DataOptions", "Delivery", "LearningOptions", "Shipment", "ship", "train"]


def train(
    logs: list[Path],
    data: DataOptions,
    learning: LearningOptions,
    delivery: Delivery,
    progress: Progress = silent,
) -> Shipment:
    """Read, split, learn, freeze, score, prove, and only then write."""
    delivery.check()
    progress("Reading", None)
    prepared = prepare(logs, data, earlier_in(delivery.folder, delivery.name), progress)
    signals = prepared.signals
    goal = delivery.goal
    if signals:
        goal = replace(goal, front=signals.front, windows=signals.test or signals.train)
    fitted = fit(prepared.problem, learning, goal, progress)
    if not signals:
        fitted = with_scales(fitted, delivery.scales_for(fitted.model))
    model, test, rows = fitted.model, prepared.test, (prepared.test or prepared.problem.examples).x
    if signals:
        model = model.behind(signals.front)
        test = replace(test, x=model.network_rows(signals.test))
    model = model.with_absent(prepared.ledger.fills)
    findings = describe_training(prepared, fitted, model, test, learning.false_alarms)
    saved = SavedModel(model, training=findings)
    delivery = replace(delivery, goal=replace(goal, optimize=fitted.form.optimize))
    proof_rows = (signals.test or signals.train) if signals else rows
    return ship(saved, delivery, proof_rows, progress, test, signals, prepared.ledger.changes)
