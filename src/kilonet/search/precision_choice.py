"""Which precision a trained model gets where none was asked for. The one rule for every learner.

On a chip with an FPU nobody needs int8, so it must earn its place: it is taken only if it is
clearly cheaper, and as good as float32 both on the training rows and on others that the field may
bring. The test rows play no part.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kilonet.device.fit import PartTooSmallError
from kilonet.errors import CheckError, InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.indices import evenly_spread
from kilonet.graph.ops.conv import Filters
from kilonet.graph.ops.trees import Trees
from kilonet.passes.quantize import with_integer_features
from kilonet.results.record import PrecisionReason, Quantization
from kilonet.search.budget import Goal
from kilonet.search.detector_precision import changed_events
from kilonet.search.precision import Judge, windows_judge

Quantizer = Callable[[Model], tuple[Model, Quantization]]  # raises CheckError if int8 does damage

# Clearly cheaper. A dense weight saves only about one cycle, so flash decides.
BYTES_SAVED = 2.2  # of its 4, as measured with the tables that int8 adds
LEAST_BYTES_SAVED = 6144  # a tenth of the flash of a small part with an FPU
MOST_FLASH, MOST_TIME = 0.75, 1.05  # of float32's
INPUT_WORK = 8  # the weights whose saving pays for rounding one input
PLAIN_MAJORITY = 2  # times all other work: so many weights decide the cost

# As good. A loss is a share of the answers, or of the RMSE.
DENSE_SHARE = 0.2  # of the loss that --precision int8 allows. Convolutions gain far more.
CONVOLUTIONS_LOSS = 0.005  # of the answers
CHANCE_ANSWERS, MOST_BY_CHANCE = 2, 0.02  # near a boundary, any rounding loses a few
FIELD_GAINS = (0.25, 1.5)  # of the readings' swing: a quiet source, and one beyond the training's
FIELD_ROWS = 100
MOST_FIELD_LOSS = 0.05  # of the answers or events, or of the outputs' deviation


@dataclass(frozen=True)
class Choice:
    precision: str
    reason: PrecisionReason | None  # None if it was asked for


@dataclass(frozen=True, eq=False)
class Precisions:
    """A float model and its int8 form, which is made only if it is needed."""

    plain: Model  # takes the goal's features, if there are any
    goal: Goal
    rows: Floats  # of training
    quantize: Quantizer

    @cached_property
    def int8(self) -> tuple[Model, Quantization] | CheckError:
        try:
            return self.quantize(self.plain)
        except CheckError as damage:
            return damage

    def choices(self) -> list[Choice]:
        """The best first, and then any other that a budget may call for."""
        goal = self.goal
        if goal.precision:
            return [Choice(goal.precision, None)]
        if not goal.target.has_fpu:  # which trees do not need at float32 either
            stands_in = self.plain.find(Trees) and isinstance(self.int8, CheckError)
            return [Choice("float32", "loses") if stands_in else Choice("int8", "no-fpu")]
        objection = self._objection()
        best = Choice("float32", objection) if objection else Choice("int8", "cheaper")
        kept = goal.kept_precision
        if kept == "float32" or (kept == "int8" and not isinstance(self.int8, CheckError)):
            return [best] * (best.precision == kept) + [Choice(kept, "kept")]
        others = ["int8"] if objection else ["float32", "int8"]  # the last by its `_int` functions
        return [best, *(Choice(each, "budget") for each in others if goal.budget)]

    def _objection(self) -> PrecisionReason | None:
        """Against int8. What costs least to find out comes first."""
        plain = self.goal.whole(self.plain)
        if plain.task == "anomaly":  # faults lie beyond all that could calibrate or judge it
            return "anomalies"
        if (is_cheaper := plainly_cheaper(plain)) is False:
            return "saves-little"
        try:
            made = self.int8
        except InputError:  # too few rows to judge by
            return "loses"
        if isinstance(made, CheckError) or not self._is_as_good(*made):
            return "loses"
        return None if is_cheaper or self._measures_cheaper(made[0]) else "saves-little"

    def _is_as_good(self, network: Model, made: Quantization) -> bool:
        model = with_integer_features(self.goal.whole(network))
        if model.window and not model.has_int_functions:
            return False
        judged, x, loss, count = network, self.rows, made.loss, made.rows
        if model.window and self.goal.windows:  # `made` knows nothing of the integer features
            judge = windows_judge(model, *self.goal.windows)
            judged, x, loss, count = model, judge.x, judge.loss(model), len(judge.x)
        allowed = CONVOLUTIONS_LOSS if model.classes else made.allowed
        allowed *= 1 if model.as_float.find(Filters) else DENSE_SHARE
        if model.classes:
            allowed = max(allowed, min(CHANCE_ANSWERS / max(count, 1), MOST_BY_CHANCE))
        if loss > allowed and not np.isclose(loss, allowed):
            return False
        return field_loss(judged, x) <= MOST_FIELD_LOSS

    def _measures_cheaper(self, network: Model) -> bool:
        """Through the float functions, which are what firmware on such a chip calls."""
        costs = []
        for each in (self.plain, network):
            try:
                found = self.goal.measure(each, self.goal.optimizations[0], self.rows, True)
            except PartTooSmallError:
                return each is self.plain
            time = found.cycles_per_second or found.cycles or found.instructions
            if not (time and found.flash_bytes):  # nothing is measured on this chip
                return False
            costs.append((found.flash_bytes, time))
        (flash, time), (int8_flash, int8_time) = costs
        is_smaller = int8_flash <= min(MOST_FLASH * flash, flash - LEAST_BYTES_SAVED)
        return is_smaller and int8_time <= MOST_TIME * time


def plainly_cheaper(model: Model) -> bool | None:
    """Whether int8 is clearly cheaper for this whole float model. None if only a build can tell.

    Convolutions take about half of the cycles and of the RAM. Trees cost the same at either
    precision. Integer features, and the rounding of inputs, are slower than floats.
    """
    if model.find(Filters):
        return True
    cost = model.cost
    if model.find(Trees) or BYTES_SAVED * cost.weights < LEAST_BYTES_SAVED:
        return False
    other_work = cost.operations - cost.weights + INPUT_WORK * model.widths[0]
    return True if cost.weights >= PLAIN_MAJORITY * other_work else None


def field_loss(model: Model, x: Floats) -> float:
    """What an int8 model loses beside its float form, on fainter and stronger copies of `x`.

    Its ranges were set by the training rows, so those cannot show where they are too coarse or end.
    """
    if model.task == "detect":
        return changed_events(model, [_scaled(model, x, gain) for gain in FIELD_GAINS])
    plain, x = model.as_float, x[evenly_spread(len(x), FIELD_ROWS)]
    y = np.tile(plain.classify(x), len(FIELD_GAINS)) if model.classes else None
    judge = Judge(plain, np.concatenate([_scaled(model, x, gain) for gain in FIELD_GAINS]), y)
    return judge.loss(model) if len(judge.x) else 0


def _scaled(model: Model, x: Floats, gain: float) -> Floats:
    """About the mean of each window, or else of all rows, as far as the guard allows."""
    middle = x.mean(axis=-2, keepdims=True)
    x = (middle + gain * (x - middle)).clip(*np.transpose(model.accepted))
    return np.where([sensor.whole for sensor in model.sensors], x.round(), x).astype(np.float32)
