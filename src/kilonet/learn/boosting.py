"""Gradient boosting: each tree corrects what the trees before it still get wrong.

A row's pull on an output is its target less its answer. The bend says how fast that pull fades as
the output moves: 1 for a number, and p (1 - p) for a class. A leaf takes Newton's step for its
rows, rate * sum(pulls) / (sum(bends) + l2), for every output at once. A tree grows by the split
that lowers the loss most, among the levels that each input is cut into. kernel/boosting.c does it.
"""

import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.forest import Forest
from kilonet.learn.job import NODE_WORDS, TreeJob
from kilonet.learn.library import trainer_library
from kilonet.learn.losses import Loss
from kilonet.learn.network import Batch
from kilonet.results.record import Boosting

MOST_LEVELS, FEWEST_LEVELS = 256, 16
MOST_CELLS = 60_000  # of a histogram; many inputs or outputs get fewer levels
RAREST = 1e-6  # the share that a class without rows starts at


@dataclass(frozen=True, eq=False)
class Boosted:
    """Trees on the rows as a network would see them."""

    forest: Forest
    thresholds: Floats
    leaves: Doubles  # (leaves, outputs)
    starts: Doubles

    def forward(self, x: Doubles) -> list[Doubles]:
        """As a network's, whose last entry is the outputs."""
        return [self.starts + self.forest.sums(x, self.thresholds, self.leaves)]

    def loss(self, batch: Batch, loss: Loss) -> float:
        return float(np.mean(loss(self.forward(batch.x)[-1], batch.targets)[0] * batch.importance))

    def part(self, start: int, stop: int) -> "Boosted":
        """Some of the trees. Only a part that has the first one has the starts."""
        sizes = self.forest.sizes
        first, last = sizes[:start].sum(), sizes[:stop].sum()
        forest = Forest(
            sizes[start:stop], *(a[first:last] for a in (self.forest.lefts, self.forest.features))
        )
        leaves = self.leaves[first + start : last + stop]
        return Boosted(forest, self.thresholds[first:last], leaves, self.starts * (start == 0))

    def outputs_after(self, x: Doubles, counts: Sequence[int]) -> Iterator[Doubles]:
        """With so many trees, for each of these rising counts."""
        outputs = np.zeros((len(x), len(self.starts)))
        for start, stop in zip([0, *counts], counts, strict=False):
            yield (outputs := outputs + self.part(start, stop).forward(x)[-1])

    @property
    def inputs(self) -> Integers:
        """Those that a split tests. A model reads at least one."""
        return np.unique(self.forest.features) if self.thresholds.size else np.zeros(1, np.int64)

    def on_own_inputs(self) -> "Boosted":
        features = np.searchsorted(self.inputs, self.forest.features)
        return replace(self, forest=replace(self.forest, features=features))

    def divided(self, temperature: float) -> "Boosted":
        return replace(self, leaves=self.leaves / temperature, starts=self.starts / temperature)


def boost(rows: Batch, classify: bool, settings: Boosting) -> tuple[Boosted, list[float]]:
    """And the loss before each tree."""
    (count, inputs), outputs = rows.x.shape, rows.targets.shape[1]
    stride = (outputs + 5) // 4 * 4
    levels = int(np.clip(MOST_CELLS // (inputs * stride), FEWEST_LEVELS, MOST_LEVELS))
    edges = np.array([_edges(column, levels) for column in rows.x.T])
    starts = np.average(rows.targets, axis=0, weights=rows.importance)
    starts = (np.log(np.maximum(starts, RAREST)) if classify else starts).astype(np.float32)
    most = settings.trees * settings.leaves
    binned = [np.searchsorted(*pair) for pair in zip(edges, rows.x.T, strict=True)]
    arrays: dict[str, np.ndarray] = {
        "binned": np.stack(binned, axis=1).astype(np.uint8),
        "targets": rows.targets.astype(np.float32, order="C"),
        "importance": rows.importance.astype(np.float32),
        "sums": np.tile(starts, (count, 1)),
        "slopes": np.zeros(count * stride, np.float32),
        "bends": np.zeros(count * outputs, np.float32),
        "histograms": np.empty(settings.leaves * inputs * levels * stride, np.float32),
        "leaves": np.zeros((most, outputs), np.float32),
        "scratch": np.zeros(16 * stride, np.float32),
        "nodes": np.zeros(2 * settings.leaves * NODE_WORDS, np.int64),
        "order": np.zeros(count, np.int32),
        "sizes": np.zeros(settings.trees, np.int32),
        **{name: np.zeros(most, np.int32) for name in ("lefts", "features", "cuts")},
    }
    job = TreeJob(
        rows=count,
        inputs=inputs,
        outputs=outputs,
        levels=levels,
        classify=classify,
        most_leaves=settings.leaves,
        most_depth=settings.depth,
        fewest_rows=settings.fewest_rows,
        rate=settings.learning_rate,
        l2=settings.l2,
        **{name: np.ctypeslib.as_ctypes(array.reshape(-1)) for name, array in arrays.items()},
    )
    library = trainer_library()
    library.boost.restype = ctypes.c_double
    losses = [library.boost(ctypes.byref(job)) for _ in range(settings.trees)]
    lefts, features, cuts = (arrays[name][: job.splits] for name in ("lefts", "features", "cuts"))
    leaves = arrays["leaves"][: job.leaf_count].astype(np.float64)
    forest = Forest(arrays["sizes"], lefts, features)
    return Boosted(forest, edges[features, cuts], leaves, starts.astype(np.float64)), losses


def _edges(column: Doubles, levels: int) -> Floats:
    """(levels - 1,) each halfway between two values, with about as many rows in each level."""
    values, counts = np.unique(column.astype(np.float32), return_counts=True)
    below = np.arange(len(values) - 1)
    if len(values) > levels:
        ranks = np.arange(1, levels) * len(column) / levels
        below = np.unique(np.searchsorted(np.cumsum(counts), ranks).clip(0, len(values) - 2))
    middles = values[below] / 2 + values[below + 1] / 2
    edges = np.where(middles < values[below + 1], middles, values[below])
    return np.pad(edges, (0, levels - 1 - len(edges)), constant_values=np.inf)
