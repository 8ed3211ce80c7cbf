"""ONNX's three tree operators, in which scikit-learn, XGBoost and LightGBM export."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, numpy_helper

from kilonet.errors import InputError, UnsupportedError
from kilonet.graph.arrays import Doubles, Integers
from kilonet.graph.forest import check_size
from kilonet.graph.ops import ACTIVATIONS
from kilonet.graph.ops.arithmetic import Shape
from kilonet.importers.onnx.attributes import Attributes
from kilonet.importers.onnx.call import NodeCall
from kilonet.importers.onnx.classifiers import labels_of
from kilonet.importers.onnx.constants import sizes_of
from kilonet.importers.onnx.folding import Decision, Folded, Row
from kilonet.importers.trees import Branching, Nodes, with_trees
from kilonet.passes.fold_affine import Chain

# TreeEnsemble gives each of these by its place.
MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "MEMBER")
AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")


def check_targets(graph: GraphProto) -> None:
    """Refuse a regressor whose exporter has merged several targets' trees into the first."""
    shapes = {each.name: sizes_of(each) for each in graph.output}
    for node in (each for each in graph.node if each.op_type == "TreeEnsembleRegressor"):
        flags, stated = Attributes(node), shapes.get(node.output[0], [])
        if flags.get("n_targets", 1) > 1 and stated[1:] == [1] and not any(flags["target_ids"]):
            raise InputError(
                f"The trees have {flags['n_targets']} targets, but the file states one output and "
                "adds every leaf to the first. onnxmltools breaks XGBoost's regressors of several "
                "targets in this way. Fit and export a model for each target."
            )


def _regressor(call: NodeCall) -> None:
    (nodes, transform), shape = _read_trees(call.attributes), call.x.shape
    starts = _numbers(call.attributes, "base_values")
    call.on_rows(
        lambda row: _transformed(_grown(row, shape, nodes, starts), transform),
        (prod(shape[:-1]), nodes.values.shape[1]),
    )


def _read_trees(flags: Attributes) -> tuple[Nodes, str]:
    """From the attributes of any of the three operators. Also gives their `post_transform`."""
    nodes = _by_places(flags) if "tree_roots" in flags else _by_ids(flags)
    function = _choice(flags.get("aggregate_function", b"SUM"), AGGREGATES)
    transform = _choice(flags.get("post_transform", b"NONE"), TRANSFORMS)
    if function not in AGGREGATES[:2]:
        raise UnsupportedError(f"takes the {function} of its trees, and not their sum or average")
    if transform not in TRANSFORMS[:3]:
        raise UnsupportedError(f"ends in {transform}")
    is_split = nodes.left >= 0
    reached = np.concatenate([nodes.roots, nodes.left[is_split], nodes.right[is_split]])
    if reached.max() >= len(is_split) or np.bincount(reached).max() > 1:
        raise ValueError("the nodes of its trees do not form trees")
    count = len(nodes.roots) if function == "AVERAGE" else 1
    return replace(nodes, values=nodes.values / count), transform


def _choice(given: bytes | int, names: tuple[str, ...]) -> str:
    return given.decode() if isinstance(given, bytes) else names[given]


def _by_places(flags: Attributes) -> Nodes:
    """TreeEnsemble's leaves stand apart from its splits, and each adds to one output."""
    weights, count = _numbers(flags, "leaf_weights"), len(flags["nodes_featureids"])
    check_size(len(weights), flags.get("n_targets") or 1)
    values = np.zeros((count + len(weights), flags.get("n_targets") or 1))
    values[count + np.arange(len(weights)), flags["leaf_targetids"]] = weights
    true, false = (
        np.add(flags[f"nodes_{side}nodeids"], count * np.array(flags[f"nodes_{side}leafs"]))
        for side in ("true", "false")
    )
    modes = np.array(
        [*np.take(MODES, _numbers(flags, "nodes_modes").astype(int))] + ["LEAF"] * len(weights)
    )
    parts = (true, false, flags["nodes_featureids"], _numbers(flags, "nodes_splits"))
    padded = [np.pad(each, (0, len(weights))) for each in parts]
    return _nodes(np.array(flags["tree_roots"]), modes, padded, values)


