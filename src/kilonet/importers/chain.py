"""Another tool's network, followed step by step and folded into dense layers in float64.

Trees stand in the place of a first and only layer.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.errors import InputError
from kilonet.graph import Model, Sensor, Target, Task
from kilonet.graph.arrays import Doubles
from kilonet.graph.compose import chained, of_rows
from kilonet.graph.graph import Graph
from kilonet.graph.heads import Classes, Head, Shares, head_for
from kilonet.graph.op import Activation, Op, OverflowRiskError, Spec
from kilonet.graph.ops import ACTIVATIONS
from kilonet.graph.ops.dense import Dense
from kilonet.graph.ops.offset import Offset
from kilonet.importers.trees import Nodes, Preparation, Splits
from kilonet.results.model_file import MOST_STORED_LAYERS
from kilonet.search.run import MOST_PARAMETERS

# With no rows to measure, probes lie within this many of the scaler's units of the offset.
GUESSED_REACH = 2.0
WIDEST_LIMIT = 2.0**99
IDENTITY = ACTIVATIONS["identity"]


@dataclass(frozen=True, eq=False)
class Affine:
    """A layer in float64, and the activation after it."""

    weights: Doubles  # (inputs, outputs)
    biases: Doubles
    activation: Activation = IDENTITY


@dataclass(frozen=True, eq=False)
class Branching(Affine):
    """Trees. `weights` are the leaves' values, (leaves, outputs), and `biases` the starts."""

    _: KW_ONLY
    splits: Splits

    @property
    def are_votes(self) -> bool:
        return self.splits.are_votes(self.weights, self.biases)


