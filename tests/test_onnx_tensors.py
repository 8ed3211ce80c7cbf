"""Convolutional and quantised ONNX graphs, held to onnxruntime; and float networks as int8."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from commands import answers, kilonet
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization
from tools import ROOT

from kilonet import InputError, load
from kilonet.importers.onnx.network import read_onnx

FIXTURES = ROOT / "tests" / "fixtures"


class Net:
    """Each call adds a node behind the last one, unless it names its inputs."""

    def __init__(self, shape, seed=0, opset=17, batch="rows"):
        self.rng, self.opset, self.shape = np.random.default_rng(seed), opset, (batch, *shape)
        self.nodes, self.weights, self.last = [], [], "x"

    def __call__(self, operator, *more, on=None, **attributes):
        inputs = [self._name(each) for each in [*(on or [self.last]), *more]]
        self.last = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [self.last], **attributes))
        return self.last

    def _name(self, operand):
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.weights.append(numpy_helper.from_array(array, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def normal(self, *shape):
        return self.rng.normal(size=shape) / np.sqrt(np.prod(shape[1:]))

    def conv(self, *shape, **attributes):
        return self("Conv", self.normal(*shape), 0.3 * self.normal(shape[0]), **attributes)

    def dense(self, outputs, inputs):
        return self("Gemm", self.normal(outputs, inputs), 0.3 * self.normal(outputs), transB=1)

    def normalize(self, channels):
        return self("BatchNormalization", *self.rng.uniform(0.5, 1.5, (4, channels)))

    def save(self, path="net.onnx"):
        given = helper.make_tensor_value_info("x", TensorProto.FLOAT, self.shape)
        result = helper.make_tensor_value_info(self.last, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "net", [given], [result], self.weights)
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=8
        )
        model = onnx.shape_inference.infer_shapes(model)
        model.graph.output[0].type.tensor_type.shape.SetInParent()
        onnx.save(model, path)
        return path


def runtime_outputs(path, x):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options)
    name = session.get_inputs()[0].name
    return np.array([session.run(None, {name: row[None]})[0].ravel() for row in x])


def read(path):
    """As `import` reads and compares it, but without building it."""
    imported = read_onnx(Path(path))
    imported.compare(imported.model, None)
    return imported.model


def inputs_for(model, rows=8):
    return np.random.default_rng(1).normal(size=(rows, *model.input.shape)).astype(np.float32)


def signal_network(**options):
    net = Net((3, 24), **options)
    net.conv(8, 3, 5, pads=[2, 2]), net.normalize(8), net("Relu")
    net("MaxPool", kernel_shape=[2], strides=[2])
    net.conv(8, 8, 3, dilations=[2]), net("Relu"), net("Flatten")
    net.dense(4, 64), net("Softmax", axis=1)
    return net


def residual_network():
    net = Net((2, 9, 8))
    net.conv(8, 2, 3, 3, auto_pad="SAME_LOWER", strides=[2, 1])
    skip = net("Clip", 0.0, 6.0)
    net.conv(8, 1, 3, 3, group=8, pads=[1, 1, 1, 1]), net("Relu"), net.conv(8, 8, 1, 1)
    net("Add", skip), net("LeakyRelu", alpha=0.1)
    halves = [net("GlobalAveragePool", on=[net.last]), net("GlobalMaxPool", on=[skip])]
    net("Concat", on=halves, axis=1), net("Flatten"), net.dense(3, 16)
    return net


def pooling_network():
    net = Net((4, 11, 10))
    net.conv(6, 2, 2, 3, group=2), net("Tanh"), net.normalize(6)
    net("AveragePool", kernel_shape=[3, 3], pads=[1, 1, 1, 1], count_include_pad=1)
    net("MaxPool", kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    net("AveragePool", kernel_shape=[2, 3], pads=[1, 0, 0, 2], strides=[2, 1])
    net("Pad", [0, 0, 1, 0, 0, 1, 0, 2], 0.5), net.conv(14, 1, 2, 2, group=7)
    net("Slice", [-1, 1], [0, 9], [3, 1], [-1, 2]), net("Softmax", axis=1)
    return net


def channels_last_network():
    """As tf2onnx writes one, with a gate and a shape that is worked out."""
    net = Net((12, 3))
    net("Sub", [1.0, 0.0, -1.0]), net("Div", [1.0, 2.0, 3.0]), net("Unsqueeze", [1])
    net("Transpose", perm=[0, 3, 1, 2]), net.conv(5, 3, 1, 3), net("Transpose", perm=[0, 2, 3, 1])
    x = net("Squeeze", [1])
    net("ReduceMean", axes=[1]), net("Sigmoid")
    y = net("MatMul", net.normal(5, 2), on=[net("Mul", x)])
    rows = net("Slice", [0], [1], on=[net("Shape", on=[y])])
    net("Reshape", on=[y, net("Concat", [-1], on=[rows], axis=0)]), net("Sub", on=[1.0, net.last])
    return net


def old_softmax_network():
    net = Net((2, 6), opset=11)
    net.conv(3, 2, 3), net("Softmax"), net("Gather", -1, axis=2)
    return net


NETWORKS = [
    signal_network,
    residual_network,
    pooling_network,
    channels_last_network,
    old_softmax_network,
]


@pytest.mark.parametrize("network", NETWORKS)
def test_float_graphs_agree_with_onnxruntime(network):
    path = network().save()
    assert kilonet("import", path).status == 0
    x = inputs_for(model := load("build/net/net.kilonet"))
    np.testing.assert_allclose(
        model.invoke(x).reshape(len(x), -1), runtime_outputs(path, x), atol=1e-5
    )


def test_normalisation_activations_and_flattening_are_folded_in():
    kinds = [op.kind for op in read(signal_network(batch=5000).save()).ops]
    assert kinds == ["rearrange", "conv", "max-pool", "conv", "conv", "softmax"]


def test_nothing_is_folded_into_a_tensor_that_another_node_reads():
    net = Net((2, 8))
    shared = net.conv(3, 2, 3)
    net("Identity"), net.normalize(3), net("Relu"), net("Add", shared)
    x = inputs_for(model := read(path := net.save()))
    np.testing.assert_allclose(
        model.invoke(x).reshape(len(x), -1), runtime_outputs(path, x), atol=1e-5
    )


def test_a_file_from_pytorch_and_a_last_log_softmax():
    assert kilonet("import", FIXTURES / "torch_conv.onnx").status == 0
    net = Net((1, 8))
    net.conv(2, 1, 3), net("Flatten"), net.dense(3, 12), net("LogSoftmax", axis=1)
    path = net.save()
    assert "logits" in kilonet("import", path).err
    x = inputs_for(model := load("build/net/net.kilonet"))
    np.testing.assert_allclose(np.log(model.probabilities(x)), runtime_outputs(path, x), atol=1e-5)


class Rows(quantization.CalibrationDataReader):
    def __init__(self, x):
        self.rows = ({"x": row[None]} for row in x)

    def get_next(self):
        return next(self.rows, None)


@pytest.mark.parametrize("network", [signal_network, residual_network])
@pytest.mark.parametrize(
    ("form", "activations", "per_channel"),
    [("QDQ", "QInt8", True), ("QDQ", "QUInt8", False), ("QOperator", "QUInt8", True)],
)
def test_quantised_graphs_run_in_int8(network, form, activations, per_channel):
    x = inputs_for(read(path := network().save()), 40)
    quantization.quant_pre_process(path, "folded.onnx", skip_symbolic_shape=True)
    quantization.quantize_static(
        "folded.onnx",
        "int8.onnx",
        Rows(x),
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType[activations],
        per_channel=per_channel,
        reduce_range=form == "QOperator",  # or onnxruntime's sums saturate on some processors
    )
    model, expected = read("int8.onnx"), runtime_outputs("int8.onnx", x)
    assert not {"conv", "depthwise"} & {op.kind for op in model.ops}
    differences = np.abs(model.invoke(x) - expected) / model.ops[-1].qparams.scale
    assert differences.mean() < 0.5  # in steps of the output
    assert differences.max() < 4.5


def test_padding_and_clipping_of_integers_mean_what_the_integers_do():
    net, qparams = Net((2, 6)), (0.05, np.uint8(120))
    net("QuantizeLinear", *qparams), net("Pad", [0, 0, 1, 0, 0, 2], np.uint8(120))
    net("Clip", np.uint8(100), np.uint8(150)), net("DequantizeLinear", *qparams), net.conv(2, 2, 3)
    x = inputs_for(model := read(path := net.save()))
    np.testing.assert_allclose(
        model.invoke(x).reshape(len(x), -1), runtime_outputs(path, x), atol=1e-5
    )
    net("QuantizeLinear", *qparams), net("DequantizeLinear", 0.1, np.uint8(120))
    with pytest.raises(InputError, match="another scale"):
        read(net.save())


def test_an_input_without_a_batch_is_taken_whole():
    net = Net((3,), batch=64)
    net("Unsqueeze", [0]), net("Transpose", perm=[0, 2, 1]), net.conv(4, 3, 3, pads=[1, 1])
    net("GlobalAveragePool"), net("Flatten")
    assert read(net.save()).input.shape == (64, 3)


def test_a_quantised_dense_graph_has_float_functions_and_a_guard():
    path = FIXTURES / "quantised.onnx"
    assert kilonet("import", path, "--json").report["device"]["precision"] == "int8"
    assert "quantised_forward(const float" in Path("build/quantised/quantised.h").read_text()
    model = load("build/quantised/quantised.kilonet")
    x = inputs_for(model, 200).clip(-2, 2)
    np.testing.assert_allclose(model.forward(x), runtime_outputs(path, x), atol=0.04)
    assert np.isnan(model.forward([[np.nan, 0, 0], [0, 99, 0]])).all()


@pytest.mark.parametrize("is_dense", [True, False])
def test_a_dynamically_quantised_graph_becomes_float(is_dense):
    net = Net((6,) if is_dense else (2, 5))
    if not is_dense:
        net.conv(2, 2, 3), net("Flatten")
    net.dense(5, 6), net("Relu"), net.dense(2, 5)
    quantization.quantize_dynamic(
        net.save("float.onnx"), "net.onnx", weight_type=quantization.QuantType.QUInt8
    )
    assert "widened to float32" in kilonet("import", "net.onnx").err
    x = inputs_for(load("build/net/net.kilonet")) if not is_dense else np.ones((1, 6), np.float32)
    np.testing.assert_allclose(
        load("build/net/net.kilonet").forward(x), runtime_outputs("net.onnx", x), atol=0.05
    )


def clear_rows(path, model, count=300):
    """Inputs whose class the float network is sure of, as a trained one is of its own data."""
    x = 2 * inputs_for(model, 6 * count)
    ranked = np.sort(runtime_outputs(path, x), axis=1)
    return x[np.argsort(ranked[:, -2] - ranked[:, -1])[:count]]


@pytest.mark.parametrize("network", [signal_network, residual_network])
def test_a_float_network_becomes_int8_and_back(network):
    path = network().save()
    np.save("x.npy", x := clear_rows(path, read(path)))
    assert kilonet("import", path, "--precision", "int8").refused("--data")
    options = ("--precision", "int8", "--task", "classify", "--data", "x.npy", "--json")
    report = kilonet("import", path, *options, "--chip", "cortex-m0").report
    assert report["quantization"]["loss"] <= 0.005
    assert report["tensors"]["input"]["type"] == "int8"
    assert not report["device"]["soft_float"]
    expected = runtime_outputs(path, x)
    assert answers("build/net/net.kilonet", "x.npy") == list(map(str, expected.argmax(axis=1)))
    np.testing.assert_allclose(
        load("build/net/net.kilonet").forward(x), expected, atol=0.05 * np.ptp(expected)
    )
    again = ("export", "build/net/net.kilonet", "--precision", "float32", "--chip", "cortex-m4f")
    assert kilonet(*again).status == 0
    np.testing.assert_allclose(
        load("build/net/net.float32.kilonet").forward(x), expected, atol=1e-5
    )


def test_no_damaged_model_ships_and_labels_judge_and_score():
    path = signal_network().save()
    x = 2 * inputs_for(read(path), 3000)
    ranked = np.sort(expected := runtime_outputs(path, x), axis=1)
    np.save("ties.npy", x[np.argsort(ranked[:, -1] - ranked[:, -2])[:60]])
    result = kilonet("import", path, "--precision", "int8", "--data", "ties.npy")
    assert result.refused("worse in agreement with float32", status=1)
    assert not Path("build").exists()
    names = np.array(["walk", "run", "sit", "fall"])
    np.savez("set.npz", X=x[:50], y=names[expected[:50].argmax(axis=1)])
    command = ("import", path, "--data", "set.npz", "--target", "y", "--classes")
    assert kilonet(*command, "a,b,c,d").refused("none of the network's")
    assert kilonet(*command, ",".join(names), "--json").report["test"]["accuracy"] == 1
    ties = np.load("ties.npy")  # answers that the floats get wrong too cannot excuse int8
    np.savez("wrong.npz", X=ties, y=runtime_outputs(path, ties).argmin(axis=1))
    wrong = ("--precision", "int8", "--data", "wrong.npz", "--target", "y", "--out", "other")
    assert kilonet("import", path, *wrong).refused("agreement with float32", status=1)


def test_every_operator_that_is_lacking_is_named_at_once():
    net = Net((2, 8))
    net.conv(2, 2, 3), net("Selu"), net("Softplus"), net("Selu")
    refusal = kilonet("import", net.save())
    assert refusal.refused("(Selu)", "(Softplus)")
    assert refusal.err.count("Selu") == 1
    assert "(Conv)" not in refusal.err


def test_a_huge_constant_or_padding_is_refused():
    net = Net((2, 8))
    x = net.conv(2, 2, 3)
    net("Add", on=[x, net("ConstantOfShape", on=[[2**20, 2**20, 1]])])
    with pytest.raises(InputError, match="limit"):
        read(net.save())
    net = Net((2, 8))
    net.conv(2, 2, 3, pads=[2**40, 0])
    with pytest.raises(InputError):
        read(net.save())


def test_a_short_fuzz_run_finds_no_crash(monkeypatch):
    monkeypatch.setattr("kilonet.jobs.importing.ship", lambda *given: sys.exit(0))
    rng, statuses = np.random.default_rng(0), []
    files = [Path(network().save()).read_bytes() for network in NETWORKS]
    for number in range(250):
        proto = onnx.load_from_string(files[number % len(files)])
        node = proto.graph.node[rng.integers(len(proto.graph.node))]
        odd = int(rng.choice([-3, -1, 0, 1, 2, 5, 2**20, 2**40]))
        for attribute in node.attribute if number % 3 else ():
            attribute.i = odd if attribute.type == attribute.INT else 0
            if attribute.ints:
                attribute.ints[rng.integers(len(attribute.ints))] = odd
        content = bytearray(proto.SerializeToString())
        for at in rng.integers(len(content), size=0 if number % 3 else 2):
            content[at] = rng.integers(256)
        Path("net.onnx").write_bytes(content)
        statuses.append(kilonet("import", "net.onnx").status)
    assert 25 < statuses.count(2) < 225
    assert statuses.count(1) < 10
