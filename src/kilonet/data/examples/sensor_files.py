"""Stop where files that would be stacked seem to hold different sensors of one recording."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from kilonet.data.files.parse.long_form import says_nothing
from kilonet.data.table import Column, Table
from kilonet.data.table.names import listed
from kilonet.errors import InputError
from kilonet.graph.arrays import Doubles

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_SENSOR = re.compile(
    r"(?P<acc>(?:lin(?:ear)?|user|total)?acc(?:el|elerometer|eleration)?)|(?P<gyro>gyro?(?:scope)?)"
    r"|(?P<mag>magn?(?:et(?:ic|ometer))?|compass)|(?P<baro>baro(?:meter)?)|(?P<gravity>gravity)"
    r"|(?P<ecg>e[ck]g)|(?P<ppg>ppg|bvp)|(?P<emg>emg)|(?P<eda>eda|gsr)|(?P<mic>mic(?:rophone)?)"
)
# These also name faults, so they count only where no file beside them is named otherwise.
_QUANTITY = re.compile(
    r"temp(?:erature)?|hum(?:idity)?|press(?:ure)?|volt(?:age)?|current|flow|vib(?:ration)?|torque"
    r"|light|lux|co|gas|speed|rpm|force|orientation|sound|audio|hr"
)
_UNNAMED = re.compile(r"(?i)(?:channel|ch|axis)[_ ]?\d*|[xyz][_ -]?axis|axis[_ -]?[xyz]")
_OTHER_SCALE = 10  # times the spread: two machines differ by less


def check_one_sensor(table: Table, inputs: Sequence[Column], targets: Sequence[Column]) -> None:
    """Columns with names of their own say what they hold. For others, only the file's name does."""
    if not inputs or not all(says_nothing(c.name) or _UNNAMED.fullmatch(c.name) for c in inputs):
        return
    words = [[word.lower() for word in _WORD.findall(path)] for path in _paths(table)]
    pairs = (_by_name(words, len(inputs)), _by_content(words, table, inputs, targets))
    if pair := next((pair for found in pairs for pair in found), None):
        one, other = (table.files[at] for at in pair)
        raise InputError(
            f"{one} and {other} seem to hold different sensors, and would be stacked as "
            "recordings of one. Put the sensors of a recording side by side in one file, or give "
            "the files of one sensor. If these are one sensor, name the columns with --inputs: "
            f"{listed(column.name for column in inputs)}."
        )


def _paths(table: Table) -> list[str]:
    """With the folder, which may name the sensor."""
    return [f"{Path(file).parent.name}/{Path(file).stem}" for file in table.files]


def _siblings(words: list[list[str]]) -> Iterator[dict[str, int]]:
    """Files whose names differ in one word only, by that word."""
    found: defaultdict[tuple[tuple[str, ...], ...], dict[str, int]] = defaultdict(dict)
    for file, own in enumerate(words):
        for at, word in enumerate(own):
            if not word.isdigit():
                found[tuple(own[:at]), tuple(own[at + 1 :])].setdefault(word, file)
    return (files for files in found.values() if len(files) > 1)


def _by_name(words: list[list[str]], columns: int) -> Iterator[tuple[int, int]]:
    """Numbers are passed over, since each sensor's file may have its own time in its name."""
    for files in _siblings([[word for word in own if not word.isdigit()] for own in words]):
        sensors = {found.lastgroup: files[w] for w in files if (found := _SENSOR.fullmatch(w))}
        others = [word for word in files if not _SENSOR.fullmatch(word)]
        if all(_QUANTITY.fullmatch(w) or (columns == 1 and w in ("x", "y", "z")) for w in others):
            sensors |= {word: files[word] for word in others}
        yield from combinations(sensors.values(), 2)


def _by_content(
    words: list[list[str]], table: Table, inputs: Sequence[Column], targets: Sequence[Column]
) -> Iterator[tuple[int, int]]:
    """Files with the same changing answers row by row, whose readings are of another size."""
    if not targets:
        return
    ends = table.file_edges.tolist()
    for files in _siblings(words):
        spreads: defaultdict[bytes, dict[float, int]] = defaultdict(dict)
        for file in files.values():
            rows = slice(ends[file], ends[file + 1])
            if (answers := targets[0].text[rows]).drop_nulls().n_unique() > 1:
                spread = max(_spread(column.numbers[rows]) for column in inputs)
                spreads[answers.hash().to_numpy().tobytes()][spread] = file
        for alike in spreads.values():
            if max(alike) > _OTHER_SCALE * min(alike) > 0:
                yield alike[min(alike)], alike[max(alike)]


def _spread(values: Doubles) -> float:
    known = values[np.abs(values) < 1e30]
    return float(np.ptp(np.quantile(known, [0.1, 0.9]))) if len(known) else 0
