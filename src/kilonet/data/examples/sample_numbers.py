"""How the user finds a row of a table again: by its file, its line, its sample and its time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.data.examples.schema import find_column
from kilonet.data.table import Table
from kilonet.data.table.clock import Clock, read_clock
from kilonet.data.table.machines import ranks
from kilonet.data.table.runs import run_starts
from kilonet.data.table.time_order import machine_names
from kilonet.graph.arrays import Doubles, Integers
from kilonet.graph.dataset_spec import DatasetSpec


@dataclass(frozen=True, eq=False)
class SampleNumbers:
    """It keeps none of the table's columns."""

    file_edges: Integers
    firsts: Integers  # the rows that count as sample 1. Machines that take turns each have one.
    lines: NDArray[Any]
    clock: Clock

    @classmethod
    def of(cls, table: Table, printed: Table, spec: DatasetSpec) -> "SampleNumbers":
        """`table` is `printed` in sample order."""
        firsts = table.file_edges[:-1]
        for name in machine_names(printed, spec.timing.ignored, spec.group):
            firsts = np.union1d(firsts, run_starts(ranks(find_column(table, name))))
        return cls(table.file_edges, firsts, table.line, read_clock(table, spec.timing.ignored))

    def files(self, rows: Integers) -> Integers:
        return np.searchsorted(self.file_edges, rows, "right") - 1

    def samples(self, rows: Integers) -> Integers:
        return rows - self._first(rows) + 1

    def missed(self, rows: Integers) -> Doubles:
        """The samples that the clock passed over, from sample 1 to each row."""
        return self.clock.missed_before(rows) - self.clock.missed_before(self._first(rows))

    def _first(self, rows: Integers) -> Integers:
        return self.firsts[np.searchsorted(self.firsts, rows, "right") - 1]
