"""Set the limits of the check on the logits, from logits of rows that training held out."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from kilonet.data.examples import Examples
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Integers, Mask
from kilonet.graph.events import for_each_class
from kilonet.graph.min_max import STEPS
from kilonet.graph.ood_margin import LEAST_LIMIT, MarginCheck, doubt_of, margins_of
from kilonet.search.run import TrainingRun

FEWEST_RIGHT = 10  # held-out answers, or the check refuses nothing
CLASS_LOSS = 5  # times the share of all right answers, that a single class may lose of its own
FEWEST_IN_CLASS = 5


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
    if not (unseen := unseen_logits(model, run)):
        return idle_margin_check(len(model.classes))
    return fitted_margin_check(*unseen, exempt_classes(model, run), TOLERANCES[strictness])


def exempt_classes(model: Model, run: TrainingRun) -> set[int]:
    """A background is broad, so its answers are often unsure. --recall asks for the unsure ones."""
    return {*model.head.silent, *(model.classes.index(each.label) for each in run.recall)}


def fitted_margin_check(
    logits: Doubles, unseen: Examples, exempt: Collection[int], wanted: Tolerance
) -> MarginCheck:
    """`exempt` classes get no limit."""
    if (counts := counted(logits, unseen.y, exempt)).sum() < FEWEST_RIGHT:
        return idle_margin_check(logits.shape[1])
    y, independent = unseen.y[counts], unseen.independent_rows * counts.mean()
    margins = margins_of(logits[counts].astype(np.float32), 0, y)
    usual = int(np.median(margins))
    doubt, classes = doubt_of(margins, usual), logits.shape[1]
    limits = class_limits(doubt, y, classes, wanted.loss, independent, wanted.least(usual))
    return MarginCheck(usual, tuple(round(each) if each < np.inf else 0 for each in limits))


def counted(logits: Doubles, y: Integers, exempt: Collection[int]) -> Mask:
    """Only right answers set a limit, since a wrong one is no loss."""
    is_right = (logits.argmax(axis=1) == y) & np.isfinite(logits).all(axis=1)
    return np.asarray(is_right & ~np.isin(y, list(exempt)))


def class_limits(
    scores: Doubles | Integers,
    y: Integers,
    classes: int,
    loss: float,
    independent: float,
    least: float,
) -> Doubles:
    """From the scores of right held-out answers. A class with too few gets an infinite limit."""
    least = max(_limit(scores, loss, independent), least)

    def limit_of(own: Doubles | Integers) -> float:
        """A rare or hard class must not bear the whole loss."""
        if len(own) < FEWEST_IN_CLASS:
            return np.inf
        return max(least, float(np.quantile(own, 1 - CLASS_LOSS * loss)))

    return np.array([limit_of(scores[y == each]) for each in range(classes)])


def costliest_margin_check(classes: int) -> MarginCheck:
    """It stands in while a budget is checked. It refuses nothing, and no compiler knows that."""
    return MarginCheck(STEPS - 2, tuple(STEPS * (2 + at % 2) for at in range(classes)))


def idle_margin_check(classes: int) -> MarginCheck:
    return MarginCheck(STEPS, (0,) * classes)


def _limit(scores: Doubles | Integers, loss: float, independent: float) -> float:
    """What all but `loss` of new rows stay within.

    Of n rows, the largest is passed by one new row in n + 1. So for fewer than 1 / `loss` rows the
    limit is widened, as the largest of a normal sample grows with the root of log n.
    """
    widening = np.sqrt(max(np.log(1 / loss) / np.log(independent + 2), 1))
    return float(np.quantile(scores, 1 - loss) * widening)


def unseen_logits(model: Model, run: TrainingRun) -> tuple[Doubles, Examples] | None:
    """From every fold if the search kept their answers, or else from the one that it has."""
    if run.unseen:
        logits, unseen = run.unseen
    elif run.fold:
        unseen = run.fold.held
        logits = run.fold.frozen()[0].forward_unguarded(unseen.x).astype(float)
    else:
        return None
    shifts = {each.label: each.shift for each in run.recall}
    return for_each_class(logits) + [shifts.get(each, 0) for each in model.classes], unseen
