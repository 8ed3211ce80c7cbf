"""Narrow the guard of trees that answer with numbers.

Past the end of an input's range their answer stays flat, while the truth goes on. So the guard
stops where the trend inside the range would have moved the answer by more than a little.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from kilonet.graph import Model, Sensor
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.indices import evenly_spread
from kilonet.graph.ops.trees import Trees

TOLERATED = 0.05  # of the range of the answers: what a flat answer may miss at the guard's edge
UNSEEN_ROWS = 2  # the true end of a range lies about one row's share past the last reading
PARTS = 4  # of a range. The steepest gives the trend, so that a curve cannot cancel itself.
MOST_ROWS = 200


def tree_sensors(model: Model, x: Floats, stated: Collection[str]) -> tuple[Sensor, ...]:
    """The sensors of a float model of rows. Those that are `stated` have the user's own limit."""
    if model.task != "regress" or not (found := model.find(Trees)):
        return model.sensors
    trees, sensors = found[0], list(model.sensors)
    rows = x[evenly_spread(len(x), MOST_ROWS)]
    for column, at in enumerate(model.positions):
        sensor, cuts = sensors[at], trees.thresholds[trees.forest.features == column]
        if sensor.name in stated or sensor.margin is None or not (slope := _slope(model, rows, at)):
            continue
        # Imported trees may have learnt from a wider range than these rows cover.
        learnt = max(sensor.low - cuts.min(), cuts.max() - sensor.high, 0) / sensor.span
        margin = TOLERATED / min(slope, 1) + UNSEEN_ROWS / len(x) + float(learnt)
        sensors[at] = _narrowed(sensor, round(margin, 3))
    return tuple(sensors)


def _slope(model: Model, rows: Floats, at: int) -> float:
    """How far one span of the input moves an answer, in ranges of that answer."""
    sensor, swept = model.sensors[at], np.tile(rows, (PARTS + 1, 1, 1))
    swept[..., at] = np.linspace(sensor.low, sensor.high, PARTS + 1)[:, None]
    flat = model.forward_unguarded(swept.reshape(-1, rows.shape[1]))
    y: Doubles = flat.astype(np.float64).reshape(PARTS + 1, len(rows), -1)
    moves = np.abs(np.diff(y, axis=0)).mean(axis=1) / np.maximum(np.ptp(y, axis=(0, 1)), 1e-30)
    return PARTS * float(moves.max())


def _narrowed(sensor: Sensor, margin: float) -> Sensor:
    """A limit that keeps an error code out must narrow too."""
    assert sensor.margin is not None
    narrow = replace(sensor, margin=min(margin, sensor.margin), limit=None)
    if not sensor.limit:
        return narrow
    low, high = np.clip(narrow.exact_ends, *sensor.limit).tolist()
    return replace(narrow, limit=(low, high))
