"""An ensemble of trees: each output is its start plus one leaf of every tree.

The leaves are whole numbers at either precision, so their sum is exact in any order and needs no
floating point. Float readings are compared by their bits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kilonet.errors import InputError
from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.forest import Forest, check_size
from kilonet.graph.integer import INT32_MAX, INT32_MIN, are_scales, freeze_integers, within
from kilonet.graph.op import Cost, Layer, Op, Spec, require
from kilonet.graph.ops.bounds import Bounds
from kilonet.graph.routines import ordered, unordered
from kilonet.graph.sensor import Quantity
from kilonet.graph.serial import stored
from kilonet.graph.tree_table import TreeTable

LARGEST_SUM = 2**30  # which leaves room to move a start
FINEST_SCALE, COARSEST_SCALE = 2.0**90, 2.0**-90  # so that every output is a normal float32
OPERATIONS_PER_SPLIT = 12  # it takes about as long as so many multiplications


class Ensemble:
    """What both precisions share."""

    forest: Forest
    thresholds: NDArray[Any]  # (splits,) a reading above it goes right
    leaves: Integers  # (leaves, outputs)
    starts: Integers  # (outputs,)

    @property
    def outputs(self) -> int:
        return len(self.starts)

    @property
    def keys(self) -> Integers:
        """The thresholds as the C compares them."""
        return self.thresholds

    @cached_property
    def total(self) -> int | None:
        """Of the outputs, if it is fixed, as with votes. The C then subtracts for the first."""
        totals = self.leaves.sum(axis=1)
        total = int(totals[0] * len(self.forest.sizes) + self.starts.sum())
        is_safe = self.leaves.min() >= 0 <= self.starts.min() and total <= INT32_MAX
        return total if self.outputs > 1 and is_safe and not np.ptp(totals) else None

    @cached_property
    def added(self) -> Integers:
        """The leaves as the C adds them up."""
        return self.leaves * (np.arange(self.outputs) >= (self.total is not None))

    @cached_property
    def table(self) -> TreeTable:
        return TreeTable.of(self.forest, self.keys, self.added)

    def _sums(self, x: Spec) -> Spec:
        require(len(x.shape) == 1 and x.largest is not None and self.starts.ndim == 1)
        self.forest.check(x.size)
        require(self.thresholds.shape == self.forest.lefts.shape)
        require(self.outputs and self.leaves.shape == (self.forest.leaf_count, self.outputs))
        check_size(*self.leaves.shape)
        largest = largest_sums(self.forest, self.leaves, self.starts)
        require(within(largest, 0, INT32_MAX))
        return Spec((self.outputs,), "int32", largest)

    def _run(self, keys: Integers) -> Integers:
        return self.starts + self.forest.sums(keys, self.keys, self.leaves)

    def _cost(self) -> Cost:
        steps = int(self.forest.depths.sum()) + len(self.forest.sizes)
        return Cost(OPERATIONS_PER_SPLIT * steps, self.forest.leaf_count, self.table.size)


@dataclass(frozen=True, eq=False)
class Trees(Ensemble, Layer, kind="trees"):
    forest: Forest = stored("forest")
    thresholds: Floats = stored("thresholds")
    leaves: Integers = stored("leaves")
    starts: Integers = stored("starts")
    scales: tuple[float, ...] = stored("scales")  # an output is its sum divided by this
    width: int = stored("inputs")

    noun = "ensemble"

    def __post_init__(self) -> None:
        freeze_integers(self, "leaves", "starts")

    @classmethod
    def of(
        cls,
        forest: Forest,
        thresholds: Floats,
        leaves: Doubles,
        starts: Doubles,
        inputs: int,
        scales: Doubles,
    ) -> "Trees":
        """From leaves and starts in the outputs' own units."""
        whole, first = in_steps(leaves * scales), np.rint(starts * scales).astype(np.int64)
        return cls(forest, thresholds + np.float32(0), whole, first, tuple(scales.tolist()), inputs)

    @property
    def inputs(self) -> int:
        return self.width

    @cached_property
    def keys(self) -> Integers:
        return ordered(self.thresholds)

    @property
    def leaf_values(self) -> Floats:
        return (self.leaves / self.scales).astype(np.float32)

    @property
    def weights(self) -> Floats:
        parts = (self.forest.lefts, self.forest.features, self.thresholds, self.leaf_values.ravel())
        return np.concatenate(parts, dtype=np.float32)

    @property
    def biases(self) -> Floats:
        return (self.starts / self.scales).astype(np.float32)

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32" and x.size == self.inputs)
        require(np.isfinite(self.thresholds).all() and len(self.scales) == self.starts.size)
        require(are_scales(self.scales) and within(self.scales, COARSEST_SCALE, FINEST_SCALE))
        return replace(self._sums(x), scales=self.scales)

    def run(self, x: Floats) -> Integers:
        return self._run(ordered(x))

    def cost(self, x: Spec) -> Cost:
        return self._cost()

    def range_check(self, quantities: Sequence[Quantity]) -> list[Op]:
        return [Bounds.of(quantities)]

    def plus(self, shifts: Doubles) -> Self:
        return replace(self, starts=self.starts + np.ceil(shifts * self.scales).astype(np.int64))

    @property
    def shape(self) -> str:
        return f"{len(self.forest.sizes)}-tree"

    def edge_rows(self, usual: Floats, most: int) -> Floats:
        return unordered(self.forest.rows_beside(self.keys, ordered(usual), most))


