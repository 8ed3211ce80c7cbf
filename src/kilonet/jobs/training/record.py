"""Gather what a run of training found into its record."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.prepare import Prepared
from kilonet.data.split import FEWEST_ROWS
from kilonet.diagnosis import diagnose, diagnose_alarms, diagnose_test
from kilonet.diagnosis.alarms import push_inputs
from kilonet.diagnosis.case import Case
from kilonet.diagnosis.drift import profile_of
from kilonet.diagnosis.history import history_advice
from kilonet.diagnosis.importance import input_importance, sensor_blame, sensor_importance
from kilonet.diagnosis.labels import likeliest, suspects_in, unshifted_outputs
from kilonet.graph import Model
from kilonet.graph.inputs import Readings
from kilonet.learn.descent import History
from kilonet.options import FALSE_ALARMS
from kilonet.passes.quantize.windows import fits_16_bits
from kilonet.report.plot_data import PlotData
from kilonet.results.model_file import SavedModel
from kilonet.results.record import (
    Curves,
    Line,
    Logs,
    Profile,
    RecallTarget,
    RowCounts,
    Suspect,
    Training,
)
from kilonet.results.scores import TestSet
from kilonet.search.anomaly import FOLDS
from kilonet.search.learner import Fit

MOST_LINES_LISTED = 200
MOST_CURVE_POINTS = 100
MOST_FALSE_ALARMS = 0.5


@dataclass(frozen=True, eq=False)
class Trained:
    """All that shipping needs."""

    saved: SavedModel
    optimize: str
    proof_rows: Readings
    plots: PlotData


def describe_training(
    prepared: Prepared, fitted: Fit, model: Model, test: TestSet | None, false_alarms: float | None
) -> Training:
    """All but the test's scores."""
    run, preparation = fitted.run, prepared.preparation
    judged = test or _training_set(prepared)
    if model.task == "anomaly":
        asked, pushed = false_alarms or FALSE_ALARMS, push_inputs(fitted.model, run.train)
        diagnoses = diagnose_alarms(run.train, pushed, asked)
        found = Training(false_alarms=asked, made_up_faults=pushed, folds=FOLDS)
        by_sensor = sensor_blame(model, judged)
    else:
        case = Case(fitted, _as_the_network_sees(prepared.test, test, fitted.model, model))
        diagnoses, by_input = diagnose(case), input_importance(case)
        found = Training(importance=by_input, folds=fitted.search.folds if fitted.search else 0)
        by_sensor = sensor_importance(case, model, judged, by_input)
    diagnoses.append(diagnose_test(preparation.unproven, bool(test)))
    others = [each.message for each in diagnoses if each.message]
    logs = logs_of(prepared, run.scaling.signature.absent, _class_rows(prepared, fitted))
    others += _recall_warnings(run.recall)
    if model.window and model.precision == "int8" and not model.has_int_functions:
        others.append(
            "The model has no _int functions, and its features use floating point. "
            + (
                "Integers lost too much of its score. Try the other --model."
                if fits_16_bits(model)
                else "16-bit samples are too coarse for its readings. Subtract any large "
                "constant from them, or give a narrower --limit."
            )
        )
    is_plain = model.task != "anomaly" and not (
        model.window or model.has_history or prepared.schema.image
    )
    if is_plain and (advice := history_advice(model, prepared.train)):
        logs = replace(logs, notes=(*logs.notes, advice))
    in_a_fold = found.folds and len(run.train) // found.folds
    return replace(
        found,
        rows=RowCounts(
            train=len(run.train) - in_a_fold,
            validation=len(run.validation) + in_a_fold,
            dropped=prepared.usage.left_out,
        ),
        warnings=(*_data_warnings(prepared), *others),
        diagnosis=tuple(diagnoses),
        curves=curves_of(run.history),
        data=logs,
        recall_targets=run.recall,
        suspects=likeliest(_suspects(prepared, fitted, model, test)),
        sensor_importance=by_sensor,
        profile=None if prepared.schema.has_pictures else _profile(prepared),
        search=fitted.search,
        settings=None if run.boosting else run.settings,
        boosting=run.boosting,
        quantization=fitted.quantization,
        precision_reason=fitted.reason,
    )


def _training_set(prepared: Prepared) -> TestSet:
    source = prepared.signals or prepared.history
    rows = TestSet.of(prepared.train, source.train if source else None)
    assert rows
    return rows


def _suspects(
    prepared: Prepared, fitted: Fit, model: Model, test: TestSet | None
) -> Iterator[Suspect]:
    """A network may learn a wrong label by heart. So folds judge, if their answers were kept."""
    run, preparation = fitted.run, prepared.preparation
    names = preparation.paths
    parts = [each for each in (run.train, run.validation) if each]
    judged = ((unshifted_outputs(fitted.model, each.x, run.recall), each) for each in parts)
    for outputs, examples in [run.unseen] if run.unseen else judged:
        yield from suspects_in(model, outputs, examples, names)
    if test:
        outputs = unshifted_outputs(model, test.x, run.recall)
        yield from suspects_in(model, outputs, prepared.test, preparation.test_paths)


