"""Make an int8 model that has lost next to nothing, repairing it if need be, or refuse."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.data.examples import Examples
from kilonet.errors import CheckError, InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.extractor import split
from kilonet.graph.indices import evenly_spread
from kilonet.graph.inputs import Readings
from kilonet.graph.integer import round_readings
from kilonet.graph.ops.centre import GAIN_BITS, IntegerCentre
from kilonet.learn.contrast import Contrast
from kilonet.passes.quantize import (
    FREE_SCALES,
    Scales,
    affine_forms,
    quantize,
    with_integer_features,
)
from kilonet.results.record import Quantization
from kilonet.search.detector_precision import Recordings, detector_to_int8

MOST_ACCURACY_LOST = 0.005
MOST_RMSE_GAINED = 0.02
LEAST_RMSE = 0.002  # in deviations: a tree may have none at all on the rows that it learnt
MOST_ROWS = 20_000
WORK = 3e8  # weights x rows, at most
MOST_WINDOWS = 2000
FEATURES_ALLOWANCE = 2  # times what the network alone may lose: 1 point, or 4 % of RMSE
FEWEST_ROWS = 3
FEWEST_TENSOR_ROWS = 10  # they set the range of every layer
ENOUGH_ROWS = 500  # judged even for the largest network: fewer cannot show half a point
CLEARLY_BETTER = 0.75  # of a constant answer's error
SHAKY = 0.6  # of the allowed loss, where only trained-on rows can judge
FEWEST_FAULTS = 1000  # made-up rows that show an anomaly model's range beyond the healthy rows
COARSE = 0.02  # one input step, over the strongest input's deviation, that is worth naming
FEWEST_STEPS = 1000  # across a reading's range, for its rounding to be surely harmless


class Judge:
    """Compares a candidate with the float model on some rows, by their answers if known."""

    def __init__(self, model: Model, x: Floats, y: NDArray[Any] | None) -> None:
        most = int(np.clip(WORK / max(model.cost.operations, 1), ENOUGH_ROWS, MOST_ROWS))
        rows = np.flatnonzero(model.accepts(x))
        if len(rows) > most:
            rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        self.x, self.classify = x[rows], bool(model.classes)
        self.outputs = model.forward(self.x).astype(np.float64)
        own = self.own = model.classify(self.x) if self.classify else self.outputs
        self.labelled, self.y = y is not None, own if y is None else y[rows]
        self.before = self._error(own) if len(rows) else 0
        self.least = LEAST_RMSE * self.y.std(axis=0) + 1e-30 if len(rows) else 0

    def _error(self, answers: NDArray[Any]) -> Any:
        if self.classify:
            return np.mean(answers != self.y)
        return np.sqrt(np.mean((answers - self.y) ** 2, axis=0))

    def loss(self, candidate: Model) -> float:
        """As the `_int` functions see the rows, which is never more finely than the float ones."""
        x, at = self.x.copy(), candidate.positions
        if candidate.has_int_functions and candidate.integer_range_check.keeps_fractions:
            scales = np.array(candidate.input_scales)[at]
            x[:, at] = round_readings(x[:, at], scales.astype(np.float32)) / scales
        if self.classify:
            return float(self._error(candidate.classify(x)) - self.before)
        after = self._error(np.nan_to_num(candidate.forward(x).astype(np.float64)))
        if self.labelled:
            return float(np.max((after - self.before) / np.maximum(self.before, self.least)))
        deviations = np.maximum(self.outputs.std(axis=0), 1e-3 * np.abs(self.outputs).max() + 1e-30)
        return float(np.sqrt(np.mean((after / deviations) ** 2)))

    def flips(self, candidate: Model) -> float:
        """The share of answers that change, for better or worse."""
        return float(np.mean(candidate.classify(self.x) != self.own))

    def drift(self, candidate: Model) -> float:
        """A smooth measure of the same, to choose among repairs."""
        return float(np.nanmean((candidate.forward(self.x) - self.outputs) ** 2))

    def check_rows(self, fewest: int = FEWEST_ROWS) -> None:
        if len(self.x) < fewest:
            raise InputError(
                f"int8 is calibrated on rows, and only {len(self.x)} pass the model's guard. "
                "Give a log like the one that it was trained on."
            )

    @property
    def fits_the_answers(self) -> bool:
        """Whether the float model is clearly better than a constant."""
        constant = np.bincount(self.y).argmax() if self.classify else self.y.mean(axis=0)
        return bool(np.all(self.before < CLEARLY_BETTER * self._error(np.asarray(constant))))

    @property
    def allowed(self) -> float:
        return MOST_ACCURACY_LOST if self.classify else MOST_RMSE_GAINED

    @property
    def measure(self) -> str:
        if self.classify:
            return "accuracy" if self.labelled else "agreement with float32"
        return "RMSE" if self.labelled else "the outputs' deviation"

    def passed(self, loss: float, wide: Sequence[int] = ()) -> Quantization:
        numbers = sorted(index + 1 for index in wide)
        return Quantization(self.measure, loss, self.allowed, len(self.x), numbers)

    def complaint(self, loss: float) -> str:
        return (
            f"As int8 the model is {loss:.1%} worse in {self.measure}, past the "
            f"{self.allowed:.1%} allowed"
        )


def to_int8(
    model: Model,
    x: Readings | Recordings,
    y: NDArray[Any] | None = None,
    validation: Sequence[Examples] = (),
    kept: Scales = FREE_SCALES,
) -> tuple[Model, Quantization]:
    """`x` calibrates. The loss is judged on it, and on each set of validation rows.

    Scales that cannot be `kept` without damage are given up: first the outputs', then the inputs'
    that are coarser than the column needs.

    A detector takes its samples in order, several such recordings, or LabelledRuns.
    """
    if model.task == "detect":
        return detector_to_int8(model, x if isinstance(x, Sequence) else [x[:]], kept)
    assert not isinstance(x, Sequence)
    if model.in_arena:
        return _best_calibrated(model, x[:], y)
    extractor, network = split(model)
    if extractor:
        network, quantization = to_int8(network, extractor.features(x), y)
        whole = replace(extractor.feeding(network), head=model.head)
        return in_integers(whole, x, y, kept), quantization
    x = x[:]
    fine_enough = {
        sensor.name: scale
        for sensor in model.sensors
        if (scale := kept.inputs.get(sensor.name, 0))
        if sensor.whole or not sensor.used or scale * sensor.span >= FEWEST_STEPS
    }
    for scales in (
        kept,
        Scales(kept.inputs),
        Scales(fine_enough, kept.outputs),
        Scales(fine_enough),
    ):
        if scales != FREE_SCALES:
            with suppress(CheckError):
                return _undamaged(model, x, y, validation, scales)
    return _undamaged(model, x, y, validation, FREE_SCALES)


def in_integers(model: Model, windows: Readings, y: NDArray[Any] | None, kept: Scales) -> Model:
    """An int8 model of windows gets integer features, unless that would spoil its answers."""
    if (whole := with_integer_features(model, kept)) is model:
        return model
    judge = windows_judge(model, windows, y)
    return (
        whole
        if not len(judge.x) or judge.loss(whole) <= FEATURES_ALLOWANCE * judge.allowed
        else model
    )


def windows_judge(model: Model, windows: Readings, y: NDArray[Any] | None) -> Judge:
    count = int(np.clip(WORK / model.cost.operations, ENOUGH_ROWS, MOST_WINDOWS))
    rows = evenly_spread(len(windows), count)
    answers = None if y is None or model.task == "anomaly" else y[rows]
    return Judge(model.as_float, windows[rows], answers)


def _undamaged(
    model: Model, x: Floats, y: NDArray[Any] | None, validation: Sequence[Examples], kept: Scales
) -> tuple[Model, Quantization]:
    if model.task == "anomaly":
        x, y = _with_made_up_faults(model, x), None
    main = Judge(model, x, y)
    main.check_rows()
    judges, allowed = (
        [main, *(Judge(model, each.x, each.y) for each in validation if each)],
        main.allowed,
    )
    calibration = main.x
    wide: list[int] = []
    candidate = quantize(model, calibration, (), kept)
    while True:
        loss = max(judge.loss(candidate) for judge in judges if len(judge.x))
        narrow = [index for index in range(len(model.layers)) if index not in wide]
        # Rows that were trained on lie further from the boundaries than new ones will.
        shaky = main.classify and len(judges) == 1 and main.flips(candidate) > SHAKY * allowed
        if loss <= allowed and not (shaky and narrow and main.labelled):
            break
        if not narrow:
            blame = _blame(candidate, calibration, wide[0])
            raise CheckError(f"{main.complaint(loss)}, even with more bits. {blame}")
        repairs = {index: quantize(model, calibration, [*wide, index], kept) for index in narrow}
        wide.append(min(repairs, key=lambda index: main.drift(repairs[index])))
        candidate = repairs[wide[-1]]
    return candidate, main.passed(loss, wide)


def _best_calibrated(model: Model, x: Floats, y: NDArray[Any] | None) -> tuple[Model, Quantization]:
    """Of a tensor model's int8 forms, the nearest to the floats that is within the limit."""
    judge = Judge(model, x, y)
    judge.check_rows(FEWEST_TENSOR_ROWS)
    if y is not None and not judge.fits_the_answers:  # then int8 would have nothing to lose
        judge = Judge(model, x, None)
    losses = []
    for candidate in sorted(affine_forms(model, judge.x), key=judge.drift):
        losses.append(judge.loss(candidate))
        if losses[-1] <= judge.allowed:
            return candidate, judge.passed(losses[-1])
    if model.image:
        raise CheckError(f"{judge.complaint(min(losses))}. Use --precision float32.")
    advice = " Without answers that fit it, every changed one counts as lost, so give --target."
    raise CheckError(
        f"{judge.complaint(min(losses))}.{'' if judge.labelled else advice} Keep it as float32, "
        "or train it with quantisation in your own tool and import that file."
    )


