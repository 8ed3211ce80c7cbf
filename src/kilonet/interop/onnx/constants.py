"""What a graph states outright: its inputs, attributes and the values of its constant tensors."""

from typing import Any

import onnx
from numpy.typing import NDArray
from onnx.external_data_helper import uses_external_data
from onnx.reference import ReferenceEvaluator

# With these, exporters spell out a shape. None gives much more than it takes.
_SPELLING = {"Constant", "Identity", "Cast", "Squeeze", "Unsqueeze", "Concat"}
_MOST_SPELLING_NODES = 32


def inputs_of(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Old files list their weights as inputs too."""
    weights = {tensor.name for tensor in graph.initializer}
    return [each for each in graph.input if each.name not in weights]


def opset_of(proto: onnx.ModelProto) -> int:
    return max((each.version for each in proto.opset_import if not each.domain), default=0)


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}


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
        self._opsets = {each.domain: each.version for each in proto.opset_import}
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
        feed = {each: self._value(each, visited) for each in node.input}
        in_other_file = any(uses_external_data(each.t) for each in node.attribute)
        if in_other_file or any(value is None for value in feed.values()):
            return None
        return ReferenceEvaluator(node, opsets=self._opsets).run([name], feed)[0]  # type: ignore[index]