def _classifier(call: NodeCall) -> None:
    """Its two outputs: the label, and the scores after their `post_transform`.

    With two classes, exporters put one score under a single class. It counts for the second.
    """
    flags, starts = call.attributes, _numbers(call.attributes, "base_values")
    (nodes, transform), labels = _read_trees(flags), _labels(flags)
    if len(labels) < 2:
        raise UnsupportedError("has fewer than two classes")
    if is_single := len(labels) == 2 and len(set(flags["class_ids"])) == 1:
        scores, starts = nodes.values.sum(axis=1, keepdims=True), starts[-1:]
        vote = 1 / len(nodes.roots)
        if transform == "NONE" and 0 <= scores.min() <= scores.max() <= vote * (1 + 1e-5):
            scores = np.hstack([vote - scores, scores])
        nodes = replace(nodes, values=scores)
    shape = call.x.shape

    def decide(row: Row) -> tuple[Decision, Folded]:
        chain = _grown(row, shape, nodes, starts)
        (trees,) = chain.layers
        assert isinstance(trees, Branching)
        result: Folded
        if transform == "NONE":
            result = Decision(chain, "probabilities" if trees.are_votes else "scores")
        elif transform == "LOGISTIC" and is_single:
            result = Decision(chain, "probabilities")
        else:
            result = _transformed(chain, transform)
        label = Decision(chain, "label", labels, by_sigmoids=isinstance(result, Chain))
        return label, replace(result, labels=labels) if isinstance(result, Decision) else result

    rows = prod(shape[:-1])
    call.on_rows(decide, (rows,), (rows, len(labels)))


def _numbers(flags: Attributes, name: str) -> Doubles:
    """An attribute is a list of float32, or a tensor of any type."""
    given = flags.get(f"{name}_as_tensor", flags.get(name, ()))
    return np.array(
        numpy_helper.to_array(given) if hasattr(given, "dims") else given, float
    ).ravel()


def _labels(flags: Attributes) -> tuple[str, ...]:
    return labels_of(flags.get("classlabels_strings") or flags.get("classlabels_int64s", ()))


def _by_ids(flags: Attributes) -> Nodes:
    """The two older operators name each node by its tree's id and its own."""
    prefix = "class" if "class_ids" in flags else "target"
    outputs = len(_labels(flags)) or flags.get("n_targets") or 1
    trees, ids = np.array(flags["nodes_treeids"]), np.array(flags["nodes_nodeids"])
    check_size(len(ids) // 2, outputs)
    keys = trees << 32 | ids
    order = np.argsort(keys)

    def places(tree_ids: Any, node_ids: Any) -> Integers:
        wanted = np.array(tree_ids, np.int64) << 32 | np.array(node_ids, np.int64)
        found = order[np.searchsorted(keys, wanted, sorter=order).clip(0, len(keys) - 1)]
        return np.where(keys[found] == wanted, found, len(keys))  # a split that leads there fails

    values = np.zeros((len(ids), outputs))
    leaves = places(flags[f"{prefix}_treeids"], flags[f"{prefix}_nodeids"])
    np.add.at(values, (leaves, flags[f"{prefix}_ids"]), _numbers(flags, f"{prefix}_weights"))
    true, false = (places(trees, flags[f"nodes_{side}nodeids"]) for side in ("true", "false"))
    roots = np.sort(np.unique(trees, return_index=True)[1])  # each tree's first node
    parts = [true, false, np.array(flags["nodes_featureids"]), _numbers(flags, "nodes_values")]
    return _nodes(roots, np.array(flags["nodes_modes"]).astype(str), parts, values)


def _nodes(roots: Integers, modes: NDArray[Any], parts: list[Any], values: Doubles) -> Nodes:
    """Each mode becomes the test "not above"."""
    true, false, features, thresholds = parts
    if not np.isin(modes, [*MODES[:4], "LEAF"]).all():
        raise UnsupportedError("tests for categories. Fit the trees on numbers")
    left, right = np.where(np.isin(modes, MODES[2:4]), [false, true], [true, false])
    thresholds = np.where(np.isin(modes, MODES[1:3]), np.nextafter(thresholds, -np.inf), thresholds)
    return Nodes(roots, np.where(modes == "LEAF", -1, left), right, features, thresholds, values)


def _grown(row: Row, shape: Shape, nodes: Nodes, starts: Doubles) -> Chain:
    chain = row.chain()
    if chain.layers:
        raise UnsupportedError("has trees after a layer, where only a scaler may stand")
    row.check_axes(shape, [-1], chain.width)
    starts = np.resize(starts, nodes.values.shape[1])  # zeros, if there are none
    prepared = row.readings.preparation(row.node.input[0])
    return with_trees(chain, nodes, starts, row.readings.width, prepared)


def _transformed(chain: Chain, transform: str) -> Folded:
    if transform == "NONE":
        return chain
    if transform == "LOGISTIC":
        return chain.activated(ACTIVATIONS["sigmoid"])
    if chain.width == 1:
        raise UnsupportedError(
            "takes the softmax of one score, and so always gives the same answer"
        )
    return Decision(chain, "probabilities")


TREE_OPERATORS = {
    "ai.onnx.ml.TreeEnsembleRegressor": _regressor,
    "ai.onnx.ml.TreeEnsembleClassifier": _classifier,
    "ai.onnx.ml.TreeEnsemble": _regressor,
}
