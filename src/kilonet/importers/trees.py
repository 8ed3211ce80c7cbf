"""Another tool's trees as an op, which takes the same path for every float32 reading."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.graph.arrays import Doubles, Floats, Integers, Mask
from kilonet.graph.forest import Forest, check_size
from kilonet.graph.indices import ranks_in_groups
from kilonet.graph.ops.trees import LARGEST_SUM, Trees, finest_scales
from kilonet.graph.routines import ordered, unordered
from kilonet.passes.fold_affine import Affine, Chain

# From rows of readings to the values that the trees test, in the other tool's own arithmetic.
Preparation = Callable[[Floats], NDArray[Any]]

LARGEST_READING = 2.0**100  # past any guard
# A tree's vote is cut into so many steps. Small fractions are then exact, and ties stay ties.
VOTE_STEPS = (4 * 720720, 720720, 55440, 5040, 840)
SHARED_SCALE = 64  # outputs whose finest scales lie within this ratio share one


@dataclass(frozen=True, eq=False)
class Nodes:
    """Each array has an entry for every split and leaf of all the trees, in any order."""

    roots: Integers
    left: Integers  # where a value goes that is not above the threshold; below 0 in a leaf
    right: Integers
    features: Integers
    thresholds: Doubles
    values: Doubles  # (nodes, outputs) what a leaf adds


@dataclass(frozen=True, eq=False, kw_only=True)
class Branching(Affine):
    """Trees. `weights` are the leaves' values, (leaves, outputs), and `biases` the starts."""

    forest: Forest
    thresholds: Floats  # on the readings themselves

    @property
    def are_votes(self) -> bool:
        """Whether each tree shares one vote among the outputs, as in a forest of classes."""
        leaves = self.weights
        totals = leaves.sum(axis=1) * len(self.forest.sizes)
        is_whole = np.allclose(totals, 1, atol=1e-5) and leaves.min() > -1e-6
        return bool(is_whole and leaves.shape[1] > 1 and not self.biases.any())

    def op(self, inputs: int, are_compared: bool) -> Trees:
        forest, count = self.forest, len(self.forest.sizes)
        scales = finest_scales(forest, self.weights, self.biases, 32)
        if self.are_votes:
            scales[:] = count * next(each for each in VOTE_STEPS if count * each <= LARGEST_SUM)
        elif are_compared or scales.max() <= SHARED_SCALE * scales.min():
            scales[:] = scales.min()
        return Trees.of(forest, self.thresholds, self.weights, self.biases, inputs, scales)

    def spans(self, inputs: int) -> Doubles:
        """(2, inputs): a guess at each one's range, from the thresholds that lie in it."""
        ends = np.array([[-1.0], [1.0]]).repeat(inputs, axis=1)
        is_real = np.abs(self.thresholds) < LARGEST_READING / 16
        for at in np.unique(self.forest.features[is_real]):
            own = self.thresholds[is_real & (self.forest.features == at)].astype(np.float64)
            margin = np.ptp(own) / 4 or abs(own[0]) / 2 or 1
            ends[:, at] = own.min() - margin, own.max() + margin
        return ends


def with_trees(
    chain: Chain, nodes: Nodes, starts: Doubles, width: int, prepared: Preparation
) -> Chain:
    """They stand in the place of a first layer.

    `prepared` gives the chain's exact value, from rows of `width` readings.
    """
    columns, inner = chain.columns, np.flatnonzero(nodes.left >= 0)
    check_size(len(nodes.left) - len(inner), nodes.values.shape[1])
    thresholds, falls = np.zeros(len(nodes.left), np.float32), np.zeros(len(nodes.left), bool)
    tests = np.column_stack([nodes.features[inner], nodes.thresholds[inner]])
    tests, which = np.unique(tests, axis=0, return_inverse=True)
    found = _turning_points(tests[:, 0].astype(np.int64), tests[:, 1], columns, width, prepared)
    thresholds[inner], falls[inner] = (each[which.ravel()] for each in found)
    left, right = np.where(falls, [nodes.right, nodes.left], [nodes.left, nodes.right]).tolist()
    used, places = np.unique(columns), np.zeros(len(left), np.int64)
    places[inner] = np.searchsorted(used, columns[nodes.features[inner]])
    forest, splits, leaves = Forest.of(nodes.roots.tolist(), left, right, places)
    trees = Branching(nodes.values[leaves], starts, forest=forest, thresholds=thresholds[splits])
    return Chain.of(used.tolist()).with_layers((trees,))


def _turning_points(
    features: Integers, thresholds: Doubles, columns: Integers, width: int, prepared: Preparation
) -> tuple[Floats, Mask]:
    """For each test, the last reading before its answer turns; and whether it turns to the left.

    A scaler rounds, so no formula gives that reading. But it keeps the order, so bisection does.
    """
    if not len(features):
        return np.zeros(0, np.float32), np.zeros(0, bool)
    own = columns[features]
    rows = ranks_in_groups(own)  # the tests of different readings share a row

    def goes_right(keys: Integers) -> Mask:
        x = np.zeros((rows.max() + 1, width), np.float32)
        x[rows, own] = unordered(keys)
        with np.errstate(all="ignore"):
            return np.asarray(prepared(x)[rows, features].astype(np.float64) > thresholds)

    high = np.full(len(own), ordered(np.array(LARGEST_READING, np.float32)))
    low, first = -high, goes_right(-high)
    while (high - low > 1).any():
        middle = (low + high) >> 1
        is_same = goes_right(middle) == first
        low, high = np.where(is_same, middle, low), np.where(is_same, high, middle)
    return unordered(low), first
