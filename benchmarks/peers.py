"""A model's C as emlearn and emx-onnx-cgen write it. Each exports `int net_classify(x)`."""

from pathlib import Path

import emlearn
import emlearn.net
import jinja2
from emx_onnx_cgen.compiler import Compiler, CompilerOptions
from onnx import TensorProto, helper, numpy_helper

from kilonet.codegen.plain import textbook_form
from kilonet.codegen.text import float_literal

CALLERS = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent / "callers"))
CALLERS.filters["float"] = float_literal


def emlearn_files(model):
    """What emlearn.convert(MLPClassifier).save() writes. The caller has to normalise."""
    network = textbook_form(model)
    header = emlearn.net.c_generate_net_loadable(
        [*(each.kind for each in network.activations[:-1]), "softmax"],
        [layer.weights for layer in network.layers],
        [layer.biases for layer in network.layers],
        prefix="net",
    )
    caller = CALLERS.get_template("emlearn.c.j2").render(network=network)
    return {**_emlearn_library(), "net.h": header, "net.c": caller}


def emlearn_forest_files(forest):
    """Its fastest form: every split inline, on floats."""
    header = emlearn.convert(forest, method="inline", dtype="float").save(name="net")
    caller = CALLERS.get_template("emlearn_forest.c.j2").render(inputs=forest.n_features_in_)
    return {**_emlearn_library(), "net.h": header, "net.c": caller}


def _emlearn_library():
    return {path.name: path.read_text() for path in Path(emlearn.includedir).glob("eml_*.h")}


def emx_files(model):
    options = CompilerOptions(model_name="net", large_weight_threshold=0)
    return {
        "net.h": Compiler(options).compile(_onnx_graph(model)),
        "net.c": CALLERS.get_template("emx.c.j2").render(model=model),
    }


def _onnx_graph(model):
    network = textbook_form(model)
    nodes, constants = [], []

    def add(operator, *arrays):
        names = [f"constant{len(constants) + index}" for index in range(len(arrays))]
        constants.extend(map(numpy_helper.from_array, arrays, names))
        source = nodes[-1].output[0] if nodes else "x"
        nodes.append(helper.make_node(operator, [source, *names], [f"value{len(nodes)}"]))

    add("Sub", network.offsets)
    add("Mul", network.scales)
    for layer, activation in zip(network.layers, network.activations, strict=True):
        add("Gemm", layer.weights, layer.biases)
        for operator in activation.onnx_operators:
            add(operator)
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, (1, model.widths[0]))
    y = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, (1, model.outputs))
    graph = helper.make_graph(nodes, "net", [x], [y], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
