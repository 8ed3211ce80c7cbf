"""`kilonet import`: a network in a file becomes a named, guarded and scored model, and then C.

An importer gives only what the file holds. The options, --data and the folder's earlier model
give the rest.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kilonet.data.table.names import find_name, listed
from kilonet.diagnosis.importance import imported_importance
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.importers.files import kind_of, read_network
from kilonet.jobs.data import Data, Log
from kilonet.jobs.guards import (
    comparable,
    earlier_limits,
    has_guard,
    with_earlier_guard,
    with_limits,
)
from kilonet.jobs.importing.row_names import named_rows
from kilonet.jobs.importing.tensor_names import named_tensors
from kilonet.jobs.precision import at_precision
from kilonet.jobs.ranges import with_ranges
from kilonet.jobs.scoring import score
from kilonet.jobs.shipping import ExportOptions, ExportResult, ship
from kilonet.options import ImportOptions
from kilonet.progress import Progress, silent
from kilonet.report.plot_data import plot_data
from kilonet.results.model_file import SavedModel, read
from kilonet.results.record import Origin, RowCounts, Training
from kilonet.results.scores import TestSet


def import_network(
    path: Path, options: ImportOptions, export_options: ExportOptions, progress: Progress = silent
) -> ExportResult:
    """Read, name, guard, compare with the file's own runtime, score, prove, and only then write."""
    kind = kind_of(path)
    _check(options, export_options)
    progress("Reading", None)
    imported = read_network(path, kind)
    quantizes = export_options.goal.precision == "int8" and imported.model.precision != "int8"
    if quantizes and not options.data:
        raise InputError(
            "--precision int8 is calibrated on rows. Add --data FILE, a log or a .npy file of them."
        )
    earlier, notes = export_options.earlier_models(), list(imported.notes)
    named = named_tensors if imported.model.in_arena else named_rows
    model, data, test = named(imported, options, earlier, notes, progress)
    rows = data.x[:] if data else None
    model = _guarded(model, rows, options, comparable(model, earlier), notes)

    progress(f"Comparing with {'onnxruntime' if kind == 'onnx' else 'TFLite Micro'}", None)
    origin = Origin(path.name, imported.producer, notes, *imported.compare(model, rows))
    saved = SavedModel(model, training=Training(imported=origin))
    saved = at_precision(saved, export_options, test or rows, progress)
    if data and test:
        saved = replace(saved, training=score(_with_findings(saved, data, test), test))
    plots = plot_data(saved.model, test, saved.training)
    return ship(saved, replace(export_options, imported=path), rows, progress, plots)


def _check(options: ImportOptions, export_options: ExportOptions) -> None:
    if options.task not in (None, "classify", "regress"):
        raise InputError(f"--task takes classify or regress, not {options.task!r}.")
    if options.classes and options.task == "regress":
        raise InputError("--classes names a classifier's outputs. Leave it or --task out.")
    export_options.check()
    there = export_options.folder / f"{export_options.name}.kilonet"
    if there.exists() and read(there).training.data:
        raise InputError(
            f"{there} was trained here, so it and its files are left alone. "
            "Choose another --out or --name."
        )


def _guarded(
    model: Model,
    rows: Floats | None,
    options: ImportOptions,
    earlier: Sequence[Model],
    notes: list[str],
) -> Model:
    """By the file's own ranges, or else the data's, or else those of the folder's model."""
    # What a file's int8 spans is a guard only for want of a better one.
    lacks_ranges = model.has_guessed_ranges or (model.in_arena and model.has_float_functions)
    if lacks_ranges and rows is None and (kept := with_earlier_guard(model, earlier)) is not model:
        model = kept
        if model.has_float_functions:
            notes.append(
                "The guard keeps the ranges of the folder's earlier model. --data renews them."
            )
    if options.limits and rows is None and not has_guard(model):
        raise InputError("--limit needs the inputs' ranges. Add --data FILE, a log of them.")
    limits = {
        model.inputs[find_name(name, model.inputs, "the inputs")]: limit
        for name, limit in options.limits.items()
    }
    kept_limits = earlier_limits(model, earlier)
    unsaid = [
        sensor.name
        for sensor in model.sensors
        if sensor.name not in limits and kept_limits.get(sensor.name, sensor.limit) != sensor.limit
    ]
    if unsaid and not model.in_arena:
        notes.append(f"The earlier --limit of {listed(unsaid)} still holds.")
    limits = {**kept_limits, **limits}
    if lacks_ranges and rows is not None:
        return with_ranges(model, rows, limits)
    return with_limits(model, limits)


def _with_findings(saved: SavedModel, data: Data, test: TestSet) -> SavedModel:
    """What training's record would say of the log, for a model that gets the same functions."""
    if (model := saved.model).in_arena or not isinstance(data, Log):
        return saved
    strangers = int(np.sum(test.y == len(model.classes))) if model.classes else 0
    warning = (
        f"{strangers:,} rows have a class that is none of {listed(model.classes)}, and count as "
        "wrong. Name the network's classes, in its order, with --classes."
    )
    training = replace(
        saved.training,
        rows=RowCounts(dropped=data.table.rows - len(test.y)),
        warnings=(warning,) if strangers else (),
        sensor_importance=imported_importance(model, test),
    )
    return replace(saved, training=training)
