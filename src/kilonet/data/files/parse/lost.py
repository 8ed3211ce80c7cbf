"""Stopping where too many lines of readings do not fit the table that was found."""

import re
from collections import Counter

from kilonet.data.files.parse.body import Body
from kilonet.data.files.parse.header import Header
from kilonet.data.files.parse.layout import Layout
from kilonet.data.files.parse.lines import Lines
from kilonet.data.table.cells import holds, is_comment
from kilonet.data.table.limits import is_much
from kilonet.data.table.names import listed
from kilonet.errors import InputError

_FEW_LINES = 5  # so few that end alike may be damage, and not a class


def refuse_lost_lines(lines: Lines, layout: Layout, header: Header, body: Body) -> None:
    """Stop if many lines that begin as rows do could not be placed in the table's columns."""
    skipped = [*range(header.start), *(header.start + index for index in body.reasons)]
    lost = [
        (index, line)
        for index, line in zip(skipped, lines.text.gather(skipped), strict=True)
        if _holds_readings(line, layout, in_body=index >= header.start)
    ]
    _refuse_split_label(lines.file, layout, lost)
    total = len(lost) + int((body.is_row & ~body.damaged).sum())
    if is_much(len(lost), total):
        index = lost[0][0]
        raise InputError(
            f"{len(lost)} of the {total} lines of readings in {lines.file} do not have the "
            f"{layout.used} fields of the others; the first is line {index + 1}: "
            f"{lines.shown(index)}. Keep one table to a file, or print each reading with its name. "
            "If those lines are no readings, name the fields of the rest with --columns."
        )


def _refuse_split_label(file: str, layout: Layout, lost: list[tuple[int, str]]) -> None:
    """Stop if a label that holds the separator would cost its whole class."""
    if layout.shape[layout.used - 1] != "word":
        return
    tails = Counter(tuple(filter(None, layout.split(line)[layout.used - 1 :])) for _, line in lost)
    for tail, count in tails.most_common(3):
        if count > _FEW_LINES and len(tail) > 1 and holds(tail[0]) == "word":
            raise InputError(
                f"{count} rows of {file} end in {listed(tail)}: a label seems to hold the "
                "separator. Put it in double quotes, or rename it."
            )


def _holds_readings(line: str, layout: Layout, *, in_body: bool) -> bool:
    kinds = [holds(cell) for cell in re.split(r"[,;|\s]+", line.replace('"', "")) if cell]
    values = kinds.count("number") + kinds.count("clock")
    if not values or is_comment(line) or 2 * values < len(kinds):
        return False
    first = layout.split(line)[0]
    return kinds[0] != "word" or first in layout.labels[0] or (in_body and values > 1)
