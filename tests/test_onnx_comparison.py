"""An ONNX import is held to onnxruntime, and passes over nothing that its file sets."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from commands import kilonet
from onnx import TensorProto, helper
from onnxruntime import quantization
from test_onnx_tensors import Net, Rows, runtime_outputs
from test_onnx_trees import graph_of, stump
from tools import ROOT

from kilonet import load
from kilonet.importers import runtimes
from kilonet.importers.onnx import layers, source

MICROSOFT = "com.microsoft"
WEIGHTS = np.random.default_rng(0).integers(-20, 20, (4, 3)).astype(np.int8)
X = np.random.default_rng(1).uniform(-1, 1, (40, 4)).astype(np.float32)


def imported(path, *options):
    report = kilonet("import", path, "--chip", "host", "--json", "--name", "net", *options).report
    return report["imported"], load("build/net/net.kilonet")


def assert_within_a_step(path, step):
    origin, model = imported(path)
    assert origin["runtime"] == f"onnxruntime {onnxruntime.__version__}" and origin["rows"] == 64
    np.testing.assert_allclose(model.forward(X), runtime_outputs(path, X), atol=1.01 * step)


def saved(net):
    """Shape inference does not know onnxruntime's own operators."""
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("x", net.shape), (net.last, ("rows", None)))
    ]
    opsets = [helper.make_opsetid("", net.opset), helper.make_opsetid(MICROSOFT, 1)]
    graph = helper.make_graph(net.nodes, "net", *ends, net.weights)
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), "net.onnx")
    return "net.onnx"


def dense():
    net = Net((4,))
    net.dense(3, 4), net("Relu"), net.dense(2, 3)
    return net


def convolution():
    net = Net((2, 8))
    net.conv(3, 2, 3), net("Relu"), net.conv(2, 3, 3)
    return net


@pytest.mark.parametrize("kinds", [("INT8", "INT8"), ("INT8", "UINT8")])
def test_output_dtype_gives_the_type_of_the_integers(kinds):
    net, (first, second) = Net((4,), opset=21), (getattr(TensorProto, kind) for kind in kinds)
    net("QuantizeLinear", 0.01, output_dtype=first)
    x = net("DequantizeLinear", 0.01)
    net("MatMul", on=[x, net("DequantizeLinear", on=[WEIGHTS, 0.05])])
    net("QuantizeLinear", 0.04, output_dtype=second), net("DequantizeLinear", 0.04)
    assert_within_a_step(saved(net), 0.04)


@pytest.mark.parametrize(("alpha", "transposed"), [(0.5, 0), (1.75, 1)])
def test_the_alpha_of_qgemm_scales_its_bias_too(alpha, transposed):
    net, x, y = Net((4,), opset=13), (0.01, np.uint8(128)), (0.04, np.uint8(128))
    net("QuantizeLinear", *x)
    weights = (WEIGHTS.T if transposed else WEIGHTS, 0.05, np.int8(0))
    biases = np.array([3000, -2000, 1500], np.int32)
    net("QGemm", *x, *weights, biases, *y, domain=MICROSOFT, alpha=alpha, transB=transposed)
    net("DequantizeLinear", *y)
    assert_within_a_step(saved(net), 0.04)


def test_a_fused_operator_in_an_opset_before_quantisation_had_an_axis():
    net, x, y = Net((4,), opset=12), (0.01, np.uint8(128)), (0.04, np.uint8(128))
    (
        net("QuantizeLinear", *x),
        net("QLinearMatMul", *x, WEIGHTS, [0.05, 0.02, 0.1], np.zeros(3, np.int8), *y),
    )
    net("DequantizeLinear", *y)
    assert_within_a_step(saved(net), 0.04)


@pytest.mark.parametrize(("axis", "shape"), [(0, (2, 3)), (1, (4, 2))])
def test_weights_in_blocks_are_taken(axis, shape):
    net = Net((4,), opset=21)
    scales = net.rng.uniform(0.01, 0.1, shape)
    net("MatMul", on=["x", net("DequantizeLinear", on=[WEIGHTS, scales], axis=axis, block_size=2)])
    assert_within_a_step(saved(net), 1e-5)


def quantised(net, form="QDQ", kind=None):
    x = net.rng.normal(size=(8, *net.shape[1:])).astype(np.float32)
    quantization.quantize_static(
        net.save("float.onnx"),
        "net.onnx",
        Rows(x),
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType[kind or ("QInt8" if form == "QDQ" else "QUInt8")],
        per_channel=True,
    )
    return "net.onnx"


@pytest.mark.parametrize(("form", "gain"), [("QDQ", 30), ("QOperator", 60)])
def test_a_mask_that_enlarges_rounding_imports(form, gain):
    net = Net((8, 500))
    for _ in range(7):
        net("Conv", 1.4 * net.normal(8, 8, 3), pads=[1, 1]), net("Relu")
    net("Conv", gain * net.normal(8, 8, 3), pads=[1, 1]), net("Sigmoid")
    origin, _ = imported(quantised(net, form))
    assert origin["difference"] > 0.1 and "rounding moves its own answers" in origin["remark"]


