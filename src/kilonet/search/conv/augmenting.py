"""Distort windows for training, as they will change in the field."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import exp, radians

import numpy as np

from kilonet.data.prepare.disturbances import Disturbance
from kilonet.graph.arrays import Floats, Mask
from kilonet.learn.views import LabelledWindows, Views
from kilonet.search.conv.series import PreparedSeries
from kilonet.search.signals.distortion import Augmentation, of_samples, of_sound, times_of
from kilonet.search.signals.made_up_sound import made_up_sound, white_noise

PARTS = 16  # of a window, each with its own time
SHIFT = 0.5  # of a window, for each unit of stretch
NOISE_ROWS = 8192
FIELD_SHIFT = 4  # deviations: a turn may move a steady field, such as gravity, by so many
LOUDEST_NOISE = 0.5  # beside a sound, in validation: 6 dB below it

# Each kind of change, and the most of it that training sees.
CHANGES = {
    "speed": {"stretch": 0.2, "warp": 0.45, "pitch": 0.5},
    "gain": {"gain": 0.25, "loudness": 12, "colour": 4},
    "rotation": {"turn": radians(25), "axis_gain": 0.08},
    "noise": {"noise": 0.15, "offset": 0.1, "nearest_background": 6},
}
Changes = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Augmenter:
    series: PreparedSeries
    is_background: Mask  # by window

    @property
    def changes(self) -> Changes:
        """Those that this signal can have."""
        return tuple(each for each in CHANGES if each != "rotation" or self.series.vectors)

    def amounts(self, changes: Changes) -> Augmentation:
        """The turn is less where gravity would drown the signal."""
        by = Augmentation("", **{k: most for each in changes for k, most in CHANGES[each].items()})
        fields = [float(np.linalg.norm(self.series.zero[axes])) for axes in self.series.vectors]
        return replace(by, turn=min([by.turn, *(FIELD_SHIFT / each for each in fields if each)]))

    def disturbance(self, changes: Changes) -> Disturbance:
        """The same changes for raw windows, which any kind of model can be judged on."""
        by = self.amounts(changes)
        noise = LOUDEST_NOISE if by.noise and self.series.logarithm else by.noise
        return Disturbance(noise, exp(by.gain), by.turn, at_random=True)

    def views(
        self, changes: Changes, windows: LabelledWindows, count: int, rng: np.random.Generator
    ) -> Views:
        drawn, steps, by = windows.drawn(count, rng), windows.steps, self.amounts(changes)
        if not changes:
            return drawn.views()
        stride = -(-steps // PARTS)
        times = times_of(PARTS, stride, count, by, rng)
        middles = times[-1] * np.float32(steps / 2 / PARTS / stride)
        shifts = SHIFT * by.stretch * rng.uniform(-1, 1, count)
        times += (steps * (0.5 + shifts)).astype(np.float32) - middles
        starts = rng.integers(len(self._noise) - steps, size=count)
        if self.series.logarithm:
            powers = self._powers[drawn.starts // steps] * bool(by.noise)
            return drawn.views(times, of_sound(self.series, by, self._noise, starts, powers, rng))
        return drawn.views(times, of_samples(self.series, by, self._noise, starts, rng))

    @cached_property
    def _powers(self) -> Floats:
        """Of each window's loudest frame."""
        windows = self.series.windows
        return np.asarray(windows.values.sum(axis=1).reshape(-1, windows.steps).max(axis=1))

    @cached_property
    def _noise(self) -> Floats:
        """For sound: equal shares of hiss, made-up sounds, and any backgrounds of the user's."""
        series, rng = self.series, np.random.default_rng(0)
        windows, shape = series.windows, (NOISE_ROWS + series.windows.steps, len(series.scales))
        if not series.logarithm:
            return rng.standard_normal(shape, np.float32)
        hiss = np.resize(white_noise(series, rng), shape)
        parts = [hiss, made_up_sound(series, series.rate, len(hiss), rng)]
        if self.is_background.any():
            picked = rng.choice(np.flatnonzero(self.is_background), len(hiss) // windows.steps)
            real = windows.values.reshape(len(windows), windows.steps, -1)[picked]
            parts.append(np.vstack(real / np.maximum(self._powers[picked], 1)[:, None, None]))
        return np.concatenate(parts, dtype=np.float32)
