"""Networks that PyTorch, Keras and skl2onnx really exported. fixtures/make.py made them."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import PUMP, kilonet, pump_columns, write_log
from tools import ROOT

from kilonet import load
from kilonet.passes.fold_affine import Chain

FIXTURES = ROOT / "tests" / "fixtures"
ANSWERS = json.loads((FIXTURES / "answers.json").read_text())
STATES = ["normal", "severe", "wear"]


def run(fixture, *options):
    return kilonet("import", FIXTURES / f"{fixture}.onnx", "--name", "net", *options)


def imported(fixture, *options):
    return run(fixture, "--json", *options).report, load("build/net/net.kilonet")


@pytest.mark.parametrize(
    ("fixture", "layers", "classes"),
    [
        ("torch_softmax", [2, 12, 6, 3], ["0", "1", "2"]),
        ("torch_script", [2, 12, 6, 3], ["0", "1", "2"]),
        ("torch_sigmoid", [2, 8, 1], ["0", "1"]),
        ("torch_logits", [2, 160, 3], []),
        ("torch_view", [2, 8, 3], []),
        ("keras_softmax", [2, 8, 3], ["0", "1", "2"]),
        ("sklearn_classes", [2, 8, 3], STATES),
        ("sklearn_double", [2, 8, 3], STATES),
        ("sklearn_binary", [2, 8, 1], ["2", "10"]),
        ("sklearn_numbers", [2, 8, 1], []),
    ],
)
def test_it_gives_the_framework_s_own_answers(fixture, layers, classes):
    report, model = imported(fixture)
    assert (report["layers"], report["classes"]) == (layers, classes)
    assert report["device"]["verified"]
    theirs = np.array(ANSWERS[fixture])
    theirs = np.exp(theirs) if fixture == "torch_script" else theirs  # it ends in LogSoftmax
    ours = (model.probabilities if classes else model.forward)(ANSWERS["rows"])
    np.testing.assert_allclose(ours[:, -theirs.shape[1] :], theirs, rtol=1e-5, atol=2e-5)


@pytest.mark.parametrize("fixture", ["torch_softmax", "torch_logits", "sklearn_classes"])
def test_a_wrong_conversion_is_caught_before_anything_is_written(fixture, monkeypatch):
    activated = Chain.activated
    monkeypatch.setattr(Chain, "activated", lambda *given: activated(*given).times(1.002))
    assert run(fixture).refused("does not agree with onnxruntime", status=1)
    assert not Path("build").exists()


def test_without_data_the_guard_is_wide_and_the_summary_says_so():
    result = run("sklearn_classes")
    assert "catches only NaN, infinity" in result.out
    model = load("build/net/net.kilonet")
    rows = [[np.nan, 2], [30, np.inf], [3e38, 2], [1e12, -1e12]]
    assert (model.classify(rows) >= 0).tolist() == [False, False, False, True]
    flow = pump_columns()["flow"]
    assert model.sensors[0].offset == pytest.approx(flow.mean())
    assert model.sensors[0].span == pytest.approx(4 * flow.std(), rel=1e-4)  # for the probes
    assert "Trained on" not in Path("build/net/net.h").read_text()
    answers = kilonet("predict", "build/net/net.kilonet", PUMP).out.split()[1:]
    assert np.mean(answers == pump_columns()["state"]) > 0.95


@pytest.mark.parametrize("fixture", ["torch_softmax", "torch_view"])
@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_data_gives_names_a_guard_and_a_score(fixture, precision):
    report, model = imported(fixture, "--data", PUMP, "--target", "state", "--precision", precision)
    assert (model.inputs, model.classes) == (["flow", "pressure"], STATES)
    assert report["device"]["precision"] == precision
    assert report["test"]["rows"] == 1200 and report["test"]["accuracy"] > 0.95
    assert "cannot know whether" in " ".join(report["warnings"])
    assert (model.classify([[30, 2], [30, 200], [-900, 2]]) >= 0).tolist() == [True, False, False]


def test_names_match_columns_in_any_order():
    columns = pump_columns()
    columns["flow"][5] = 1e9
    log = write_log(Path("log.csv"), spare=columns["flow"] * 2, **dict(reversed(columns.items())))
    data = ("--data", log, "--target", "state")
    assert run("sklearn_classes", *data).refused("2 inputs", "3 columns", "--inputs")
    report, model = imported(
        "sklearn_classes", *data, "--inputs", "flow,pressure", "--limit", "pressure=0:10"
    )
    assert report["test"]["accuracy"] > 0.95 and report["test"]["unknown"] == 1
    assert model.sensors[1].accepted == (0, 10)


def test_logits_become_classes_when_told():
    assert "--task classify" in run("torch_logits").err
    _, model = imported("torch_logits", "--classes", "ok,bad,worn", "--inputs", "q,p")
    assert (model.inputs, model.classes) == (["q", "p"], ["ok", "bad", "worn"])
    expected = np.argmax(ANSWERS["torch_logits"], axis=1)
    assert model.classify(ANSWERS["rows"]).tolist() == expected.tolist()


def test_a_final_sigmoid_can_be_a_number():
    _, model = imported("torch_sigmoid", "--task", "regress", "--target", "risk")
    np.testing.assert_allclose(model.forward(ANSWERS["rows"]), ANSWERS["torch_sigmoid"], atol=1e-5)


def test_export_gives_ranges_and_int8_later():
    imported("sklearn_classes")
    options = ("--precision", "int8", "--data", PUMP, "--json")
    report = kilonet("export", "build/net/net.kilonet", *options).report
    assert report["inputs"] == ["flow", "pressure"]
    assert load("build/net/net.int8.kilonet").classify([[1e4, 2]]).tolist() == [-1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--precision", "int8"), "--data"),
        (("--classes", "a,b"), "3 classes"),
        (("--inputs", "a,a"), "different name"),
        (("--task", "regress"), "ends in classes"),
        (("--task", "anomaly"), "classify or regress"),
        (("--data", PUMP, "--inputs", "flow,presure"), "Did you mean 'pressure'"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, words):
    assert run("torch_softmax", *options).refused(words)


def test_weights_left_behind_are_asked_for():
    shutil.copy(FIXTURES / "torch_logits.onnx", ".")
    assert kilonet("import", "torch_logits.onnx").refused("torch_logits.onnx.data", "Copy")


def test_without_onnx_the_message_gives_the_install_line(monkeypatch, pump_folder):
    monkeypatch.setitem(sys.modules, "onnx", None)
    line = "pip install onnx"
    assert run("torch_softmax").refused(line)
    assert kilonet("export", pump_folder / "pump.kilonet", "--format", "onnx").refused(line)
