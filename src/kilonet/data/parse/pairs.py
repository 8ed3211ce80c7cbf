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
_END = r"(?=[,;|\t}]|$)"
_VALUE = (
    r'"([^"]*)"'
    rf"|({CLOCK}|{NUMBER}(?: ?{UNIT})?)(?=[,;|\s}}]|$)(?! *[:=])"
    rf"|([^,;|\t:=}}]*+){_END}"  # a label, which may hold spaces
    r"|([^,;|\s}]*)"
)
_PAIR = re.compile(rf"{_NAME}(?:\t(?![^\W\d][^\t]*[:=]))? *(?:{_VALUE})")


def find_pairs(sample: Sequence[str]) -> tuple[tuple[str, ...], float]:
    """The names that recur from line to line, and how many numbers they give in the sample."""
    lines = [_pairs(line) for line in sample]
    lines = [pairs for pairs in lines if "number" in map(holds, pairs.values())]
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
    numbers = sum(holds(pairs.get(name, "")) == "number" for pairs in lines for name in names)
    return tuple({name_key(name): name for name in names}.values()), numbers


def tabulate(lines: Lines, names: Sequence[str]) -> Lines:
    """Each line of pairs as its values in the order of `names`, between tabs."""
    keys = [name_key(name) for name in names]
    others: Counter[str] = Counter()
    rows = []
    for line in lines.text:
        pairs = {name_key(name): value for name, value in _pairs(line).items()}
        cells = [pairs.pop(key, "") for key in keys]
        glued = any(key.rpartition("_")[0] in keys for key in pairs)
        if any(cells) and not glued:
            others.update(pairs.keys())
            rows.append("\t".join(cells))
        else:
            rows.append(line.replace("\t", " ").replace('"', ""))
    note = f"Names on too few lines of {lines.file} are not columns: {', '.join(list(others)[:8])}."
    text = pl.Series(rows, dtype=pl.String)
    return replace(lines, text=text, csv=as_csv(text), notes=lines.notes + (note,) * bool(others))


def _pairs(line: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    seen: Counter[str] = Counter()
    if ":" in line or "=" in line:
        for name, *values in _PAIR.findall(line):
            seen[name := name.strip()] += 1
            key = name if seen[name] == 1 else f"{name}_{seen[name]}"
            pairs[key] = "".join(values).strip().replace("\t", " ").replace('"', "")
    return pairs
