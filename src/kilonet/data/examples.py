"""What a network learns from: rows of readings, each with its answer."""

import hashlib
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
    importance: NDArray[np.float64] | None = None  # (rows,) how much each row counts
    place: NDArray[np.int64] | None = None  # (rows,) where in the log each row or window starts
    extent: int = 1  # the samples in a window; windows whose places are closer share some

    def __len__(self) -> int:
        return len(self.x)

    @property
    def strata(self) -> NDArray[np.int64]:
        """(rows,) each row's class. Rows with a numeric target are all of one."""
        return self.y if self.y.ndim == 1 else np.zeros(len(self), np.int64)

    @property
    def fingerprint(self) -> str:
        """Tells whether a later log is this one, without keeping any of it."""
        return hashlib.sha256(self.x.tobytes() + self.y.tobytes()).hexdigest()[:16]

    def fingerprints(self) -> dict[int, str]:
        """The same for each file's readings, by its number."""
        files, starts = np.unique(self.recording, return_index=True)
        parts = zip(files.tolist(), np.split(self.x, starts[1:]), strict=False)
        return {file: hashlib.sha256(x.tobytes()).hexdigest()[:12] for file, x in parts}

    def take(self, rows: NDArray[Any] | np.bool_) -> Self:
        """The rows that a mask or an index array picks."""
        if rows.dtype == bool and rows.all():
            return self
        columns = {name: array for name, array in vars(self).items() if np.ndim(array)}
        return replace(self, **{name: array[rows] for name, array in columns.items()})

    def apart_from(self, held: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which rows share no sample with any that is held out."""
        if self.extent == 1 or self.place is None:
            return ~held
        taken = self.place[held]
        first = np.searchsorted(taken, self.place - self.extent, side="right")
        return np.asarray(first == np.searchsorted(taken, self.place + self.extent))

    def thinned(self, rows: int) -> Self:
        """About this many rows at most, with each class keeping its share."""
        if len(self) <= rows:
            return self
        order = np.random.default_rng(0).permutation(len(self))
        if self.y.ndim > 1:
            return self.take(np.sort(order[:rows]))
        members = [order[self.y[order] == label] for label in np.unique(self.y)]
        picked = [each[: -(-len(each) * rows // len(self))] for each in members]
        return self.take(np.sort(np.concatenate(picked)))
