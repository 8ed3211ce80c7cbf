"""Hold a converted network to the answers of the tool that it came from.

A model of rows is held to a tolerance for each output. One in an arena may round to 8 bits in
every layer, so it is held to how far rounding moves the runtime's own answers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device.interfaces.row_probes import edge_rows
from kilonet.errors import CheckError
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.fixed_point import QuantParams
from kilonet.graph.heads import Shares, probabilities_of
from kilonet.graph.ops.quantize import Dequantize
from kilonet.graph.ops.trees import Trees
from kilonet.importers.arena import first_rounded
from kilonet.importers.runtimes import Compared
from kilonet.importers.runtimes.rounding import MARGIN, STEPS, Noise, rounding_noise
from kilonet.importers.runtimes.worker import NotComparedError

PROBES, MOST_ROWS = 64, 256
SHARE_OF_SPREAD, SHARE_OF_SIZE = 2e-4, 2e-6  # what float32 sums in another order may differ by
SIGMOID_TIE = 1e-6  # a runtime's sigmoid may be off by this, however small it is
SMALLEST_TOTAL = 1e-3  # a smaller sum of such sigmoids is too rough to divide by
COMPARED_WORK, FEWEST_COMPARED, MOST_COMPARED = 30_000_000, 4, 64
# Inputs that fill their range can saturate every answer, which would hide a misreading.
AMPLITUDES = (1, 1 / 4, 1 / 2, 1 / 16)
FLOAT_SHARE = 2e-4  # of the outputs' size: what sums in another order may differ by
FLOAT_STEPS = 4  # of an input's last bit, to see how far float32's rounding reaches
FOR_ROWS = "Give plain dense layers or trees, or train one with kilonet."
FOR_TENSORS = "Export it with other operators or settings, and report the file as a bug."


def comparison_rows(model: Model, data: Floats | None) -> Floats:
    """Probes across the inputs' ranges and at any thresholds, then an even sample of the data."""
    low, high = np.array([(sensor.low, sensor.high) for sensor in model.sensors]).T
    rows = np.random.default_rng(0).uniform(low, high, (PROBES, len(low))).astype(np.float32)
    edges = edge_rows(model, MOST_ROWS)
    rows = np.concatenate([rows, edges[model.accepts(edges)]])
    if data is None:
        return rows
    known = data[model.accepts(data) & np.isfinite(data).all(axis=1)]
    return np.concatenate([rows, _evenly(known, MOST_ROWS)])


