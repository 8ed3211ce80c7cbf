"""Move values without changing them: padding, slicing, transposing and concatenation."""

from dataclasses import dataclass
from math import prod

import numpy as np

from kilonet.graph.arrays import Integers
from kilonet.graph.fixed_point import ENDS
from kilonet.graph.geometry import check_size
from kilonet.graph.integer import within
from kilonet.graph.op import Cost, Op, Spec, Tensor, require
from kilonet.graph.ops.clip import LARGEST
from kilonet.graph.serial import Signed, stored


@dataclass(frozen=True)
class Walk:
    """Places in a flat tensor: a start, and a step for each of some nested loops."""

    start: int = stored("start")
    steps: tuple[Signed, ...] = stored("steps")

    def places(self, counts: tuple[int, ...]) -> Integers:
        places = np.array([self.start])
        for count, step in zip(counts, self.steps, strict=True):
            places = (places[:, None] + step * np.arange(count)).ravel()
        return places

    def stays_within(self, counts: tuple[int, ...], size: int) -> bool:
        spans = [step * (count - 1) for count, step in zip(counts, self.steps, strict=False)]
        least, most = (self.start + sum(pick(span, 0) for span in spans) for pick in (min, max))
        return len(counts) == len(self.steps) and least >= 0 and most < size


@dataclass(frozen=True)
class Piece:
    counts: tuple[int, ...] = stored("counts")  # the turns of each loop
    source: Walk = stored("source")
    target: Walk = stored("target")
    input: int = stored("input", 0)


@dataclass(frozen=True, eq=False)
class Rearrange(Op, kind="rearrange"):
    shape: tuple[int, ...] = stored("shape")
    pieces: tuple[Piece, ...] = stored("pieces")
    fill: float = stored("fill", 0.0)  # of the places that no piece reaches

    @property
    def has_gaps(self) -> bool:
        return sum(prod(piece.counts) for piece in self.pieces) < prod(self.shape)

    def output(self, *inputs: Spec) -> Spec:
        dtype = inputs[0].dtype
        check_size(*self.shape)
        require(all(each.dtype == dtype for each in inputs) and self.pieces)
        require(within(self.fill, *ENDS[dtype]) if dtype in ENDS else abs(self.fill) <= LARGEST)
        require(sum(prod(piece.counts) for piece in self.pieces) <= prod(self.shape))
        written = np.zeros(prod(self.shape), bool)
        for piece in self.pieces:
            check_size(*piece.counts)
            require(piece.input < len(inputs))
            require(piece.source.stays_within(piece.counts, inputs[piece.input].size))
            require(piece.target.stays_within(piece.counts, written.size))
            written[piece.target.places(piece.counts)] = True
        require(written.sum() == sum(prod(piece.counts) for piece in self.pieces))
        return Spec(self.shape, dtype)

    def run(self, *inputs: Tensor) -> Tensor:
        y = np.full((len(inputs[0]), prod(self.shape)), self.fill, inputs[0].dtype)
        for piece in self.pieces:
            x = inputs[piece.input].reshape(len(y), -1)
            y[:, piece.target.places(piece.counts)] = x[:, piece.source.places(piece.counts)]
        return y

    def cost(self, x: Spec) -> Cost:
        return Cost(prod(self.shape))
