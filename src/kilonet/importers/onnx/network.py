"""Read an ONNX file, and decide which kind of model it is.

A graph that folds into one chain of dense layers, or into trees, is a model of rows, with the
functions of a trained one. Any other runs in an arena.
"""

from dataclasses import replace
from pathlib import Path

import onnx

from kilonet.errors import InputError
from kilonet.importers.files import distrusting
from kilonet.importers.imported import Imported
from kilonet.importers.onnx.arena import check_for_arena, in_arena
from kilonet.importers.onnx.call import ARENA, BOTH, ROWS, Kind
from kilonet.importers.onnx.constants import (
    each_kind_once,
    inputs_of,
    operator_of,
    places_before,
    sizes_of,
)
from kilonet.importers.onnx.file import SMALL_BATCH, RowInputs, arena_port, load_weights, read_proto
from kilonet.importers.onnx.folding import Decision, Folding
from kilonet.importers.onnx.idioms import plain_nodes
from kilonet.importers.onnx.layers import CURVES
from kilonet.importers.onnx.quantised import unfuse
from kilonet.importers.onnx.rows import RowNetwork
from kilonet.importers.onnx.source import Source
from kilonet.importers.onnx.trees import check_targets
from kilonet.importers.onnx.walk import OPERATORS, Nodes, Walk, strangers


def read_onnx(path: Path) -> Imported:
    with distrusting(path):
        proto = read_proto(path)
        notes = unfuse(proto)
        found = _read(path, proto)
    producer = " ".join(f"{proto.producer_name} {proto.producer_version}".split())[:60]
    return replace(found, notes=(*notes, *found.notes), producer=producer)


def _read(path: Path, proto: onnx.ModelProto) -> Imported:
    graph, kinds, source = proto.graph, _kinds(path, proto), Source.of(path)
    given, outputs = inputs_of(graph), tuple(each.name for each in graph.output)
    has_batch = bool(given) and _has_batch(given[0], graph.output[0])
    takes_several = any(len(shape) > 1 and shape[0] != 1 for shape in map(sizes_of, given))
    load_weights(proto, path, SMALL_BATCH if kinds == ROWS else 1 if has_batch else None)
    if kinds == ARENA:
        port = arena_port(given[0], has_batch)
        walk = Walk(proto, dict(enumerate(graph.node, 1)), {port.name: port.shape_with(rows=1)})
        return in_arena(graph, walk, source, port)

    folding = Folding(readings := RowInputs(proto, takes_several))
    shapes = {port.name: port.shape_with(readings.rows) for port in readings.ports}
    walk = Walk(proto, plain_nodes(proto), shapes, folding)
    if not (obstacle := _obstacle(folding, outputs)):
        check_targets(graph)
        return RowNetwork(path, source, readings, folding.values, outputs).imported(proto)
    if kinds == ROWS:
        raise _no_rows(obstacle) if folding.obstacle else InputError(obstacle)
    check_for_arena(path, graph)
    return in_arena(graph, walk, source, arena_port(given[0], has_batch))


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
        check_for_arena(path, graph)
    return ARENA if lacking else BOTH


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
    needed = places_before(graph, (each.name for each in graph.output))
    for at in sorted({*range(len(graph.node))} - {*needed}, reverse=True):
        del graph.node[at]


def _has_batch(*ends: onnx.ValueInfoProto) -> bool:
    """Whether the input's first axis counts rows, since the output's is the same or left open."""
    given, result = map(sizes_of, ends)
    return len(given) > 1 and (result[0] in (-1, given[0]) if result else given[0] == -1)


def _not_dense(nodes: Nodes) -> str:
    operator, *others = {operator_of(node) for node in nodes.values()}
    names = each_kind_once(nodes)
    if others:
        return f"The nodes {names} are no operators of a dense network"
    if operator in OPERATORS and ROWS in OPERATORS[operator].on_constants:
        return f"The node {names} works on the readings, and is taken only on weights"
    return f"The node {names} is no operator of a dense network"


def _no_rows(fault: str) -> InputError:
    return InputError(
        f"{fault}. kilonet imports one chain of dense layers, exported for inference, with these "
        f"activations: {', '.join(CURVES)}. It also imports one ensemble of trees."
    )
