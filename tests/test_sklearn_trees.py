"""scikit-learn's trees, forests and boosting must keep their answers, on every threshold too."""

import numpy as np
import pandas as pd
import pytest
from random_trees import (
    around_thresholds,
    assert_same_answers,
    random_ensemble,
    readings,
    source_thresholds,
)
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import kilonet
from kilonet import CheckError, InputError
from kilonet.graph import UNKNOWN
from kilonet.importers import sklearn_trees

X, Y = readings(np.random.default_rng(0), 400)


def assert_as_source(model, estimator, x):
    if is_classifier(estimator):
        assert_same_answers(model, x, None, estimator.predict_proba(x), estimator.predict(x))
    else:
        assert_same_answers(model, x, estimator.predict(x))


@pytest.mark.parametrize("seed", range(60))
def test_a_random_ensemble_answers_as_its_source(seed):
    fitted = random_ensemble(seed)
    data = (fitted.x, fitted.rows, fitted.rows, fitted.x, None)[seed // 6 % 5]
    model = kilonet.from_sklearn(fitted.estimator, data)
    edges = around_thresholds(fitted.rows, *source_thresholds(fitted.estimator))
    x = np.concatenate([fitted.rows, edges])
    assert_as_source(model, fitted.estimator, x.astype(getattr(data, "dtype", float)))


@pytest.mark.parametrize("copy", [True, False])
def test_counts_behind_a_scaler_keep_their_answers(copy):
    rng = np.random.default_rng(0)
    counts, new = rng.integers(200, size=(300, 3)), rng.integers(200, size=(5000, 3))
    steps = make_pipeline(StandardScaler(copy=copy), DecisionTreeClassifier(random_state=0))
    steps.fit(counts, rng.integers(3, size=300))
    model = kilonet.export(steps, "counts", data=counts, chip="host").model
    np.testing.assert_array_equal(model.classify(new), steps.predict(new))


def test_a_threshold_that_float32_would_round_up_is_not():
    low = np.float32(1) + np.spacing(np.float32(1)) * np.array([[1], [6]], np.float32)
    tree = DecisionTreeClassifier().fit(low, ["low", "high"])
    rounded = np.float32(tree.tree_.threshold[0])
    assert rounded > tree.tree_.threshold[0]
    model = kilonet.from_sklearn(tree)
    assert model.classes[model.classify([[rounded]])[0]] == "high" == tree.predict([[rounded]])[0]


@pytest.mark.parametrize("fewest", [1, 3])
def test_tied_votes_go_to_the_first_class(fewest):
    noise = np.random.default_rng(0).integers(3, size=len(X))
    forest = ensemble.RandomForestClassifier(4, min_samples_leaf=fewest, random_state=0)
    x = readings(np.random.default_rng(1), 4000)[0].astype(np.float32)
    votes = forest.fit(X, noise).predict_proba(x)
    is_tied = np.diff(np.sort(votes)[:, -2:])[:, 0] < 1e-12
    assert is_tied.sum() > 20
    firsts = (votes > votes.max(axis=1, keepdims=True) - 1e-12).argmax(axis=1)
    np.testing.assert_array_equal(kilonet.from_sklearn(forest).classify(x), firsts)


@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.GradientBoostingClassifier(loss="exponential", n_estimators=5),
        ensemble.GradientBoostingClassifier(init="zero", n_estimators=5, subsample=0.5),
        ensemble.GradientBoostingRegressor(loss="huber", n_estimators=5),
        ensemble.HistGradientBoostingRegressor(loss="quantile", quantile=0.9, max_iter=5),
        ensemble.RandomForestClassifier(3, class_weight="balanced"),
        DecisionTreeRegressor(min_samples_leaf=400),  # one leaf
    ],
    ids=repr,
)
def test_other_settings_keep_their_answers(estimator):
    estimator.set_params(random_state=0).fit(X, Y > 0.5 if is_classifier(estimator) else Y)
    assert_as_source(kilonet.from_sklearn(estimator, X), estimator, X.astype(np.float32))


def test_trees_that_learnt_from_missing_readings_refuse_those():
    gappy = np.where((Y > 1)[:, None] & (np.arange(6) == 0), np.nan, X)
    boosted = ensemble.HistGradientBoostingClassifier(max_iter=5).fit(gappy, Y > 1)
    model = kilonet.from_sklearn(boosted)
    assert (model.classify(gappy[Y > 1]) == UNKNOWN).all()
    assert_as_source(model, boosted, X.astype(np.float32))


@pytest.mark.parametrize(
    ("estimator", "y", "words"),
    [
        (ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=2), Y**2, "poisson loss"),
        (ensemble.HistGradientBoostingRegressor(categorical_features=[4]), Y, "Categorical"),
        (ensemble.GradientBoostingRegressor(init=LinearRegression()), Y, "Omit init"),
        (ensemble.RandomForestClassifier(2), X[:, :2] > X[0, :2], "multilabel"),
        (ensemble.AdaBoostRegressor(n_estimators=2), Y, "not a AdaBoostRegressor"),
    ],
)
def test_what_cannot_be_converted_is_named(estimator, y, words):
    with pytest.raises(InputError, match=words):
        kilonet.from_sklearn(estimator.fit(np.abs(X), y))


def test_a_conversion_that_takes_another_path_is_refused(monkeypatch):
    def one_step_high(tree, values):
        thresholds = np.nextafter(tree.threshold.astype(np.float32), np.inf, dtype=np.float32)
        return tree.children_left, tree.children_right, tree.feature, thresholds, values

    monkeypatch.setattr(sklearn_trees, "_plain", one_step_high)
    with pytest.raises(CheckError, match="does not agree with scikit-learn"):
        kilonet.from_sklearn(DecisionTreeRegressor(max_depth=3).fit(X, Y))


def test_a_forest_is_exported_with_its_names_and_opens_again():
    frame = pd.DataFrame(X[:, :3], columns=["tilt", "pressure", "depth"])
    forest = ensemble.RandomForestClassifier(3, max_depth=3).fit(
        frame, np.where(Y > 0, "up", "down")
    )
    result = kilonet.export(forest, "lift", data=frame)
    assert result.report["trees"]["count"] == 3 and "3 trees" in repr(result)
    model = kilonet.load("lift/lift.kilonet")
    assert (model.inputs, model.classes) == (list(frame), ["down", "up"])
    np.testing.assert_array_equal(
        np.array(model.classes)[model.classify(frame)], forest.predict(frame)
    )
    assert model.classify([[0, 0, -900]]) == UNKNOWN


def test_a_forest_too_large_for_the_chip_does_not_fit():
    forest = ensemble.RandomForestRegressor(40, random_state=0).fit(X, Y)
    with pytest.raises(CheckError, match=r"does not fit the uno.*fewer or shallower trees"):
        kilonet.export(forest, "big", chip="uno")


def test_a_tree_that_knows_its_rows_by_heart_survives_int8():
    tree = DecisionTreeRegressor(random_state=0).fit(X, Y)
    model = kilonet.export(tree, "exact", data=X, precision="int8").model
    np.testing.assert_allclose(model.forward(X)[:, 0], Y, atol=1e-3)
