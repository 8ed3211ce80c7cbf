"""Rows that have nothing wrong with them, and still take no part in training or in a score."""

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.windows import stretch_firsts
from kilonet.data.table import Table
from kilonet.graph.arrays import Mask


def unlabelled_rows(table: Table) -> int:
    """Those that a file of labels passed over, which are no longer in the table."""
    return table.cut_from[0].rows - len(table.cut_from[1]) if table.cut_from else 0


def windowless(samples: Examples, length: int | None) -> Mask:
    """(samples,) which lie in a stretch that is shorter than the window, and no clip."""
    if not length:
        return np.zeros(len(samples), bool)
    sizes = np.diff(stretch_firsts(samples, samples.classes), append=len(samples))
    is_short = np.repeat(sizes < length, sizes)
    return is_short if samples.clip is None else is_short & ~samples.clip
