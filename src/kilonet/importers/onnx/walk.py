"""One walk over an ONNX file's nodes, by one table of operators.

Each node adds ops to a graph, for a model in an arena, and is folded too, for a model of rows.
Only the end shows which of the two the file is.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from kilonet.errors import InputError, UnsupportedError
from kilonet.graph.arrays import Doubles
from kilonet.graph.geometry import check_size
from kilonet.graph.ops.arithmetic import Shape
from kilonet.importers.onnx.attributes import Attributes
from kilonet.importers.onnx.call import (
    ARENA,
    BOTH,
    ROWS,
    Kind,
    NodeCall,
    NodeInput,
    Operator,
    Ordered,
    State,
)
from kilonet.importers.onnx.classifiers import CLASSIFIERS
from kilonet.importers.onnx.constants import (
    from_readings,
    function_of,
    named,
    operator_of,
    opset_of,
)
from kilonet.importers.onnx.file import weights_of
from kilonet.importers.onnx.folding import Folded, Folding, Row
from kilonet.importers.onnx.layers import LAYERS
from kilonet.importers.onnx.shapes import MOVES
from kilonet.importers.onnx.trees import TREE_OPERATORS
from kilonet.importers.op_graph import MOST_CONSTANT_VALUES, OpGraph

OPERATORS = {
    **LAYERS,
    **MOVES,
    **{name: Operator(read, ROWS, ROWS) for name, read in (CLASSIFIERS | TREE_OPERATORS).items()},
    # With these, exporters only prepare weights and shapes.
    **dict.fromkeys(
        ("Constant", "Shape", "Sqrt", "Reciprocal", "Neg", "Max", "Pow"),
        Operator(None, Kind.NONE, BOTH),
    ),
    **dict.fromkeys(
        ("ConstantOfShape", "Expand", "CastLike", "ReduceProd", "Mod", "Equal", "Where"),
        Operator(None, Kind.NONE, ARENA),
    ),
}
BROADCASTING = {"Add", "Sub", "Mul", "Div", "Pow", "Max", "Mod", "Equal", "Where"}
Nodes = Mapping[int, onnx.NodeProto]  # by their numbers in the file


def strangers(graph: onnx.GraphProto, nodes: Nodes, kind: Kind) -> Nodes:
    """Those whose operators this kind of model does not take."""
    varying = from_readings(graph)

    def is_taken(node: onnx.NodeProto) -> bool:
        entry = OPERATORS.get(operator_of(node), Operator(None, Kind.NONE))
        return kind in (
            entry.on_constants if varying.isdisjoint(node.output) else entry.on_readings
        )

    return {number: node for number, node in nodes.items() if not is_taken(node)}


def no_arena(fault: str) -> InputError:
    return InputError(
        f"{fault}. kilonet takes dense and convolutional networks, exported for inference; "
        "docs/reference/onnx.md lists their operators."
    )


class Walk:
    """It stops at a node that neither the ops nor the `folding` can have."""

    def __init__(
        self,
        proto: onnx.ModelProto,
        nodes: Nodes,
        inputs: Mapping[str, Shape],
        folding: Folding | None = None,
    ) -> None:
        self.state, self._folding = State(OpGraph(), opset_of(proto)), folding
        self.known: dict[str, NodeInput] = {name: self._input(s) for name, s in inputs.items()}
        self.known |= weights_of(proto.graph)
        self.fault: InputError | None = None  # the first thing that the ops lack
        self._scales: dict[str, Doubles] = {}  # of the weights that were quantised
        self._room = MOST_CONSTANT_VALUES
        self._readers = Counter(x for n in nodes.values() if n.op_type != "Shape" for x in n.input)
        self._readers.update(each.name for each in proto.graph.output)
        for number, node in nodes.items():
            operands = [self.known[each] if each else None for each in node.input]
            if node.op_type == "Shape" or not any(isinstance(each, Ordered) for each in operands):
                self._work_out(node, operands)
            elif not self._follow(named(number, node), node, operands):
                break

    def _input(self, shape: Shape) -> Ordered:
        return Ordered.plain(self.state.graph.add_input(shape, "float32"))

    def _work_out(self, node: onnx.NodeProto, operands: list[Any]) -> None:
        name = node.output[0]
        self.known[name] = value = _constant(node, operands, self.state.opset)
        self._room -= value.size
        if self._room < 0:
            raise ValueError("its constants work out too large")
        if node.op_type == "DequantizeLinear":
            self._scales[name] = np.ravel(operands[1]).astype(np.float64)
        elif node.input and node.input[0] in self._scales:
            self._scales[name] = self._scales[node.input[0]]

    def _follow(self, title: str, node: onnx.NodeProto, operands: list[NodeInput | None]) -> bool:
        """Whether the walk can go on."""
        folding, y = self._folding, None
        scales = self._scales.get(node.input[1]) if len(operands) > 1 else None
        call = NodeCall(self.state, operands, Attributes(node), scales)
        try:
            y = _apply(node, call, any(self._readers[each] for each in node.output[1:] if each))
        except InputError as error:  # the ops' limits, which do not bind a model of rows
            if not (folding and call.rule):
                raise
            self.fault = self.fault or error
        except UnsupportedError as reason:
            self.fault = self.fault or no_arena(f"The node {title} {reason}")
            if folding and not call.rule:
                folding.add(title, node, (), partial(_refuse, reason))
            if not (folding and call.rule):
                return False
        call.attributes.check_read(title, self.state.opset)
        # Where no op gives a result, a further input stands in for it, and carries its shape on.
        results = [y] if y else list(map(self._input, call.shapes))
        self.known.update(zip(node.output, results, strict=False))
        if self._readers[node.output[0]] > 1:
            self.state.shared.add(results[0].value.tensor)
        if folding:
            folding.add(title, node, results[0].shape, call.rule or Row.value)
        return True


def _refuse(error: Exception, row: Row) -> Folded:
    row.value()  # where branches join, that is the plainer reason
    raise error


def _apply(node: onnx.NodeProto, call: NodeCall, has_more_outputs: bool) -> Ordered | None:
    """Between QuantizeLinear and its inverse, only values may move, and constants are encoded."""
    entry = OPERATORS[operator := operator_of(node)]
    assert entry.read
    if has_more_outputs and node.domain != onnx.defs.ONNX_ML_DOMAIN:
        raise UnsupportedError("has a second output in use")
    found = {each.integers for each in call.operands if isinstance(each, Ordered)}
    if found == {None} or operator == "DequantizeLinear":
        return entry.read(call)
    integers = found.pop()
    if found or not integers or not entry.on_integers:
        raise UnsupportedError("computes on integers")
    operands = [*call.operands, None, None]
    if operator == "Pad":
        operands[2] = integers.dequantize(call.constant(2, 0))
    for at in (1, 2) if operator == "Clip" else ():
        operands[at] = None if operands[at] is None else integers.dequantize(call.constant(at))
    call = replace(call, operands=operands) if operator in ("Pad", "Clip") else call
    y = entry.read(call)
    return y and replace(y, integers=integers)


def _constant(node: onnx.NodeProto, operands: list[Any], opset: int) -> NDArray[Any]:
    """No operator may make a large tensor out of small ones."""
    shapes = [each.shape for each in operands if each is not None]
    if node.op_type in BROADCASTING:
        check_size(prod(np.broadcast_shapes(*shapes)) or 1)
    elif node.op_type in ("ConstantOfShape", "Expand"):
        check_size(prod(operands[-1].tolist()) * prod(shapes[0]) or 1)
    elif node.op_type in ("Gather", "Concat"):
        sizes = list(map(prod, shapes))
        check_size((prod(sizes) if node.op_type == "Gather" else sum(sizes)) or 1)
    arrays = [
        np.broadcast_to(0, each.shape) if isinstance(each, Ordered) else each for each in operands
    ]
    return np.asarray(function_of(node, opset)(arrays)[0])
