"""Samples for a stream, laid out so that chosen windows end exactly where it answers."""

from collections.abc import Sequence

import numpy as np

from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.inputs import WindowInput

# Each push is a call in the emulator, and each answer takes a whole window's work.
MOST_PUSHES, MOST_WORK = 3000, 4_000_000
FEWEST_HOPS, MANY_HOPS = 6, 64
LEAD_HOPS = 2  # before the first chosen window of the proof's recording


def proof_recording(model: Model, vectors: Floats) -> Floats:
    """(samples, channels). Answer number LEAD_HOPS is for a vector that the guard passes, if any.

    A bad sample goes all the way through the window. Where that takes too much work, one sample
    leaves the window at the start and another enters it at the end.
    """
    window = model.window
    assert window
    windows = vectors.reshape(len(vectors), window.length, -1)
    # Software floating point is quick on zeros, so a lively window is the one that is timed.
    passes = np.flatnonzero(model.accepts(vectors))
    first = max(windows[passes], key=lambda each: len(np.unique(each)), default=windows[0])
    hops_each = _stride(window) // window.hop
    wanted = min(max(MANY_HOPS, 2 * hops_each + 3), MOST_PUSHES // window.hop)
    hops = max(FEWEST_HOPS, min(wanted, MOST_WORK // model.cost.operations)) - LEAD_HOPS - 1
    if (count := hops // hops_each) < 2 or FEWEST_HOPS * model.cost.operations > MOST_WORK:
        samples = recording(window, [first], LEAD_HOPS, hops)
        samples[[window.hop, -1 - window.hop]] = np.nan
        return samples
    spoilt = first.copy()
    spoilt[window.length // 2] = np.nan
    others = windows[np.linspace(0, len(windows) - 1, count - 1).astype(int)[1:]]
    return recording(window, [first, *others, spoilt, first], LEAD_HOPS)


def recording(window: WindowInput, windows: Sequence[Floats], lead: int, tail: int = 0) -> Floats:
    """The windows in turn, after `lead` hops and before `tail` more. Each repeats to fill a gap."""
    length, hop = window.length, window.hop
    starts = [-lead * hop, *[length - _stride(window)] * (len(windows) - 1)]
    parts = [
        each[np.arange(start, length) % length] for each, start in zip(windows, starts, strict=True)
    ]
    samples = np.concatenate([*parts, windows[-1][np.arange(tail * hop) % length]])
    samples[np.arange(len(samples)) % hop >= length] = np.nan  # between windows: never to be read
    return samples


def answer_rows(window: WindowInput, pushes: int) -> slice:
    """The pushes that answer."""
    return slice(window.length - 1, pushes, window.hop)


def windows_in(window: WindowInput, samples: Floats) -> Floats:
    """(answers, length x channels)"""
    starts = range(0, len(samples) - window.length + 1, window.hop)
    return np.stack([samples[start : start + window.length].ravel() for start in starts])


def _stride(window: WindowInput) -> int:
    """The fewest whole hops that hold a window, in samples."""
    return -(-window.length // window.hop) * window.hop
