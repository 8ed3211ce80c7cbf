"""Which source each message comes from, and which of its names become columns."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kilonet.data.files.alignment import unburst
from kilonet.data.table.cells import holds
from kilonet.data.table.kinds import names_a_source, names_a_tick
from kilonet.data.table.machines import MOST_MACHINES, is_machine_name
from kilonet.data.table.names import UNNAMED, Key, is_wanted, name_key
from kilonet.graph.arrays import Integers

_RARE = 0.1  # of the commonest: such names belong to banners and status reports
_REGULAR = 0.8
# A label of the whole sample agrees from one message to the next, except where a sample ends.
# With two messages to a sample, that is at least half the time.
_LABEL_AGREEMENT = 0.45
_SHAPES_JUDGED, _CELLS_JUDGED = 10, 10  # of a key, and of each shape: enough to see what it holds
_is_reading = re.compile(r"[-+.(\u2212]{0,2}[0-9]").match


class Shapes:
    """The messages, grouped by the keys that they hold."""

    def __init__(self, keys: list[tuple[Key, ...]], shape: Integers, cells: list[Sequence[str]]):
        spellings: dict[Key, Key] = {}
        self.keys = [_distinct(own, spellings) for own in keys]
        self.shape, self.cells = shape, cells
        self.counts = np.bincount(shape, minlength=len(keys))
        self.members = np.split(np.argsort(shape, kind="stable"), np.cumsum(self.counts)[:-1])
        self.holders: defaultdict[Key, list[int]] = defaultdict(list)
        for index, own in enumerate(self.keys):
            for key in own:
                self.holders[key].append(index)

    def count(self, key: Key) -> int:
        return int(self.counts[self.holders[key]].sum())

    def cells_of(self, key: Key) -> np.ndarray:
        """(messages,) empty where a message lacks the key."""
        found = np.full(len(self.shape), "", object)
        for shape in self.holders[key]:
            at, members = self.keys[shape][key], self.members[shape]
            found[members] = [self.cells[i][at] for i in members.tolist()]
        return found

    def some_cells(self, key: Key) -> list[str]:
        return [
            self.cells[i][self.keys[shape][key]]
            for shape in self.holders[key][:_SHAPES_JUDGED]
            for i in self.members[shape][:: self.counts[shape] // _CELLS_JUDGED + 1].tolist()
        ]


@dataclass
class Sorting:
    source: Integers  # (messages,) -1 for one that is not used
    columns: list[tuple[Key, int]] = field(default_factory=list)  # each with its source
    shared: set[Key] = field(default_factory=set)  # one column, whichever source sends them
    unused: dict[int, Sequence[Key]] = field(default_factory=dict)  # by message
    damaged: list[int] = field(default_factory=list)


def machine_key(shapes: Shapes, group: str | None) -> Key | None:
    """That of several machines, each of which spreads its readings over several messages."""
    common = set(np.flatnonzero(shapes.counts >= _RARE * shapes.counts.max(initial=0)).tolist())
    for key, holders in shapes.holders.items():
        if len(own := common.intersection(holders)) < 2:
            continue
        if is_machine_name(key[-1]) or (group and is_wanted(key, [group])):
            cells = shapes.cells_of(key)
            everywhere = set.intersection(*(set(cells[shapes.members[shape]]) for shape in own))
            if 1 < len(everywhere) <= MOST_MACHINES:
                return key
    return None


def sort_messages(shapes: Shapes, named: Sequence[str], machine: Key | None) -> Sorting:
    """The keys that the user has `named` are used however rare they are."""
    wanted = {key for key in shapes.holders if named and is_wanted(key, named)}
    numeric = {key for key in shapes.holders if any(map(_is_reading, shapes.some_cells(key)))}
    shared, apart = _common_keys(shapes, numeric, wanted)
    if machine:
        shared.add(machine)
    groups = _linked(shapes, shared | apart)
    sizes = np.bincount(groups, shapes.counts)
    measuring = {groups[shape] for key in numeric - shared for shape in shapes.holders[key]}
    most = max((sizes[group] for group in measuring), default=0)
    kept = (sizes >= max(min(2, most), _RARE * most)) & (most > 0)
    kept[[groups[shape] for key in wanted - shared for shape in shapes.holders[key]]] = True
    sources = _sources(np.where(kept[groups], groups, -1), shapes, measuring)
    sorting = Sorting(sources[shapes.shape], shared=shared)
    for source in range(sources.max(initial=-1) + 1):
        _choose_columns(shapes, np.flatnonzero(sources == source).tolist(), source, wanted, sorting)
    for shape in np.flatnonzero(sources < 0):
        sorting.unused |= dict.fromkeys(shapes.members[shape].tolist(), tuple(shapes.keys[shape]))
    return sorting


def count_frequent_keys(
    keys: Sequence[tuple[Key, ...]], shape: Integers, cells: list[Sequence[str]]
) -> int:
    """A quick estimate of the columns: the keys that are not rare beside the commonest."""
    if not any(map(_is_reading, itertools.chain.from_iterable(cells))):
        return 0
    counts: Counter[Key] = Counter()
    for own, count in zip(keys, np.bincount(shape, minlength=len(keys)).tolist(), strict=True):
        for key in own:
            counts[key] += count
    most = max(counts.values())
    fewest = max(min(2, most), _RARE * most)
    return sum(count >= fewest for count in counts.values())


def _distinct(keys: tuple[Key, ...], spellings: dict[Key, Key]) -> dict[Key, int]:
    """Each key's place. A name that a message has twice gets a number."""
    places: dict[Key, int] = {}
    seen: Counter[Key] = Counter()
    for at, key in enumerate(keys):
        if key not in spellings:
            spellings[key] = spellings.setdefault(("", *map(name_key, key)), key)
        key = key if spellings[key] in keys else spellings[key]  # t and T may both be there
        seen[key] += 1
        places[key if seen[key] == 1 else (*key[:-1], f"{key[-1]}_{seen[key]}")] = at
    return places