@pytest.mark.parametrize("kind", ["float", "QDQ", "QOperator", "dynamic"])
def test_a_misreading_is_caught_before_anything_is_written(kind, monkeypatch):
    path = quantised(convolution(), kind) if kind[0] == "Q" else convolution().save()
    if kind == "dynamic":
        quantization.quantize_dynamic(path, path, weight_type=quantization.QuantType.QUInt8)
    add, gain = layers._filter, 1.002 if kind == "float" else 1.1
    monkeypatch.setattr(
        layers,
        "_filter",
        lambda call, op, x: add(call, replace(op, weights=op.weights * gain), x),
    )
    assert kilonet("import", path).refused("does not agree with onnxruntime 1.", status=1)
    assert not Path("build").exists()


@pytest.mark.parametrize(
    ("ending", "form"), [("Sigmoid", None), ("Softmax", "QDQ"), ("Softmax", "QOperator")]
)
def test_saturated_probabilities_hide_no_misreading(ending, form, monkeypatch):
    net = convolution()
    net("Flatten"), net("Gemm", 4 * net.normal(8, 2), [60.0, -60.0]), net(ending)
    path = quantised(net, form) if form else net.save()
    assert imported(path)[0]["rows"] == 64
    add = layers._filter
    monkeypatch.setattr(
        layers, "_filter", lambda call, s, x: add(call, replace(s, weights=-s.weights), x)
    )
    assert kilonet("import", path).refused("does not agree", status=1)


def test_fused_operators_on_int8_are_compared():
    assert imported(quantised(dense(), "QOperator", "QInt8"))[0]["rows"] == 64


@pytest.mark.parametrize("operator", ["Conv", "AveragePool"])
def test_same_padding_that_leaves_samples_over_drops_the_last(operator):
    net, weights = Net((1, 10)), [np.full((1, 1, 2), 0.5, np.float32)] * (operator == "Conv")
    net(operator, *weights, kernel_shape=[2], strides=[5], auto_pad="SAME_UPPER")
    _, model = imported(net.save())
    assert model.invoke(np.arange(10.0).reshape(1, 1, 10)).ravel().tolist() == [0.5, 5.5]


def test_a_misreading_of_a_dense_network_that_rounds_as_it_runs_is_caught(monkeypatch):
    from kilonet.passes.fold_affine import Chain

    quantization.quantize_dynamic(dense().save(), "net.onnx")
    assert "rounding moves its own answers" in imported("net.onnx")[0]["remark"]
    layer = Chain.dense
    monkeypatch.setattr(Chain, "dense", lambda chain, weights: layer(chain, 1.2 * weights))
    assert kilonet("import", "net.onnx").refused("does not agree", status=1)


def assert_not_compared(path, reason):
    result = kilonet("import", path, "--name", "net", "--chip", "host")
    assert result.status == 0, result.err
    assert re.search(f"not compared, since .*{reason}", " ".join(result.out.split()))
    for file in ("report.json", "report.html"):
        assert re.search(f"not compared, since .*{reason}", Path("build/net", file).read_text())


