"""Refuse a row in which certain values lie outside their ranges. The values pass on unchanged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kilonet.graph.arrays import Mask
from kilonet.graph.integer import INT32_MAX, round_range
from kilonet.graph.op import Op, Spec, Tensor, require
from kilonet.graph.sensor import Quantity
from kilonet.graph.serial import stored

LARGEST_END = 0.99 * INT32_MAX  # leaves room for the rounding of a float32 product


@dataclass(frozen=True, eq=False)
class Guard(Op, kind="guard"):
    positions: tuple[int, ...] = stored("positions")
    ends: tuple[tuple[float, float], ...] = stored("ends")  # the least and the most that pass

    refuses = True
    passes_on = True

    @classmethod
    def of(cls, quantities: Sequence[Quantity], positions: Iterable[int]) -> "Guard":
        positions = tuple(positions)
        return cls(positions, tuple(quantities[at].exact_ends for at in positions))

    def output(self, x: Spec) -> Spec:
        require(len(x.shape) == 1 and self.positions and max(self.positions) < len(x.quantities))
        if x.dtype == "float32":
            require(self.ends == self.of(x.quantities, self.positions).ends)
        return x

    def accepts(self, x: Tensor) -> Mask:
        values, (lows, highs) = x[:, self.positions], np.array(self.ends).T
        return np.asarray(((values >= lows) & (values <= highs)).all(axis=1))

    def run(self, x: Tensor) -> Tensor:
        return x

    def for_integers(self, x: Spec) -> Op:
        ends = []
        for at in self.positions:
            quantity, scale = x.quantities[at], x.scales[at]
            require(max(map(abs, quantity.accepted)) * scale < LARGEST_END)
            ends.append(round_range(quantity.accepted, scale, bool(quantity.limit)))
        return replace(self, ends=tuple(ends))
