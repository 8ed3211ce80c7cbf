"""Follow an ONNX graph of tensors from its input to its output, and hold the result to the file."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from scipy.special import log_softmax

from kilonet.errors import InputError, UnsupportedError
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.fixed_point import QuantParams
from kilonet.graph.geometry import check_size
from kilonet.graph.ops.sigmoid import Sigmoid
from kilonet.graph.ops.softmax import Softmax
from kilonet.importers.files import distrusting
from kilonet.importers.onnx.attributes import Attributes
from kilonet.importers.onnx.constants import (
    from_readings,
    function_of,
    inputs_of,
    named,
    operator_of,
    opset_of,
)
from kilonet.importers.onnx.file import Port, load_weights, producer_of
from kilonet.importers.onnx.graph import each_kind_once
from kilonet.importers.onnx.source import Source
from kilonet.importers.onnx.tensors.layers import LAYERS, softmax_axes_of
from kilonet.importers.onnx.tensors.shapes import MOVES
from kilonet.importers.onnx.tensors.state import NodeCall, NodeInput, Ordered, State
from kilonet.importers.runtimes import Compared
from kilonet.importers.runtimes.worker import NotComparedError
from kilonet.importers.tensors.agreement import Runtime, compare_tensors, real_numbers
from kilonet.importers.tensors.graph import MOST_CONSTANT_VALUES, OpGraph, Value
from kilonet.importers.tensors.network import (
    Logits,
    Network,
    model_of,
    one_input_and_output,
    with_encoded_range,
)
from kilonet.passes.quantize.affine import QuantParamsByTensor, encoded

OPERATORS = LAYERS | MOVES
FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
ON_INTEGERS = {*MOVES, "MaxPool", "ReduceMax", "Clip"} - {"Cast"}
BROADCASTING = {"Add", "Sub", "Mul", "Div", "Pow", "Max", "Mod", "Equal", "Where"}
# With these, exporters prepare weights and shapes.
ON_CONSTANTS = {
    *BROADCASTING,
    *(set(MOVES) - {"Pad"}),
    *(
        "Constant",
        "ConstantOfShape",
        "Shape",
        "CastLike",
        "ReduceProd",
        "Sqrt",
        "Reciprocal",
        "Neg",
    ),
    *("Expand", "QuantizeLinear", "DequantizeLinear"),
}
LOGITS = (
    "The network ends in LogSoftmax. The C gives the logits before it, which pick the same class."
)


@dataclass(frozen=True)
class OnnxTensors:
    source: Source
    port: Port
    network: Network

    def compare(self, model: Model, data: Floats | None) -> Compared:
        """Hold the model to onnxruntime, whose fused integer kernels round in their own way."""
        source, network = self.source, self.network

        def runtime_of(name: str, qparams: QuantParams | None = None) -> Runtime:
            def run(rows: Floats, fuses: bool) -> Doubles:
                widest = max(spec.size for spec in model.specs.values())
                step = source.rows_per_call(widest) if self.port.shape[0] == -1 else 1
                (raw,) = source.answers([self.port], rows, [name], step, fuses)
                return real_numbers(raw, qparams)

            fusing = (False, True) if source.rounds else (False,)
            modes = [partial(run, fuses=each) for each in fusing]
            return Runtime(source.runtime, modes, source.rounds, network.beyond_runtime)

        ending = partial(log_softmax, axis=1) if LOGITS in network.notes else np.asarray
        try:
            if logits := network.logits:
                runtime = runtime_of(str(logits.tensor), logits.qparams)
                compare_tensors(logits.with_input_of(model), data, runtime)
            runtime = runtime_of(source.proto.graph.output[0].name)
            return compare_tensors(model, data, runtime, ending)
        except NotComparedError as reason:
            return Compared.not_at_all(reason)


def strangers(proto: onnx.ModelProto) -> list[tuple[int, onnx.NodeProto]]:
    """The numbered nodes whose operators are not taken."""
    varying, last = from_readings(proto.graph), _last_log_softmax(proto.graph)
    return [
        (number, node)
        for number, node in enumerate(proto.graph.node, 1)
        if operator_of(node) not in (ON_CONSTANTS if varying.isdisjoint(node.output) else OPERATORS)
        and node != last
    ]


def read_tensors(path: Path, proto: onnx.ModelProto) -> OnnxTensors:
    with distrusting(path):
        _drop_unread_nodes(proto.graph)
        if lacking := strangers(proto):
            raise _refusal(
                f"{path} has nodes that kilonet cannot compile: {each_kind_once(lacking)}"
            )
        given = inputs_of(proto.graph)
        one_input_and_output(path, len(given), len(proto.graph.output))
        has_batch = _has_batch(given[0], proto.graph.output[0])
        source = Source.of(path)
        load_weights(proto, path, most_rows=1 if has_batch else None)
        shape = _shape_of(given[0], has_batch)
        state = State(OpGraph(), opset_of(proto))
        known: dict[str, NodeInput] = {
            given[0].name: Ordered.plain(state.graph.add_input(shape, "float32"))
        }
        model = _model(state, _follow(proto, state, known))
        notes = (LOGITS,) if _last_log_softmax(proto.graph) else ()
        beyond, logits = state.beyond_runtime, _logits(proto.graph, state, known)
        network = Network(model, notes, producer_of(proto), bool(notes), beyond, logits)
        dtype = onnx.helper.tensor_dtype_to_np_dtype(given[0].type.tensor_type.elem_type)
        fed = (-1, *shape[1:]) if has_batch else shape
        return OnnxTensors(source, Port(given[0].name, dtype, fed, 1, range(prod(shape))), network)


def _drop_unread_nodes(graph: onnx.GraphProto) -> None:
    """They cannot change the answer, so they may be of any kind."""
    needed = {each.name for each in graph.output}
    for at, node in reversed(list(enumerate(graph.node))):
        if needed.isdisjoint(node.output):
            del graph.node[at]
        else:
            needed.update(filter(None, node.input))


def _has_batch(*ends: onnx.ValueInfoProto) -> bool:
    """Whether the input's first axis counts rows, since the output's is the same or left open."""
    given, result = (
        [max(dim.dim_value, 0) for dim in end.type.tensor_type.shape.dim] for end in ends
    )
    return len(given) > 1 and (result[0] in (0, given[0]) if result else not given[0])


def _shape_of(given: onnx.ValueInfoProto, has_batch: bool) -> tuple[int, ...]:
    kind = given.type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
    shape = [dim.dim_value if dim.dim_value > 0 else -1 for dim in kind.shape.dim]
    if dtype.name not in ("float32", "float64") or not shape or -1 in shape[has_batch:]:
        raise InputError(
            f"The input {given.name!r} is {dtype.name} of shape {shape}. Export it as float32, "
            "with a fixed size for every axis but the batch."
        )
    return (abs(shape[0]), *shape[1:])


def _maker(graph: onnx.GraphProto, name: str, past: Collection[str] = ()) -> onnx.NodeProto | None:
    """The node that gives this tensor, or the last before it that is none of those operators."""
    for node in reversed(graph.node):
        if node.output[:1] == [name]:
            if node.op_type not in past:
                return node
            name = node.input[0]
    return None


def _last_log_softmax(graph: onnx.GraphProto) -> onnx.NodeProto | None:
    last = _maker(graph, graph.output[0].name, past=("Identity",))
    return last if last and last.op_type == "LogSoftmax" else None


def _logits(graph: onnx.GraphProto, state: State, known: dict[str, NodeInput]) -> Logits | None:
    last = _maker(graph, graph.output[0].name, ("Identity", "QuantizeLinear", "DequantizeLinear"))
    if not (last and last.op_type in ("Softmax", "Sigmoid")):
        return None
    name = last.input[0]
    if (maker := _maker(graph, name)) and maker.op_type == "DequantizeLinear":
        name = maker.input[0]  # a file of fused operators has only the integers
    if not (isinstance(x := known[name], Ordered) and state.graph.maker(x.value)):
        return None
    return Logits(_model(state, state.in_order(x, sorted(x.order))), name, x.integers)


def _follow(proto: onnx.ModelProto, state: State, known: dict[str, NodeInput]) -> Value:
    graph, last = proto.graph, _last_log_softmax(proto.graph)
    known |= {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    readers = Counter(name for node in graph.node if node.op_type != "Shape" for name in node.input)
    readers.update(each.name for each in graph.output)
    scales: dict[str, Doubles] = {}  # of the weights that were quantised
    room = MOST_CONSTANT_VALUES
    for number, node in enumerate(graph.node, 1):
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
        attributes = Attributes(node)
        call = NodeCall(
            state, operands, attributes, scales.get(node.input[1]) if len(operands) > 1 else None
        )
        try:
            if any(readers[each] for each in node.output[1:] if each):
                raise UnsupportedError("has a second output in use")
            if (
                node == last
                and prod(call.x.shape[a] for a in softmax_axes_of(call)) < call.x.value.size
            ):
                raise UnsupportedError("works on more than one row")
            known[name] = y = call.x if node == last else _apply(node.op_type, call)
        except UnsupportedError as reason:
            raise _refusal(f"The node {named(number, node)} {reason}") from None
        attributes.check_read(named(number, node), state.opset)
        if readers[name] > 1:
            state.shared.add(y.value.tensor)
    result = known[graph.output[0].name]
    if not isinstance(result, Ordered) or graph.output[0].type.tensor_type.elem_type not in FLOATS:
        raise _refusal("The output is no float that depends on the input")
    return state.in_order(result, sorted(result.order))


def _apply(operator: str, call: NodeCall) -> Ordered:
    """Between QuantizeLinear and its inverse, only values may move, and constants are encoded."""
    found = {each.integers for each in call.operands if isinstance(each, Ordered)}
    if found == {None} or operator == "DequantizeLinear":
        return OPERATORS[operator](call)
    integers = found.pop()
    if found or not integers or operator not in ON_INTEGERS:
        raise UnsupportedError("computes on integers")
    operands = [*call.operands, None, None]
    if operator == "Pad":
        operands[2] = integers.dequantize(call.constant(2, 0))
    for at in (1, 2) if operator == "Clip" else ():
        operands[at] = None if operands[at] is None else integers.dequantize(call.constant(at))
    call = replace(call, operands=operands) if operator in ("Pad", "Clip") else call
    return replace(OPERATORS[operator](call), integers=integers)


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


def _model(state: State, y: Value) -> Model:
    last = state.graph.maker(y)
    model = model_of(state.graph, [y], bool(last and isinstance(last.op, Softmax | Sigmoid)))
    if not state.qparams:
        return model
    qparams = QuantParamsByTensor(state.qparams, state.weight_scales)
    return with_encoded_range(encoded(model, qparams, takes_floats=True))


def _refusal(fault: str) -> InputError:
    return InputError(
        f"{fault}. kilonet takes dense and convolutional networks, exported for inference; "
        "docs/reference/onnx.md lists their operators."
    )
