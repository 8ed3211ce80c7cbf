"""One file's table, found in its lines."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from kilonet.data.log import Log, check_size, count_up
from kilonet.data.names import listed, name_key
from kilonet.data.parse.body import Body, judge_body
from kilonet.data.parse.cells import is_comment, shown
from kilonet.data.parse.grid import read_grid
from kilonet.data.parse.header import Header, find_header, given_names
from kilonet.data.parse.layout import Layout, Row, find_layout, named_separator
from kilonet.data.parse.lines import Lines, NoTableError, sample
from kilonet.data.parse.lost import refuse_lost_lines
from kilonet.data.parse.numbers import Cells, read_numbers
from kilonet.data.parse.pairs import UNNAMED, find_pairs, is_one_to_a_line, tabulate
from kilonet.data.table import ReadOptions, Skipped
from kilonet.errors import InputError

_JSON_ARRAY = re.compile(r"\[? *\{[^}[]*\}+, *\{")
_MOST_SETTINGS = 20  # lines of numbers above a header that are not taken for rows


def read_log(lines: Lines, options: ReadOptions) -> Log:
    lines, layout, header = _find_table(lines, options)
    columns, body = _read_body(lines, layout, header, options)
    if (at := _true_header(lines, layout, header, body)) is not None:
        below = replace(lines, text=lines.text.clone().scatter(np.arange(at), ""))
        header = find_header(below, layout, options.columns)
        columns, body = _read_body(lines, layout, header, options)
    width = len(columns)
    names = header.names
    if not options.columns:
        refuse_lost_lines(lines, layout, header, body)
        names = names or next((row for row in body.headers.values() if len(row) == width), [])
        columns = _follow_headers(lines, header, body, names, columns)
    reasons = {
        index: "a comment" if is_comment(line) else "above the table"
        for index, line in enumerate(lines.text[: header.start])
        if index not in header.lines and any(layout.split(line))
    } | {header.start + index: reason for index, reason in sorted(body.reasons.items())}
    breaks = ~body.is_row | body.damaged
    breaks[[index - header.start for index in lines.continued if index >= header.start]] = False
    breaks[1:] |= body.damaged[:-1]
    return Log(
        file=lines.file,
        names=names + [""] * (width - len(names)) if names else [],
        units=(header.units + [""] * width)[:width],
        columns=_keep_rows(columns, body),
        line=np.flatnonzero(body.is_row) + header.start + 1,
        take=count_up(breaks)[body.is_row],
        damaged=body.damaged[body.is_row],
        skipped=tuple(Skipped(lines.file, i + 1, reason) for i, reason in reasons.items()),
        notes=lines.notes,
        row_names=header.row_names,
    )


def _read_body(
    lines: Lines, layout: Layout, header: Header, options: ReadOptions
) -> tuple[list[Cells], Body]:
    if header.start >= len(lines.text):
        raise _no_table(lines)
    width = max(len(header.names), layout.used)
    check_size(lines.file, len(lines.text) - header.start, width)
    grid, counts = read_grid(lines, header.start, layout, width)
    columns = read_numbers(grid, lines.file, layout.separator, options.decimal)
    body = judge_body(lines, layout, header, columns, counts)
    if not body.is_row.any():
        raise _no_table(lines)
    return columns, body


def _true_header(lines: Lines, layout: Layout, header: Header, body: Body) -> int | None:
    """The line of the header, if the few rows before it were a block of settings after all."""
    known = {name_key(name) for name in header.names}
    found = None
    for index, cells in body.headers.items():
        before = np.flatnonzero(body.is_row[:index])
        if len(before) > min(_MOST_SETTINGS, body.is_row.sum() / 4):
            break
        rows = map(layout.split, lines.text.gather(header.start + before))
        if known & set(map(name_key, cells)) or any(map(layout.is_labelled, rows)):
            return None
        found = header.start + index
    return found


def _find_table(lines: Lines, options: ReadOptions) -> tuple[Lines, Layout, Header]:
    some = sample(lines.text)
    if any(map(_JSON_ARRAY.match, some)):
        raise InputError(
            f"{lines.file} is a JSON array. Save it as CSV, or with one object to a line."
        )
    separator = None if options.separator is None else named_separator(options.separator)
    layout = find_layout(some, separator)
    names, numbers = find_pairs(some)
    if numbers > (0 if layout is None else 0.9 * layout.score):
        if is_one_to_a_line(some, names):
            raise InputError(
                f"{lines.file} has one reading to a line ({listed(names)}). "
                "Print all the readings of a sample on one line."
            )
        table = tabulate(lines, names)
        if pairs := find_layout(sample(table.text), "\t"):
            start = next(i for i, line in enumerate(table.text) if "\t" in line or len(names) == 1)
            named = [name.partition(UNNAMED)[0] for name in names]
            if options.columns:
                named = given_names(options.columns, lines.file, pairs)
            return table, pairs, Header(named, [], start)
    if layout is None:
        raise _no_table(lines)
    check_size(lines.file, 0, layout.used)
    return lines, layout, find_header(lines, layout, options.columns)


def _no_table(lines: Lines) -> NoTableError:
    filled = lines.text.filter(lines.text.str.strip_chars() != "")
    if not len(filled):
        return NoTableError(f"{lines.file} is empty: it has no rows. Check that the log was saved.")
    if len(filled) == 1:
        return NoTableError(
            f"{lines.file} has no rows of numbers, only the line {shown(filled[0])}. "
            "Check that the log was saved."
        )
    return NoTableError(
        f"No table of numbers was found in {lines.file}, whose first line is {shown(filled[0])}. "
        "Log one row of readings to a line, such as 11.69,3.986,normal. If the file has such rows "
        "with another sign between the cells, name it with --separator."
    )


def _follow_headers(
    lines: Lines, header: Header, body: Body, names: Row, columns: list[Cells]
) -> list[Cells]:
    """Put right the rows under a header that gives the names in another order."""
    keys = [name_key(name) for name in names[header.row_names :]]
    orders: dict[int, list[int]] = {}
    for index, cells in body.headers.items():
        found = [name_key(cell) for cell in cells]
        after_gap = not body.is_row[index - 1] and index - 1 not in body.reasons
        heads_rows = body.is_row[index + 1 : index + 3].any() and index + 1 not in body.headers
        if found == keys:
            orders[index] = list(range(len(columns)))
        elif sorted(found) == sorted(keys) and len(set(keys)) == len(columns):
            orders[index] = [found.index(key) for key in keys]
        elif (
            heads_rows
            and len(found) == len(keys)
            and (after_gap or 2 * len(set(found) & set(keys)) >= len(keys))
        ):
            raise InputError(
                f"Line {header.start + index + 1} of {lines.file} starts a table with other "
                f"columns: {listed(cells)} after {listed(names)}. Keep one table to a file, or, "
                "if they are the same columns, name them with --columns."
            )
    if all(order == sorted(order) for order in orders.values()):
        return columns
    sources = np.array([range(len(columns)), *orders.values()])
    size = len(body.is_row)
    rows = np.arange(size)
    places = sources[np.searchsorted(list(orders), rows)] * size + rows[:, None]
    text = pl.concat([column.text for column in columns])
    numbers = np.concatenate([column.numbers for column in columns])
    return [
        replace(column, text=text.gather(place), numbers=numbers[place])
        for column, place in zip(columns, places.T, strict=True)
    ]


def _keep_rows(columns: list[Cells], body: Body) -> list[Cells]:
    """Only the lines that are rows, with the cells of the damaged ones emptied."""
    if body.is_row.all() and not body.damaged.any():
        return columns
    damaged = np.flatnonzero(body.damaged[body.is_row])
    text = pl.DataFrame({str(i): column.text for i, column in enumerate(columns)})
    if len(damaged):
        text = text.select(pl.when(pl.Series(~body.damaged)).then(pl.all()).name.keep())
    kept = []
    for column, cells in zip(columns, text.filter(body.is_row), strict=True):
        numbers = column.numbers[body.is_row]
        numbers[damaged] = np.nan
        kept.append(Cells(cells, numbers, column.unit))
    return kept
