"""A model's float network or trees as an ONNX file."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from kilonet.codegen import onnx_trees
from kilonet.codegen.onnx_marks import UNSEALED, is_edited, metadata_of, sealed
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.compose import network_ops
from kilonet.graph.heads import Classes, Shares
from kilonet.graph.op import Activation
from kilonet.graph.ops.centre import Centre
from kilonet.graph.ops.dense import Dense
from kilonet.graph.ops.offset import Offset
from kilonet.graph.ops.trees import Trees
from kilonet.results.source import CSource, ExtraFile
from kilonet.version import __version__

OPSET, IR_VERSION = 13, 7  # old enough for any runtime


def need_onnx() -> None:
    if find_spec("onnx") is None:
        raise InputError("ONNX files need the extra kilonet[onnx]. Run: pip install onnx")


def onnx_bytes(model: Model, source: CSource) -> bytes:
    if model.in_arena:
        raise InputError(
            "kilonet writes ONNX only for a dense network of rows. Leave --format onnx out"
            + ("." if model.image else ", and use the file that you imported.")
        )
    if model.stream_input or model.has_history or model.task == "anomaly":
        what = "a windowed model's features" if model.window else "an anomaly model's score"
        what = "moving averages" if model.has_history else what
        what = "a detector, which remembers earlier steps" if model.task == "detect" else what
        raise InputError(
            f"The ONNX file holds a dense network or trees, and cannot express {what}. "
            "Leave --format onnx out, and use the C or kilonet.load."
        )
    if model.has_learnt:
        raise InputError(
            "The ONNX file cannot hold what kilonet adapt has learnt. Leave --format onnx out."
        )
    if model.ood:
        raise InputError(
            "The ONNX file cannot answer unknown. Leave out --format onnx, or else --unknown."
        )
    need_onnx()
    from onnx import NodeProto, TensorProto, helper, numpy_helper

    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []
    opsets = [helper.make_opsetid("", OPSET)]

    def then(operator: str, *numbers: np.ndarray, output: str = "", **attributes: Any) -> None:
        """Add a node that takes the last one's result."""
        name = f"{operator.lower()}{len(nodes)}"
        names = [f"{name}_{index}" for index in range(len(numbers))]
        constants.extend(map(numpy_helper.from_array, numbers, names))
        last = nodes[-1].output[0] if nodes else "x"
        nodes.append(
            helper.make_node(operator, [last, *names], [output or name], name, **attributes)
        )

    if len(model.positions) < len(model.sensors):
        then("Gather", np.array(model.positions, np.int64), axis=1)
    for centre in model.as_float.find(Centre):
        then("Sub", centre.offsets)
    for op in network_ops(model):
        if isinstance(op, Dense):
            is_logits = model.classes and op is model.layers[-1]
            then("Gemm", op.weights, op.biases, output="y" if is_logits else "")
        elif isinstance(op, Trees):
            then("TreeEnsembleRegressor", output="y", **onnx_trees.tree_attributes(op))
        elif isinstance(op, Offset):
            then("Add", np.array(op.offsets, np.float32), output="y")
        elif isinstance(op, Activation):
            for operator in op.onnx_operators:
                then(operator, output="", **op.parameters)
        else:
            raise InputError(f"The ONNX file cannot express the operator {op.kind}.")
    if isinstance(model.head, Classes) and model.head.one_vs_rest:
        then("Sigmoid")
        then("Normalizer", output="probabilities", domain=onnx_trees.DOMAIN, norm="L1")
    elif model.classes:
        curve = "Softmax" if model.outputs > 1 else "Sigmoid"
        then("Identity" if isinstance(model.head, Shares) else curve, output="probabilities")
    if any(node.domain == onnx_trees.DOMAIN for node in nodes):
        opsets.append(helper.make_opsetid(onnx_trees.DOMAIN, onnx_trees.OPSET))

    x, *outputs = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])
        for name, width in {
            "x": len(model.sensors),
            "y": model.outputs,
            **({"probabilities": model.outputs} if model.classes else {}),
        }.items()
    )
    proto = helper.make_model(
        helper.make_graph(nodes, source.name, [x], outputs, constants),
        opset_imports=opsets,
        ir_version=IR_VERSION,
        producer_name="kilonet",
        producer_version=__version__,
        doc_string=f"{source.name}.onnx: written by kilonet from model {model.digest}. "
        f"It takes raw readings and has no guard: the metadata gives the C's. {UNSEALED}",
    )
    helper.set_model_props(proto, metadata_of(model))
    return sealed(proto.SerializeToString())


ONNX_FILE = ExtraFile("{name}.onnx", "{name}.onnx: written by kilonet ", onnx_bytes, is_edited)
