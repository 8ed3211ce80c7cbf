"""How far a window or a row lies from those that training saw of the class that it is given.

Its OOD features are some of its readings or features, or figures of a first convolution's outputs.
A network of convolutions has a second detector, whose OOD features are inputs of its last layer.
The measure is their Mahalanobis distance from the class's mean, squared, in integers.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kilonet.graph.arrays import Integers
from kilonet.graph.min_max import STEPS, MinMaxQuantizer
from kilonet.graph.op import Tensor, require
from kilonet.graph.serial import Signed, stored

FAMILIAR = 100  # the most strangeness that gets an answer
FAR = 30_000  # the most that there is
BROKEN = -1  # in its place, where a reading is outside the range that gets an answer
MOST_OOD_FEATURES, LARGEST_WEIGHT = 32, 2**13  # so that every sum fits int32
SHARE_BITS = 8  # also those that the sum of squares is shifted by


@dataclass(frozen=True)
class OodDetector:
    features: tuple[int, ...] = stored("traits")  # among those that the model has to offer
    ends: tuple[tuple[float, float], ...] = stored("ends")  # of each OOD feature's quantizer
    centres: tuple[tuple[int, ...], ...] = stored("centres")  # by class, in steps
    # The rows of a triangular matrix. Its products have no correlation, and the same deviation.
    weights: tuple[Signed, ...] = stored("weights")
    shift: int = stored("shift")
    shares: tuple[int, ...] = stored("shares")  # by class: less than whole if it varies more
    # One more row, whose product counts by itself, and only above zero: for a sound too steady.
    steadiness: tuple[Signed, ...] = stored("steadiness", ())

    @property
    def quantizer(self) -> MinMaxQuantizer:
        return MinMaxQuantizer.of(self.ends)

    @property
    def matrix(self) -> Integers:
        matrix = np.zeros((len(self.features),) * 2, np.int64)
        matrix[np.tril_indices(len(matrix))] = self.weights
        return matrix

    def tiled(self, rows: int) -> list[int]:
        """The weights, for C that sums so many rows at once, and so has fewer loads."""
        ends = range(rows, len(self.features) + 1, rows)
        return [int(each) for end in ends for each in self.matrix[end - rows : end, :end].T.flat]

    def check(self, classes: int, offered: int) -> None:
        count = len(self.features)
        require(0 < count == len(self.ends) <= MOST_OOD_FEATURES and max(self.features) < offered)
        require(np.abs(self.ends).max() < 1e37)
        require((self.quantizer.highs - self.quantizer.lows > 1e-30).all())
        require([len(each) for each in self.centres] == [count] * classes)
        require(np.max(self.centres) <= STEPS and self.shift < 31)
        require(len(self.weights) == count * (count + 1) // 2)
        require(len(self.steadiness) in (0, count))
        require(max(map(abs, self.weights + self.steadiness)) <= LARGEST_WEIGHT)
        require(len(self.shares) == classes and max(self.shares) <= 2**SHARE_BITS)

    def strangeness(self, offered: Tensor, scales: ArrayLike, classes: Integers) -> Integers:
        """`offered` holds every OOD feature: as float32, or else as round(feature * scale)."""
        ood_features = list(self.features)
        own = np.take(scales, ood_features) if np.size(scales) else ()
        offsets = (
            self.quantizer.steps(offered[:, ood_features], own) - np.array(self.centres)[classes]
        )
        sizes = np.minimum(np.abs(offsets @ self.matrix.T) >> self.shift, STEPS)
        total = np.square(sizes).sum(axis=1)
        if self.steadiness:
            total = np.maximum(
                total, np.clip(offsets @ self.steadiness >> self.shift, 0, STEPS) ** 2
            )
        total >>= SHARE_BITS
        return np.asarray(np.minimum(total * np.array(self.shares)[classes] >> SHARE_BITS, FAR))