@dataclass(frozen=True, eq=False)
class IntegerTrees(Ensemble, Op, kind="integer-trees"):
    forest: Forest = stored("forest")
    thresholds: Integers = stored("thresholds")
    leaves: Integers = stored("leaves")
    starts: Integers = stored("starts")

    def __post_init__(self) -> None:
        freeze_integers(self, "thresholds", "leaves", "starts")

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "int32" and within(self.thresholds, INT32_MIN + 1, INT32_MAX))
        return self._sums(x)

    def run(self, x: Integers) -> Integers:
        return self._run(x)

    def edge_rows(self, usual: Integers, most: int) -> Integers:
        return self.forest.rows_beside(self.thresholds, usual, most)

    def cost(self, x: Spec) -> Cost:
        return self._cost()


def in_steps(leaves: Doubles) -> Integers:
    """The nearest integers. Where all leaves have one total, each one's largest keeps it so."""
    whole, totals = np.rint(leaves).astype(np.int64), leaves.sum(axis=1)
    if leaves.shape[1] > 1 and np.ptp(totals) < 1:
        whole[np.arange(len(whole)), whole.argmax(axis=1)] += round(totals.mean()) - whole.sum(
            axis=1
        )
    return whole


def largest_sums(forest: Forest, leaves: NDArray[Any], starts: NDArray[Any]) -> Doubles:
    """(outputs,) a bound on every partial sum."""
    by_tree = np.maximum.reduceat(np.abs(leaves), forest.first_leaves)
    return np.asarray(np.abs(starts) + by_tree.sum(axis=0, dtype=np.float64))


def finest_scales(forest: Forest, leaves: Doubles, starts: Doubles, bits: int) -> Doubles:
    """For each output, the largest power of two with which a leaf fits the bits, and a sum 31."""
    by_sum = LARGEST_SUM / np.maximum(largest_sums(forest, leaves, starts), 1e-30)
    by_leaf = (2 ** (bits - 1) - 1) / np.maximum(np.abs(leaves).max(axis=0), 1e-30)
    is_tiny = leaves.any() and by_sum.min() > FINEST_SCALE * 2**8
    if is_tiny or not (by_sum >= COARSEST_SCALE).all():
        raise InputError(
            "The trees hold NaN, or numbers past 1e36 or under 1e-20. Use other units."
        )
    return np.exp2(
        np.floor(np.log2(np.minimum(by_sum, by_leaf).clip(COARSEST_SCALE, FINEST_SCALE)))
    )
