"""Windows as they would come from a noisier, a stronger or weaker, or a turned sensor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kilonet.data.examples.windows import Windows
from kilonet.data.prepare.rotations import rotations
from kilonet.data.prepare.tilt import unlogged_field, vector_sensors
from kilonet.graph import Sensor
from kilonet.graph.arrays import Doubles, Floats

NOISE_STARTS = 1 << 14  # each window takes its noise from one of so many places in a longer one
MEASURED_SAMPLES = 500_000  # are enough to find a channel's usual variation
USUAL_SHARE = 0.95  # of the windows: a glitch in the others must not set the level of the noise


@dataclass(frozen=True)
class Disturbance:
    # White noise, as a share of the signal's RMS variation: 0.316 is an SNR of 10 dB. For sound
    # that is each clip's or window's own. Otherwise it is the channel's usual one within a window.
    noise: float = 0
    gain: float = 1  # of the variation about the window's mean, so an offset or gravity stays
    tilt: float = 0  # in radians, about a random axis. All sensors with axes turn together.
    at_random: bool = False  # each window draws amounts up to these, and a gain from 1 / gain


@dataclass(frozen=True, eq=False)
class DisturbedWindows:
    """Acts as the array of windows. A window is disturbed in one way, however it is asked for.

    Whole numbers stay whole, and a channel that is only on or off stays as it is.
    """

    windows: Windows
    sensors: Sequence[Sensor]
    disturbance: Disturbance
    is_sound: bool
    seed: int = 0
    usual: Windows | None = None  # those whose variation sets the noise, if they are others

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.windows.shape

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, rows: Any) -> Floats:
        by, plain = self.disturbance, self.windows[rows]
        x = plain.copy()
        if by.tilt:
            self._turn(x, self._turns[rows])
        if by.noise or by.gain != 1:
            means = x.mean(axis=-2, keepdims=True)
            x -= means
            if by.noise:
                levels = self._own_levels(x, rows) if self.is_sound else self._usual_levels
                x += self._noise[rows] * (self._noise_shares[rows] * levels)
            x *= self._gains[rows]
            x += means
        for at, sensor in enumerate(self.sensors):
            if sensor.whole:
                x[..., at] = plain[..., at] if _is_flag(sensor) else np.rint(x[..., at])
        return x

    def _turn(self, x: Floats, turns: Floats) -> None:
        for axes, unlogged in self._vectors:
            count = len(axes)
            moved = (unlogged @ turns[..., count:, :count])[..., None, :]
            x[..., axes] = x[..., axes] @ turns[..., :count, :count] + moved

    def _own_levels(self, centred: Floats, rows: Any) -> Floats:
        """The silence around a clip is no part of its sound."""
        sizes = self.windows.length if self.windows.sizes is None else self.windows.sizes[rows]
        energies = np.square(centred).sum(axis=-2, keepdims=True)
        return np.asarray(np.sqrt(energies / np.asarray(sizes, np.float32)[..., None, None]))

    @cached_property
    def _usual_levels(self) -> Floats:
        windows = self.usual or self.windows
        step = 1 + len(windows) * windows.length // MEASURED_SAMPLES
        variances = np.nan_to_num(windows[::step].var(axis=1, dtype=np.float64))
        if not len(variances):
            return np.zeros(len(self.sensors), np.float32)
        usual = np.minimum(variances, np.quantile(variances, USUAL_SHARE, axis=0)).mean(axis=0)
        for axes, _ in self._vectors:
            usual[axes] = usual[axes].mean()
        return np.asarray(np.sqrt(usual), np.float32)

    @cached_property
    def _vectors(self) -> list[tuple[list[int], Doubles]]:
        sensors = self.sensors
        return [(axes, unlogged_field(sensors, axes)) for axes in vector_sensors(sensors)]

    @cached_property
    def _noise(self) -> Windows:
        rng, (count, length, channels) = self._rng("noise"), self.shape
        samples = rng.standard_normal((NOISE_STARTS + length, channels), np.float32)
        return Windows(samples, rng.integers(NOISE_STARTS, size=count), length)

    @cached_property
    def _noise_shares(self) -> Floats:
        shares = self.disturbance.noise * self._drawn("level", least=0)
        return shares.astype(np.float32)[:, None, None]

    @cached_property
    def _gains(self) -> Floats:
        gains = self.disturbance.gain ** self._drawn("gain", least=-1)
        return gains.astype(np.float32)[:, None, None]

    @cached_property
    def _turns(self) -> Floats:
        angles = self.disturbance.tilt * self._drawn("angle", least=0)
        return rotations(angles, self._rng("axis")).astype(np.float32)

    def _drawn(self, what: str, least: float) -> Doubles:
        """For each window, how much of the disturbance it gets: at most 1."""
        return self._rng(what).uniform(least if self.disturbance.at_random else 1, 1, len(self))

    def _rng(self, what: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, *what.encode()])


def _is_flag(sensor: Sensor) -> bool:
    return (sensor.low, sensor.high) == (0, 1)
