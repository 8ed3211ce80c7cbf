"""Deal rows into parts in contiguous blocks, since a log's neighbouring rows are near copies."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kilonet.data.examples import Examples
from kilonet.errors import InputError
from kilonet.graph.arrays import Integers, Mask

FEWEST_ROWS = 20  # fewer are not split at all
BLOCKS = 20
TEST_SHARE = 0.15
VALIDATION_SHARE = 0.2  # of what the test leaves
DEALS = 200  # tried, to find one in which every part has its share of every class
# A class that the first part lacks cannot be learnt; one that another lacks, not scored.
UNLEARNT_PENALTY, UNSCORED_PENALTY = 100, 10
MOST_IN_A_FOLD = 0.45  # of a class's rows, so that over half are always left to train on


def hold_out(examples: Examples, share: float, keep_groups: int = 1) -> tuple[Examples, Examples]:
    """(the rest, about `share` of the rows). The rest has at least `keep_groups` groups."""
    if len(examples) < FEWEST_ROWS or not share:
        return examples, examples.take(np.arange(0))
    if examples.extent > 1:
        held = _folds(examples, round(1 / share)) == 1
        rest = examples.take(examples.apart_from(held))
        return (rest, examples.take(held)) if can_learn(rest, examples) else hold_out(examples, 0)
    held = _with_copies(examples, lambda own: deal(own, (1 - share, share), keep_groups)) == 1
    return examples.take(~held), examples.take(held)


def _with_copies(examples: Examples, dealer: Callable[[Examples], Integers]) -> Integers:
    """Deal the rows that are no copies. Each copy then follows its original."""
    if examples.original is None:
        return dealer(examples)
    _, first, kind = np.unique(examples.original, return_index=True, return_inverse=True)
    # A copy under another label is not dealt, but its class must still be learnt.
    if not can_learn(own := replace(examples.take(first), original=None), examples):
        return dealer(examples)
    return dealer(own)[kind]


def can_learn(part: Examples, whole: Examples) -> bool:
    """Whether the part has every class of the whole."""
    return bool(part) and (whole.y.ndim > 1 or len(np.unique(part.y)) == len(np.unique(whole.y)))


def deal(examples: Examples, shares: Sequence[float], keep_groups: int = 1) -> Integers:
    """Each row's part. The first part has every class; the others do wherever that can be.

    The deal depends on no seed, so that runs with different options are scored on the same rows.
    """
    if examples.group is None:
        blocks = np.arange(len(examples)) * min(BLOCKS, len(examples)) // len(examples)
        parts = _deal_units(blocks, examples.strata, np.array(shares), 1)
        for strata in (examples.strata, examples.classes):
            parts = _mend_scarce_classes(parts, strata, np.array(shares))
        return parts
    classes = examples.classes
    names, groups = np.unique(examples.group, return_inverse=True)
    if len(names) < keep_groups + len(shares) - 1:
        raise InputError(
            f"--group needs a group each for training, validation and the test, and there are "
            f"only {len(names)} to share. Log more, give one as --test, or leave --group (or "
            "{group}) out to split by time."
        )
    parts = _deal_units(groups, classes, np.array(shares), keep_groups)
    for label in np.setdiff1d(classes, classes[parts == 0]):
        parts[groups == groups[classes == label][0]] = 0
    # A class that no held-out group has gives up a group, if it can spare one.
    for label in np.setdiff1d(classes, classes[parts > 0]):
        own = np.unique(groups[(classes == label) & (parts == 0)])
        moved = groups == own[len(own) // 2]
        others = classes[~moved & (parts == 0)]
        if (
            len(own) > keep_groups
            and label not in classes[parts > 0]
            and np.isin(classes, others).all()
        ):
            parts[moved] = len(shares) - 1
    return parts


def _deal_units(
    units: Integers, classes: Integers, shares: NDArray[np.float64], keep: int
) -> Integers:
    """Give whole units to parts, each part's spread along the log."""
    counts = np.zeros((units.max() + 1, classes.max() + 1))
    np.add.at(counts, (units, classes), 1)
    counts = counts[:, counts.any(axis=0)]
    class_shares = counts / counts.sum(axis=0)
    sizes = np.maximum(1, np.round(shares * len(counts)).astype(int))
    while sizes[1:].sum() > len(counts) - max(keep, sizes[0] - 1):
        sizes[1 + sizes[1:].argmax()] -= 1
    sizes[0] = len(counts) - sizes[1:].sum()
    owners = np.repeat(np.arange(len(shares)), sizes)
    rng = np.random.default_rng(0)

    def candidate(freedom: float) -> Integers:
        places = [(np.arange(n) + 0.5 + freedom * rng.uniform(-0.5, 0.5, n)) / n for n in sizes]
        return owners[np.argsort(np.concatenate(places))]

    def unfairness(owner: Integers) -> float:
        got = np.array([class_shares[owner == part].sum(axis=0) for part in range(len(shares))])
        missing = UNLEARNT_PENALTY * (got[0] == 0).sum() + UNSCORED_PENALTY * (got[1:] == 0).sum()
        return float(missing + np.abs(got / shares[:, None] - 1).mean())

    candidates = (candidate(1 if attempt < DEALS / 2 else 8) for attempt in range(DEALS))
    return min(candidates, key=unfairness)[units]


