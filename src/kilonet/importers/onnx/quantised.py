"""Restate ONNX's fused integer operators as plain ones between QuantizeLinear and its inverse."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import NodeProto, helper

from kilonet.importers.onnx.attributes import ONE_AXIS_OPSET, Attributes, unread
from kilonet.importers.onnx.constants import named, opset_of

DYNAMIC = (
    "The file has int8 weights in a float network. They are widened to float32, so the answers "
    "can differ a little from those of onnxruntime, which rounds the activations too."
)
# The plain operator; where each operand starts, with its scale and zero point behind it; where the
# result's scale is; and where the bias is.
FUSED = {
    "QLinearConv": ("Conv", (0, 3), 6, 8),
    "QLinearMatMul": ("MatMul", (0, 3), 6, None),
    "QGemm": ("Gemm", (0, 3), 7, 6),
    "QLinearAdd": ("Add", (0, 3), 6, None),
    "QLinearMul": ("Mul", (0, 3), 6, None),
    **{
        f"QLinear{name}": (name, (0,), 3, None)
        for name in ("AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid", "Softmax")
    },
}
ON_INTEGERS = {"MatMulInteger": "MatMul", "ConvInteger": "Conv"}


def unfuse(proto: onnx.ModelProto) -> list[str]:
    """In place. Returns notes."""
    old = list(proto.graph.node)
    if not any(each.op_type in (*FUSED, *ON_INTEGERS, "QLinearConcat") for each in old):
        return []
    opset = opset_of(proto)
    new = [plain for number, node in enumerate(old, 1) for plain in _plain(node, number, opset)]
    proto.graph.ClearField("node")
    proto.graph.node.extend(new)
    proto.graph.ClearField("value_info")
    return [DYNAMIC] if any(each.op_type in ON_INTEGERS for each in old) else []


def _plain(node: NodeProto, number: int, opset: int) -> Iterator[NodeProto]:
    inputs, result = [*node.input, *[""] * 9], node.output[0] if node.output else ""

    def make(operator: str, operands: list[str], label: str, **attributes: object) -> NodeProto:
        return helper.make_node(operator, operands, [f"{result} {label}"], **attributes)  # type: ignore[arg-type]

    def constant(name: str, value: float) -> NodeProto:
        tensor = onnx.numpy_helper.from_array(np.array(value, np.float32))
        return helper.make_node("Constant", [], [name], value=tensor)

    def renamed(operator: str, operands: list[str], output: str) -> NodeProto:
        """The plain operator takes over the attributes, and its reader checks them."""
        given, more = Attributes(node), {}
        if given.get("channels_last"):
            raise unread(named(number, node), "channels_last")
        if operator == "Gemm":  # QGemm's alpha scales its bias too
            more["beta"] = given.get("alpha", 1.0)
        if operator == "Softmax":  # it states an opset of its own, and has another default axis
            axis, own = given.get("axis", -1), given.get("opset", opset)
            if axis != -1 and (own < ONE_AXIS_OPSET) != (opset < ONE_AXIS_OPSET):
                raise unread(named(number, node), "opset")
            more["axis"] = axis
        plain = helper.make_node(operator, operands, [output], node.name, **more)
        restated = ("opset", "axis") if operator == "Softmax" else ("channels_last",)
        plain.attribute.extend(each for each in node.attribute if each.name not in restated)
        return plain

    if node.domain not in ("", "ai.onnx", "com.microsoft"):
        yield node
    elif node.op_type == "DynamicQuantizeLinear":
        yield helper.make_node("Identity", inputs[:1], [result])
        yield constant(node.output[1], 1.0)
    elif node.op_type in ON_INTEGERS:
        yield constant(f"{result} one", 1.0)
        axis = 0 if node.op_type == "ConvInteger" else -1
        yield make(
            "DequantizeLinear", [inputs[1], f"{result} one", inputs[3]], "weights", axis=axis
        )
        yield renamed(ON_INTEGERS[node.op_type], [inputs[0], f"{result} weights"], result)
    elif node.op_type in FUSED or node.op_type == "QLinearConcat":
        concat = ("Concat", tuple(range(2, len(node.input), 3)), 0, None)
        operator, starts, scale_at, bias_at = FUSED.get(node.op_type, concat)
        by_rows = operator == "Conv" or any(a.name == "transB" and a.i for a in node.attribute)
        operands = [f"{result} {at}" for at in starts]
        for at in starts:
            yield make("DequantizeLinear", inputs[at : at + 3], str(at), axis=0 if by_rows else -1)
        if bias_at and inputs[bias_at]:
            yield make("Mul", [inputs[1], inputs[4]], "bias scale")
            yield make(
                "DequantizeLinear", [inputs[bias_at], f"{result} bias scale"], "bias", axis=-1
            )
            operands.append(f"{result} bias")
        yield renamed(operator, operands, f"{result} real" if inputs[scale_at] else result)
        if inputs[scale_at]:
            yield helper.make_node(
                "QuantizeLinear", [f"{result} real", *inputs[scale_at : scale_at + 2]], [result]
            )
    else:
        yield node
