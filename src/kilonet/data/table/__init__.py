"""What was read from the user's logs: columns, where each row stood, and what was skipped."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from kilonet.data.table.lazy_text import LAZY_TEXT, LazyText, has_text
from kilonet.graph.image_spec import ImageSpec
from kilonet.options import Reading
from kilonet.results.survey import Skipped as Skipped

Kind = Literal["number", "text", "clock", "counter", "id", "empty", "picture"]
PICTURE = "picture"  # the column whose `numbers` are (rows, bytes), in a table of pictures


@dataclass(frozen=True)
class ReadOptions(Reading):
    """The user's options, and what the other options or a model say about the files."""

    named: tuple[str, ...] = ()  # the columns that other options, or a model, ask for
    targets: tuple[str, ...] = ()  # those of `named` that hold the answer
    group: str | None = None  # and the one that names the machine
    files_differ: bool = False  # each file or folder has its own label or group
    subfolders: bool = False  # set by --target-from-folder
    filled: tuple[str, ...] = ()  # the columns that have a --fill; "" stands for every input
    not_logs: tuple[Path, ...] = ()  # the files of --labels
    pictures: bool | None = None  # wanted where logs lie too; None goes by the files
    size: tuple[int, ...] = ()  # that they are scaled to


@dataclass(frozen=True, eq=False)
class Column:
    """One column of all the files together."""

    name: str
    unit: str  # empty where the log gives none
    kind: Kind
    numbers: NDArray[np.float64]  # (rows,) NaN where a cell is no finite number; float32 for sound
    text: LazyText = LAZY_TEXT  # (rows,) the cells without surrounding spaces, null where empty
    absent_from: tuple[str, ...] = ()  # the files that have no such column


@dataclass(frozen=True, eq=False)
class Table:
    """The data rows of one or more files, in the order in which they were logged.

    A damaged line among the rows stays a row, with every cell empty, so that a prediction can
    answer it. `damaged` marks it, and `skipped` lists it.
    """

    files: tuple[str, ...]
    columns: tuple[Column, ...]
    file_index: NDArray[np.int64]  # (rows,) into `files`
    line: NDArray[np.int64]  # (rows,) from 1
    take: NDArray[np.int64]  # (rows,) rises at each new file, skipped line and blank line
    damaged: NDArray[np.bool_]  # (rows,)
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    rates: Mapping[str, float] = field(default_factory=dict)  # in hertz, of the files that state it
    recorded_label: str | None = None  # the column of the labels that `kilonet record` noted
    tags: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # left out of these names
    has_named_readings: bool = False  # no header lists the columns; each reading brings its name
    # Where intervals label only some rows: the table of them all, and which of those these are.
    cut_from: tuple["Table", NDArray[np.int64]] | None = None
    # (rows,) which interval labels each row, where the others stay. It parts events that touch.
    label_entry: NDArray[np.int32] | None = None
    has_points: bool = False  # a file of labels gave points in time
    image: ImageSpec | None = None  # where each row is a picture

    @property
    def rows(self) -> int:
        return len(self.line)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def file_edges(self) -> NDArray[np.int64]:
        """(files + 1,) the row at which each file begins, and the end."""
        return np.searchsorted(self.file_index, np.arange(len(self.files) + 1))

    def reordered(self, order: NDArray[np.int64]) -> "Table":
        """The rows of each file in another order. Skipped lines no longer part those that move."""
        moved = np.unique(self.file_index[order != np.arange(self.rows)])
        if not len(moved):
            return self
        new_take = np.diff(self.take, prepend=0) * ~np.isin(self.file_index, moved)
        return replace(
            self,
            columns=tuple(
                replace(
                    each,
                    numbers=each.numbers[order],
                    text=each.text.gather(order) if has_text(each) else None,
                )
                for each in self.columns
            ),
            line=self.line[order],
            take=np.cumsum(new_take + np.diff(self.file_index, prepend=0)),
            damaged=self.damaged[order],
            label_entry=None if self.label_entry is None else self.label_entry[order],
        )