def _mend_scarce_classes(
    parts: Integers, classes: Integers, shares: NDArray[np.float64]
) -> Integers:
    """A class that sits in too few blocks is cut into one contiguous run for each part."""
    for label in np.unique(classes):
        rows = np.flatnonzero(classes == label)
        if (np.bincount(parts[rows], minlength=len(shares)) >= len(rows) * shares / 2).all():
            continue
        spare = max(0, len(rows) - len(shares))
        ends = np.round(np.cumsum(shares) * spare) + np.arange(1, len(shares) + 1)
        parts[rows] = np.searchsorted(ends, np.arange(len(rows)), side="right")
    return parts


def cross_validation(examples: Examples, count: int) -> list[tuple[Mask, Mask]]:
    """For each fold that leaves every class to learn from: its rows, and the rows that train."""
    fold = _with_copies(examples, lambda own: _folds(own, count))
    parts = [
        (fold == each, examples.apart_from(fold == each)) for each in np.unique(fold[fold >= 0])
    ]
    return [(held, rest) for held, rest in parts if can_learn(examples.take(rest), examples)]


def _folds(examples: Examples, count: int) -> Integers:
    """Each row's fold for cross-validation, or -1 where it must always train.

    A fold is one stretch of the log where the classes allow it, so that validation meets the
    drift that later data will bring. Where groups are too few to deal, blocks take their place.
    """
    if len(examples) < FEWEST_ROWS:
        return np.full(len(examples), -1)
    if (parts := _folds_of_groups(examples, count)) is not None:
        return parts
    strata = examples.strata
    parts = np.arange(len(examples)) * count // len(examples)
    for label in np.unique(strata):
        rows = np.flatnonzero(strata == label)
        if np.bincount(parts[rows]).max() > MOST_IN_A_FOLD * len(rows):
            parts[rows] = np.arange(len(rows)) * count // len(rows) if len(rows) > 1 else -1
    return parts


def _folds_of_groups(examples: Examples, count: int) -> Integers | None:
    """A class that has one group, all its own, is cut into runs. The other groups stay whole."""
    if examples.group is None:
        return None
    classes, groups = examples.classes, np.unique(examples.group, return_inverse=True)[1]
    pairs = np.array(np.divmod(np.unique(classes * len(groups) + groups), len(groups)))
    is_lone = np.all([np.bincount(each)[each] == 1 for each in pairs], axis=0)
    dealt = ~np.isin(classes, lone := pairs[0, is_lone])
    names, groups = np.unique(groups[dealt], return_inverse=True)
    if (count := min(count, len(names))) < 2:
        return None
    parts = np.zeros(len(examples), np.int64)
    parts[dealt] = _deal_units(groups, classes[dealt], np.full(count, 1 / count), 1)
    if any(len(np.unique(parts[classes == label])) < 2 for label in np.unique(classes[dealt])):
        return None
    for label in lone:
        rows = np.flatnonzero(classes == label)
        parts[rows] = np.arange(len(rows)) * count // len(rows) if len(rows) > 1 else -1
    return parts
