"""Motion that is no event: wandering, repeating, knocks and changes of pose.

A few such scenes will look like an event. They are rare beside the real ones, so the event wins.
"""

from collections.abc import Sequence

import numpy as np

from kilonet.graph.arrays import Doubles, Floats
from kilonet.results.event_runs import LabelledRun
from kilonet.search.detector.reader import Reader
from kilonet.search.signals.distortion import log_uniform, turns_up_to

SCENE_LENGTHS = 4  # of an event
STRENGTHS = (0.1, 1.6)  # beside the events' own
OTHER_POSES = 0.4  # of the scenes
HARMONICS = 3
MOST_EVENTS = 300  # that show how strong events are
NOISE_ROWS = 20_000


def made_up_motion(
    reader: Reader, runs: Sequence[LabelledRun], rows: int, rng: np.random.Generator
) -> Floats:
    """(about so many rows, inputs): one scene after another."""
    length, inputs = reader.length, len(reader.scales)
    size, strengths = SCENE_LENGTHS * length, _strengths(reader, runs)
    poses = _poses(reader, runs, max(rows // size, 1), rng)
    scenes = np.repeat(poses[:, None], size, axis=1)
    kinds = [_wandering, _wandering, _repeating, _moves, *([] if reader.is_pulse else [_knocks])]
    for scene in scenes:
        for _ in range(1 + (rng.random() < 0.3)):
            kind = kinds[rng.integers(len(kinds))]
            motion = kind(size, inputs, length, rng)
            if rng.random() < 0.4:  # along one line
                motion = motion[:, :1] * rng.standard_normal(inputs)
            motion *= rng.random(inputs) ** rng.choice([0, 1, 4])  # some axes lead
            if kind in (_wandering, _repeating) and rng.random() < 0.5:
                motion *= _bursts(size, length, rng)
            peak = max(np.abs(motion).max(), 1e-9)
            scene += motion * (strengths * log_uniform(rng, *STRENGTHS) / peak)
    return scenes.reshape(-1, inputs)


def sensor_noise(reader: Reader, least_rows: int, rng: np.random.Generator) -> Floats:
    """With a deviation of about 1: white at times, and at others a slow drift."""
    size, inputs = least_rows + NOISE_ROWS, len(reader.scales)
    drift = _smooth(size, inputs, reader.length, rng)
    share = np.clip(0.5 + _smooth(size, 1, 8 * reader.length, rng), 0, 1)
    return (share * rng.standard_normal((size, inputs)) + 2 * (1 - share) * drift).astype("f4")


def _strengths(reader: Reader, runs: Sequence[LabelledRun]) -> Doubles:
    """By input: how far a strong event swings."""
    half, events = reader.length // 2, [(run, at) for run in runs for at in run.middles]
    some = (
        run.x[max(at - half, 0) : at + half + 1]
        for run, at in events[:: 1 + len(events) // MOST_EVENTS]
    )
    swings = np.percentile([np.abs(x - x.mean(axis=0)).max(axis=0) for x in some], 75, axis=0)
    for axes in reader.vectors:
        swings[axes] = swings[axes].max()
    return np.asarray(swings)


def _poses(
    reader: Reader, runs: Sequence[LabelledRun], count: int, rng: np.random.Generator
) -> Floats:
    """Where the sensor really was, or turned from there."""
    picked = [runs[at].x for at in rng.integers(len(runs), size=count)]
    poses = np.array([x[rng.integers(len(x)) :][: reader.length].mean(axis=0) for x in picked])
    other = rng.random((count, 1)) < OTHER_POSES
    turns = turns_up_to(np.where(other[:, 0], np.pi, 0), rng)
    for axes in reader.vectors:
        turn, zero = turns[:, : len(axes), : len(axes)], reader.zero[axes]
        poses[:, axes] = np.einsum("vij,vj->vi", turn, poses[:, axes] - zero) + zero
    return np.asarray(poses + 0.5 * other * rng.standard_normal(poses.shape), np.float32)


def _smooth(size: int, inputs: int, spacing: float, rng: np.random.Generator) -> Doubles:
    """A quadratic spline through random points that are so many rows apart."""
    times = np.arange(size) / spacing + rng.random()
    at, u = times.astype(int), times[:, None] % 1
    points = rng.standard_normal((at[-1] + 3, inputs))
    return np.asarray(
        (1 - u) ** 2 / 2 * points[at]
        + (0.5 + u - u * u) * points[at + 1]
        + u * u / 2 * points[at + 2]
    )


def _wandering(size: int, inputs: int, length: int, rng: np.random.Generator) -> Doubles:
    return _smooth(size, inputs, max(length * log_uniform(rng, 0.02, 1), 1), rng)


def _repeating(size: int, inputs: int, length: int, rng: np.random.Generator) -> Doubles:
    """Walking, shaking or a machine, at a pace that may drift."""
    period = max(length * log_uniform(rng, 0.06, 3), 2.2)
    pace = np.exp(0.5 * rng.random() ** 2 * _smooth(size, 1, 2 * length, rng))
    angles, orders = 2 * np.pi * np.cumsum(pace) / period, np.arange(1, HARMONICS + 1)
    waves = np.sin(np.outer(angles, np.tile(orders, 2)) + np.repeat([0, np.pi / 2], HARMONICS))
    weights = rng.standard_normal((2 * HARMONICS, inputs))
    return np.einsum("th,hi->ti", waves * np.tile(rng.random() ** (orders - 1), 2), weights)


def _knocks(size: int, inputs: int, length: int, rng: np.random.Generator) -> Doubles:
    """Bumps, or taps that ring, each in about the same direction."""
    width, count = max(length * log_uniform(rng, 0.01, 0.3), 0.5), rng.integers(1, 7)
    since = (np.arange(size)[:, None] - rng.integers(size, size=count)) / width
    if rng.random() < 0.5:
        shapes = np.exp(-np.square(since))
    else:
        shapes = (since >= 0) * np.exp(-np.abs(since)) * np.cos(since * rng.uniform(0, 6))
    directions = rng.standard_normal(inputs) + 0.4 * rng.standard_normal((count, inputs))
    return np.einsum("tk,ki->ti", shapes, directions)


def _moves(size: int, inputs: int, length: int, rng: np.random.Generator) -> Doubles:
    """From one level to the next, by a jump or a ramp."""
    width, count = length * log_uniform(rng, 0.01, 1.5), rng.integers(1, 9)
    done = np.clip(
        (np.arange(size)[:, None] - np.sort(rng.integers(size, size=count))) / width, 0, 1
    )
    changes = np.diff(rng.standard_normal((count, inputs)), axis=0, prepend=0)
    return np.einsum("tk,ki->ti", done, changes)


def _bursts(size: int, length: int, rng: np.random.Generator) -> Doubles:
    """(size, 1): on and off, for about as long as an event."""
    return np.clip(3 * _smooth(size, 1, length * rng.uniform(0.3, 1), rng), 0, 1)
