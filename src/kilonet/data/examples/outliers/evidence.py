"""Whether the rows that hold some far readings differ from the rest in anything else."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from kilonet.data.examples import Examples
from kilonet.data.examples.outliers.codes import is_usual_code

Mask = NDArray[np.bool_]

CHANCE = 0.01  # an agreement that is likelier than this to be luck shows nothing
SIGNATURE_SHARE = 0.5  # readings in this share of a class's rows are what that class looks like
SAMPLE_ROWS = 5000  # enough to know how a column is spread
MOST_WITNESSES = 64
EPISODE_SHARE = 0.9  # of the far rows: more than this in one part of the log are one event
LEVELS_IN_RANGE = 10  # a level of its own is clear of the other rows by their range over this
FAR_ROWS_PER_STRAY = 20  # for so many far rows, one other row may lie at their level


@dataclass(frozen=True)
class Agreement:
    """The classes, or the band of another column, in which the far rows gather most."""

    hits: float  # the share of the far rows that lie there
    base: float  # the share of all rows that do
    choices: float  # how many such places there were to choose from

    @property
    def strength(self) -> float:
        """0 if the far rows lie there no more often than others, and 1 if all of them do."""
        return (self.hits - self.base) / (1 - self.base) if self.base < 1 else 0

    def chance(self, episodes: int) -> float:
        return self.choices * float(bdtrc(round(self.hits * episodes) - 1, episodes, self.base))


@dataclass(frozen=True, eq=False)
class Evidence:
    """For one column. In a windowed log, each window's length of samples counts as one row."""

    examples: Examples
    other_inputs: Sequence[np.ndarray]
    of_target: bool  # the column is a target, so the inputs are what it must agree with
    window: int

    def count(self, far: Mask) -> int:
        return int(self._thinned(far).sum())

    def fits_answer(self, far: Mask, strength: float, repeated: float | None = None) -> bool:
        """`repeated` is the one value that these rows hold, if they hold only one."""
        y = self.examples.y
        if self.of_target:
            return self._fits(self.other_inputs, far, strength, repeated)
        if y.ndim > 1:
            return self._fits(list(y.T), far, strength, repeated)
        far = self._thinned(far)
        classes = y[:: self.window]
        found = _by_class(classes, far)
        if found.strength < strength:
            return False
        shown = np.isin(classes, classes[far])
        episodes = int(far.sum()) if repeated is None else _episodes(far[shown])
        is_signature = found.hits * far.mean() >= SIGNATURE_SHARE * found.base
        return found.chance(episodes) < CHANCE or bool(is_signature)

    def fits_other_inputs(self, far: Mask, strength: float, repeated: float | None = None) -> bool:
        """A real change of state moves other sensors too, and they keep their noise."""
        alive = [each for each in self.other_inputs if np.ptp(each[far]) > 0]
        return self.window == 1 and self._fits(alive, far, strength, repeated)

    def _fits(
        self, witnesses: Sequence[np.ndarray], far: Mask, strength: float, repeated: float | None
    ) -> bool:
        far = self._thinned(far)
        episodes = int(far.sum()) if repeated is None else _episodes(far)
        sound = [
            witness
            for witness in (each[:: self.window] for each in witnesses[:MOST_WITNESSES])
            if np.ptp(witness[far]) > 0 or not is_usual_code(float(witness[far][0]))
        ]
        if repeated is not None and any(_jumps(witness, far) for witness in sound):
            return True
        sizes = [np.abs(witness - np.median(_sample(witness))) for witness in sound]
        agreements = (_by_band(witness, far) for witness in sound + sizes)
        return any(
            found.strength >= strength and found.chance(episodes) * 2 * len(sound) < CHANCE
            for found in agreements
        )

    def _thinned(self, far: Mask) -> Mask:
        return np.logical_or.reduceat(far, np.arange(0, len(far), self.window))


def _episodes(far: Mask) -> int:
    """How many separate times it happened. A sensor that fails for one part of a log fails once."""
    when = _by_band(np.arange(len(far)), far)
    runs = int(np.count_nonzero(np.diff(far.astype(int), prepend=0) > 0))
    return 1 if when.hits > EPISODE_SHARE and when.base <= 0.5 else runs


def _jumps(witness: np.ndarray, far: Mask) -> bool:
    """Whether it has a level of its own in these rows. Drifting through them is not enough."""
    if far.sum() <= 3 or far.all():
        return False
    low, high = np.quantile(witness[far], [0.1, 0.9])
    others = witness[~far]
    reach = max(high - low, np.ptp(others) / LEVELS_IN_RANGE)
    near = np.count_nonzero((others >= low - reach) & (others <= high + reach))
    return bool(near <= far.sum() / FAR_ROWS_PER_STRAY)


def _by_class(classes: NDArray[np.int64], far: Mask) -> Agreement:
    base = np.bincount(classes) / len(classes)
    hits = np.bincount(classes[far], minlength=len(base)) / far.sum()
    favoured = hits > base
    choices = comb(int(np.count_nonzero(base)), int(favoured.sum()))
    return Agreement(float(hits[favoured].sum()), float(base[favoured].sum()), choices)


def _by_band(witness: np.ndarray, far: Mask) -> Agreement:
    """The band in which the far rows' share most exceeds all rows', as in Kuiper's test."""
    everything, own = np.sort(_sample(witness)), np.sort(_sample(witness[far]))
    before, through = (
        np.searchsorted(everything, own, side) / len(everything) for side in ("left", "right")
    )
    shares = np.arange(len(own) + 1) / len(own)
    opening, closing = before - shares[:-1], shares[1:] - through
    last = int((np.maximum.accumulate(opening) + closing).argmax())
    first = int(opening[: last + 1].argmax())
    hits = (last + 1 - first) / len(own)
    base = float(max(through[last] - before[first], hits * far.mean(), 1 / len(everything)))
    return Agreement(hits, base, 1 / base)


def _sample(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + len(values) // SAMPLE_ROWS]
