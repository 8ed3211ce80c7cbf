"""What a graph states outright: its inputs, attributes and the values of its constant tensors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.external_data_helper import uses_external_data
from onnx.reference import ReferenceEvaluator

from kilonet.importers.onnx.attributes import Attributes, schema_of

# With these, exporters spell out a shape. None gives much more than it takes.
_SPELLING = {"Constant", "Identity", "Cast", "Squeeze", "Unsqueeze", "Concat"}
_MOST_SPELLING_NODES = 32
_MOST_KINDS_NAMED = 200  # about as many operators as ONNX has
# Each version of these only adds to the one before, and ONNX's evaluator runs the newest.
_AS_NEWEST = {"QuantizeLinear", "DequantizeLinear", "BatchNormalization"}


def inputs_of(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Old files list their weights as inputs too."""
    weights = {tensor.name for tensor in graph.initializer}
    return [each for each in graph.input if each.name not in weights]


def sizes_of(end: onnx.ValueInfoProto) -> list[int]:
    """Of an input or an output. -1 where the file leaves one open."""
    return [dim.dim_value if dim.dim_value > 0 else -1 for dim in end.type.tensor_type.shape.dim]


def places_before(graph: onnx.GraphProto, names: Iterable[str]) -> list[int]:
    """Of the nodes that these tensors depend on, in order."""
    needed, places = set(names), []
    for at, node in reversed(list(enumerate(graph.node))):
        if not needed.isdisjoint(node.output):
            needed.update(filter(None, node.input))
            places.append(at)
    return places[::-1]


def opset_of(proto: onnx.ModelProto) -> int:
    return max((each.version for each in proto.opset_import if not each.domain), default=0)


def operator_of(node: onnx.NodeProto) -> str:
    return node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"


def named(number: int, node: onnx.NodeProto) -> str:
    """For a message."""
    name = repr(node.name[:80]) if node.name else f"number {number}"
    return f"{name} ({operator_of(node)[:80]})"


def each_kind_once(nodes: Mapping[int, onnx.NodeProto]) -> str:
    """For a message: the first of these numbered nodes for each operator."""
    firsts: dict[str, str] = {}
    for number, node in nodes.items():
        firsts.setdefault(operator_of(node), named(number, node))
    return ", ".join(list(firsts.values())[:_MOST_KINDS_NAMED])


def function_of(node: onnx.NodeProto, opset: int) -> Callable[[Sequence[Any]], list[Any]]:
    """From one node's inputs to its outputs, to work out constants and shapes.

    This is part of kilonet's reading of a file, and so no check on it.
    """
    if node.op_type == "Scaler":  # its result is float32, whatever it takes
        given = Attributes(node)
        offset, scale = np.float32(given.get("offset") or 0), np.float32(given.get("scale") or 1)

        def scaled(operands: Sequence[Any]) -> list[Any]:
            x = operands[0] if operands[0].dtype.kind == "f" else operands[0].astype(np.float32)
            return [((x - offset) * scale).astype(np.float32)]

        return scaled
    if node.op_type in _AS_NEWEST:
        opset = onnx.defs.onnx_opset_version()
        kept = [each for each in node.attribute if each.name in schema_of(node, opset)]
        node = onnx.NodeProto(
            op_type=node.op_type, input=node.input, output=node.output, attribute=kept
        )
    evaluator = ReferenceEvaluator(node, opsets={"": opset, onnx.defs.ONNX_ML_DOMAIN: 1})
    return lambda operands: evaluator.run(None, dict(zip(node.input, operands, strict=True)))  # type: ignore[return-value]


def from_readings(graph: onnx.GraphProto) -> set[str]:
    """The tensors whose values depend on the inputs' values. A shape does not."""
    names = {each.name for each in inputs_of(graph)}
    for node in graph.node:
        if node.op_type != "Shape" and not names.isdisjoint(node.input):
            names.update(filter(None, node.output))
    return names


class Constants:
    """Values that can be had without running the network."""

    def __init__(self, proto: onnx.ModelProto) -> None:
        self._opset = opset_of(proto)
        self._stored = {each.name: each for each in proto.graph.initializer}
        self._makers = {name: node for node in proto.graph.node for name in node.output}

    def get(self, name: str) -> NDArray[Any] | None:
        """None unless the file stores it, or spells it out in a few nodes."""
        return self._value(name, [])

    def _value(self, name: str, visited: list[str]) -> NDArray[Any] | None:
        if (stored := self._stored.get(name)) is not None:
            return None if uses_external_data(stored) else onnx.numpy_helper.to_array(stored)
        node = self._makers.get(name)
        visited.append(name)
        if node is None or node.op_type not in _SPELLING or len(visited) > _MOST_SPELLING_NODES:
            return None
        operands = [self._value(each, visited) for each in node.input]
        in_other_file = any(uses_external_data(each.t) for each in node.attribute)
        if in_other_file or any(value is None for value in operands):
            return None
        return function_of(node, self._opset)(operands)[0]
