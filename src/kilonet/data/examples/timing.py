"""Put samples in time order, and find where their signal breaks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median_low

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.clips import SCRAP_SHARE, whole_takes
from kilonet.data.examples.windows import sample_places, stretches
from kilonet.data.table import Table
from kilonet.data.table.clock import read_clock
from kilonet.data.table.rates import check_one_rate, spread_of
from kilonet.data.table.time_order import in_sample_order, sample_order
from kilonet.graph.arrays import Integers
from kilonet.graph.dataset_spec import Sampled


@dataclass(frozen=True)
class LogTiming(Sampled):
    @classmethod
    def of(cls, table: Table, ignored: tuple[str, ...]) -> "LogTiming":
        """That of the training logs, which must agree."""
        clock = read_clock(table, ignored)
        check_one_rate(clock)
        if clock.stated:
            return cls(ignored, median_low(clock.stated.values()), clock.step, stated=True)
        return cls(ignored, clock.rate, clock.step, spread=spread_of(clock))

    def order(self, table: Table, group: str | None) -> Integers:
        return sample_order(table, self.ignored, group)

    def in_order(self, table: Table, group: str | None) -> Table:
        return in_sample_order(table, self.ignored, group)

    def places(self, table: Table) -> Integers:
        return sample_places(table, read_clock(table, self.ignored))

    def placed(self, samples: Examples, table: Table) -> Examples:
        """Row numbers become places that jump wherever the signal breaks."""
        assert samples.place is not None
        return replace(samples, place=self.places(table)[samples.place])

    def with_clips(
        self, samples: Examples, table: Table, length: int, background: Sequence[int]
    ) -> Examples:
        """Placed, and with each whole take that is shorter than `length` marked."""
        placed = self.placed(samples, table)
        stretch = stretches(placed)
        sizes = np.bincount(stretch)
        if not (is_short := ((sizes < length) & (sizes >= SCRAP_SHARE * length))[stretch]).any():
            return placed
        return replace(placed, clip=is_short & whole_takes(samples, stretch, table, background))
