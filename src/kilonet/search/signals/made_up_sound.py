"""Sound that is no event: noises, hums, tones, clicks and machines, as the powers of mel bands.

A few sources are made as samples. Each scene then colours and shapes some of their frames.
"""

import numpy as np

from kilonet.graph import Sensor
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.signal.mel import BANDS
from kilonet.search.signals.distortion import colours, log_uniform
from kilonet.search.signals.reader import SeriesReader, band_powers

SCENE_FRAMES = 75  # 1.5 s
SOURCES = 400
PITCHES, CLICKS = (45, 3000), (0.7, 90)  # in hertz
MOST_HARMONICS = 60
TABLE = 4096  # samples in one period of a tone
RESONANCES = 3
COLOUR = 12  # decibels


def made_up_sound(reader: SeriesReader, rate: float, rows: int, rng: np.random.Generator) -> Floats:
    """(about so many frames, inputs). The loudest frame of each scene has a power of 1."""
    sources, count = _sources(reader, rate, rng), max(rows // SCENE_FRAMES, 1)
    scenes = np.zeros((count, SCENE_FRAMES, BANDS), np.float32)
    for share in (1, 0.6, 0.25):  # of the scenes, which have this layer
        layer = sources[rng.integers(len(sources), size=count)]
        layer *= colours(COLOUR * rng.uniform(0, 1.5, count), rng).T[:, None] * _resonances(
            count, rng
        )
        layer *= np.array([_envelope(rng) for _ in range(count)], np.float32)[..., None]
        levels = (rng.random(count) < share) * log_uniform(rng, 1e-3, 1, count)
        scenes += _to_peak(layer) * levels[:, None, None].astype(np.float32)
    return np.tile(_to_peak(scenes).reshape(-1, BANDS), len(reader.sensors))


def white_noise(reader: SeriesReader, rng: np.random.Generator) -> Floats:
    """(frames, inputs) with a power of 1 on average."""
    mel = reader.series.mel
    assert mel
    frames = _frames(reader, rng.standard_normal(10 * SCENE_FRAMES * mel.step + mel.frame))
    return np.tile(frames / frames.sum(axis=1).mean(), len(reader.sensors))


def _to_peak(scenes: Floats) -> Floats:
    return np.asarray(scenes / np.maximum(scenes.sum(axis=2).max(axis=1), 1e-30)[:, None, None])


def _frames(reader: SeriesReader, samples: Doubles) -> Floats:
    assert reader.series.mel
    sensor = Sensor("", "", -1, 1, 0)
    return band_powers(samples.astype(np.float32)[:, None], reader.series.mel, [sensor])


def _sources(reader: SeriesReader, rate: float, rng: np.random.Generator) -> Floats:
    """(SOURCES, SCENE_FRAMES, BANDS)"""
    mel = reader.series.mel
    assert mel
    size, kinds = (
        SCENE_FRAMES * mel.step,
        (_noise, _noise, _tone, _tone, _tone, _clicks, _strikes, _strikes),
    )
    sources = [kinds[at % len(kinds)](size, rate, rng) for at in range(SOURCES)]
    frames = _frames(reader, np.concatenate([np.zeros(mel.frame - mel.step), *sources]))
    frames = frames.reshape(SOURCES, SCENE_FRAMES, BANDS)
    frames[:, :2] = frames[:, 3:1:-1]  # they reach into the source before
    return frames


def _noise(size: int, rate: float, rng: np.random.Generator) -> Doubles:
    return rng.standard_normal(size)


def _tone(size: int, rate: float, rng: np.random.Generator) -> Doubles:
    """A hum, a whistle or a motor: steady, gliding, warbling or in notes."""
    pitch, share = log_uniform(rng, *PITCHES), np.arange(size) / size
    octaves = (
        0 * share,
        rng.normal(0, 1) * share,
        rng.uniform(0, 0.5) * np.sin(2 * np.pi * log_uniform(rng, 0.5, 12) * share),
        rng.normal(0, 0.5, 12)[(share * rng.uniform(2, 12)).astype(int)],
    )[rng.choice(4, p=[0.4, 0.2, 0.2, 0.2])]
    hertz = np.minimum(pitch * 2**octaves, 0.45 * rate)
    count = 1 if rng.random() < 0.25 else min(int(rate / 2 / hertz.max()), MOST_HARMONICS)
    sizes = rng.uniform(0.1, 1, count) / np.arange(1, count + 1) ** rng.uniform(0, 2)
    period = np.fft.irfft(np.append(0, sizes * np.exp(2j * np.pi * rng.random(count))), TABLE)
    places = np.cumsum(hertz) * (TABLE / rate) % TABLE
    return np.interp(places, np.arange(TABLE + 1), np.append(period, period[0])) * TABLE


def _clicks(size: int, rate: float, rng: np.random.Generator) -> Doubles:
    """Regular or not, and each perhaps ringing."""
    gap = rate / log_uniform(rng, *CLICKS)
    gaps = gap * (1 + rng.choice([0, 0.9]) * rng.uniform(-1, 1, int(size / gap) + 2))
    starts = np.append(0, np.cumsum(gaps)) - gaps[0] * rng.random()
    since = np.arange(size) - starts[np.searchsorted(starts, np.arange(size), "right") - 1]
    ring = np.sin(2 * np.pi * log_uniform(rng, 100, rate / 2) / rate * since)
    carrier = ring if rng.random() < 0.5 else rng.standard_normal(size)
    return np.asarray(carrier * np.exp(-since / (rate * log_uniform(rng, 0.0005, 0.08))))


def _strikes(size: int, rate: float, rng: np.random.Generator) -> Doubles:
    """Something is hit, and rings in several modes that each die away at their own pace."""
    count, seconds = rng.integers(1, 9), np.arange(size // 3, dtype=np.float32) / rate
    hertz, lasting = log_uniform(rng, 60, rate / 2, count), log_uniform(rng, 0.008, 0.25)
    decays = np.exp(
        -np.outer(log_uniform(rng, 0.4, 2.5, count + 1) / lasting, seconds).clip(max=30)
    )
    modes = np.sin((2 * np.pi * np.outer(hertz, seconds)).astype(np.float32))
    waves = np.vstack([modes, log_uniform(rng, 0.01, 2) * rng.standard_normal(len(seconds))])
    strike = (waves * decays * log_uniform(rng, 0.1, 1, (count + 1, 1))).sum(axis=0)
    sound = np.zeros(size + len(strike))
    for at in rng.integers(size, size=rng.integers(1, 7)):
        sound[at : at + len(strike)] += strike * rng.uniform(0.3, 1)
    return sound[:size]


def _resonances(count: int, rng: np.random.Generator) -> Floats:
    """(count, 1, BANDS): factors on the power, with a few peaks, as a pipe or a housing gives."""
    shape = (RESONANCES, count, 1, 1)
    distances = (np.arange(BANDS) - rng.uniform(0, BANDS, shape)) / rng.uniform(0.7, 4, shape)
    heights = log_uniform(rng, 1, 1000, shape) * (rng.random(shape) < 0.4)
    return np.asarray(1 + (heights * np.exp(-(distances**2))).sum(axis=0), np.float32)


def _envelope(rng: np.random.Generator) -> Doubles:
    """Of the power: steady, throbbing, swelling at random, or in bursts that die away."""
    times, kind = np.arange(SCENE_FRAMES), rng.integers(6)
    period = log_uniform(rng, 3, SCENE_FRAMES)
    phase = times / period + rng.random()
    if kind < 2:
        return np.ones(SCENE_FRAMES)
    if kind == 2:
        return np.asarray((1 + rng.random() ** 0.5 * np.sin(2 * np.pi * phase)) ** 2)
    if kind == 3:
        points = rng.normal(0, rng.uniform(1, 6), int(phase[-1]) + 2)
        return np.exp(np.interp(phase, np.arange(len(points)), points))
    since = (times + rng.integers(SCENE_FRAMES)) % log_uniform(rng, 8, SCENE_FRAMES)
    width = log_uniform(rng, 1, 35)
    if kind == 4:
        return np.asarray(np.exp(-4 * np.minimum(since / width, 10)))
    return np.asarray(
        (since < width) * np.sin(np.pi * (since + 0.5) / (width + 1)) ** (4 * rng.integers(2))
    )
