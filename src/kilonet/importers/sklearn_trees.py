"""scikit-learn's trees, forests and boosting, as plain nodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.tree import BaseDecisionTree

from kilonet.errors import InputError
from kilonet.graph.arrays import Doubles
from kilonet.graph.forest import check_size
from kilonet.importers.trees import Nodes

FORESTS = (
    *(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    *(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
)
BOOSTING = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
HISTOGRAM_BOOSTING = (
    ensemble.HistGradientBoostingClassifier,
    ensemble.HistGradientBoostingRegressor,
)
TREE_ESTIMATORS = (BaseDecisionTree, *FORESTS, *BOOSTING, *HISTOGRAM_BOOSTING)

# Of one tree's nodes: left, right, feature, threshold and values.
Tree = tuple[Any, Any, Any, Any, Any]


def nodes_of(estimator: Any) -> tuple[Nodes, Doubles]:
    """And what each output starts at."""
    if isinstance(estimator, HISTOGRAM_BOOSTING):
        return _histogram_boosting(estimator)
    if isinstance(estimator, BOOSTING):
        return _boosting(estimator)
    if is_classifier(estimator) and estimator.n_outputs_ > 1:
        raise InputError("A multilabel classifier cannot be converted. Fit one for each label.")
    trees = [each.tree_ for each in getattr(estimator, "estimators_", [estimator])]
    check_size(sum(tree.n_leaves for tree in trees), trees[0].value[0].size)
    nodes = _joined([_plain(t, t.value.reshape(t.node_count, -1) / len(trees)) for t in trees])
    return nodes, np.zeros(nodes.values.shape[1])


def _boosting(estimator: Any) -> tuple[Nodes, Doubles]:
    start = estimator.init_
    is_constant = isinstance(start, DummyClassifier | DummyRegressor) or start == "zero"
    if not is_constant or getattr(start, "strategy", "") in ("stratified", "uniform"):
        raise InputError("Boosting that starts from an estimator cannot be converted. Omit init.")
    marks = np.eye(estimator.estimators_.shape[1]) * estimator.learning_rate
    trees = [(each, marks[at]) for row in estimator.estimators_ for at, each in enumerate(row)]
    row = np.zeros((1, estimator.n_features_in_), np.float32)
    whole = getattr(estimator, "decision_function", estimator.predict)(row).ravel()
    starts = whole - sum(each.predict(row) * mark for each, mark in trees)
    gain = 2 if estimator.loss == "exponential" else 1  # its scores are half the log of the odds
    parts = [_plain(each.tree_, each.tree_.value[:, 0] * mark * gain) for each, mark in trees]
    return _joined(parts), starts * gain


def _histogram_boosting(estimator: Any) -> tuple[Nodes, Doubles]:
    if estimator.is_categorical_ is not None and estimator.is_categorical_.any():
        raise InputError("Categorical features cannot be converted. Give them as numbers.")
    if estimator.loss in ("poisson", "gamma"):
        raise InputError(f"The {estimator.loss} loss cannot be converted. Use squared_error.")
    marks, parts = np.eye(estimator.n_trees_per_iteration_), []
    for predictors in estimator._predictors:  # scikit-learn has no public way to these trees
        for mark, each in zip(marks, (each.nodes for each in predictors), strict=True):
            left = np.where(each["is_leaf"], -1, each["left"].astype(np.int64))
            tests = each["feature_idx"], each["num_threshold"]
            parts.append((left, each["right"], *tests, each["value"][:, None] * mark))
    return _joined(parts), np.ravel(estimator._baseline_prediction)


def _plain(tree: Any, values: Doubles) -> Tree:
    return tree.children_left, tree.children_right, tree.feature, tree.threshold, values


def _joined(trees: Sequence[Tree]) -> Nodes:
    counts = np.array([len(tree[0]) for tree in trees])
    roots = np.cumsum(counts) - counts
    left, right, features, thresholds, values = map(np.concatenate, zip(*trees, strict=True))
    shifts = np.repeat(roots, counts)
    left = np.where(left < 0, -1, left + shifts)
    return Nodes(roots, left, right + shifts, features, thresholds, values)
