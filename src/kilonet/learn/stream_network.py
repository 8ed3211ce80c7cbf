"""A network that answers at every step of a stream: its layers, its training and its freezing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.graph import Graph
from kilonet.learn.conv_compiled import BATCH, CompiledNetwork
from kilonet.learn.conv_descent import Schedule
from kilonet.learn.descent import History
from kilonet.learn.freezer import Freezer
from kilonet.learn.layers.activation import ActivationLayer
from kilonet.learn.layers.batch_norm import BatchNormLayer
from kilonet.learn.layers.causal import CausalLayer, PointwiseLayer
from kilonet.learn.layers.layer import TrainableLayer
from kilonet.learn.layers.residual import ResidualBlock
from kilonet.learn.losses import cross_entropy, step_cross_entropy
from kilonet.learn.network import Sequential, with_parameters
from kilonet.learn.views import StepTargets, Views

WIDTH = 5  # of a depthwise filter
STEPS_AT_ONCE = 25  # of training, whose views are drawn together and still fit in the cache


@dataclass(frozen=True)
class StreamDesign:
    inputs: int
    stride: int  # rows of inputs in a step
    first_width: int  # in rows
    filters: int
    dilations: tuple[int, ...]  # of each residual block
    classes: int

    @property
    def memory(self) -> int:
        """How many earlier steps an answer depends on."""
        return (self.first_width - 1) // self.stride + (WIDTH - 1) * sum(self.dilations)

    @property
    def multiplications(self) -> int:
        """For one step."""
        return sum(layer.multiplications for layer in self.layers(1))

    def layers(self, steps: int) -> list[TrainableLayer]:
        """Their parameters are the same for any number of steps."""
        given, shape = (steps * self.stride, self.inputs), (steps, self.filters)
        return [
            CausalLayer(given, self.filters, self.first_width, self.stride),
            BatchNormLayer(shape),
            ActivationLayer(shape),
            *(ResidualBlock.separable(shape, WIDTH, each) for each in self.dilations),
            PointwiseLayer(shape, 1 + self.classes),
        ]

    def network(self, steps: int, parameters: Doubles) -> Sequential:
        network = Sequential(self.layers(steps))
        network.parameters[:] = parameters
        return network


class CompiledStreams(CompiledNetwork):
    """The compiled trainer, on views of streams. Their number is a multiple of BATCH."""

    def __init__(self, network: Sequential, weight_decay: float = 0) -> None:
        super().__init__(network, cross_entropy, weight_decay)

    def logits(self, views: Views) -> Floats:
        """(views, steps, outputs)"""
        self._show(views)
        return self._answers(len(self.layers), None)

    def loss(self, views: Views) -> float:
        assert isinstance(views.targets, StepTargets)
        logits = self.logits(views).astype(np.float64)
        return float(step_cross_entropy(logits, views.targets.array(logits.shape[2] - 1))[0].mean())

    def frozen(self, scales: Floats, views: Views) -> Graph:
        """It reads what the views hold, divided by `scales`.

        Blocks only add to a channel. So its peak in the last one serves as its scale in all.
        """
        self._show(views)
        peaks = self._surveyed().peaks[self.layers[-2]]
        freezer = Freezer(scales, dict.fromkeys(self.layers, peaks))
        for layer, own in with_parameters(self.network.layers, self.network.parameters):
            layer.freeze(own, freezer)
        return freezer.graph()


def descend_on_streams(
    network: Sequential,
    draw: Callable[[int], Views],
    validation: Views | None,
    schedule: Schedule,
    epoch_steps: int,
) -> History:
    """Train `network` in place. `draw` gives so many fresh views."""
    compiled = CompiledStreams(network, schedule.weight_decay)
    first_loss, train_losses, validation_losses = compiled.loss(draw(BATCH)), [], []
    for rates in _in_parts(schedule.rates(schedule.steps), epoch_steps):
        parts = _in_parts(rates, STEPS_AT_ONCE)
        total = sum(compiled.step(draw(len(each) * BATCH), each) * len(each) for each in parts)
        train_losses.append(total / len(rates))
        if validation:
            validation_losses.append(compiled.loss(validation))
    return History(first_loss, tuple(train_losses), tuple(validation_losses), len(train_losses))


def _in_parts(rates: Doubles, most: int) -> Sequence[Doubles]:
    return np.array_split(rates, -(-len(rates) // most))
