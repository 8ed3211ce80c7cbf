"""An anomaly model that learns what is normal at its own site. It stands in for the network.

Another site's readings may lie far outside training's, so it reads past the model's guards and
clamps. Only a stated limit, or a size that its integers cannot hold, makes a reading too far out.
"""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from kilonet.graph.adaptation import operating_points
from kilonet.graph.adaptation.examples import Examples
from kilonet.graph.adaptation.kind import Adaptation
from kilonet.graph.adaptation.operating_points import LARGEST, POINT, Mixture, Points, product
from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.events import UNKNOWN
from kilonet.graph.inputs import Readings
from kilonet.graph.integer import (
    INT16_ENDS,
    INT32_MAX,
    NO_READING,
    are_scales,
    round_range,
    round_readings,
)
from kilonet.graph.op import require
from kilonet.graph.ops.features import Features, IntegerFeatures
from kilonet.graph.ops.window import by_channel
from kilonet.graph.running import outputs_of
from kilonet.graph.sensor import LARGEST_READING
from kilonet.graph.serial import stored
from kilonet.graph.signal.features import family

if TYPE_CHECKING:
    from kilonet.graph.model import Model

IN_RANGE = -1  # an example's last value, or else the first sensor that is too far out
FURTHEST_SAMPLE = 1024  # times the reach of its guard


