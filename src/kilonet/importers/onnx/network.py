"""Read an ONNX file, and decide which kind of model it is.

A graph that folds into one chain of dense layers, or into trees, is a model of rows, with the
functions of a trained one. Any other runs in an arena.
"""

from dataclasses import replace
from math import prod
from pathlib import Path

import onnx

from kilonet.errors import InputError
from kilonet.importers.files import distrusting
from kilonet.importers.imported import Imported
from kilonet.importers.onnx.arena import in_arena, last_log_softmax
from kilonet.importers.onnx.call import (
    ARENA,
    BOTH,
    ROWS,
    Kind,
    Ordered,
)
from kilonet.importers.onnx.constants import (
    inputs_of,
    named,
    operator_of,
)
from kilonet.importers.onnx.file import (
    SMALL_BATCH,
    Port,
    Readings,
    load_weights,
    producer_of,
    read_proto,
)
from kilonet.importers.onnx.folding import Decision, Folding, fold
from kilonet.importers.onnx.idioms import plain_nodes
from kilonet.importers.onnx.layers import CURVES
from kilonet.importers.onnx.quantised import unfuse
from kilonet.importers.onnx.rows import RowNetwork
from kilonet.importers.onnx.shapes import FLOATS
from kilonet.importers.onnx.source import Source
from kilonet.importers.onnx.trees import check_targets
from kilonet.importers.onnx.walk import OPERATORS, Nodes, strangers, walk

MOST_KINDS_NAMED = 200  # about as many operators as ONNX has


def read_onnx(path: Path) -> Imported:
    with distrusting(path):
        proto = read_proto(path)
        notes = unfuse(proto)
        found = _read(path, proto)
    return replace(found, notes=(*notes, *found.notes), producer=producer_of(proto))


def _read(path: Path, proto: onnx.ModelProto) -> Imported:
    graph, kinds = proto.graph, _kinds(path, proto)
    given, outputs = inputs_of(graph), tuple(each.name for each in graph.output)
    has_batch = bool(given) and _has_batch(given[0], graph.output[0])
    takes_several = any(_sizes(each)[1:] and _sizes(each)[0] != 1 for each in given)
    source = Source.of(path)
    load_weights(proto, path, SMALL_BATCH if kinds == ROWS else 1 if has_batch else None)
    readings = Readings(proto, takes_several) if ROWS in kinds else None
    if readings:
        nodes = plain_nodes(proto)
        shapes = {
            p.name: tuple(readings.rows if n < 0 else n for n in p.shape) for p in readings.ports
        }
    else:
        nodes = dict(enumerate(graph.node, 1))
        shapes = {each.name: _shape_of(each, has_batch) for each in given}
    walked = walk(proto, nodes, shapes, kinds)

    if readings:
        folding = fold(walked.steps, readings)
        if not (obstacle := _obstacle(folding, outputs)):
            check_targets(graph)
            return RowNetwork(path, source, readings, folding.values, outputs).imported(proto)
        if kinds == ROWS:
            raise InputError(obstacle) if not folding.obstacle else _no_rows(obstacle)
        _check_for_arena(path, graph)
    port = _port(given[0], has_batch)
    if fault := walked.fault:
        raise fault if isinstance(fault, InputError) else _no_arena(fault)
    for end in graph.output:
        is_float = end.type.tensor_type.elem_type in FLOATS
        if not (is_float and isinstance(walked.known[end.name], Ordered)):
            raise _no_arena("The output is no float that depends on the input")
    return in_arena(graph, walked, source, port)


def _kinds(path: Path, proto: onnx.ModelProto) -> Kind:
    """Those that the file's operators leave open. Raises InputError if there is none."""
    graph = proto.graph
    lacking = strangers(graph, plain_nodes(proto), ROWS)
    if any(node.domain == onnx.defs.ONNX_ML_DOMAIN for node in graph.node):
        if lacking:
            raise _no_rows(_not_dense(lacking))
        return ROWS
    _drop_unread_nodes(graph)
    if lacking:
        _check_for_arena(path, graph)
    return ARENA if lacking else BOTH


