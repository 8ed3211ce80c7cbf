"""Takes that are too short to be a stream, and the pauses that kilonet makes up around them."""

from collections.abc import Sequence

import numpy as np

from kilonet.data.examples.clips import in_window, resting_levels
from kilonet.data.examples.streams import Spans
from kilonet.graph.arrays import Doubles, Floats

PAUSES = (0.1, 2)  # in windows: from one word straight after another to a clear rest
NOISE = (0.003, 0.05)  # over a take and the pause before it, in its own deviations
BURST_LEVELS, BURST_TILTS = (0.1, 1.5), (-1.2, 0.3)  # the same; and powers of the frequency
# Between the quarters of a word or a gesture, the level or the strength changes by over this share.
QUARTERS, STEADY = 4, 0.3


def joined(takes: Sequence[Floats], length: int, is_noisy: bool) -> tuple[Floats, Spans]:
    """One stream, and where the takes lie in it.

    If `is_noisy`, every second pause also holds a burst of hiss or rumble.
    """
    rng = np.random.default_rng(0)
    pauses = [PAUSES[1], *rng.permutation(np.linspace(*PAUSES, len(takes) - 1)), PAUSES[1]]
    pieces = []
    for at, (take, pause) in enumerate(zip([*takes, takes[-1][-1:]], pauses, strict=True)):
        like = takes[min(at, len(takes) - 1)]
        between = np.zeros((round(length * pause), like.shape[1]))
        if is_noisy and at % 2:
            burst = np.pad(_burst(like, length, rng), ((0, length), (0, 0)))
            between = np.concatenate([between, burst])
        pieces.append(_after_pause(takes[at - 1] if at else take, between, take, like, rng))
    ends = np.cumsum([len(each) for each in pieces[:-1]])
    return np.concatenate(pieces), Spans(ends - [len(each) for each in takes], ends)


def amid_rest(take: Floats, length: int) -> Floats:
    """With a window of rest on each side, in the faint noise that a clip gets in the test."""
    return in_window(take, len(take) + 2 * length, start=length)


def are_steady(takes: Sequence[Floats]) -> bool:
    """Whether these are pieces of a lasting state, between which a device meets no pause."""
    return bool(np.median([_change(each.astype(np.float64)) for each in takes]) < STEADY)


def _change(take: Doubles) -> float:
    if len(take) < QUARTERS or not (variance := take.var(axis=0).sum()):
        return 0
    parts = np.array_split(take, QUARTERS)
    strengths = np.sqrt([each.var(axis=0).sum() / variance for each in parts])
    return float(max(1 - np.mean(strengths**2), strengths.std()))


def _burst(like: Floats, length: int, rng: np.random.Generator) -> Doubles:
    white = rng.standard_normal((round(length * rng.uniform(1, 2)), like.shape[1]))
    tilt = np.linspace(0.01, 1, len(white) // 2 + 1)[:, None] ** rng.uniform(*BURST_TILTS)
    noise = np.fft.irfft(np.fft.rfft(white, axis=0) * tilt, len(white), axis=0)
    level = np.exp(rng.uniform(*np.log(BURST_LEVELS))) * like.std(axis=0, dtype=np.float64)
    return np.asarray(noise / noise.std(axis=0) * level)


def _after_pause(
    before: Floats, pause: Doubles, take: Floats, like: Floats, rng: np.random.Generator
) -> Floats:
    """The sensor drifts from where `before` ended to where `take` begins. `like` sets the noise."""
    drift = np.linspace(resting_levels(before)[1], resting_levels(take)[0], len(pause))
    share = np.exp(rng.uniform(*np.log(NOISE))) * like.std(axis=0, dtype=np.float64)
    x = np.concatenate([drift + pause, take])
    x += share * rng.standard_normal(x.shape)
    x = np.where((like == np.rint(like)).all(axis=0), np.rint(x), x)
    both = np.concatenate([before, take, like])
    return np.asarray(np.clip(x, both.min(axis=0), both.max(axis=0)), np.float32)
