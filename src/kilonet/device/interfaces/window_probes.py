"""Windows that are made from the channels' ranges, and recordings that hold chosen windows."""

from collections.abc import Sequence

import numpy as np

from kilonet.device.interfaces.row_probes import (
    SLOW_PROBES,
    in_range,
    noise,
    one_odd_reading,
    spoil_unused,
)
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.inputs import WindowInput
from kilonet.graph.ops.series import Series, roughness_of

PROBES_PER_SINE = 6  # each sine comes with a window of noise, so the two fill a third of the count
TONE_SHARE, NOISE_SHARE = 0.8, 0.2  # of every second lively window: one band leads, none is empty
STRENGTHS = 2.0 ** (-np.arange(SLOW_PROBES) / 2)  # of lively windows, in half spans
FITTED_SHARE = 0.8  # of the deviation that a channel may have, which leaves room for rounding
# Each push is a call in the emulator, and each answer takes a whole window's work.
MOST_PUSHES, MOST_WORK = 3000, 4_000_000
FEWEST_HOPS, MANY_HOPS = 6, 64
LEAD_HOPS = 2  # before the first chosen window of the proof's recording


def window_probes(model: Model, window: WindowInput, count: int) -> Floats:
    """(rows, length, channels): impulses, constants, sines, silence, noise and odd samples."""
    rng, shape = np.random.default_rng(0), (window.length, len(window.sensors))
    low, high, ordinary = np.array([(c.low, c.high, c.offset) for c in window.sensors]).T
    time = np.arange(window.length)[:, None]

    def between(shares: np.ndarray) -> Doubles:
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
    probes, odd = np.array(windows, np.float32), one_odd_reading(model)
    spoilt = np.repeat(probes[-1:], min(len(odd), max(4, count // 3)), axis=0)
    # The first and the last sample take paths of their own through the C.
    times = np.resize([0, window.length - 1, window.length // 2], len(spoilt))
    spoilt[np.arange(len(spoilt)), times] = odd[rng.permutation(len(odd))[: len(spoilt)]]
    samples = np.concatenate([probes, spoilt]).reshape(-1, shape[1])
    return spoil_unused(model, samples).reshape(-1, *shape)


def lively_windows(model: Model) -> Floats:
    """Noise and tones, from full scale down to silence, and fitted to the guard."""
    rng, spans = np.random.default_rng(0), [channel.span for channel in model.sensors]
    signals = noise(model, rng)
    time = np.arange(signals.shape[1])[:, None]
    tones = np.sin(time * rng.uniform(0, np.pi, (len(signals), 1, 1)))
    signals[::2] = TONE_SHARE * tones[::2] + NOISE_SHARE * signals[::2]
    fitted = signals * _fitting_strengths(model, signals * spans / 2)[:, None]
    return in_range(model, np.concatenate([signals * STRENGTHS[:, None, None], fitted]))


def _fitting_strengths(model: Model, moves: Doubles) -> Doubles:
    """(rows, channels): each channel's own, since none may suit both a slow and a lively one."""
    guard, squares = model.window_op, np.ones((len(moves), moves.shape[2]))
    if guard.strongest:
        spreads = guard.spreads(moves.astype(np.float32))
        squares = np.minimum(squares, FITTED_SHARE**2 * np.divide(guard.strongest, spreads))
    if isinstance(guard, Series) and guard.roughness:
        low, high = np.transpose(guard.roughness)
        wanted = low + (high - low) * STRENGTHS[:, None]
        squares = np.minimum(squares, wanted / roughness_of((moves * guard.gains)[..., None]))
    return np.sqrt(squares)


def proof_recording(model: Model, window: WindowInput, vectors: Floats) -> Floats:
    """(samples, channels). Answer number LEAD_HOPS is for a vector that the guard passes, if any.

    A bad sample goes all the way through the window. Where that takes too much work, one sample
    leaves the window at the start and another enters it at the end.
    """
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


def _stride(window: WindowInput) -> int:
    """The fewest whole hops that hold a window, in samples."""
    return -(-window.length // window.hop) * window.hop
