"""How far training may distort a stream, and the random draws that do it."""

from dataclasses import dataclass, replace
from math import radians
from typing import Any

import numpy as np

from kilonet.data.prepare.rotations import moves_about
from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.signal.mel import BANDS
from kilonet.learn.views import PARTNERS, Distortion
from kilonet.search.signals.reader import SeriesReader

WARP_STEPS = 4  # for which the pace stays the same
CLEAN = 0.3  # of the views of sound get no background
FAINTEST_BACKGROUND = 45  # decibels below the event
RIPPLES = 4  # in a colour


@dataclass(frozen=True)
class Augmentation:
    """The most that a view is distorted."""

    name: str
    stretch: float = 0  # of the whole view, as a logarithm
    warp: float = 0  # of the pace within it
    # For samples. The gains are logarithms, and the last two are in deviations.
    gain: float = 0
    axis_gain: float = 0
    turn: float = 0
    offset: float = 0
    noise: float = 0
    # For sound. All but the pitch, which is in bands, are in decibels.
    loudness: float = 0
    colour: float = 0
    pitch: float = 0
    nearest_background: float = 0


GENTLE = Augmentation(
    "gently augmented",
    stretch=0.1,
    warp=0.05,
    gain=0.1,
    axis_gain=0.03,
    turn=radians(5),
    offset=0.05,
    noise=0.06,
    loudness=6,
    colour=1.5,
    pitch=0.2,
    nearest_background=20,
)
MODERATE = Augmentation(
    "augmented",
    stretch=0.22,
    warp=0.12,
    gain=0.55,
    axis_gain=0.15,
    turn=radians(18),
    offset=0.7,
    noise=0.2,
    loudness=12,
    colour=4,
    pitch=0.6,
    nearest_background=6,
)
# It changes the shape of a motion, as another hand or another day does.
STRONG = replace(MODERATE, name="strongly augmented", warp=0.5, axis_gain=0.4, turn=radians(40))


def log_uniform(rng: np.random.Generator, low: float, high: float, size: Any = None) -> Any:
    return low * (high / low) ** rng.random(size)


def turns_up_to(most: Doubles, rng: np.random.Generator) -> Doubles:
    """(len(most), 3, 3), each about a random axis by up to that angle."""
    axes = rng.standard_normal((len(most), 3))
    return np.eye(3) + moves_about(axes, most * rng.random(len(most)))


def colours(decibels: Doubles, rng: np.random.Generator) -> Floats:
    """(BANDS, len(decibels)): smooth factors on the power, as a microphone or a room gives."""
    orders = np.arange(1, RIPPLES + 1)
    shapes = np.cos(np.pi * np.outer(np.linspace(0, 1, BANDS), orders)) / orders**0.7
    logs = np.einsum("br,rv->bv", shapes, rng.standard_normal((RIPPLES, len(decibels))) * decibels)
    return np.exp(logs.astype(np.float32) * np.float32(np.log(10) / 10))


def times_of(
    steps: int, stride: int, views: int, by: Augmentation, rng: np.random.Generator
) -> Floats:
    """(steps + 1, views), in rows from 0."""
    paces = 1 + by.warp * rng.uniform(-1, 1, (steps // WARP_STEPS + 1, views))
    paces = (paces * stride * np.exp(by.stretch * _centred(rng, views))).astype(np.float32)
    times = np.cumsum(np.repeat(paces, WARP_STEPS, axis=0)[: steps + 1], axis=0)
    return np.asarray(times - times[0])


def _centred(rng: np.random.Generator, *shape: int) -> Doubles:
    """Within ±1, and more often near 0."""
    return rng.triangular(-1, 0, 1, shape)


def of_samples(
    reader: SeriesReader,
    by: Augmentation,
    noise: Floats,
    noise_starts: Integers,
    rng: np.random.Generator,
) -> Distortion:
    """All the sensors turn together, as on one board."""
    inputs, views = len(reader.scales), len(noise_starts)
    plain = Distortion.none(inputs, 0, views)
    partners, mixes = plain.partners, plain.mixes
    lifts = by.offset * _centred(rng, inputs, views)
    turns = (
        turns_up_to(np.full(views, by.turn), rng).transpose(1, 2, 0) if reader.vectors else mixes
    )
    for axes in reader.vectors:
        count, zero = len(axes), reader.zero[axes]
        partners[axes, :count], mixes[axes, :count] = axes, turns[:count, :count]
        lifts[axes] += zero[:, None] - np.einsum("ijv,j->iv", turns[:count, :count], zero)
    mixes *= np.exp(by.gain * _centred(rng, views) + by.axis_gain * _centred(rng, inputs, 1, views))
    levels = np.tile(by.noise * rng.random(views) ** 2, (inputs, 1))
    return Distortion(partners, mixes, lifts.astype("f4"), levels.astype("f4"), noise, noise_starts)


def of_sound(
    reader: SeriesReader,
    by: Augmentation,
    noise: Floats,
    noise_starts: Integers,
    powers: Floats,
    rng: np.random.Generator,
) -> Distortion:
    """`powers` is that of the faintest event in each view, which its background must not drown."""
    inputs, views = len(reader.scales), len(noise_starts)
    bands = np.arange(inputs)[:, None] % BANDS
    partners = (
        np.arange(inputs)[:, None] - bands + np.clip(bands + np.arange(PARTNERS) - 1, 0, BANDS - 1)
    )
    shifts, gains = by.pitch * _centred(rng, views), 10 ** (by.loudness * _centred(rng, views) / 10)
    # Squared, since a little of a loud band fills a faint neighbour.
    shares = np.array([np.maximum(-shifts, 0), 1 - np.abs(shifts), np.maximum(shifts, 0)]) ** 2
    colour = np.tile(colours(by.colour * rng.random(views), rng), (len(reader.sensors), 1))
    mixes = colour[:, None] * (shares / shares.sum(axis=0) * gains).astype(np.float32)
    below = rng.uniform(by.nearest_background, FAINTEST_BACKGROUND, views)
    levels = (rng.random(views) > CLEAN) * gains * powers * 10 ** (-below / 10)
    return Distortion(
        partners, mixes, np.zeros_like(colour), colour * levels.astype("f4"), noise, noise_starts
    )
