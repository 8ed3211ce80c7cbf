"""A quick way through a further file that is laid out like the one before.

Finding a table costs far more than reading a small one. The quick way is taken only after it has
given the same table as the search did, and only for a file whose every line fits.
"""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from kilonet.data.files.log import Log, count_up, irregular
from kilonet.data.files.parse.body import has_plain_ends
from kilonet.data.files.parse.layout import ALIGNED_CELL, Layout
from kilonet.data.files.parse.lines import split_csv
from kilonet.data.files.parse.numbers import Cells
from kilonet.data.files.parse.settings import rate_in, rates_of_channels

MOST_BYTES = 1 << 22  # beyond this the search costs next to nothing
_DIGITS = re.compile(rb"[0-9]+")
_TROUBLE = re.compile(rb"[\0-\x08\x0b-\x1f#]|\xef\xbf\xbd|\xef\xbb\xbf|\xe2\x80\x8b").search
_DECIMAL_COMMAS = bytes.maketrans(b",.", b".\x01")  # a point would group thousands
_PLAIN = bytes(range(0x20, 0x7F)).replace(b"#", b"") + b"\t\n"


@dataclass(frozen=True)
class LogFormat:
    log: Log
    layout: Layout
    above: list[bytes]  # the lines before the rows; a skipped one has its digits taken out
    commas: bool  # decimal commas

    @classmethod
    def of(cls, log: Log, layout: Layout, data: bytes) -> Self | None:
        start = int(log.line[0]) - 1
        if len(data) > MOST_BYTES or any(skipped.line > start for skipped in log.skipped):
            return None
        above = _masked(data.replace(b"\r\n", b"\n").split(b"\n", start)[:start], log)
        for commas in (False, True):
            log_format = cls(log, layout, above, commas)
            if (again := log_format.read(log.file, data)) and _same(again, log):
                return log_format
        return None

    def read(self, file: str, data: bytes) -> Log | None:
        if len(data) > MOST_BYTES:
            return None
        start, width = len(self.above), len(self.log.columns)
        *above, body = data.replace(b"\r\n", b"\n").split(b"\n", start)
        unusual = body.translate(None, _PLAIN)
        if _masked(above, self.log) != self.above or _TROUBLE(unusual):
            return None
        if self.log.rate and len(rates_of_channels(map(bytes.decode, above), self.layout)) > 1:
            return None
        lines = body.split(b"\n")
        filled = np.flatnonzero(list(map(len, lines)))
        rows, separator = list(filter(None, lines)), self.layout.separator
        if len(rows) < 3:
            return None
        ends = [row.decode() for row in (rows[0], rows[-1])]
        if separator in ALIGNED_CELL:
            rows, separator = [b"\t".join(row.split()) for row in rows], "\t"
        text = b"\n".join(rows).replace(separator.encode() + b" ", separator.encode())
        cells = len(self.layout.shape)
        if text.count(separator.encode()) != len(rows) * (cells - 1):
            return None
        if not (columns := self._columns(text, separator, len(rows), cells)):
            return None
        if any(each.text.null_count() < len(rows) for each in columns[width:]):
            return None
        if not has_plain_ends(
            ends, columns[: self.layout.used], self.layout, start, bool(lines[-1])
        ):
            return None
        return replace(
            self.log,
            file=file,
            columns=columns[:width],
            line=filled + start + 1,
            take=count_up(irregular(np.diff(filled, prepend=filled[0]) - 1)),
            damaged=np.zeros(len(rows), bool),
            skipped=tuple(replace(skipped, file=file) for skipped in self.log.skipped),
            rate=self.log.rate and rate_in(line.decode() for line in above),
        )

    def _columns(self, text: bytes, separator: str, rows: int, width: int) -> list[Cells] | None:
        """None unless every cell holds what those of its column did."""
        if self.commas:
            text = text.translate(_DECIMAL_COMMAS)
        if text[0] == ord("x"):  # polars would unpack text that starts as a zlib stream does
            text = b" " + text
        try:
            grid = split_csv(text, width, separator, quotes=b'"' in text)
        except pl.exceptions.PolarsError:
            return None
        if grid.height != rows:
            return None
        columns = []
        for cells, kind in zip(grid.get_columns(), self.layout.shape, strict=True):
            if kind == "number":
                numbers = cells.cast(pl.Float64, strict=False).to_numpy()
                fits = np.isfinite(numbers).all()
            else:
                if self.commas:
                    cells = cells.str.replace_many([".", "\x01"], [",", "."])
                numbers = np.full(rows, np.nan)
                fits = cells.null_count() == (rows if kind == "empty" else 0)
                fits = fits and all(map(_is_text, set(cells.drop_nulls().to_list())))
            if not fits:
                return None
            columns.append(Cells(cells, numbers))
        return columns


_is_text = re.compile(r"(?:[^\W\d](?<![nN])|[nN](?![aA][nN]$)|[0-9]+[-:/][0-9]).*(?<! )").fullmatch


def _masked(lines: list[bytes], log: Log) -> list[bytes]:
    free = {skipped.line - 1 for skipped in log.skipped}
    return [_DIGITS.sub(b"", line) if i in free else line for i, line in enumerate(lines)]


def _same(one: Log, other: Log) -> bool:
    return (
        (one.rate, len(one.columns)) == (other.rate, len(other.columns))
        and np.array_equal(one.line, other.line)
        and np.array_equal(one.take - one.take[0], other.take - other.take[0])
        and all(
            np.array_equal(a.numbers, b.numbers, equal_nan=True)
            and (np.isfinite(a.numbers).all() or a.text.equals(b.text))
            for a, b in zip(one.columns, other.columns, strict=True)
        )
    )
