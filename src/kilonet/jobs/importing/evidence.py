"""Let a labelled log test what an import would otherwise guess: the task, and two orders."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.jobs.ranges import unguarded_classes

Misses = NDArray[np.bool_]  # (rows,) where an answer is wrong

MOST_ROWS = 2000
DEVIATIONS = 3  # of chance, by McNemar's test
MOST_PERMUTED = 6  # inputs whose every order is tried
MOST_WORK = 2e9  # orders x rows x weights
CLEAR_RECALL = 0.8


def sample(x: Floats, y: NDArray[Any]) -> tuple[Floats, NDArray[Any]]:
    """Rows that have every reading and an answer: a class index, or (rows, targets) values."""
    answered = y >= 0 if y.ndim == 1 else np.isfinite(y).all(axis=1)
    rows = np.flatnonzero(np.isfinite(x).all(axis=1) & answered)
    rows = np.random.default_rng(0).permutation(rows)[:MOST_ROWS]
    return x[rows], y[rows]


def class_order(network: Model, x: Floats, y: NDArray[np.int64]) -> list[int]:
    """For each output, the index of its class. As they stand, unless another order is better."""
    winners = unguarded_classes(network, x)
    best = _best_order(winners, y, max(network.outputs, 2))
    return (best if _is_better(best[winners] != y, winners != y) else np.sort(best)).tolist()


def input_order(network: Model, x: Floats, y: NDArray[Any], names: Sequence[str]) -> list[int]:
    """For each input, its column of `x`. As they stand, unless another order halves the misses."""
    given = list(range(len(names)))
    if not len(y):
        return given
    orders = [given, sorted(given, key=names.__getitem__), given[::-1]]
    if len(given) <= MOST_PERMUTED:
        every = list(map(list, permutations(given)))
        if len(every) * len(x) * network.cost.weights <= MOST_WORK:
            orders = every
    misses = [_misses(network, x[:, order], y) for order in orders]
    best = int(np.argmin([each.sum() for each in misses]))
    is_clear = 2 * misses[best].sum() <= misses[0].sum() and _is_better(misses[best], misses[0])
    return orders[best] if is_clear else given


def predicts(network: Model, x: Floats, y: NDArray[np.int64]) -> bool:
    """Whether the outputs, taken as logits, find nearly all rows of these classes."""
    right = ~_misses(network, x, y)
    recalls = [right[y == index].mean() for index in np.unique(y)]
    return len(recalls) > 1 and np.mean(recalls) >= CLEAR_RECALL and _is_better(~right, right)


def gives_the_values(network: Model, x: Floats, y: NDArray[np.float64]) -> bool:
    """Whether one output was fitted to a two-valued target as a number, and is no logit.

    Such an output parts the values halfway between them; a logit parts them at 0.
    """
    if not len(y):
        return False
    outputs, values = network.forward_unguarded(x)[:, 0], y[:, 0]
    middle = (values.min() + values.max()) / 2
    is_high = values > middle
    as_numbers, as_logits = (outputs > middle) != is_high, (outputs > 0) != is_high
    is_near = np.median(np.abs(outputs - values)) < np.ptp(values) / 2
    return bool(is_near) and _is_better(as_numbers, as_logits)


def _misses(network: Model, x: Floats, y: NDArray[Any]) -> Misses:
    """Classes are taken in their best order. A number misses by half its target's deviation."""
    if y.ndim > 1:
        errors = np.abs(network.forward_unguarded(x) - y)
        return np.asarray(~(errors <= y.std(axis=0) / 2).all(axis=1))
    winners = unguarded_classes(network, x)
    return np.asarray(_best_order(winners, y, max(network.outputs, 2))[winners] != y)


def _best_order(winners: NDArray[np.int64], y: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    from scipy.optimize import linear_sum_assignment  # late: it is slow to load

    agreement = np.eye(count) / (count + 1)  # a tie leaves a class where it is
    np.add.at(agreement, (winners[y < count], y[y < count]), 1)
    return np.asarray(linear_sum_assignment(agreement, maximize=True)[1])


def _is_better(misses: Misses, than: Misses) -> bool:
    gained, lost = int((than & ~misses).sum()), int((misses & ~than).sum())
    return bool(gained - lost > DEVIATIONS * np.sqrt(gained + lost))
