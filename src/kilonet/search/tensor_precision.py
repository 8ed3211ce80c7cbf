"""Make a tensor model int8, under the same rule as a dense one: it loses next to nothing."""

from typing import Any

from numpy.typing import NDArray

from kilonet.errors import CheckError
from kilonet.graph import Model
from kilonet.graph.inputs import Readings
from kilonet.passes.quantize.affine import encoded
from kilonet.passes.quantize.calibration import calibrations
from kilonet.results.record import Quantization
from kilonet.search.precision import Judge

FEWEST_ROWS = 10  # they set the range of every layer


def tensors_to_int8(
    model: Model, x: Readings, y: NDArray[Any] | None
) -> tuple[Model, Quantization]:
    """Of several calibrations, the one that stays nearest to the floats and is within the limit."""
    judge = Judge(model, x[:], y)
    judge.check_rows(FEWEST_ROWS)
    if y is not None and not judge.fits_the_answers:  # then int8 would have nothing to lose
        judge = Judge(model, x[:], None)
    candidates = [encoded(model, each, takes_floats=False) for each in calibrations(model, judge.x)]
    losses = []
    for candidate in sorted(candidates, key=judge.drift):
        losses.append(judge.loss(candidate))
        if losses[-1] <= judge.allowed:
            return candidate, Quantization(
                judge.measure, losses[-1], judge.allowed, len(judge.x), []
            )
    labels = (
        ""
        if judge.labelled
        else (" Without answers that fit it, every changed one counts as lost, so give --target.")
    )
    raise CheckError(
        f"As int8 the model is {min(losses):.1%} worse in {judge.measure}, past the "
        f"{judge.allowed:.1%} allowed.{labels} Keep it as float32, or train it with quantisation "
        "in your own tool and import that file."
    )