@dataclass(frozen=True, eq=False)
class Chain:
    """The value `layers(x[columns] - offsets) * gains + shifts`."""

    columns: NDArray[np.int64]
    offsets: Doubles  # float32 values, as the sensors will hold them
    gains: Doubles
    shifts: Doubles
    layers: tuple[Affine, ...] = ()
    input_gains: Doubles | None = None  # those that were folded into the first layer

    @classmethod
    def of(cls, columns: Sequence[int]) -> "Chain":
        width = len(columns)
        return cls(np.array(columns), np.zeros(width), np.ones(width), np.zeros(width))

    @classmethod
    def side_by_side(cls, parts: Sequence["Chain"]) -> "Chain":
        """Of chains that have no layer yet."""
        arrays = ((part.columns, part.offsets, part.gains, part.shifts) for part in parts)
        columns, offsets, gains, shifts = map(np.concatenate, zip(*arrays, strict=True))
        return cls(columns, offsets, gains, shifts)

    @classmethod
    def as_one_layer(cls, parts: Sequence["Chain"]) -> "Chain | None":
        """Chains side by side, if they differ only in their last layers' weights and biases."""
        first = parts[0]
        if not all(part.layers and part._has_stem_of(first) for part in parts):
            return None
        lasts = [part.layers[-1] for part in parts]
        first._check_room(sum(last.weights.size for last in lasts[1:]))
        weights = np.hstack([last.weights for last in lasts])
        biases = np.concatenate([last.biases for last in lasts])
        return replace(
            first,
            layers=(*first.layers[:-1], Affine(weights, biases, lasts[0].activation)),
            gains=np.concatenate([part.gains for part in parts]),
            shifts=np.concatenate([part.shifts for part in parts]),
        )

    def _has_stem_of(self, other: "Chain") -> bool:
        ours, theirs = self.layers[-1].activation, other.layers[-1].activation
        return (
            not isinstance(self.layers[0], Branching)
            and np.array_equal(self.columns, other.columns)
            and np.array_equal(self.offsets, other.offsets)
            and self.layers[:-1] == other.layers[:-1]
            and (ours.kind, vars(ours)) == (theirs.kind, vars(theirs))
        )

    @property
    def width(self) -> int:
        return len(self.gains)

    @property
    def _is_plain(self) -> bool:
        return bool(self.layers) and bool((self.gains == 1).all()) and not self.shifts.any()

    def picking(self, indices: NDArray[np.int64]) -> "Chain":
        """Of a chain that has no layer yet."""
        arrays = (self.columns, self.offsets, self.gains, self.shifts)
        return Chain(*(array[indices] for array in arrays))  # type: ignore[arg-type]

    def times(self, gains: Any) -> "Chain":
        return replace(self, gains=self.gains * gains, shifts=self.shifts * gains)

    def plus(self, shifts: Any) -> "Chain":
        """An input's first shift becomes its offset: as a bias it would cancel large sums."""
        shifts = self.shifts + shifts
        if self.layers:
            return replace(self, shifts=shifts)
        first = (self.offsets == 0) & (self.gains != 0)
        moved = np.divide(-shifts, self.gains, out=np.zeros(self.width), where=first)
        moved = moved.astype(np.float32).astype(np.float64)
        return replace(self, offsets=self.offsets + moved, shifts=shifts + moved * self.gains)

    def dense(self, weights: Doubles) -> "Chain":
        self._check_room(weights.size)
        layer = Affine(self.gains[:, None] * weights, self.shifts @ weights)
        return replace(self._with((*self.layers, layer)), input_gains=self._input_gains)

    def trees(self, nodes: Nodes, starts: Doubles, readings: int, prepared: Preparation) -> "Chain":
        """Of a chain that has no layer yet. `prepared` gives its exact value from readings."""
        splits, leaves = Splits.of(nodes, self.columns, readings, prepared)
        return Chain.of(np.unique(self.columns).tolist())._with(
            (Branching(leaves, starts, splits=splits),)
        )

    def activated(self, activation: Activation) -> "Chain":
        *earlier, last = (linear := self.linear()).layers
        return linear._with((*earlier, replace(last, activation=activation)))

    def linear(self) -> "Chain":
        """The same value, as the bare sums of a last layer."""
        if not self.layers or self.layers[-1].activation is not IDENTITY:
            self._check_room(self.width**2)
            return self.dense(np.eye(self.width))
        *earlier, last = self.layers
        folded = replace(
            last, weights=last.weights * self.gains, biases=last.biases * self.gains + self.shifts
        )
        return self._with((*earlier, folded))

    def before(self, activation: str) -> "Chain | None":
        """The sums that went into this activation, if it was the last step."""
        if not self._is_plain or self.layers[-1].activation.kind != activation:
            return None
        return self._with((*self.layers[:-1], replace(self.layers[-1], activation=IDENTITY)))

    @property
    def _input_gains(self) -> Doubles:
        return self.gains if self.input_gains is None else self.input_gains

    def _with(self, layers: tuple[Affine, ...]) -> "Chain":
        width = len(layers[-1].biases)
        return replace(self, layers=layers, gains=np.ones(width), shifts=np.zeros(width))

    def _check_room(self, weights: int) -> None:
        total = weights + sum(layer.weights.size for layer in self.layers)
        if total > MOST_PARAMETERS or len(self.layers) >= MOST_STORED_LAYERS:
            raise InputError(
                f"The network passes the limit of {MOST_PARAMETERS:,} weights or "
                f"{MOST_STORED_LAYERS} layers. Train a smaller one."
            )

    def freeze(
        self, task: Task, inputs: Sequence[str], targets: Sequence[str], labels: Sequence[str] = ()
    ) -> Model:
        """The model, with the widest guard under which no sum can overflow."""
        chain = self.linear()
        head = head_for(task, tuple(map(Target, targets)), tuple(labels))
        if isinstance(chain.layers[0], Branching):
            return chain._frozen_trees(inputs, head)
        if len(set(chain.columns.tolist())) < len(chain.columns):
            raise InputError("The network takes one input twice. Export it with each input once.")
        order = np.argsort(chain.columns)
        dense = list(chain.layers)
        dense[0] = replace(dense[0], weights=dense[0].weights[order])
        last: list[Op] = []
        if task == "regress":  # a large mean stays out of the sums, as it does for the inputs
            added_last = dense[-1].biases.astype(np.float32).astype(np.float64)
            dense[-1] = replace(dense[-1], biases=dense[-1].biases - added_last)
            last = [Offset(tuple(added_last.tolist()))]
        layers = [Dense(each.weights, each.biases) for each in dense]  # type: ignore[arg-type]
        numbers: list[NDArray[Any]] = [
            chain.offsets,
            *(part for each in layers for part in (each.weights, each.biases)),
        ]
        if not all(np.isfinite(part).all() for part in numbers):
            raise InputError(
                "The network holds NaN or infinite numbers, or divides by zero. Train it again."
            )
        ops = chained(layers, [each.activation for each in dense[:-1]])
        return of_rows(chain._sensors(inputs, ops), [*ops, *last], head)

    def _frozen_trees(self, names: Sequence[str], head: Head) -> Model:
        trees, *more = self.layers
        assert isinstance(trees, Branching)
        if more:
            raise InputError("The model computes on after its trees. Export the trees alone.")
        if isinstance(head, Classes) and trees.are_votes:
            head = Shares(head.target, head.names)
        op = trees.splits.op(trees.weights, trees.biases, len(self.columns), bool(head.labels))
        ends = np.array([[-1.0], [1.0]]).repeat(len(names), axis=1)
        ends[:, self.columns] = trees.splits.spans(len(self.columns))
        sensors = self._guessed(names, np.array([*ends, ends.mean(axis=0)]), WIDEST_LIMIT)
        return of_rows(sensors, [op], head)

    def _sensors(self, names: Sequence[str], ops: list[Op]) -> tuple[Sensor, ...]:
        offsets, gains = np.zeros(len(names)), np.ones(len(names))
        offsets[self.columns], gains[self.columns] = self.offsets, np.abs(self._input_gains)
        reaches = GUESSED_REACH / np.where(gains > 1e-20, gains, 1)
        limit, needed = WIDEST_LIMIT, (np.abs(offsets) + reaches).max()
        while _can_overflow(ops, limit + np.abs(offsets[np.sort(self.columns)])):
            limit /= 16
            if limit < needed:
                raise InputError("The network's weights are so large that float32 could overflow.")
        return self._guessed(
            names, np.array([offsets - reaches, offsets + reaches, offsets]), limit
        )

    def _guessed(self, names: Sequence[str], guesses: Doubles, limit: float) -> tuple[Sensor, ...]:
        """`guesses` are (3, inputs): the lows, the highs and the offsets."""
        ranges, used = guesses.astype(np.float32).T.tolist(), set(self.columns.tolist())
        return tuple(
            Sensor(
                name,
                "",
                low,
                high,
                offset,
                (-limit, limit),
                used=index in used,
                guessed=True,
                always_guarded=True,
            )
            for index, (name, (low, high, offset)) in enumerate(zip(names, ranges, strict=True))
        )


def _can_overflow(ops: list[Op], largest: Doubles) -> bool:
    try:
        Graph.chain(ops).specs([Spec(largest.shape, "float32", largest)])
    except OverflowRiskError:
        return True
    return False