@pytest.mark.parametrize("network", [dense, convolution])
def test_without_onnxruntime_nothing_reads_as_a_pass(network, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert_not_compared(network().save(), "onnxruntime is not installed")
    again = kilonet("export", "build/net/net.kilonet", "--json").report["imported"]
    assert (again["rows"], again["difference"], again["runtime"]) == (0, None, "")


def test_a_file_that_onnxruntime_cannot_run_is_not_compared():
    net = Net((4,), opset=6)
    net("MatMul", net.normal(4, 2)), net("Add", net.normal(2), broadcast=1)
    assert_not_compared(saved(net), r"onnxruntime .* cannot run the file \(Could not find")


def test_an_early_opsets_hint_for_memory_is_taken():
    net = Net((2, 8), opset=5)
    net.conv(1, 2, 3), net("Relu", consumed_inputs=[0])
    assert imported(saved(net))[1].outputs == 6


def test_a_runtime_that_crashes_or_hangs_takes_nothing_with_it(monkeypatch):
    path = dense().save()
    with monkeypatch.context() as patch:
        patch.setattr(source, "run_onnx", lambda *given: os._exit(139))
        assert_not_compared(path, "crashed")
    with monkeypatch.context() as patch:
        patch.setattr(runtimes, "MOST_SECONDS", 0)
        assert_not_compared(path, "hung")
    assert imported(path)[0]["rows"] == 64


def with_attributes(proto, operator, **attributes):
    node = next(each for each in proto.graph.node if each.op_type == operator)
    kept = [each for each in node.attribute if each.name not in attributes]
    node.ClearField("attribute")
    node.attribute.extend([*kept, *(helper.make_attribute(*each) for each in attributes.items())])
    onnx.save(proto, "net.onnx")
    return "net.onnx"


def classifier():
    net = dense()
    net("ArgMax", axis=1)
    proto = onnx.load(saved(net))
    proto.graph.output[0].type.tensor_type.elem_type = TensorProto.INT64
    return proto


def rounding():
    net, qparams = Net((2, 8), opset=23), (0.01, np.int8(0))
    net("QuantizeLinear", *qparams), net("DequantizeLinear", *qparams), net.conv(2, 2, 3)
    net("MaxPool", kernel_shape=[2]), net("Reshape", [1, -1])
    return onnx.load(saved(net))


def fused():
    net, qparams = Net((2, 8)), (0.01, np.uint8(128))
    net("QuantizeLinear", *qparams)
    net("QLinearGlobalAveragePool", *qparams, *qparams, domain=MICROSOFT, channels_last=0)
    net("DequantizeLinear", *qparams), net("Flatten")
    return onnx.load(saved(net))


def linear():
    return onnx.load(ROOT / "tests/fixtures/linear_one_target.onnx")


def trees():
    return graph_of([stump()])


@pytest.mark.parametrize(
    ("graph", "operator", "name", "value"),
    [
        (classifier, "ArgMax", "select_last_index", 1),
        (classifier, "Relu", "ceiling", 6.0),
        (linear, "LinearRegressor", "post_transform", "PROBIT"),
        (trees, "TreeEnsembleRegressor", "shrinkage", 0.5),
        (rounding, "QuantizeLinear", "precision", TensorProto.FLOAT16),
        (rounding, "DequantizeLinear", "output_dtype", TensorProto.FLOAT16),
        (rounding, "Conv", "kernel_shape", [2]),
        (fused, "QLinearGlobalAveragePool", "channels_last", 1),
        (fused, "QLinearGlobalAveragePool", "gain", 2.0),
    ],
)
def test_an_attribute_that_is_not_followed_is_refused_by_name(graph, operator, name, value):
    result = kilonet("import", with_attributes(graph(), operator, **{name: value}))
    assert result.refused(repr(name)) and "damaged" not in result.err


@pytest.mark.parametrize(
    ("graph", "settings"),
    [
        (classifier, {"ArgMax": {"select_last_index": 0, "keepdims": 1}}),
        (linear, {"LinearRegressor": {"post_transform": "NONE"}}),
        (trees, {"TreeEnsembleRegressor": {"nodes_hitrates": [1.0, 0.5, 0.5]}}),
        (fused, {}),
        (
            rounding,
            {
                "QuantizeLinear": {"precision": 1, "saturate": 0, "block_size": 0, "axis": 0},
                "DequantizeLinear": {"output_dtype": TensorProto.FLOAT},
                "MaxPool": {"storage_order": 1},
                "Reshape": {"allowzero": 1},
            },
        ),
    ],
)
def test_a_harmless_attribute_is_taken(graph, settings):
    onnx.save(proto := graph(), "net.onnx")
    for operator, attributes in settings.items():
        with_attributes(proto, operator, **attributes)
    assert imported("net.onnx")[0]["rows"]


def test_sparse_weights_are_named():
    proto = onnx.load(dense().save())
    weights = proto.graph.initializer.pop(0)
    values = helper.make_tensor(weights.name, TensorProto.FLOAT, [1], [2.0])
    places = helper.make_tensor("", TensorProto.INT64, [1], [5])
    proto.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, weights.dims))
    onnx.save(proto, "net.onnx")
    assert kilonet("import", "net.onnx").refused("sparse_initializer")


def xgboost_file(y, objective):
    import onnxmltools
    import xgboost
    from onnxmltools.convert.common.data_types import FloatTensorType

    fitted = xgboost.XGBRegressor(n_estimators=3, objective=objective, n_jobs=1).fit(X, y)
    types = [("x", FloatTensorType([None, 4]))]
    onnx.save(onnxmltools.convert_xgboost(fitted, initial_types=types), "net.onnx")
    return fitted


@pytest.mark.parametrize("objective", ["reg:logistic", "binary:logistic"])
def test_the_manual_warns_of_the_sigmoid_that_xgboost_s_exporter_drops(objective):
    fitted = xgboost_file((X[:, 0] + 1) / 2, objective)
    ours = imported("net.onnx")[1].forward(X)
    np.testing.assert_allclose(ours, runtime_outputs("net.onnx", X), atol=1e-6)
    is_dropped = np.abs(ours[:, 0] - fitted.predict(X)).max() > 0.1
    assert is_dropped == (objective in (ROOT / "docs/reference/onnx.md").read_text("utf-8"))


@pytest.mark.parametrize("targets", [2, 3])
def test_xgboost_s_targets_that_its_exporter_merges_are_refused(targets):
    xgboost_file(X[:, :targets], "reg:squarederror")
    assert kilonet("import", "net.onnx").refused(f"{targets} targets", "a model for each")
