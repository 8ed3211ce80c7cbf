"""Take a network or trees from scikit-learn, with a guard."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from kilonet.graph import Model
from kilonet.importers.from_sklearn import read_sklearn
from kilonet.jobs.ranges import with_ranges


def from_sklearn(estimator: BaseEstimator, data: ArrayLike | None = None) -> Model:
    """Convert a fitted MLP, tree, forest or boosting estimator, alone or behind scalers.

    `data`, such as the training rows, gives the guard its ranges. Without it the guard catches
    only NaN, infinity and overflow. The model is compared with the estimator's own answers.
    """
    return converted(estimator, data, is_float32(data))


def is_float32(data: Any) -> bool:
    return np.asarray(data).dtype == np.float32


def converted(estimator: Any, data: ArrayLike | None, in_float32: bool) -> Model:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        imported = read_sklearn(estimator, in_float32)
        rows = None if data is None else imported.model.input.readings(data)[:]
        model = imported.model if rows is None else with_ranges(imported.model, rows)
        imported.compare(model, rows)
    return model
