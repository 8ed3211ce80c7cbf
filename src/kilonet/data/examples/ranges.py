"""What each sensor's normal range is."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kilonet.model import Sensor
from kilonet.options import Limits

_FIRST_ROWS = 50  # a fraction among them spares testing the whole column
_ROWS_JOINED = 64  # into one long row, for speed
_FEWEST_ROWS_TO_JOIN = 1000  # a shorter table is quick as it is


def measure_sensors(
    x: NDArray[np.float32],
    names: Sequence[str],
    units: Sequence[str],
    limits: Limits,
    always_guarded: bool = True,
) -> tuple[Sensor, ...]:
    means = x.mean(axis=0, dtype=np.float64).astype(np.float32)
    low, high = column_ends(x)
    whole = np.asarray((x[:_FIRST_ROWS] % 1 == 0).all(axis=0))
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
            always_guarded=always_guarded,
        )
        for i, name in enumerate(names)
    )


def column_ends(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and most. numpy is several times quicker on few, long rows."""
    (rows, columns), whole = table.shape, len(table) // _ROWS_JOINED * _ROWS_JOINED
    if rows < _FEWEST_ROWS_TO_JOIN:
        return table.min(axis=0), table.max(axis=0)
    long = table[:whole].reshape(-1, _ROWS_JOINED * columns)
    few = np.concatenate([long.min(axis=0), long.max(axis=0), table[whole:].ravel()])
    return few.reshape(-1, columns).min(axis=0), few.reshape(-1, columns).max(axis=0)
