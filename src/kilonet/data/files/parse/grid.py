"""Lines to cells, a row for every line, in polars."""

import re
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kilonet.data.files.parse.layout import ALIGNED_CELL, Layout, split
from kilonet.data.files.parse.lines import Lines, as_csv, split_csv

_BLOCK_BYTES = 1 << 18  # stays in the cache
_WIDEST_PATTERN = 256  # cells; a pattern for more outgrows what the regex engine compiles


def read_grid(
    lines: Lines, start: int, layout: Layout, width: int
) -> tuple[pl.DataFrame, NDArray[np.int64]]:
    """The first `width` cells of each line from `start` on, and how many cells each line has."""
    text = untouched = lines.text[start:]
    separator = layout.separator
    if separator in ALIGNED_CELL:
        text = text.str.extract_all(ALIGNED_CELL[separator]).list.join("\t")
        separator = "\t"
    if b'"' in lines.csv:
        text, counts = _tidy_quotes(text, separator, len(layout.shape))
        return split_csv(as_csv(text), width, separator, quotes=True), counts
    if text is not untouched:
        return split_csv(as_csv(text), width, separator, quotes=False), _count(text, separator)
    grid = split_csv(lines.csv, width, separator, quotes=False, skip=start)
    # If no line is short and the separators add up, none is long: this spares a count per line.
    above = "".join(lines.text[:start]).count(separator)
    expected = above + len(text) * (width - 1)
    if not grid[:, -1].has_nulls() and _occurrences(lines.csv, separator) == expected:
        return grid, np.full(len(text), width)
    return grid, _count(text, separator)


def _occurrences(data: bytes, sign: str) -> int:
    codes = np.frombuffer(data, np.uint8)
    blocks = np.array_split(codes, len(codes) // _BLOCK_BYTES + 1)
    return sum(int(np.count_nonzero(block == ord(sign))) for block in blocks)


def _count(text: pl.Series, separator: str) -> NDArray[np.int64]:
    return _each(text, pl.first().str.count_matches(separator, literal=True) + 1).astype(np.int64)


def _tidy_quotes(
    text: pl.Series, separator: str, width: int
) -> tuple[pl.Series, NDArray[np.int64]]:
    """Quote anew the lines whose quotes could run into the next line, and count the cells."""
    counts = _count(text, separator)
    quoted = _each(text, pl.first().str.contains('"', literal=True))
    counts[quoted] = width
    untidy = np.flatnonzero(quoted & ~_each(text, _is_tidy(separator, width)))
    if rows := [split(line, separator) for line in text.gather(untidy)]:
        counts[untidy] = [len(row) for row in rows]
        text = text.clone().scatter(untidy, [_quote(row, separator) for row in rows])
    return text, counts


def _each(text: pl.Series, expression: pl.Expr) -> NDArray[Any]:
    return (
        text.to_frame().lazy().select(expression).collect(engine="streaming").to_series().to_numpy()
    )


def _is_tidy(separator: str, width: int) -> pl.Expr:
    """Whether a line has `width` cells, each either wholly in quotes or free of them."""
    if width > _WIDEST_PATTERN:
        return pl.first().is_null()
    sign = re.escape(separator) if separator in "|.^$*+?()[]{}\\-" else separator
    cell = f'(?:"(?:[^"]|"")*"|[^"{sign}]*)'
    return pl.first().str.contains(f"^{cell}(?:{sign}{cell}){{{width - 1}}}$")


def _quote(row: list[str], separator: str) -> str:
    return separator.join('"' + cell.replace('"', '""') + '"' for cell in row)
