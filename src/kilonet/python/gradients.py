"""The public gradient check."""

import numpy as np
from numpy.typing import ArrayLike

from kilonet.learn import gradient_check as check
from kilonet.learn.initial import initial_rule
from kilonet.learn.losses import loss_for
from kilonet.learn.network import Batch, Network
from kilonet.learn.random_generator import RandomGenerator
from kilonet.learn.settings import Settings


def gradient_check(
    X: ArrayLike,
    y: ArrayLike,
    hidden: tuple[int, ...] = (4,),
    *,
    activation: str = "relu",
    loss: str = "cross-entropy",
    l2: float = 0.0,
    dropout: float = 0.0,
    random_state: int = 0,
) -> float:
    """Check backpropagation on a random network of this shape, with one fixed dropout mask.

    `y` holds labels, or floats for regression under the mse loss. The result is the largest
    relative difference from central differences: under 1e-6 where the gradient is right.
    """
    Settings(tuple(hidden), activation, loss, l2=l2, dropout=dropout, seed=random_state)
    x, answers = np.asarray(X, np.float64), np.asarray(y)
    classify = loss != "mse" or answers.dtype.kind != "f"
    if classify:
        classes, indices = np.unique(answers, return_inverse=True)
        answers = np.eye(len(classes))[indices]
    targets = answers.reshape(len(x), -1)
    rng = np.random.default_rng(random_state)
    network = Network((x.shape[1], *hidden, targets.shape[1]), activation)
    network.initialize(initial_rule("auto", activation), rng)
    for biases in network.biases:  # zero biases would leave sums on ReLU's corner
        biases[:] = rng.normal(0, 0.1, biases.shape)
    masks = RandomGenerator(random_state).dropout_masks(len(x), tuple(hidden), dropout)
    batch = Batch(x, targets, np.ones(len(x)))
    return check.gradient_check(network, batch, loss_for(loss, classify), l2, masks)
