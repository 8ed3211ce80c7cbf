"""A network that can learn: the forward pass, and backpropagation.

A network is a list of layers, and layers/ has a short file for each kind. Forward, each layer
works on the output of the one before. Backward, one question is passed from the last layer to the
first: if this value were a little larger, how much larger would the loss be? The answer is called
the value's error.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.graph.graph import Graph
from kilonet.learn.freezer import Freezer
from kilonet.learn.initial import Rule
from kilonet.learn.layers.activation import ActivationLayer
from kilonet.learn.layers.dense import DenseLayer
from kilonet.learn.layers.dropout import DropoutLayer
from kilonet.learn.layers.layer import TrainableLayer, WeightedLayer
from kilonet.learn.losses import Loss

Layers = Sequence[TrainableLayer]


def with_parameters(layers: Layers, flat: Doubles) -> Iterator[tuple[TrainableLayer, Doubles]]:
    """Each layer, and a view of its own part of the network's parameters."""
    for layer in layers:
        yield layer, flat[: layer.parameter_count]
        flat = flat[layer.parameter_count :]


def forward_pass(layers: Layers, parameters: Doubles, x: Doubles) -> Iterator[Doubles]:
    """Each layer's output, first to last."""
    for layer, own in with_parameters(layers, parameters):
        x = layer.forward(own, x)
        yield x


def track_pass(layers: Layers, parameters: Doubles, x: Doubles) -> None:
    """Show each layer what it reads of a batch, for its running averages."""
    for layer, own in with_parameters(layers, parameters):
        layer.track(own, x)
        x = layer.forward(own, x)


def backward_pass(
    layers: Layers, parameters: Doubles, values: Sequence[Doubles], error: Doubles
) -> tuple[Doubles, Doubles]:
    """The chain rule. `values` are the input and each layer's output, and `error` is the last's.

    Returns the gradient of the parameters, and the error of the input.
    """
    gradients = []
    steps = zip(with_parameters(layers, parameters), pairwise(values), strict=True)
    for (layer, own), (x, y) in reversed(list(steps)):
        gradients.append(layer.gradient(own, x, error))
        error = layer.backward(own, x, y, error)
    return np.concatenate(gradients[::-1]), error


@dataclass(frozen=True)
class Batch:
    """Rows as the network sees them."""

    x: Doubles  # (rows, inputs) or (rows, steps, inputs), normalised
    targets: Doubles  # (rows, outputs): normalised values, or 1 for the right class and else 0
    importance: Doubles  # (rows,): how much each row counts, 1 on average

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: np.ndarray | slice) -> "Batch":
        return Batch(self.x[rows], self.targets[rows], self.importance[rows])


class Sequential:
    """Any layers, with all their parameters in one flat array."""

    def __init__(self, layers: Layers) -> None:
        self.layers = tuple(layers)
        self.parameters: Doubles = np.zeros(sum(layer.parameter_count for layer in layers))

    def by_layer(self, flat: Doubles) -> tuple[list[Doubles], list[Doubles]]:
        """Views of an array that is laid out like `parameters`: weights, and biases."""
        parts = with_parameters(self.layers, flat)
        pairs = [layer.unpack(own) for layer, own in parts if isinstance(layer, WeightedLayer)]
        return [weights for weights, _ in pairs], [biases for _, biases in pairs]

    def initialize(self, rule: Rule, rng: np.random.Generator) -> Self:
        for layer, own in with_parameters(self.layers, self.parameters):
            layer.initialize(own, rule, rng)
        return self

    def forward(self, x: Doubles) -> list[Doubles]:
        """The outputs of each hidden layer after its activation, and last the network's."""
        outputs = zip(self.layers, forward_pass(self.layers, self.parameters, x), strict=True)
        last = self.layers[-1]
        return [y for layer, y in outputs if isinstance(layer, ActivationLayer) or layer is last]

    def backward(
        self, x: Doubles, outputs: list[Doubles], error: Doubles, masks: Sequence[Doubles] = ()
    ) -> Doubles:
        """The gradient of the loss, given every layer's outputs and the `error` of the last."""
        return backward_pass(self._with_dropout(masks), self.parameters, [x, *outputs], error)[0]

    def loss(self, batch: Batch, loss: Loss) -> float:
        losses, _ = loss(self.forward(batch.x)[-1], batch.targets)
        return float(np.mean(losses * batch.importance))

    def loss_and_gradient(
        self, batch: Batch, loss: Loss, masks: Sequence[Doubles] = ()
    ) -> tuple[float, Doubles]:
        """One trip forward and one back. The loss is the mean over the batch."""
        outputs = list(forward_pass(self._with_dropout(masks), self.parameters, batch.x))
        losses, error = loss(outputs[-1], batch.targets)
        share = batch.importance / len(batch)
        gradient = self.backward(batch.x, outputs, (error.T * share).T, masks)
        return float(losses @ share), gradient

    def add_l2(self, gradient: Doubles, strength: float) -> float:
        """Add the gradient of the penalty strength * sum(weights²), and return the penalty."""
        all_weights = self.by_layer(self.parameters)[0]
        for weights, weight_gradient in zip(all_weights, self.by_layer(gradient)[0], strict=True):
            weight_gradient += 2 * strength * weights
        return strength * sum(float((weights * weights).sum()) for weights in all_weights)

    def _with_dropout(self, masks: Sequence[Doubles]) -> Layers:
        """The layers, with one of dropout's masks after each activation."""
        layers, unused = list[TrainableLayer](), iter(masks)
        for layer in self.layers:
            layers.append(layer)
            if masks and isinstance(layer, ActivationLayer):
                layers.append(DropoutLayer(layer.shape, next(unused)))
        return layers


class Network(Sequential):
    """Dense layers, with an activation between each two. `weights` and `biases` are views."""

    def __init__(self, widths: Sequence[int], activation: str) -> None:
        self.widths, self.activation = tuple(widths), activation
        layers: list[TrainableLayer] = []
        for inputs, outputs in pairwise(widths):
            layers += [DenseLayer((inputs,), outputs), ActivationLayer((outputs,), activation)]
        super().__init__(layers[:-1])
        self.weights, self.biases = self.by_layer(self.parameters)

    @classmethod
    def of(
        cls, weights: Sequence[Doubles], biases: Sequence[Doubles], activation: str
    ) -> "Network":
        network = cls([len(weights[0]), *map(len, biases)], activation)
        for own, given in zip(network.weights + network.biases, [*weights, *biases], strict=True):
            own[:] = given
        return network

    def __reduce__(self) -> tuple[object, ...]:
        return Network.of, (self.weights, self.biases, self.activation)  # keeps the views

    def graph(self) -> Graph:
        freezer = Freezer(np.ones(self.widths[0]))
        for layer, own in with_parameters(self.layers, self.parameters):
            layer.freeze(own, freezer)
        return freezer.graph()

    def add_lasso(self, gradient: Doubles, strength: float, group: int = 1) -> None:
        """Like add_l2, for strength * sum(|each input's weights|), which silences useless inputs.

        `group` neighbouring inputs, which stem from one sensor, count as one.
        """
        weights = self.weights[0].reshape(-1, group * self.widths[1])
        lengths = np.sqrt((weights**2).sum(axis=1, keepdims=True) + 1e-12)
        self.by_layer(gradient)[0][0] += (strength * weights / lengths).reshape(
            self.weights[0].shape
        )
