"""A network that can learn: the forward pass, and backpropagation.

Forward, each layer computes  output = activation(input @ weights + biases).
Backward, one question is passed from the last layer to the first: if this value were a little
larger, how much larger would the loss be? The answer is called the value's error.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.graph.ops import ACTIVATIONS
from kilonet.learn.initial import Rule
from kilonet.learn.losses import Loss


@dataclass(frozen=True)
class Batch:
    """Rows as the network sees them."""

    x: Doubles  # (rows, inputs), normalised
    targets: Doubles  # (rows, outputs): normalised values, or 1 for the right class and else 0
    importance: Doubles  # (rows,): how much each row counts, 1 on average

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: np.ndarray | slice) -> "Batch":
        return Batch(self.x[rows], self.targets[rows], self.importance[rows])


class Network:
    """Dense layers. `weights` and `biases` are views into the one flat array `parameters`."""

    def __init__(self, widths: Sequence[int], activation: str) -> None:
        self.widths = tuple(widths)
        self.activation = activation
        self.parameters: Doubles = np.zeros(sum((n + 1) * m for n, m in pairwise(widths)))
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

    def by_layer(self, flat: Doubles) -> tuple[list[Doubles], list[Doubles]]:
        """Views of an array that is laid out like `parameters`: weights, and biases."""
        weights, biases, start = [], [], 0
        for inputs, outputs in pairwise(self.widths):
            block = flat[start : start + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
            weights.append(block[:-1])
            biases.append(block[-1])
            start += block.size
        return weights, biases

    def initialize(self, rule: Rule, rng: np.random.Generator) -> "Network":
        for weights in self.weights:
            weights[:] = rule(rng, *weights.shape)
        return self

    def forward(self, x: Doubles, masks: Sequence[Doubles] = ()) -> list[Doubles]:
        """Each layer's outputs, first to last. Dropout's `masks` scale the hidden ones."""
        activate = ACTIVATIONS[self.activation].value
        outputs = []
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = x @ weights + biases
            hidden = layer < len(self.weights) - 1
            outputs.append(activate(x) if hidden else x)
            x = outputs[-1] * masks[layer] if masks and hidden else outputs[-1]
        return outputs

    def backward(
        self, x: Doubles, outputs: list[Doubles], error: Doubles, masks: Sequence[Doubles] = ()
    ) -> Doubles:
        """The gradient of the loss, given the `error` of the last layer's outputs."""
        slope = ACTIVATIONS[self.activation].slope
        gradient = np.empty_like(self.parameters)
        weight_gradients, bias_gradients = self.by_layer(gradient)
        for layer in reversed(range(len(self.weights))):
            mask = masks[layer - 1] if masks and layer else 1.0
            inputs = outputs[layer - 1] * mask if layer else x
            # A weight is to blame by its input times the error of the sum that it feeds.
            weight_gradients[layer][:] = inputs.T @ error
            bias_gradients[layer][:] = error.sum(axis=0)
            if layer:
                # The error returns along the same weights, then through the activation's slope.
                error = (error @ self.weights[layer].T) * mask * slope(outputs[layer - 1])
        return gradient

    def loss(self, batch: Batch, loss: Loss) -> float:
        losses, _ = loss(self.forward(batch.x)[-1], batch.targets)
        return float(np.mean(losses * batch.importance))

    def loss_and_gradient(
        self, batch: Batch, loss: Loss, masks: Sequence[Doubles] = ()
    ) -> tuple[float, Doubles]:
        """One trip forward and one back. The loss is the mean over the batch."""
        outputs = self.forward(batch.x, masks)
        losses, error = loss(outputs[-1], batch.targets)
        share = batch.importance / len(batch)
        gradient = self.backward(batch.x, outputs, error * share[:, None], masks)
        return float(losses @ share), gradient

    def add_l2(self, gradient: Doubles, strength: float) -> float:
        """Add the gradient of the penalty strength * sum(weights²), and return the penalty."""
        for weights, weight_gradient in zip(self.weights, self.by_layer(gradient)[0], strict=True):
            weight_gradient += 2 * strength * weights
        return strength * sum(float((weights * weights).sum()) for weights in self.weights)

    def add_lasso(self, gradient: Doubles, strength: float, group: int = 1) -> None:
        """The same for strength * sum(|each input's weights|), which silences useless inputs.

        `group` neighbouring inputs, which stem from one sensor, count as one.
        """
        weights = self.weights[0].reshape(-1, group * self.widths[1])
        lengths = np.sqrt((weights**2).sum(axis=1, keepdims=True) + 1e-12)
        self.by_layer(gradient)[0][0] += (strength * weights / lengths).reshape(
            self.weights[0].shape
        )
