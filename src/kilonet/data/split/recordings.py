"""Hold samples out by recording, before windows are cut, so that none is on both sides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.windows import gives_windows, stretches
from kilonet.data.split import FEWEST_ROWS, deal
from kilonet.graph.arrays import Integers, Mask

WINDOW_TEST_SHARE = 0.2  # more than of rows, since a log holds few independent windows
ENOUGH_RECORDINGS = 3  # of each class, to split by; a numeric target needs twice as many


@dataclass(frozen=True, eq=False)
class Section:
    """Classes that are split together."""

    rows: Mask  # (samples,)
    units: Integers | None  # (samples,) what is held out whole; None where time must part them


def sections(
    samples: Examples, length: int, background: Sequence[int], by_stretch: bool = True
) -> list[Section]:
    """The main one comes first. A class that would spoil its split has one of its own.

    The units are the groups; or else the files if there are enough, or else unbroken stretches.
    """
    classes, stretch = samples.classes, stretches(samples)
    usable = gives_windows(samples, stretch, length)
    files = samples.recording if samples.group is None else samples.group
    choices = [files, stretch] if by_stretch else [files]
    firsts = np.flatnonzero(np.diff(stretch, prepend=-1))  # each stands for its stretch
    heads, present = samples.take(firsts), np.unique(classes[firsts]).tolist()

    def suffices(units: Integers, labels: Sequence[int]) -> bool:
        own = usable[firsts] & np.isin(heads.classes, labels)
        is_whole = len(np.unique(heads.classes[own])) == len(labels)
        return is_whole and has_enough(heads.take(own), units[firsts][own])

    def units_for(*labels: int) -> Integers | None:
        return next((units for units in choices if suffices(units, labels)), None)

    def shares_no_file(label: int) -> bool:
        own = heads.classes == label
        return not np.isin(files[firsts][own], files[firsts][~own]).any()

    main = [each for each in present if each not in background] or present
    if samples.group is None and any(units_for(each) is not None for each in main):
        main = [each for each in main if units_for(each) is not None or not shares_no_file(each)]
    units = units_for(*main) if samples.group is None else samples.group
    for each in present:  # a background between the others' takes goes with them, if it can
        follows = units is None or units is samples.group or suffices(units, [each])
        if each not in main and follows and not shares_no_file(each):
            main.append(each)
    apart = (Section(classes == each, units_for(each)) for each in present if each not in main)
    return [Section(np.isin(classes, main), units), *apart]


def has_enough(samples: Examples, units: Integers) -> bool:
    """Whether every class lies in enough of these units to split by them."""
    classes, enough = samples.classes, ENOUGH_RECORDINGS * samples.y.ndim
    return all(len(np.unique(units[classes == each])) >= enough for each in np.unique(classes))


def with_units(samples: Examples, found: Sequence[Section]) -> Examples:
    """As their groups, which the folds keep whole too. A section without any is one group."""
    main, *others = found
    if main.units is None or not others:
        return replace(samples, group=main.units)
    group = main.units.copy()
    for each in others:
        group[each.rows] = group.max() + 1 + (0 if each.units is None else each.units[each.rows])
    return replace(samples, group=group)


def hold_out_samples(
    samples: Examples, length: int, found: Sequence[Section]
) -> tuple[Examples, Examples]:
    """(the rest, the test): of each section a fifth of its units, or else of its time."""
    stretch = stretches(samples)
    usable = gives_windows(samples, stretch, length)
    held, kept = np.zeros(len(samples), bool), np.ones(len(samples), bool)
    for each in found:
        rows = each.rows & usable
        if each.units is None:
            for last in _last_samples(samples, rows, stretch, length):
                held[last] = True
            continue
        kept[each.rows] = usable[each.rows]
        if rows.sum() >= FEWEST_ROWS:
            own = replace(samples, group=each.units).take(rows)
            held[rows] = deal(own, (1 - WINDOW_TEST_SHARE, WINDOW_TEST_SHARE), 2) == 1
    return samples.take(kept & ~held), samples.take(held)


def _last_samples(
    samples: Examples, usable: Mask, stretch: Integers, length: int
) -> Iterator[Integers | Mask]:
    classes, sizes = samples.classes, np.bincount(stretch)
    if samples.clip is not None:  # each is held out whole, however few a class's other files are
        is_clip, usable = usable & samples.clip, usable & ~samples.clip
        for each in np.unique(classes[is_clip]):
            clips = np.unique(stretch[is_clip & (classes == each)])
            if len(clips) >= ENOUGH_RECORDINGS:
                yield np.isin(stretch, clips[-max(round(WINDOW_TEST_SHARE * len(clips)), 1) :])
    units = samples.recording * (classes.max() + 1) + classes
    for unit in np.unique(units[usable]):  # the end of each file's rows of each class
        rows = np.flatnonzero((units == unit) & usable)
        if len(rows) >= 3 * length:
            count = max(length, int(WINDOW_TEST_SHARE * len(rows)))
            if (sizes[stretch[rows]] == length).all():  # a window that is cut in two is lost
                count -= count % length
            yield rows[-count:]
