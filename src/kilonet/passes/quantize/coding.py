"""int8 with a scale for each channel, which the weights around a tensor make up for.

Tensors that are added share their coding, so a residual connection is a plain saturating sum.
"""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.graph.fixed_point import INT8_ENDS, QuantParams
from kilonet.graph.op import Op
from kilonet.graph.ops.arithmetic import Arithmetic
from kilonet.graph.ops.conv import Conv
from kilonet.passes.quantize import requantizers

LOWEST, HIGHEST = INT8_ENDS
STEPS = HIGHEST - LOWEST
LEAST_SPAN = 1e-12
FINEST_WEIGHT = 2.0**-14  # in steps of the output, so that a bias leaves the sums in 24 bits


@dataclass(frozen=True, eq=False)
class Coding:
    """A real value is scale * (integer - zero point) + offset, by channel."""

    scales: Doubles
    offsets: Doubles
    zero_point: int

    @property
    def steps(self) -> QuantParams:
        return QuantParams(1.0, self.zero_point)

    def weights_of(self, op: Conv) -> Doubles:
        """(products, outputs): those of a layer that reads it, for one step of each input."""
        return (op.weights * _by_input(self.scales, op)).reshape(-1, op.outputs)

    def in_steps(self, values: Doubles, op: Conv) -> Doubles:
        """A real value for each channel, as that layer reads it."""
        offsets, scales = (_by_input(each, op) for each in (self.offsets, self.scales))
        return ((_by_input(values, op) - offsets) / scales)[:, 0]


def restated(op: Conv, x: Coding, y: Coding) -> Conv:
    """The layer from steps of its input to steps of its output."""
    biases = op.biases + (op.weights * _by_input(x.offsets, op)).reshape(-1, op.outputs).sum(axis=0)
    weights = np.asarray(x.weights_of(op) / y.scales, np.float32).reshape(op.weights.shape)
    return replace(op, weights=weights, biases=(biases - y.offsets) / y.scales)


def saturating_sum(op: Arithmetic, coding: Coding) -> Op:
    steps = coding.steps
    return requantizers.arithmetic("add", op.shapes, (), (steps, steps), steps, op.ends)


def _by_input(values: Doubles, op: Conv) -> Doubles:
    return np.resize(values, op.inputs)[:, None]  # a flat input repeats its channels
