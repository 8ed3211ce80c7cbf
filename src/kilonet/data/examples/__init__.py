"""What a network learns from: rows of readings, each with its answer."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kilonet.results.intervals import Sampling
from kilonet.results.scores import Origins, Places


@dataclass(frozen=True)
class Examples:
    """Rows in the order in which they were logged. Every reading and answer is finite."""

    x: NDArray[np.float32]  # (rows, inputs), in the log's units
    y: NDArray[Any]  # class indices (rows,), or float64 values (rows, targets)
    recording: NDArray[np.int64]  # (rows,) which file each row came from
    group: NDArray[np.int64] | None = None  # (rows,) the --group value of each row, numbered
    importance: NDArray[np.float64] | None = None  # (rows,) how much each row counts
    place: NDArray[np.int64] | None = None  # (rows,) where in the log each row or window starts
    line: NDArray[np.int32] | None = None  # (rows,) the same within its file, for the user
    original: NDArray[np.int64] | None = None  # (rows,) the same for a row and its copies
    rare: NDArray[np.bool_] | None = None  # (rows,) has a far reading that agrees with its answer
    clip: NDArray[np.bool_] | None = None  # (rows,) lies in a take that is shorter than a window
    extent: int = 1  # the samples in a window; windows whose places are closer share some
    last_line: NDArray[np.int32] | None = None  # (rows,) of each window
    current_y: NDArray[Any] | None = None  # where `y` lies ahead: the answer in the row itself

    def __len__(self) -> int:
        return len(self.x)

    @property
    def classes(self) -> NDArray[np.int64]:
        """(rows,) each row's class. Rows with a numeric target are all of one."""
        return self.y if self.y.ndim == 1 else np.zeros(len(self), np.int64)

    @property
    def strata(self) -> NDArray[np.int64]:
        """(rows,) what every part of a split needs some of: each class, and the rare rows."""
        classes = self.classes
        return classes if self.rare is None else np.where(self.rare, classes.max() + 1, classes)

    @property
    def episodes(self) -> NDArray[np.int64]:
        """(rows,) numbers each run of one answer within one file and group."""
        group = self.recording if self.group is None else self.group
        marks = np.column_stack([self.y, self.recording, group])
        return np.cumsum(np.diff(marks, axis=0, prepend=marks[:1]).any(axis=1))

    @property
    def independent_rows(self) -> float:
        """Copies count once, and overlapping windows as their length."""
        if self.extent > 1 and self.place is not None:
            return float(1 + np.minimum(np.diff(self.place), self.extent).sum() / self.extent)
        return float(len(self) if self.original is None else len(np.unique(self.original)))

    @property
    def sampling(self) -> Sampling:
        """How far these rows are from independent, for the intervals of their scores."""
        units = self.recording if self.group is None else self.group
        return Sampling.of(units, self.episodes, self.y, self.independent_rows)

    @property
    def fingerprint(self) -> str:
        """Tells whether a later log is this one, and splits alike, without keeping any of it."""
        parts = (each for each in (self.x, self.y, self.original, self.rare) if each is not None)
        return hashlib.sha256(b"".join(each.tobytes() for each in parts)).hexdigest()[:16]

    def fingerprints(self) -> dict[int, str]:
        """The same for each file's readings, by its number."""
        files, starts = np.unique(self.recording, return_index=True)
        parts = zip(files.tolist(), np.split(self.x, starts[1:]), strict=False)
        return {file: hashlib.sha256(x.tobytes()).hexdigest()[:12] for file, x in parts}

    def places_in(self, files: Sequence[str]) -> Places | None:
        """`files` are the names of those that `recording` counts."""
        if not files or self.line is None:
            return None
        last = self.line if self.last_line is None else self.last_line
        return Places(tuple(files), self.recording, self.line, last)

    def origins(self, known: Sequence[int] | None, hop: int | None) -> Origins:
        """`known` are the groups that training has seen, or None if no group is a named one."""
        rows = np.arange(len(self))
        starts = rows if self.place is None or self.extent == 1 else self.place
        marks = [each for each in (self.classes, self.recording, self.group) if each is not None]
        order = rows if self.group is None else np.argsort(self.group, kind="stable")
        breaks = np.diff(np.array(marks)[:, order]).any(axis=0)  # a log may interleave its groups
        if self.extent > 1:
            breaks |= np.diff(starts[order]) > max(self.extent, hop or 1)
        return Origins(
            groups=None if known is None else self.group,
            known=known or (),
            takes=np.cumsum(np.append(0, breaks))[np.argsort(order)],
            originals=rows if self.original is None else self.original,
            starts=starts,
            extent=self.extent,
        )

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
        strata = self.strata
        members = [order[strata[order] == label] for label in np.unique(strata)]
        picked = [each[: -(-len(each) * rows // len(self))] for each in members]
        return self.take(np.sort(np.concatenate(picked)))
