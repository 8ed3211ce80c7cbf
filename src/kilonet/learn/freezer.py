"""From trained layers to the nodes of a graph. Each layer adds its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.graph import Graph, GraphBuilder
from kilonet.graph.op import Op, Tensor
from kilonet.graph.ops.clip import LARGEST, NO_ENDS, Ends

Peaks = Mapping[object, Floats]  # by layer: each channel's largest output in training, or 0
LEAST_PEAK = 1e-6  # a channel is never raised by more than its inverse


@dataclass(frozen=True)
class Draft:
    """Filters that are still in float64, so that the next layers can fold into them."""

    op: Callable[..., Op]  # of the weights, the biases and the ends
    weights: Doubles  # (..., output channels)
    biases: Doubles
    ends: Ends = NO_ENDS
    can_fold: bool = False  # it has no stride, padding or bias, so the next filters can do its job


def inverse(scales: Tensor) -> Tensor:
    """A channel that was always 0 stays 0."""
    return np.where(scales > 0, 1 / np.maximum(scales, LEAST_PEAK), 0)


class Freezer:
    """A graph so far. Its last tensor, times `scales`, is what the last layer gave in training."""

    def __init__(self, scales: Tensor, peaks: Peaks | None = None) -> None:
        self.scales, self.peaks = scales, peaks or {}
        self.draft: Draft | None = None
        self._builder = GraphBuilder()
        (self._tensor,) = self._builder.inputs

    def tensor(self) -> str:
        """The name of the last tensor. Nothing can fold into its node after this."""
        if draft := self.draft:
            self.draft = None
            self.add(draft.op(draft.weights, draft.biases, draft.ends))
        return self._tensor

    def add(self, op: Op, *earlier: str) -> None:
        """A node that reads the last tensor, and any `earlier` ones."""
        self._tensor = self._builder.add(op, self.tensor(), *earlier)

    def absorbed(self, weights: Doubles) -> Doubles:
        """Weights of the shape (..., input channels, outputs) that make up for `scales`."""
        return weights * self.scales[:, None]

    def hold(self, draft: Draft) -> None:
        """Like `add`, for filters whose weights have absorbed the scales."""
        self.tensor()
        self.draft, self.scales = draft, np.ones(len(draft.biases))

    def rectify(self, peaks: Floats) -> None:
        """Fold a ReLU into the draft.

        ReLU and pooling let any factor through. So each filter is divided by its largest output,
        which the next weights make up for, and int8 then resolves all of them equally well.
        """
        assert self.draft
        shares = inverse(peaks)
        weights, biases = self.draft.weights * shares, self.draft.biases * shares
        self.draft = replace(self.draft, weights=weights, biases=biases, ends=(0.0, LARGEST))
        self.scales = peaks
        self.tensor()

    def graph(self) -> Graph:
        return self._builder.graph(self.tensor())
