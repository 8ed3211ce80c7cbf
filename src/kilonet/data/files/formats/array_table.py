"""One table from the variables of a NumPy or MATLAB file."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePath

import numpy as np

from kilonet.data.files.formats.axes import (
    CHANNELS,
    FEW_CHANNELS,
    SAMPLES,
    TAKES,
    Axes,
    Hints,
    arranged,
    guess_axes,
    parse_axes,
    shape_text,
)
from kilonet.data.files.formats.columns import array_cells, column_names
from kilonet.data.files.formats.variables import Array, Variables
from kilonet.data.files.log import Log, check_size
from kilonet.data.files.parse.lines import NoTableError
from kilonet.data.table import ReadOptions
from kilonet.data.table.kinds import name_words
from kilonet.data.table.limits import MAX_CLASSES
from kilonet.data.table.names import listed, name_key
from kilonet.errors import InputError

_RATE = re.compile(r"(?i)(?:fs|sr|s?rate|sfreq|sampl(?:e|ing)_?(?:rate|freq(?:uency)?))(?:_?hz)?")
LABEL = re.compile(r"(?i)(?:y|labels?|targets?|class(?:es)?)(?:_?(?:train|test|val))?")
_HEADER = re.compile(r"(?i)(?:(?:col|column|channel|ch|feature)_?)?names|columns|channels|header")
# A MATLAB name cannot begin with a digit, so a recording's number gets a letter before it.
_RECORDING = re.compile(r"^[A-Za-z][0-9]{2,}_|^[A-Za-z][0-9]{3,}(?=[A-Za-z])")
_SPLITS = frozenset(["train", "test", "val", "valid"])

Arrays = dict[str, Array]


def array_table(variables: Variables, options: ReadOptions) -> Log:
    """The largest array sets the rows, and the variables that fit those rows join it."""
    file, entries = variables.file, [each.strip() for each in (options.sheet or "").split(",")]
    wanted = [entry for entry in entries if entry and ":" not in entry]
    given = next((parse_axes(entry) for entry in entries if ":" in entry), None)
    chosen = _chosen(variables, wanted)
    main = max(chosen, key=lambda name: (_is_numeric(chosen[name]), chosen[name].size))
    axes = _axes(variables, chosen, main, given, options)
    block = arranged(chosen[main], axes)
    takes, samples, channels = block.shape
    header = _header(variables.arrays, channels)

    fitted = {
        name: block if name == main else _fit(name, array, chosen[main].shape, axes, block.shape)
        for name, array in chosen.items()
        if name != header
    }
    blocks = {name: found for name, found in fitted.items() if found is not None}
    others = [chosen[name] for name in fitted if name not in blocks]
    if any(wanted or not _is_small(array, block) for array in others) or (
        not wanted and _are_apart(list(blocks))
    ):
        raise InputError(
            f"{file} holds more than one table: {_described(chosen)}. "
            "Name the variables of one with --sheet, with commas between them."
        )
    rows = takes * samples
    widths = (each.shape[2] * (2 if each.dtype.kind == "c" else 1) for each in blocks.values())
    check_size(file, rows, sum(widths))

    short = _short_names(file, list(blocks))
    columns: list[tuple[str, Array]] = []
    for name, each in blocks.items():
        names = _numbered(short[name], each.shape[2])
        if header and name == main:
            names = variables.arrays[header].astype(str).tolist()
        columns += _columns(names, each)
    rate, rate_names = _rate(variables.arrays)
    notes = _notes(variables, blocks, {header, *rate_names})
    if len(axes) > 1 and not given and (axes != (SAMPLES, CHANNELS) or channels > samples):
        notes.insert(0, f"the array was read as {':'.join(axes)}; --sheet takes another order.")
    names = column_names(file, [name for name, _ in columns], options)
    return Log(
        file=file,
        names=names if any(names) else [],
        units=[""] * len(names),
        columns=[
            array_cells(file, np.broadcast_to(values, (takes, samples)).ravel(), options)
            for _, values in columns
        ],
        line=np.arange(1, rows + 1),
        take=np.repeat(np.arange(takes), samples),
        damaged=np.zeros(rows, bool),
        notes=tuple(notes),
        rate=rate,
    )


def _is_numeric(array: Array) -> bool:
    return array.dtype.kind not in "SU"


def _leaf(name: str) -> str:
    return _RECORDING.sub("", name.rpartition(".")[2])


def _described(arrays: Arrays) -> str:
    return listed(f"{name} ({shape_text(array.shape)})" for name, array in arrays.items())


def _chosen(variables: Variables, wanted: list[str]) -> Arrays:
    """Those that --sheet names, in its order, or else all but the single values."""
    arrays, file = variables.arrays, variables.file
    chosen = {} if wanted else {name: array for name, array in arrays.items() if array.ndim}
    for entry in wanted:
        found = [entry] if entry in arrays else [name for name in arrays if _means(entry, name)]
        if entry in variables.unread:
            raise InputError(f"{entry!r} in {file} is {variables.unread[entry]}.")
        if not found and ("*" not in entry or len(wanted) == 1):
            raise InputError(
                f"{file} has no variable {entry!r}. Give --sheet some of {_described(arrays)}."
            )
        if _are_apart(found):
            raise InputError(f"{entry!r} could mean {listed(found)} in {file}. Give the full name.")
        chosen |= {name: arrays[name] for name in found}
    if not any(array.ndim for array in chosen.values()):
        held = [f"{name[:60]!r} is {what}" for name, what in variables.unread.items() if name]
        raise NoTableError(
            f"No array of readings was found in {file}{': ' if held else ''}{'; '.join(held[:4])}. "
            "Save the readings as a plain array."
        )
    return chosen


def _means(entry: str, name: str) -> bool:
    """By a pattern, the struct that holds it, or the name without what stands before it."""
    pattern = name_key(entry)
    spellings = (name, name.partition(".")[2], _leaf(name))
    return any(
        fnmatchcase(name_key(each), pattern) or name_key(each).startswith(f"{pattern}.")
        for each in spellings
    )


def _axes(
    variables: Variables, chosen: Arrays, main: str, given: Axes | None, options: ReadOptions
) -> Axes:
    shape = chosen[main].shape
    what = f"{main!r} in {variables.file}" if main else f"The array in {variables.file}"
    if len(shape) > 3:
        raise InputError(
            f"{what} is {shape_text(shape)}, and at most three axes are read. "
            "Reshape it to takes x samples x channels."
        )
    if given and len(shape) > 1:
        if len(given) != len(shape):
            raise InputError(f"{what} is {shape_text(shape)}. Give --sheet {len(shape)} axes.")
        return given
    vectors = {name: len(array) for name, array in chosen.items() if array.ndim == 1}
    labels = [length for name, length in vectors.items() if LABEL.fullmatch(_leaf(name))]
    hints = Hints(
        labels, vectors.values(), len(options.columns), main in variables.stacked, variables.matlab
    )
    return guess_axes(what, shape, hints)


def _header(arrays: Arrays, channels: int) -> str | None:
    """The variable that lists the names of the main array's channels."""
    for name, array in arrays.items():
        if array.shape == (channels,) and not _is_numeric(array) and _HEADER.fullmatch(_leaf(name)):
            return name
    return None


