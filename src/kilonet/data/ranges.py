"""What each sensor's normal range is, and which rows hold a lone glitch."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from kilonet.data.examples import Examples
from kilonet.model import Sensor

Limits = Mapping[str, tuple[float, float]]

# Far readings that make up this much of one class are that class's signature, not glitches.
CLASS_SIGNATURE_SHARE = 0.2


def measure_sensors(
    x: NDArray[np.float32], names: Sequence[str], units: Sequence[str], limits: Limits
) -> tuple[Sensor, ...]:
    means = x.mean(axis=0, dtype=np.float64).astype(np.float32)
    low, high, whole = x.min(axis=0), x.max(axis=0), np.all(x == np.rint(x), axis=0)
    return tuple(
        Sensor(
            name,
            units[i],
            float(low[i]),
            float(high[i]),
            float(means[i]),
            limits.get(name),
            bool(whole[i]),
        )
        for i, name in enumerate(names)
    )


def find_outliers(examples: Examples, names: Sequence[str], limits: Limits) -> NDArray[np.bool_]:
    """(rows, inputs + numeric targets): readings outside their --limit, and lone glitches."""
    classes = examples.y if examples.y.ndim == 1 else None
    columns = [*examples.x.T, *(examples.y.T if classes is None else ())]
    outliers = np.zeros((len(examples), len(columns)), bool)
    for index, column in enumerate(columns):
        if index < len(names) and (limit := limits.get(names[index])):
            outliers[:, index] = (column < limit[0]) | (column > limit[1])
        inside = ~outliers[:, index]
        outliers[inside, index] = _glitches(column[inside])
        if classes is not None and (far := outliers[:, index] & inside).any():
            share = np.bincount(classes, weights=far)[classes] / np.bincount(classes)[classes]
            outliers[far & (share >= CLASS_SIGNATURE_SHARE), index] = False
    return outliers


def _glitches(column: NDArray[np.floating]) -> NDArray[np.bool_]:
    """The few readings that a gap wider than the others' whole span cuts off from them."""
    few = min(max(3, len(column) // 500), len(column) // 12)
    if few == 0:
        return np.zeros(len(column), bool)
    ordered = np.sort(column).astype(np.float64)
    span = Sensor("", "", ordered[few], ordered[-few - 1], 0).span
    gaps = np.flatnonzero(np.diff(ordered) > span)  # each lies among the first or last few
    low = ordered[gaps[gaps < few].max(initial=-1) + 1]
    high = ordered[gaps[gaps >= few].min(initial=len(ordered) - 1)]
    return np.asarray((column < low) | (column > high))
