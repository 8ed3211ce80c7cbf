"""From the arrays of a binary file to named columns."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kilonet.data.files.parse.numbers import Cells, read_numbers
from kilonet.data.table import ReadOptions
from kilonet.errors import InputError


def column_names(file: str, own: list[str], options: ReadOptions) -> list[str]:
    if options.columns and len(options.columns) != len(own):
        raise InputError(
            f"--columns gives {len(options.columns)} names, but {file} has {len(own)} columns. "
            "Give one name for each, in order."
        )
    return list(options.columns) or own


def number_cells(values: NDArray[Any]) -> Cells:
    """Text is only kept where it says more than the numbers do."""
    with np.errstate(all="ignore"):
        numbers = np.ascontiguousarray(values, np.float64)
    if not (finite := np.isfinite(numbers)).all():
        return Cells(pl.Series(numbers).cast(pl.String), np.where(finite, numbers, np.nan))
    if values.dtype.kind in "iu" and np.abs(numbers).max() >= 2**53:
        return Cells(pl.Series(values.astype(f"{values.dtype.kind}8")).cast(pl.String), numbers)
    return Cells(None, numbers)


def array_cells(file: str, values: NDArray[Any], options: ReadOptions) -> Cells:
    """A vector of real numbers, text, dates or durations."""
    if values.dtype.kind in "biuf":
        return number_cells(values)
    if values.dtype.kind == "m":
        seconds = number_cells(values / np.timedelta64(1, "s"))
        return Cells(seconds.text, seconds.numbers, "s")
    if values.dtype.kind == "M":
        values = np.where(np.isnat(values), "", np.datetime_as_string(values))
    elif values.dtype.kind == "S":
        try:
            values = np.char.decode(values, encoding := options.encoding or "utf-8")
        except (UnicodeError, LookupError):
            raise InputError(
                f"The text in {file} cannot be read as {encoding}. Give its --encoding."
            ) from None
    text = pl.Series("text", values.tolist(), pl.String).str.strip_chars().replace("", None)
    return read_numbers(text.to_frame(), file, ",", options.decimal)[0]
