"""Teach an anomaly model the gaps between and beside a machine's operating points.

Descent finds the wide ones from made-up faults. Narrow ones are lost on it, so each that it
missed gets three neurons that are set by hand.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.learn.network import Network

MOST_ROWS = 2000  # that distances are measured to
TRIES = 4000
CLEAR = 4  # times an input's noise: a gap is wider, and a point in it lies further from any row
MOST_GAPS = 32  # of one input
LEAST_ROWS, LEAST_SHARE = 10, 0.02  # on each side of a gap, which is otherwise a thin tail
MOST_PATCHES = 24
SURE = 2  # the score that a patch gives, at least, to what lies well inside its gap
NEIGHBOUR_QUANTILE = 0.99  # of the distances to the nearest row: the largest, strays aside
BETWEEN_SHARE = 0.6  # of the points lie between two rows, and the rest beyond one
LEAST_MISSED = 0.002  # of the points: a gap where fewer are missed is not worth three neurons
END_GAP = 20  # drifts: how far the gap beside an outer cluster reaches
LEAST_NOISE = 0.002  # normalised, so that a cluster of equal readings has a width
CLUSTERED_SHARE = 0.9  # of the rows must lie in large clusters; the rest are changes between them


@dataclass(frozen=True)
class _Gap:
    """A stretch of one input that no healthy row comes near."""

    input: int
    low: float
    high: float
    margin: float  # from this far in, every row must be flagged

    @property
    def centre(self) -> float:
        return (self.low + self.high) / 2

    @property
    def height(self) -> float:
        return (self.high - self.low) / 2

    def depth(self, x: Doubles) -> Doubles:
        """How far inside each row lies."""
        return np.maximum(self.height - np.abs(x[:, self.input] - self.centre), 0)


def gap_points(rows: Doubles, rng: np.random.Generator) -> Doubles:
    """Normalised rows, moved along the line to another row until they are clear of all."""
    sample = rows[rng.permutation(len(rows))[:MOST_ROWS]].astype(np.float64)
    points = _along_lines(rows, rng)
    noise = np.array([np.median(_operating_points(np.sort(column))[1]) for column in sample.T])
    clustered = np.isfinite(noise)
    if not clustered.any():
        return points[:0]
    from scipy.spatial import KDTree  # late: it is slow to load

    # Other inputs would only blur the distances.
    tree = KDTree(sample[:, clustered] / noise[clustered])
    usual = np.quantile(tree.query(tree.data, k=[2])[0], NEIGHBOUR_QUANTILE)
    distances = tree.query(points[:, clustered] / noise[clustered])[0]
    return points[distances > max(CLEAR, 2 * usual)]


def _along_lines(rows: Doubles, rng: np.random.Generator) -> Doubles:
    start, other = rows[rng.integers(len(rows), size=(2, TRIES))]
    between, beyond = rng.random((TRIES, 1)), -(100 ** -rng.random((TRIES, 1)))
    along = np.where(rng.random((TRIES, 1)) < BETWEEN_SHARE, between, beyond)
    return start + along * (other - start)


def patched(network: Network, rows: Doubles, culprits: np.ndarray) -> Network:
    """A detector whose threshold is 0, with a patch for each gap that it takes for healthy."""
    if network.activation != "relu" or len(network.weights) != 3:
        return network
    points, gaps = _along_lines(rows, np.random.default_rng(0)), list(_gaps(rows))
    for _ in range(MOST_PATCHES if gaps else 0):
        logits = network.forward(points)[-1]
        missed = [(gap.depth(points) > gap.margin) & (logits.max(axis=1) < 0) for gap in gaps]
        worst = int(np.argmax([each.sum() for each in missed]))
        if missed[worst].mean() < LEAST_MISSED:
            break
        gap, output = gaps[worst], int(culprits[gaps[worst].input])
        lifts = ((SURE - logits[:, output]) / np.maximum(gap.depth(points), 1e-9))[missed[worst]]
        network = _with_patch(network, gap, output, round(float(lifts.max()), 1))
    return network


def _with_patch(network: Network, gap: _Gap, output: int, gain: float) -> Network:
    """Two neurons add up to |input - centre|, and a third turns that into the gap's depth."""
    first, second, last = (
        np.pad(each, ((0, rows), (0, columns)))
        for each, rows, columns in zip(network.weights, (0, 2, 1), (2, 1, 0), strict=True)
    )
    first[gap.input, -2:], second[-2:, -1], last[-1, output] = (1, -1), -1, gain
    biases = [
        np.append(network.biases[0], [-gap.centre, gap.centre]),
        np.append(network.biases[1], gap.height),
        network.biases[2],
    ]
    return Network.of([first, second, last], biases, "relu")


def _gaps(rows: Doubles) -> Iterator[_Gap]:
    for index, values in enumerate(np.sort(rows, axis=0).astype(np.float64).T):
        cuts, noise = _operating_points(values)
        if not len(cuts):
            continue
        # Each cluster may drift by so much. Beside the outer ones, the ends are gaps too.
        drift = np.maximum(noise, np.ptp(values) / 100)
        lows = np.append(values[0] - END_GAP * drift[0], values[[*cuts - 1, -1]] + drift)
        highs = np.append(values[[0, *cuts]] - drift, values[-1] + END_GAP * drift[-1])
        margins = np.minimum(np.append(drift[0], drift), np.append(drift, drift[-1]))
        for low, high, margin in zip(lows, highs, margins, strict=True):
            yield _Gap(index, low, high, margin)


def _operating_points(values: Doubles) -> tuple[np.ndarray, Doubles]:
    """Where sorted values fall into clusters, and the deviation of each; infinite if they do not.

    A few rows between two clusters, as from a change of speed, count as a cluster of their own.
    """
    steps, side = np.diff(values), max(LEAST_ROWS, round(LEAST_SHARE * len(values)))
    inner = steps[side - 1 : len(values) - side]
    widest = side + np.argsort(-inner, kind="stable")[: min(MOST_GAPS, np.count_nonzero(inner))]
    # The steps of a coarse sensor are no gaps.
    floor = max(steps[steps > 0].min(initial=np.inf) / 2, LEAST_NOISE)
    for count in range(len(widest), 0, -1):
        cuts = np.sort(widest[:count])
        clusters = np.split(values, cuts)
        large = np.array([len(each) >= side for each in clusters])
        if sum(map(len, compress(clusters, large))) < CLUSTERED_SHARE * len(values):
            continue
        noise = np.maximum([each.std() for each in clusters], floor)
        noise[~large] = noise[large].max()
        if (steps[cuts - 1] > CLEAR * np.maximum(noise[1:], noise[:-1])).all():
            return cuts, noise
    return widest[:0], np.array([np.inf])
