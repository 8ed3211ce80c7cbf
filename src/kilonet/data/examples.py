"""What a network learns from: rows of readings, each with its answer."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Examples:
    """Rows in the order in which they were logged. Every reading and answer is finite."""

    x: NDArray[np.float32]  # (rows, inputs), in the log's units
    y: NDArray[Any]  # class indices (rows,), or float64 values (rows, targets)
    recording: NDArray[np.int64]  # (rows,) which file each row came from
    group: NDArray[np.int64] | None = None  # (rows,) the --group value of each row, numbered

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: NDArray[Any]) -> Self:
        """The rows that a mask or an index array picks."""
        group = None if self.group is None else self.group[rows]
        return replace(
            self, x=self.x[rows], y=self.y[rows], recording=self.recording[rows], group=group
        )
