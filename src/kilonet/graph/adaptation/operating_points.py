"""Learn a machine's operating points and their threshold, one example at a time, in integers.

A point is a Gaussian. Its covariance is kept as L D L', so that nothing is ever inverted: each
feature is predicted from the first few by its slopes (L), and a gain (1 / sqrt(D)) turns what is
left into deviations. An example's distance is the sum of their squares at the nearest point.

An example that no point explains starts a young one. That fades unless more like it follow, and
it gives no answer before it is established. So a knock leaves nothing behind.
"""

from dataclasses import dataclass
from math import isqrt

import numpy as np
from numpy.typing import ArrayLike

from kilonet.graph.adaptation.layout import member
from kilonet.graph.arrays import Integers
from kilonet.graph.op import require
from kilonet.graph.serial import stored

LARGEST = 2**29  # of any value, so that the sum of two fits int32
POINT = 8  # the binary places of a deviation and of a distance. A threshold has twice as many.
MOST_DEVIATIONS = 2**15 - 1  # that a feature counts for, with those places
# A gain is a float of 16 bits, (2^11 + its low 11 bits) * 2^(its high 5 bits - 34).
GAIN_BITS, GAIN_BIAS = 11, 34

GATE = 2  # times the threshold: an example that is further from a point does not belong to it
FEWEST = 5  # examples in the fullest point, before there is any answer
SETTLED = 512  # examples, after which a point moves no more, and so cannot follow a slow fault
SPLIT_AT, SPARE_PLACES = 128, 2  # examples in a point; places that are kept for new points
HALF_MEAN, HALF_GAIN = 3277, 1500  # 0.8 * 2^12, and what makes a gain about 1 / 0.6 times as large
FADE_EVERY = 16  # examples: a young point must get more than one of them to grow
MOST_MISSES = 32  # each two of them double the width that a point starts with
MOST_SEEN = 30_000  # from here on, the threshold's steps get no smaller
THRESHOLD_RANGE = 4  # it stays within this factor of where it starts
THRESHOLD_PULL = 2**16 // 3  # a threshold that is 1 % higher gives about 3 % fewer false alarms


def product(a: ArrayLike, b: ArrayLike, shift: ArrayLike) -> Integers:
    """a * b / 2^shift, with halves rounded away from zero, and held within LARGEST."""
    exact = np.multiply(a, b, dtype=np.int64)
    size = np.minimum(((np.abs(exact) >> np.subtract(shift, 1)) + 1) >> 1, LARGEST)
    return np.asarray(np.sign(exact) * size)


