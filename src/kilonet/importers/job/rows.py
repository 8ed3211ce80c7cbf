"""An imported model of rows is named, guarded, checked and scored."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kilonet.data.examples.schema import select_readings
from kilonet.data.table.names import find_name, listed
from kilonet.diagnosis import with_test
from kilonet.diagnosis.importance import imported_importance
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.compose import with_dataset
from kilonet.importers.imported import Imported
from kilonet.importers.job.arena import check_calibration
from kilonet.importers.job.logs import described, read_logs, with_class_column
from kilonet.importers.job.naming import named_model, task_of
from kilonet.jobs import ExportOptions, ExportResult, ship
from kilonet.jobs.guards import earlier_limits, has_guard, with_earlier_guard, with_limits
from kilonet.jobs.precision import at_precision
from kilonet.jobs.ranges import with_ranges
from kilonet.jobs.saved_logs import as_examples, labelled_samples
from kilonet.options import ImportOptions
from kilonet.progress import Progress
from kilonet.report.plot_data import plot_data
from kilonet.results.model_file import SavedModel
from kilonet.results.record import Origin, RowCounts, Training
from kilonet.results.scores import TestSet


def import_rows(
    path: Path,
    imported: Imported,
    options: ImportOptions,
    export_options: ExportOptions,
    progress: Progress,
) -> ExportResult:
    notes, stated = list(imported.notes), imported.stated
    check_calibration(options, export_options)
    options, loaded = read_logs(options, progress)
    table = loaded.table if loaded else None
    task = task_of(imported, options.task, bool(options.classes))
    if table and task != "regress" and not stated.by_kilonet:
        options, table = with_class_column(options, table, imported.model.outputs, stated.labels)
    export_options, earlier = (
        replace(export_options, imported=path),
        export_options.earlier_models(),
    )
    model = named_model(imported, options, table, earlier, notes)
    rows = select_readings(table, model.inputs) if table else None
    model = _guarded(model, rows, options, earlier, notes)
    spec = described(model.dataset, options, loaded, is_forecast=bool(model.targets[0].ahead))
    unscored = SavedModel(model := with_dataset(model, spec))
    samples = labelled_samples(unscored, table) if options.targets else None
    test = as_examples(unscored, samples, table)

    progress("Comparing with onnxruntime", None)
    origin = Origin(path.name, imported.producer, notes, *imported.compare(model, rows))
    saved = SavedModel(model, training=Training(imported=origin))
    saved = at_precision(saved, export_options, *((test.x, test.y) if test else (rows, None)))
    if table and test:
        saved = _scored(saved, test, table.rows)
    return ship(saved, export_options, rows, progress, plot_data(saved.model, test, saved.training))


def _guarded(
    model: Model,
    rows: Floats | None,
    options: ImportOptions,
    earlier: list[Model],
    notes: list[str],
) -> Model:
    """By the file's own ranges, or else the data's, or else those of the folder's model."""
    if rows is None and (kept := with_earlier_guard(model, earlier)) is not model:
        notes.append(
            "The guard keeps the ranges of the folder's earlier model. --data renews them."
        )
        model = kept
    if options.limits and rows is None and not has_guard(model):
        raise InputError("--limit needs the inputs' ranges. Add --data FILE, a log of them.")
    limits = {
        model.inputs[find_name(name, model.inputs, "the inputs")]: limit
        for name, limit in options.limits.items()
    }
    kept_limits = earlier_limits(model, earlier)
    if names := [
        sensor.name
        for sensor in model.sensors
        if sensor.name not in limits and kept_limits.get(sensor.name, sensor.limit) != sensor.limit
    ]:
        notes.append(f"The earlier --limit of {listed(names)} still holds.")
    limits = {**kept_limits, **limits}
    if rows is not None and model.has_guessed_ranges:
        return with_ranges(model, rows, limits)
    return with_limits(model, limits)


def _scored(saved: SavedModel, test: TestSet, rows: int) -> SavedModel:
    model = saved.model
    strangers = int(np.sum(test.y == len(model.classes))) if model.classes else 0
    warning = (
        f"{strangers:,} rows have a class that is none of {listed(model.classes)}, and count as "
        "wrong. Name the network's classes, in its order, with --classes."
    )
    training = replace(
        saved.training,
        rows=RowCounts(dropped=rows - len(test.y)),
        warnings=(warning,) if strangers else (),
        sensor_importance=imported_importance(model, test),
    )
    return replace(saved, training=with_test(training, model, test))
