"""The windows that a convolutional network learns from: cut at random, and perhaps distorted."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from kilonet.graph.arrays import Doubles, Floats, Integers

NOISE_STARTS = 1 << 16


@dataclass(frozen=True)
class Augmentation:
    """The most that a view is distorted."""

    name: str
    gain: float = 0.0
    time: float = 0.0  # stretch and shift, in shares of the window
    offset: float = 0.0  # this and the noise are in deviations of the channel
    noise: float = 0.0


NOT_AUGMENTED = Augmentation("not augmented")
AUGMENTED = Augmentation("augmented", gain=0.15, time=0.1, offset=0.1, noise=0.05)
# Noise drowns a quiet window, and a stretch changes a pitch. A gain does neither.
OTHER_GAINS = Augmentation("augmented by gain alone", gain=0.3)


@dataclass(frozen=True)
class LabelledWindows:
    """Windows of `steps` rows of `values`, each with its targets."""

    values: Floats  # (rows, inputs), normalised
    steps: int
    starts: Integers
    slack: Integers  # how much later a window may start, and still have the same targets
    targets: Doubles
    importance: Doubles

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, rows: np.ndarray | slice) -> "LabelledWindows":
        """A window keeps its slack only if the next one, which that reaches into, is kept too."""
        kept = np.arange(len(self))[rows]
        slack = self.slack[kept] * (np.diff(kept, append=-1) == 1)
        picked = {name: getattr(self, name)[kept] for name in ("starts", "targets", "importance")}
        return replace(self, slack=slack, **picked)


@dataclass(frozen=True)
class Views:
    """Step t is the window at `first + speed * t`, times `gain`, plus `lift` and noise."""

    windows: LabelledWindows
    starts: Integers
    targets: Doubles
    warps: Floats  # (views, 4): first, speed, gain, lift
    noise_starts: Integers
    offset: float = 0.0  # how much noise each input gets for the whole view
    noise: float = 0.0  # and at each step
    width: int = 0  # of an image, for ImageViews

    @classmethod
    def plain(cls, windows: LabelledWindows) -> "Views":
        warps = np.tile(np.array([0, 1, 1, 0], np.float32), (len(windows), 1))
        return cls(
            windows, windows.starts, windows.targets, warps, np.zeros(len(windows), np.int64)
        )

    @classmethod
    def drawn(
        cls, windows: LabelledWindows, count: int, by: Augmentation, rng: np.random.Generator
    ) -> "Views":
        rows = rng.choice(len(windows), count, p=windows.importance / windows.importance.sum())
        starts = windows.starts[rows] + rng.integers(windows.slack[rows] + 1)
        stretch, shift, gain, lift = rng.uniform(-1, 1, (4, count))
        first = by.time * (shift - stretch / 2) * windows.steps
        warps = [first, 1 + by.time * stretch, 1 + by.gain * gain, by.offset * lift]
        return Views(
            windows,
            starts,
            windows.targets[rows],
            np.column_stack(warps).astype(np.float32),
            rng.integers(NOISE_STARTS, size=count),
            by.offset,
            by.noise,
        )

    @property
    def noise_table(self) -> Floats:
        return _noise(NOISE_STARTS + (self.windows.steps + 1) * self.windows.values.shape[1])

    def array(self) -> Doubles:
        """(views, steps, inputs). No view reads past its own window, which may border on a test."""
        steps, inputs = self.windows.steps, self.windows.values.shape[1]
        first, speed, gain, lift = self.warps.T[:, :, None].astype(np.float64)
        time = np.clip(first + speed * np.arange(steps), 0, steps - 1)
        before = np.minimum(time.astype(int), max(steps - 2, 0))
        rows, share = self.starts[:, None] + before, (time - before)[..., None]
        values = self.windows.values
        x = values[rows] + share * (values[rows + (steps > 1)] - values[rows])
        noise = self.noise_table[self.noise_starts[:, None] + np.arange((steps + 1) * inputs)]
        noise = noise.reshape(-1, steps + 1, inputs)
        shifted = lift[..., None] + self.offset * noise[:, :1] + self.noise * noise[:, 1:]
        return np.asarray(x * gain[..., None] + shifted)


@cache
def _noise(count: int) -> Floats:
    return np.random.default_rng(0).standard_normal(count, np.float32)
