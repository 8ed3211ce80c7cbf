"""Ways to number the items of an array."""

import numpy as np

from kilonet.graph.arrays import Integers


def numbered(stem: str, count: int) -> list[str]:
    """Names for things that have none, such as x0 and x1."""
    return [f"{stem}{index}" for index in range(count)]


def evenly_spread(total: int, most: int) -> Integers:
    """At most so many of the indices below `total`, from the first to the last."""
    return np.linspace(0, total - 1, min(most, total)).astype(np.int64)


def ranks_in_groups(groups: Integers) -> Integers:
    """For each item, how many of its group come before it."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks
