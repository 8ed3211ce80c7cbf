"""Seeded ensembles of scikit-learn, and the readings at which their answers can turn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

KINDS = ("DecisionTree", "RandomForest", "ExtraTrees", "GradientBoosting", "HistGradientBoosting")
SCALERS = ((), (StandardScaler,), (), (MinMaxScaler,), (RobustScaler, MaxAbsScaler), ())


@dataclass(frozen=True)
class Fitted:
    estimator: Any
    x: np.ndarray  # float64, as a log gives it

    @property
    def rows(self):
        return self.x.astype(np.float32)


def readings(rng, rows=200):
    """Around zero, far from it on either side, tiny, in counts, and with two decimals."""
    noise = rng.standard_normal((rows, 6))
    columns = noise * [1, 30, 5, 1e-6, 3, 2] + [0, 1e5, -900, 0, 0, 0]
    columns[:, 4], columns[:, 5] = columns[:, 4].round(), columns[:, 5].round(2)
    return columns, np.sin(2 * noise[:, :3]).sum(axis=1) + noise[:, 3:].prod(axis=1) / 2


def random_ensemble(seed, kind=None, classes=None, scalers=None):
    """The seed chooses whatever is not given. 0 classes make a regression."""
    rng = np.random.default_rng(seed)
    kind = kind or KINDS[seed % len(KINDS)]
    classes = (0, 2, 3, 5)[seed // len(KINDS) % 4] if classes is None else classes
    x, y = readings(rng)
    options = {"max_depth": int(rng.integers(2, 7)), "random_state": seed}
    if kind != "DecisionTree":
        options["max_iter" if kind.startswith("Hist") else "n_estimators"] = int(rng.integers(2, 9))
    if classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)
    elif "Boosting" not in kind and seed % 2:
        y = np.column_stack([y, 1e4 + 300 * y**2])
    family = tree if kind == "DecisionTree" else ensemble
    last = getattr(family, kind + ("Classifier" if classes else "Regressor"))(**options)
    steps = [each() for each in (SCALERS[seed % len(SCALERS)] if scalers is None else scalers)]
    return Fitted((make_pipeline(*steps, last) if steps else last).fit(x, y), x)


def source_thresholds(estimator):
    """(feature, threshold) of every split, in the readings' units to within some roundings."""
    *scalers, last = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    if hasattr(last, "_predictors"):
        nodes = np.concatenate([each.nodes for row in last._predictors for each in row])
        splits = nodes[nodes["is_leaf"] == 0]
        features, thresholds = splits["feature_idx"], splits["num_threshold"]
    else:
        members = getattr(last, "estimators_", [last])
        trees = [each.tree_ for each in getattr(members, "flat", members)]
        features = np.concatenate([each.feature[each.feature >= 0] for each in trees])
        thresholds = np.concatenate([each.threshold[each.feature >= 0] for each in trees])
    table = np.repeat(thresholds[:, None], last.n_features_in_, axis=1)
    for scaler in reversed(scalers):
        table = scaler.inverse_transform(table)
    return features, table[np.arange(len(table)), features]


def around_thresholds(rows, features, thresholds, copies=6, steps=3):
    """Some of the rows for each split, with its reading on the threshold and just beside it."""
    near = thresholds.astype(np.float32)[:, None]
    near = near + np.arange(-steps, steps + 1, dtype=np.float32) * np.spacing(np.abs(near))
    picked = np.random.default_rng(0).integers(len(rows), size=(len(features), copies, 1))
    x = rows[np.broadcast_to(picked, (len(features), copies, near.shape[1]))]
    x[np.arange(len(features)), :, :, features] = near[:, None]
    return x.reshape(-1, rows.shape[1])


def assert_same_answers(model, x, values=None, probabilities=None, labels=None):
    """Classes must be equal wherever the source's two likeliest differ by more than a rounding."""
    assert model.accepts(x).mean() > 0.9
    x, kept = x[model.accepts(x)], model.accepts(x)
    if probabilities is None:
        values = np.reshape(values, (len(kept), -1))[kept]
        assert (np.abs(model.forward(x) - values) <= 1e-6 * np.abs(values).max(axis=0)).all()
        return
    probabilities = np.asarray(probabilities)[kept]
    np.testing.assert_allclose(model.probabilities(x), probabilities, atol=1e-6, rtol=0)
    margins = np.diff(np.sort(probabilities)[:, -2:])[:, 0]
    is_clear = margins > 1e-6
    ours = np.array(model.classes)[model.classify(x)]
    np.testing.assert_array_equal(ours[is_clear], np.ravel(labels)[kept][is_clear].astype(str))
