"""Whether a target's whole numbers are codes for classes, or a quantity."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kilonet.data.table import Column
from kilonet.data.table.kinds import measures_something, name_words

_CODE_WORDS = frozenset({"code", "id", "class", "category", "fault"})
_MAYBE_CODE_WORDS = frozenset({"type", "kind", "mode", "state", "status"})  # charge_state is none
MOST_ROWS, MOST_INPUTS = 1500, 64
# Beside what a random order would give: how far apart neighbours are, by value and by inputs.
UNORDERED = 0.6
VARIANCE_FLOOR = 1e-4  # of the variance between values, for an input that has none within them


def holds_codes(target: Column, inputs: Sequence[Column], usable: NDArray[np.bool_]) -> bool:
    """By its name where that is clear, and else by whether its order means anything."""
    last_word, measures = name_words(target.name)[-1:], measures_something(target.name, target.unit)
    clear = bool(_CODE_WORDS.intersection(last_word))
    if target.kind in ("id", "counter") or clear != measures:
        return clear or target.kind in ("id", "counter")
    unordered = _is_unordered(target, inputs, usable)
    if unordered is None:
        return clear or bool(_MAYBE_CODE_WORDS.intersection(last_word))
    return unordered


def _is_unordered(
    target: Column, inputs: Sequence[Column], usable: NDArray[np.bool_]
) -> bool | None:
    """Whether values side by side are no more alike than any two. None if no input can tell."""
    rows = np.flatnonzero(usable & np.isfinite(target.numbers))
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:MOST_ROWS])
    ranks = np.unique(target.numbers[rows], return_inverse=True)[1]
    x = np.column_stack([column.numbers[rows] for column in inputs[:MOST_INPUTS]])
    if len(rows) < 2 or not ranks.any():
        return None
    # Each input counts by how well it tells the values apart.
    means = np.column_stack([np.bincount(ranks, each) / np.bincount(ranks) for each in x.T])
    between, within = means[ranks].var(axis=0), (x - means[ranks]).var(axis=0)
    by_chance = within * len(means) / (len(rows) - len(means) + 1)
    telling = between > 3 * by_chance
    if not telling.any():
        return None
    centres = means[:, telling] / np.sqrt(within + VARIANCE_FLOOR * between)[telling]
    distances = np.linalg.norm(centres[:, None] - centres, axis=2) + np.diag([np.inf] * len(means))
    own = np.arange(len(means))
    to_nearest = np.abs(distances.argmin(axis=1) - own).mean()
    to_next = np.diagonal(distances, 1).mean() / distances[np.isfinite(distances)].mean()
    return bool(to_nearest > UNORDERED * len(means) / 3 and to_next > UNORDERED)
