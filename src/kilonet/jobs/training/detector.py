"""`kilonet train --task detect`: from prepared runs to a detector, its record and its test."""

from dataclasses import replace

import numpy as np

from kilonet.data.prepare import Prepared
from kilonet.data.prepare.events import EventData
from kilonet.diagnosis import diagnose_detector, diagnose_test
from kilonet.diagnosis.events import errors_per_event, overfitting
from kilonet.diagnosis.outcome import NotChecked, Outcome
from kilonet.graph import Model, Target
from kilonet.graph.compose import with_dataset
from kilonet.jobs.adaptation import events_in, with_adaptation
from kilonet.jobs.retraining import Earlier
from kilonet.jobs.scoring import score
from kilonet.jobs.training.record import Trained, curves_of, logs_of
from kilonet.options import TrainOptions
from kilonet.passes.quantize import FREE_SCALES
from kilonet.progress import Progress
from kilonet.report.plot_data import plot_data
from kilonet.results.detection_score import DetectionScore
from kilonet.results.model_file import SavedModel
from kilonet.results.record import EVENT_ERRORS, RowCounts, Training
from kilonet.search.budget import Goal
from kilonet.search.detector import DetectionProblem, DetectorFit, learn_detector
from kilonet.search.precision import to_int8


def train_detector(
    prepared: Prepared,
    options: TrainOptions,
    goal: Goal,
    earlier: Earlier | None,
    progress: Progress,
) -> Trained:
    data, schema, preparation = prepared.events, prepared.schema, prepared.preparation
    assert data
    problem = DetectionProblem(
        data.sensors,
        Target(schema.targets[0]),
        schema.classes,
        preparation.rate,
        data.is_sound,
        data.runs,
        *preparation.event_size,
    )

    def with_learning(model: Model) -> Model:
        return with_adaptation(model, *events_in(model, data.learnt(model).runs))

    goal = replace(goal, with_learning=with_learning if options.output.adapt else None)
    fitted = learn_detector(problem, options.learning, goal, progress)
    model = fitted.model
    if earlier and model.has_int_functions and (kept := earlier.scales_for(model)) != FREE_SCALES:
        model, quantization = to_int8(model.as_float, data.learnt(model).runs, kept=kept)
        fitted = replace(fitted, quantization=quantization)

    progress("Scoring", None)
    model = with_dataset(model, preparation.dataset(schema))
    if options.output.adapt:
        model = with_learning(model)
    test = data.test(model)
    found = test.score(model) if test else None
    training = _record(prepared, fitted, found, _overfitting(model, data, fitted, found))
    training = score(SavedModel(model, training=training), test)
    proof_rows, plots = (test or data.learnt(model)).liveliest, plot_data(model, test, training)
    return Trained(SavedModel(model, training=training), fitted.variant.optimize, proof_rows, plots)


def _overfitting(
    model: Model, data: EventData, fitted: DetectorFit, test: DetectionScore | None
) -> Outcome:
    if test and test.overall.events:
        errors = errors_per_event(test.overall)
    elif (held := fitted.validation) and sum(held.events):
        errors = 1 + (sum(held.false) - sum(held.caught)) / sum(held.events)
    else:
        return NotChecked("No events were held out of training.")
    if errors <= EVENT_ERRORS:  # which spares playing the training streams
        return ""
    return overfitting(data.learnt(model).score(model).overall, errors)


def _record(
    prepared: Prepared, fitted: DetectorFit, test: DetectionScore | None, overfits: Outcome
) -> Training:
    """All but the test's score. Its `class_rows` count events."""
    data, classes, preparation = prepared.events, prepared.schema.classes, prepared.preparation
    assert data
    labels = np.concatenate([run.classes for run in data.runs])
    learnt, none = np.bincount(labels, minlength=len(classes)).tolist(), [0] * len(classes)
    tested = [each.events for each in test.classes.values()] if test else none
    logs = logs_of(
        prepared,
        absent=[at for at, count in enumerate(learnt) if not count],
        class_rows={"train": learnt, "validation": none, "test": tested},
    )
    diagnoses = (diagnose_detector(overfits), diagnose_test(preparation.unproven, bool(test)))
    warnings = [*preparation.warnings, *fitted.warnings]
    if not test:
        warnings.append(
            f"{len(labels):,} events cannot spare any for a test, so the detector trained on all "
            "of them and no score can be given. Label more, or give --test."
        )
    return Training(
        rows=RowCounts(sum(len(run.x) for run in data.runs), dropped=prepared.usage.left_out),
        warnings=tuple(warnings),
        diagnosis=diagnoses,
        curves=curves_of(fitted.history),
        data=replace(logs, notes=(*logs.notes, *fitted.notes)),
        folds=fitted.search.folds if fitted.search else 0,
        search=fitted.search,
        settings=fitted.settings,
        quantization=fitted.quantization,
        precision_reason=fitted.reason,
        recall_targets=fitted.recall,
    )
