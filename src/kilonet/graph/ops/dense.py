"""A dense layer: each output is its bias plus a weighted sum of all the inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.integer import INT32_MAX, freeze_integers, within
from kilonet.graph.op import Cost, Layer, Op, OverflowRiskError, Spec, require
from kilonet.graph.ops.centre import Centre
from kilonet.graph.ops.guard import Guard
from kilonet.graph.sensor import Quantity
from kilonet.graph.serial import stored

# Twice the smallest normal number: a kernel may halve a weight and still lose no bit.
SMALLEST_WEIGHT = 2.0**-125
# Sums stay well inside float32, so that a kernel may double one and softmax may subtract two.
LARGEST_SUM = 2.0**125
MOST_PARAMETERS = 2_000_000  # of a dense network, whether it is trained or imported


def freeze_numbers(values: ArrayLike) -> Floats:
    """Round to float32. Whatever is nearly subnormal, and -0, becomes +0.

    A sum that does not start at -0 never becomes -0, so adding a zero product never changes it.
    That lets a kernel skip the inputs that ReLU made zero.
    """
    with np.errstate(over="ignore", under="ignore"):
        rounded = np.asarray(values).astype(np.float32, order="C")
    rounded[np.abs(rounded) < SMALLEST_WEIGHT] = 0
    rounded.flags.writeable = False
    return rounded


class _Matrix:
    weights: np.ndarray  # (inputs, outputs)
    biases: np.ndarray  # (outputs,)

    @property
    def inputs(self) -> int:
        return int(self.weights.shape[0])

    @property
    def outputs(self) -> int:
        return int(self.weights.shape[1])

    def _sums(self, x: Spec) -> np.ndarray:
        """A bound on every partial sum, in any order."""
        require(self.biases.ndim == 1 and self.biases.size and x.largest is not None)
        require(self.weights.shape == (*x.shape, *self.biases.shape) and self.weights.ndim == 2)
        with np.errstate(all="ignore"):
            return x.largest @ np.abs(self.weights).astype(np.float64) + np.abs(self.biases)

    def _cost(self, bits: int) -> Cost:
        size = self.weights.size
        return Cost(size, size, int(np.count_nonzero(self.weights)) * bits // 8)


@dataclass(frozen=True, eq=False)
class Dense(_Matrix, Layer, kind="dense"):
    weights: Floats = stored("weights")
    biases: Floats = stored("biases")

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", freeze_numbers(self.weights))
        object.__setattr__(self, "biases", freeze_numbers(self.biases))

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32")
        if not ((largest := self._sums(x)) < LARGEST_SUM).all():
            raise OverflowRiskError
        return Spec((self.outputs,), "float32", largest)

    def run(self, x: Floats) -> Floats:
        """Start at the bias, then add each input's product in turn, rounding every time."""
        sums = np.repeat(self.biases[:, None], len(x), axis=1)  # (outputs, rows)
        for weights, values in zip(self.weights, np.ascontiguousarray(x.T), strict=True):
            sums += weights[:, None] * values
        return sums.T

    def cost(self, x: Spec) -> Cost:
        return self._cost(32)

    def range_check(self, quantities: Sequence[Quantity]) -> list[Op]:
        limited = [at for at, each in enumerate(quantities) if each.limit_narrows]
        return [*([Guard.of(quantities, limited)] if limited else []), Centre.of(quantities)]

    def plus(self, shifts: Doubles) -> Self:
        return replace(self, biases=freeze_numbers(self.biases + shifts))

    def recentred(self, moves: Doubles) -> Self:
        return self.plus(moves @ self.weights)


@dataclass(frozen=True, eq=False)
class IntegerDense(_Matrix, Op, kind="integer-dense"):
    """Sums in 32 bits. A neuron's scale is in its weights, and the next layer's undo it."""

    weights: Integers = stored("weights")
    biases: Integers = stored("biases")
    bits: int = stored("bits", 8)  # of a weight: 8, or 16 where 8 lost too much

    def __post_init__(self) -> None:
        freeze_integers(self, "weights", "biases")

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "int16" and self.bits in (8, 16))
        require(within(largest := self._sums(x), 0, INT32_MAX))
        require(within(np.abs(self.weights), 0, 2 ** (self.bits - 1) - 1))
        return Spec((self.outputs,), "int32", largest)

    def run(self, x: Integers) -> Integers:
        # Exact, since no sum comes near 2^53, and far quicker than numpy's integer product.
        products = x.astype(np.float64) @ self.weights.astype(np.float64)
        return products.astype(np.int64) + self.biases

    def cost(self, x: Spec) -> Cost:
        return self._cost(self.bits)
