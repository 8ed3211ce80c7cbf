"""Samples for a stream, laid out so that chosen windows end exactly where it answers."""

from collections.abc import Sequence

import numpy as np

from kilonet.device.probes import work_of
from kilonet.model import Model
from kilonet.model.routines import Floats
from kilonet.model.signal.front import Front

# Each push is a call in the emulator, and each answer takes a whole window's work.
MOST_PUSHES, MOST_WORK = 3000, 4_000_000
FEWEST_HOPS, MANY_HOPS = 6, 64
LEAD_HOPS = 2  # before the first chosen window of the proof's recording


def proof_recording(model: Model, vectors: Floats) -> Floats:
    """(samples, channels). Answer number LEAD_HOPS is for a vector that the guard passes, if any.

    A bad sample goes all the way through the window. Where that takes too much work, one sample
    leaves the window at the start and another enters it at the end.
    """
    front = model.front
    assert front
    windows = vectors.reshape(len(vectors), front.length, -1)
    # Software floating point is quick on zeros, so a lively window is the one that is timed.
    passes = np.flatnonzero(model.accepts(vectors))
    first = max(windows[passes], key=lambda each: len(np.unique(each)), default=windows[0])
    hops_each = _stride(front) // front.hop
    wanted = min(max(MANY_HOPS, 2 * hops_each + 3), MOST_PUSHES // front.hop)
    hops = max(FEWEST_HOPS, min(wanted, MOST_WORK // work_of(model))) - LEAD_HOPS - 1
    if (count := hops // hops_each) < 2 or FEWEST_HOPS * work_of(model) > MOST_WORK:
        samples = recording(front, [first], LEAD_HOPS, hops)
        samples[[front.hop, -1 - front.hop]] = np.nan
        return samples
    spoilt = first.copy()
    spoilt[front.length // 2] = np.nan
    others = windows[np.linspace(0, len(windows) - 1, count - 1).astype(int)[1:]]
    return recording(front, [first, *others, spoilt, first], LEAD_HOPS)


def recording(front: Front, windows: Sequence[Floats], lead: int, tail: int = 0) -> Floats:
    """The windows in turn, after `lead` hops and before `tail` more. Each repeats to fill a gap."""
    length, hop = front.length, front.hop
    starts = [-lead * hop, *[length - _stride(front)] * (len(windows) - 1)]
    parts = [
        each[np.arange(start, length) % length] for each, start in zip(windows, starts, strict=True)
    ]
    samples = np.concatenate([*parts, windows[-1][np.arange(tail * hop) % length]])
    samples[np.arange(len(samples)) % hop >= length] = np.nan  # between windows: never to be read
    return samples


def answer_rows(front: Front, pushes: int) -> slice:
    """The pushes that answer."""
    return slice(front.length - 1, pushes, front.hop)


def windows_in(front: Front, samples: Floats) -> Floats:
    """(answers, length x channels)"""
    starts = range(0, len(samples) - front.length + 1, front.hop)
    return np.stack([samples[start : start + front.length].ravel() for start in starts])


def _stride(front: Front) -> int:
    """The fewest whole hops that hold a window, in samples."""
    return -(-front.length // front.hop) * front.hop
