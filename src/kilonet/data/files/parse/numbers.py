"""From cells to numbers, with the decimal mark and the grouping that the file shows."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kilonet.data.table.cells import NUMBER, UNIT, shown
from kilonet.data.table.lazy_text import LAZY_TEXT, LazyText
from kilonet.errors import InputError

_CELLS_JUDGED = 2000
# One clear decimal mark outweighs fewer than so many doubtful cells of its column,
_DOUBTFUL_PER_CLEAR = 20
# or fewer than so many cells of the file that have the other decimal mark.
_OTHERS_PER_CLEAR = 5
_OTHER = {".": ",", ",": "."}


@dataclass(frozen=True, eq=False)
class Cells:
    """One column of one file."""

    text: LazyText = LAZY_TEXT
    numbers: NDArray[np.float64]  # type: ignore[misc]
    unit: str = ""  # written after every number, as in 23.4°C


@dataclass(frozen=True)
class _Marks:
    """How a column's cells use points and commas. `1,234` alone is in doubt; `1,23` is not."""

    decimal: Counter[str]
    doubtful: Counter[str]
    grouped: bool  # some cell shows grouping beyond doubt, as 1,234.5 does
    small_wholes: bool  # some cell is a whole number under 1000


def read_numbers(grid: pl.DataFrame, file: str, separator: str, decimal: str | None) -> list[Cells]:
    """Every column as numbers, NaN where a cell is none."""
    plain = grid.select(pl.all().cast(pl.Float64, strict=False)).rechunk()
    unread = {
        name: (plain[name].is_null() & grid[name].is_not_null()).arg_true()
        for name in grid.columns
        if plain[name].null_count() > grid[name].null_count()
    }
    if padded := [name for name, rows in unread.items() if _is_padded(grid[name], rows)]:
        grid = grid.with_columns(pl.col(padded).str.strip_chars().replace("", None))
        plain = plain.with_columns(grid.select(pl.col(padded).cast(pl.Float64, strict=False)))
    others = {name: _other_numbers(grid[name], plain[name]) for name in unread}
    others = {name: found for name, found in others.items() if len(found[0])}
    marks = {}
    if others or separator == ";":
        for name in grid.columns:
            cells = _spread(grid[name]).filter(_spread(plain[name]).is_not_null())
            marks[name] = _marks(
                cells.append(_spread(others[name][1])) if name in others else cells
            )
    whole_file = _Marks(
        decimal=sum((own.decimal for own in marks.values()), Counter[str]()),
        doubtful=Counter(),
        grouped=any(own.grouped for own in marks.values()),
        small_wholes=False,
    )
    columns = []
    for name in grid.columns:
        text, numbers, unit = grid[name], plain[name], ""
        try:
            roles = {
                mark: _role(mark, marks.get(name), whole_file, separator, decimal) for mark in ".,"
            }
        except _InDoubt as doubt:
            raise _two_readings(text, str(doubt), file) from None
        if roles["."] == "" and text.str.contains(_doubtful(".")).any():
            numbers = _convert(text, roles)
        if name in others:
            rows, cells, unit = others[name]
            numbers = numbers.scatter(rows, _convert(cells, roles))
            for mark, role in roles.items():  # a cut joins 31.7 and 12.00 to 31.712.00
                if marks[name].decimal[mark] or (marks[name].doubtful[mark] and role == "."):
                    twice = cells.str.count_matches(mark, literal=True) > 1
                    numbers = numbers.scatter(rows.filter(twice), None)
        values = numbers.to_numpy()
        infinite = np.isinf(values)
        columns.append(
            Cells(text, np.where(infinite, np.nan, values) if infinite.any() else values, unit)
        )
    return columns


class _InDoubt(Exception):
    pass


def _two_readings(text: pl.Series, mark: str, file: str) -> InputError:
    cell = text.filter(text.str.contains(rf"[0-9][{mark}][0-9]{{3}}"))[0]
    return InputError(
        f"In {file}, {shown(cell)} can be read in two ways: its {mark!r} may be the decimal mark "
        f"or may group thousands. Give the decimal mark: --decimal {mark!r} or "
        f"--decimal {_OTHER[mark]!r}."
    )


