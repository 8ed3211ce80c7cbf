"""Batch normalisation: each channel gets a mean of 0 and a variance of 1, then a gain and a shift.

In training, the mean and the variance are those of the batch, over all its rows and steps. A model
uses their running averages instead. Those are constants, so they fold into the filters before.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.graph.geometry import Axis
from kilonet.learn.freezer import Freezer
from kilonet.learn.initial import Rule
from kilonet.learn.layers.convolution import FILTER_TILE
from kilonet.learn.layers.depthwise import depthwise_draft
from kilonet.learn.layers.layer import TrainableLayer

LEAST_VARIANCE = 1e-5  # added, so that a constant channel is not divided by zero
TRACKING = 0.05  # the share of a running average that each batch replaces
OVER = (0, 1)  # the rows and the steps


@dataclass(frozen=True, eq=False)
class BatchNormLayer(TrainableLayer):
    """Its parameters are the gains, the shifts, the running means and the running variances."""

    kernel = "batch_norm"
    spares_output = True
    whole_batch = True

    def __post_init__(self) -> None:
        assert self.shape[1] % FILTER_TILE == 0

    @property
    def parameter_count(self) -> int:
        return 4 * self.shape[1]

    def initialize(self, parameters: Doubles, rule: Rule, rng: np.random.Generator) -> None:
        gains, _, _, variances = parameters.reshape(4, -1)
        gains[:] = variances[:] = 1

    def forward(self, parameters: Doubles, x: Doubles) -> Doubles:
        gains, shifts, _, _ = parameters.reshape(4, -1)
        return np.asarray(_normalised(x) * gains + shifts)

    def backward(self, parameters: Doubles, x: Doubles, y: Doubles, error: Doubles) -> Doubles:
        """Shifting or scaling a whole channel changes nothing, so those parts of the error go."""
        gains, z = parameters[: self.shape[1]], _normalised(x)
        left = error - error.mean(axis=OVER) - z * (error * z).mean(axis=OVER)
        return np.asarray(left * gains / _deviations(x))

    def gradient(self, parameters: Doubles, x: Doubles, error: Doubles) -> Doubles:
        slopes = (error * _normalised(x)).sum(axis=OVER), error.sum(axis=OVER)
        return np.concatenate([*slopes, np.zeros(2 * self.shape[1])])

    def track(self, parameters: Doubles, x: Doubles) -> None:
        averages = parameters.reshape(4, -1)[2:]
        averages += TRACKING * (np.array([x.mean(axis=OVER), x.var(axis=OVER)]) - averages)

    def freeze(self, parameters: Doubles, freezer: Freezer) -> None:
        if not freezer.draft:
            freezer.hold(depthwise_draft(Axis.each(self.shape[0]), freezer.scales[None]))
        draft = freezer.draft
        assert draft
        gains, shifts, means, variances = parameters.reshape(4, -1)
        factors = gains / np.sqrt(variances + LEAST_VARIANCE)
        biases = (draft.biases - means) * factors + shifts
        freezer.draft = replace(draft, weights=draft.weights * factors, biases=biases)

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [cls((5, 4))]


def _deviations(x: Doubles) -> Doubles:
    return np.asarray(np.sqrt(x.var(axis=OVER) + LEAST_VARIANCE))


def _normalised(x: Doubles) -> Doubles:
    return np.asarray((x - x.mean(axis=OVER)) / _deviations(x))
