"""Numbers, lists and names as text. It loads fast, since every command needs it."""

import re
from collections.abc import Sequence
from math import inf

from kilonet.options.data import PICTURE_SUFFIXES


def printable(text: str) -> str:
    """Text with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def percent(share: float | None) -> str:
    return "no test rows" if share is None else f"{100 * share:.1f} %"


def amount(value: float, unit: str = "") -> str:
    digits = f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    return f"{digits} {unit}".strip()


def rounded(value: float) -> str:
    """To two digits, for a figure that is no better known."""
    return f"{float(f'{value:.2g}'):,.10g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(shown: int, rows: int, noun: str = "row") -> str:
    part = f"{shown:,} of " if shown < rows else ""
    return f"{part}the {counted(rows, f'test {noun}')}"


def range_of(ends: Sequence[float]) -> str:
    """With more digits where it is narrow beside its size."""
    low, high = ends
    narrow = 0 < high - low < 0.01 * abs(high) < 1e3
    return " to ".join(f"{end:.7g}" if narrow else amount(end) for end in ends)


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def first_of(lines: Sequence[str], most: int, rest: str, total: int = 0) -> list[str]:
    """`rest` says where the others are, of which `lines` may lack some."""
    more = (total or len(lines)) - most
    return [*lines[:most], *[f"and {more:,} more; see {rest}"] * (more > 0)]


def class_prefix(label: str) -> str:
    """To stand before a figure, into which a bare number would run."""
    return label if any(map(str.isalpha, label)) else f"class {label}:"


def natural_key(name: str) -> tuple[float, list[str | tuple[int, str]]]:
    """Sorts k2 before k10, and names that are numbers by their value."""
    is_number = re.fullmatch(r"[+-]?[0-9]+(\.[0-9]+)?", name)
    parts = re.split(r"0*([0-9]+)", name.casefold())
    words = [(len(part), part) if at % 2 else part for at, part in enumerate(parts)]
    return float(name) if is_number else inf, words


def natural_order(names: Sequence[str]) -> list[int]:
    """The names' positions, in the order in which to show them."""
    return sorted(range(len(names)), key=lambda at: natural_key(names[at]))


def with_unit(name: str, unit: str) -> str:
    """The unit once, since most names already end in it."""
    is_there = re.search(rf"[\W_]{re.escape(unit)}\W*$", name)
    return f"{name} ({unit})" if unit and not is_there else name


def lines(file: str, first: int, last: int) -> str:
    is_array = file.lower().endswith((".npy", ".npz", ".mat", ".parquet"))
    noun = "sample" if is_sound_file(file) else "row" if is_array else "line"
    return f"{noun} {first}" if first == last else f"{noun}s {first} to {last}"


def place(file: str, line: int) -> str:
    """A picture is a whole file."""
    is_picture = file.lower().endswith(PICTURE_SUFFIXES)
    return file if is_picture else f"{file}, {lines(file, line, line)}"


def is_sound_file(file: str) -> bool:
    return file.lower().removesuffix(".gz").endswith(".wav")