def _evenly(rows: Floats, most: int) -> Floats:
    return rows[:: 1 + len(rows) // most]


def _failure(tool: str, how: str, remedy: str, what: str = "model") -> CheckError:
    return CheckError(
        f"The converted {what} does not agree with {tool}: {how}. It is not used. {remedy}"
    )


def _sigmoid(logits: Doubles) -> Doubles:
    return np.exp(-np.logaddexp(0, -logits))


class Comparison:
    """Each method raises CheckError unless the model gives those answers for the rows."""

    def __init__(self, model: Model, rows: Floats, tool: str) -> None:
        self.model, self.tool = model, tool
        self.outputs = model.forward_unguarded(rows).astype(np.float64)
        self.tolerance = self._of_trees() if model.find(Trees) else self._of_layers(rows)
        self.allowance = 0.0  # more, for a tool that rounds to 8 bits
        self.largest_difference = 0.0

    def _of_layers(self, rows: Floats) -> Doubles:
        # The other tool may scale a reading before it subtracts, and so lose its last bit.
        model = self.model
        signs = np.random.default_rng(0).choice(np.array([-4, 4], np.float32), rows.shape)
        nudged = model.forward_unguarded(rows + signs * np.spacing(rows))
        return (
            SHARE_OF_SPREAD * np.ptp(self.outputs, axis=0)
            + SHARE_OF_SIZE * np.abs(self.outputs).max(axis=None if model.classes else 0)
            + np.abs(nudged - self.outputs).max(axis=0)
            + 1e-7 * np.abs(model.layers[-1].weights).sum(axis=0)
        )

    def _of_trees(self) -> Doubles:
        """Every path must be the same. Only the sum may round, once for each tree."""
        (trees,), largest = self.model.find(Trees), self.model.output_spec.largest
        assert largest is not None
        return (
            SHARE_OF_SIZE * largest + len(trees.forest.sizes) * (2.0**-24 * largest + 1)
        ) / trees.scales

    @property
    def result(self) -> Compared:
        return Compared(len(self.outputs), self.largest_difference, self.tool)

    def values(self, theirs: NDArray[Any]) -> None:
        self._hold("outputs", self.outputs, theirs, self.tolerance)

    def probabilities(self, theirs: NDArray[Any]) -> None:
        """One column is the second class's."""
        ours = self.outputs.astype(np.float32)
        ours = ours if isinstance(self.model.head, Shares) else probabilities_of(ours)
        ours = ours[:, -theirs.shape[1] :]
        self._hold("probabilities", ours, theirs, self.tolerance.max() + 1e-6)

    def scores(self, theirs: NDArray[Any]) -> None:
        """A score for each class. A single logit s stands for -s and s."""
        ours = self.outputs * [-1, 1] if self.model.outputs == 1 else self.outputs
        self._hold("scores", ours, theirs, self.tolerance)

    def sigmoids(self, theirs: NDArray[Any]) -> None:
        self._hold("probabilities", _sigmoid(self.outputs), theirs, self.tolerance.max() + 1e-6)

    def shares(self, theirs: NDArray[Any]) -> None:
        """Each logit's sigmoid, divided by the row's sum of them."""
        totals = _sigmoid(self.outputs).sum(axis=1, keepdims=True)
        if (rows := totals[:, 0] > SMALLEST_TOTAL).any():
            tolerance = self.tolerance.max() + SIGMOID_TIE * self.model.outputs / totals[rows]
            ours = probabilities_of(self.outputs[rows].astype(np.float32), one_vs_rest=True)
            self._hold("probabilities", ours, theirs[rows], tolerance)

    def classes(self, theirs: NDArray[Any], by_sigmoids: bool = False) -> None:
        """Class indices. Where logits tie to within the tolerance, either will do.

        So it will where the other tool chooses `by_sigmoids`, and they have saturated alike.
        """
        logits = self.outputs
        if self.model.outputs == 1:
            logits = np.column_stack([0 * logits, logits])
        best, chosen = logits.max(axis=1), logits[np.arange(len(logits)), theirs]
        behind = best - chosen
        if by_sigmoids:
            behind[_sigmoid(best) - _sigmoid(chosen) < SIGMOID_TIE] = 0
        if wrong := int((behind > 2 * self.tolerance.max()).sum()):
            raise _failure(
                self.tool, f"its class differs on {wrong} of {len(logits)} rows", FOR_ROWS
            )

    def _hold(self, what: str, ours: NDArray[Any], theirs: NDArray[Any], tolerance: Any) -> None:
        differences = np.abs(ours - theirs)
        if not (differences <= tolerance + self.allowance).all():
            raise _failure(
                self.tool, f"its {what} differ by up to {differences.max():.3g}", FOR_ROWS
            )
        self.largest_difference = max(self.largest_difference, float(differences.max()))


@dataclass(frozen=True)
class Runtime:
    name: str
    # Its ways to run the file. Each takes flat inputs and gives flat outputs, as real numbers.
    modes: Sequence[Callable[[Floats], Doubles]]
    rounds_otherwise: bool  # whether it may round an 8-bit tensor to another step than kilonet
    mishandles: str = ""  # what the file has that it may get wrong, so a difference says nothing

    def failure(self, how: str) -> CheckError | NotComparedError:
        if self.mishandles:
            return NotComparedError(f"{self.name} mishandles {self.mishandles}")
        return _failure(self.name, how, FOR_TENSORS, "network")


@dataclass(frozen=True)
class Part:
    """The network up to one tensor, such as the logits: a softmax can hide a misreading."""

    model: Model
    tensor: int | str  # the file's number or name for it
    qparams: QuantParams | None = None  # of that tensor, where the runtime gives its integers


def compare_tensors(
    runtime_of: Callable[[Model, Part | None], Runtime],
    parts: Sequence[Part],
    model: Model,
    data: Floats | None,
    ending: Callable[[Doubles], Doubles] = np.asarray,
) -> Compared:
    """Raises CheckError unless they agree. `ending` is what the file does after the model."""
    for part in parts:
        shorter = replace(part.model, input=model.input)
        _hold_tensor(shorter, data, runtime_of(shorter, part), np.asarray)
    return _hold_tensor(model, data, runtime_of(model, None), ending)


def _hold_tensor(
    model: Model, data: Floats | None, runtime: Runtime, ending: Callable[[Doubles], Doubles]
) -> Compared:
    rows = _tensor_rows(model, data)
    ours = ending(model.forward_unguarded(rows).astype(np.float64))
    answers = [run(rows) for run in runtime.modes]
    if answers[0].shape != ours.shape:
        raise runtime.failure(f"it has {ours.shape[1]} outputs, not {answers[0].shape[1]}")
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
        raise runtime.failure(f"its outputs differ by up to {found.largest:.3g}")
    return Compared(len(rows), found.largest, runtime.name, noise.remark)


def _tensor_rows(model: Model, data: Floats | None) -> Floats:
    """Up to half of them are the data's."""
    work = max(model.cost.operations, *(spec.size for spec in model.specs.values()))
    count = int(np.clip(COMPARED_WORK // work, FEWEST_COMPARED, MOST_COMPARED))
    size = model.input.size
    low, high = model.tensor_input.by_value([(each.low, each.high) for each in model.sensors]).T
    rest = np.where((low <= 0) & (high >= 0), 0, (low + high) / 2)
    swings = np.random.default_rng(0).uniform(low, high, (count, size)) - rest
    rows = (rest + swings * np.resize(AMPLITUDES, (count, 1))).astype(np.float32)
    if data is not None:
        known = data[model.accepts(data)]
        rows = np.concatenate([_evenly(known, count // 2 + 1), rows])[:count]
    return rows


def _differences(ours: Doubles, theirs: Doubles) -> Doubles:
    """Where both overflow, they agree. Where only one does, they are far apart."""
    with np.errstate(invalid="ignore"):
        differences = np.where(np.isfinite(ours) | np.isfinite(theirs), ours - theirs, 0)
    return np.where(np.isfinite(differences), differences, np.inf)


def _input_step(model: Model, rows: Floats) -> tuple[Doubles, bool]:
    """And whether it is a guess, since layers of floats come before the first rounding."""
    steps = [each.qparams.scale for each in first_rounded(model) if each.qparams]
    if len(steps) == len(model.graph.inputs):
        return model.tensor_input.by_value(steps), False
    return np.ptp(rows, axis=0).astype(np.float64) / STEPS, True


def _output_step(model: Model) -> float:
    """The largest, of several outputs."""
    rounded = {n.output: n.op.qparams for n in model.graph.nodes if isinstance(n.op, Dequantize)}
    pairs = zip(model.graph.outputs, model.tensor_output.bindings, strict=True)
    qparams = (rounded.get(name, binding.qparams) for name, binding in pairs)
    return max((each.scale for each in qparams if each), default=0.0)
