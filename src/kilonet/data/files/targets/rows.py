"""Which row of the log each line of a label file is for."""

import numpy as np
import polars as pl

from kilonet.data.files.targets.label_file import Field, LabelFile
from kilonet.data.table import Table
from kilonet.data.table.cells import holds
from kilonet.data.table.kinds import name_words, names_a_tick, names_an_id
from kilonet.data.table.labels import label_key
from kilonet.data.table.names import matches
from kilonet.data.table.written_time import written_times
from kilonet.errors import InputError
from kilonet.graph.arrays import Integers

# An index or an id may be left from a table that was shuffled together with the log.
_ROW_WORDS = {"row", "rownum", "sample", "line"}


def in_row_order(labels: LabelFile, entries: Integers, table: Table) -> Integers:
    """`entries` has one for each row. Their order counts, unless a column beside them has a say."""
    for other in labels.others:
        if not (other.name and matches(other.name, table.names)):
            entries = _by_number(other, labels, entries, table)
    for other in labels.others:
        for at in matches(other.name, table.names) if other.name else ():
            for entry, theirs in zip(entries.tolist(), table.columns[at].text, strict=True):
                own = other.cells[entry]
                if theirs is not None and own != theirs and label_key(own) != label_key(theirs):
                    raise InputError(
                        f"{table.names[at]!r} is {own!r} in line {labels.lines[entry]} of "
                        f"{labels.name}, and {theirs!r} in that row of the log. Put the labels "
                        "in the order of the rows."
                    )
    return entries


def _by_number(other: Field, labels: LabelFile, entries: Integers, table: Table) -> Integers:
    """Follow a column of row numbers, and stop at other numbers or times that are out of order."""
    cells = pl.Series(other.cells, dtype=pl.String).gather(entries)
    numbers = cells.cast(pl.Float64, strict=False).to_numpy()
    if holds(cells[0]) == "clock" and (times := written_times([cells])):
        numbers = times.seconds
    falls = np.flatnonzero((np.diff(numbers) < 0) & (np.diff(table.file_index) == 0))
    if not len(falls) or any(np.array_equal(numbers, each.numbers) for each in table.columns):
        return entries
    starts = np.searchsorted(table.file_index, table.file_index)
    counted_from = starts if labels.file else np.zeros_like(starts)
    order, rows = np.lexsort((numbers, counted_from)), np.arange(table.rows) - counted_from
    is_for_rows = _ROW_WORDS.intersection(name_words(other.name)) and not names_an_id(other.name)
    has_every_row = any(np.array_equal(numbers[order], rows + first) for first in (0, 1))
    if has_every_row and (is_for_rows or not labels.label.name):
        return entries[order]
    is_key = not other.name or names_a_tick(other.name) or names_an_id(other.name)
    if (is_key or is_for_rows) and 2 * len(np.unique(numbers)) > np.bincount(starts).max():
        raise InputError(
            f"{other.name or 'A column'} of {labels.name} is out of order in line "
            f"{labels.lines[entries[falls[0] + 1]]}, so the labels may not follow the log's rows. "
            "If it numbers those rows from 0 or 1, call it row. If the labels are in the order "
            "of the rows, take that column out."
        )
    return entries
