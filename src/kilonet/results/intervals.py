"""95 % intervals for scores. They count independent stretches, since a log's rows are not."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, chdtri, ndtri, stdtrit

from kilonet.graph.arrays import Integers
from kilonet.results.record import Interval

TAIL = 0.025
BLOCKS = 8  # contiguous parts, in the place of recordings where those are too few
FEWEST_UNITS = 3


@dataclass(frozen=True, eq=False)
class Sampling:
    units: Integers  # (rows,) the recording, group or block. The score varies from one to the next.
    episodes: Integers | None  # (rows,) runs of one answer, where answers come in runs
    independent: float  # the share of rows that are no copies and do not overlap

    @classmethod
    def of(
        cls, units: Integers, episodes: Integers, y: NDArray[Any], distinct: float
    ) -> "Sampling":
        rows = len(y)
        if len(np.unique(units)) < FEWEST_UNITS:
            units = np.arange(rows) * min(BLOCKS, int(distinct)) // rows
        shares = np.unique(y, axis=0, return_counts=True)[1] / rows
        if_shuffled = 1 + rows * (1 - shares @ shares)
        return cls(
            units, episodes if 2 * (episodes[-1] + 1) < if_shuffled else None, distinct / rows
        )

    def among(self, rows: NDArray[np.bool_], by_episode: bool = True) -> "Sampling":
        episodes = self.episodes[rows] if by_episode and self.episodes is not None else None
        return Sampling(self.units[rows], episodes, self.independent)

    def worth(self, values: NDArray[Any], variance_of_one: float) -> float:
        """How many independent rows would pin the mean of these values down as well."""
        most = self.independent * len(values)
        if self.episodes is not None:
            most = min(most, len(np.unique(self.episodes)))
        units = np.unique(self.units, return_inverse=True)[1]
        count, misses = units.max() + 1, np.bincount(units, values - values.mean())
        if count > 1 and (variance := misses @ misses / len(values) ** 2 * count / (count - 1)):
            # Few units also leave that variance uncertain (Korn and Graubard).
            doubt = (ndtri(TAIL) / stdtrit(count - 1, TAIL)) ** 2
            most = min(most, doubt * variance_of_one / variance)
        return float(max(most, 1))

    def stretches(self, hits: NDArray[np.bool_]) -> float:
        share = float(hits.mean())
        return self.worth(hits * 1.0, share * (1 - share))

    def share_interval(self, hits: NDArray[np.bool_]) -> Interval:
        return share_interval(float(hits.mean()), self.stretches(hits))

    def error_stretches(self, squares: NDArray[np.float64]) -> float:
        """The square of a normal error has a variance of twice its mean squared."""
        return self.worth(squares / (squares.mean() or 1), 2)

    def rmse_interval(self, squares: NDArray[np.float64]) -> Interval:
        mean, count = squares.mean(), self.error_stretches(squares)
        low, high = np.sqrt(mean * count / chdtri(count, [TAIL, 1 - TAIL])).tolist()
        return low, high


def mean_interval(values: NDArray[np.float64], count: float) -> Interval:
    """Student's, for values that are worth so many independent ones."""
    reach = -stdtrit(max(count - 1, 1), TAIL) * values.std() / np.sqrt(count)
    return float(values.mean() - reach), float(values.mean() + reach)


def count_interval(count: int) -> Interval:
    """Garwood's, for the mean of a Poisson count. With none, all the doubt lies above."""
    if not count:
        return 0, float(chdtri(2, 2 * TAIL) / 2)
    return float(chdtri(2 * count, 1 - TAIL) / 2), float(chdtri(2 * count + 2, TAIL) / 2)


def share_interval(share: float, count: float) -> Interval:
    """Clopper and Pearson's."""
    hits, misses = share * count, (1 - share) * count
    low = betaincinv(hits, misses + 1, TAIL) if hits else 0
    high = betaincinv(hits + 1, misses, 1 - TAIL) if misses else 1
    return round(float(low), 4), round(float(high), 4)