def _with_made_up_faults(model: Model, x: Floats) -> Floats:
    """An anomaly model must also keep its answers on faults, of which the log may have none."""
    healthy = x[model.classify(x) == 0][:: 1 + len(x) // MOST_ROWS]
    if len(healthy) < FEWEST_ROWS:
        return x
    offsets, spans, reach = np.array([(s.offset, s.span, s.reach) for s in model.sensors]).T
    scales = np.maximum(healthy.std(axis=0), spans / 100)
    blame = np.zeros(len(offsets), np.int64)
    contrast = Contrast.of((healthy - offsets) / scales, 0.99 * reach / scales, blame, 2)
    faults, _ = contrast.faults(max(len(healthy), FEWEST_FAULTS), np.random.default_rng(0))
    readings = faults * scales + offsets
    readings = np.where([sensor.whole for sensor in model.sensors], readings.round(), readings)
    return np.concatenate([healthy, readings]).astype(np.float32)


def _blame(model: Model, x: Floats, worst_layer: int) -> str:
    if not model.find(IntegerCentre):
        return "Use --precision float32, which runs on any chip."
    scales, x = np.array(model.input_scales)[model.positions], model.network_rows(x)
    steps = 2**GAIN_BITS / np.maximum(model.find(IntegerCentre)[0].multipliers, 1) / scales
    effects = np.linalg.norm(model.layers[0].weights.astype(np.float64), axis=1)
    coarseness = steps * effects / max((x.std(axis=0) * effects).max(), 1e-30)
    if coarseness.max() > COARSE:
        return (
            f"The column {model.network_inputs[coarseness.argmax()].name} is at fault: 16 bits "
            "across all that its guard accepts are too coarse for the range in use. "
            "Give it a narrower --limit, or use --precision float32."
        )
    return (
        f"Layer {worst_layer + 1} loses the most. Use --precision float32, which runs on any chip."
    )
