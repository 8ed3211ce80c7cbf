"""Which classes are healthy, and which readings never changed in them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from kilonet.data.examples.schema import Schema
from kilonet.data.table import Column, Table
from kilonet.data.table.labels import label_key, label_of, read_labels
from kilonet.data.table.names import listed, matches, split_list
from kilonet.errors import InputError
from kilonet.options import Limits

STEADY_SHARE = 0.01  # of its value: how far a reading that never changed may move
WHOLE_MARGIN = 0.4  # the same for a whole number: under 1, so that a change by one is noticed


def _label(typed: str) -> str:
    return label_of(float(typed)) if re.fullmatch(r"-?\d+\.\d*", typed) else typed


def all_healthy(table: Table, target: str, normal: Sequence[str]) -> Table:
    """A log without the target column is taken to hold no fault."""
    if matches(target, table.names):
        return table
    text = pl.repeat(_label(split_list(normal)[0]), table.rows, eager=True)
    column = Column(target, "", "text", np.full(table.rows, np.nan), text)
    return replace(table, columns=(*table.columns, column))


def with_faults_of(schema: Schema, table: Table) -> Schema:
    """Add the kinds of fault that only this other log has, so that each keeps its name."""
    column = table.columns[matches(schema.targets[0], table.names)[0]]
    known = set(map(label_key, schema.classes))
    new = [label for label in read_labels(column).classes if label_key(label) not in known]
    return replace(schema, classes=(*schema.classes, *new))


def normal_classes(schema: Schema, typed: Sequence[str]) -> tuple[str, ...]:
    if bool(typed) != (schema.task == "anomaly" and bool(schema.targets)):
        raise InputError(
            "--normal names the healthy value of the target. Give --task anomaly, --target and "
            "--normal together; for a log that is all healthy, --task anomaly alone."
        )
    known = {label_key(label): label for label in schema.classes}
    names = split_list(typed, schema.classes)
    for name in names:
        if label_key(name) not in known:
            raise InputError(
                f"No row's {schema.targets[0]} is {name!r}. It holds {listed(schema.classes)}."
            )
    return tuple(known[label_key(name)] for name in names)


def steady_limits(x: np.ndarray, names: Sequence[str]) -> Limits:
    """The network cannot learn from a constant, so the guard must notice when one moves."""
    limits = {}
    for index in np.flatnonzero(np.ptp(x, axis=0) == 0).tolist() if len(x) else ():
        value = float(x[0, index])
        margin = WHOLE_MARGIN if value.is_integer() else STEADY_SHARE * abs(value)
        low, high = np.array([value - margin, value + margin], np.float32).tolist()
        limits[names[index]] = (low, high)
    return limits