def _common_keys(shapes: Shapes, numeric: set[Key], wanted: set[Key]) -> tuple[set[Key], set[Key]]:
    """Keys that do not make two shapes one source: (those of a whole sample, each source's own)."""
    shared, apart = set(), set()
    turns = np.flatnonzero(np.diff(shapes.shape))
    cycles = _take_turns(shapes)
    for key in (key for key, holders in shapes.holders.items() if len(holders) > 1):
        if names_a_tick(key[-1]) or "clock" in map(holds, shapes.some_cells(key)):
            shared.add(key)
        elif key in numeric and key not in wanted and UNNAMED not in key[-1] and not cycles:
            continue
        else:
            cells = shapes.cells_of(key)
            before, after = cells[turns], cells[turns + 1]
            agree = (before == after)[(before != "") & (after != "")]
            is_tag = key not in wanted and (names_a_source(key[-1]) or key[-1] == "type")
            needed = _LABEL_AGREEMENT if key not in numeric else _REGULAR
            if len(agree) > 2 and agree.mean() > needed:
                shared.add(key)
            elif is_tag or (key in numeric and (cycles or UNNAMED in key[-1])):
                apart.add(key)
    return shared, apart


def _take_turns(shapes: Shapes) -> bool:
    """Whether a few shapes, none a part of another, always follow one another in one order."""
    common = np.flatnonzero(shapes.counts >= _RARE * shapes.counts.max(initial=0))
    order = shapes.shape[np.isin(shapes.shape, common)]
    if not 1 < len(common) <= len(order) / 3:
        return False
    if np.mean(order[len(common) :] == order[: -len(common)]) < _REGULAR:
        return False
    sets = [shapes.keys[shape].keys() for shape in common]
    in_turn = np.mean(np.diff(order) != 0) > _REGULAR
    return bool(in_turn and not any(a <= b for a, b in itertools.permutations(sets, 2)))


def _linked(shapes: Shapes, common: set[Key]) -> Integers:
    """(shapes,) a number that is the same for shapes that other keys connect."""
    groups = np.full(len(shapes.keys), -1)
    seen = set(common)
    for first in range(len(groups)):
        waiting = [first]
        while waiting:
            if groups[shape := waiting.pop()] < 0:
                groups[shape] = first
                for key in shapes.keys[shape].keys() - seen:
                    seen.add(key)
                    waiting += shapes.holders[key]
    return groups


def _sources(groups: Integers, shapes: Shapes, measuring: set[int]) -> Integers:
    """(shapes,) from 0. Groups that come in long blocks are not parts of one sample: they join."""
    order = groups[shapes.shape]
    counts = Counter(order[order >= 0].tolist())
    main = max(counts, key=lambda group: (group in measuring, counts[group]), default=-1)
    for group, count in counts.items() if unburst(order[order >= 0]) is None else ():
        both = order[(order == group) | (order == main)] == group
        if group in measuring and 2 * np.count_nonzero(np.diff(both, prepend=False) & both) < count:
            groups = np.where(groups == group, main, groups)
    numbers = {group: i for i, group in enumerate(dict.fromkeys(groups[groups >= 0].tolist()))}
    return np.array([numbers.get(group, -1) for group in groups.tolist()], np.int64)


def _choose_columns(
    shapes: Shapes, own: list[int], source: int, wanted: set[Key], sorting: Sorting
) -> None:
    """Where most messages have the same keys, a rare one is a remark or damage. Else all count."""
    own.sort(key=lambda shape: -shapes.counts[shape])
    counts: Counter[Key] = Counter()
    for shape in own:
        counts.update(dict.fromkeys(shapes.keys[shape], int(shapes.counts[shape])))
    total = shapes.counts[own].sum()
    usual = {key for key, count in counts.items() if count >= max(_RARE * total, min(2, total - 1))}
    steady = all(counts[key] >= _REGULAR * total for key in usual) and len(counts) <= 4 * len(usual)
    kept = dict.fromkeys(
        key for key in counts if key in usual or key in wanted or not (steady or UNNAMED in key[-1])
    )
    sorting.columns += [(key, source) for key in kept]
    names = tuple(key[-1] for key in usual)
    for shape in own:
        if rare := [key for key in shapes.keys[shape] if key not in kept]:
            members = shapes.members[shape].tolist()
            # Two lines that a cut has joined have a name twice, or one grown onto a piece.
            twice = any(key[-1].removesuffix("_2") in names for key in rare)
            joined = any(key[-1].endswith(names) for key in rare) and len(members) < 3
            if twice or joined:
                sorting.source[members] = -1
                sorting.damaged += members
            else:
                sorting.unused |= dict.fromkeys(members, rare)
