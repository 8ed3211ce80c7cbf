"""What training found, in the form that report.json and the model file keep."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.split import FEWEST_ROWS
from kilonet.diagnosis import DECISIVE, diagnose, diagnose_alarms, diagnose_test
from kilonet.diagnosis.alarms import drill
from kilonet.diagnosis.importance import input_importance
from kilonet.learn.descent import History
from kilonet.model import Model
from kilonet.model.scores import score, score_anomalies
from kilonet.pipeline.preparation import Prepared
from kilonet.search.anomaly import FOLDS
from kilonet.search.forms import Fit

MOST_LINES_LISTED = 200
MOST_CURVE_POINTS = 100


def describe_training(
    prepared: Prepared, fitted: Fit, model: Model, test: Examples, false_alarms: float
) -> dict[str, Any]:
    """Counts, names and scores, but never a row of the user's data."""
    run, schema, ledger = fitted.run, prepared.schema, prepared.ledger
    scored: Any
    drilled = None
    if model.task == "anomaly":
        rows: Any = prepared.signals.test if prepared.signals else test.x
        scores = model.forward(rows)[:, 0]
        classes, normal = schema.classes, ledger.normal
        alarms = score_anomalies(scores, test.y, classes, normal, test.sampling) if test else None
        scored, importance = alarms, {}
        drilled = drill(model, run.train)
        diagnoses = diagnose_alarms(run.train, alarms, drilled, false_alarms)
    else:
        scored = score(fitted.model, test.x, test.y, run.train.y, test.sampling) if test else None
        diagnoses, importance = diagnose(fitted, test), input_importance(fitted, test)
    diagnoses.append(diagnose_test(ledger.unproven, bool(test)))
    failed = [each for each in diagnoses if each.message]
    leading = [each.message for each in failed if each.check in DECISIVE]
    others = [each.message for each in failed if each.check not in DECISIVE]
    folds = fitted.search.folds if fitted.search else FOLDS * (model.task == "anomaly")
    folded = folds and len(run.train) // folds  # one fold's rows
    return {
        "rows": {
            "train": len(run.train) - folded,
            "validation": len(run.validation) + folded,
            "test": len(test),
            "dropped": len(ledger.dropped) + ledger.other_lost_rows,
        },
        "test": scored and asdict(scored),
        "warnings": [*leading, *_data_warnings(prepared), *others],
        "diagnosis": [asdict(diagnosis) for diagnosis in diagnoses],
        "curves": _curves(run.history),
        "importance": importance,
        "data": {
            "files": [Path(file).name for file in ledger.files],
            "test_files": [Path(file).name for file in ledger.test_files],
            "split_from": ledger.split_from,
            "fingerprints": ledger.fingerprints,
            "timing": asdict(ledger.timing),
            "split_by": ledger.split_by,
            "target_from_filename": ledger.labels.kind == "filename",
            "labels_from": ledger.labels.kind,
            "name_pattern": ledger.labels.pattern,
            "row_layout": ledger.layout
            and {"order": ledger.layout.order, "channels": list(ledger.layout.channels)},
            "fill": dict(ledger.fills),
            "target": list(schema.targets),
            "classes": list(schema.classes),
            "absent_classes": [model.labels[index] for index in run.scaling.outline.absent],
            "normal": list(ledger.normal),
            "group": schema.group,
            "limits": {name: list(ends) for name, ends in ledger.limits.items()},
            "codes": dict(ledger.codes),
            "left_out": [asdict(column) for column in schema.left_out],
            "skipped_lines": len(ledger.skipped),
            "lines": [
                {"file": Path(line.file).name, "line": line.line}
                for line in (ledger.dropped + ledger.skipped)[:MOST_LINES_LISTED]
            ],
            "class_rows": _class_rows(prepared, fitted),
            "notes": ledger.notes,
        },
        "false_alarms": false_alarms if model.task == "anomaly" else None,
        "made_up_faults": drilled and asdict(drilled),
        "folds": folds,
        "search": fitted.search and asdict(fitted.search),
        "settings": asdict(run.settings),
        "quantization": fitted.quantization and asdict(fitted.quantization),
    }


def _curves(history: History) -> dict[str, Any]:
    last = len(history.train_loss)
    spread = np.linspace(1, last, min(last, MOST_CURVE_POINTS)).round().astype(int)
    epochs = sorted({*spread.tolist(), history.kept_epoch})

    def at_epochs(losses: tuple[float, ...]) -> list[float | None]:
        picked = [losses[epoch - 1] for epoch in epochs if losses]
        return [float(f"{loss:.4g}") if np.isfinite(loss) else None for loss in picked]

    return {
        "epochs": epochs,
        "train_loss": at_epochs(history.train_loss),
        "validation_loss": at_epochs(history.validation_loss),
        "kept_epoch": history.kept_epoch,
    }


def _class_rows(prepared: Prepared, fitted: Fit) -> dict[str, list[int]]:
    """For each part of the split, its rows of each class."""
    classes = len(fitted.model.labels) if fitted.model.task == "classify" else 0
    parts = {"train": fitted.run.train, "validation": fitted.run.validation, "test": prepared.test}
    return {
        name: np.bincount(part.y, minlength=classes)[:classes].tolist()
        for name, part in parts.items()
        if classes
    }


def _data_warnings(prepared: Prepared) -> Iterator[str]:
    problem, test = prepared.problem, prepared.test
    yield from prepared.ledger.warnings
    if not test and problem.schema.group and len(problem.examples) >= FEWEST_ROWS:
        yield (
            f"Each group of {problem.schema.group} holds a class that no other has, so none can be "
            "held out and no score can be given. Log more groups, or leave --group out."
        )
    elif not test:
        yield (
            f"{len(problem.examples)} {'windows' if prepared.signals else 'rows'} are too few to "
            "hold any out, so the network trained "
            "on all of them and no score can be given. Log more rows, or give --test."
        )
    classes = problem.schema.classes if problem.schema.task == "classify" else ()
    if classes and test:
        counts = np.bincount(test.y, minlength=len(classes) + 1)
        learnt = np.unique(problem.examples.y).tolist()
        if unscored := [classes[index] for index in learnt if not counts[index]]:
            yield (
                f"The test rows have no {', '.join(unscored)}, so the score says nothing about "
                "that. Log it more often, in separate takes."
            )
        if counts[-1]:
            yield f"{counts[-1]} test rows have a class that training lacks; they count as wrong."
