"""Runs of nodes that skl2onnx writes for one operator, read as that operator.

The runtime still runs the nodes as they are written, so the comparison tests this reading too.
"""

from typing import Any

import onnx
from onnx.helper import make_node

from kilonet.importers.onnx.attributes import Attributes
from kilonet.importers.onnx.constants import Constants

# A pattern is (operator, *inputs), a constant's value, or a letter that stands for one tensor.
Pattern = tuple[Any, ...] | int | str


def _shares(total: Pattern) -> tuple[Pattern, Pattern]:
    """x / total, plain and with SGDClassifier's care for a total of zero."""
    is_zero = ("Cast", ("Not", ("Cast", total)))
    careful = ("Div", ("Add", "x", is_zero), ("Add", total, ("Mul", is_zero, "n")))
    return ("Div", "x", total), careful


_SIGMOID = ("Reciprocal", ("Add", ("Exp", ("Mul", "x", -1)), 1))
_TOTALS = (("ReduceSum", "x"), ("ReduceSum", "x", 1), ("ReduceSum", "x", -1))
_IDIOMS: dict[Pattern, onnx.NodeProto] = {
    _SIGMOID: make_node("Sigmoid", [], []),
    **{
        pattern: make_node("Normalizer", [], [], domain="ai.onnx.ml", norm="L1")
        for total in _TOTALS
        for pattern in _shares(total)
    },
}


def plain_nodes(proto: onnx.ModelProto) -> dict[int, onnx.NodeProto]:
    """The nodes by their numbers in the file, with one in place of each idiom."""
    nodes = dict(enumerate(proto.graph.node, 1))
    makers = {name: node for node in nodes.values() for name in node.output}
    constants, inner = Constants(proto), set()

    def fits(name: str, pattern: Pattern, letters: dict[str, str], passed: list[str]) -> bool:
        if isinstance(pattern, str):
            return letters.setdefault(pattern, name) == name
        if isinstance(pattern, int):
            value = constants.get(name)
            return value is not None and value.ravel().tolist() == [pattern]
        node, (operator, *inputs) = makers.get(name), pattern
        if node is None or (node.op_type, len(node.input)) != (operator, len(inputs)):
            return False
        passed.append(name)
        return (operator != "ReduceSum" or _sums_each_row(node)) and all(
            fits(*pair, letters, passed) for pair in zip(node.input, inputs, strict=True)
        )

    for number, node in nodes.items():
        for pattern, meaning in _IDIOMS.items() if node.output else ():
            letters: dict[str, str] = {}
            passed: list[str] = []
            if fits(node.output[0], pattern, letters, passed):
                nodes[number] = onnx.NodeProto(
                    name=node.name, input=[letters["x"]], output=node.output
                )
                nodes[number].MergeFrom(meaning)
                inner.update(passed[1:])

    needed = {output.name for output in proto.graph.output}
    for number, node in reversed(list(nodes.items())):
        if inner.isdisjoint(node.output) or not needed.isdisjoint(node.output):
            needed.update(node.input)
        else:
            del nodes[number]
    return nodes


def _sums_each_row(node: onnx.NodeProto) -> bool:
    """Before opset 13 the axes are an attribute. Later they are an input, in the pattern."""
    given = Attributes(node)
    along_row = len(node.input) > 1 or given.get("axes") in ([1], [-1])
    return along_row and given.get("keepdims", 1) == 1
