"""One walk over an ONNX file's nodes, by one table of operators.

It gives a graph of ops, and for each node the step that it is on a row of readings.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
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
from kilonet.importers.onnx.folding import Folded, Row, Step
from kilonet.importers.onnx.layers import LAYERS
from kilonet.importers.onnx.shapes import MOVES
from kilonet.importers.onnx.trees import TREE_OPERATORS
from kilonet.importers.op_graph import MOST_CONSTANT_VALUES, OpGraph

OPERATORS = {
    **LAYERS,
    **MOVES,
    **CLASSIFIERS,
    **TREE_OPERATORS,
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


@dataclass(frozen=True)
class Walked:
    state: State
    known: dict[str, NodeInput]  # by the file's names
    steps: list[Step]
    # The first thing that the ops lack: a node and why, or their own error. They are then no use.
    fault: str | InputError | None


def walk(proto: onnx.ModelProto, nodes: Nodes, inputs: Mapping[str, Shape], kinds: Kind) -> Walked:
    """It stops at a node that none of these kinds of model can have."""
    graph, state, steps = proto.graph, State(OpGraph(), opset_of(proto)), list[Step]()
    fault: str | InputError | None = None

    def given(shape: Shape) -> Ordered:
        return Ordered.plain(state.graph.add_input(shape, "float32"))

    known: dict[str, NodeInput] = {name: given(shape) for name, shape in inputs.items()}
    known |= weights_of(graph)
    readers = Counter(x for node in nodes.values() if node.op_type != "Shape" for x in node.input)
    readers.update(each.name for each in graph.output)
    scales: dict[str, Doubles] = {}  # of the weights that were quantised
    room = MOST_CONSTANT_VALUES
    for number, node in nodes.items():
        operands, name = [known[each] if each else None for each in node.input], node.output[0]
        if node.op_type == "Shape" or not any(isinstance(each, Ordered) for each in operands):
            known[name] = _constant(node, operands, state.opset)
            if (room := room - np.size(known[name])) < 0:  # type: ignore[arg-type]
                raise ValueError("its constants work out too large")
            if node.op_type == "DequantizeLinear":
                scales[name] = np.ravel(operands[1]).astype(np.float64)  # type: ignore[arg-type]
            elif node.input and node.input[0] in scales:
                scales[name] = scales[node.input[0]]
            continue
        weight_scales = scales.get(node.input[1]) if len(operands) > 1 else None
        call, title = (
            NodeCall(state, operands, Attributes(node), weight_scales),
            named(number, node),
        )
        try:
            y = _apply(node, call, any(readers[each] for each in node.output[1:] if each))
        except (UnsupportedError, InputError) as error:
            fault = fault or (
                error if isinstance(error, InputError) else f"The node {title} {error}"
            )
            if not (call.rule and ROWS in kinds):
                if isinstance(error, InputError):
                    raise
                steps.append(Step(title, node, (), partial(_refuse, error)))
                break
            y = None
        call.attributes.check_read(title, state.opset)
        # Where no op gives a result, a further input stands in for it, and carries its shape on.
        results = [y] if y else list(map(given, call.shapes))
        known.update(zip(node.output, results, strict=False))
        steps.append(Step(title, node, results[0].shape, call.rule or Row.value))
        if readers[name] > 1:
            state.shared.add(results[0].value.tensor)
    return Walked(state, known, steps, fault)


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