def _is_padded(text: pl.Series, rows: pl.Series) -> bool:
    cells = text if 2 * len(rows) > len(text) else text.gather(rows)
    return (cells.str.len_bytes() != cells.str.strip_chars().str.len_bytes()).any()


def _other_numbers(text: pl.Series, plain: pl.Series) -> tuple[pl.Series, pl.Series, str]:
    """The rows whose number is not written as C writes it, those numbers, and their unit."""
    rows = (plain.is_null() & text.is_not_null()).arg_true()
    if not text.gather(_spread(rows)).str.contains(r"\d").any():
        rows = rows.clear()
    cells = text.gather(rows)
    if (cells.str.len_bytes() != cells.str.len_chars()).any():
        cells = cells.str.normalize("NFKC").str.replace("^[\u2212\u2013]", "-")
    units = _spread(cells).str.extract(rf"^{NUMBER} ?({UNIT})$").drop_nulls()
    unit = ""
    if (
        2 * len(units) > min(len(cells), _CELLS_JUDGED)
        and 2 * len(cells) > len(text) - text.null_count()
    ):
        unit = Counter(units).most_common(1)[0][0]
        cells = cells.str.strip_suffix(unit).str.strip_chars_end()
    is_number = cells.str.contains(f"^{NUMBER}$")
    return rows.filter(is_number), cells.filter(is_number), unit


def _spread(cells: pl.Series) -> pl.Series:
    return cells.gather_every(-(-len(cells) // _CELLS_JUDGED) or 1)


def _doubtful(mark: str) -> str:
    return rf"^[-+(]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}[-)]?$"


def _marks(cells: pl.Series) -> _Marks:
    def count(pattern: str) -> int:
        return int(cells.str.contains(pattern).sum())

    doubtful = Counter({mark: count(_doubtful(mark)) for mark in ".,"})
    decimal = Counter(
        {mark: count(rf"^[^{mark}]*[{mark}][^.,]*$") - doubtful[mark] for mark in ".,"}
    )
    return _Marks(decimal, doubtful, count(r"[.,].*[.,]") > 0, count(r"^-?[0-9]{1,3}$") > 0)


def _role(
    mark: str, own: _Marks | None, file: _Marks, separator: str, decimal: str | None
) -> str | None:
    """What replaces `mark` in a doubtful cell: ".", nothing, or None to make the cell bad."""
    other = _OTHER[mark]
    if decimal is not None:
        return "." if mark == decimal else ""
    if own is None or not own.doubtful[mark]:
        return "."
    if (
        _DOUBTFUL_PER_CLEAR * own.decimal[mark] > own.doubtful[mark]
        or _OTHERS_PER_CLEAR * file.decimal[mark] > file.decimal[other]
    ):
        return "."
    if not file.decimal[other]:
        usual = mark == "." or separator == ";"
        if usual and not own.small_wholes:
            return "."
        if mark == "." and separator != ";":
            return "."
        raise _InDoubt(mark)
    if own.decimal[other] + own.doubtful[other] and not own.grouped:
        return "." if mark == "." else None
    if mark == "," or own.small_wholes or file.grouped:
        return ""
    raise _InDoubt(mark)


def _convert(cells: pl.Series, roles: dict[str, str | None]) -> pl.Series:
    cell = pl.col("cell")
    simple = cell.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    frame = cells.to_frame("cell")
    numbers = frame.select(simple).to_series()
    if roles == {".": ".", ",": "."} and not numbers.has_nulls():
        return numbers
    digits = cell.str.replace_all("[ '\u2019]", "").str.replace(r"^\((.*)\)$|^(.*)-$", "-$1$2")
    choice: Any = pl.when(cell.str.contains("^0[xX]")).then(
        cell.str.slice(2).str.to_integer(base=16, strict=False).cast(pl.String)
    )
    for mark, role in roles.items():
        in_doubt = pl.lit(None) if role is None else digits.str.replace(mark, role, literal=True)
        ungrouped = digits.str.replace_all(mark, "", literal=True).str.replace(",", ".")
        groups = cell.str.contains(rf"[{mark}][0-9]{{3}}[.,]")
        choice = choice.when(cell.str.contains(_doubtful(mark))).then(in_doubt)
        choice = choice.when(groups).then(ungrouped)
    number = choice.otherwise(digits.str.replace(",", ".", literal=True))
    return frame.select(number.cast(pl.Float64, strict=False)).to_series()
