"""ONNX's tree operators, as the real exporters write them, and kilonet's own files of trees."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from commands import kilonet as command
from commands import write_log
from onnx import TensorProto, helper, numpy_helper
from random_trees import (
    around_thresholds,
    assert_same_answers,
    random_ensemble,
    readings,
    source_thresholds,
)
from sklearn.base import is_classifier
from sklearn.preprocessing import StandardScaler

import kilonet
from kilonet.graph import UNKNOWN

X, Y = readings(np.random.default_rng(0))
ROWS = X.astype(np.float32)
ML = "ai.onnx.ml"


def imported(proto, *options):
    onnx.save(proto, "trees.onnx")
    result = command("import", "trees.onnx", "--chip", "host", "--out", "out", *options)
    assert result.status == 0, result.err
    return kilonet.load("out/trees.kilonet")


def run(proto, x):
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    return session.run(None, {session.get_inputs()[0].name: x})


def edges_in(proto):
    (node,) = (each for each in proto.graph.node if each.op_type.startswith("TreeEnsemble"))
    lists = {each.name: np.array(helper.get_attribute_value(each)) for each in node.attribute}
    is_split = lists["nodes_modes"] != b"LEAF"
    return around_thresholds(
        ROWS, lists["nodes_featureids"][is_split], lists["nodes_values"][is_split]
    )


def assert_as_runtime(model, proto, x):
    *labels, numbers = run(proto, x)
    if not labels:
        return assert_same_answers(model, x, numbers)
    rows = [list(row.values()) for row in numbers] if isinstance(numbers, list) else numbers
    return assert_same_answers(model, x, None, rows, labels[0])


@pytest.mark.parametrize("seed", range(20))
def test_what_skl2onnx_writes_answers_as_the_runtime(seed):
    from skl2onnx import to_onnx

    fitted = random_ensemble(seed, scalers=[StandardScaler] * (seed % 3 == 0))
    options = {"zipmap": bool(seed % 2)} if is_classifier(fitted.estimator) else None
    proto = to_onnx(fitted.estimator, fitted.rows[:1], options=options)
    edges = around_thresholds(fitted.rows, *source_thresholds(fitted.estimator))
    assert_as_runtime(imported(proto), proto, np.concatenate([fitted.rows, edges]))


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_xgboost_and_lightgbm_keep_their_answers(library, classes):
    import lightgbm
    import onnxmltools
    import xgboost
    from onnxmltools.convert.common.data_types import FloatTensorType

    kind = "Classifier" if classes else "Regressor"
    family = (
        getattr(xgboost, f"XGB{kind}") if library == "xgboost" else getattr(lightgbm, f"LGBM{kind}")
    )
    y = np.searchsorted(np.quantile(Y, np.arange(1, classes) / (classes + 1)), Y) if classes else Y
    estimator = family(n_estimators=6, max_depth=3, n_jobs=1, verbosity=0).fit(ROWS, y)
    convert = getattr(onnxmltools, f"convert_{library}")
    options = {"zipmap": classes == 2} if library == "lightgbm" else {}
    proto = convert(estimator, initial_types=[("x", FloatTensorType([None, 6]))], **options)
    model = imported(proto)
    assert_as_runtime(model, proto, edges_in(proto))
    if classes:
        assert_same_answers(
            model, ROWS, None, estimator.predict_proba(ROWS), estimator.predict(ROWS)
        )
    else:
        assert_same_answers(model, ROWS, estimator.predict(ROWS))


def graph_of(nodes, constants=(), ml=3, rows=None):
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [rows, width])
        for name, width in (("x", 2), ("y", 1))
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(ML, ml)]
    graph = helper.make_graph(nodes, "trees", [x], [y], list(constants))
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def stump(mode="BRANCH_LEQ", source="x", threshold=0.3, **more):
    """1 where the test holds of the second input, and else 2."""
    attributes = {
        "nodes_treeids": [0] * 3,
        "nodes_nodeids": [0, 1, 2],
        "nodes_modes": [mode, "LEAF", "LEAF"],
        "nodes_featureids": [1, 0, 0],
        "nodes_values": [threshold, 0.0, 0.0],
        "nodes_truenodeids": [2, 0, 0],
        "nodes_falsenodeids": [1, 0, 0],
        "target_treeids": [0, 0],
        "target_nodeids": [2, 1],
        "target_ids": [0, 0],
        "target_weights": [1.0, 2.0],
        "n_targets": 1,
    }
    return helper.make_node(
        "TreeEnsembleRegressor", [source], ["y"], domain=ML, **attributes | more
    )


def beside(threshold):
    return around_thresholds(
        np.zeros((1, 2), np.float32), np.array([1]), np.array([threshold]), 1, 9
    )


@pytest.mark.parametrize("threshold", [0.3, 0.0, -7.0])
@pytest.mark.parametrize("mode", ["LEQ", "LT", "GTE", "GT"])
def test_each_comparison_turns_where_the_runtime_does(mode, threshold):
    proto = graph_of([stump(f"BRANCH_{mode}", threshold=threshold, base_values=[10.0])])
    assert len(set(run(proto, beside(threshold))[0].ravel())) == 2
    assert_as_runtime(imported(proto), proto, beside(threshold))


def test_a_scaler_that_turns_the_order_round_is_followed():
    constants = [numpy_helper.from_array(np.float32(v), n) for n, v in (("a", 0.1), ("b", -3.7))]
    steps = [helper.make_node("Sub", ["x", "a"], ["s"]), helper.make_node("Div", ["s", "b"], ["d"])]
    proto = graph_of([*steps, stump(source="d")], constants, rows=1)
    x = beside(0.3 * -3.7 + 0.1)
    theirs = np.concatenate([run(proto, row[None])[0] for row in x])
    assert len(set(theirs.ravel())) == 2
    assert_same_answers(imported(proto), x, theirs)


def test_the_newest_operator_is_read():
    node = helper.make_node(
        "TreeEnsemble",
        ["x"],
        ["y"],
        domain=ML,
        n_targets=1,
        aggregate_function=0,
        tree_roots=[0, 2],
        nodes_featureids=[1, 0, 1],
        nodes_splits=numpy_helper.from_array(np.float32([0.3, -1, 0.3])),
        nodes_modes=numpy_helper.from_array(np.uint8([0, 3, 1])),
        nodes_truenodeids=[1, 0, 3],
        nodes_trueleafs=[0, 1, 1],
        nodes_falsenodeids=[2, 1, 4],
        nodes_falseleafs=[1, 1, 1],
        leaf_targetids=[0] * 5,
        leaf_weights=numpy_helper.from_array(np.float32([1, 2, 4, 8, 16])),
    )
    proto, x = graph_of([node], ml=5), beside(0.3)
    assert len(set(run(proto, x)[0].ravel())) == 3
    assert_as_runtime(imported(proto), proto, np.concatenate([x, x - np.float32([2, 0])]))


@pytest.mark.parametrize(
    ("node", "words"),
    [
        (stump("BRANCH_EQ"), "tests for categories"),
        (stump(aggregate_function="MAX"), "takes the MAX of its trees"),
        (stump(post_transform="PROBIT"), "ends in PROBIT"),
        (stump(nodes_falsenodeids=[0, 0, 0]), "damaged"),
        (stump(nodes_falsenodeids=[5, 0, 0]), "damaged"),
        (stump(nodes_featureids=[2, 0, 0]), "damaged"),
    ],
)
def test_other_trees_are_refused_by_their_cause(node, words):
    onnx.save(graph_of([node]), "trees.onnx")
    assert command("import", "trees.onnx").refused(words)
    assert not Path("build").exists()


@pytest.mark.parametrize("seed", [1, 3, 6, 9, 12, 18])
def test_its_own_file_runs_elsewhere_and_comes_back_with_its_guard(seed):
    fitted = random_ensemble(seed)
    model = kilonet.export(fitted.estimator, "own", data=fitted.x, format="onnx", chip="host").model
    proto = onnx.load("own/own.onnx")
    x = around_thresholds(fitted.rows, *source_thresholds(fitted.estimator))
    y, *probabilities = run(proto, x)
    if probabilities:
        p = (
            probabilities[0]
            if y.shape[1] > 1
            else np.hstack([1 - probabilities[0], *probabilities])
        )
        assert_same_answers(model, x, None, p, p.argmax(axis=1))
    else:
        assert_same_answers(model, x, y)
    again = imported(proto)
    assert (again.sensors, again.head) == (model.sensors, model.head)
    np.testing.assert_allclose(again.forward(x), model.forward(x), rtol=1e-6, atol=1e-6)


def test_a_log_names_guards_and_scores_the_trees():
    from skl2onnx import to_onnx

    fitted = random_ensemble(0, "RandomForest", 3, ())
    labels = np.array(["calm", "rough", "wild"])[fitted.estimator.predict(fitted.rows)]
    write_log("sea.csv", **dict(zip("abcdef", fitted.x.T, strict=True)), state=labels)
    proto = to_onnx(fitted.estimator, fitted.rows[:1])
    options = ("--data", "sea.csv", "--target", "state", "--classes", "calm,rough,wild")
    model = imported(proto, *options, "--precision", "int8")
    assert model.inputs == list("abcdef") and model.classify([[0] * 6]) == UNKNOWN
    scored = command("evaluate", "out/trees.kilonet", "sea.csv", "--json").report
    assert scored["test"]["accuracy"] > 0.99 and not scored["suspects"]
