"""Probes for a windowed model: signals made from its channels' ranges."""

import numpy as np
from numpy.typing import NDArray

from kilonet.graph.arrays import Floats
from kilonet.graph.inputs import WindowInput

PROBES_PER_SINE = 6  # each sine comes with a window of noise, so the two fill a third of the count


def window_probes(window: WindowInput, odd: Floats, count: int) -> Floats:
    """(rows, length, channels): impulses, constants, sines, silence, noise and `odd` samples."""
    rng, shape = np.random.default_rng(0), (window.length, len(window.sensors))
    low, high, ordinary = np.array([(c.low, c.high, c.offset) for c in window.sensors]).T
    time = np.arange(window.length)[:, None]

    def between(shares: np.ndarray) -> NDArray[np.float64]:
        return np.broadcast_to(low + (high - low) * shares, shape)

    windows = [
        np.zeros(shape),
        np.broadcast_to(ordinary, shape),
        np.where(time == window.length // 3, high, ordinary),
        between(time / window.length),
        between(time % 2.0),
        np.where(time % 3, *np.array([channel.accepted for channel in window.sensors]).T),
    ]
    for _ in range(max(1, count // PROBES_PER_SINE)):
        phases = 2 * np.pi * (time * rng.uniform(0, 0.5) + rng.random(len(low)))
        windows += [between(0.5 + rng.uniform(0, 0.5) * np.sin(phases)), between(rng.random(shape))]
    probes = np.array(windows, np.float32)
    spoilt = np.repeat(probes[-1:], min(len(odd), max(4, count // 3)), axis=0)
    # The first and the last sample take paths of their own through the C.
    times = np.resize([0, window.length - 1, window.length // 2], len(spoilt))
    spoilt[np.arange(len(spoilt)), times] = odd[rng.permutation(len(odd))[: len(spoilt)]]
    return np.concatenate([probes, spoilt])
