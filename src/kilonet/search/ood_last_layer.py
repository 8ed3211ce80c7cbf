"""The check on the last layer of convolutions: a distance among its inputs, plus the doubt.

The classes' shape comes from training's distorted windows, so it bears what the network does.
Each fold's network has other features. So a distance counts in units of the usual one among that
network's own windows, and the limit carries over from the folds in those.
"""

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.split import cross_validation
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles
from kilonet.graph.ood import OodDetector
from kilonet.graph.ood_margin import LEAST_LIMIT, MarginCheck, doubt_of, margins_of
from kilonet.graph.ops.series import Series
from kilonet.search import ood_margin
from kilonet.search.ood_features import last_ood_features
from kilonet.search.ood_shape import Shape, class_means
from kilonet.search.run import Embedding, TrainingRun

SHRINKAGE = 0.1  # of the features' mean variance, which is added to each one's
LEAST_VARIANCE = 1e-6  # of features that batch normalisation leaves near 1
# A score is the squared distance, plus so many times the doubt as a share of the usual margin.
# A new style raises the doubt alone, and an untaught class raises both.
DOUBT_WEIGHT = 4
# Held-out takes are often far more alike than another person's will be.
LEAST_LIMITS = {"loose": 12, "normal": 8.5, "strict": 5.7}
SOUND_SHARE = 0.6  # of those, since all words lie much nearer each other than gestures do
# A steady machine's windows hardly differ, so a slight drift is far beyond them. An untaught class
# lies about as far off as the taught ones do. So the limit is at least this share of the way
# to the nearest, in squares.
NEAREST_SHARES = {"loose": 1, "normal": 0.5, "strict": 0.25}
LARGEST_DOUBT_LIMIT = 2**15 - 1
FOLDS, STARVED, LEARNABLE = 5, 0.65, 0.9  # shares of the rows: that folds train on, and get right


def last_layer_check(
    model: Model, run: TrainingRun, strictness: str
) -> tuple[MarginCheck, OodDetector | None]:
    """Their scores add up. Where there are groups, the folds held them out whole."""
    classes, exempt = len(model.classes), list(ood_margin.exempt_classes(model, run))
    idle = ood_margin.idle_margin_check(classes), None
    if not ((embeddings := run.embeddings) and (found := ood_margin.unseen_logits(model, run))):
        return idle
    logits, unseen = found
    if (counts := ood_margin.counted(logits, unseen.y, exempt)).sum() < ood_margin.FEWEST_RIGHT:
        return idle
    positions, distances = last_ood_features(model), np.zeros(len(unseen))
    columns = [model.feature_op.features[at] for at in positions]
    for fold in embeddings.folds:
        shape = _shape(fold, columns, classes, exempt)
        distances[fold.held] = shape.distances(fold.held_features[:, columns], unseen.y[fold.held])

    y, independent = unseen.y[counts], unseen.independent_rows * counts.mean()
    margins = margins_of(logits[counts].astype(np.float32), 0, y)
    usual = max(int(np.median(margins)), 1)
    scores = distances[counts] ** 2 + DOUBT_WEIGHT * doubt_of(margins, usual) / usual
    loss, least = ood_margin.TOLERANCES[strictness].loss, LEAST_LIMITS[strictness]
    least *= SOUND_SHARE if any(series.mel for series in model.as_float.find(Series)) else 1
    # The root of a score has a tail like that of a distance, for which few rows widen the limit.
    radii = ood_margin.class_limits(np.sqrt(scores), y, classes, loss, independent, np.sqrt(least))
    if np.isinf(radii).all():
        return idle
    if _folds_understate(logits, unseen):
        radii[np.isfinite(radii)] = np.sqrt(least)
    limits = (radii**2 * usual / DOUBT_WEIGHT).clip(LEAST_LIMIT, LARGEST_DOUBT_LIMIT)
    check = MarginCheck(usual, tuple(np.where(np.isinf(radii), 0, limits).astype(int).tolist()))

    own, gains = _shape(embeddings.final, columns, classes, exempt), embeddings.gains[columns]
    radii = np.maximum(radii, np.sqrt(NEAREST_SHARES[strictness]) * _to_nearest_class(own))
    gains = np.where(gains > 0, gains, 1)  # a network whose filters are all dead still keeps one
    frozen = Shape(own.means * gains, own.covariance * np.outer(gains, gains))
    return check, frozen.in_integers(
        positions, embeddings.final.features[:, columns] * gains, radii
    )


def costliest_last_ood(model: Model) -> OodDetector:
    """It stands in while a budget is checked. It refuses nothing, and no compiler knows that."""
    positions, classes = last_ood_features(model), range(len(model.classes))
    count = len(positions)
    return OodDetector(
        tuple(positions),
        tuple((-at, 1 + 2 * at) for at in np.linspace(1, 2, count).tolist()),
        tuple(tuple(range(each % 2, each % 2 + count)) for each in classes),
        tuple(at % 3 - 1 for at in range(count * (count + 1) // 2)),
        shift=12,
        shares=tuple(1 + each % 2 for each in classes),
    )


def _to_nearest_class(shape: Shape) -> Doubles:
    """From each class's mean."""
    labels = np.arange(len(shape.means))
    distances = np.array([shape.distances(shape.means, 0 * labels + each) for each in labels])
    return np.asarray(np.where(np.eye(len(labels)), np.inf, distances).min(axis=1))


def _folds_understate(logits: Doubles, unseen: Examples) -> bool:
    """Whether they had far too few rows, for a task that they still learnt well.

    A fold trains on no window that overlaps one which it holds out. In a short recording that
    leaves it half the windows, and it is far less sure than the network that learns from them all.
    """
    shares = [rest.mean() for _, rest in cross_validation(unseen, FOLDS)]
    is_learnt = np.mean(logits.argmax(axis=1) == unseen.y) >= LEARNABLE
    return bool(is_learnt and shares and np.mean(shares) < STARVED)


def _shape(views: Embedding, columns: list[int], classes: int, exempt: list[int]) -> Shape:
    """In which the views' mean squared distance is 1. A broad background would hide the others."""
    x = views.features[:, columns]
    means, is_own = class_means(x, views.y, classes), ~np.isin(views.y, exempt)
    offsets: Doubles = (x - means[views.y])[is_own if is_own.any() else ...]
    within = offsets.T @ offsets / len(offsets)
    least = max(SHRINKAGE * np.diag(within).mean(), LEAST_VARIANCE)
    covariance = within + least * np.eye(len(columns))
    return Shape(means, covariance * max(np.trace(np.linalg.solve(covariance, within)), 1))
