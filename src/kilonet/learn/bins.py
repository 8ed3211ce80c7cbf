"""Spread each input over piecewise-linear bins, so that a network can follow its fine detail.

A bin rises from 0 to 1 between two knots. That is the difference of two ReLUs, so the encoding
becomes an ordinary first layer, and the model needs nothing new.
"""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.learn.network import Batch, Network

NARROWEST = 1e-4  # in deviations; a narrower bin is left out, since it would need huge weights


@dataclass(frozen=True)
class Bins:
    knots: Doubles  # (inputs, bins + 1), at even quantiles

    @classmethod
    def of(cls, x: Doubles, bins: int) -> "Bins":
        return cls(np.quantile(x, np.linspace(0, 1, bins + 1), axis=0).T.astype(np.float64))

    @property
    def _slopes(self) -> Doubles:
        widths = np.diff(self.knots)
        return (widths > NARROWEST) / np.maximum(widths, NARROWEST)

    def encode(self, batch: Batch) -> Batch:
        starts, slopes = self.knots[:, :-1].astype(np.float32), self._slopes.astype(np.float32)
        risen = np.clip((batch.x[:, :, None] - starts) * slopes, 0, 1) - self._centres
        return Batch(risen.reshape(len(batch), -1), batch.targets, batch.importance)

    @property
    def _centres(self) -> np.ndarray:
        """About each bin's mean."""
        bins = self.knots.shape[1] - 1
        return ((self._slopes > 0) * (1 - (np.arange(bins) + 0.5) / bins)).astype(np.float32)

    def prepended_to(self, network: Network) -> Network:
        """The ReLU network on plain inputs that does what `network` does on encoded ones."""
        inputs, knots = self.knots.shape
        by_bin = network.weights[0].reshape(inputs, knots - 1, -1)
        sloped = np.pad(by_bin * self._slopes[:, :, None], ((0, 0), (1, 1), (0, 0)))
        weights = [
            np.repeat(np.eye(inputs), knots, axis=1),
            np.diff(sloped, axis=1).reshape(inputs * knots, -1),
        ]
        centring = (by_bin * self._centres[:, :, None]).sum(axis=(0, 1))
        biases = [-self.knots.ravel(), network.biases[0] - centring]
        return Network.of(weights + network.weights[1:], biases + network.biases[1:], "relu")
