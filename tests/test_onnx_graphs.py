"""Graphs written by hand, for the corners of each operator. onnxruntime is the judge."""

import tracemalloc
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from commands import answers, kilonet, write_log
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node as node
from tools import ROOT

from kilonet import KilonetError, load
from kilonet.graph.bindings import MOST_OPS
from kilonet.importers.onnx.network import read_onnx

rng = np.random.default_rng(0)
W, V, B = rng.normal(size=(3, 4)), rng.normal(size=(4, 2)), rng.normal(size=4)
CONSTANTS = {"W": W, "Wt": W.T, "V": V, "B": B, "P": B**2 + 1, "S": rng.normal(size=3)}
DENSE = node("Gemm", ["x", "W", "B"], ["h"])


def save(nodes, inputs=None, outputs=("y",), opset=13, **constants):
    def ports(shapes):
        return [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items()]

    used = {name for each in nodes for name in each.input}
    weights = [
        numpy_helper.from_array(array.astype(np.float32) if array.dtype == float else array, name)
        for name, array in (CONSTANTS | constants).items()
        if name in used
    ]
    ends = ports(dict.fromkeys(outputs, (None, None)))
    graph = helper.make_graph(nodes, "net", ports(inputs or {"x": ["rows", 3]}), ends, weights)
    opsets = [helper.make_opsetid("", opset)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), "net.onnx")
    return "net.onnx"


def converted(path):
    """The conversion alone, which spares the compiler."""
    imported = read_onnx(Path(path))
    imported.compare(model := imported.for_task("regress"), None)
    return model


GRAPHS = {
    "Gemm's factors": ([node("Gemm", ["x", "Wt", "B"], ["y"], alpha=0.5, beta=-2.0, transB=1)], {}),
    "transA": ([node("Gemm", ["c", "W"], ["y"], transA=1)], None),
    "weights first": ([node("MatMul", ["Wt", "c"], ["y"])], None),
    "no batch": ([node("MatMul", ["x", "W"], ["h"]), node("Add", ["B", "h"], ["y"])], {"x": [3]}),
    "transposed weights": (
        [node("Transpose", ["Wt"], ["T"]), node("MatMul", ["x", "T"], ["y"])],
        {},
    ),
    "no activation between": ([DENSE, node("MatMul", ["h", "V"], ["y"])], {}),
    "a last activation": ([DENSE, node("Relu", ["h"], ["y"])], {}),
    "LeakyRelu": ([DENSE, node("LeakyRelu", ["h"], ["y"])], {}),
    "a steep LeakyRelu": ([DENSE, node("LeakyRelu", ["h"], ["y"], alpha=0.3)], {}),
    "several sigmoids": ([DENSE, node("Sigmoid", ["h"], ["y"])], {}),
    "scaled outputs": ([DENSE, node("Tanh", ["h"], ["t"]), node("Sub", ["B", "t"], ["y"])], {}),
    "a first activation": ([node("Tanh", ["x"], ["t"]), node("MatMul", ["t", "W"], ["y"])], {}),
    "Dropout": ([DENSE, node("Dropout", ["h"], ["d", "mask"]), node("Flatten", ["d"], ["y"])], {}),
    "BatchNormalization": (
        [DENSE, node("BatchNormalization", ["h", "P", "B", "B", "P"], ["y"], epsilon=0.5)],
        {},
    ),
}


@pytest.mark.parametrize("case", GRAPHS)
def test_it_agrees_with_onnxruntime(case):
    nodes, inputs = GRAPHS[case]
    if inputs is None:  # the readings stand in a column
        nodes, inputs = [node("Reshape", ["x", "column"], ["c"]), *nodes], {"x": [1, 3]}
    path = save(nodes, inputs, column=np.array([3, 1]))
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options)
    rows = rng.normal(size=(20, 3)).astype(np.float32)
    shape = (inputs or {}).get("x", (1, 3))
    theirs = [session.run(None, {"x": row.reshape(shape)})[0].ravel() for row in rows]
    np.testing.assert_allclose(converted(path).forward(rows), theirs, atol=1e-5)


