"""A log's rows in time order, for a model that looks back or ahead."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.schema import select_readings
from kilonet.data.examples.timing import sample_places
from kilonet.data.table import Table
from kilonet.data.table.labels import read_labels
from kilonet.data.table.names import matches
from kilonet.data.table.time_order import sample_order
from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.dataset_spec import Sampled
from kilonet.graph.inputs import Recording
from kilonet.graph.ops.averages import PATIENCE


@dataclass(frozen=True, eq=False)
class Timeline:
    """An example's `place` is its row in the table."""

    readings: Floats  # (rows, inputs) in time order, with NaN for a bad cell
    # (rows,) in that order. A file, take, group or gap in the clock starts one.
    stretches: Integers
    positions: Integers  # (rows,) where each of the table's rows lies in that order

    @classmethod
    def of(cls, table: Table, inputs: tuple[str, ...], timing: Sampled, group: str | None) -> Self:
        order = sample_order(table, timing.ignored, group)
        table = table.reordered(order)
        starts = np.diff(sample_places(table, timing), prepend=0) > 1
        for at in matches(group, table.names)[:1] if group else ():
            starts[1:] |= np.diff(read_labels(table.columns[at]).index) != 0
        return cls(select_readings(table, inputs), np.cumsum(starts), np.argsort(order))

    @property
    def usual_length(self) -> int:
        """Of the stretch that a row lies in."""
        return int(np.median(np.bincount(self.stretches)[self.stretches]))

    def without(self, places: Integers) -> Self:
        """As if these rows were bad."""
        readings = self.readings.copy()
        readings[self.positions[places]] = np.nan
        return replace(self, readings=readings)

    def restarted(self, starts: Mask) -> Self:
        """With more stretches, which begin where `starts` says, in time order."""
        return replace(self, stretches=self.stretches + np.cumsum(starts))

    def recording(self, places: Integers) -> Recording:
        """These rows, with all that came before them. Bad rows part the stretches."""
        changes = np.cumsum(np.diff(self.stretches, prepend=self.stretches[:1]) > 0)
        rows = np.arange(len(self.readings)) + (PATIENCE + 1) * changes
        samples = np.full((rows[-1] + 1, self.readings.shape[1]), np.nan, np.float32)
        samples[rows] = self.readings
        return Recording(samples, rows[self.positions[places]])

    def later(self, places: Integers, rows: int) -> Integers:
        """The places so many rows later; -1 where the log breaks before that."""
        now = self.positions[places]
        then = np.minimum(now + rows, len(self.positions) - 1)
        is_there = (then == now + rows) & (self.stretches[then] == self.stretches[now])
        return np.where(is_there, np.argsort(self.positions)[then], -1)

    def ahead(self, examples: Examples, rows: int) -> Examples:
        """Those that have an example so many rows later, with its answer.

        Only `examples` are searched, so no answer crosses from one part of a split to another.
        """
        assert examples.place is not None
        example_at = np.full(len(self.positions) + 1, -1)  # the last stands for no place
        example_at[examples.place] = np.arange(len(examples))
        later = example_at[self.later(examples.place, rows)]
        kept = examples.take(later >= 0)
        return replace(kept, y=examples.y[later[later >= 0]], current_y=kept.y)
