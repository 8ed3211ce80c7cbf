"""What each sensor's normal range is, and how far past it a reading still gets an answer."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from kilonet.graph import Sensor
from kilonet.options import Limits

# Whose guard it is. That of "rows" has a margin that training's own drift decides. "peaks" is for
# the samples of windows and for their features, whose tails are long. "wide" is for where something
# else deals with a far value: an anomaly score, or a clamp.
Guarding = Literal["rows", "peaks", "wide"]

LEAST_MARGIN = 1 / 3  # spans: a fresh log of a steady process stays well within this
MOST_MARGIN = 0.75  # under one span, so that twice the largest of a positive reading is refused
PARTS = 5  # of a log, as in cross-validation
# A reading that moved by only a few steps of its resolution may well take the next step.
NEXT_STEP = 1.25  # steps past each end
FINEST_SETTING = 0.1  # of the reading: a larger step is that of a switch, a gear or a setting

_FIRST_ROWS = 50  # a fraction among them spares testing the whole column
_ROWS_JOINED = 64  # into one long row, for speed
_FEWEST_ROWS_TO_JOIN = 1000  # a shorter table is quick as it is


def measure_sensors(
    x: NDArray[np.float32],
    names: Sequence[str],
    units: Sequence[str],
    limits: Limits,
    always_guarded: bool = True,
    guarding: Guarding = "wide",
) -> tuple[Sensor, ...]:
    means = x.mean(axis=0, dtype=np.float64).astype(np.float32)
    low, high = column_ends(x)
    whole = np.asarray((x[:_FIRST_ROWS] % 1 == 0).all(axis=0))
    whole[whole] = (x[:, whole] == np.rint(x[:, whole])).all(axis=0)
    margins = _margins(x, guarding)
    return tuple(
        Sensor(
            name,
            units[i],
            float(low[i]),
            float(high[i]),
            float(means[i]),
            limits.get(name),
            bool(whole[i]),
            margins[i] if low[i] < high[i] else None,  # a constant has no effect on the answer
            always_guarded=always_guarded,
        )
        for i, name in enumerate(names)
    )


def guarding_of(task: str, is_windowed: bool) -> Guarding:
    """For the readings of a log."""
    return "wide" if task == "anomaly" else "peaks" if is_windowed else "rows"


def _margins(x: NDArray[np.float32], guarding: Guarding) -> list[float | None]:
    if guarding == "wide":
        return [None] * x.shape[1]
    margins = np.full(x.shape[1], MOST_MARGIN)
    if guarding == "rows" and len(x) >= PARTS:
        margins = np.minimum(LEAST_MARGIN + _drift(x), margins)
    return list(np.maximum(margins, NEXT_STEP * _resolution(x)).round(3).tolist())


def _resolution(x: NDArray[np.float32]) -> NDArray[np.float64]:
    """(columns,) the least step between values, in spans. 0 where that cannot matter."""
    low, high = np.array(column_ends(x), np.float64)
    spans, coarsest = high - low, FINEST_SETTING * np.maximum(low, -high)
    steps = np.zeros(len(spans))
    for at in np.flatnonzero((spans > 0) & (LEAST_MARGIN * spans < NEXT_STEP * coarsest)):
        step = np.diff(np.unique(x[:, at])).min()
        steps[at] = step / spans[at] if step <= coarsest[at] else 0
    return steps


def _drift(x: NDArray[np.float32]) -> NDArray[np.float64]:
    """(columns,) how far one part of the log lies outside the others, at most, in their spans.

    The next log may well go as far again. Seasons show here, as do long tails and short logs.
    """
    ends = np.array([column_ends(part) for part in np.array_split(x, PARTS)], np.float64)
    drift = np.zeros(x.shape[1])
    for at, (low, high) in enumerate(ends):
        others = np.delete(ends, at, axis=0)
        least, most = others.min(axis=(0, 1)), others.max(axis=(0, 1))
        beyond = np.maximum(least - low, high - most) / np.maximum(most - least, 1e-100)
        drift = np.maximum(drift, beyond)
    return drift


def column_ends(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and most. numpy is several times quicker on few, long rows."""
    (rows, columns), whole = table.shape, len(table) // _ROWS_JOINED * _ROWS_JOINED
    if rows < _FEWEST_ROWS_TO_JOIN:
        return table.min(axis=0), table.max(axis=0)
    long = table[:whole].reshape(-1, _ROWS_JOINED * columns)
    few = np.concatenate([long.min(axis=0), long.max(axis=0), table[whole:].ravel()])
    return few.reshape(-1, columns).min(axis=0), few.reshape(-1, columns).max(axis=0)
