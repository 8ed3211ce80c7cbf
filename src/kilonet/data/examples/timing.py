"""How a log was sampled, and where its signal breaks."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.clips import SCRAP_SHARE, whole_takes
from kilonet.data.examples.windows import stretches
from kilonet.data.table import Table
from kilonet.data.table.clock import read_clock
from kilonet.data.table.rates import check_one_rate, spread_of
from kilonet.graph.arrays import Integers
from kilonet.graph.dataset_spec import Sampled


def timing_of(table: Table, ignored: tuple[str, ...]) -> Sampled:
    """That of the training logs, which must agree. The table is in sample order."""
    clock = read_clock(table, ignored)
    check_one_rate(clock)
    if clock.stated:
        return Sampled(ignored, median_low(clock.stated.values()), clock.step, stated=True)
    return Sampled(ignored, clock.rate, clock.step, spread=spread_of(clock))


def sample_places(table: Table, timing: Sampled) -> Integers:
    """(rows,) rises by 1 from sample to sample, and by more at a new take or a gap in the clock."""
    return np.arange(table.rows) + table.take + np.cumsum(read_clock(table, timing.ignored).gaps)


def placed(samples: Examples, table: Table, timing: Sampled) -> Examples:
    """Row numbers become places that jump wherever the signal breaks."""
    assert samples.place is not None
    return replace(samples, place=sample_places(table, timing)[samples.place])


def with_clips(
    samples: Examples, table: Table, timing: Sampled, length: int, background: Sequence[int]
) -> Examples:
    """Placed, and with each whole take that is shorter than `length` marked."""
    own = placed(samples, table, timing)
    stretch = stretches(own)
    sizes = np.bincount(stretch)
    if not (is_short := ((sizes < length) & (sizes >= SCRAP_SHARE * length))[stretch]).any():
        return own
    return replace(own, clip=is_short & whole_takes(samples, stretch, table, background))
