"""The text of a column from a binary file, which is only written out if something asks for it."""

from typing import Any

import numpy as np
import polars as pl


class LazyText:
    """A dataclass's `text` field. Given None, it is made from the finite `numbers` on first use."""

    def __get__(self, cells: Any, owner: type | None = None) -> pl.Series:
        if cells is None:
            raise AttributeError("text")  # tells dataclass that the field has no default
        if not has_text(cells):
            numbers = pl.Series(cells.numbers)
            if np.all(np.abs(cells.numbers) < 2**53) and not (cells.numbers % 1).any():
                numbers = numbers.cast(pl.Int64)
            vars(cells)["text"] = numbers.cast(pl.String)
        return vars(cells)["text"]

    def __set__(self, cells: Any, text: pl.Series | None) -> None:
        vars(cells)["text"] = text


LAZY_TEXT = LazyText()


def has_text(cells: object) -> bool:
    """If not, every cell is a finite number, and `numbers` says all that there is to say."""
    return vars(cells)["text"] is not None
