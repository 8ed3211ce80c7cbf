"""Where each class lies among some features, and the OOD detector that measures from there."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Doubles, Integers
from kilonet.graph.min_max import MinMaxQuantizer
from kilonet.graph.ood import FAMILIAR, LARGEST_WEIGHT, SHARE_BITS, OodDetector

REACH = 12  # deviations past the OOD features of training, to the ends of their quantizers


@dataclass(frozen=True, eq=False)
class Shape:
    """A mean for each class, and one covariance for all."""

    means: Doubles
    covariance: Doubles

    @property
    def whitening(self) -> Doubles:
        """Lower triangular. The features' units differ widely, so they are divided out first."""
        deviations = np.sqrt(np.diag(self.covariance))
        correlation = self.covariance / np.outer(deviations, deviations)
        return np.tril(np.linalg.inv(np.linalg.cholesky(correlation))) / deviations

    def distances(self, x: Doubles, y: Integers) -> Doubles:
        return np.asarray(np.linalg.norm((x - self.means[y]) @ self.whitening.T, axis=1))

    def in_integers(
        self, ood_features: list[int], x: Doubles, limits: Doubles, *steadiness: Doubles
    ) -> OodDetector:
        """`limits` are distances, by class. A class whose limit is infinite is never refused."""
        reach = REACH * np.sqrt(np.diag(self.covariance))
        quantizer = MinMaxQuantizer.of(
            np.column_stack([x.min(axis=0) - reach, x.max(axis=0) + reach])
        )
        radius = np.sqrt(FAMILIAR * 2**SHARE_BITS)
        weights = np.vstack([self.whitening / limits.min(), *steadiness]) / quantizer.gains * radius
        shift = int(np.clip(np.log2(LARGEST_WEIGHT / np.abs(weights).max()), 0, 30))
        whole = np.rint(weights * 2**shift).clip(-LARGEST_WEIGHT, LARGEST_WEIGHT).astype(int)
        shares = np.rint(2**SHARE_BITS * (limits.min() / limits) ** 2).astype(int)
        return OodDetector(
            tuple(ood_features),
            tuple(zip(quantizer.lows.tolist(), quantizer.highs.tolist(), strict=True)),
            tuple(map(tuple, quantizer.steps(self.means.astype(np.float32)).tolist())),
            tuple(whole[np.tril_indices(len(ood_features))].tolist()),
            shift,
            tuple(shares.tolist()),
            tuple(whole[len(ood_features) :].ravel().tolist()),
        )


def class_means(x: Doubles, y: Integers, classes: int) -> Doubles:
    """A class without rows gets the mean of all."""
    return np.array([x[y == each if each in y else ...].mean(axis=0) for each in range(classes)])
