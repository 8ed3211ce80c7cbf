"""Turn the contents of a version 2 file into today's model, with the same bits.

That version has a list of stages. Each says how many stages back its inputs were made, an integer
one holds the float ones that it replaced, and one stage holds all of a window's convolutions.
"""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from kilonet.graph.graph import Graph, GraphBuilder
from kilonet.graph.heads import Head
from kilonet.graph.inputs import Input
from kilonet.graph.model import Model
from kilonet.graph.op import FeatureOp, Op, require
from kilonet.graph.ops.conv import Filters
from kilonet.graph.ops.features import Features, IntegerFeatures
from kilonet.graph.ops.filter_pool import FilterPool, FilterStatistics, IntegerFilterPool
from kilonet.graph.ops.series import IntegerSeries, Series
from kilonet.graph.serial import from_json

Tree = dict[str, Any]
Scales = tuple[float, ...]
_OF_FEATURES = [each.name for each in fields(FeatureOp)]
_OF_A_BINDING = ("shape", "dtype", "encoding")


def model_of(tree: Tree) -> Model:
    given, head, stages = dict(tree["input"]), dict(tree["head"]), tree["stages"]
    floats = tree.get("float_stages")
    if any(_is_integer(stage) for stage in stages if given["kind"] != "tensor"):
        floats = [f for s in stages for f in (s.get("replaces", []) if _is_integer(s) else [s])]
    graph = _graph(stages, has_ood_detector := "familiarity" in head)
    float_graph = _graph(floats, has_ood_detector) if floats else None
    if given["kind"] == "tensor":
        given["bindings"] = [_taken(given, _OF_A_BINDING)]
        dtype = graph.specs(from_json(Input, given).specs)[graph.outputs[0]].dtype
        head["bindings"] = [_taken(head, _OF_A_BINDING) | {"dtype": dtype}]
    return Model(from_json(Input, given), graph, from_json(Head, head), float_graph=float_graph)


def _is_integer(stage: Tree) -> bool:
    return stage["kind"].startswith(("integer-", "round", "rescale"))


def _graph(stages: list[Tree], has_ood_detector: bool) -> Graph:
    builder = GraphBuilder()
    tensors = list(builder.inputs)
    for stage in map(dict, stages):
        reads = from_json(tuple[int, ...], stage.pop("reads", [1]))
        require(all(reads))
        inputs = [tensors[-back] for back in reads]
        for op in _ops(stage):
            inputs = [builder.add(op, *inputs)]
        tensors += inputs
    graph = builder.graph(tensors[-1])
    if has_ood_detector and (layers := graph.nodes_of(Filters)):
        return graph.with_branch(layers[0], FilterStatistics.of(graph.find(Filters)[0]))
    return graph


def _ops(stage: Tree) -> list[Op]:
    kind, replaces = stage["kind"], stage.pop("replaces", [])
    if kind == "convolutions":
        return _convolutions(stage)
    if kind not in ("integer-features", "integer-convolutions"):
        return [_op(stage)]
    samples, scales = (from_json(Scales, stage[key]) for key in ("sample_scales", "feature_scales"))
    source = _ops(dict(replaces[0]))
    first, last = source[0], source[-1]
    if isinstance(first, Features):
        return [IntegerFeatures(first, samples, scales)]
    if not (isinstance(first, Series) and isinstance(last, FilterPool)):
        raise TypeError("an integer stage replaces one of another kind")
    series = IntegerSeries(first, samples, last.clamps)
    return [series, *map(_op, stage["layers"]), IntegerFilterPool(last, scales)]


def _convolutions(stage: Tree) -> list[Op]:
    layers = [_op(each) for each in stage.pop("layers")]
    if not isinstance(last := layers[-1], Filters):
        raise TypeError("the last layer is no convolution")
    shape = {"steps": last.geometry.across.outputs, "filters": last.outputs}
    pool = _taken(stage, _OF_FEATURES) | shape | {"kind": FilterPool.kind}
    return [_op(stage | {"kind": Series.kind}), *layers, _op(pool)]


def _op(tree: Tree) -> Op:
    return from_json(Op, tree)


def _taken(tree: Tree, keys: Iterable[str]) -> Tree:
    """They leave the tree."""
    return {key: tree.pop(key) for key in keys if key in tree}