def _profile(prepared: Prepared) -> Profile:
    rows, schema = prepared.readings or prepared.train, prepared.schema
    if schema.task == "classify":
        return profile_of(rows.x, rows.y, len(schema.classes))
    return profile_of(rows.x, np.zeros(len(rows), np.int64), 1)


def _recall_warnings(targets: Sequence[RecallTarget]) -> Iterator[str]:
    for each in targets:
        if each.after[0] > MOST_FALSE_ALARMS:
            yield (
                f"To catch so much of {each.label}, the model gives that answer for "
                f"{each.after[0]:.0%} of the other rows too. Check its labels, or ask for less."
            )


def _as_the_network_sees(
    examples: Examples, test: TestSet | None, network: Model, model: Model
) -> Examples:
    """A network of features takes all of them, though the model computes only those in use."""
    if not (model.window or model.has_history):
        return examples
    x = np.zeros((len(examples), len(network.sensors)), np.float32)
    if test:
        x[:, network.positions] = model.network_rows(test.x)
    return replace(examples, x=x)


def logs_of(prepared: Prepared, absent: Sequence[int], class_rows: dict[str, list[int]]) -> Logs:
    schema, preparation = prepared.schema, prepared.preparation
    lost = (preparation.dropped + preparation.skipped)[:MOST_LINES_LISTED]
    files, paths = (*preparation.files, *preparation.test_files), preparation.paths
    longer = {file: path for file, path in zip(files, paths, strict=True) if "/" in path}
    return Logs(
        files=tuple(Path(file).name for file in preparation.files),
        test_files=tuple(Path(file).name for file in preparation.test_files),
        paths=tuple(paths) if longer else (),
        split_from=preparation.split_from,
        fingerprints=tuple(preparation.fingerprints),
        excerpts=prepared.usage.excerpts,
        timing=preparation.timing,
        split_by=preparation.split_by,
        target_from_filename=preparation.labels.kind == "filename",
        labels_from=preparation.labels.kind,
        name_pattern=preparation.labels.pattern,
        row_layout=preparation.layout,
        has_clips=preparation.has_clips,
        fill=preparation.fills,
        target=schema.targets,
        classes=schema.classes,
        absent_classes=tuple(schema.classes[index] for index in absent),
        normal=preparation.normal,
        group=schema.group,
        groups=tuple(preparation.groups),
        group_values=tuple(preparation.group_values),
        limits=preparation.limits,
        codes={name: tuple(codes) for name, codes in preparation.codes.items()},
        left_out=schema.left_out,
        unlabelled_rows=prepared.usage.unlabelled,
        test_dropped=prepared.usage.test_left_out,
        test_unlabelled=prepared.usage.test_unlabelled,
        skipped_lines=len(preparation.skipped),
        lines=tuple(
            Line(Path(each.file).name, each.line, longer.get(each.file, "")) for each in lost
        ),
        class_rows=class_rows,
        notes=tuple(preparation.notes),
    )


def curves_of(history: History) -> Curves:
    last = len(history.train_loss)
    spread = np.linspace(1, last, min(last, MOST_CURVE_POINTS)).round().astype(int)
    epochs = sorted({*spread.tolist(), history.kept_epoch})

    def at_epochs(losses: tuple[float, ...]) -> list[float | None]:
        picked = [losses[epoch - 1] for epoch in epochs if losses]
        return [float(f"{loss:.4g}") if np.isfinite(loss) else None for loss in picked]

    train, validation = at_epochs(history.train_loss), at_epochs(history.validation_loss)
    return Curves(epochs, train, validation, history.kept_epoch)


def _class_rows(prepared: Prepared, fitted: Fit) -> dict[str, list[int]]:
    """For each part of the split, its rows of each class."""
    classes = len(fitted.model.classes) if fitted.model.task == "classify" else 0
    parts = {"train": fitted.run.train, "validation": fitted.run.validation, "test": prepared.test}
    return {
        name: np.bincount(part.y, minlength=classes)[:classes].tolist()
        for name, part in parts.items()
        if classes
    }


def _data_warnings(prepared: Prepared) -> Iterator[str]:
    schema, train, test = prepared.schema, prepared.train, prepared.test
    yield from prepared.preparation.warnings
    if not test and schema.group and len(train) >= FEWEST_ROWS:
        yield (
            f"Each group of {schema.group} holds a class that no other has, so none can be "
            "held out and no score can be given. Log more groups, or leave --group out."
        )
    elif not test:
        yield (
            f"{len(train)} {'windows' if prepared.signals else 'rows'} are too few to "
            "hold any out, so the model trained "
            "on all of them and no score can be given. Log more rows, or give --test."
        )
