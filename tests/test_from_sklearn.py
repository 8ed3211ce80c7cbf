import numpy as np
import pandas as pd
import pytest
from commands import PUMP
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

import kilonet

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

LOG = pd.read_csv(PUMP)[::4]
X, STATE = LOG[["flow", "pressure"]], LOG["state"]


def mlp(kind=MLPClassifier, **options):
    return kind(
        hidden_layer_sizes=(6, 5), max_iter=15, learning_rate_init=0.03, random_state=0, **options
    )


@pytest.mark.parametrize(
    ("scalers", "activation"),
    [
        ([], "relu"),
        ([StandardScaler()], "tanh"),
        ([StandardScaler(with_mean=False), "passthrough"], "logistic"),
        ([StandardScaler(with_std=False)], "identity"),
        ([MinMaxScaler((-1, 3))], "relu"),
        ([RobustScaler(), MinMaxScaler()], "relu"),
        ([RobustScaler(with_centering=False)], "relu"),
    ],
)
@pytest.mark.parametrize("y", [STATE, np.where(STATE == "normal", 10.0, 2.0)], ids=["3", "2"])
def test_a_classifier_keeps_its_answers_and_names(scalers, activation, y):
    theirs = make_pipeline(*scalers, mlp(activation=activation)).fit(X, y)
    model = kilonet.from_sklearn(theirs)
    assert model.inputs == ["flow", "pressure"]
    assert model.classes in (["normal", "severe", "wear"], ["2", "10"])
    np.testing.assert_allclose(model.probabilities(X), theirs.predict_proba(X), atol=1e-5)
    assert (theirs.classes_[model.classify(X)] == theirs.predict(X)).all()


def test_a_regressor_of_adc_counts_loses_nothing():
    x = np.rint(X.to_numpy() * 10) + 8e6
    theirs = make_pipeline(StandardScaler(), mlp(MLPRegressor)).fit(x, X.to_numpy() / 10)
    model = kilonet.from_sklearn(theirs)
    assert [sensor.offset for sensor in model.sensors] == pytest.approx(x.mean(axis=0), abs=0.5)
    np.testing.assert_allclose(model.forward(x), theirs.predict(x), atol=1e-5)


def test_data_gives_the_guard_and_int8():
    theirs = mlp().fit(X, STATE)
    rows = [[30, 2], [30, 500], [np.nan, 2]]
    assert kilonet.from_sklearn(theirs).accepts(rows).tolist() == [True, True, False]
    assert kilonet.from_sklearn(theirs, X).accepts(rows).tolist() == [True, False, False]
    result = kilonet.export(theirs, "net", precision="int8", data=X)
    assert result.report["device"]["function"] == "net_classify_int"
    assert np.mean(theirs.classes_[result.model.classify(X)] == theirs.predict(X)) > 0.99


def test_a_subclass_that_answers_otherwise_is_caught():
    class Doubled(MLPRegressor):
        def predict(self, X):
            return 2 * super().predict(X)

    with pytest.raises(kilonet.CheckError, match="does not agree with scikit-learn"):
        kilonet.from_sklearn(mlp(Doubled).fit(X, X["flow"]))


@pytest.mark.parametrize(
    ("estimator", "y", "words"),
    [
        (mlp(), None, "not fitted"),
        (LogisticRegression(), STATE, "not a LogisticRegression"),
        (make_pipeline(PCA(), mlp()), STATE, "PCA"),
        (make_pipeline(MinMaxScaler(clip=True), mlp()), STATE, "clip=True"),
        (mlp(), X.gt(X.mean()), "multilabel"),
    ],
)
def test_anything_else_is_refused(estimator, y, words):
    with pytest.raises(kilonet.InputError, match=words):
        kilonet.from_sklearn(estimator if y is None else estimator.fit(X, y))


def test_a_later_export_without_data_keeps_the_guard(tmp_path):
    rows = np.random.default_rng(0).normal(size=(80, 2))
    fitted = mlp().fit(rows, rows[:, 0] > 0)
    kilonet.export(fitted, tmp_path / "g", data=rows)
    guarded = (tmp_path / "g/g.c").read_text()
    kilonet.export(fitted, tmp_path / "g")
    assert (tmp_path / "g/g.c").read_text() == guarded
