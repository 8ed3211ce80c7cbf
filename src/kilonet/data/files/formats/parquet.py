"""Parquet files."""

import io

import numpy as np
import polars as pl

from kilonet.data.files.formats.columns import column_names
from kilonet.data.files.log import Log, check_size
from kilonet.data.files.parse.lines import NoTableError
from kilonet.data.files.parse.numbers import read_numbers
from kilonet.data.table import ReadOptions
from kilonet.data.table.names import listed
from kilonet.errors import InputError


def read_parquet(name: str, data: bytes, options: ReadOptions) -> Log:
    try:
        table = pl.scan_parquet(io.BytesIO(data))
        schema = table.collect_schema()
        rows = table.select(pl.len()).collect().item()
        check_size(name, rows, len(schema))
        flat = [column for column, dtype in schema.items() if not dtype.is_nested()]
        # Through text, so that a float32 column gives the numbers that its CSV would.
        grid = pl.DataFrame([_as_text(cells) for cells in table.collect() if cells.name in flat])
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} is a damaged Parquet file ({cause}). Save it again.") from None
    if grid.is_empty():
        raise NoTableError(f"{name} has no rows of numbers. Check that the log was saved.")
    grid.columns = [f"c{i}" for i in range(len(flat))]
    nested = [column for column in schema if column not in flat]
    return Log(
        file=name,
        names=column_names(name, [column.strip() for column in flat], options),
        units=[""] * len(flat),
        columns=read_numbers(grid, name, ",", None),
        line=np.arange(1, rows + 1),
        take=np.zeros(rows, np.int64),
        damaged=np.zeros(rows, bool),
        notes=(f"columns of lists were not read: {listed(nested)}.",) if nested else (),
    )


def _as_text(cells: pl.Series) -> pl.Series:
    return cells.dt.to_string() if cells.dtype == pl.Duration else cells.cast(pl.String)
