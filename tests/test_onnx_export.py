"""export --format onnx, run by onnxruntime."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from commands import PUMP, QUICK, kilonet

from kilonet import Classifier, Regressor, export, load
from kilonet.graph.compose import with_sensors

X = np.random.default_rng(0).normal([8e6, 0, -5], [50, 1, 0.1], (300, 3)).astype(np.float32)
SIGNAL = (X[:, 0] - 8e6) / 50 + X[:, 1]


def run(path, rows):
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path).run(None, {"x": rows})


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (Classifier((6, 4), epochs=5), np.digitize(SIGNAL, [-1, 1])),
        (Classifier(4, epochs=5, loss="mse", activation="sigmoid"), SIGNAL > 0),
        (Classifier(4, epochs=5, activation="step"), SIGNAL > 0),
        (Regressor(4, epochs=5, activation="tanh"), np.column_stack([SIGNAL + 20, X[:, 1]])),
    ],
)
def test_onnxruntime_gives_the_same_answers(estimator, y):
    model = export(estimator.fit(X, y), "net", format="onnx").model
    outputs, *probabilities = run("net/net.onnx", X)
    np.testing.assert_allclose(outputs, model.forward(X), atol=1e-5)
    assert len(probabilities) == bool(model.classes)
    for theirs in probabilities:
        ours = model.probabilities(X)[:, -model.outputs :]
        np.testing.assert_allclose(theirs, ours, atol=1e-6)


def test_an_unused_input_is_only_guarded_and_the_file_imports_again(pump_folder):
    pump = load(pump_folder / "pump.kilonet")
    flow, pressure = pump.sensors
    model = with_sensors(pump, (flow, replace(flow, name="spare", used=False), pressure))
    export(model, "net", format="onnx")
    rows = np.array([[30, 5, 2], [12, 50, 3]], np.float32)
    np.testing.assert_allclose(run("net/net.onnx", rows)[0], model.forward(rows), atol=1e-5)
    assert kilonet("import", "net/net.onnx").status == 0
    again = load("build/net/net.kilonet")
    assert (again.inputs, again.classes) == (model.inputs, model.classes)
    assert again.forward(rows).tobytes() == model.forward(rows).tobytes()
    assert again.classify([[30, np.nan, 2], [30, 1e6, 2]]).tolist() == [-1, -1]


def test_only_kilonet_s_own_onnx_file_is_replaced(pump_folder):
    command = ("export", pump_folder / "pump.kilonet", "--format", "onnx", "--out", "out")
    assert kilonet(*command).status == kilonet(*command).status == 0
    Path("out/pump.onnx").write_bytes(b"mine")
    assert kilonet(*command).refused("pump.onnx", "left alone")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--task", "anomaly", "--ignore", "state"), "anomaly model"),
        (("--target", "flow", "--window", "8", *QUICK), "windowed model"),
    ],
)
def test_what_it_cannot_express_is_refused(options, words):
    assert kilonet("train", PUMP, *options, "--format", "onnx").refused(words)
    assert not Path("build/pump/pump.c").exists()


def test_import_leaves_a_trained_model_alone():
    assert kilonet("train", PUMP, "--target", "state", *QUICK, "--format", "onnx").status == 0
    before = Path("build/pump/pump.kilonet").read_bytes()
    assert kilonet("import", "build/pump/pump.onnx").refused("left alone")
    assert Path("build/pump/pump.kilonet").read_bytes() == before
