"""scikit-learn's linear models, as fixtures/make_linear.py exported them. onnxruntime judges."""

import numpy as np
import onnx
import onnxruntime
import pytest
from commands import kilonet, write_log
from onnx import TensorProto, helper
from onnx.helper import make_node as node
from scipy.special import log_expit, softmax
from tools import ROOT

from kilonet import load
from kilonet.passes.fold_affine import Chain

FIXTURES = ROOT / "tests" / "fixtures"
ROWS = np.random.default_rng(0).normal(1, 2, (100, 3)).astype(np.float32)
WEIGHTS = np.random.default_rng(1).normal(size=9).tolist()
SCORES, SIGMOIDS = "scores, not probabilities", "differ from the file's"


def imported(path, *options):
    result = kilonet("import", path, "--name", "net", *options)
    assert result.status == 0, result.err
    return load("build/net/net.kilonet"), " ".join(result.err.split())


def runtime(path, **feed):
    return onnxruntime.InferenceSession(path).run(None, feed or {"X": ROWS})


def check_classifier(path, note):
    model, notes = imported(path)
    labels, chances = runtime(path)
    assert [model.classes[i] for i in model.classify(ROWS)] == list(map(str, np.ravel(labels)))
    if note:
        assert note in notes
    else:
        assert "softmax" not in notes
        if isinstance(chances, list):
            chances = [
                [{str(k): p for k, p in c.items()}[n] for n in model.classes] for c in chances
            ]
        np.testing.assert_allclose(model.probabilities(ROWS), chances, atol=1e-5)


def save(nodes, outputs, kind=TensorProto.FLOAT):
    inputs = [helper.make_tensor_value_info("X", kind, [None, 3])]
    ends = [helper.make_tensor_value_info(name, *form) for name, form in outputs.items()]
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("ai.onnx.ml", 1)]
    graph = helper.make_graph(nodes, "net", inputs, ends)
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), "net.onnx")
    return "net.onnx"


def classifier(transform, norm=None, weights=WEIGHTS, labels=(7, 3, 5)):
    flags = {"coefficients": weights, "classlabels_ints": labels, "post_transform": transform}
    flags["intercepts"] = [0.5, -1.0, 0.25][: len(weights) // 3]
    nodes = [node("LinearClassifier", ["X"], ["label", "p"], domain="ai.onnx.ml", **flags)]
    if norm:
        nodes.append(node("Normalizer", ["p"], ["q"], domain="ai.onnx.ml", norm=norm))
    chances = {nodes[-1].output[-1]: (TensorProto.FLOAT, [None, None])}
    return save(nodes, {"label": (TensorProto.INT64, [None]), **chances})


@pytest.mark.parametrize(
    ("fixture", "note"),
    [
        ("logistic", None),
        *((f"linear_{name}", None) for name in ("logistic_2", "logistic_3", "ovr_2", "log_loss_2")),
        *((f"linear_{name}_3", None) for name in ("ovr", "log_loss")),
        *((f"linear_{name}_{n}", SCORES) for name in ("svc", "ridge", "hinge") for n in (2, 3)),
    ],
)
def test_a_classifier_gives_the_file_s_answers_or_says_why_not(fixture, note):
    check_classifier(FIXTURES / f"{fixture}.onnx", note)


@pytest.mark.parametrize(("norm", "note"), [("L1", None), (None, SIGMOIDS)])
def test_one_vs_rest_in_one_node(norm, note):
    check_classifier(classifier("LOGISTIC", norm), note)


def test_one_vs_rest_where_its_sigmoids_saturate_and_as_int8_and_exported_again():
    path = classifier("LOGISTIC", "L1", [100 * w for w in WEIGHTS])
    log = write_log("log.csv", **dict(zip("abc", ROWS.T, strict=True)))
    model, _ = imported(path, "--data", log, "--format", "onnx")
    assert [model.classes[i] for i in model.classify(ROWS)] == list(map(str, runtime(path)[0]))
    expected = softmax(log_expit(model.forward(ROWS).astype(float)), axis=1)
    np.testing.assert_allclose(model.probabilities(ROWS), expected, atol=1e-5)
    options = ("--out", "again", "--precision", "int8", "--data", log)
    assert kilonet("import", "build/net/net.onnx", *options).status == 0
    np.testing.assert_allclose(load("again/net.kilonet").probabilities(ROWS), expected, atol=0.1)


@pytest.mark.parametrize("fixture", ["linear_one_target", "linear_three_targets"])
def test_a_regressor_gives_the_file_s_numbers(fixture):
    path = FIXTURES / f"{fixture}.onnx"
    np.testing.assert_allclose(imported(path)[0].forward(ROWS), runtime(path)[0], atol=1e-5)


def test_a_regressor_of_integers_without_intercepts():
    only = node("LinearRegressor", ["X"], ["y"], domain="ai.onnx.ml", coefficients=WEIGHTS[:3])
    model, _ = imported(save([only], {"y": (TensorProto.FLOAT, [None, 1])}, TensorProto.INT64))
    np.testing.assert_allclose(model.forward(np.eye(3))[:, 0], WEIGHTS[:3], rtol=1e-6)


@pytest.mark.parametrize("name", ["logistic_2", "ovr_3", "svc_2", "svc_3", "log_loss_3"])
def test_a_wrong_conversion_is_caught_though_its_classes_are_right(name, monkeypatch):
    dense = Chain.dense
    monkeypatch.setattr(Chain, "dense", lambda chain, weights: dense(chain, 1.02 * weights))
    assert kilonet("import", FIXTURES / f"linear_{name}.onnx").refused("does not agree", status=1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("PROBIT",), "ends in PROBIT"),
        (("SOFTMAX", "L2"), "(ai.onnx.ml.Normalizer)"),
        (("NONE", "L1"), "other than probabilities"),
        (("LOGISTIC", None, WEIGHTS[:3], (0, 1)), "for each of its classes"),
    ],
)
def test_other_endings_are_refused(arguments, words):
    assert kilonet("import", classifier(*arguments)).refused(words)


def test_a_scaled_integer_column():
    path, chance = FIXTURES / "int_input_scaler.onnx", np.random.default_rng(0)
    adc, volts = chance.integers(0, 1024, (99, 1)), chance.random((99, 1), np.float32)
    log = write_log("log.csv", adc=adc[:, 0], volts=volts[:, 0])
    ours = imported(path, "--data", log)[0].probabilities(np.hstack([adc, volts]))
    np.testing.assert_allclose(ours, runtime(path, adc=adc, volts=volts)[1], atol=1e-5)
