"""Round a dense layer. The weights that are still to be rounded make up for each one's error."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Doubles, Integers
from kilonet.graph.integer import INT32_MAX
from kilonet.graph.ops.dense import Dense, IntegerDense

DAMPING = 0.01  # keeps the corrected weights near the float ones where inputs are alike
LARGEST_INTEGER_SUM = 0.8 * INT32_MAX  # the rest is room for those corrections


@dataclass(frozen=True)
class LayerInput:
    """What a layer receives. The float value is about integers * steps + zeros."""

    floats: Doubles  # (rows, width), from the float network
    integers: Integers  # (rows, width)
    steps: Doubles  # (width,)
    zeros: Doubles
    largest: Integers  # the bound on each integer's size


def largest_sums(layer: Dense, x: LayerInput) -> Doubles:
    weights = np.abs(layer.weights * x.steps[:, None])
    return np.asarray(x.largest @ weights + np.abs(layer.biases + x.zeros @ layer.weights))


def finest_scales(layer: Dense, x: LayerInput, bits: int) -> Doubles:
    """For each neuron, the most integer steps to a unit of its sum that weights and sum allow."""
    weights = np.abs(layer.weights * x.steps[:, None])
    by_weight = (2 ** (bits - 1) - 1) / np.maximum(weights.max(axis=0), 1e-30)
    return np.minimum(by_weight, LARGEST_INTEGER_SUM / one_for_zero(largest_sums(layer, x)))


def round_layer(layer: Dense, x: LayerInput, scales: Doubles, bits: int) -> IntegerDense:
    """`scales` are the integer steps to a unit of each neuron's sum."""
    values = x.integers.astype(np.float64)
    means = values.mean(axis=0)
    covariance = values.T @ values / len(values) - np.outer(means, means)
    covariance += np.diag(DAMPING * covariance.diagonal() + 1)
    # Row i of this triangle says how the later weights best make up for an error in weight i.
    triangle = np.linalg.cholesky(np.linalg.inv(covariance)).T
    wanted_means = (x.floats.mean(axis=0) @ layer.weights + layer.biases) * scales
    limit = 2 ** (bits - 1) - 1
    weights = layer.weights * x.steps[:, None] * scales
    for row in range(len(weights)):
        rounded = np.clip(np.rint(weights[row]), -limit, limit)
        error = (weights[row] - rounded) / triangle[row, row]
        weights[row + 1 :] -= np.outer(triangle[row, row + 1 :], error)
        weights[row] = rounded
    biases = np.rint(wanted_means - means @ weights)
    return IntegerDense(weights.astype(np.int64), biases.astype(np.int64), bits)


def multipliers_for(wanted: Doubles, scales: Doubles) -> tuple[Doubles, Integers]:
    """Sum scales no finer than `scales`, and what rescales those to `wanted` steps a unit."""
    multipliers = np.clip(np.ceil(wanted / scales * 2**32), 1, INT32_MAX)
    return np.minimum(scales, wanted * 2**32 / multipliers), multipliers.astype(np.int64)


def one_for_zero(values: np.ndarray) -> Doubles:
    return np.where(values > 0, values, 1)
