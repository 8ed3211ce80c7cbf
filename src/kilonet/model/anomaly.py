"""An anomaly model's answers. Its network has a logit for each input; the largest is the score."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.model.routines import Floats
from kilonet.model.sensor import Sensor

LABELS = ("normal", "anomaly")
FAR_SCORE = np.float32(1e9)  # of a finite reading that the guard refuses


def logit_count(inputs: int) -> int:
    return max(inputs, 2)


def guard_shapes(channels: Sequence[Sensor]) -> Floats:
    """(channels, 2): the middle of what the guard accepts, and 1 / the distance to its ends."""
    ends = np.array([channel.accepted for channel in channels])
    half = np.maximum(np.diff(ends)[:, 0] / 2, 1e-30)
    return np.column_stack([ends.mean(axis=1), 1 / half]).astype(np.float32)


def furthest_out(readings: Floats, channels: Sequence[Sensor]) -> NDArray[np.int64]:
    """For (rows, samples, channels): the channel that is furthest out; -1 if any is not finite."""
    middles, scales = guard_shapes(channels).T
    used = np.array([channel.guarded for channel in channels])
    with np.errstate(all="ignore"):
        distances = np.where(used, np.abs((readings - middles) * scales), -1)
    furthest = distances.reshape(len(readings), readings[0].size).argmax(axis=1) % len(channels)
    return np.where(np.isfinite(readings[..., used]).all(axis=(1, 2)), furthest, -1)


def culprits(logits: NDArray[Any], inputs: int) -> NDArray[np.int64]:
    return np.minimum(logits.argmax(axis=1), inputs - 1)