def inverse_root(value: int) -> int:
    """2^23 / sqrt(value), in 16 bits: a value with 16 binary places gives one with 15."""
    return min(isqrt(2**46 // value), 2**16 - 1)


def reciprocal(count: int) -> int:
    """About 2^30 / count."""
    return inverse_root(count << 15) ** 2 >> 1


def gains_of(deviations: ArrayLike) -> Integers:
    """For deviations in steps."""
    fraction, exponent = np.frexp(2.0 ** (POINT + GAIN_BIAS - GAIN_BITS) / np.asarray(deviations))
    gains = np.rint((exponent - 2 + 2 * fraction) * 2**GAIN_BITS)
    return np.asarray(gains.clip(0, 2**16 - 1), np.int64)


def _digits(gains: Integers) -> Integers:
    return 2**GAIN_BITS + gains % 2**GAIN_BITS


def _times(values: ArrayLike, gains: Integers) -> Integers:
    return product(values, _digits(gains), GAIN_BIAS - (gains >> GAIN_BITS))


def _held(values: Integers, most: int = LARGEST) -> Integers:
    return np.minimum(np.maximum(values, -most), most)


def _distance(deviations: Integers) -> Integers:
    return np.asarray((deviations * deviations >> POINT).sum(axis=-1))


@dataclass
class Points:
    """The state. `Mixture` changes it in place. The slopes are L, column by column, times 2^16."""

    means: Integers = member("int32_t", "of each operating point's features, in steps")
    slopes: Integers = member("int32_t", "by which the first features predict the later ones")
    gains: Integers = member("uint16_t", "1 / deviation, as a float of 16 bits")
    counts: Integers = member("uint16_t", "of each point's examples; 0 for a place that is free")
    threshold: int = member("int32_t", "of the squared distance, times 2^16")
    seen: int = member("uint16_t", f"examples, up to {MOST_SEEN}")
    credit: int = member(
        "uint16_t", "examples that were normal before they were learnt, less alarms"
    )
    misses: int = member("uint8_t", "young points that have had to give way of late")
    clock: int = member("uint8_t", "examples since the young points last faded")


@dataclass(frozen=True)
class Mixture:
    """The constants of the learning, and its steps. An example is its features, in steps."""

    points: int = stored("points")
    predictors: int = stored("predictors")  # the first features, which predict all later ones
    # The first features, by which a young point is matched. The others' spread is yet to be learnt.
    matched: int = stored("matched")
    first_gains: tuple[int, ...] = stored("first_gains")  # of a new point
    largest_gains: tuple[int, ...] = stored("largest_gains")
    first_threshold: int = stored("first_threshold")
    alarm_every: int = stored("alarm_every")  # healthy examples for each false alarm
    prior_weight: int = stored("prior_weight")  # the examples that the first gains count for
    established: int = stored("established")  # examples that make a point count in answers
    enough: int = stored("enough")  # the credit that makes 100 percent

    @property
    def features(self) -> int:
        return len(self.first_gains)

    @property
    def slopes(self) -> int:
        return slope_count(self.features, self.predictors)

    @property
    def threshold_ends(self) -> tuple[int, int]:
        return self.first_threshold // THRESHOLD_RANGE, self.first_threshold * THRESHOLD_RANGE

    @property
    def alarm_cost(self) -> int:
        """In credit. So that grows only while alarms are less than twice as common as the aim."""
        return self.alarm_every // 2

    def check(self) -> None:
        require(2 <= self.points <= 16 and self.predictors < self.features <= 512)
        require(0 < self.matched <= self.features == len(self.largest_gains))
        require(max(self.first_gains + self.largest_gains) < 2**16)
        require(2**16 <= self.first_threshold <= LARGEST // THRESHOLD_RANGE)
        require(2 <= self.alarm_every <= MOST_SEEN and 3 <= self.prior_weight <= SETTLED)
        require(FEWEST <= self.established <= SETTLED and 0 < self.enough <= MOST_SEEN)

    def fresh(self) -> Points:
        widths = (self.features, self.slopes, self.features)
        means, slopes, gains = (np.zeros((self.points, each), np.int64) for each in widths)
        return Points(means, slopes, gains, np.zeros(self.points, np.int64), 0, 0, 0, 0, 0)

    def answer(self, state: Points, x: Integers) -> tuple[Integers, Integers] | None:
        """Each row's distance less the threshold, and its feature to blame. None if too early."""
        least = min(self.established, int(state.counts.max()))
        if least < FEWEST:
            return None
        used = np.flatnonzero(state.counts >= least)
        deviations = self._deviations(state, used, x[:, None] - state.means[used])
        distances = _distance(deviations)
        nearest, rows = distances.argmin(axis=1), np.arange(len(x))
        scores = distances[rows, nearest] - (state.threshold >> POINT)
        return scores, self._blame(state, used[nearest], deviations[rows, nearest])

    def learn(self, state: Points, x: Integers) -> int:
        """Returns the progress in percent. It grows with examples that would have passed."""
        state.threshold = state.threshold if state.seen else self.first_threshold
        state.seen = min(state.seen + 1, MOST_SEEN)
        deviations = self._deviations(state, np.arange(self.points), x - state.means)
        deviations[state.counts < self.established, self.matched :] = 0
        distances = _distance(deviations)
        is_near = (state.counts > 0) & (distances <= GATE * (state.threshold >> POINT))
        is_old = is_near & (state.counts >= self.established)
        is_normal = (distances[is_old] <= state.threshold >> POINT).any()
        state.credit = min(
            max(state.credit + (1 if is_normal else -self.alarm_cost), 0), self.enough
        )
        if is_near.any():
            point = int(np.where(is_old if is_old.any() else is_near, distances, 2**31).argmin())
            if is_old.any():
                self._move_threshold(state, int(distances[point]))
            else:
                state.misses = max(state.misses - 1, 0)
            self._add(state, point, x)
        else:
            point = self._start(state, x)
        self._fade(state, point)
        return percent(state.credit, self.enough)

    def _columns(self) -> list[slice]:
        """Where each predictor's slopes lie."""
        ends = [slope_count(self.features, each) for each in range(self.predictors + 1)]
        return list(map(slice, ends, ends[1:]))

    def _deviations(self, state: Points, points: Integers, offsets: Integers) -> Integers:
        """`offsets` is (..., points, features): how far examples lie from those points' means."""
        left, slopes = _held(offsets), state.slopes[points]
        for at, column in enumerate(self._columns()):
            predicted = product(left[..., at, None], slopes[:, column], 16)
            left[..., at + 1 :] = _held(left[..., at + 1 :] - predicted)
        return _held(_times(left, state.gains[points]), MOST_DEVIATIONS)

    def _blame(self, state: Points, points: Integers, deviations: Integers) -> Integers:
        """The feature that, if it alone were corrected, would bring each row nearest to its point.

        A predictor's error shows in the later features too, so it is matched with that pattern.
        That takes time, and is left out for a normal row.
        """
        evidence = np.abs(deviations)
        is_anomaly = _distance(deviations) > state.threshold >> POINT
        for at in range(self.predictors):
            error = np.zeros(state.gains.shape, np.int64)
            error[:, at] = LARGEST >> np.maximum((state.gains[:, at] >> GAIN_BITS) - 2, 0)
            pattern = self._deviations(state, np.arange(self.points), error)
            sizes = _distance(pattern).clip(2**POINT, 2**25)
            norms = np.array([inverse_root(each << 6) for each in sizes.tolist()])
            overlap = product(pattern[points], deviations, POINT).sum(axis=1)
            evidence[is_anomaly, at] = np.abs(product(overlap, norms[points], 16))[is_anomaly]
        return np.asarray(evidence.argmax(axis=1))

    def _move_threshold(self, state: Points, distance: int) -> None:
        """Robbins and Monro's search for a quantile, on distances from before each was learnt.

        The first threshold counts for as many examples as give two false alarms.
        """
        share = int(product(reciprocal(state.seen + 2 * self.alarm_every), THRESHOLD_PULL, 16))
        share *= self.alarm_every - 1 if distance > state.threshold >> POINT else -1
        least, most = self.threshold_ends
        moved = state.threshold + int(product(state.threshold, share, 30))
        state.threshold = min(max(moved, least), most)

    def _add(self, state: Points, point: int, x: Integers) -> None:
        if (count := int(state.counts[point])) < SETTLED:
            weight = count + self.prior_weight
            # 1 / sqrt(weight / (weight + 1)), since the old covariance now counts for less.
            growth = inverse_root(2**16 - (reciprocal(weight + 1) >> 14))
            self._absorb(state, point, x, reciprocal(count + 1), reciprocal(weight), growth)
            state.counts[point] += 1
            if count + 1 == SPLIT_AT and self.predictors:
                self._split(state, point)

    def _split(self, state: Points, point: int) -> None:
        """While there is room, halve a point along the feature in which it has widened most.

        So points follow a curved relation, and the cold half of a warm-up is left in peace. Each
        half of a Gaussian has its mean 0.8 deviations out, and 0.6 of the deviation.
        """
        if np.count_nonzero(state.counts == 0) > SPARE_PLACES:
            other = int(state.counts.argmin())
            at = int((state.gains[point] - self.first_gains).argmin())
            gain, direction = state.gains[point, at], 2**16 * (np.arange(self.features) == at)
            if at < self.predictors:
                direction[at + 1 :] = state.slopes[point, self._columns()[at]]
            along = product(reciprocal(int(_digits(gain))), HALF_MEAN, max(gain >> GAIN_BITS, 1))
            move = product(along, direction, 16)
            state.gains[point, at] = min(gain + HALF_GAIN, self.largest_gains[at])
            state.gains[other], state.slopes[other] = state.gains[point], state.slopes[point]
            state.means[[point, other]] = _held(state.means[point] + np.array([move, -move]))
            state.counts[[point, other]] = SPLIT_AT // 4

    def _absorb(
        self, state: Points, point: int, x: Integers, share: int, weight: int, growth: int
    ) -> None:
        """With d = x - mean: mean += share * d, and covariance += weight * d d'.

        That is the rank-one update of Gill, Golub, Murray and Saunders. Every gain is then
        multiplied by `growth`, which has 15 binary places. The other two have 30.
        """
        left, gains, slopes = _held(x - state.means[point]), state.gains[point], state.slopes[point]
        state.means[point] += product(left, share, 30)
        weights = np.full(self.features, weight)
        for at, column in enumerate(self._columns()):
            pull, (root,) = _widening(left[at : at + 1], gains[at : at + 1], weights[at])
            rest = left[at + 1 :]
            rest[:] = _held(rest - product(left[at], slopes[column], 16))
            change = product(_times(rest, gains[at]), product(pull, root * root, 30), POINT)
            slopes[column] = _held(slopes[column] + change)
            weights[at + 1 :] = product(weights[at], root * root, 30)
        digits = product(_digits(gains) * _widening(left, gains, weights)[1], growth, 15)
        places = 28 - np.frexp(digits)[1].astype(np.int64)  # to bring the first digit to 2^27
        exponents = (gains >> GAIN_BITS) - places
        gains[:] = (exponents << GAIN_BITS) + product(digits << places, 1, 16)
        gains[:] = np.minimum(np.maximum(gains, 0), self.largest_gains)

    def _start(self, state: Points, x: Integers) -> int:
        """The emptiest place takes the example, unless its young point still has counts to lose.

        Where young points keep giving way, the machine varies more than training's did. New
        ones then start wider.
        """
        point = int(state.counts.argmin())
        if state.counts[point] >= self.established:
            point = self._merge(state)
        elif state.counts[point]:
            state.misses = min(state.misses + 1, MOST_MISSES)
            state.counts[point] -= 1
        if not state.counts[point]:
            state.means[point], state.slopes[point], state.counts[point] = x, 0, 1
            wider = state.misses // 2 << GAIN_BITS
            state.gains[point] = np.maximum(np.subtract(self.first_gains, wider), 0)
        return point

    def _merge(self, state: Points) -> int:
        """Free a place: the two nearest points become one that covers both, however rare one is."""
        everyone = np.arange(self.points)
        apart = _distance(self._deviations(state, everyone, state.means[:, None] - state.means))
        np.fill_diagonal(apart, 2**31)
        gone, kept = divmod(int(apart.argmin()), self.points)
        state.gains[kept] = np.minimum(state.gains[kept], state.gains[gone])
        state.slopes[kept] = product(state.slopes[kept] + state.slopes[gone], 1, 1)
        self._absorb(state, kept, state.means[gone], 2**29, 2**28, 2**15)
        state.counts[kept] = min(state.counts[kept] + state.counts[gone], SETTLED)
        state.counts[gone] = 0
        return gone

    def _fade(self, state: Points, spared: int) -> None:
        state.clock = (state.clock + 1) % FADE_EVERY
        if not state.clock:
            is_young = (state.counts > 0) & (state.counts < self.established)
            state.counts -= is_young & (np.arange(self.points) != spared)
            state.misses = max(state.misses - 1, 0)


def _widening(left: Integers, gains: Integers, weights: ArrayLike) -> tuple[Integers, Integers]:
    """With z in deviations: weight * z with 16 places, and 1 / sqrt(1 + weight * z²) with 15."""
    deviations = _held(_times(left, gains), MOST_DEVIATIONS)
    pulls = product(deviations, weights, 30 - POINT)
    ratios = 2**16 + product(pulls, deviations, POINT)
    return pulls, np.array([inverse_root(each) for each in ratios.tolist()])


def slope_count(features: int, predictors: int) -> int:
    return predictors * features - predictors * (predictors + 1) // 2


def percent(count: int, enough: int) -> int:
    return 100 if count >= enough else int(count) * (100 * 2**16 // enough) >> 16
