"""Which of two models is the better on the same logs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.data.table.labels import label_key
from kilonet.data.table.names import name_key
from kilonet.graph.arrays import Integers
from kilonet.jobs.evaluating.evaluation import Evaluation
from kilonet.results.evaluation import Comparison, Difference
from kilonet.results.intervals import mean_interval

MOST_LISTED = 1000
MOSTLY = 0.5  # of the rows or windows: two models must share so many to be compared


def compare(own: Evaluation, other: Evaluation) -> Comparison:
    """On the rows that both answer, so that what is hard for both cancels out."""
    keys = [_keys(each) for each in (own, other)]
    _, ours, theirs = np.intersect1d(keys[0], keys[1], return_indices=True)
    are_few = len(ours) < MOSTLY * min(map(len, keys))
    if are_few or _job(own) != _job(other) or _truths_differ(own, ours, other, theirs):
        return Comparison("not comparable")
    ours, theirs = ours[np.argsort(ours)], theirs[np.argsort(ours)]
    gains = other.losses[theirs] - own.losses[ours]
    sampling = own.test.sampling.among(np.isin(np.arange(len(own.losses)), ours))
    low, high = mean_interval(gains, sampling.worth(gains, float(gains.var())))
    if own.saved.model.classes:
        answers = _labels(own, own.answers[ours]), _labels(other, other.answers[theirs])
        differing = np.flatnonzero(answers[0] != answers[1])
    else:
        differing = np.argsort(-np.abs(gains), kind="stable")[: np.count_nonzero(gains)]
    differences = tuple(
        Difference(
            own.places.files[own.places.file[a]],
            int(own.places.line[a]),
            truth=own.shown(own.truth[a]),
            answer=own.shown(own.answers[a]),
            other=other.shown(other.answers[b]),
        )
        for a, b in zip(ours[differing[:MOST_LISTED]], theirs[differing], strict=False)
    )
    return Comparison(
        "worse" if low > 0 else "better" if high < 0 else "no clear difference",
        rows=len(ours),
        gain=0 - float(gains.mean()),
        gain_interval=(0 - high, 0 - low),
        differing=len(differing),
        differences=differences,
    )


def _job(evaluation: Evaluation) -> list[Any]:
    """Models of numbers must predict the same ones."""
    model = evaluation.saved.model
    names = [] if model.classes else [name_key(each.name) for each in model.targets]
    return [model.targets[0].ahead, *names]


def _truths_differ(own: Evaluation, ours: Integers, other: Evaluation, theirs: Integers) -> bool:
    """Whether the two take another class for right in a row whose class both know."""
    if not own.saved.model.classes:
        return False
    first, second = own.truth[ours], other.truth[theirs]
    is_known = (first < len(own.saved.model.classes)) & (second < len(other.saved.model.classes))
    return bool((_labels(own, first[is_known]) != _labels(other, second[is_known])).any())


def _labels(evaluation: Evaluation, classes: Integers) -> NDArray[Any]:
    known = range(-1, len(evaluation.saved.model.classes))  # from "unknown" on
    return np.array([label_key(evaluation.shown(at)) for at in known])[classes + 1]


def _keys(evaluation: Evaluation) -> Integers:
    return evaluation.places.file.astype(np.int64) * 2**32 + evaluation.places.line
