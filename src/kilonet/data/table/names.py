"""Column names: their units, and finding the column that a user means."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from kilonet.data.table.units import same_unit
from kilonet.errors import InputError

Key = tuple[
    str, ...
]  # a name after those that it stands under, each with what parts it from the next

UNNAMED = "\0"  # in the key of a cell that stands among named ones without a name

_WITH_UNIT = re.compile(r"(.*?\S)\s*(?:\[([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\))")
_WIDE_BRACKETS = str.maketrans("\uff08\uff09\uff3b\uff3d", "()[]")
_MOST_NAMES_SHOWN = 12
_LONGEST_NAME = 200  # characters searched for a unit, since the search is slow on long names


def name_key(name: str) -> str:
    """What the spellings of one name have in common: neither case nor spaces count."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def split_unit(name: str) -> tuple[str, str]:
    """`flow (l/min)` gives `flow` and `l/min`. A number in brackets is an index, not a unit."""
    match = _WITH_UNIT.fullmatch(name[:_LONGEST_NAME].translate(_WIDE_BRACKETS))
    unit = (match[2] or match[3] or "").strip() if match else ""
    if match and unit and not unit.isdigit():
        return match[1], unit
    return name, ""


def matches(wanted: str, names: Sequence[str]) -> list[int]:
    """The positions of the names closest to `wanted`: the same, but for case, or for a unit.

    Two different units never match, since their readings differ by a factor. Last come the names
    that an exporter would rewrite as `wanted`.
    """
    if wanted in names:
        return [names.index(wanted)]
    key = name_key(wanted)
    bare, unit = name_key(split_unit(wanted)[0]), split_unit(wanted)[1]
    found = [i for i, name in enumerate(names) if name_key(name) == key] or [
        i
        for i, name in enumerate(names)
        if name_key(split_unit(name)[0]) == key
        or name_key(name) == bare
        or (name_key(split_unit(name)[0]) == bare and same_unit(split_unit(name)[1], unit))
    ]
    return found or [
        i for i, name in enumerate(names) if loosely(as_identifier(name)) == loosely(wanted)
    ]


def loosely(identifier: str) -> str:
    """Case does not count, nor the space after a header's comma, which pandas keeps."""
    return identifier.lstrip("_").casefold()


def as_identifier(name: str) -> str:
    """As skl2onnx writes a column's name: `flow (l/min)` gives `flow__l_min_`."""
    return re.sub(r"^(?=[0-9])|[^\w+]", "_", name)


def find_name(wanted: str, names: Sequence[str], source: str) -> int:
    """The position of the one column that `wanted` means in the files named by `source`."""
    found = matches(wanted, names)
    if len(found) == 1:
        return found[0]
    if found:
        candidates = listed(names[i] for i in found)
        raise InputError(f"{wanted!r} could mean {candidates} in {source}. Give the full name.")
    if len(tagged := [name for name in names if name.endswith((f" {wanted}", f".{wanted}"))]) > 1:
        raise InputError(
            f"{wanted!r} could mean {listed(tagged)} in {source}. Give the full name or, if a "
            f"model asks for it, rename the readings with --columns. The columns are "
            f"{listed(names)}."
        )
    by_key = {name_key(name): name for name in names}
    by_key |= {name_key(split_unit(name)[0]): name for name in names}
    nearest = difflib.get_close_matches(name_key(wanted), by_key)
    guesses = " or ".join(map(repr, dict.fromkeys(by_key[key] for key in nearest)))
    raise InputError(
        f"There is no column {wanted!r} in {source}. "
        + (f"Did you mean {guesses}? " if guesses else "")
        + f"The columns are {listed(names)}."
        + " There is no header; --columns names them." * any(map(is_numbered, names))
    )


def split_list(entries: Iterable[str], names: Sequence[str] = ()) -> list[str]:
    """The names in an option's values, which may be comma lists or names that hold a comma."""
    lists = ([entry] if matches(entry, names) else entry.split(",") for entry in entries)
    return [name.strip() for entry in lists for name in entry if name.strip()]


def listed(names: Iterable[str]) -> str:
    """Names for a message: quoted, and cut short if they are many."""
    quoted = [repr(name[:60]) for name in names]
    more = len(quoted) - _MOST_NAMES_SHOWN
    return ", ".join(quoted[:_MOST_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def is_named(name: str, entries: Sequence[str]) -> bool:
    """Whether an option's values mean this column."""
    return any(matches(wanted, [name]) for wanted in split_list(entries, [name]))


def is_numbered(name: str) -> bool:
    """Whether it is the name that a column gets for want of a header."""
    return bool(re.fullmatch(r"column\d+", name))


def is_wanted(key: Key, entries: Sequence[str]) -> bool:
    """Whether an option's values mean this reading, with or without its tags."""
    return any(is_named("".join(key[start:]), entries) for start in range(len(key)))


def short_paths(files: Sequence[str]) -> list[str]:
    """As short as tells the files apart, and the same from whichever folder the run starts."""
    paths = [Path(file).absolute().parts for file in files]
    distinct = list(dict.fromkeys(paths))
    keys = [(*(f"{part}/" for part in each[1:-1]), each[-1]) for each in distinct]
    names = dict(zip(distinct, shortest_names(keys), strict=True))
    return [names[each] for each in paths]


def shortest_names(keys: Sequence[Key]) -> list[str]:
    """Each key's last part, and before it as many of the others as tell it from the rest."""
    names = [key[-1] for key in keys]
    for length in range(2, max(map(len, keys), default=0) + 1):
        counts = Counter(names)
        names = [
            "".join(key[-length:]) if counts[name] > 1 else name
            for name, key in zip(names, keys, strict=True)
        ]
    return [name.strip() for name in names]


def is_wav(file: str) -> bool:
    return file.lower().removesuffix(".gz").endswith((".wav", ".wave"))
