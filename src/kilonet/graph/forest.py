"""The shape of some binary trees, and the way of a row through them.

Splits are numbered in preorder, tree after tree, and leaves from left to right. One number then
places both children of a split: how many splits lie on its left.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.errors import DoesNotFitError
from kilonet.graph.arrays import Integers
from kilonet.graph.indices import evenly_spread
from kilonet.graph.integer import INT32_MAX, INT32_MIN, freeze_integers, within
from kilonet.graph.op import require
from kilonet.graph.serial import stored

MOST_LEAVES, MOST_DEPTH = 1_000_000, 1000
MOST_VALUES = 4_000_000  # in all the leaves
WALKS_PER_BLOCK = 1 << 15  # rows x trees


def check_size(leaves: int, width: int = 1, depth: int = 0) -> None:
    if leaves > MOST_LEAVES or leaves * width > MOST_VALUES or depth > MOST_DEPTH:
        raise DoesNotFitError(
            f"The model does not fit any chip: its trees pass the limit of {MOST_LEAVES:,} leaves, "
            f"{MOST_VALUES:,} values in them, or {MOST_DEPTH:,} levels. "
            "Fit fewer or shallower trees."
        )


@dataclass(frozen=True, eq=False)
class Forest:
    sizes: Integers = stored("sizes")  # (trees,) the splits of each
    lefts: Integers = stored("lefts")  # (splits,) the splits on its left side
    features: Integers = stored("features")  # (splits,) the input that it tests

    def __post_init__(self) -> None:
        freeze_integers(self, "sizes", "lefts", "features")

    @classmethod
    def of(
        cls, roots: Iterable[int], left: Sequence[int], right: Sequence[int], features: Integers
    ) -> tuple["Forest", Integers, Integers]:
        """From nodes in any order, where a leaf's `left` is below 0.

        Also gives the node that each split is, and the node that each leaf is.
        """
        sizes: list[int] = []
        lefts: list[int] = []
        splits: list[int] = []
        leaves: list[int] = []
        for root in roots:
            start, waiting = len(splits), [(root, -1)]
            while waiting:
                node, parent = waiting.pop()
                if parent >= 0:  # its left side is done
                    lefts[parent] = len(splits) - parent - 1
                while left[node] >= 0:
                    check_size(len(splits), depth=len(waiting))
                    waiting.append((right[node], len(splits)))
                    splits.append(node)
                    lefts.append(0)
                    node = left[node]
                leaves.append(node)
            sizes.append(len(splits) - start)
        forest = cls(np.array(sizes), np.array(lefts), features[splits])
        return forest, np.array(splits, np.int64), np.array(leaves, np.int64)

    def check(self, inputs: int) -> None:
        require(self.sizes.ndim == 1 and self.sizes.size and within(self.sizes, 0, MOST_LEAVES))
        require(self.lefts.shape == self.features.shape == (self.sizes.sum(),))
        require(within(self.features, 0, inputs - 1))
        check_size(self.leaf_count, depth=int(self.depths.max()))

    @property
    def leaf_count(self) -> int:
        return len(self.lefts) + len(self.sizes)

    @property
    def first_splits(self) -> Integers:
        return np.cumsum(self.sizes) - self.sizes

    @property
    def first_leaves(self) -> Integers:
        return self.first_splits + np.arange(len(self.sizes))

    @property
    def roots(self) -> Integers:
        """As node numbers, in which the leaves come after all the splits."""
        return np.where(self.sizes > 0, self.first_splits, len(self.lefts) + self.first_leaves)

    @property
    def children(self) -> Integers:
        """(nodes, 2) left and right. A leaf leads to itself."""
        return self._links[0]

    @property
    def depths(self) -> Integers:
        """(trees,) the most splits on the way to a leaf."""
        return self._links[1]

    @cached_property
    def _links(self) -> tuple[Integers, Integers]:
        """One level of all the trees at a time."""
        count = len(self.lefts)
        children = np.repeat(np.arange(count + self.leaf_count)[:, None], 2, axis=1)
        depths = np.zeros(len(self.sizes), np.int64)
        level = np.array([self.first_splits, self.first_leaves, self.sizes, range(len(depths))])
        while (level := level[:, level[2] > 0]).size and depths.max() <= MOST_DEPTH:
            split, leaf, size, tree = level
            left = self.lefts[split]
            require(within(left, 0, size - 1))
            sides = np.array(
                [
                    [split + 1, leaf, left, tree],
                    [split + left + 1, leaf + left + 1, size - left - 1, tree],
                ]
            )
            children[split] = np.where(sides[:, 2] > 0, sides[:, 0], count + sides[:, 1]).T
            depths[tree] += 1
            level = np.hstack(list(sides))
        return children, depths

    def sums(self, x: NDArray[Any], thresholds: NDArray[Any], leaves: NDArray[Any]) -> NDArray[Any]:
        """(rows, outputs). A row goes right where its input is above the threshold."""
        count, children, roots = len(self.lefts), self.children.ravel(), self.roots
        features, limits = (np.pad(a, (0, self.leaf_count)) for a in (self.features, thresholds))
        sums = np.zeros((len(x), leaves.shape[1]), leaves.dtype)
        step = 1 + WALKS_PER_BLOCK // len(roots)
        for at in range(0, len(x), step):
            block = np.ascontiguousarray(x[at : at + step])
            values, starts = block.ravel(), np.arange(len(block)) * x.shape[1]
            nodes = np.repeat(roots[:, None], len(block), axis=1)
            while (nodes < count).any():
                is_above = values.take(starts + features.take(nodes)) > limits.take(nodes)
                nodes = children.take(2 * nodes + is_above)
            sums[at : at + step] = leaves.take(nodes - count, axis=0).sum(axis=0)
        return sums

    def rows_beside(self, thresholds: Integers, usual: Integers, most: int) -> Integers:
        """For some splits, two rows that reach it: one on its threshold, and one just above.

        The other inputs keep as near to the `usual` row as the way there lets them.
        """
        count = len(self.lefts)
        splits = evenly_spread(count, most // 2)
        parents = np.full(len(self.children), -1)
        parents[self.children[:count]] = np.arange(count)[:, None]
        lows, highs = (np.full((len(splits), len(usual)), end) for end in (INT32_MIN, INT32_MAX))
        rows, nodes = np.arange(len(splits)), splits
        while (has_parent := parents[nodes] >= 0).any():
            rows, nodes = rows[has_parent], nodes[has_parent]
            is_right, nodes = self.children[parents[nodes], 1] == nodes, parents[nodes]
            at, threshold = (rows, self.features[nodes]), thresholds[nodes]
            lows[at] = np.where(is_right, np.maximum(lows[at], threshold + 1), lows[at])
            highs[at] = np.where(is_right, highs[at], np.minimum(highs[at], threshold))
        x = np.repeat(np.clip(usual, lows, highs)[None], 2, axis=0)
        x[:, np.arange(len(splits)), self.features[splits]] = thresholds[splits] + [[0], [1]]
        return np.asarray(x.reshape(-1, len(usual)))
