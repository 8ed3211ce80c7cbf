"""Remove the neurons and inputs that do nothing."""

import numpy as np
from numpy.typing import NDArray

from kilonet.graph.arrays import Doubles
from kilonet.learn.losses import Loss
from kilonet.learn.network import Batch, Network

# What goes: whatever moves the next layer by less than this share of the strongest one's effect.
NEGLIGIBLE = (2e-3, 1e-4, 1e-6, 1e-12)
HARMLESS = 1.005  # times the loss


def prune(network: Network, rows: Batch, loss: Loss) -> tuple[Network, NDArray[np.bool_]]:
    """The smaller network, and which inputs it still takes.

    On a skewed input a faint neuron can be the one that decides, so the loss has the last word.
    """
    values, before = [rows.x, *network.forward(rows.x)], network.loss(rows, loss)
    for share in NEGLIGIBLE:
        smaller, kept = _without_faint(network, values, share)
        after = smaller.loss(Batch(rows.x[:, kept], rows.targets, rows.importance), loss)
        if after <= HARMLESS * before + 1e-9:
            return smaller, kept
    return network, np.ones(network.widths[0], bool)


def _without_faint(
    network: Network, values: list[Doubles], share: float
) -> tuple[Network, NDArray[np.bool_]]:
    weights, biases = list(network.weights), [each.copy() for each in network.biases]
    for layer in reversed(range(len(weights))):
        effects = np.ptp(values[layer], axis=0) * np.linalg.norm(weights[layer], axis=1)
        kept = effects >= share * effects.max()
        means = values[layer].mean(axis=0, dtype=np.float64)
        biases[layer] += (means[~kept, None] * weights[layer][~kept]).sum(axis=0)
        weights[layer] = weights[layer][kept]
        if layer:
            weights[layer - 1], biases[layer - 1] = (
                weights[layer - 1][:, kept],
                biases[layer - 1][kept],
            )
    return Network.of(weights, biases, network.activation), kept
