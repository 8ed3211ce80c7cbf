"""`kilonet evaluate`: score a saved model on new logs, and compare it with another."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from kilonet.data.examples.left_out import unlabelled_rows, windowless
from kilonet.data.table import Skipped
from kilonet.diagnosis import diagnose_scores
from kilonet.diagnosis.drift import drifts
from kilonet.diagnosis.labels import likeliest, suspects_in, unshifted_outputs
from kilonet.errors import InputError
from kilonet.jobs.evaluating.comparing import MOST_LISTED, compare
from kilonet.jobs.evaluating.evaluation import Evaluation, evaluation_of
from kilonet.jobs.evaluating.events import EventEvaluation, evaluate_detectors
from kilonet.jobs.evaluating.leaks import met_before, namesakes
from kilonet.options import LaterData
from kilonet.progress import Progress
from kilonet.report.document import EvaluatedModel, EvaluationReport
from kilonet.results.evaluation import Drift, FileScore, UnscoredRows
from kilonet.results.model_file import read
from kilonet.results.record import Suspect
from kilonet.results.scores import is_healthy

FEW_LEFT_OUT = 0.01


def evaluate(
    path: Path, against: Path | None, given: LaterData, progress: Progress
) -> EvaluationReport:
    models = [(each, read(each)) for each in (path, against) if each]
    if len({saved.model.task for _, saved in models}) > 1:
        raise InputError(f"{path} and {against} have different tasks, so they cannot be compared.")
    if len({bool(saved.model.dataset.normal) for _, saved in models}) > 1:
        raise InputError(
            f"Only one of {path} and {against} was trained with --normal. The other takes every "
            "row as healthy, so they cannot be compared. Train both with --target and --normal."
        )
    if against and Path("-") in given.data:
        raise InputError("Each model reads the logs itself, so --against needs files.")
    if models[0][1].model.task == "detect":
        detectors = [EventEvaluation.of(*each, given, progress) for each in models]
        progress("Scoring", None)
        return evaluate_detectors(*detectors)
    own, *others = (evaluation_of(*each, given, progress) for each in models)
    progress("Scoring", None)
    scored = [_evaluated(each) for each in (own, *others)]
    warnings = list(chain(*map(_warnings, (own, *others))))
    rival = (scored[1], compare(own, others[0])) if others else None
    return EvaluationReport(scored[0], _by_file(own), _drift(own), _suspects(own), rival, warnings)


def _evaluated(evaluation: Evaluation) -> EvaluatedModel:
    model, path, left_out = evaluation.saved.model, str(evaluation.path), _left_out(evaluation)
    return EvaluatedModel(model, evaluation.record, path, left_out, evaluation.trained_on)


def _drift(evaluation: Evaluation) -> list[Drift]:
    model, training, samples = evaluation.saved.model, evaluation.saved.training, evaluation.samples
    if not (samples and model.has_float_functions):
        return []
    healthy = is_healthy(samples.classes, model.dataset.classes, model.dataset.normal)
    return drifts(model, training.profile, samples.take(healthy))


def _suspects(evaluation: Evaluation) -> tuple[Suspect, ...]:
    if not evaluation.examples:
        return ()
    model, training = evaluation.saved.model, evaluation.saved.training
    outputs = unshifted_outputs(model, evaluation.test.x, training.recall_targets)
    return likeliest(suspects_in(model, outputs, evaluation.examples, evaluation.places.files))


def _left_out(evaluation: Evaluation) -> UnscoredRows:
    if not ((log := evaluation.log) and (samples := evaluation.samples)):
        return UnscoredRows()
    table, lines = log.table, list(evaluation.left_out[:MOST_LISTED])
    is_short = windowless(samples, log.spec.window)
    by_file = log.rows_left_out(samples)
    assert samples.line is not None
    short = np.flatnonzero(is_short)[:MOST_LISTED]
    lines += (
        Skipped(table.files[file], line, "its stretch is shorter than the window")
        for file, line in zip(samples.recording[short], samples.line[short].tolist(), strict=True)
    )
    if table.cut_from:
        whole, kept = table.cut_from
        rows = np.delete(np.arange(whole.rows), kept)
        lines += (
            Skipped(whole.files[whole.file_index[row]], int(whole.line[row]), "it has no label")
            for row in rows[:MOST_LISTED]
        )
    first = tuple(lines[:MOST_LISTED])
    return UnscoredRows(by_file.total(), unlabelled_rows(table), dict(+by_file), first)


def _by_file(evaluation: Evaluation) -> list[FileScore]:
    has_classes, found = bool(evaluation.saved.model.classes), []
    is_unknown = evaluation.answers < 0 if has_classes else np.isnan(evaluation.answers[:, 0])
    files, file = evaluation.places.files, evaluation.places.file
    rows = np.bincount(file)
    losses, unknown = (np.bincount(file, each) for each in (evaluation.losses, is_unknown))
    for at in sorted(np.flatnonzero(rows), key=lambda at: -losses[at] / rows[at]):
        loss = float(losses[at] / rows[at])
        accuracy, rmse = (1 - loss, None) if has_classes else (None, loss**0.5)
        found.append(FileScore(files[at], int(rows[at]), int(unknown[at]), accuracy, rmse))
    return found


def _warnings(evaluation: Evaluation) -> Iterator[str]:
    model, training = evaluation.saved.model, evaluation.saved.training
    checks = diagnose_scores(model, evaluation.record, str(evaluation.path))
    yield from (each.message for each in checks if each.message)
    if evaluation.log:
        yield from met_before(evaluation.path, evaluation.log)
    if (lost := len(evaluation.left_out)) > FEW_LEFT_OUT * len(evaluation.samples or ()):
        yield (
            f"{lost:,} rows have a bad reading or no label, and the score of {evaluation.path} "
            "leaves them out. A device gives no answer for a bad reading: check the sensors."
        )
    files = ["" if file in evaluation.trained_on else file for file in evaluation.places.files]
    samples = evaluation.samples
    readings = (lambda at: samples.x[samples.recording == at]) if samples else None
    if not model.dataset.has_pictures:  # whose names repeat, and which never grow
        yield from namesakes(evaluation.path, training, files, readings)
    if model.task == "classify" and (strangers := (evaluation.test.y == len(model.classes)).sum()):
        rows = f"{strangers:,} {'pictures' if model.dataset.has_pictures else 'rows'}"
        yield f"{rows} have a class that {evaluation.path} lacks; they count as wrong."