@pytest.mark.parametrize(
    ("last", "in_arena"),
    [(node("Mul", ["h", "B"], ["y"]), False), (node("Mul", ["h", "h"], ["y"]), True)],
)
def test_the_graph_and_not_its_operators_decides_the_kind_of_model(last, in_arena):
    assert read_onnx(Path(save([DENSE, last]))).model.in_arena == in_arena


def test_a_dense_network_is_not_held_to_the_limits_of_an_arena():
    names = ["x", *map(str, range(MOST_OPS)), "y"]
    nodes = [node("Add", [x, "S"], [y]) for x, y in pairwise(names[:-1])]
    model = converted(save([*nodes, node("MatMul", [names[-2], "W"], ["y"])]))
    expected = MOST_OPS * CONSTANTS["S"] @ W
    np.testing.assert_allclose(model.forward(np.zeros((1, 3)))[0], expected, atol=1e-3)


def test_an_input_for_each_column_gives_names():
    nodes = [node("Concat", ["c", "a", "b"], ["x"], axis=1), node("MatMul", ["x", "W"], ["y"])]
    path = save(nodes, {name: ["rows", 1] for name in "abc"})
    a, b, c = rng.normal(size=(3, 50))
    log = write_log(Path("log.csv"), b=b, c=c, a=a + 100)
    assert kilonet("import", path, "--data", log).status == 0
    model = load("build/net/net.kilonet")
    assert model.inputs == ["a", "b", "c"]
    np.testing.assert_allclose(model.forward([[101, 2, 1]])[0], [1, 101, 2] @ W, rtol=1e-5)
    assert model.accepts([[100, 0, 0], [0, 0, 0]]).tolist() == [True, False]


def test_a_large_mean_is_subtracted_before_any_product():
    mean = np.full(3, 8e6)
    nodes = [node("Sub", ["x", "M"], ["c"]), node("Div", ["c", "D"], ["s"])]
    model = converted(save([*nodes, node("MatMul", ["s", "W"], ["y"])], M=mean, D=np.full(3, 30.0)))
    rows = mean + rng.integers(-60, 60, (50, 3))
    np.testing.assert_allclose(model.forward(rows), (rows - mean) / 30 @ W, atol=2e-6)


@pytest.mark.parametrize(
    ("last", "words"),
    [
        (node("Softsign", ["h"], ["y"], "soft"), "'soft' (Softsign)"),
        (node("Relu", ["h"], ["y"], domain="mine"), "number 2 (mine.Relu)"),
        (node("Div", ["B", "h"], ["y"]), "divides by the readings"),
        (node("Sqrt", ["h"], ["y"]), "(Sqrt)"),
        (node("Softmax", ["h"], ["y"], axis=0), "another axis"),
        (node("Cast", ["h"], ["y"], to=TensorProto.INT32), "rounds to integers"),
        (node("Dropout", ["h", "half", "on"], ["y"]), "training mode"),
        (node("Mul", ["h", "nan"], ["y"]), "NaN"),
    ],
)
def test_anything_else_is_refused(last, words):
    path = save([DENSE, last], on=np.array(True), half=np.array(0.5), nan=np.full(4, np.nan))
    assert kilonet("import", path).refused(words)


def test_two_heads_are_refused():
    path = save([DENSE, node("MatMul", ["h", "V"], ["y"])], outputs=("h", "y"))
    assert kilonet("import", path).refused("'h', 'y'", "different layers")


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_weights_outside_the_folder_are_not_read(way):
    proto = onnx.load(save([node("MatMul", ["x", "W"], ["y"])]))
    tensor, outside = proto.graph.initializer[0], Path("weights.bin")
    outside.write_bytes(tensor.raw_data)
    Path("folder").mkdir()
    Path("folder/link").symlink_to(outside.absolute())
    location = {"relative": "../weights.bin", "absolute": str(outside.absolute())}.get(way, way)
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=location)
    Path("folder/net.onnx").write_bytes(proto.SerializeToString())
    assert kilonet("import", "folder/net.onnx").refused("outside its own folder")


@pytest.mark.parametrize("content", [b"", b"flow,state\n1,ok\n", b"PK\x03\x04" + bytes(99)])
def test_other_files_are_refused(content):
    Path("net.onnx").write_bytes(content)
    assert kilonet("import", "net.onnx").refused("net.onnx is not an ONNX network")


