"""A filter for each channel, which reads that channel alone.

Its taps are `dilation` steps apart. If that doubles from layer to layer, a few short filters see
far.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from kilonet.graph.arrays import Doubles, Integers
from kilonet.graph.geometry import Axis, Geometry
from kilonet.graph.ops.conv import Depthwise
from kilonet.learn.freezer import Draft, Freezer, inverse
from kilonet.learn.initial import Rule
from kilonet.learn.layers.causal import padded_places, read, read_backward
from kilonet.learn.layers.convolution import FILTER_TILE
from kilonet.learn.layers.layer import TrainableLayer

WIDEST = 7  # the C keeps each tap's gradient in a register


def depthwise_draft(along: Axis, weights: Doubles) -> Draft:
    """`weights` is (taps, channels)."""

    def op(geometry: Geometry, weights: Doubles, *rest: object) -> Depthwise:
        return Depthwise(geometry, weights[None, :, :, None], *rest)  # type: ignore[arg-type]

    return Draft(partial(op, Geometry(Axis.each(1), along)), weights, np.zeros(weights.shape[1]))


@dataclass(frozen=True, eq=False)
class DepthwiseLayer(TrainableLayer):
    """It has no biases, since those of the next layer can stand in for them."""

    width: int
    dilation: int = 1
    # For a stream: it reads no later step, and pads as CausalLayer does. Otherwise it is centred on
    # its step, and reads zeros past both ends.
    repeats: bool = True

    kernel = "depthwise"
    kernel_settings = ("width", "dilation", "repeats", "after")
    spares_output = True

    def __post_init__(self) -> None:
        assert self.shape[1] % FILTER_TILE == 0 and self.width <= WIDEST

    @property
    def weight_count(self) -> int:
        return self.width * self.shape[1]

    @property
    def parameter_count(self) -> int:
        return self.weight_count

    @property
    def multiplications(self) -> int:
        return self.weight_count * self.shape[0]

    @property
    def after(self) -> int:
        """How many later steps it reads."""
        return 0 if self.repeats else self.width // 2 * self.dilation

    @property
    def _places(self) -> Integers:
        taps = self.after + self.dilation * np.arange(1 - self.width, 1)
        places = np.arange(self.shape[0])[:, None] + taps
        return padded_places(np.where(places < self.shape[0], places, -1), 1, self.repeats)

    def initialize(self, parameters: Doubles, rule: Rule, rng: np.random.Generator) -> None:
        parameters[:] = rule(rng, self.width, self.shape[1]).ravel()

    def forward(self, parameters: Doubles, x: Doubles) -> Doubles:
        return np.asarray((read(x, self._places) * parameters.reshape(self.width, -1)).sum(axis=2))

    def backward(self, parameters: Doubles, x: Doubles, y: Doubles, error: Doubles) -> Doubles:
        by_tap = error[:, :, None] * parameters.reshape(self.width, -1)
        return read_backward(by_tap, self._places, self.shape[0])

    def gradient(self, parameters: Doubles, x: Doubles, error: Doubles) -> Doubles:
        return np.ravel((read(x, self._places) * error[:, :, None]).sum(axis=(0, 1)))

    def freeze(self, parameters: Doubles, freezer: Freezer) -> None:
        """Each filter gets a length of 1, so that int8 resolves all their outputs about as well."""
        steps, before = self.shape[0], (self.width - 1) * self.dilation - self.after
        weights = parameters.reshape(self.width, -1) * freezer.scales
        lengths = np.linalg.norm(weights, axis=0)
        along = Axis(steps, steps, self.width, 1, self.dilation, before)
        freezer.hold(depthwise_draft(along, weights * inverse(lengths)))
        freezer.tensor()
        freezer.scales = lengths

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [cls((9, 4), 3, 2), cls((5, 4), 5, 2), cls((8, 4), WIDEST, 2, repeats=False)]
