"""A hidden layer in integers. Its activation's rule decides the scale of its sums."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, singledispatch
from math import ceil, log2

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.graph.integer import INT32_MAX, TOP, IntegerActivation
from kilonet.graph.op import Activation, Op
from kilonet.graph.ops.dense import Dense
from kilonet.graph.ops.identity import Identity, IntegerIdentity
from kilonet.graph.ops.leaky_relu import IntegerLeakyRelu, LeakyRelu
from kilonet.graph.ops.relu import IntegerRelu, Relu
from kilonet.graph.ops.sigmoid import Sigmoid
from kilonet.graph.ops.step import IntegerStep, Step
from kilonet.graph.ops.tanh import IntegerTanh, Tanh
from kilonet.passes.quantize.dense import LayerInput, finest_scales, multipliers_for, round_layer

HEADROOM = 8  # activations saturate at this many times the largest that the rows gave
MATTERS = 0.1  # a neuron matters if it moves the next layer by this share of the strongest's effect
MOST_SHIFT = 24


@dataclass(frozen=True)
class Hidden:
    layer: Dense
    activation: Activation
    following: Dense
    x: LayerInput
    bits: int

    @cached_property
    def floats(self) -> Doubles:
        """(rows, neurons): the float network's activations."""
        return self.activation.value(self.x.floats @ self.layer.weights + self.layer.biases)

    @cached_property
    def finest(self) -> Doubles:
        return finest_scales(self.layer, self.x, self.bits)


@dataclass(frozen=True)
class Choice:
    """What a rule decides."""

    op: IntegerActivation
    scales: Doubles  # (neurons,) integer steps to a unit of the sums
    steps: Doubles | float  # the float activation is about its integer * steps + zero
    zero: float = 0
    added: int = 0  # to the biases


def quantize_hidden(hidden: Hidden) -> tuple[list[Op], LayerInput]:
    """The layer and its activation, and what the next layer receives."""
    choice, each = rule(hidden.activation, hidden), np.ones(hidden.layer.outputs)
    layer = round_layer(hidden.layer, hidden.x, choice.scales, hidden.bits)
    layer = replace(layer, biases=layer.biases + choice.added)
    activation = choice.op
    integers = activation.run(layer.run(hidden.x.integers))
    passed = LayerInput(
        hidden.floats, integers, each * choice.steps, each * choice.zero, np.full(len(each), TOP)
    )
    return [layer, activation], passed


@singledispatch
def rule(activation: Activation, hidden: Hidden) -> Choice:
    raise NotImplementedError(f"{activation.kind} has no integer form")


@rule.register
def _relu(activation: Relu, hidden: Hidden) -> Choice:
    return _by_shift(IntegerRelu, hidden)


@rule.register
def _leaky_relu(activation: LeakyRelu, hidden: Hidden) -> Choice:
    multiplier = min(round(activation.alpha * 2**31), INT32_MAX)
    return _by_shift(lambda shift: IntegerLeakyRelu(shift, multiplier), hidden)


@rule.register
def _identity(activation: Identity, hidden: Hidden) -> Choice:
    return _by_shift(IntegerIdentity, hidden)


@rule.register
def _step(activation: Step, hidden: Hidden) -> Choice:
    return Choice(IntegerStep(), hidden.finest, 1 / IntegerStep.ONE)


@rule.register
def _tanh(activation: Tanh, hidden: Hidden) -> Choice:
    return _by_tanh(1.0, hidden)


@rule.register
def _sigmoid(activation: Sigmoid, hidden: Hidden) -> Choice:
    return _by_tanh(0.5, hidden)  # sigmoid(z) is (1 + tanh(z / 2)) / 2


def _by_shift(op: Callable[[int], IntegerActivation], hidden: Hidden) -> Choice:
    """One shift serves the layer. The neurons that matter set it; the others make way."""
    peaks = np.abs(hidden.floats).max(axis=0)
    onward = np.linalg.norm(hidden.following.weights.astype(np.float64), axis=1)
    effect = hidden.floats.std(axis=0) * onward
    ceiling = (hidden.finest * peaks)[effect >= MATTERS * effect.max()].max()
    shift = min(max(ceil(log2(max(HEADROOM * ceiling / TOP, 1))), 1), MOST_SHIFT)
    scales = np.minimum(hidden.finest, 2**shift * TOP / HEADROOM / np.maximum(peaks, 1e-30))
    return Choice(op(shift), scales, 2**shift / scales, added=2 ** (shift - 1))


def _by_tanh(size: float, hidden: Hidden) -> Choice:
    """For the curve 1 - size + size * tanh(size * z)."""
    wanted = np.full(hidden.layer.outputs, size * IntegerTanh.INPUT_ONE)
    scales, multipliers = multipliers_for(wanted, hidden.finest)
    return Choice(IntegerTanh(multipliers), scales, size / TOP, zero=1 - size)