@pytest.mark.parametrize("fixture", ["torch_view", "sklearn_classes", "torch_script"])
def test_a_mangled_file_is_read_or_refused(fixture):
    whole, chance = (ROOT / f"tests/fixtures/{fixture}.onnx").read_bytes(), np.random.default_rng(1)
    refused = 0
    for attempt in range(100):
        content = bytearray(whole)
        content[chance.integers(len(whole))] = chance.integers(256)
        Path("net.onnx").write_bytes(
            content[: chance.integers(len(whole))] if attempt < 9 else content
        )
        try:
            imported = read_onnx(Path("net.onnx"))
            imported.compare(
                imported.for_task("classify") if imported.for_task else imported.model, None
            )
        except KilonetError:
            refused += 1
    assert 30 < refused < 100


@pytest.mark.parametrize(("precision", "most"), [("float32", 620_000), ("int8", 330_000)])
def test_the_640_input_network_is_within_its_instructions(precision, most):
    """The shape of MLPerf Tiny's anomaly network, with random weights."""
    chance, nodes, weights, last = np.random.default_rng(0), [], {}, "x"
    widths = (640, 128, 128, 128, 128, 8, 128, 128, 128, 128, 640)
    for index, shape in enumerate(pairwise(widths)):
        if index:
            nodes.append(node("Relu", [last], [last := f"relu{index}"]))
        weights[f"w{index}"] = chance.normal(0, (2 / shape[0]) ** 0.5, shape)
        weights[f"b{index}"] = chance.normal(0, 0.1, shape[1])
        nodes.append(node("Gemm", [last, f"w{index}", f"b{index}"], [last := f"sum{index}"]))
    path = save(nodes, {"x": [1, 640]}, [last], **weights)
    log = write_log(Path("log.csv"), **{f"band{i}": chance.normal(size=200) for i in range(640)})
    data = ("--data", log) if precision == "int8" else ()
    report = kilonet("import", path, "--precision", precision, *data, "--json").report
    assert report["layers"] == list(widths)
    assert report["device"]["verified"] and report["device"]["instructions"] <= most


def test_logits_may_end_in_a_sigmoid():
    nodes = [node("MatMul", ["x", "w"], ["a"]), node("Sigmoid", ["a"], ["b"])]
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, 3])]
    graph = helper.make_graph(
        [*nodes, node("Softmax", ["b"], ["y"])],
        "net",
        inputs,
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [None, 3])],
        [numpy_helper.from_array(np.eye(3, dtype=np.float32), "w")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), "net.onnx")
    assert kilonet("import", "net.onnx").status == 0
    write_log("log.csv", a=range(30), b=range(30), c=[0, 1, 2] * 10)
    options = ("--data", "log.csv", "--inputs", "a,b,c", "--target", "c")
    assert kilonet("import", "net.onnx", *options).refused("both an input and the target")


def test_every_unsupported_operator_is_named_once():
    kinds = ["Softsign", "Exp", "Softsign", "Sqrt", "Erf"]
    nodes = [node(kind, ["h" + "'" * i], ["h'" + "'" * i]) for i, kind in enumerate(kinds)]
    result = kilonet("import", save([DENSE, *nodes], outputs=nodes[-1].output))
    assert result.refused() and [result.err.count(f"({kind})") for kind in kinds] == [1] * 5


