"""What every trainable layer offers.

A layer holds only its sizes. Its `parameters` are a flat part of the network's one array. `x` is
what it reads and `y` what it gives, each with the rows first and the channels last. The `error` of
a value is the derivative of the loss with respect to that value.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.learn.freezer import Freezer
from kilonet.learn.initial import Rule


@dataclass(frozen=True, eq=False)
class TrainableLayer(ABC):
    shape: tuple[int, ...]  # of one row of x: (steps, channels), or (channels,)

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.shape

    @property
    def weight_count(self) -> int:
        """The weights come first among its parameters. Only they are penalised."""
        return 0

    @property
    def parameter_count(self) -> int:
        return 0

    @property
    def multiplications(self) -> int:
        """For one row."""
        return 0

    def initialize(self, parameters: Doubles, rule: Rule, rng: np.random.Generator) -> None:  # noqa: B027
        """Set those of its parameters that do not start at zero."""

    @abstractmethod
    def forward(self, parameters: Doubles, x: Doubles) -> Doubles:
        """y"""

    @abstractmethod
    def backward(self, parameters: Doubles, x: Doubles, y: Doubles, error: Doubles) -> Doubles:
        """The error of x, from that of y."""

    def gradient(self, parameters: Doubles, x: Doubles, error: Doubles) -> Doubles:
        """The error of its parameters, from that of y, summed over the rows."""
        return np.zeros(0)

    def track(self, parameters: Doubles, x: Doubles) -> None:  # noqa: B027
        """Bring any running averages among its parameters up to date with a batch."""

    @abstractmethod
    def freeze(self, parameters: Doubles, freezer: Freezer) -> None:
        """Add the ops that do its job in a model."""

    @classmethod
    @abstractmethod
    def examples(cls) -> Sequence[Self]:
        """Small ones, on which the tests check its gradients, its C and its ops.

        Each reads 4 channels of some steps, or a row of 8 values.
        """

    # The rest is for the compiled trainer. kernel/conv_layer.h describes its side.

    kernel: ClassVar[str] = ""  # NAME, if kernel/layer_NAME.c has its C
    kernel_settings: ClassVar[tuple[str, ...]] = ()  # the integer attributes that its C reads
    elementwise: ClassVar[bool] = False  # its C may write y over x
    spares_output: ClassVar[bool] = False  # its C does not read y on the way back
    whole_batch: ClassVar[bool] = False  # a row's y depends on the other rows of its batch

    @property
    def margin(self) -> int:
        """How many steps its C may read before and after x. They hold zeros."""
        return 0

    def unrolled(self) -> Sequence["TrainableLayer"]:
        """What the C runs for it. A block of layers gives those, in the order of its parameters."""
        return [self]


@dataclass(frozen=True, eq=False)
class WeightedLayer(TrainableLayer):
    """Its parameters are a matrix of weights, and then a bias for each column."""

    spares_output = True

    @property
    @abstractmethod
    def matrix(self) -> tuple[int, int]:
        """The weights of each output channel, and the number of those channels."""

    @property
    def weight_count(self) -> int:
        return self.matrix[0] * self.matrix[1]

    @property
    def parameter_count(self) -> int:
        return self.weight_count + self.matrix[1]

    @property
    def multiplications(self) -> int:
        return self.matrix[0] * int(np.prod(self.output_shape))

    def unpack(self, parameters: Doubles) -> tuple[Doubles, Doubles]:
        """Views of the weights and of the biases."""
        return parameters[: self.weight_count].reshape(self.matrix), parameters[self.weight_count :]

    def initialize(self, parameters: Doubles, rule: Rule, rng: np.random.Generator) -> None:
        self.unpack(parameters)[0][:] = rule(rng, *self.matrix)
