"""Hold a log to what a model expects: its names, its tags, its units and its rate."""

import re
from collections.abc import Collection

from kilonet.data.table import Table
from kilonet.data.table.clock import read_clock
from kilonet.data.table.names import listed, matches, name_key, split_unit
from kilonet.data.table.rates import check_rate
from kilonet.data.table.time_order import in_sample_order
from kilonet.data.table.units import same_unit
from kilonet.errors import InputError
from kilonet.graph.dataset_spec import ColumnSpec, DatasetSpec


def check_log(table: Table, spec: DatasetSpec) -> None:
    """A column that the log lacks is an error only where it is asked for."""
    for wanted in (*spec.inputs, *spec.targets):
        _check_unit(table, wanted)
    _check_tags(table, spec)
    timing = spec.timing
    if spec.rate or timing.rate or timing.step:
        in_order = in_sample_order(table, timing.ignored, spec.group)
        check_rate(read_clock(in_order, timing.ignored), spec)


def _check_unit(table: Table, wanted: ColumnSpec) -> None:
    if not wanted.unit:
        return
    bare = split_unit(wanted.name)[0]
    for at in (matches(wanted.name, table.names) or matches(bare, table.names))[:1]:
        if not same_unit((column := table.columns[at]).unit, wanted.unit):
            file = next(each for each in table.files if each not in column.absent_from)
            raise InputError(
                f"{bare!r} is in {column.unit} in {file}, and the model is for {wanted.unit}. "
                f"Convert the readings to {wanted.unit}, or train again."
            )


def _check_tags(table: Table, spec: DatasetSpec) -> None:
    """Tags that differ only in their digits are those of two devices of one kind."""
    for name, tag in spec.tags:
        found = (table.tags.get(table.names[at], ()) for at in matches(name, table.names))
        if others := [each for each in next(found, ()) if _letters(each) != _letters(tag)]:
            raise InputError(
                f"{table.files[0]} has {name!r} under {others[0]!r}, and the model is for that "
                f"under {tag!r}. If they are one quantity, name the readings with --columns, or "
                "train with --inputs."
            )


def _letters(tag: str) -> str:
    return "".join(filter(str.isalpha, tag))


def check_absent(table: Table, filled: Collection[str], known: Collection[str]) -> None:
    """Before the `filled` columns that a file lacks are made up: none may be there by another name.

    `known` are the other columns of the training logs. Named readings come and go, as the stations
    of a radio scan do, so there only a name that is spelt anew counts.
    """
    names = table.names
    lacking: dict[str, list[str]] = {}
    for name in filled:
        found = matches(name, names)
        for file in table.columns[found[0]].absent_from if found else table.files:
            lacking.setdefault(file, []).append(name)
    expected = {at for name in (*filled, *known) for at in matches(name, names)}
    for file, absent in lacking.items():
        stems = set(map(_stem, absent))
        others = [
            column.name
            for at, column in enumerate(table.columns)
            if column.kind == "number" and file not in column.absent_from
            if _stem(column.name) in stems or not (at in expected or table.has_named_readings)
        ]
        if others:
            raise InputError(
                f"{file} lacks {listed(absent)}, and has {listed(others)} instead. If those are "
                "the same readings, rename them, or give --columns. If not, add the missing "
                "columns with empty cells."
            )


def _stem(name: str) -> str:
    """`AP_01` and `ap1` share one."""
    return re.sub(r"[\W_]|(?<![0-9])0+(?=[0-9])", "", name_key(name))
