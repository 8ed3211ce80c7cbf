"""Ship a tensor model, with what data can add: a guard, int8 and a score."""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.outliers import screen
from kilonet.data.examples.ranges import measure_sensors
from kilonet.data.examples.schema import find_column
from kilonet.data.table import Table
from kilonet.data.table.labels import read_labels
from kilonet.diagnosis import with_test
from kilonet.errors import InputError
from kilonet.graph import Model, Sensor
from kilonet.graph.arrays import Floats
from kilonet.graph.compose import with_dataset
from kilonet.jobs.precision import at_precision
from kilonet.jobs.saved_logs import as_examples, labelled_samples, model_rows, read_labelled
from kilonet.jobs.shipping import ExportOptions, ExportResult, ship
from kilonet.jobs.tensor_arrays import (
    Arrays,
    check_numbers,
    class_indices,
    read_arrays,
    test_set_of,
)
from kilonet.options import LaterData, Limits
from kilonet.progress import Progress, silent
from kilonet.report.plot_data import plot_data
from kilonet.results.model_file import SavedModel
from kilonet.results.scores import TestSet
from kilonet.search.precision import FEWEST_ROWS

ENOUGH_ROWS = 200


@dataclass(frozen=True, eq=False)
class TensorData:
    x: Floats  # (rows, size), in real units
    labelled: TestSet | None = None  # those that have a true answer


def ship_tensors(
    saved: SavedModel,
    export_options: ExportOptions,
    data: TensorData | None,
    scored: TensorData | None,
    progress: Progress = silent,
) -> ExportResult:
    """`data` calibrates and joins the proof. `scored` gives the score, if it has answers."""
    model = saved.model
    if data and model.has_guessed_ranges:
        model = with_ranges(model, data.x, {})
    known, test = (each.labelled if each else None for each in (data, scored))
    rows = data.x if data else None
    if export_options.goal.precision == "int8" != model.precision:
        progress("Calibrating int8", None)
    saved = replace(saved, model=model)
    saved = at_precision(saved, export_options, *((known.x, known.y) if known else (rows, None)))
    if (made := saved.training.quantization) and made.rows < ENOUGH_ROWS:
        warning = (
            f"int8 was calibrated and checked on only {made.rows} inputs, too few to show a loss "
            f"of {made.allowed:.1%}. Give {ENOUGH_ROWS} or more, of all that the device will meet."
        )
        saved = replace(saved, training=replace(saved.training, warnings=(warning,)))
    if test:
        saved = replace(saved, training=with_test(saved.training, saved.model, test))
    return ship(saved, export_options, rows, progress, plot_data(saved.model, test))


def with_ranges(model: Model, rows: Floats, limits: Limits) -> Model:
    """The guard of a dense network is that of a trained one. Any other only places its probes."""
    x = rows[np.isfinite(rows).all(axis=1)]
    if model.has_float_functions and len(x):
        nothing = np.zeros(len(x), np.int64)
        classes = np.maximum(model.classify(x), 0) if model.classes else nothing
        common = np.where(
            np.bincount(classes)[classes] >= FEWEST_ROWS, classes, np.bincount(classes).argmax()
        )
        screened = screen(Examples(x, common, nothing), model.inputs, limits=limits)
        x, limits = screened.kept.x, screened.limits
    if len(x) < FEWEST_ROWS:
        raise InputError(
            f"The data gives the input's range, and only {len(x)} of its rows are usable. "
            "Give rows like those that the network was trained on."
        )
    if model.has_float_functions:
        measured = measure_sensors(x, model.inputs, [""] * x.shape[1], limits, guarding="rows")
    else:  # a sensor stands for all the values of one input
        pairs = zip(model.inputs, model.tensor_input.split(x), strict=True)
        measured = tuple(
            measure_sensors(values.reshape(-1, 1), [name], [""], limits)[0]
            for name, values in pairs
        )
    return with_dataset(with_sensors(model, measured), model.dataset)


def with_sensors(model: Model, sensors: tuple[Sensor, ...]) -> Model:
    return replace(model, input=replace(model.input, sensors=sensors))


def read_data(saved: SavedModel, given: LaterData, progress: Progress) -> list[TensorData | None]:
    """Of --data and of --test."""
    files = given.label_files
    for_test = replace(files, labels=files.test_labels or files.labels)
    data = read_arrays(saved.model, given)
    test = read_arrays(saved.model, replace(given, data=given.test, label_files=for_test))
    logs = replace(given, data=() if data else given.data, test=() if test else given.test)
    found = (data, test), read_labelled(saved, logs, progress)
    return [
        data_of(saved, each) if (each := arrays or table) else None
        for arrays, table in zip(*found, strict=True)
    ]


def data_of(saved: SavedModel, source: Arrays | Table) -> TensorData:
    model = saved.model
    if isinstance(source, Arrays):
        return TensorData(source.x, test_set_of(model, source))
    if (samples := labelled_samples(saved, source)) and model.classes:
        class_indices(model, read_labels(find_column(source, model.targets[0].name)).classes)
    elif samples:
        check_numbers(model, samples.y)
    return TensorData(model_rows(saved, source)[:], as_examples(saved, samples, source))
