"""Remove the neurons and inputs that do nothing."""

import numpy as np
from numpy.typing import NDArray

from kilonet.learn.network import Network
from kilonet.model.activations import Doubles

# Whatever moves the next layer by less than this share of the strongest one's effect goes.
NEGLIGIBLE = 2e-3


def prune(network: Network, x: Doubles) -> tuple[Network, NDArray[np.bool_]]:
    """The smaller network, and which of the inputs it still takes. `x` holds training rows."""
    weights, biases = list(network.weights), [each.copy() for each in network.biases]
    values = [x, *network.forward(x)]
    for layer in reversed(range(len(weights))):
        effects = np.ptp(values[layer], axis=0) * np.linalg.norm(weights[layer], axis=1)
        kept = effects >= NEGLIGIBLE * effects.max()
        means = values[layer].mean(axis=0, dtype=np.float64)
        biases[layer] += (means[~kept, None] * weights[layer][~kept]).sum(axis=0)
        weights[layer] = weights[layer][kept]
        if layer:
            weights[layer - 1], biases[layer - 1] = (
                weights[layer - 1][:, kept],
                biases[layer - 1][kept],
            )
    return Network.of(weights, biases, network.activation), kept
