"""The graph's nodes as steps on a row of readings, in float64, and what they fold into.

Every such tensor, flattened, is one row's values after another's. A change of shape keeps that.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Literal

import numpy as np
import onnx

from kilonet.errors import UnsupportedError
from kilonet.graph.arrays import Doubles
from kilonet.graph.ops.arithmetic import Shape
from kilonet.importers.onnx.file import RowInputs
from kilonet.passes.fold_affine import Chain


@dataclass(frozen=True)
class Decision:
    """Something that follows from a classifier's logits.

    Scores are the logits themselves, or -s and s for a single one. Shares are their sigmoids,
    divided by the sum: one-vs-rest's probabilities, which no softmax gives.
    """

    logits: Chain
    kind: Literal[
        "probabilities", "log probabilities", "scores", "sigmoids", "shares", "index", "label"
    ]
    labels: tuple[str, ...] = ()
    by_sigmoids: bool = False  # a class is chosen after a sigmoid for each, and those can tie


Folded = Chain | Decision
Rule = Callable[["Row"], Folded | tuple[Folded, ...]]  # it gives a value for each output


@dataclass(frozen=True)
class Row:
    """What a node's rule works on."""

    node: onnx.NodeProto
    shape: Shape  # of its first result
    values: list[Folded | None]  # for each input; None for a constant
    readings: RowInputs

    def value(self, index: int = 0) -> Folded:
        value = self.values[index]
        if value is None or sum(each is not None for each in self.values) > 1:
            raise UnsupportedError("joins two branches, or has weights that depend on the readings")
        return value

    def chain(self, index: int = 0) -> Chain:
        if not isinstance(value := self.value(index), Chain):
            raise UnsupportedError("computes on after a Softmax or ArgMax")
        return value

    def per_value(self, constant: Any, width: int) -> Doubles:
        """A constant that is broadcast over the result, as one number for each of a row's."""
        if prod(self.shape) != self.readings.rows * width:
            raise UnsupportedError("repeats its input by broadcasting")
        table = np.broadcast_to(constant, self.shape).reshape(-1, width)
        if not np.array_equal(table[1:], table[:-1], equal_nan=True):
            raise UnsupportedError("treats the rows of a batch differently")
        return table[0].astype(np.float64)

    def check_axes(self, shape: Shape, axes: Sequence[int], width: int) -> None:
        """Together they must hold the values of one row."""
        is_batch = self.readings.has_batch and range(len(shape))[axes[0]] == 0
        if is_batch or not prod(shape[axis] for axis in axes) == prod(shape[axes[0] :]) == width:
            raise UnsupportedError("works along another axis than a row's values")


class Folding:
    """The value of each tensor that depends on the readings, as far as the nodes fold."""

    def __init__(self, readings: RowInputs) -> None:
        self.readings = readings
        self.values: dict[str, Folded] = {p.name: Chain.of(p.columns) for p in readings.ports}
        self.obstacle = ""  # the node at which it stopped, and why

    def add(self, title: str, node: onnx.NodeProto, shape: Shape, rule: Rule) -> None:
        if self.obstacle:
            return
        try:
            made = rule(Row(node, shape, list(map(self.values.get, node.input)), self.readings))
        except UnsupportedError as reason:
            self.obstacle = f"The node {title} {reason}"
        else:
            results = made if isinstance(made, tuple) else (made,)
            self.values.update(zip(node.output, results, strict=False))
