"""The one place where a saved model changes its precision."""

from dataclasses import replace
from typing import cast

from kilonet.errors import InputError
from kilonet.graph.inputs import Readings
from kilonet.jobs.shipping import ExportOptions
from kilonet.progress import Progress
from kilonet.results.model_file import SavedModel
from kilonet.results.record import Quantization
from kilonet.results.scores import TestSet
from kilonet.search.adapting_anomalies import with_room_to_shake
from kilonet.search.detector_precision import Recordings
from kilonet.search.precision import to_int8

ENOUGH_ROWS = 200  # for one changed answer to be within the allowed loss


def at_precision(
    saved: SavedModel,
    export_options: ExportOptions,
    rows: TestSet | Readings | Recordings | None,
    progress: Progress,
) -> SavedModel:
    """int8 is calibrated on `rows`, and judged by their answers if they have any.

    The earlier score is another model's, so it goes. So does what --adapt has prepared.
    """
    if export_options.goal.precision in (None, saved.model.precision):
        return saved
    model, quantization = saved.model.plain.as_float, None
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
        progress("Calibrating int8", None)
        x, y = (rows.x, rows.y) if isinstance(rows, TestSet) else (rows, None)
        kept, adapt = export_options.scales_for(model), export_options.adapt
        if (saved.model.adaptation if adapt is None else adapt) and model.task == "anomaly":
            kept = with_room_to_shake(model, cast(Readings, x), kept) if model.window else kept
        model, quantization = to_int8(model, x, y, kept=kept)
    training = replace(
        saved.training.scored(None), quantization=quantization, precision_reason=None
    )
    if model.in_arena and not model.image:  # the rows set the range of each of its tensors
        training = replace(training, warnings=_calibration_warnings(quantization))
    return replace(saved, model=replace(model, described=saved.model.described), training=training)


def _calibration_warnings(made: Quantization | None) -> tuple[str, ...]:
    if not made or made.rows >= ENOUGH_ROWS:
        return ()
    return (
        f"int8 was calibrated and checked on only {made.rows} inputs, too few to show a loss "
        f"of {made.allowed:.1%}. Give {ENOUGH_ROWS} or more, of all that the device will meet.",
    )
