"""What --background names: classes of the logs, or other recordings, that stand for nothing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from kilonet.data.examples.schema import find_column
from kilonet.data.files.sources import find_sources
from kilonet.data.table import Column, Table
from kilonet.data.table.labels import label_key, read_labels
from kilonet.data.table.lazy_text import has_text
from kilonet.data.table.names import listed, matches, split_list
from kilonet.errors import InputError
from kilonet.options import Selection

NOTHING = "nothing"  # the class of recordings that have no label


def with_background(
    table: Table, selection: Selection, entries: Sequence[str], read: Callable[[list[Path]], Table]
) -> tuple[Table, list[str]]:
    """The table with any recordings added, and the labels that are background."""
    if len(selection.targets) != 1 or selection.task not in (None, "classify", "detect"):
        raise InputError("--background is for a model of classes. Give one --target that has them.")
    target = find_column(table, selection.targets[0])
    labels, known = read_labels(target), [Path(file).resolve() for file in table.files]
    named, others = [], []
    for entry in entries:
        for name in [entry] if Path(entry).exists() else split_list([entry], labels.classes):
            if label_key(name) in map(label_key, labels.classes):
                named.append(name)
                continue
            if not Path(name).exists():
                raise InputError(
                    f"--background takes a class or a recording, and {name!r} is neither. The "
                    f"classes are {listed(labels.classes)}."
                )
            files = {
                Path(each.name).resolve()
                for each in find_sources([Path(name)], True, pictures=False)[0]
            }
            own = np.isin(table.file_index, [at for at, file in enumerate(known) if file in files])
            named += [labels.classes[at] for at in np.unique(labels.index[own]) if at >= 0]
            others += [] if own.any() else [Path(name)]
    if set(map(label_key, labels.classes)) <= set(map(label_key, named)):
        raise InputError("--background names every class. Leave another class that does fire.")
    if not others:
        return table, named
    group = find_column(table, selection.group) if selection.group else None
    return _appended(table, read(others), target, group), [*named, NOTHING]


def _appended(table: Table, more: Table, target: Column, group: Column | None) -> Table:
    """Each new file is a group of its own."""

    def extended(column: Column) -> Column:
        blank = np.append(column.numbers, np.full(more.rows, np.nan))
        if column is target or column is group:
            names = more.files if column is group else [NOTHING] * len(more.files)
            text = pl.concat([column.text, pl.Series(names).gather(more.file_index)])
            return replace(column, kind="text", numbers=blank, text=text)
        if not (found := matches(column.name, more.names)):
            absent_from = column.absent_from + more.files
            text = column.text.extend_constant(None, more.rows)
            return replace(column, numbers=blank, text=text, absent_from=absent_from)
        own = more.columns[found[0]]
        return replace(
            column,
            numbers=np.append(column.numbers, own.numbers),
            text=pl.concat([column.text, own.text]) if has_text(column) or has_text(own) else None,
            absent_from=column.absent_from + own.absent_from,
        )

    return Table(
        files=table.files + more.files,
        columns=tuple(map(extended, table.columns)),
        file_index=np.append(table.file_index, more.file_index + len(table.files)),
        line=np.append(table.line, more.line),
        take=np.append(table.take, more.take + table.take[-1] + 1),
        damaged=np.append(table.damaged, more.damaged),
        skipped=table.skipped + more.skipped,
        notes=tuple(dict.fromkeys(table.notes + more.notes)),
        rates={**table.rates, **more.rates},
        cut_from=table.cut_from,
        label_entry=None
        if table.label_entry is None
        else np.pad(table.label_entry, (0, more.rows)),
    )
