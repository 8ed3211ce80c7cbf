"""Trees as the attributes of ONNX's TreeEnsembleRegressor."""

from typing import Any

import numpy as np

from kilonet.graph.indices import ranks_in_groups
from kilonet.graph.ops.trees import Trees

DOMAIN, OPSET = "ai.onnx.ml", 1


def tree_attributes(trees: Trees) -> dict[str, Any]:
    forest, splits = trees.forest, len(trees.thresholds)
    numbers, sizes = np.arange(len(forest.sizes)), forest.sizes
    owners = np.concatenate([np.repeat(numbers, sizes), np.repeat(numbers, sizes + 1)])
    order = np.argsort(owners, kind="stable")  # tree by tree: its root and other splits, its leaves
    ids = ranks_in_groups(owners)
    is_split = order < splits
    left, right = ids[forest.children[order]].T * is_split
    features, thresholds = (
        np.pad(each, (0, forest.leaf_count))[order] for each in (forest.features, trees.thresholds)
    )
    values = trees.leaf_values
    leaves, outputs = np.nonzero((values != 0) | (np.arange(trees.outputs) == 0))
    lists = {
        "nodes_treeids": owners[order],
        "nodes_nodeids": ids[order],
        "nodes_modes": np.where(is_split, "BRANCH_LEQ", "LEAF"),
        "nodes_featureids": features,
        "nodes_values": thresholds,
        "nodes_truenodeids": left,
        "nodes_falsenodeids": right,
        "target_treeids": owners[splits + leaves],
        "target_nodeids": ids[splits + leaves],
        "target_ids": outputs,
        "target_weights": values[leaves, outputs],
        "base_values": trees.biases,
    }
    attributes = {name: array.tolist() for name, array in lists.items()}
    return attributes | {"n_targets": trees.outputs, "domain": DOMAIN}
