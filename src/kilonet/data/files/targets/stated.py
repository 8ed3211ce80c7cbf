"""The labels of Edge Impulse's exports: in info.labels, structured_labels.labels, or the log."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kilonet.data.files.added_columns import with_column
from kilonet.data.files.recorded import LABEL
from kilonet.data.files.sources import EXPORT_LABELS, Source, read_bytes
from kilonet.data.table import Table
from kilonet.data.table.names import matches
from kilonet.errors import InputError

LEVELS = 3  # the log's folder and those above it: an export has info.labels at its root too
CATEGORIES = frozenset({"training", "testing", "validation"})  # an export's folders
UNLABELLED = "n/a"  # unlike an empty cell, it says that the sample has no label


@dataclass(frozen=True)
class _Span:
    label: str
    first: int = 0
    last: int | None = None  # included; None for a label of the whole file


@dataclass(frozen=True)
class _Statement:
    source: Path
    spans: list[_Span]
    is_test: bool = False


def with_export_labels(table: Table) -> Table:
    """Add them as a column, as the labels that `kilonet record` notes are."""
    entries = cache(_entries)
    paths = [Path(os.path.abspath(file)) for file in table.files]  # noqa: PTH100
    statements = [_nearest(path, entries) or _in_payload(path) for path in paths]
    if table.recorded_label or not any(statements):
        return table
    labels, index = [""], np.zeros(table.rows, np.int64)
    edges = np.searchsorted(table.file_index, np.arange(len(paths) + 1))
    for at, statement in enumerate(statements):
        if not statement:
            continue
        rows = index[edges[at] : edges[at + 1]]
        for span in [_Span(UNLABELLED), *statement.spans]:
            if span.last is not None and not 0 <= span.first <= span.last < len(rows):
                raise InputError(
                    f"{statement.source} labels the samples {span.first} to {span.last} of "
                    f"{table.files[at]}, which has the samples 0 to {len(rows) - 1}. Export the "
                    "data again, or give the intervals in --labels."
                )
            rows[span.first : None if span.last is None else span.last + 1] = len(labels)
            labels.append(span.label)
    name = f"exported {LABEL}" if matches(LABEL, table.names) else LABEL
    has_ranges = any(span.last is not None for each in statements if each for span in each.spans)
    table = replace(table, label_entry=index.astype(np.int32) if has_ranges else None)
    return replace(with_column(table, name, labels, index), recorded_label=name)


def marked_for_testing(files: Sequence[Path]) -> list[Path]:
    """Those whose category in an export is testing. Without a label they test nothing."""
    entries = cache(_entries)
    found = (_nearest(Path(os.path.abspath(file)), entries) for file in files)  # noqa: PTH100
    return [
        file for file, own in zip(files, found, strict=True) if own and own.is_test and own.spans
    ]


def _nearest(path: Path, entries: Callable[[Path], dict[Path, _Statement]]) -> _Statement | None:
    return next((own for each in path.parents[:LEVELS] if (own := entries(each).get(path))), None)


def _entries(folder: Path) -> dict[Path, _Statement]:
    """What the label files of this folder say, by the path of each log."""
    found, tests = {}, set()
    for source in (folder / name for name in EXPORT_LABELS):
        if os.path.isfile(source):  # noqa: PTH113  (it also passes over a folder that is locked)
            try:
                document = json.loads(read_bytes(Source(source)))
                listed = document.get("files", ())
                tests |= {each["path"] for each in listed if each.get("category") == "testing"}
                for name, spans in _listed(document):
                    path = os.path.normpath(folder / name.replace("\\", "/"))
                    found[Path(path)] = _Statement(source, spans, name in tests)
            except _DAMAGE as error:
                raise _damaged(source, error) from None
    return found


def _listed(document: Any) -> Iterator[tuple[str, list[_Span]]]:
    if "structuredLabels" in document:
        yield from ((name, _spans(own)) for name, own in document["structuredLabels"].items())
        return
    for entry in document["files"]:
        match entry.get("label"):
            case {"type": "label", "label": str() | int() | float() as label}:
                yield entry["path"], [_Span(str(label))]
            case {"type": "multi-label", "labels": spans}:
                yield entry["path"], _spans(spans)
            case {"type": "unlabeled"}:
                yield entry["path"], []
            case None | {"type": "keyvalue-labels"}:  # neither names a class
                pass
            case other:
                raise ValueError(f"{entry['path']} has the label {json.dumps(other)[:80]}")


def _in_payload(path: Path) -> _Statement | None:
    if not (path.name.lower().removesuffix(".gz").endswith(".json") and path.is_file()):
        return None
    if b'"structured_labels"' not in (data := read_bytes(Source(path))):
        return None
    try:
        document = json.loads(data)
        spans = document.get("payload", document).get("structured_labels")
    except _DAMAGE:  # no single object, so no file of Edge Impulse's
        return None
    try:
        return _Statement(path, _spans(spans)) if spans else None
    except _DAMAGE as error:
        raise _damaged(path, error) from None


def _spans(entries: Any) -> list[_Span]:
    return [_Span(str(e["label"]), int(e["startIndex"]), int(e["endIndex"])) for e in entries]


_DAMAGE = (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError)


def _damaged(source: Path, error: Exception) -> InputError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return InputError(
        f"The labels in {source} are not in Edge Impulse's format: {cause}. Export the data "
        "again, or take those labels away."
    )