@pytest.mark.parametrize("rows", [8, 8192, 10_000_000])
def test_a_fixed_batch_of_any_size_takes_little_memory(rows):
    nodes = [
        node("Reshape", ["x", "flat"], ["a"]),
        node("Constant", [], ["count"], value_ints=[rows]),
        node("Concat", ["count", "three"], ["table"], axis=0),
        node("Reshape", ["a", "table"], ["b"]),
        node("Gemm", ["b", "W", "biases"], ["h"]),
        node("Reshape", ["h", "last"], ["y"]),
    ]
    shapes = {"flat": np.array([3 * rows]), "three": np.array([3]), "last": np.array([1, rows, -1])}
    biases = np.tile(B, (rows if rows < 10_000 else 1, 1))
    path = save(nodes, {"x": [rows, 3, 1]}, biases=biases, **shapes)
    tracemalloc.start()
    model = converted(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    np.testing.assert_allclose(model.forward(np.eye(3)), W + B, atol=1e-5)
    assert kilonet("import", path).status == 0


@pytest.mark.parametrize(
    ("last", "words"),
    [
        (node("Reshape", ["h", "shape"], ["y"]), "mixes the 8,192 rows"),
        (node("Softmax", ["h"], ["y"], axis=0), "another axis"),
        (node("Add", ["h", "ramp"], ["y"]), "8,192 rows"),
    ],
)
def test_a_large_batch_whose_rows_are_not_alike_is_refused(last, words):
    constants = {"shape": np.array([4, 8192]), "ramp": np.arange(8192.0)[:, None]}
    assert kilonet("import", save([DENSE, last], {"x": [8192, 3]}, **constants)).refused(words)


@pytest.mark.parametrize("operator", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize(
    ("opset", "shape", "axis", "is_whole_row"),
    [
        (11, (4, 1), None, True),
        (11, (2, 2), None, True),
        (9, (2, 2), 1, True),
        (12, (2, 2), -2, True),
        (11, (2, 2), 2, False),
        (13, (2, 2), None, False),
        (13, (2, 2), 1, False),
        (13, (4, 1), None, False),
        (13, (4, 1), 1, True),
    ],
)
def test_softmax_follows_its_opset(operator, opset, shape, axis, is_whole_row):
    nodes = [
        DENSE,
        node("Reshape", ["h", "shape"], ["r"]),
        node(operator, ["r"], ["s"], axis=axis),
        node("Flatten", ["s"], ["y"]),
    ]
    result = kilonet("import", save(nodes, opset=opset, shape=np.array([-1, *shape])))
    if not is_whole_row and (operator == "LogSoftmax" or 1 in shape):
        assert result.refused("another axis" if operator == "Softmax" else "LogSoftmax")
        return
    assert result.status == 0, result.err
    rows = np.eye(3, dtype=np.float32)
    (theirs,) = onnxruntime.InferenceSession("net.onnx").run(None, {"x": rows})
    if not is_whole_row:  # so it is no classifier
        assert not load("build/net/net.kilonet").classes
        np.testing.assert_allclose(load("build/net/net.kilonet").forward(rows), theirs, atol=1e-5)
        return
    theirs = theirs if operator == "Softmax" else np.exp(theirs)
    np.testing.assert_allclose(load("build/net/net.kilonet").probabilities(rows), theirs, atol=1e-5)


def with_rewritten_names():
    names = ["flow__l_min_", "_2nd_temp", "_p"]
    nodes = [node("Concat", names, ["x"], axis=1), node("MatMul", ["x", "W"], ["y"])]
    return save(nodes, {name: ["rows", 1] for name in names})


def log_of(*names):
    readings = np.random.default_rng(0).normal(size=(len(names), 50))
    return write_log("log.csv", **dict(zip(names, readings, strict=True)))


@pytest.mark.parametrize("flow", ["flow (l/min)", "flow [l/min]", "flow__l_min_"])
def test_names_that_skl2onnx_rewrote_find_their_columns(flow):
    path, log = with_rewritten_names(), log_of("p", "2nd temp", "spare", flow)
    assert kilonet("import", path).status == 0
    assert len(answers("build/net/net.kilonet", log)) == 50
    for data in (("--data", log), ()):
        assert kilonet("import", path, *data).status == 0
        assert load("build/net/net.kilonet").inputs == [flow, "2nd temp", "p"]
    assert len(answers("build/net/net.kilonet", log)) == 50


def test_two_columns_for_one_rewritten_name_are_refused():
    log = log_of("flow (l/min)", "flow (l*min)", "2nd temp", "p")
    command = ("import", with_rewritten_names(), "--data", log)
    assert kilonet(*command).refused("'flow__l_min_' could mean 'flow (l/min)', 'flow (l*min)'")
    assert kilonet(*command, "--ignore", "flow (l*min)").status == 0
