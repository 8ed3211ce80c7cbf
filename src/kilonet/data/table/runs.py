"""Numbers that stay the same for many rows, such as a file's, kept in little memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.graph.arrays import Integers


def run_starts(marks: NDArray[Any]) -> Integers:
    """The first row, and each whose mark differs from the one before."""
    return np.append(0, np.flatnonzero(marks[1:] != marks[:-1]) + 1)[: len(marks)]


def run_numbers(starts: Integers, rows: int) -> Integers:
    """(rows,) the run that each row lies in. A single run takes no memory, and is read-only."""
    if len(starts) == 1:
        return np.broadcast_to(np.int64(0), rows)
    return np.repeat(np.arange(len(starts)), np.diff(starts, append=rows))
