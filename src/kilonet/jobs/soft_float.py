"""What a float32 model costs on a chip without an FPU, beside the same model in int8."""

import shlex
from contextlib import suppress
from pathlib import Path

import numpy as np

from kilonet.codegen import generate
from kilonet.device.probes import proof_vectors
from kilonet.device.verify import prove
from kilonet.errors import CheckError, InputError
from kilonet.graph import Model
from kilonet.graph.indices import evenly_spread
from kilonet.options import DEFAULT_OPTIMIZE, Toolchain
from kilonet.passes.quantize import quantize
from kilonet.results.measurement import Measurement
from kilonet.search.budget import Goal

WORTH_SAYING = 1.2  # times the work of int8
TIMED_VECTORS = 16


def soft_float_warnings(
    model: Model,
    measured: Measurement,
    goal: Goal,
    toolchain: Toolchain,
    file: Path,
    int8_refusal: str,
) -> list[str]:
    """For float32 that nobody asked for. `file` will hold the model."""
    if goal.precision or model.precision != "float32" or not measured.soft_float:
        return []
    if goal.target.has_fpu or not (whole := _cost_as_int8(model, goal, toolchain)):
        return []
    unit = "modelled cycles" if measured.cycles else "instructions"
    slow, quick = (each.cycles or each.instructions for each in (measured, whole))
    if not (slow and quick) or slow < WORTH_SAYING * quick:
        return []
    command = shlex.join(["kilonet", "export", file.as_posix(), "--out", file.parent.as_posix()])
    if model.has_learnt:
        int8_refusal = "For int8, convert the model that it started from, and adapt that."
    advice = int8_refusal or (
        f"int8 needs rows, to check that it keeps the answers. Run: {command} --precision int8 "
        "--data LOG. To keep float32, give --precision float32."
    )
    return [
        f"The {measured.chip} has no FPU, so this float32 model takes {slow:,} {unit}: "
        f"{slow / quick:.1f} times the {quick:,} of a trial in int8. {advice}"
    ]


def _cost_as_int8(model: Model, goal: Goal, toolchain: Toolchain) -> Measurement | None:
    """Calibrated on made-up rows, which is enough to time it. None if it has no int8 form."""
    vectors = proof_vectors(model)
    rows = vectors[model.accepts(vectors)]
    with suppress(CheckError, InputError):
        if model.task != "detect":  # whose rows are the samples of one recording
            rows = rows[np.isfinite(model.forward(rows)).all(axis=1)]
        if len(rows):
            whole = quantize(model, model.input.readings(rows))
            source = generate(whole, "model", goal.optimize or DEFAULT_OPTIMIZE, goal.cores)
            timed = rows[evenly_spread(len(rows), TIMED_VECTORS)]
            return prove(whole, source, timed, goal.target, toolchain, only_costs=True)
    return None
