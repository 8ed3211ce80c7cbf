"""Boosted trees as a teacher. They find sharp rules that a small network misses on few rows.

The teacher labels as many made-up rows as are wanted, and from those the network learns the rules.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kilonet.learn.network import Batch
from kilonet.model.arrays import Doubles
from kilonet.model.routines import softmax

LEVELS = 128  # of each input
DEPTH = 6
RATE = 0.25
FEWEST_ROWS = 8  # in a leaf
SWAP_SHARE = 0.3  # of a made-up row's values come from other rows
JITTER = 0.03  # in deviations


@dataclass(frozen=True)
class _Tree:
    """A full binary tree in heap order. A row goes right if its input is above the threshold."""

    inputs: NDArray[np.int64]
    thresholds: NDArray[np.float32]
    leaves: NDArray[np.float32]  # (2^DEPTH, outputs)

    def answer(self, x: np.ndarray) -> NDArray[np.float32]:
        flat, starts = x.ravel(), np.arange(len(x)) * x.shape[1]
        node = np.zeros(len(x), np.int64)
        for _ in range(DEPTH):
            node = 2 * node + 1 + (flat[starts + self.inputs[node]] > self.thresholds[node])
        return self.leaves[node - len(self.inputs)]


class Teacher:
    def __init__(self, rows: Batch, classify: bool, rounds: int) -> None:
        self.classify = classify
        x = np.ascontiguousarray(rows.x)
        edges = np.quantile(x, np.arange(1, LEVELS) / LEVELS, axis=0).T.astype(np.float32)
        levels = np.array([np.searchsorted(*pair) for pair in zip(edges, x.T, strict=True)])
        self.trees: list[_Tree] = []
        sums = np.zeros(rows.targets.shape, np.float32)
        for _ in range(rounds):
            answers = self._finish(sums)
            bends = answers * (1 - answers) if classify else np.ones_like(answers)
            weight = rows.importance[:, None]
            self.trees.append(
                _grow(levels, edges, (rows.targets - answers) * weight, bends * weight)
            )
            sums += self.trees[-1].answer(x)

    def answer(self, x: np.ndarray) -> np.ndarray:
        x = np.ascontiguousarray(x)
        return self._finish(sum(tree.answer(x) for tree in self.trees))

    def _finish(self, sums: np.ndarray | int) -> np.ndarray:
        return softmax(np.asarray(sums)) if self.classify else np.asarray(sums)

    def lessons(self, rows: Batch, count: int, rng: np.random.Generator) -> Batch:
        """Made-up rows near the real ones, with the teacher's answers."""
        shape = (count, rows.x.shape[1])
        own, other = rng.integers(len(rows), size=(count, 1)), rng.integers(len(rows), size=shape)
        x = np.take_along_axis(rows.x, np.where(rng.random(shape) < SWAP_SHARE, other, own), axis=0)
        x += JITTER * rng.standard_normal(shape, np.float32)
        return Batch(x, self.answer(x), np.ones(count))


def _grow(levels: NDArray[np.int64], edges: np.ndarray, pulls: Doubles, bends: Doubles) -> _Tree:
    """Split each node where the pulls of its two sides differ the most."""
    (inputs, rows), node = levels.shape, np.zeros(levels.shape[1], np.int64)
    columns = np.ascontiguousarray(pulls.T)
    chosen, thresholds = [], []
    for depth in range(DEPTH):
        nodes = 2**depth
        cells = node * LEVELS + levels
        tallies = [
            [np.bincount(cell, weights, nodes * LEVELS) for cell in cells]
            for weights in (None, *columns)
        ]
        left = np.reshape(tallies, (-1, inputs, nodes, LEVELS)).cumsum(axis=3)
        right = left[..., -1:] - left
        gains = (left[1:] ** 2).sum(0) / (left[0] + 1) + (right[1:] ** 2).sum(0) / (right[0] + 1)
        gains[np.minimum(left[0], right[0]) < FEWEST_ROWS] = 0
        gains = gains.transpose(1, 0, 2).reshape(nodes, -1)
        best, level = np.divmod(gains.argmax(axis=1), LEVELS)
        splits = gains.max(axis=1) > 0
        chosen.append(best)
        thresholds.append(np.where(splits, edges[best, level], np.inf))
        node = 2 * node + (splits[node] & (levels[best[node], np.arange(rows)] > level[node]))
    pull, bend = (
        np.array([np.bincount(node, c, 2**DEPTH) for c in each.T]) for each in (pulls, bends)
    )
    leaves = (RATE * pull / (bend + 1)).T.astype(np.float32, order="C")
    return _Tree(np.concatenate(chosen), np.concatenate(thresholds).astype(np.float32), leaves)
