"""Ship a tensor model, with what data can add: a guard, int8 and a score."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.data.examples import Examples
from kilonet.data.examples.outliers import screen
from kilonet.data.examples.ranges import measure_sensors
from kilonet.data.table.labels import label_key, label_of
from kilonet.data.table.names import listed
from kilonet.diagnosis.mistakes import find_mistakes
from kilonet.errors import InputError
from kilonet.model import Sensor
from kilonet.model.arrays import Floats
from kilonet.model.file_format import SavedModel
from kilonet.model.intervals import Sampling
from kilonet.model.scores import TestSet, score_test
from kilonet.model.tensor_model import TensorModel
from kilonet.options import Limits
from kilonet.pipeline.delivery import Delivery, Shipment, ship
from kilonet.pipeline.precision import at_precision
from kilonet.pipeline.tensor_logs import TensorData
from kilonet.progress import Progress, silent
from kilonet.report.plot_data import plot_data
from kilonet.search.precision import FEWEST_ROWS

ENOUGH_ROWS = 200


def ship_tensors(
    saved: SavedModel,
    delivery: Delivery,
    data: TensorData | None,
    scored: TensorData | None,
    progress: Progress = silent,
) -> Shipment:
    """`data` calibrates and joins the proof. `scored` gives the score, if it has answers."""
    model = saved.model
    assert isinstance(model, TensorModel)
    if data and model.has_guessed_ranges:
        model = with_ranges(model, data.x, {})
    known, test = (test_set_of(model, each) if each else None for each in (data, scored))
    rows = data.x if data else None
    if delivery.goal.precision == "int8" != model.precision:
        progress("Calibrating int8", None)
    saved = replace(saved, model=model)
    saved = at_precision(saved, delivery, *((known.x, known.y) if known else (rows, None)))
    if (made := saved.training.quantization) and made.rows < ENOUGH_ROWS:
        warning = (
            f"int8 was calibrated and checked on only {made.rows} inputs, too few to show a loss "
            f"of {made.allowed:.1%}. Give {ENOUGH_ROWS} or more, of all that the device will meet."
        )
        saved = replace(saved, training=replace(saved.training, warnings=(warning,)))
    if test:
        score = score_test(saved.model, test, test.y)
        mistakes = find_mistakes(saved.model, test, saved.training.logs)
        saved = replace(saved, training=saved.training.scored(score, mistakes=mistakes))
    return ship(saved, delivery, rows, progress, plot_data(saved.model, test))


def with_ranges(model: TensorModel, rows: Floats, limits: Limits) -> TensorModel:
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
    columns = x.reshape(-1, len(model.sensors))
    return with_sensors(
        model, measure_sensors(columns, model.inputs, [""] * len(model.sensors), limits)
    )


def with_sensors(model: TensorModel, sensors: tuple[Sensor, ...]) -> TensorModel:
    return replace(model, input=replace(model.input, sensors=sensors))


def class_labels(answers: NDArray[Any]) -> list[str]:
    """A row of several numbers is one-hot."""
    values = answers.argmax(axis=1) if answers.shape[1] > 1 else answers[:, 0]
    return [
        label_of(each.decode() if isinstance(each, bytes) else each) for each in values.tolist()
    ]


def test_set_of(model: TensorModel, data: TensorData) -> TestSet | None:
    if data.answers is None:
        return None
    if model.classes:
        numbers = {str(index): index for index in range(len(model.classes))}
        indices = numbers | {label_key(label): index for index, label in enumerate(model.classes)}
        labels = class_labels(data.answers)
        if strangers := sorted(
            {each for each in labels if label_key(each) not in indices} - {"", "nan"}
        ):
            raise InputError(
                f"The data has the classes {listed(strangers)}, which are none of the network's: "
                f"{listed(model.classes)}. Name those, in the network's order, with --classes."
            )
        y = np.array([indices.get(label_key(label), -1) for label in labels])
        is_known = y >= 0
    elif (
        data.answers.dtype.kind in "fiu"
        and data.answers.shape[1] == len(model.targets) == model.outputs
    ):
        y = data.answers.astype(np.float64)
        is_known = np.isfinite(y).all(axis=1)
    else:
        raise InputError(
            f"The network gives {model.outputs:,} numbers, and --target does not name a column of "
            "numbers for each. If they are the logits of classes, give --task classify."
        )
    rows = np.arange(is_known.sum())
    if not len(rows):
        return None
    x, y = data.x[is_known], y[is_known]
    sampling = Sampling.of(rows, rows, y, len(np.unique(x, axis=0)))
    return TestSet(x, y, sampling, data.places and data.places.take(is_known))
