"""A dense layer: y = x @ weights + biases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.graph.ops.dense import Dense, freeze_numbers
from kilonet.learn.freezer import Freezer
from kilonet.learn.initial import Rule
from kilonet.learn.layers.layer import WeightedLayer


@dataclass(frozen=True, eq=False)
class DenseLayer(WeightedLayer):
    outputs: int
    initial_gain: float = 1.0  # on the weights that it starts with

    kernel = "dense"

    @property
    def output_shape(self) -> tuple[int, ...]:
        return (self.outputs,)

    @property
    def matrix(self) -> tuple[int, int]:
        return self.shape[0], self.outputs

    def initialize(self, parameters: Doubles, rule: Rule, rng: np.random.Generator) -> None:
        super().initialize(parameters, rule, rng)
        parameters[: self.weight_count] *= self.initial_gain

    def forward(self, parameters: Doubles, x: Doubles) -> Doubles:
        weights, biases = self.unpack(parameters)
        return x @ weights + biases

    def backward(self, parameters: Doubles, x: Doubles, y: Doubles, error: Doubles) -> Doubles:
        """The error returns along the same weights."""
        weights, _ = self.unpack(parameters)
        return error @ weights.T

    def gradient(self, parameters: Doubles, x: Doubles, error: Doubles) -> Doubles:
        """A weight is to blame by its input times the error of the sum that it feeds."""
        return np.append(x.T @ error, error.sum(axis=0))

    def freeze(self, parameters: Doubles, freezer: Freezer) -> None:
        weights, biases = self.unpack(parameters)
        freezer.add(Dense(freeze_numbers(freezer.absorbed(weights)), freeze_numbers(biases)))
        freezer.scales = np.ones(self.outputs)

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [cls((8,), 3)]
