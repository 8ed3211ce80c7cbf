"""The inputs of the proof: held-out rows, and probes made from the model's ranges."""

import numpy as np

from kilonet.model import Model
from kilonet.model.routines import Floats

# The emulator's work is about proportional to weights x vectors.
WORK = 4_000_000
FEWEST, MOST = 24, 1000
RANDOM_PROBES = 4000  # searched for every class

_ABSURD = np.array([np.inf, -np.inf, 3e38, -3e38, 1e30], np.float32)
# Quiet, negative and signalling NaNs, and one with every bit set.
_NANS = np.array([0x7FC00000, 0xFFC00000, 0x7F800001, 0xFFFFFFFF], np.uint32).view(np.float32)


def proof_vectors(model: Model, rows: Floats | None = None, all_rows: bool = False) -> Floats:
    """`rows` come first. Unless `all_rows`, a large network takes an even sample of them."""
    weights = sum(layer.weights.size for layer in model.layers)
    allowance = int(np.clip(WORK // weights, FEWEST, MOST))
    if rows is None:
        rows = np.empty((0, len(model.sensors)), np.float32)
    return np.concatenate(
        [
            rows if all_rows else _sample(rows, allowance),
            _across_the_ranges(model, min(allowance // 2, 200)),
            _sample(_one_odd_reading(model), allowance // 2),
        ]
    )


def _sample(rows: Floats, count: int) -> Floats:
    if len(rows) <= count:
        return rows
    return rows[np.linspace(0, len(rows) - 1, count).astype(int)]


def _across_the_ranges(model: Model, count: int) -> Floats:
    """Corners, random rows inside and outside the training range, and one row of each class."""
    rng = np.random.default_rng(0)
    low, high = np.array([(sensor.low, sensor.high) for sensor in model.sensors]).T
    floor, ceiling = np.array([sensor.accepted for sensor in model.sensors]).T
    inside = rng.uniform(low, high, (RANDOM_PROBES, len(low)))
    outside = rng.uniform(floor, ceiling, (count // 4, len(low)))
    corners = low + (high - low) * rng.integers(2, size=outside.shape)
    probes: list[np.ndarray] = [
        inside[: count // 2],
        outside,
        corners,
        np.array([low, high, floor, ceiling, 0 * low]),
    ]
    if model.labels:
        candidates = np.concatenate([inside, outside, corners])[-20 * count :]
        probes.append(candidates[np.unique(model.classify(candidates), return_index=True)[1]])
    return np.concatenate(probes).astype(np.float32)


def _one_odd_reading(model: Model) -> Floats:
    """Ordinary rows but for one reading: at the guard's edge, just past it, or absurd."""
    ordinary = np.array([sensor.offset for sensor in model.sensors], np.float32)
    blocks = []
    for index, sensor in enumerate(model.sensors):
        edges = np.array(sensor.accepted, np.float32)
        beside = [np.nextafter(edges, np.float32(towards)) for towards in (-np.inf, np.inf)]
        odd = np.concatenate([_NANS, _ABSURD, edges, *beside, np.array([0.0, -0.0], np.float32)])
        block = np.tile(ordinary, (len(odd), 1))
        block[:, index] = odd
        blocks.append(block)
    return np.concatenate(blocks)
