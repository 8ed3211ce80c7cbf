"""Learn what healthy looks like by telling it from faults that we make up.

Each made-up fault is a healthy row that has been pushed aside. The network learns to answer
"healthy", or else to name the input that was pushed. How much more it favours the likeliest
culprit than "healthy" is the row's score.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kilonet.graph.arrays import Doubles
from kilonet.learn.gaps import TRIES, gap_points
from kilonet.learn.network import Batch, Network

MOST_IN_GAPS = 0.4  # of the faults
SHRINKAGE = 1e-4  # keeps inputs that are copies of each other from being infinitely surprising
# The blur of a small log. Beyond BLUR_ROWS it shrinks as the distance between rows does.
BLUR, BLUR_ROWS = 0.25, 100
MOST_BLUR = 0.7  # more would drown the small faults
# A draw under the first pushes one sensor, under the second several, and otherwise all together.
ONE_SENSOR, SEVERAL_SENSORS = 0.5, 0.8
MOST_STRETCH = 6  # times the difference of two healthy rows: from a usual move to well outside


@dataclass(frozen=True)
class Contrast:
    """Built on normalised healthy rows."""

    rows: Doubles
    reach: Doubles  # (inputs,) how far each may go before the guard takes over
    culprits: NDArray[np.int64]  # (inputs,) the output that blames each
    outputs: int
    surprise: Doubles  # (inputs, inputs): x @ surprise is each input's miss, in its own deviations
    slack: Doubles  # (inputs,) the deviation of that miss
    blur: float  # of the slack: noise on healthy rows, so that they are not learnt by heart

    @classmethod
    def of(
        cls, rows: Doubles, reach: Doubles, culprits: NDArray[np.int64], outputs: int
    ) -> "Contrast":
        """An input's miss is how far it lies from what the others predict by a straight line."""
        x = rows.astype(np.float64)
        inputs = x.shape[1]
        overlap = x.T @ x / len(x) + np.diag(~x.any(axis=0) + SHRINKAGE + inputs / len(x) ** 2)
        precision = np.linalg.inv(overlap.astype(np.float32).astype(np.float64))
        blur = min(
            BLUR * min(1, (BLUR_ROWS / len(x)) ** (1 / inputs)) + 2 * inputs / len(x), MOST_BLUR
        )
        slack = 1 / np.sqrt(precision.diagonal())
        return cls(
            rows,
            reach,
            culprits,
            outputs,
            (precision * slack).astype(np.float32),
            slack.astype(np.float32),
            blur,
        )

    def faults(self, count: int, rng: np.random.Generator) -> tuple[Doubles, NDArray[np.int64]]:
        """Made-up faults, and for each the input that is most to blame."""
        shape = (count, self.rows.shape[1])
        start, one, other = self.rows[rng.integers(len(self.rows), size=(3, count))]
        live = np.flatnonzero(self.rows.any(axis=0))
        # From barely visible to the guard's edge, evenly on a logarithmic scale.
        least = 0.5 * self.slack
        sizes = least * np.maximum(self.reach / least, 1) ** rng.random((count, 1))
        pushed = np.zeros(shape, bool)
        pushed[np.arange(count), rng.choice(live if len(live) else [0], count)] = True
        kind = rng.random((count, 1))
        push = sizes * rng.choice([-1, 1], shape) * pushed  # one sensor alone
        several = (
            sizes
            * rng.standard_normal(shape)
            * (pushed | (rng.random(shape) < rng.random((count, 1))))
        )
        # As they usually move, but further.
        together = (one - other) * MOST_STRETCH ** rng.random((count, 1))
        push = np.where(
            kind < ONE_SENSOR, push, np.where(kind < SEVERAL_SENSORS, several, together)
        )
        if len(gaps := gap_points(self.rows, rng.spawn(1)[0])):
            share = MOST_IN_GAPS * min(1, 4 * len(gaps) / TRIES)
            in_gaps = slice(round(share * count))
            start[in_gaps] = gaps[rng.integers(len(gaps), size=in_gaps.stop)]
            push[in_gaps], kind[in_gaps] = 0, 1
        x = np.clip(start + push, -self.reach, self.reach) * self.rows.any(axis=0)
        blame = np.abs(np.where(kind < SEVERAL_SENSORS, push / self.slack, x))
        return x.astype(np.float32), blame.argmax(axis=1)

    def lessons(self, count: int, rng: np.random.Generator) -> Batch:
        """As many healthy rows as faults. The first target is "healthy"."""
        healthy = self.rows[rng.integers(len(self.rows), size=count)]
        healthy = healthy + self.blur * self.slack * rng.standard_normal(healthy.shape, np.float32)
        faults, blamed = self.faults(count, rng)
        x = np.concatenate([healthy * self.rows.any(axis=0), faults]).astype(np.float32)
        answers = np.concatenate([np.zeros(count, np.int64), 1 + self.culprits[blamed]])
        misses = np.einsum("ri,ij->rj", x, self.surprise)
        return Batch(
            np.hstack([x, misses]),
            np.eye(1 + self.outputs, dtype=np.float32)[answers],
            np.ones(len(x)),
        )

    def detector(self, network: Network) -> Network:
        """The same network on the inputs alone, with each logit counted against "healthy"."""
        weights, biases = list(network.weights), list(network.biases)
        direct, by_miss = np.split(weights[0], 2)
        weights[0] = direct + np.einsum("ij,jk->ik", self.surprise, by_miss)
        weights[-1] = weights[-1][:, 1:] - weights[-1][:, :1]
        biases[-1] = biases[-1][1:] - biases[-1][0]
        return Network.of(weights, biases, network.activation)
