"""Logs with a whole window in each row, as NanoEdge and the UCR archive have them."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kilonet.data.files.read import NO_HEADER
from kilonet.data.files.row_evidence import judge_rows, refuse_other_length
from kilonet.data.table import Column, Table
from kilonet.data.table.lazy_text import has_text
from kilonet.data.table.limits import MAX_CLASSES
from kilonet.data.table.names import is_numbered, listed, matches
from kilonet.errors import InputError
from kilonet.graph.dataset_spec import WindowRow
from kilonet.graph.inputs import MOST_CHANNELS

LAYOUTS = ("samples", "interleaved", "blocks")  # the values of --layout
_NUMBERED = re.compile(r"(.*?)[-_ .\[]*(\d+)\]?([-_ .]*\D*)")


@dataclass(frozen=True, eq=False)
class WindowRows:
    layout: WindowRow
    channels: list[list[Column]]  # each channel's samples, in order
    label: Column | None  # a column of labels that has no name


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"channel{number}" for number in range(1, count + 1))


def find_window_rows(
    table: Table, length: int, named: Collection[str], order: str | None, names: Sequence[str] = ()
) -> WindowRows | None:
    """None for a log with a sample in each row.

    The `named` columns are no readings. `order` is --layout, and `names` are the channels'.
    """
    if order not in (None, *LAYOUTS):
        raise InputError(f"--layout takes {', '.join(LAYOUTS)}, not {order!r}.")
    if order == "samples":
        return None
    spared = {at for name in named for at in matches(name, table.names)}
    free = [column for at, column in enumerate(table.columns) if at not in spared]
    is_unnamed = all(is_numbered(column.name) for column in free)
    if not is_unnamed and (by_name := _by_header(free, length)):
        channels = list(by_name.values())
        stated = len(channels) > 1
        if not (order or judge_rows(table, channels, None, stated=stated, has_header=True)):
            return None
        own = tuple(names) if len(names) == len(channels) else tuple(by_name)
        return WindowRows(WindowRow(order or "interleaved", own), channels, None)
    if not (is_unnamed or order or _only_counts(free)):
        return None
    readings, label = _without_label(free, length)
    count = len(readings) // length
    labels = label or next((table.columns[at] for at in sorted(spared)), None)
    if len(readings) % length and not (order or names):
        refuse_other_length(
            table, readings[1:] if _is_label(readings[0]) else readings, labels, length
        )
    if not count or len(readings) % length or (names and len(names) != count):
        return _none_unless_asked(order, table, length)
    if not order:
        interleaved = _dealt(readings, count, "interleaved")
        order = judge_rows(table, interleaved, labels, stated=bool(names), has_header=False)
        if order is None:
            return None
    layout = WindowRow(order, tuple(names) or default_names(count))
    return WindowRows(layout, _dealt(readings, count, order), label)


def unfolded(table: Table, rows: WindowRows, named: Collection[str]) -> Table:
    """A row for each sample, and a take for each window."""
    length, count = len(rows.channels[0]), len(rows.channels)
    source = np.repeat(np.arange(table.rows), length)
    order = source + np.tile(np.arange(length) * table.rows, table.rows)
    channels = [
        Column(
            name,
            samples[0].unit,
            "number",
            np.column_stack([each.numbers for each in samples]).ravel(),
            pl.concat([each.text for each in samples]).gather(order)
            if any(map(has_text, samples))
            else None,
            tuple(dict.fromkeys(file for each in samples for file in each.absent_from)),
        )
        for name, samples in zip(rows.layout.channels, rows.channels, strict=True)
    ]
    used = {each for samples in rows.channels for each in samples}
    others = [column for column in table.columns if column not in used]
    # The time of a window says nothing of the time between its samples.
    wanted = {table.columns[at] for name in named for at in matches(name, table.names)}
    clocks = [c for c in others if c.kind in ("clock", "counter") and c not in wanted]
    kept = [
        replace(
            column,
            kind="number" if column.kind == "counter" else column.kind,
            numbers=column.numbers[source],
            text=column.text.gather(source),
        )
        for column in others
        if column not in clocks
    ]
    if twice := [name for name in rows.layout.channels if matches(name, [c.name for c in kept])]:
        raise InputError(f"{listed(twice)} names both a channel and a column. Rename the column.")
    note = f"Each row is one window of {length} samples of {listed(rows.layout.channels)}"
    if count > 1 and is_numbered(rows.channels[0][0].name):
        note += ", interleaved" if rows.layout.order == "interleaved" else ", one after the other"
    if clocks:
        note += f"; {listed(column.name for column in clocks)} is not used"
    return replace(
        table,
        columns=(*channels, *kept),
        file_index=table.file_index[source],
        line=table.line[source],
        take=source,
        damaged=table.damaged[source],
        notes=(*(n for n in table.notes if not n.startswith(NO_HEADER)), f"{note}."),
    )


def _none_unless_asked(order: str | None, table: Table, length: int) -> WindowRows | None:
    if order is None:
        return None
    raise InputError(
        f"The {len(table.columns)} columns of {table.files[0]} do not hold whole windows of "
        f"{length} samples, with a name for each channel if --columns gives any. Check --window, "
        "and --ignore the columns that are no samples."
    )


def _dealt(readings: list[Column], count: int, order: str) -> list[list[Column]]:
    length = len(readings) // count
    if order == "blocks":
        return [readings[at * length : (at + 1) * length] for at in range(count)]
    return [readings[at::count] for at in range(count)]


def _by_header(columns: list[Column], length: int) -> dict[str, list[Column]]:
    """x0..x31, ax_0 or t0_ax: the channels whose numbers run through one window."""
    numbered: dict[str, dict[int, Column]] = defaultdict(dict)
    for column in columns:
        if found := _NUMBERED.fullmatch(column.name.removesuffix(f"[{column.unit}]").strip()):
            before, after = found[1], found[3].strip("-_ .")
            name = after if after and before in ("", "t", "s") else f"{before} {after}".strip()
            numbered[name or default_names(1)[0]][int(found[2])] = column
    channels = {name: own for name, own in numbered.items() if len(own) >= length / 2}
    if not all(len(own) == length == max(own) - min(own) + 1 for own in channels.values()):
        return {}
    return {name: [own[at] for at in sorted(own)] for name, own in channels.items()}


def _only_counts(columns: list[Column]) -> bool:
    """A header such as X_1..X_96, which names no channel, over more columns than any log has."""
    found = [_NUMBERED.fullmatch(column.name) for column in columns]
    stems = [(each[1], each[3]) for each in found if each]
    return len(stems) > MOST_CHANNELS and len(set(stems)) == 1


def _without_label(columns: list[Column], length: int) -> tuple[list[Column], Column | None]:
    """The readings, and the column before or behind them that holds labels."""
    words = [column for column in columns if column.kind == "text"]
    readings = [column for column in columns if column.kind != "text"]
    label = words[0] if len(words) == 1 else None
    spare = len(readings) % length
    counts = spare and readings[0].kind in ("clock", "counter")
    if counts and (label or spare > 1 or not _is_label(readings[0])):
        readings = readings[1:]
    if len(readings) % length == 1:
        ends = [column for column in (readings[0], readings[-1]) if _is_label(column)]
        if ends:
            extra = min(ends, key=lambda column: len(np.unique(column.numbers)))
            return [column for column in readings if column is not extra], label or extra
    return readings, label


def _is_label(column: Column) -> bool:
    values = column.numbers[np.isfinite(column.numbers)]
    few = min(MAX_CLASSES, max(2, len(values) // 2))
    return not (values % 1).any() and len(np.unique(values)) <= few
