"""When one cross-validated score counts as better than another, and when as the same."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from kilonet.search.validation import Validated

FLOOR = 1e-7  # errors that differ by less are the same
CLOSE = 0.03  # of the squared error
CLOSE_ACCURACY = 0.0075
VERY_CLOSE = 0.01  # a gap of this share is never worth a larger network, however quiet the folds
NOISE_WIDTHS = 1.5  # a gap within so many standard errors is taken for chance
LESS_SURE = 2.5  # times the best error: beyond it, equal accuracy is luck
CLEAR_GAIN = 0.2  # a method that takes this share off the error has won, however noisy the folds
# Nothing can be clearly better than a model that validates so well.
UNBEATABLE_ACCURACY, UNBEATABLE_ERROR = 0.9975, 1e-4
# The best of many trials is partly luck. So to win by far, one must gain a share of the error even
# after so many standard errors are taken off, and for classes some accuracy too.
FAR_NOISE_WIDTHS, FAR_GAIN, FAR_ACCURACY_GAIN = 2.5, 0.06, 0.0025
# A smaller loss of accuracy is worth a sturdier model. A dearer network must gain the second.
SLIGHT_ACCURACY, WORTHWHILE_ACCURACY = 0.005, 0.015
DECISIVE_ACCURACY = 0.1  # however much the blocks differ, as they do where each holds one class

T = TypeVar("T", bound=Validated)


def ranked(trials: Iterable[T]) -> list[T]:
    return sorted(trials, key=lambda trial: trial.error)


def gap(trial: Validated, other: Validated) -> tuple[float, float]:
    """How much more `trial` errs, and the standard error of that, from block to block."""
    differences = trial.errors - other.errors
    return float(differences.mean()), float(differences.std() / np.sqrt(len(differences)))


def clearly_beats(trial: Validated, other: Validated) -> bool:
    gain, noise = gap(other, trial)
    return gain > min(noise, CLEAR_GAIN * other.error)


def far_outscores(trial: Validated, other: Validated) -> bool:
    """A stricter test than `clearly_beats`, which trees must pass to replace a network."""
    gain, noise = gap(other, trial)
    if trial.accuracy is not None and other.accuracy is not None:
        gain *= trial.accuracy >= other.accuracy + FAR_ACCURACY_GAIN
    return gain - FAR_NOISE_WIDTHS * noise > FAR_GAIN * other.error


def as_good(trial: Validated, best: Validated) -> bool:
    """Within noise of the best, and in any case close: noisy validation proves nothing equal."""
    excess, noise = gap(trial, best)
    if excess <= np.clip(NOISE_WIDTHS * noise, VERY_CLOSE * best.error, CLOSE * best.error) + FLOOR:
        return True
    if trial.accuracy is None or best.accuracy is None or trial.error > LESS_SURE * best.error:
        return False
    # Less sure of its answers than the best, but right as often.
    noise = np.sqrt(best.accuracy * (1 - best.accuracy) / best.rows)
    return bool(best.accuracy - trial.accuracy <= min(2 * noise, CLOSE_ACCURACY))


def is_worse(trial: Validated, other: Validated, least: float = SLIGHT_ACCURACY) -> bool:
    """By more than chance, and for classes by the `least` accuracy. Else it is the better bet."""
    if trial.accuracy is None or other.accuracy is None:
        return not as_good(trial, other)
    (excess, noise), lost = gap(trial, other), other.accuracy - trial.accuracy
    return excess > NOISE_WIDTHS * noise * (lost < DECISIVE_ACCURACY) and lost > least


def is_worth_more(dearer: Validated, cheaper: Validated) -> bool:
    return is_worse(cheaper, dearer, WORTHWHILE_ACCURACY)


def cheapest_good(trials: Sequence[T], cost: Callable[[T], Any]) -> T:
    """Of those that are as good as the best."""
    best = ranked(trials)[0]
    good = (trial for trial in trials if as_good(trial, best))
    return min(good, key=lambda trial: (cost(trial), trial.error))


def is_unbeatable(trial: Validated) -> bool:
    if trial.accuracy is None:
        return trial.error < UNBEATABLE_ERROR
    return trial.accuracy >= UNBEATABLE_ACCURACY
