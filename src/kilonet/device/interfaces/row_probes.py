"""Rows of readings that are made from the model's ranges."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device.worst_case import MARGIN
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.indices import evenly_spread
from kilonet.graph.integer import INT32_MAX, INT32_MIN, round_range
from kilonet.graph.ops.dense import IntegerDense
from kilonet.graph.ops.rounding import Round

# The emulator's work is about proportional to weights x vectors.
WORK = 4_000_000
FEWEST, MOST = 24, 1000
RANDOM_PROBES = 4000  # searched for every class
SLOW_PROBES = 24  # for the cycle bound
MOST_ACROSS, MOST_TIES = 200, 40  # probes of these kinds, however small the network
CANDIDATES_PER_PROBE = 20  # so that a large network, which has few probes, also classifies few

_ABSURD = np.array([np.inf, -np.inf, 3e38, -3e38, 1e30], np.float32)
# Quiet, negative and signalling NaNs, and one with every bit set.
_NANS = np.array([0x7FC00000, 0xFFC00000, 0x7F800001, 0xFFFFFFFF], np.uint32).view(np.float32)


def row_probes(model: Model) -> Floats:
    count = allowance(model)
    parts = [
        across_the_ranges(model),
        odd_rows(model, count // 2),
        _ties(model, min(count // 4, MOST_TIES)),
        edge_rows(model, count),
    ]
    return spoil_unused(model, np.concatenate(parts))


def odd_rows(model: Model, count: int) -> Floats:
    return sample(one_odd_reading(model), count)


def integer_probes(model: Model) -> NDArray[np.int32]:
    """Corners of the guard, full-scale sums, and single readings at and past the guard's edge."""
    rng, most, scales = np.random.default_rng(0), allowance(model), model.input_scales
    guard = model.integer_range_check
    spare = {
        at: round_range(sensor.accepted, scales[at], bool(sensor.limit))
        for at, sensor in enumerate(model.sensors)
        if sensor.guarded and not sensor.used
    }
    lows, highs = np.array([*zip(guard.lows, guard.highs, strict=True), *spare.values()]).T
    first, count = model.ops[model.ops.index(guard) + 1], min(most // 8, 32)
    signs = np.zeros((0, len(lows)), bool)
    if isinstance(first, IntegerDense):
        signs = np.pad(sample(first.weights.T > 0, count), ((0, 0), (0, len(spare))))
    random = rng.random((count, len(lows))) < 0.5
    corners = np.where(np.concatenate([signs, ~signs, random]), highs, lows)
    edges = first.edge_rows((lows + highs) // 2, most)
    odd = []
    for index, (low, high) in enumerate(zip(lows, highs, strict=True)):
        # 2^16 away, a reading looks ordinary to C that keeps only a 16-bit int of it.
        values = [low - 1, low, high, high + 1, low - 2**16, high + 2**16, INT32_MIN, INT32_MAX, 0]
        block = np.tile((lows + highs) // 2, (len(values), 1))
        block[:, index] = values
        odd.append(block)
    odd_ones = sample(np.concatenate(odd), most // 2)
    used = np.concatenate([[lows, highs], corners, odd_ones, edges])
    rows = rng.choice([INT32_MIN, INT32_MAX], (len(used), len(model.sensors)))
    rows[:, [*model.positions, *spare]] = used.clip(INT32_MIN, INT32_MAX)
    return rows.astype(np.int32)


def allowance(model: Model, fewest: int = FEWEST) -> int:
    """About how many vectors of each kind the model can afford."""
    return int(np.clip(WORK // model.cost.operations, fewest, MOST))


def noise(model: Model, rng: np.random.Generator | None = None) -> Doubles:
    """(probes, samples, sensors), from -1 to 1."""
    shape = (SLOW_PROBES, model.input.size // len(model.sensors), len(model.sensors))
    return (rng or np.random.default_rng(0)).uniform(-1, 1, shape)


def in_range(model: Model, signals: Doubles) -> Floats:
    """Flat rows that each sensor's guard passes. The signals are in half spans."""
    floor, ceiling = np.array([sensor.accepted for sensor in model.sensors]).T
    offsets, spans = np.array([(sensor.offset, sensor.span) for sensor in model.sensors]).T
    shrink = MARGIN * (ceiling - floor)
    rows = np.clip(offsets + signals * spans / 2, floor + shrink, ceiling - shrink)
    return rows.astype(np.float32).reshape(len(rows), -1)


def _ties(model: Model, count: int) -> Floats:
    """Readings that scale to halfway between two integers, two of them at the guard's edges."""
    if not (rounding := model.find(Round)):
        return np.empty((0, len(model.sensors)), np.float32)
    lows, highs = (range_check := model.integer_range_check.as_rounded).lows, range_check.highs
    inside = np.random.default_rng(0).integers(
        lows, np.maximum(highs, lows + 1), (count, len(lows))
    )
    halves = np.concatenate([inside, [lows - 1, highs]]) + 0.5
    scales = np.array(rounding[0].scales, np.float32)
    readings = nearest = (halves / scales).astype(np.float32)
    for towards in (-np.inf, np.inf):
        beside = np.nextafter(nearest, np.float32(towards))
        readings = np.where(beside * scales == halves, beside, readings)
    return _among_ordinary(model, readings)


def edge_rows(model: Model, most: int) -> Floats:
    """Where the answers of a model of rows jump, as they do at a tree's thresholds."""
    usual = np.array([each.offset for each in model.network_inputs], np.float32)
    return _among_ordinary(model, model.layers[0].edge_rows(usual, most))


def _among_ordinary(model: Model, readings: Floats) -> Floats:
    """Whole rows, from readings of the sensors in use."""
    ordinary = np.array([each.offset for each in model.sensors], np.float32)
    rows = np.tile(ordinary, (len(readings), 1))
    rows[:, model.positions] = readings
    return rows


def spoil_unused(model: Model, rows: Floats) -> Floats:
    """The C must never read an input that is neither used nor guarded."""
    unused = [not sensor.guarded for sensor in model.sensors]
    rows[:, unused] = np.resize(np.concatenate([_NANS, _ABSURD]), len(rows))[:, None]
    return rows


def sample(rows: Any, count: int) -> NDArray[Any]:
    return rows[evenly_spread(len(rows), count)]


def across_the_ranges(model: Model) -> Floats:
    """Corners, random rows inside and outside the training range, and one row of each class."""
    rng, count = np.random.default_rng(0), min(allowance(model) // 2, MOST_ACROSS)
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
    if model.classes:
        candidates = np.concatenate([inside, outside, corners])[-CANDIDATES_PER_PROBE * count :]
        probes.append(candidates[np.unique(model.classify(candidates), return_index=True)[1]])
    return np.concatenate(probes).astype(np.float32)


def one_odd_reading(model: Model) -> Floats:
    """Ordinary rows but for one reading: at the guard's edge, just past it, or absurd."""
    ordinary = np.array([sensor.offset for sensor in model.sensors], np.float32)
    blocks = []
    for index, sensor in enumerate(model.sensors):
        if not sensor.guarded:
            continue
        edges = np.array(sensor.exact_ends, np.float32)
        beside = [np.nextafter(edges, np.float32(towards)) for towards in (-np.inf, np.inf)]
        odd = np.concatenate([_NANS, _ABSURD, edges, *beside, np.array([0.0, -0.0], np.float32)])
        block = np.tile(ordinary, (len(odd), 1))
        block[:, index] = odd
        blocks.append(block)
    return np.concatenate(blocks)
