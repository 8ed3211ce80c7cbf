"""Lines to cells, a row for every line, in polars."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kilonet.data.parse.layout import ALIGNED_CELL, Layout, split
from kilonet.data.parse.lines import as_csv

_WIDEST_PATTERN = 256  # cells; a pattern for more outgrows what the regex engine compiles


def read_grid(
    lines: pl.Series, layout: Layout, width: int
) -> tuple[pl.DataFrame, NDArray[np.int64]]:
    """The first `width` cells of each line as text, and how many cells each line has."""
    separator = layout.separator
    if separator in ALIGNED_CELL:
        lines = lines.str.extract_all(ALIGNED_CELL[separator]).list.join("\t")
        separator = "\t"
    frame = lines.to_frame("line").select(
        separators=pl.col("line").str.count_matches(separator, literal=True),
        quoted=pl.col("line").str.contains('"', literal=True),
    )
    counts = frame["separators"].to_numpy().astype(np.int64) + 1
    quoted = frame["quoted"]
    if quoted.any():
        counts[quoted.to_numpy()] = len(layout.shape)
        untidy = (quoted & ~_is_tidy(lines, separator, len(layout.shape))).arg_true()
        rows = [split(line, separator) for line in lines.gather(untidy)]
        if rows:
            counts[untidy.to_numpy()] = [len(row) for row in rows]
            lines = lines.clone().scatter(untidy, [_quote(row, separator) for row in rows])
    grid = pl.read_csv(
        as_csv(separator.join(f"c{i}" for i in range(width)), lines),
        separator=separator,
        quote_char='"' if quoted.any() else None,
        infer_schema=False,
        truncate_ragged_lines=True,
        null_values="" if quoted.any() else None,
    )
    return grid, counts


def _is_tidy(lines: pl.Series, separator: str, width: int) -> pl.Series:
    """Whether a line has `width` cells, each either wholly in quotes or free of them."""
    if width > _WIDEST_PATTERN:
        return pl.repeat(False, len(lines), eager=True)
    sign = re.escape(separator) if separator in "|.^$*+?()[]{}\\-" else separator
    cell = f'(?:"(?:[^"]|"")*"|[^"{sign}]*)'
    return lines.str.contains(f"^{cell}(?:{sign}{cell}){{{width - 1}}}$")


def _quote(row: list[str], separator: str) -> str:
    return separator.join('"' + cell.replace('"', '""') + '"' for cell in row)
