"""A residual block: y = x + branch(x).

The branch only has to learn a correction, and the error reaches early layers undiminished.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.graph.ops.arithmetic import Arithmetic
from kilonet.learn.freezer import Freezer
from kilonet.learn.initial import Rule
from kilonet.learn.layers.activation import ActivationLayer
from kilonet.learn.layers.batch_norm import BatchNormLayer
from kilonet.learn.layers.causal import PointwiseLayer
from kilonet.learn.layers.depthwise import DepthwiseLayer
from kilonet.learn.layers.layer import TrainableLayer
from kilonet.learn.network import backward_pass, forward_pass, track_pass, with_parameters


@dataclass(frozen=True, eq=False)
class ResidualBlock(TrainableLayer):
    branch: tuple[TrainableLayer, ...]  # it ends with filters, perhaps normalised, and a ReLU

    @classmethod
    def separable(
        cls, shape: tuple[int, ...], width: int, dilation: int, repeats: bool = True
    ) -> Self:
        """One layer filters along time, and the next mixes the channels."""
        along_time = DepthwiseLayer(shape, width, dilation, repeats)
        mixing = PointwiseLayer(shape, shape[1])
        return cls(shape, (along_time, mixing, BatchNormLayer(shape), ActivationLayer(shape)))

    @property
    def parameter_count(self) -> int:
        return sum(layer.parameter_count for layer in self.branch)

    @property
    def multiplications(self) -> int:
        return sum(layer.multiplications for layer in self.branch)

    def initialize(self, parameters: Doubles, rule: Rule, rng: np.random.Generator) -> None:
        for layer, own in with_parameters(self.branch, parameters):
            layer.initialize(own, rule, rng)

    def _values(self, parameters: Doubles, x: Doubles) -> list[Doubles]:
        return [x, *forward_pass(self.branch, parameters, x)]

    def forward(self, parameters: Doubles, x: Doubles) -> Doubles:
        return x + self._values(parameters, x)[-1]

    def backward(self, parameters: Doubles, x: Doubles, y: Doubles, error: Doubles) -> Doubles:
        """The error returns both ways."""
        return error + backward_pass(self.branch, parameters, self._values(parameters, x), error)[1]

    def gradient(self, parameters: Doubles, x: Doubles, error: Doubles) -> Doubles:
        return backward_pass(self.branch, parameters, self._values(parameters, x), error)[0]

    def track(self, parameters: Doubles, x: Doubles) -> None:
        track_pass(self.branch, parameters, x)

    def freeze(self, parameters: Doubles, freezer: Freezer) -> None:
        """The branch must end at the scales of x. A channel that is always 0 may have any."""
        skipped, scales = freezer.tensor(), np.where(freezer.scales > 0, freezer.scales, 1)
        for layer, own in with_parameters(self.branch[:-1], parameters):
            layer.freeze(own, freezer)
        freezer.rectify(scales)
        freezer.add(Arithmetic("add", (self.shape, self.shape), ()), skipped)

    def unrolled(self) -> Sequence[TrainableLayer]:
        length = len(self.branch)
        return [_Fork(self.shape, length=length), *self.branch, _Join(self.shape, length=length)]

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [cls.separable((7, 4), 3, 2), cls.separable((6, 4), 3, 1, repeats=False)]


@dataclass(frozen=True, eq=False)
class _Fork(ActivationLayer):
    """It passes x on. Its C also adds the error of the whole block to that of the branch."""

    name: str = "identity"
    length: int = 0  # of the branch

    kernel = "fork"
    kernel_settings = ("length",)


@dataclass(frozen=True, eq=False)
class _Join(_Fork):
    """Its C adds what the fork gave."""

    kernel = "join"
    elementwise = False
    spares_output = True
