"""The target from each file's name: punch.csv, punch.03.csv and punch_03.csv are all "punch"."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from kilonet.data.labels import label_key
from kilonet.data.names import matches
from kilonet.data.table import Column, Kind, Table

TARGET = "class"
TAKES = 20  # a larger number is part of the label, as in rpm_1200, unless the files are that many
_COPY = re.compile(
    r"(?i)^copy of |(?: -)? copy(?: \(?\d+\)?)?$| \(copy\)$"
)  # as file managers name one


def _without_take(stem: str, files: int) -> str:
    if dotted := re.fullmatch(r"(.*?[^\d.])\..*", stem):  # not the point of load_0.5
        return dotted[1]
    numbered = re.fullmatch(r"(.+?)(?:[_ -]+(\d+)| ?\((\d+)\)|\.(0\d+))", stem)
    if not numbered:
        return stem
    number = next(filter(None, numbered.groups()[1:]))
    is_take = number[0] == "0" or len(number) >= 6 or int(number) <= max(TAKES, 2 * files)
    return numbered[1] if is_take else stem


def _labels(files: Sequence[str], known: Sequence[str]) -> list[str]:
    stems = [Path(Path(file).name.removesuffix(".gz")).stem for file in files]
    stems = [_COPY.sub("", stem) or stem for stem in stems]
    short = [_without_take(stem, len(files)) for stem in stems]
    bare = [re.sub(r"(?<=[^\W\d_])\d+$", "", label) for label in short]  # punch1, punch2
    if known:
        keys = set(map(label_key, known))
        options = zip(stems, short, bare, strict=True)
        return [next((o for o in each if label_key(o) in keys), each[1]) for each in options]
    counts = Counter(map(label_key, bare))
    if short == stems and len(counts) > 1 and min(counts.values()) > 1:
        return bare
    # Numbers stay where they alone tell the files apart.
    return short if len(set(map(label_key, short))) > 1 else stems


def with_filename_target(table: Table, name: str | None = None, known: Sequence[str] = ()) -> Table:
    """Add the target as the last column. `known` are the classes of a model, if there is one."""
    name = name or ("class from file" if matches(TARGET, table.names) else TARGET)
    text = pl.Series(_labels(table.files, known)).gather(table.file_index)
    numbers = text.cast(pl.Float64, strict=False)
    kind: Kind = "text" if numbers.has_nulls() else "number"
    others = tuple(column for column in table.columns if column.name != name)
    return replace(table, columns=(*others, Column(name, "", kind, numbers.to_numpy(), text)))
