"""Lines of `name:value` pairs, as the Arduino plotter takes them, rewritten as a table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from kilonet.data.names import name_key
from kilonet.data.parse.cells import CLOCK, NUMBER, UNIT, holds
from kilonet.data.parse.lines import Lines, as_csv

_NAME = r'(?<![^\W_])([^\W\d][^,;|\t:="{}]{0,60}+)"? *[:=]'
_BRANCH = re.compile(r'"[^"]*": *(?=\{)')  # the name of a nested JSON object
_END = r"(?=[,;|\t}]|$)"
_VALUE = (
    r'"([^"]*)"'
    rf"|({CLOCK}|{NUMBER}(?: ?{UNIT})?)(?=[,;|\s}}]|$)(?! *[:=])"
    rf"|([^,;|\t:=}}]*+){_END}"  # a label, which may hold spaces
    r"|([^,;|\s}]*)"
)
_TO_COMMAS = str.maketrans(dict.fromkeys(';|\t{}">', ","))
_PAIR = re.compile(rf"{_NAME}(?:\t(?![^\W\d][^\t]*[:=]))? *(?:{_VALUE})")
UNNAMED = "\0"  # starts the name of a cell that stands among the pairs without one


def find_pairs(sample: Sequence[str]) -> tuple[tuple[str, ...], float]:
    """The names that recur from line to line, and how many numbers they give in the sample."""
    lines = [_pairs(line) for line in sample]
    lines = [
        pairs
        for pairs in lines
        if any(holds(cell) == "number" and UNNAMED not in name for name, cell in pairs.items())
    ]
    counts = Counter(name for pairs in lines for name in pairs)
    most = max(counts.values(), default=0)
    if most < min(2, len(sample)):
        return (), 0
    fullest = [
        name
        for pairs in sorted(
            lines, key=lambda pairs: -sum(counts[name] > most / 2 for name in pairs)
        )
        for name in pairs
    ]
    names = [
        name for name in dict.fromkeys(fullest) if counts[name] >= max(min(2, most), most / 10)
    ]
    numbers = sum(
        holds(pairs.get(name, "")) == "number" and UNNAMED not in name
        for pairs in lines
        for name in names
    )
    return tuple({name_key(name): name for name in names}.values()), numbers


def is_one_to_a_line(sample: Sequence[str], names: Sequence[str]) -> bool:
    return len(names) > 1 and all(len(_pairs(line).keys() & names) < 2 for line in sample)


def tabulate(lines: Lines, names: Sequence[str]) -> Lines:
    """Each line of pairs as its values in the order of `names`, between tabs."""
    keys = [name_key(name) for name in names]
    others: Counter[str] = Counter()
    rows = []
    for line in lines.text:
        pairs = {name_key(name): value for name, value in _pairs(line).items()}
        cells = [pairs.pop(key, "") for key in keys]
        glued = any(key.rpartition("_")[0] in keys for key in pairs)
        if (
            any(cell and UNNAMED not in key for cell, key in zip(cells, keys, strict=True))
            and not glued
        ):
            others.update(key for key in pairs if UNNAMED not in key)
            rows.append("\t".join(cells))
        else:
            rows.append(line.replace("\t", " ").replace('"', ""))
    note = f"Names on too few lines of {lines.file} are not columns: {', '.join(list(others)[:8])}."
    text = pl.Series(rows, dtype=pl.String)
    return replace(lines, text=text, csv=as_csv(text), notes=lines.notes + (note,) * bool(others))


def _pairs(line: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    seen: Counter[str] = Counter()
    if "{" in line:
        line = _BRANCH.sub("", line.replace("'", '"') if "{'" in line else line)
    if ":" in line or "=" in line:
        for name, *values in _PAIR.findall(line):
            seen[name := name.strip()] += 1
            key = name if seen[name] == 1 else f"{name}_{seen[name]}"
            pairs[key] = "".join(values).strip().replace("\t", " ").replace('"', "")
    if pairs:
        rest = _PAIR.sub(",", line).translate(_TO_COMMAS).split(",")
        pairs |= {
            f"{UNNAMED}{i}": cell for i, cell in enumerate(filter(None, map(str.strip, rest)))
        }
    return pairs
