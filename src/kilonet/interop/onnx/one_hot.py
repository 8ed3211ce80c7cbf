"""Targets that mark each row's class with a 1 in one of several columns."""

from dataclasses import replace

import numpy as np
import polars as pl

from kilonet.data.table import Column, Table
from kilonet.data.table.names import find_name, split_list
from kilonet.interop.onnx.graph import Graph
from kilonet.options import ImportOptions


def with_class_column(
    graph: Graph, options: ImportOptions, table: Table
) -> tuple[ImportOptions, Table]:
    """One-hot targets become one column of classes, which take their names and order."""
    names = split_list(options.targets, table.names)
    chain, task = graph.ending(options.task, bool(options.classes))
    if task == "regress" or graph.metadata.by_kilonet or not 1 < len(names) == chain.width:
        return options, table
    columns = [table.columns[find_name(name, table.names, "--data")] for name in names]
    marks = np.column_stack([column.numbers for column in columns])
    complete = np.isfinite(marks).all(axis=1)
    is_one_hot = np.isin(marks, (0, 1)).all(axis=1) & (marks.sum(axis=1) == 1)
    if not (complete.any() and is_one_hot[complete].all()):
        return options, table
    labels = split_list(options.classes) or graph.labels or [column.name for column in columns]
    if len(labels) != len(columns):
        return options, table
    text = pl.Series(labels).gather(marks.argmax(axis=1)).scatter(np.flatnonzero(~complete), None)
    merged = Column("class", "", "text", np.full(table.rows, np.nan), text)
    others = [each for each in table.columns if each not in columns and each.name != merged.name]
    options = replace(options, targets=(merged.name,), classes=options.classes or tuple(labels))
    return options, replace(table, columns=(*others, merged))
