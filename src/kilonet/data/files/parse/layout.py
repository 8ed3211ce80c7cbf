"""Which separator makes a table of a file's lines, and what a row of that table looks like."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from kilonet.data.table.cells import DATE, TIME, Holds, holds
from kilonet.errors import InputError

SPACES, WIDE_SPACES = " ", "  "
# A cell of a table that spaces align. One space may stand in a clock and before a unit.
ALIGNED_CELL = {
    WIDE_SPACES: r'"[^"]*"|\S+(?: \S+)*',
    SPACES: rf'"[^"]*"|{DATE} {TIME}\S*|\S+(?: [\[(][^\])0-9][^\])]*[\])])?',
}
_SEPARATORS = ("\t", ";", ",", "|", WIDE_SPACES, SPACES)  # the earlier wins a tie
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACES, "comma": ",", "semicolon": ";"}
_SEVERAL_CELLS = re.compile(r"[0-9][;\t|]\s*\S|^[-+]?[0-9.]+ +[-+]?[0-9.]+(?: |$)")

Row = list[str]

_SPACES_WEIGHT = 0.45  # spaces, or no separator at all, must give over twice the numbers to win
_SETTINGS_SCORE = 1.5  # at most, for a whole block of settings: less than one row of two numbers
# What a cell is worth. A bare number makes 1; one with a unit may be a piece of a text.
_NUMBER_WORTH, _BARE_BONUS, _CLOCK_WORTH = 0.6, 0.4, 0.5
_UNSPLIT_PENALTY = 10  # divides a line's worth, so that the right separator wins
_ROWS_BELOW_SETTINGS = 5  # fewer lines with digits may be a footer
_WORDS_PER_NUMBER = 5  # among labels, a number is one too if it fills over one cell in so many


@dataclass(frozen=True)
class Layout:
    separator: str
    shape: tuple[Holds, ...]  # what a typical row holds, cell by cell
    labels: tuple[frozenset[str], ...]  # for each cell, the words that recur in the rows sampled
    score: float  # about how many numbers the sample gave

    @property
    def used(self) -> int:
        """The cells up to the last that a typical row fills."""
        return max(i for i, kind in enumerate(self.shape) if kind != "empty") + 1

    @property
    def values(self) -> list[int]:
        """Where numbers and clocks stand."""
        return [i for i, kind in enumerate(self.shape) if kind in ("number", "clock")]

    def split(self, line: str) -> Row:
        return split(line, self.separator)

    def count(self, cells: Row, *kinds: Holds) -> int:
        """How many of the cells that should be numbers or clocks hold one of `kinds`."""
        return sum(holds(cells[i]) in kinds for i in self.values if i < len(cells))

    def is_labelled(self, cells: Row) -> bool:
        return any(cell in labels for cell, labels in zip(cells, self.labels, strict=False))

    def begins_a_row(self, cells: Row) -> bool:
        """Whether a line that is no good row was meant as one."""
        return holds(cells[0]) == self.shape[0] != "word" or self.is_labelled(cells)

    def is_typical(self, cells: Row) -> bool:
        """Whether a line is a row beyond doubt."""
        if len(cells) < self.used or self.count(cells, "word"):
            return False
        if any(holds(cell) == "number" for cell in cells[len(self.shape) :]):
            return False
        if self.shape[0] == "empty" and holds(cells[0]) == "word":
            return False
        if self.labels[0] and cells[0] not in self.labels[0]:
            return False
        return 2 * self.count(cells, "number", "clock") > len(self.values)


def split(line: str, separator: str) -> Row:
    if separator in ALIGNED_CELL:
        cells = [cell.strip('"') for cell in re.findall(ALIGNED_CELL[separator], line)] or [""]
    else:
        cells = next(
            csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
        ) or [""]
    return [cell.strip() for cell in cells]


def named_separator(option: str) -> str:
    separator = _SEPARATOR_NAMES.get(option.casefold(), option)
    if (
        len(separator) != 1
        or not separator.isascii()
        or separator.isalnum()
        or separator in '"\r\n\0'
    ):
        raise InputError(
            f"{option!r} is not a separator. Give --separator one sign, such as ';', "
            "or one of the words tab and space."
        )
    return separator


def find_layout(sample: Sequence[str], separator: str | None) -> Layout | None:
    """The layout under which most cells are numbers; None if no line holds any."""
    if separator is not None:
        return _layout(sample, separator)
    present = [sign for sign in _SEPARATORS if any(sign in line for line in sample)]
    layouts = [_layout(sample, sign) for sign in _SEPARATORS if sign in present or sign == ","]
    best = max(filter(None, layouts), key=_merit, default=None)
    return None if best is None or _is_prose(best) else best


def _merit(layout: Layout) -> float:
    """Spaces also stand inside labels, so they must give far more numbers to be the separator."""
    aligned = layout.separator in ALIGNED_CELL and len(layout.shape) > 1
    return layout.score * (_SPACES_WEIGHT if aligned or len(layout.shape) == 1 else 1)


def _is_prose(layout: Layout) -> bool:
    fixed_words = sum(len(labels) == 1 for labels in layout.labels)
    return layout.separator in ALIGNED_CELL and fixed_words > len(layout.values)


def _layout(sample: Sequence[str], separator: str) -> Layout | None:
    rows = [split(line, separator) for line in sample]
    shapes = [tuple(map(holds, row)) for row in rows]
    groups: dict[tuple[Holds, ...], list[int]] = defaultdict(list)
    for i, shape in enumerate(shapes):
        if "number" in shape:
            groups[shape].append(i)
    if not groups:
        return None

    def score(members: list[int]) -> float:
        total = sum(_worth(rows[i], shapes[i]) for i in members)
        return min(total, _SETTINGS_SCORE) if _is_settings(members, rows, shapes) else total

    commonest = max(reversed(groups), key=lambda shape: score(groups[shape]))
    members = [i for i, shape in enumerate(shapes) if _agrees(shape, commonest)]
    shape = tuple(
        _usual(kind, [shapes[i][at] for i in members]) for at, kind in enumerate(commonest)
    )
    labels = tuple(
        _recurring([rows[i][at] for i in members]) if kind == "word" else frozenset()
        for at, kind in enumerate(shape)
    )
    return Layout(separator, shape, labels, score(members))


def _worth(row: Row, shape: Sequence[Holds]) -> float:
    """A line's numbers; far less where a cell still holds several, as a wrong separator leaves."""
    bare = sum(
        kind == "number" and cell[-1].isdigit() for cell, kind in zip(row, shape, strict=True)
    )
    worth = (
        _BARE_BONUS * bare
        + _NUMBER_WORTH * shape.count("number")
        + _CLOCK_WORTH * shape.count("clock")
    )
    return worth / _UNSPLIT_PENALTY if any(map(_SEVERAL_CELLS.search, row)) else worth


