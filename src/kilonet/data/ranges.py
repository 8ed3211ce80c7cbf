"""What each sensor's normal range is, and which rows hold a lone glitch."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from kilonet.data.examples import Examples
from kilonet.model import Sensor

Limits = Mapping[str, tuple[float, float]]

# Three or more far readings that make up this much of a class are its signature, not glitches.
SIGNATURE_SHARE = 0.2
LONE_WINDOWS = 3
FEWEST_ROWS = 6  # fewer cannot show what is ordinary


def measure_sensors(
    x: NDArray[np.float32], names: Sequence[str], units: Sequence[str], limits: Limits
) -> tuple[Sensor, ...]:
    means = x.mean(axis=0, dtype=np.float64).astype(np.float32)
    low, high = _ends(x)
    whole = np.asarray((x[:50] % 1 == 0).all(axis=0))
    whole[whole] = (x[:, whole] == np.rint(x[:, whole])).all(axis=0)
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


def find_outliers(
    examples: Examples, names: Sequence[str], limits: Limits, window: int = 1
) -> NDArray[np.bool_]:
    """(rows, inputs + numeric targets): readings outside their --limit, and lone glitches."""
    classes = examples.y if examples.y.ndim == 1 else None
    table = examples.x if classes is not None else np.hstack([examples.x, examples.y])
    outliers = np.zeros(table.shape, bool)
    limited = {index for index, name in enumerate(names) if name in limits}
    for index in limited | _suspects(table):
        column = table[:, index]
        if index < len(names) and (limit := limits.get(names[index])):
            outliers[:, index] = (column < limit[0]) | (column > limit[1])
        inside = ~outliers[:, index]
        outliers[inside, index] = _glitches(column[inside])
        far = outliers[:, index] & inside
        if window > 1 and _recurs(examples, far, window):
            outliers[far, index] = False  # in a signal, spikes that keep coming are the signal
        elif classes is not None and far.any():
            far_rows, all_rows = (np.bincount(classes, w)[classes] for w in (far, inside))
            signature = far_rows >= np.minimum(all_rows, np.maximum(3, SIGNATURE_SHARE * all_rows))
            outliers[far & signature, index] = False
    return outliers


def _recurs(samples: Examples, far: NDArray[np.bool_], window: int) -> bool:
    """In several windows, or in several recordings of one class and of no other."""
    if len(np.unique(np.flatnonzero(far) // window)) > LONE_WINDOWS:
        return True
    one_class = len(np.unique(samples.y[far])) == 1 < len(np.unique(samples.y))
    return one_class and len(np.unique(samples.recording[far])) > 1


def _ends(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and most. numpy is several times quicker on few, long rows."""
    (rows, columns), whole = table.shape, len(table) // 64 * 64
    if rows < 1000:
        return table.min(axis=0), table.max(axis=0)
    long = table[:whole].reshape(-1, 64 * columns)
    few = np.concatenate([long.min(axis=0), long.max(axis=0), table[whole:].ravel()])
    return few.reshape(-1, columns).min(axis=0), few.reshape(-1, columns).max(axis=0)


def _few(rows: int) -> int:
    return max(1, min(max(3, rows // 500), rows // 12))


def _suspects(table: NDArray[np.floating]) -> set[int]:
    """The columns that reach far enough past their bulk to hold a glitch. This spares a sort."""
    if len(table) < FEWEST_ROWS:
        return set()
    few = _few(len(table))
    sample = np.sort(table[:: max(1, len(table) // (40 * few))], axis=0).astype(np.float64)
    trim = max(few, len(sample) // 20)
    low, high = sample[trim], sample[-trim - 1]
    least, most = _ends(table)
    beyond = np.maximum(low - least, most - high)
    return set(np.flatnonzero(beyond > high - low).tolist())


def _glitches(column: NDArray[np.floating]) -> NDArray[np.bool_]:
    """The further out, the more readings may be glitches; most of all a repeated error code."""
    rows, ordered = len(column), np.sort(column).astype(np.float64)
    if rows < FEWEST_ROWS:
        return np.zeros(rows, bool)
    few = _few(rows)
    low, high = _core(ordered, few, gap=1 if rows >= 20 else 20)
    far_low, far_high = _core(ordered, max(few, rows // 100), gap=20)
    low, high = max(low, far_low), min(high, far_high)
    rest = ordered[(ordered >= low) & (ordered <= high)]
    code_low, code_high = _core(rest, len(rest) // 20, gap=10)
    if len(np.unique(rest[(rest >= code_low) & (rest <= code_high)])) > 2:  # else a switch
        low = code_low if len(np.unique(rest[rest < code_low])) == 1 else low
        high = code_high if len(np.unique(rest[rest > code_high])) == 1 else high
    return np.asarray((column < low) | (column > high))


def _core(ordered: NDArray[np.float64], few: int, gap: float) -> tuple[float, float]:
    """The range without up to `few` readings at each end that a gap of these spans cuts off."""
    span = Sensor("", "", ordered[few], ordered[-few - 1], 0).span
    gaps = np.flatnonzero(np.diff(ordered) > gap * span)  # each lies among the first or last few
    low = ordered[gaps[gaps < few].max(initial=-1) + 1]
    return low, ordered[gaps[gaps >= few].min(initial=len(ordered) - 1)]
