"""From files and folders to one table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from kilonet.data.names import split_unit
from kilonet.data.table import Column, Kind, ReadOptions, Table

_DEFAULTS = ReadOptions()


def read_table(paths: Sequence[Path], options: ReadOptions = _DEFAULTS) -> Table:
    files = [f for path in paths for f in (sorted(path.iterdir()) if path.is_dir() else [path])]
    frames = [_read(file) for file in files]
    columns = []
    for cells in pl.concat([frame.select(frames[0].columns) for frame in frames]):
        numbers = cells.cast(pl.Float64, strict=False).to_numpy()
        kind: Kind = "number" if np.isfinite(numbers).mean() > 0.5 else "text"
        columns.append(Column(cells.name, split_unit(cells.name)[1], kind, numbers, cells))
    index = np.repeat(np.arange(len(files)), [len(frame) for frame in frames])
    line = np.concatenate([np.arange(len(frame)) + 2 for frame in frames])
    return Table(tuple(map(str, files)), tuple(columns), index, line, index, line < 0)


def _read(file: Path) -> pl.DataFrame:
    header, _, body = file.read_text("utf-8-sig").partition("\n")
    separator = max(",;\t", key=header.count)
    names = [name.strip(' "') for name in header.split(separator)]
    frame = pl.read_csv(body.encode(), has_header=False, separator=separator, infer_schema=False)
    frame = frame.select(frame.columns[-len(names) :])
    return frame.rename(dict(zip(frame.columns, names, strict=True)))