def _fit(
    name: str, array: Array, main: tuple[int, ...], axes: Axes, shape: tuple[int, ...]
) -> Array | None:
    """The array as a block that broadcasts to (takes, samples, its own channels), if it can."""
    takes, samples, _ = shape
    if array.shape == main:
        return arranged(array, axes)
    length = {TAKES: takes, SAMPLES: samples}
    without_channels = tuple(axis for axis in axes if axis != CHANNELS)
    ways: list[Axes] = [(), axes, without_channels]
    if takes == 1:
        ways += [(SAMPLES, CHANNELS), (CHANNELS, SAMPLES)]
    elif array.shape == (takes * samples,):
        return array.reshape(takes, samples, 1)
    elif _leaf(name).lower() in ("t", "time"):
        ways += [(SAMPLES,)]
    else:
        ways += [(TAKES,), (TAKES, CHANNELS), (SAMPLES,)]
    for way in ways:
        sizes = zip(way, array.shape, strict=False)
        if len(way) == array.ndim and all(length.get(axis, size) == size for axis, size in sizes):
            return arranged(array, way)
    return None


def _is_small(array: Array, block: Array) -> bool:
    """Settings, a gain for each channel, or the names of the classes: no table of their own."""
    most = max(FEW_CHANNELS, block.shape[2]) if _is_numeric(array) else MAX_CLASSES
    return array.size <= most and 2 * array.size <= block.size


def _are_apart(names: list[str]) -> bool:
    """Whether the names show several recordings, which are no columns of one table."""
    numbers = {found[0].rstrip("_") for name in names if (found := _RECORDING.match(name))}
    repeated = len(set(map(_leaf, names))) < len(names)
    splits = {word for name in names for word in name_words(name) if word in _SPLITS}
    return (len(numbers) > 1 and repeated) or len(splits) > 1


def _short_names(file: str, names: list[str]) -> dict[str, str]:
    """Without the parts that differ from file to file: a struct's name, a recording's number."""
    if len(names) == 1 and name_key(names[0]) in (name_key(PurePath(file).stem), "arr_0"):
        return {names[0]: ""}
    short = names
    while all("." in name for name in short) and len({name.split(".")[0] for name in short}) == 1:
        rest = [name.partition(".")[2] for name in short]
        if any(name[:1].isdigit() for name in rest):
            break
        short = rest
    if len({found[0].rstrip("_") for name in short if (found := _RECORDING.match(name))}) == 1:
        short = [_RECORDING.sub("", name) for name in short]
    return dict(zip(names, short if len(set(short)) == len(names) else names, strict=True))


def _numbered(name: str, count: int) -> list[str]:
    return [f"{name}_{i + 1}" for i in range(count)] if name and count > 1 else [name] * count


def _columns(names: list[str], block: Array) -> list[tuple[str, Array]]:
    columns = []
    for index, name in enumerate(names):
        values = block[:, :, index]
        if block.dtype.kind == "c":
            name = name or f"column{index + 1}"
            columns += [(f"{name}_real", values.real), (f"{name}_imag", values.imag)]
        else:
            columns.append((name, values))
    return columns


def _rate(arrays: Arrays) -> tuple[float | None, list[str]]:
    """The rate and the variables that state it, unless they disagree."""
    rates = {
        name: float(array)
        for name, array in arrays.items()
        if not array.ndim and array.dtype.kind in "iuf" and _RATE.fullmatch(_leaf(name))
        if 0 < float(array) < 1e12
    }
    return (min(rates.values()), list(rates)) if len(set(rates.values())) == 1 else (None, [])


def _notes(variables: Variables, blocks: Arrays, used: set[str | None]) -> list[str]:
    notes = []
    if left := [name for name in variables.arrays if name not in blocks and name not in used]:
        renamed = len({*map(_leaf, [*left, *blocks])}) == len(left) + len(blocks)
        names = listed(_RECORDING.sub("", name) if renamed else name for name in left)
        notes.append(f"not read: {names}. --sheet chooses the variables, single values too.")
    for what in dict.fromkeys(variables.unread.values()):
        names = listed(name for name, own in variables.unread.items() if own == what)
        notes.append(f"not read: {names} ({what}).")
    return notes
