"""The whole path, from logs to proven C. Read this file first."""

from dataclasses import replace
from pathlib import Path

from kilonet.data.read import read_table
from kilonet.data.schema import choose_schema
from kilonet.model.file_format import SavedModel
from kilonet.pipeline.delivery import Delivery, Shipment, ship
from kilonet.pipeline.findings import describe_training
from kilonet.pipeline.preparation import DataOptions, prepare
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
    table = read_table(logs, data.reading)
    schema = choose_schema(table, data.selection)
    prepared = prepare(table, schema, data)
    fitted = fit(prepared.problem, learning, delivery.goal, progress)
    findings = describe_training(table, prepared, fitted)
    saved = SavedModel(fitted.model, training=findings)
    delivery = replace(delivery, goal=replace(delivery.goal, optimize=fitted.form.optimize))
    return ship(saved, delivery, prepared.proof_rows, progress, prepared.test)
