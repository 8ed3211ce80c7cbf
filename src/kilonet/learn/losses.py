"""How wrong each row's outputs are, and which way to move them.

A loss takes outputs and targets, both (rows, outputs). It returns each row's loss, and that
loss's derivative with respect to the row's outputs: the error that backpropagation starts from.
"""

from collections.abc import Callable

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.graph.ops import ACTIVATIONS

Loss = Callable[[Doubles, Doubles], tuple[Doubles, Doubles]]

LOSS_NAMES = ("cross-entropy", "mse")


def log_softmax(logits: Doubles) -> Doubles:
    # Subtracting the largest logit changes no probability, and keeps exp from overflowing.
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


def cross_entropy(logits: Doubles, targets: Doubles) -> tuple[Doubles, Doubles]:
    """-log(the probability of the right class). Its derivative is probability - target."""
    log_probabilities = log_softmax(logits)
    return -(targets * log_probabilities).sum(axis=1), np.exp(log_probabilities) - targets


def step_cross_entropy(logits: Doubles, targets: Doubles) -> tuple[Doubles, Doubles]:
    """Its mean over the steps, for (rows, steps, outputs).

    A step's targets are its probabilities times its weight, so they add up to that weight.
    """
    log_probabilities, weights = log_softmax(logits), targets.sum(axis=2, keepdims=True)
    error = (weights * np.exp(log_probabilities) - targets) / logits.shape[1]
    return -(targets * log_probabilities).sum(axis=2).mean(axis=1), error


def squared_error(outputs: Doubles, targets: Doubles) -> tuple[Doubles, Doubles]:
    """The mean of (output - target)², for numbers."""
    miss = outputs - targets
    return (miss * miss).mean(axis=1), 2 * miss / miss.shape[1]


def sigmoid_squared_error(logits: Doubles, targets: Doubles) -> tuple[Doubles, Doubles]:
    """The squared error of classes, after a sigmoid has pressed each output into 0 to 1."""
    sigmoid = ACTIVATIONS["sigmoid"]
    pressed = sigmoid.value(logits)
    losses, error = squared_error(pressed, targets)
    return losses, error * sigmoid.slope(pressed)  # the chain rule


LOSSES = (cross_entropy, squared_error, sigmoid_squared_error)


def loss_for(name: str, classify: bool) -> Loss:
    if not classify:
        return squared_error
    return sigmoid_squared_error if name == "mse" else cross_entropy
