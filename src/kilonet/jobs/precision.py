"""The one place where a saved model changes its precision."""

from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from kilonet.errors import InputError
from kilonet.graph.inputs import Readings
from kilonet.jobs.shipping import ExportOptions
from kilonet.results.model_file import SavedModel
from kilonet.search.precision import to_int8
from kilonet.search.tensor_precision import tensors_to_int8


def at_precision(
    saved: SavedModel,
    export_options: ExportOptions,
    rows: Readings | None,
    answers: NDArray[Any] | None = None,
) -> SavedModel:
    """int8 is calibrated on `rows`, and judged by their `answers` if those are known.

    The earlier score is another model's, so it goes.
    """
    if export_options.goal.precision in (None, saved.model.precision):
        return saved
    model, quantization = saved.model.as_float, None
    if model.precision == "int8":
        raise InputError(
            "The network came as int8, so it has no float32 form. Leave --precision out, or import "
            "its float file."
        )
    if export_options.goal.precision == "int8":
        if rows is None:
            raise InputError(
                "Turning a float model into int8 needs rows, to calibrate it and to check what it "
                "loses. Add --data FILE, such as the log that it was trained on. In Python, give "
                "data=."
            )
        if model.in_arena:
            model, quantization = tensors_to_int8(model, rows, answers)
        else:
            model, quantization = to_int8(
                model, rows, answers, kept=export_options.scales_for(model)
            )
    training = replace(saved.training.scored(None), quantization=quantization)
    if model.in_arena:  # its only warning is about its calibration
        training = replace(training, warnings=())
    return replace(saved, model=replace(model, described=saved.model.described), training=training)
