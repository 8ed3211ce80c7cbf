"""One name that is printed in two units in turn, such as °C and °F, is two readings."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from kilonet.data.files.parse.pairs import Parsed
from kilonet.data.table.cells import NUMBER, UNIT
from kilonet.data.table.names import UNNAMED, Key

_READING = re.compile(rf"{NUMBER} ?({UNIT})?").fullmatch
_IS_UNIT = re.compile(UNIT).fullmatch
_IN_TURN = 0.8  # of the readings change the unit; under 1, since lines get lost


def keys_in_two_units(lines: Sequence[Parsed]) -> set[Key]:
    """A meter that changes its range also has two, but they do not take turns."""
    units: defaultdict[Key, list[str]] = defaultdict(list)
    for line in lines:
        counts = Counter(line.keys)
        for at, key in enumerate(line.keys):
            if counts[key] == 1 and (unit := _unit(line, at)[0]):
                units[key].append(unit)
    return {
        key
        for key, own in units.items()
        if sum(a != b for a, b in itertools.pairwise(own)) > _IN_TURN * (len(own) - 1)
        and len(set(own)) <= 3
        and any(map(_IS_UNIT, set(own)))
    }


def with_units_in_keys(line: Parsed, keys: set[Key]) -> Parsed:
    found, taken = Parsed(tags=line.tags, document=line.document, cut=line.cut), -1
    for at, (key, cell) in enumerate(zip(line.keys, line.cells, strict=True)):
        if at != taken:
            unit, taken = _unit(line, at) if key in keys else ("", at)
            found.keys.append((*key[:-1], f"{key[-1]} ({unit})") if unit else key)
            found.cells.append(cell)
    return found


def _unit(line: Parsed, at: int) -> tuple[str, int]:
    """And the cell that holds it: one of no known kind stands behind the number, without a name."""
    if not (reading := _READING(line.cells[at])) or UNNAMED in line.keys[at][-1]:
        return "", at
    if not reading[1] and at + 1 < len(line.keys) and UNNAMED in line.keys[at + 1][-1]:
        return (line.cells[at + 1], at + 1) if line.cells[at + 1].isalpha() else ("", at)
    return reading[1] or "", at
