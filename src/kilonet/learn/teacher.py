"""Boosted trees as a teacher. They find sharp rules that a small network misses on few rows.

The teacher labels as many made-up rows as are wanted, and from those the network learns the rules.
"""

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.graph.routines import softmax
from kilonet.learn.boosting import boost
from kilonet.learn.network import Batch
from kilonet.results.record import Boosting

LEAVES, DEPTH, RATE, FEWEST_ROWS = 64, 6, 0.25, 8
SWAP_SHARE = 0.3  # of a made-up row's values come from other rows
JITTER = 0.03  # in deviations


class Teacher:
    def __init__(self, rows: Batch, classify: bool, trees: int) -> None:
        self.classify = classify
        self.trees = boost(rows, classify, Boosting(trees, LEAVES, DEPTH, RATE, FEWEST_ROWS))[0]

    def answer(self, x: Doubles) -> np.ndarray:
        outputs = self.trees.forward(x)[-1].astype(np.float32)
        return softmax(outputs) if self.classify else outputs

    def lessons(self, rows: Batch, count: int, rng: np.random.Generator) -> Batch:
        """Made-up rows near the real ones, with the teacher's answers."""
        shape = (count, rows.x.shape[1])
        own, other = rng.integers(len(rows), size=(count, 1)), rng.integers(len(rows), size=shape)
        x = np.take_along_axis(rows.x, np.where(rng.random(shape) < SWAP_SHARE, other, own), axis=0)
        x += JITTER * rng.standard_normal(shape, np.float32)
        return Batch(x, self.answer(x), np.ones(count))
