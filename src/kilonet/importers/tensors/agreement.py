"""Hold a tensor model to the answers of a runtime that runs its file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.errors import CheckError
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.fixed_point import QuantParams
from kilonet.graph.ops.quantize import Dequantize, Quantize
from kilonet.importers.runtimes import Compared
from kilonet.importers.runtimes.rounding import MARGIN, STEPS, Noise, rounding_noise
from kilonet.importers.runtimes.worker import NotComparedError

COMPARED_WORK, FEWEST_COMPARED, MOST_COMPARED = 30_000_000, 4, 64
# Inputs that fill their range can saturate every answer, which would hide a misreading.
AMPLITUDES = (1, 1 / 4, 1 / 2, 1 / 16)
FLOAT_SHARE = 2e-4  # of the outputs' size: what sums in another order may differ by
FLOAT_STEPS = 4  # of an input's last bit, to see how far float32's rounding reaches


@dataclass(frozen=True)
class Runtime:
    name: str
    # Its ways to run the file. Each takes flat inputs and gives flat outputs, as real numbers.
    modes: Sequence[Callable[[Floats], Doubles]]
    rounds_otherwise: bool  # whether it may round an 8-bit tensor to another step than kilonet
    mishandles: str = (
        ""  # what the file has that it may get wrong, so that a difference says nothing
    )


def compare_tensors(
    model: Model,
    data: Floats | None,
    runtime: Runtime,
    ending: Callable[[Doubles], Doubles] = np.asarray,
) -> Compared:
    """Raises CheckError unless they agree. `ending` is what the file does after the model."""
    rows = _rows(model, data)
    ours = ending(model.forward_unguarded(rows).astype(np.float64))
    answers = [run(rows) for run in runtime.modes]
    if answers[0].shape != ours.shape:
        raise _failure(runtime, f"it has {ours.shape[1]} outputs, not {answers[0].shape[1]}")
    differences = [Noise.of(_differences(ours, theirs)) for theirs in answers]
    nearest = int(np.argmin([each.rms for each in differences]))
    found = differences[nearest]
    floor = FLOAT_SHARE * np.abs(answers[nearest]).max(
        where=np.isfinite(answers[nearest]), initial=0
    )
    if found.largest <= floor:
        return Compared(len(rows), found.largest, runtime.name)

    noise = Noise.of(_differences(answers[0], answers[-1]))
    if runtime.rounds_otherwise:
        noise |= rounding_noise(runtime.modes[nearest], rows, *_input_step(model, rows))
        floor += _output_step(model)
    elif model.precision == "float32":
        noise |= rounding_noise(runtime.modes[nearest], rows, FLOAT_STEPS * np.spacing(rows))
    if found.rms > MARGIN * noise.rms + floor or found.largest > MARGIN * noise.largest + 2 * floor:
        raise _failure(runtime, f"its outputs differ by up to {found.largest:.3g}")
    return Compared(len(rows), found.largest, runtime.name, noise.remark)


def real_numbers(raw: NDArray[Any], qparams: QuantParams | None) -> Doubles:
    return (qparams.dequantize(raw) if qparams else raw).astype(np.float64)


def _rows(model: Model, data: Floats | None) -> Floats:
    """Up to half of them are the data's."""
    work = max(model.cost.operations, *(spec.size for spec in model.specs.values()))
    count = int(np.clip(COMPARED_WORK // work, FEWEST_COMPARED, MOST_COMPARED))
    size = model.input.size
    low, high = np.resize([(sensor.low, sensor.high) for sensor in model.sensors], (size, 2)).T
    rest = np.where((low <= 0) & (high >= 0), 0, (low + high) / 2)
    swings = np.random.default_rng(0).uniform(low, high, (count, size)) - rest
    rows = (rest + swings * np.resize(AMPLITUDES, (count, 1))).astype(np.float32)
    if data is not None:
        known = data[model.accepts(data)]
        rows = np.concatenate([known[:: 1 + len(known) // (count // 2 + 1)], rows])[:count]
    return rows


def _differences(ours: Doubles, theirs: Doubles) -> Doubles:
    """Where both overflow, they agree. Where only one does, they are far apart."""
    with np.errstate(invalid="ignore"):
        differences = np.where(np.isfinite(ours) | np.isfinite(theirs), ours - theirs, 0)
    return np.where(np.isfinite(differences), differences, np.inf)


def _input_step(model: Model, rows: Floats) -> tuple[Doubles | float, bool]:
    """And whether it is a guess, since layers of floats come before the first rounding."""
    first = model.ops[0]
    if qparams := (
        first if isinstance(first, Quantize) else model.tensor_input.bindings[0]
    ).qparams:
        return qparams.scale, False
    return np.ptp(rows, axis=0).astype(np.float64) / STEPS, True


def _output_step(model: Model) -> float:
    last = model.ops[-1]
    qparams = (last if isinstance(last, Dequantize) else model.tensor_output.bindings[0]).qparams
    return qparams.scale if qparams else 0.0


def _failure(runtime: Runtime, how: str) -> CheckError | NotComparedError:
    if runtime.mishandles:
        return NotComparedError(f"{runtime.name} mishandles {runtime.mishandles}")
    return CheckError(
        f"The converted network does not agree with {runtime.name}: {how}. It is not used. "
        "Export it with other operators or settings, and report the file as a bug."
    )
