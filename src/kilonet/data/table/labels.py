"""Class labels: how they are written, when two are the same, and their order."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kilonet.data.table import Column
from kilonet.data.table.cells import NO_VALUE

_is_no_label = re.compile(NO_VALUE).fullmatch
_is_named_number = re.compile(r".*[^\W\d]|0[xX].*").fullmatch  # 50Hz and 0x1F keep their spelling
_COMMENT = re.compile(r" (?:#|//) [^\W\d]{2}.*")
_ROWS_OF_A_WORD = 3  # on fewer, line noise or a word among numbered classes is a bad cell


def label_of(value: object) -> str:
    """The name of the class that `value` stands for: 1, 1.0 and True are "1", "1" and "True"."""
    if isinstance(value, bool | np.bool_ | Integral):
        return str(value)
    if isinstance(value, Real):
        return str(int(float(value))) if float(value).is_integer() else str(value)
    return " ".join(str(value).split())


def sort_classes(labels: Iterable[str]) -> tuple[str, ...]:
    """The distinct labels in order: by value if all are numbers, else by letter, case aside."""
    distinct = sorted(set(labels), key=lambda label: (label.casefold(), label))
    if all(_number(label) is not None for label in distinct):
        distinct.sort(key=float)
    return tuple(distinct)


def label_key(label: str) -> str:
    """What the spellings of one label have in common."""
    number = _number(label)
    if number is not None and abs(number) < 2**53:
        return label_of(number)
    return unicodedata.normalize("NFKC", label_of(label)).casefold().removesuffix(".")


@dataclass(frozen=True, eq=False)
class Labels:
    """A column read as classes."""

    classes: tuple[str, ...]
    index: NDArray[np.int64]  # (rows,) into `classes`, -1 where a row has no label
    merged: tuple[tuple[str, ...], ...]  # the spellings of each class that has several


def read_labels(column: Column) -> Labels:
    """Spellings that differ only in case or spaces are one class, named by the commonest."""
    runs = column.text.rle().struct.unnest()  # a label lasts for many rows, and they are many
    lengths = runs["len"].to_numpy().astype(np.int64)
    numbers = column.numbers[np.cumsum(lengths) - lengths]
    cells = runs.select("len", text="value", number=numbers)
    distinct = (
        cells.group_by("text").agg(pl.col("number").first(), pl.col("len").sum()).drop_nulls("text")
    )
    spellings: dict[str, Counter[str]] = {}
    key_of: dict[str, str] = {}
    for text, number, count in distinct.iter_rows():
        is_word = math.isnan(number) or abs(number) >= 2**53 or _is_named_number(text)
        label = unicodedata.normalize("NFC", label_of(_bare(text) if is_word else number))
        key = label_key(label)
        odd = (math.isnan(number) and column.kind == "number") or "\ufffd" in text
        stray = odd and count < _ROWS_OF_A_WORD
        if key and not stray and not _is_no_label(label):
            key_of[text] = key
            spellings.setdefault(key, Counter())[label] += count
    classes = sort_classes(_commonest(counts) for counts in spellings.values())
    position = {label_key(label): i for i, label in enumerate(classes)}
    index = cells["text"].replace_strict(
        {text: position[key] for text, key in key_of.items()}, default=-1, return_dtype=pl.Int64
    )
    merged = sorted(tuple(sorted(counts)) for counts in spellings.values() if len(counts) > 1)
    return Labels(classes, np.repeat(index.to_numpy(), lengths), tuple(merged))


def _bare(text: str) -> str:
    """Without Python's quotes, or a comment that ends the line."""
    text = _COMMENT.sub("", text)
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] == "'" else text


def _commonest(spellings: Counter[str]) -> str:
    return max(spellings, key=lambda label: (spellings[label], label))  # lower case wins a tie


def _number(label: str) -> float | None:
    try:
        value = float(label)
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in label else None
