"""Which test rows a model gets wrong, and how badly."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Doubles, Integers, Mask
from kilonet.graph.heads import UNKNOWN
from kilonet.graph.model import Model
from kilonet.results.scores import TestSet, true_answers

WORST_SHARE = 0.05  # of a regression's rows count as its mistakes


@dataclass(frozen=True, eq=False)
class Misses:
    """Each array has one value for each test row."""

    is_wrong: Mask
    badness: Doubles  # it only ranks the rows
    truth: Integers  # a class of the model; for numbers, the target that is missed most
    answer: Integers  # a class or UNKNOWN; for numbers, 0 or UNKNOWN

    def worst(self, most: int) -> Integers:
        rows = np.flatnonzero(self.is_wrong)
        return rows[np.argsort(-self.badness[rows], kind="stable")[:most]]


def misses_of(model: Model, test: TestSet) -> Misses:
    if model.task == "classify":
        answer, confidence = test.votes(model)
        return Misses(answer != test.y, confidence.astype(float), test.y, answer)
    values = test.values(model).astype(float)
    is_refused = np.isnan(values[:, 0])
    if model.task == "anomaly":
        truth = true_answers(test.y, model.task, model.dataset.classes, model.dataset.normal)
        answer = np.where(is_refused, UNKNOWN, values[:, 0] > 0)
        return Misses(answer != truth, np.abs(np.nan_to_num(values[:, 0])), truth, answer)
    errors = np.abs(np.where(is_refused[:, None], test.y.mean(axis=0), values) - test.y)
    errors /= np.maximum(test.y.std(axis=0), 1e-30)
    badness = errors.max(axis=1)
    answered = np.where(is_refused, 0, badness)
    is_far = (answered >= np.quantile(answered, 1 - WORST_SHARE)) & (answered > 0)
    answer = np.where(is_refused, UNKNOWN, 0)
    return Misses(is_far | is_refused, badness, errors.argmax(axis=1), answer)