def _is_settings(members: list[int], rows: list[Row], shapes: list[tuple[Holds, ...]]) -> bool:
    """Whether these are the `name,value` lines of a header block, which may outnumber the rows."""
    shape = shapes[members[0]]
    named_once = 2 * len({rows[i][0] for i in members}) > len(members)
    if shape[0] != "word" or not (named_once or shape.count("number") == 1):
        return False
    later = ("".join(row) for row in rows[members[-1] + 1 :])
    return sum(any(map(str.isdigit, line)) for line in later) >= _ROWS_BELOW_SETTINGS


def _agrees(shape: Sequence[Holds], typical: Sequence[Holds]) -> bool:
    if len(shape) != len(typical):
        return False
    found = [kind for kind, usual in zip(shape, typical, strict=True) if usual == "number"]
    return "word" not in found and 2 * found.count("number") > len(found)


def _usual(kind: Holds, seen: list[Holds]) -> Holds:
    if kind not in ("empty", "missing"):
        return kind
    return Counter(seen).most_common(1)[0][0]


def _recurring(words: list[str]) -> frozenset[str]:
    """None of them if most are different, as ids are."""
    counts = Counter(words)
    recurring = frozenset(
        word
        for word, count in counts.items()
        if count > (len(words) / _WORDS_PER_NUMBER if holds(word) == "number" else 1)
    )
    return recurring if 2 * sum(counts[word] for word in recurring) > len(words) else frozenset()
