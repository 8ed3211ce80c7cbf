"""Named readings that arrive one after another, gathered into the rows of a log."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from kilonet.data.files.alignment import (
    Alignment,
    busiest,
    find_leader,
    held_note,
    line_up,
    line_up_apart,
    unburst,
)
from kilonet.data.files.log import Log, check_size, count_up, irregular
from kilonet.data.files.parse.body import cut_cells
from kilonet.data.files.parse.kinds_of_message import (
    Shapes,
    Sorting,
    count_frequent_keys,
    machine_key,
    sort_messages,
)
from kilonet.data.files.parse.lines import NoTableError
from kilonet.data.files.parse.numbers import Cells, read_numbers
from kilonet.data.files.parse.records import Found, Json, Record, takes
from kilonet.data.files.parse.settings import stated_rate
from kilonet.data.table import ReadOptions, Skipped
from kilonet.data.table.cells import NUMBER, UNIT, holds
from kilonet.data.table.kinds import names_a_label, names_a_source
from kilonet.data.table.limits import MAX_COLUMNS
from kilonet.data.table.names import (
    UNNAMED,
    Key,
    is_wanted,
    listed,
    name_key,
    shortest_names,
    split_list,
)
from kilonet.errors import InputError
from kilonet.graph.arrays import Integers

_ONE_NUMBER = re.compile(rf"(?!\S+ [-0-9]){NUMBER}(?: ?{UNIT})?").fullmatch
_LIST = re.compile(rf"([-+.0-9a-z]+(?:[,;\s]+[-+.0-9a-z]*[0-9nf])+) ?({UNIT})?").fullmatch
_CLOCK_FACE = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)")
_HOPELESS_KEYS = 2 * MAX_COLUMNS  # refused unsorted, since sorting so many takes minutes
_STAMPS_PER_REPEAT = 10  # a clock repeats less than one stamp in so many
_CELLS_FOR_POINTS = 20  # of each column: a file with decimal points shows one early
_CELLS_JUDGED = 200  # spread over a column, to see whether it holds lists
_LISTS_PER_CLEAR = 20  # over one list in so many must be impossible to read as one number


@dataclass
class Messages:
    """Each holds the readings that came together, on one line or in one record."""

    found: Found
    shapes: dict[tuple[Key, ...], int] = field(default_factory=dict)  # numbers each set of keys
    shape: list[int] = field(default_factory=list)
    cells: list[Sequence[str]] = field(default_factory=list)
    line: list[int] = field(default_factory=list)
    new_takes: list[int] = field(default_factory=list)  # the messages that begin one
    series: list[tuple[range, Record]] = field(default_factory=list)  # messages, and their settings
    damaged: list[int] = field(default_factory=list)  # the lines that were meant as messages
    stamps: pl.Series | None = None  # the time before each line of the file
    has_pairs: bool = False  # whose last cell can be cut unseen. JSON shows a cut.
    open_end: bool = False  # the last message may have been cut

    def add(self, keys: Sequence[Key], cells: Sequence[str], line: int) -> None:
        self.shape.append(self.shapes.setdefault(tuple(keys), len(self.shapes)))
        self.cells.append(cells)
        self.line.append(line)

    def add_json(
        self,
        value: Json,
        tags: Key,
        line: int | None,
        keys: Sequence[Key] = (),
        cells: Sequence[str] = (),
    ) -> None:
        """With the `keys` and `cells` that stand before it. No `line` is for a whole file."""
        for take in takes(value, self.found, whole_file=line is None):
            if len(take.records) > 1:
                self.new_takes.append(len(self.line))
            if take.settings:
                span = range(len(self.line), len(self.line) + len(take.records))
                self.series.append((span, take.settings))
            for record in take.records:
                own = [(*tags, *key) for key in record] if tags else record
                self.add((*keys, *own), (*cells, *record.values()), line or len(self.line) + 1)

    def place_settings(self) -> set[Key]:
        """A value beside a series joins its records if it changes, or is a label or a name.

        Gives those that change.
        """
        seen = defaultdict(set)
        for key, cell in (pair for _, settings in self.series for pair in settings.items()):
            seen[key].add(cell)
        changing = {key for key, cells in seen.items() if len(cells) > 1}
        columns = changing | {
            key
            for key, cells in seen.items()
            if names_a_label(key[-1])
            or is_wanted(key, self.found.named)
            or (names_a_source(key[-1]) and holds(min(cells)) == "word")
        }
        self.found.settings |= {key: min(own) for key, own in seen.items() if key not in columns}
        if len({stated_rate((key[-1], c) for key, c in own.items()) for _, own in self.series}) > 1:
            raise InputError(
                f"The series in {self.found.file} state different rates. Resample them, or save a "
                "file for each rate."
            )
        if not columns:
            return set()
        old = list(self.shapes)
        keys = [old[shape] for shape in self.shape]
        for span, settings in self.series:
            own = {key: cell for key, cell in settings.items() if key in columns}
            for at in span:
                keys[at], self.cells[at] = (*keys[at], *own), (*self.cells[at], *own.values())
        self.shapes = {}
        self.shape = [self.shapes.setdefault(own, len(self.shapes)) for own in keys]
        return changing


def gather(messages: Messages, options: ReadOptions, quote: Callable[[int], str]) -> Log:
    """`quote` gives a line as it was written."""
    file, line = messages.found.file, np.array(messages.line, np.int64)
    changing = messages.place_settings()
    key_sets, shape = list(messages.shapes), np.array(messages.shape, np.int64)
    if sum(map(len, key_sets)) > _HOPELESS_KEYS:
        frequent = count_frequent_keys(key_sets, shape, messages.cells)
        if frequent > _HOPELESS_KEYS:
            check_size(file, len(shape), frequent)
    shapes = Shapes(key_sets, shape, messages.cells)
    machine = machine_key(shapes, options.group)
    sorting = sort_messages(shapes, options.named, machine)
    used = np.flatnonzero(sorting.source >= 0)
    if not len(used):
        raise NoTableError(
            f"No table of numbers was found in {file}. Check that it holds readings."
        )
    sources = sorting.source[used]
    spacing = np.diff(line[used], prepend=line[used[0]] - 1) - 1.0
    stamps = None if messages.stamps is None else messages.stamps.gather(line[used] - 1)
    pauses = _pauses(spacing, stamps) if sources.any() else []
    order = None
    if machine and sources.any():
        machines = np.unique(shapes.cells_of(machine)[used].astype(str), return_inverse=True)[1]
        alignment = line_up_apart(sources, machines)
    elif (order := unburst(sources, *pauses)) is None:
        alignment = line_up(sources, _leader(sources, sorting, pauses))
    else:  # the time of a burst is when it was printed, not when it was measured
        used, sources, spacing, stamps = used[order], sources[order], spacing[order], None
        alignment = line_up(sources, int(sources[np.argmax(np.isin(sources, busiest(sources)))]))
    check_size(file, len(alignment.first), len(sorting.columns))
    keys, cells = _columns(shapes, sorting, alignment, used)
    names = _names(keys, file, options)
    if stamps is not None and _is_a_clock(own := stamps.gather(alignment.first)):
        taken = name_key(stamps.name.partition(" ")[0]) in map(name_key, names)
        clock_name = f"log {stamps.name}" if taken else stamps.name
        names, cells = [*names, clock_name], [*cells, own.to_list()]
    grid = pl.DataFrame(
        {str(i): [cell or None for cell in own] for i, own in enumerate(cells)},
        dict.fromkeys(map(str, range(len(cells))), pl.String),
    )
    # Where the device's own clock shows the gaps, a message between two rows is none.
    breaks = irregular(np.add.reduceat(spacing, alignment.first)) & (len(names) == len(keys))
    breaks |= np.isin(used[alignment.first], messages.new_takes)
    notes = _notes(sorting, alignment, dict(zip(keys, names, strict=False)))
    if order is not None:
        notes += ("the readings come in bursts, which were paired by position.",)
    log = Log(
        file=file,
        names=names if any(names) else [],
        units=[messages.found.units.get(name, "") for name in names],
        columns=read_numbers(grid, file, ",", options.decimal),
        line=line[used[alignment.first]],
        take=count_up(breaks),
        damaged=np.zeros(len(breaks), bool),
        skipped=_unused(messages, sorting, quote),
        notes=notes,
        from_messages=True,
        keys=() if options.columns or not any(names) else tuple(keys),
        series_names=tuple(n for key, n in zip(keys, names, strict=False) if key in changing),
        rate=stated_rate((key[-1], cell) for key, cell in messages.found.settings.items()),
    )
    ends = np.flatnonzero(np.append(breaks[1:], messages.open_end)).tolist()
    last = log.columns[len(keys) - 1]
    cut = cut_cells(
        last, np.arange(len(breaks)), ends if messages.has_pairs else [], at_start=False
    )
    return _with_damage(log, [*messages.damaged, *line[sorting.damaged]], cut, quote)


def _pauses(spacing: np.ndarray, stamps: pl.Series | None) -> list[np.ndarray]:
    """Before each message: in lines, and in seconds."""
    if stamps is None:
        return [spacing]
    return [spacing, np.diff([_seconds(stamp or "") for stamp in stamps], prepend=np.nan)]


def _leader(sources: Integers, sorting: Sorting, pauses: list[np.ndarray]) -> int:
    """The source that begins a sample, also where the capture began in the middle of one."""
    if not sources.any():
        return 0
    if (leader := find_leader(sources, *pauses)) is not None:
        return leader
    names = {source: "".join(key).lower() for key, source in reversed(sorting.columns)}
    later_axes = {name[:-1] + axis for name in names.values() if name[-1] == "x" for axis in "yz"}
    return min(busiest(sources), key=lambda source: names.get(source) in later_axes)


def _seconds(stamp: str) -> float:
    if face := _CLOCK_FACE.search(stamp):
        return 3600 * int(face[1] or 0) + 60 * int(face[2]) + float(face[3].replace(",", "."))
    return float(stamp or "nan")


def _is_a_clock(stamps: pl.Series) -> bool:
    """Lines that reach a terminal together get one stamp, which says little of their times."""
    if stamps.has_nulls():
        return False
    return _STAMPS_PER_REPEAT * (stamps == stamps.shift()).sum() < len(stamps)


def _columns(
    shapes: Shapes, sorting: Sorting, alignment: Alignment, used: Integers
) -> tuple[list[Key], list[list[str]]]:
    """The key and the cells of each column."""
    columns: dict[tuple[Key, int], np.ndarray] = {}
    for key, source in sorting.columns:
        pick = alignment.picks[source]
        cells = np.where(pick < 0, "", shapes.cells_of(key)[used[pick]])
        known = columns.setdefault((key, -1 if key in sorting.shared else source), cells)
        known[known == ""] = cells[known == ""]
    points = any("." in cell for cells in columns.values() for cell in cells[:_CELLS_FOR_POINTS])
    parts = [
        part for (key, _), cells in columns.items() for part in _split(key, cells.tolist(), points)
    ]
    return [key for key, _ in parts], [cells for _, cells in parts]


def _split(key: Key, cells: list[str], points: bool) -> list[tuple[Key, list[str]]]:
    """`acc: 1,2,3` is three columns. `1,2` is two only where the file has decimal points."""
    some = [cell for cell in cells[:: len(cells) // _CELLS_JUDGED + 1] if cell]
    if UNNAMED in key[-1] and len(set(some)) == 1 and re.search(r"[^\w .+-]", some[0]):
        return []  # a unit of no known kind, or an ornament
    lists = [cell for cell in some if cell.strip("-.0123456789") and _LIST(cell)]
    several = sum(not _ONE_NUMBER(cell) or cell.count(",") > 1 for cell in lists)
    two = points and not any("." in cell for cell in lists)
    if 2 * len(lists) <= len(some) or not (_LISTS_PER_CLEAR * several > len(lists) or two):
        return [(key, cells)]
    rows = [
        [part + (found[2] or "") for part in re.split(r"[,;\s]+", found[1])] if found else []
        for found in map(_LIST, cells)
    ]
    width = Counter(map(len, filter(None, rows))).most_common(1)[0][0]
    whole = [row if len(row) == width else [""] * width for row in rows]
    return [
        ((*key[:-1], f"{key[-1]}_{i}"), list(own)) for i, own in enumerate(zip(*whole, strict=True))
    ]


def _names(keys: list[Key], file: str, options: ReadOptions) -> list[str]:
    names = ["" if UNNAMED in name else name for name in shortest_names(keys)]
    if not options.columns:
        return names
    given = list(options.columns if len(options.columns) == len(keys) > 1 else ())
    if len(given := given or split_list(options.columns)) != len(keys):
        raise InputError(
            f"--columns gives {len(given)} names, but {file} has {len(keys)}: {listed(names)}. "
            "Give one name for each, in order."
        )
    return given


def _unused(
    messages: Messages, sorting: Sorting, quote: Callable[[int], str]
) -> tuple[Skipped, ...]:
    found, reasons = messages.found, {}
    if beside := [*("".join(key) for key in found.settings), *found.unused]:
        reasons[1] = f"beside the table, and not used: {listed(beside)}"
    for index, keys in sorting.unused.items():
        names = listed(key[-1] for key in keys if UNNAMED not in key[-1]) or "a cell"
        line = messages.line[index]
        if sorting.source[index] >= 0:
            reasons[line] = f"a row, but for {names}, which few others have"
        else:
            reasons[line] = f"unlike the rows: {quote(line) or names}"
    return tuple(Skipped(found.file, line, reason) for line, reason in reasons.items())


def _notes(sorting: Sorting, alignment: Alignment, names: dict[Key, str]) -> tuple[str, ...]:
    notes = []
    if len(alignment.picks) > 1:
        held = [
            names.get(key) or key[-1] for key, source in sorting.columns if alignment.held[source]
        ]
        notes.append(
            "the readings that follow one another were gathered into rows."
            + held_note([name for name in dict.fromkeys(held) if UNNAMED not in name])
        )
    counts: defaultdict[str, int] = defaultdict(int)
    for keys in sorting.unused.values():
        for key in keys:
            counts[key[-1]] += UNNAMED not in key[-1]
    if rare := [name for name, count in counts.items() if count > 2]:
        notes.append(
            f"names on under a tenth of the lines are not columns: {listed(rare)}. "
            "One that --inputs or --target names is."
        )
    return tuple(notes)


def _with_damage(log: Log, lines: list[int], cut: list[int], quote: Callable[[int], str]) -> Log:
    """A damaged line stays a row, with every cell empty."""
    if not lines and not cut:
        return log
    every = np.concatenate([log.line, lines]).astype(np.int64)
    order = np.argsort(every, kind="stable")
    damaged = (order >= len(log.line)) | np.isin(order, cut)
    rows = np.minimum(order, len(log.line) - 1)
    gaps = np.flatnonzero(damaged)
    take = np.maximum.accumulate(np.where(damaged, 0, log.take[rows]))
    skipped = [Skipped(log.file, n, f"damaged: {quote(n)}") for n in every[order][gaps].tolist()]
    return replace(
        log,
        columns=[
            Cells(
                column.text.gather(rows).scatter(gaps, None),
                np.where(damaged, np.nan, column.numbers[rows]),
                column.unit,
            )
            for column in log.columns
        ],
        line=every[order],
        take=take + count_up(damaged | np.insert(damaged[:-1], 0, False)),
        damaged=damaged,
        skipped=(*log.skipped, *skipped),
    )
