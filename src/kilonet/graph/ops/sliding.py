"""The op that lets a network answer at every step of a stream: it remembers the steps before."""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.graph.geometry import check_size
from kilonet.graph.op import Op, Spec, Tensor, require
from kilonet.graph.serial import stored


@dataclass(frozen=True, eq=False)
class Sliding(Op, kind="sliding"):
    """The latest `length` positions of its input, `dilation` apart, and the oldest first.

    Each call brings `positions` new ones. After a reset, it acts as if the first call had always
    been repeated, so a steady signal gives a steady answer from the start.
    """

    positions: int = stored("positions")
    channels: int = stored("channels")
    length: int = stored("length")
    dilation: int = stored("dilation", 1)

    @property
    def reach(self) -> int:
        """How many positions it spans."""
        return (self.length - 1) * self.dilation + 1

    @property
    def memory(self) -> int:
        return (self.reach - 1) // self.positions

    def output(self, x: Spec) -> Spec:
        require(x.size == self.positions * self.channels and self.dilation and self.length)
        require(self.dilation == 1 or self.positions == 1)
        check_size(self.reach, self.channels)
        return replace(x, shape=(self.length, self.channels), largest=None)

    def run(self, x: Tensor) -> Tensor:
        calls = x.reshape(len(x), self.positions, self.channels)
        past = np.repeat(calls[:1], self.memory, axis=0)
        series = np.concatenate([past, calls]).reshape(-1, self.channels)
        latest = (np.arange(len(x)) + self.memory + 1) * self.positions - 1
        return series[latest[:, None] + self.dilation * np.arange(1 - self.length, 1)]
