"""The random choices of training, from a generator that the compiled trainer shares."""

import numpy as np
from numpy.typing import NDArray

from kilonet.graph.arrays import Doubles


def dropout_threshold(rate: float) -> int:
    """A neuron is silenced if its draw is below this."""
    return int(rate * 2**32)


class RandomGenerator:
    """Draw number n is a hash of seed + n (SplitMix64's), cut to 32 bits."""

    def __init__(self, seed: int) -> None:
        self.next = (seed + 1) % 2**64

    def draw(self, count: int) -> NDArray[np.uint64]:
        z = (np.uint64(self.next) + np.arange(count, dtype=np.uint64)) * 0x9E3779B97F4A7C15
        self.next = (self.next + count) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
        return (z ^ z >> 27) * 0x94D049BB133111EB >> 32

    def shuffle(self, order: NDArray[np.int64]) -> None:
        """Fisher and Yates: each place, from the last, swaps with one at or before it."""
        places = range(len(order) - 1, 0, -1)
        for place, drawn in zip(places, self.draw(len(places)).tolist(), strict=True):
            other = drawn * (place + 1) >> 32
            order[place], order[other] = order[other], order[place]

    def dropout_masks(self, rows: int, hidden: tuple[int, ...], rate: float) -> list[Doubles]:
        """Silence a share of the hidden outputs, and raise the rest so that their mean holds."""
        if not (rate and hidden):
            return []
        kept = self.draw(rows * sum(hidden)).reshape(rows, -1) >= dropout_threshold(rate)
        return np.split(kept / (1 - rate), np.cumsum(hidden)[:-1], axis=1)
