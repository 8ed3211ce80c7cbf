"""Set the limits of the check on the last layer, from logits of rows that training held out."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.split import cross_validation
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Integers
from kilonet.graph.events import for_each_class
from kilonet.graph.min_max import STEPS
from kilonet.graph.ood_margin import LEAST_LIMIT, MarginCheck, doubt_of, margins_of
from kilonet.graph.ops.conv import Filters
from kilonet.search.run import TrainingRun

FEWEST_RIGHT = 10  # held-out answers, or the check refuses nothing
CLASS_LOSS = 5  # times the share of all right answers, that a single class may lose of its own
FEWEST_IN_CLASS = 5
FOLDS, STARVED, LEARNABLE = 5, 0.65, 0.9  # shares of the rows: that folds train on, and get right


@dataclass(frozen=True)
class Tolerance:
    loss: float  # the share of the right held-out answers that may be refused
    # As a share of the usual margin. Held-out takes are often far more alike than another person's
    # will be, and would by themselves set a limit that refuses those.
    least_limit: float

    def least(self, usual: int) -> int:
        return max(round(self.least_limit * usual), LEAST_LIMIT)


TOLERANCES = {
    "loose": Tolerance(0.002, 0.95),
    "normal": Tolerance(0.005, 0.8),
    "strict": Tolerance(0.02, 0.5),
}


def margin_check(model: Model, run: TrainingRun, strictness: str) -> MarginCheck:
    """Where there are groups, the folds held them out whole."""
    if not (unseen := _unseen(run)):
        return _idle(len(model.classes))
    shifts = {model.classes.index(each.label): each.shift for each in run.recall}
    logits = for_each_class(unseen[0]) + [shifts.get(at, 0) for at in range(len(model.classes))]
    # A background is broad, so its answers are often unsure. --recall asks for the unsure ones.
    exempt = {*model.head.silent, *shifts}
    wanted = TOLERANCES[strictness]
    check = fitted_margin_check(logits, unseen[1], exempt, wanted)
    if not (model.as_float.find(Filters) and _folds_understate(logits, unseen[1])):
        return check
    least = wanted.least(check.usual)
    return replace(check, limits=tuple(min(each, least) for each in check.limits))


def fitted_margin_check(
    logits: Doubles, unseen: Examples, exempt: Collection[int], wanted: Tolerance
) -> MarginCheck:
    """Only right answers count, since a wrong one is no loss. `exempt` classes get no limit."""
    is_right = (logits.argmax(axis=1) == unseen.y) & np.isfinite(logits).all(axis=1)
    if (counts := is_right & ~np.isin(unseen.y, list(exempt))).sum() < FEWEST_RIGHT:
        return _idle(logits.shape[1])
    y, independent = unseen.y[counts], unseen.independent_rows * counts.mean()
    margins = margins_of(logits[counts].astype(np.float32), 0, y)
    usual = int(np.median(margins))
    doubt = doubt_of(margins, usual)
    least = max(_limit(doubt, wanted.loss, independent), wanted.least(usual))

    def limit_of(label: int) -> int:
        """A rare or hard class must not bear the whole loss."""
        own = doubt[y == label]
        if label in exempt or len(own) < FEWEST_IN_CLASS:
            return 0
        return round(max(least, np.quantile(own, 1 - CLASS_LOSS * wanted.loss)))

    return MarginCheck(usual, tuple(map(limit_of, range(logits.shape[1]))))


def costliest_margin_check(classes: int) -> MarginCheck:
    """It stands in while a budget is checked. It refuses nothing, and no compiler knows that."""
    return MarginCheck(STEPS - 2, tuple(STEPS * (2 + at % 2) for at in range(classes)))


def _folds_understate(logits: Doubles, unseen: Examples) -> bool:
    """Whether they had far too few rows, for a task that they still learnt well.

    A fold trains on no window that overlaps one which it holds out. In a short recording that
    leaves it half the windows, and it is far less sure than the network that learns from them all.
    Convolutions learn smoothed labels, which fix their usual margin, so that is a better guide.
    """
    shares = [rest.mean() for _, rest in cross_validation(unseen, FOLDS)]
    is_learnt = np.mean(logits.argmax(axis=1) == unseen.y) >= LEARNABLE
    return bool(is_learnt and shares and np.mean(shares) < STARVED)


def _idle(classes: int) -> MarginCheck:
    return MarginCheck(STEPS, (0,) * classes)


def _limit(doubt: Integers, loss: float, independent: float) -> float:
    """What all but `loss` of new rows stay within.

    Of n rows, the largest is passed by one new row in n + 1. So for fewer than 1 / `loss` rows the
    limit is widened, as the largest of a normal sample grows with the root of log n.
    """
    widening = np.sqrt(max(np.log(1 / loss) / np.log(independent + 2), 1))
    return float(np.quantile(doubt, 1 - loss) * widening)


def _unseen(run: TrainingRun) -> tuple[Doubles, Examples] | None:
    """From every fold if the search kept their answers, or else from the one that it has."""
    if run.unseen or not run.fold:
        return run.unseen
    return run.fold.frozen()[0].forward_unguarded(run.fold.held.x).astype(float), run.fold.held
