"""The target from each file's name: punch.csv, punch.03.csv and punch_03.csv are all "punch"."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from kilonet.data.labels import label_key
from kilonet.data.names import matches
from kilonet.data.table import Column, Table

TARGET = "class"


def _readings_of(file: str) -> list[str]:
    """The label with the take's number removed, and then with it."""
    stem = Path(Path(file).name.removesuffix(".gz")).stem
    label = re.sub(r"(?<=[^\d\W])(?:[._ -]+\d+| ?\(\d+\))+$|(?<=\d)_\d+$", "", stem)
    return [re.sub(r"(?<=\D)\..*", "", label) or stem, stem]


def with_filename_target(table: Table, name: str | None = None, known: Sequence[str] = ()) -> Table:
    """Add the target as the last column. Numbers stay where they alone tell the files apart."""
    options = [_readings_of(file) for file in table.files]
    if known:
        keys = set(map(label_key, known))
        labels = [whole if label_key(whole) in keys else short for short, whole in options]
    else:
        told_apart = len({label_key(short) for short, _ in options}) > 1
        labels = [short if told_apart else whole for short, whole in options]
    name = name or ("class from file" if matches(TARGET, table.names) else TARGET)
    text = pl.Series(labels).gather(table.file_index)
    numbers = text.cast(pl.Float64, strict=False).to_numpy()
    others = tuple(column for column in table.columns if column.name != name)
    kind = "number" if not text.cast(pl.Float64, strict=False).has_nulls() else "text"
    return replace(table, columns=(*others, Column(name, "", kind, numbers, text)))  # type: ignore[arg-type]
