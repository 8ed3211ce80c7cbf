"""Fold scalers, batch norms and other affine steps into the layers beside them, in float64.

A `Chain` does so for a dense network, whose numbers are rounded only once, at its end.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.errors import InputError
from kilonet.graph.arrays import Doubles
from kilonet.graph.op import Activation, Op
from kilonet.graph.ops import ACTIVATIONS
from kilonet.graph.ops.arithmetic import Operation
from kilonet.graph.ops.clip import NO_ENDS
from kilonet.graph.ops.conv import Conv
from kilonet.graph.ops.dense import MOST_PARAMETERS
from kilonet.results.model_file import MOST_STORED_LAYERS

IDENTITY = ACTIVATIONS["identity"]


@dataclass(frozen=True, eq=False)
class Affine:
    """A layer in float64, and the activation after it."""

    weights: Doubles  # (inputs, outputs)
    biases: Doubles
    activation: Activation = IDENTITY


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
            type(self.layers[0]) is Affine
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
        return replace(self.with_layers((*self.layers, layer)), input_gains=self.first_gains)

    def activated(self, activation: Activation) -> "Chain":
        *earlier, last = (linear := self.linear()).layers
        return linear.with_layers((*earlier, replace(last, activation=activation)))

    def linear(self) -> "Chain":
        """The same value, as the bare sums of a last layer."""
        if not self.layers or self.layers[-1].activation is not IDENTITY:
            self._check_room(self.width**2)
            return self.dense(np.eye(self.width))
        *earlier, last = self.layers
        folded = replace(
            last, weights=last.weights * self.gains, biases=last.biases * self.gains + self.shifts
        )
        return self.with_layers((*earlier, folded))

    def before(self, activation: str) -> "Chain | None":
        """The sums that went into this activation, if it was the last step."""
        if not self._is_plain or self.layers[-1].activation.kind != activation:
            return None
        return self.with_layers((*self.layers[:-1], replace(self.layers[-1], activation=IDENTITY)))

    @property
    def first_gains(self) -> Doubles:
        """What each input is multiplied by, before the first layer."""
        return self.gains if self.input_gains is None else self.input_gains

    def with_layers(self, layers: tuple[Affine, ...]) -> "Chain":
        width = len(layers[-1].biases)
        return replace(self, layers=layers, gains=np.ones(width), shifts=np.zeros(width))

    def _check_room(self, weights: int) -> None:
        total = weights + sum(layer.weights.size for layer in self.layers)
        if total > MOST_PARAMETERS or len(self.layers) >= MOST_STORED_LAYERS:
            raise InputError(
                f"The network passes the limit of {MOST_PARAMETERS:,} weights or "
                f"{MOST_STORED_LAYERS} layers. Train a smaller one."
            )


def fold_into_conv(op: Op | None, operation: Operation, values: NDArray[Any]) -> Conv | None:
    """The layer that also applies `values` to its outputs, if there is one for each channel."""
    if not isinstance(op, Conv) or op.ends != NO_ENDS or values.size % op.outputs:
        return None
    table = values.reshape(-1, op.outputs).astype(np.float64)
    if (table != table[0]).any():
        return None
    signs = {"add": (1, 1), "subtract": (1, -1), "subtract-from": (-1, 1)}
    gains, sign = (table[0], 0) if operation == "multiply" else signs[operation]
    weights = (op.weights.reshape(-1, op.outputs) * gains).reshape(op.weights.shape)
    return replace(op, weights=weights, biases=op.biases * gains + sign * table[0])