def _check_for_arena(path: Path, graph: onnx.GraphProto) -> None:
    last = last_log_softmax(graph)
    nodes = {number: node for number, node in enumerate(graph.node, 1) if node != last}
    if lacking := strangers(graph, nodes, ARENA):
        raise _no_arena(f"{path} has nodes that kilonet cannot compile: {_each_kind_once(lacking)}")
    if (inputs := len(inputs_of(graph))) != 1 or len(graph.output) != 1:
        raise InputError(
            f"{path} has {inputs} inputs and {len(graph.output)} outputs, and an ONNX file may "
            "have one of each. Join them with a concatenation, or export only the output that you "
            "need."
        )


def _obstacle(folding: Folding, outputs: tuple[str, ...]) -> str:
    """Why the graph is no model of rows, if it is none."""
    if folding.obstacle:
        return folding.obstacle
    weights = set()
    for name in outputs:
        end = folding.values.get(name)
        chain = end.logits if isinstance(end, Decision) else end
        if chain is None or not chain.layers:
            return f"No dense layer leads to the output {name!r}. Export a network."
        weights.add((len(chain.layers), chain.layers[-1].weights.tobytes()))
    if len(weights) > 1:
        raise InputError(
            f"The outputs {', '.join(map(repr, outputs[:8]))} come from different layers. "
            "Export the network with the one output that you need."
        )
    return ""


def _drop_unread_nodes(graph: onnx.GraphProto) -> None:
    """They cannot change the answer, so they may be of any kind."""
    needed = {each.name for each in graph.output}
    for at, node in reversed(list(enumerate(graph.node))):
        if needed.isdisjoint(node.output):
            del graph.node[at]
        else:
            needed.update(filter(None, node.input))


def _sizes(end: onnx.ValueInfoProto) -> list[int]:
    """-1 where the file leaves one open."""
    return [dim.dim_value if dim.dim_value > 0 else -1 for dim in end.type.tensor_type.shape.dim]


def _has_batch(*ends: onnx.ValueInfoProto) -> bool:
    """Whether the input's first axis counts rows, since the output's is the same or left open."""
    given, result = map(_sizes, ends)
    return len(given) > 1 and (result[0] in (-1, given[0]) if result else given[0] == -1)


def _shape_of(given: onnx.ValueInfoProto, has_batch: bool) -> tuple[int, ...]:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(given.type.tensor_type.elem_type)
    shape = _sizes(given)
    if dtype.name not in ("float32", "float64") or not shape or -1 in shape[has_batch:]:
        raise InputError(
            f"The input {given.name!r} is {dtype.name} of shape {shape}. Export it as float32, "
            "with a fixed size for every axis but the batch."
        )
    return (abs(shape[0]), *shape[1:])


def _port(given: onnx.ValueInfoProto, has_batch: bool) -> Port:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(given.type.tensor_type.elem_type)
    shape = _shape_of(given, has_batch)
    return Port(given.name, dtype, (-1, *shape[1:]) if has_batch else shape, 1, range(prod(shape)))


def _not_dense(nodes: Nodes) -> str:
    operator, *others = {operator_of(node) for node in nodes.values()}
    if others:
        return f"The nodes {_each_kind_once(nodes)} are no operators of a dense network"
    if operator in OPERATORS and ROWS in OPERATORS[operator].on_constants:
        return (
            f"The node {_each_kind_once(nodes)} works on the readings, and is taken only on weights"
        )
    return f"The node {_each_kind_once(nodes)} is no operator of a dense network"


def _each_kind_once(nodes: Nodes) -> str:
    """For a message: the first of these numbered nodes for each operator."""
    firsts: dict[str, str] = {}
    for number, node in nodes.items():
        firsts.setdefault(operator_of(node), named(number, node))
    return ", ".join(list(firsts.values())[:MOST_KINDS_NAMED])


def _no_rows(fault: str) -> InputError:
    return InputError(
        f"{fault}. kilonet imports one chain of dense layers, exported for inference, with these "
        f"activations: {', '.join(CURVES)}. It also imports one ensemble of trees."
    )


def _no_arena(fault: str) -> InputError:
    return InputError(
        f"{fault}. kilonet takes dense and convolutional networks, exported for inference; "
        "docs/reference/onnx.md lists their operators."
    )
