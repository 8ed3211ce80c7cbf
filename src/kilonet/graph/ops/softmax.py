"""Softmax along the last axis."""

from dataclasses import dataclass

import numpy as np

from kilonet.errors import InputError
from kilonet.graph import routines
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.fixed_point import (
    INT8_ENDS,
    QuantParams,
    high_product,
    rounding_shift,
    saturating_shift,
    twice_inverse,
)
from kilonet.graph.integer import INT32_MAX, freeze_integers, within
from kilonet.graph.op import Op, Spec, Tensor, require
from kilonet.graph.serial import stored

PROBABILITIES = QuantParams(1 / 256, -128)
SUM_BITS = 12  # above the point, in the sum of the exponentials


@dataclass(frozen=True, eq=False)
class Softmax(Op, kind="softmax"):
    width: int = stored("width")

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32" and self.width and x.size % self.width == 0)
        return Spec(x.shape, x.dtype)

    def run(self, x: Floats) -> Floats:
        return routines.softmax(x.reshape(-1, self.width)).reshape(x.shape)


@dataclass(frozen=True, eq=False)
class IntegerSoftmax(Op, kind="integer-softmax"):
    width: int = stored("width")
    # With 31 fraction bits, by how far an input lies under the largest. The rest are 0.
    exponentials: Integers = stored("exponentials")

    def __post_init__(self) -> None:
        freeze_integers(self, "exponentials")

    def output(self, x: Spec) -> Spec:
        table = self.exponentials
        require(x.dtype == "int8" and self.width and x.size % self.width == 0)
        require(table.ndim == 1 and 0 < len(table) <= 256 and table[0] == INT32_MAX)
        require(within(table, 0, INT32_MAX))
        if self.width >= 1 << SUM_BITS:
            raise InputError(f"An int8 softmax takes under {1 << SUM_BITS:,} classes.")
        return Spec(x.shape, x.dtype)

    def run(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, self.width).astype(np.int64)
        e = np.pad(self.exponentials, (0, 256))[rows.max(axis=1, keepdims=True) - rows]
        total = rounding_shift(e, SUM_BITS).sum(axis=1, keepdims=True)
        headroom = 32 - np.frexp(total)[1].astype(np.int64)
        share = saturating_shift(twice_inverse((total << headroom) - (1 << 31)), 1)
        steps = rounding_shift(high_product(share, e), SUM_BITS - headroom + 31 - 8)
        return (
            np.clip(steps + PROBABILITIES.zero_point, *INT8_ENDS).astype(np.int8).reshape(x.shape)
        )
