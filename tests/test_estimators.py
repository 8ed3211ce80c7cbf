"""The estimators among scikit-learn's tools, and export and verify from Python."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from bs4 import BeautifulSoup
from commands import PUMP, snapshot
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import kilonet
from kilonet import Classifier, Regressor

LOG = pd.read_csv(PUMP)
X, STATE = LOG[["flow", "pressure"]], LOG["state"]

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "A row of weight 2 is not that row twice: the batches, and the means that scale the "
        "inputs, differ. Weight 0 is the same as no row, which is tested below."
    ),
}


@parametrize_with_checks(
    [Classifier((16,), epochs=60), Regressor((16,), epochs=60)],
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES,
)
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


def test_pipeline_grid_search_and_cross_validation():
    pipeline = make_pipeline(StandardScaler(), Classifier(epochs=30))
    search = GridSearchCV(pipeline, {"classifier__hidden": [(1,), (16,)]}, cv=3).fit(X, STATE)
    assert search.best_params_ == {"classifier__hidden": (16,)} and search.best_score_ > 0.95
    assert cross_val_score(Regressor(8, epochs=30), X, X.flow * X.pressure, cv=3).min() > 0.95
    with pytest.raises(kilonet.InputError, match="StandardScaler"):
        kilonet.export(search)


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_frames_give_names_and_the_same_network_as_arrays(read):
    log = read(PUMP)
    frame = log[["flow", "pressure"]]
    net = Classifier(8, epochs=20).fit(frame, log["state"])
    plain = Classifier(8, epochs=20).fit(X.to_numpy(), list(STATE))
    assert (net.model_.inputs, net.model_.targets[0].name) == (["flow", "pressure"], "state")
    assert net.predict_proba(frame).tobytes() == plain.predict_proba(X.to_numpy()).tobytes()
    assert (net.classes_[net.model_.classify(log)] == net.predict(frame)).all()


@pytest.mark.parametrize("hidden", [8, None])
@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_rows_of_weight_zero_count_nowhere(kind, hidden):
    x = X.to_numpy()[:200]
    y, junk = (STATE[:200].tolist(), "junk") if kind is Classifier else (x[:, 0].tolist(), -1e3)
    weights = [1, 3] * 100
    clean = kind(hidden, epochs=10).fit(x, y, weights)
    dirty = kind(hidden, epochs=10).fit([*(x + 50), *x], [junk] * 200 + y, [0] * 200 + weights)
    assert dirty.model_.digest == clean.model_.digest


@pytest.mark.parametrize("hidden", [4, None])
def test_weights_tip_the_answers(hidden):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(600, 1)), rng.choice(["a", "b"], 600, p=[0.75, 0.25])

    def share_of_b(sample_weight=None, **options):
        net = Classifier(hidden, epochs=30, **options).fit(x, y, sample_weight)
        return net.predict_proba(x)[:, 1].mean()

    assert share_of_b() == share_of_b(np.full(600, 2)) == pytest.approx(0.25, abs=0.06)
    assert share_of_b(class_weight="balanced") == pytest.approx(0.5, abs=0.06)
    assert share_of_b(class_weight={"b": 9}) == pytest.approx(0.75, abs=0.06)
    assert share_of_b(np.where(y == "b", 9, 1)) == pytest.approx(0.75, abs=0.06)
    mean = Regressor(hidden, epochs=30).fit(x, y == "b", np.where(y == "b", 9, 1)).predict(x).mean()
    assert mean == pytest.approx(0.75, abs=0.06)


def test_one_call_exports_and_one_verifies():
    net = Classifier(8, epochs=20).fit(X, STATE)
    result = kilonet.export(net, "out", name="pump", chip="cortex-m0", precision="int8", data=X)
    assert {path.name for path in result.files} == set(snapshot(Path("out")))
    assert "pump_classify_int" in repr(result) and result.model.precision == "int8"
    assert kilonet.verify(result, data=LOG).report["device"]["vectors"] > len(LOG)
    assert kilonet.verify(net, data=PUMP).report["device"]["verified"]
    code = Path("out/pump.c")
    code.write_text(code.read_text().replace("return PUMP_UNKNOWN", "return 0"))
    with pytest.raises(kilonet.CheckError, match="differs from Python"):
        kilonet.verify("out/pump.kilonet", chip="host")


def test_exporting_a_loaded_model_keeps_its_file_and_score(pump_folder):
    before = snapshot(shutil.copytree(pump_folder, Path("pump")))["pump.kilonet"]
    result = kilonet.export(kilonet.load("pump/pump.kilonet"), "pump", chip="cortex-m7")
    assert result.report["test"]["accuracy"] > 0.95
    assert Path("pump/pump.kilonet").read_bytes() == before


def test_export_says_what_it_lacks(pump_folder):
    with pytest.raises(kilonet.InputError, match="not fitted"):
        kilonet.export(Classifier())
    with pytest.raises(kilonet.InputError, match="data="):
        kilonet.export(pump_folder / "pump.kilonet", precision="int8")


def test_a_notebook_shows_names_as_text():
    name = "<img src=x onerror=alert(1)>"
    net = Classifier(4, epochs=2).fit(X.rename(columns={"flow": name}), STATE + "<marquee>")
    for shown in (net, net.model_, kilonet.export(net)):
        page = BeautifulSoup(shown._repr_html_(), "html.parser")
        assert name in page.text and "2-4-3" in page.text
        assert not page.find_all(["img", "marquee"])
    assert "2-4-3 relu, float32" in repr(net.model_) and len(repr(net.model_)) < 200
    assert repr(net) == "Classifier(epochs=2, hidden=4)"