@dataclass(frozen=True, eq=False)
class AnomalyAdaptation(Adaptation, kind="anomalies"):
    chosen: tuple[int, ...] = stored("chosen")  # of a row's sensors, or of a window's features
    step_scales: tuple[float, ...] = stored("step_scales")  # a value is round(feature * scale)
    mixture: Mixture = stored("mixture")

    tasks = ("anomaly",)
    value_type = "int32_t"

    def check(self, model: "Model") -> None:
        self.mixture.check()
        require(len(self.chosen) == len(self.step_scales) == self.mixture.features)
        require(max(self.chosen) < len(model.network_inputs) and are_scales(self.step_scales))
        require(not model.has_history and (not model.window or model.as_float.find(Features)))
        if model.window:
            require(not model.window_op.strongest)
            # The C's loop over the bands has one scale.
            pairs = zip(
                unclamped_features(model, self.chosen).features, self.step_scales, strict=True
            )
            require(len({scale for each, scale in pairs if family(each.kind) == "bands"}) <= 1)

    def fresh(self, model: "Model") -> Points:
        return self.mixture.fresh()

    def busiest(self, model: "Model") -> Points:
        """Every place is taken by a point far from any example, so the next one merges two."""
        state = self.mixture.fresh()
        state.means[:], state.gains[:] = LARGEST, self.mixture.first_gains
        state.counts[:], state.threshold = operating_points.SETTLED, self.mixture.first_threshold
        state.seen, state.clock = 1, operating_points.FADE_EVERY - 1
        return state

    def value_count(self, model: "Model") -> int:
        return len(self.chosen) + 1

    def sensors(self, model: "Model") -> list[int]:
        """The one that each value comes from."""
        if model.window:
            return [model.feature_op.features[at].channel for at in self.chosen]
        return [model.positions[at] for at in self.chosen]

    def features(self, model: "Model") -> Features | IntegerFeatures:
        """The model's own op, with only the chosen features and no clamp."""
        own = unclamped_features(model, self.chosen)
        if not model.has_int_functions:
            return own
        return IntegerFeatures(own, tuple(model.input_scales), self.step_scales)

    def ends(self, model: "Model", in_integers: bool) -> list[tuple[Any, Any]]:
        """For each sensor, the least and the most that are not too far out."""
        if in_integers:
            widest = INT16_ENDS if model.window else (-INT32_MAX, INT32_MAX)
            return [
                tuple(np.clip(round_range(each.limit, scale, True), *widest).tolist())
                if each.limit
                else widest
                for each, scale in zip(model.sensors, model.input_scales, strict=True)
            ]
        ends = []
        for each in model.sensors:
            reach = FURTHEST_SAMPLE * float(each.reach) if model.window else np.inf
            wide = each.limit or (each.middle - reach, each.middle + reach)
            ends.append(tuple(np.clip(wide, -LARGEST_READING, LARGEST_READING).astype(np.float32)))
        return ends

    def multipliers(self, model: "Model") -> list[int]:
        """From the `_int` functions' rows to steps, with 16 binary places."""
        ratios = np.divide(self.step_scales, np.take(model.input_scales, self.sensors(model)))
        return list(map(round, np.clip(ratios * 2**16, 1, INT32_MAX).tolist()))

    def score_scale(self, model: "Model") -> int:
        return int(np.clip(round(self.scales(model)[0]), 1, LARGEST))

    def observe(self, model: "Model", x: Readings, as_integers: bool) -> Examples:
        read = self._read_windows if model.window else self._read_rows
        values = np.zeros((len(x), self.value_count(model)), np.int64)
        usable = np.zeros(len(x), bool)
        for at in range(0, len(x), model.rows_per_block):
            rows = slice(at, at + model.rows_per_block)
            block = np.asarray(x[rows], np.int64 if as_integers else np.float32)
            with np.errstate(all="ignore"):
                steps, is_far, usable[rows] = read(model, block, as_integers)
            values[rows, :-1] = steps.clip(-LARGEST, LARGEST)
            values[rows, -1] = np.where(is_far.any(axis=1), is_far.argmax(axis=1), IN_RANGE)
        return Examples(values, np.zeros((len(x), 1), np.int64), usable)

    def learn(
        self, model: "Model", state: Points, values: Integers, outputs: Integers, label: None
    ) -> tuple[Points, int]:
        if values[-1] != IN_RANGE:
            return state, UNKNOWN
        changed = deepcopy(state)
        return changed, self.mixture.learn(changed, values[:-1])

    def answer(
        self, model: "Model", state: Points, values: Integers, outputs: Integers
    ) -> tuple[Integers, Integers]:
        scores, culprits = np.zeros(len(values), np.int64), np.full(len(values), UNKNOWN)
        if found := self.mixture.answer(state, values[:, :-1]):
            scores = product(found[0], self.score_scale(model), POINT)
            culprits = np.take(self.sensors(model), found[1])
        is_far = values[:, -1] != IN_RANGE
        return np.where(is_far, LARGEST, scores)[:, None], np.where(is_far, values[:, -1], culprits)

    def _read_rows(self, model: "Model", x: Any, as_integers: bool) -> tuple[Integers, Mask, Mask]:
        """The steps, which sensors are too far out, and which rows are not broken."""
        sensors, (lows, highs) = self.sensors(model), np.array(self.ends(model, as_integers)).T
        if as_integers:
            steps, is_read = product(x[:, sensors], self.multipliers(model), 16), x != NO_READING
        else:
            steps, is_read = self._rounded(x[:, sensors]), np.isfinite(x)
        is_far = np.zeros(x.shape, bool)
        is_far[:, sensors] = ((x < lows) | (x > highs))[:, sensors] | (np.abs(steps) >= LARGEST)
        return steps, is_far, is_read[:, sensors].all(axis=1)

    def _read_windows(
        self, model: "Model", x: Any, as_integers: bool
    ) -> tuple[Integers, Mask, Mask]:
        op, in_integers = self.features(model), model.has_int_functions
        is_guarded = np.array([each.guarded for each in model.sensors])
        is_read = np.isfinite(x) if in_integers else np.abs(x) <= np.float32(LARGEST_READING)
        readings, is_beyond = x, np.zeros(len(x), bool)
        if in_integers and not as_integers:
            x = round_readings(x, np.array(model.input_scales, np.float32)) * is_guarded
            is_beyond = (x != x.clip(*INT16_ENDS)).any(axis=(1, 2))
        lows, highs = np.array(self.ends(model, in_integers)).T
        is_far = ((x < lows) | (x > highs)).any(axis=1) & is_guarded
        if is_beyond.any():  # the C then looks no further, and blames as the plain model does
            furthest = model.head.explain(outputs_of(model, readings[is_beyond]))
            is_far[is_beyond] = furthest[:, None] == np.arange(len(is_guarded))
        is_stuck = model.window_op.is_stuck(by_channel(x)) & ~is_beyond
        features = op.apply(x)[0][1]
        steps = features if in_integers else self._rounded(features)
        return steps, is_far, (is_read | ~is_guarded).all(axis=(1, 2)) & ~is_stuck

    def _rounded(self, features: Floats) -> Integers:
        return round_readings(features, np.array(self.step_scales, np.float32))


def unclamped_features(model: "Model", chosen: tuple[int, ...]) -> Features:
    return replace(model.as_float.find(Features)[0].keeping(chosen), clamps=False)
