"""What convolutions learn from: windows, or pieces of streams, each distorted in its own way."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kilonet.graph.arrays import Doubles, Floats, Integers

PARTNERS = 3  # an input is mixed from so many: the axes of a sensor, or neighbouring bands


@dataclass(frozen=True, eq=False)
class Distortion:
    """Input i becomes the sum of mixes[i, k] * input partners[i, k], plus a lift and noise."""

    partners: Integers  # (inputs, PARTNERS)
    mixes: Floats  # (inputs, PARTNERS, views)
    lifts: Floats  # (inputs, views), as are the noise's levels
    noise_levels: Floats
    noise_table: Floats  # (rows, inputs)
    noise_starts: Integers  # (views,)

    @classmethod
    def none(cls, inputs: int, rows: int, views: int) -> Self:
        partners = np.repeat(np.arange(inputs)[:, None], PARTNERS, axis=1)
        mixes, zeros = np.zeros((inputs, PARTNERS, views), "f4"), np.zeros((inputs, views), "f4")
        mixes[:, 0] = 1
        return cls(
            partners, mixes, zeros, zeros, np.zeros((rows, inputs), "f4"), np.zeros(views, "i8")
        )


@dataclass(frozen=True)
class Logarithm:
    """For values that are powers. The network reads (ln(1 + power) - level) * gain."""

    level: float
    gain: float


@dataclass(frozen=True, eq=False)
class StepTargets:
    """(steps, views) each. The class `labels` has the chance `shares`, and "nothing" the rest."""

    labels: Floats
    shares: Floats
    weights: Floats

    def array(self, classes: int) -> Doubles:
        """(views, steps, 1 + classes), as `step_cross_entropy` takes them."""
        labels, shares, weights = (each.T[..., None] for each in vars(self).values())
        of_classes = shares * (labels == np.arange(classes))
        return np.asarray(weights * np.concatenate([1 - shares, of_classes], axis=2), np.float64)


@dataclass(frozen=True, eq=False)
class Views:
    """A step has `stride` rows, evenly spaced from its own time up to that of the next step."""

    values: Floats  # (rows, inputs). In a stream, two more follow a view's latest time.
    stride: int
    starts: Integers  # (views,)
    times: Floats  # (steps + 1, views), in rows from the start
    distortion: Distortion
    logarithm: Logarithm | None
    targets: StepTargets | Doubles | None = None  # for each step, or (views, outputs)
    length: int = 0  # of a window. Its view reads no row outside it, which may be one of the test.

    def array(self) -> Doubles:
        """(views, rows, inputs). Samples are interpolated. Of powers, the nearest row is taken."""
        by, begins = self.distortion, self.times.T[:, :-1, None]
        speeds = np.diff(self.times.T)[..., None] / np.float32(self.stride)
        times = (begins + speeds * np.arange(self.stride, dtype="f4")).reshape(len(begins), -1)
        if self.length:
            times = times[:, : self.length].clip(0, self.length - 1)
        times = np.floor(times + np.float32(0.5)) if self.logarithm else times
        rows, shares = self.starts[:, None] + times.astype(int), times[..., None] % 1
        own = self.values[rows] + shares * (self.values[rows + (times % 1 > 0)] - self.values[rows])
        noise = by.noise_table[by.noise_starts[:, None] + np.arange(times.shape[1])]
        x = np.einsum("vtik,ikv->vti", own[..., by.partners], by.mixes, dtype=np.float64)
        x += by.lifts.T[:, None] + by.noise_levels.T[:, None] * noise
        if log := self.logarithm:
            x = (np.log1p(x) - log.level) * log.gain
        return np.asarray(x)


@dataclass(frozen=True)
class LabelledWindows:
    """Windows of `steps` rows of `values`, each with its targets."""

    values: Floats  # (rows, inputs): normalised, or else powers
    steps: int
    starts: Integers
    slack: Integers  # how much later a window may start, and still have the same targets
    targets: Doubles
    importance: Doubles
    logarithm: Logarithm | None = None

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, rows: np.ndarray | slice) -> "LabelledWindows":
        """A window keeps its slack only if the next one, which that reaches into, is kept too."""
        kept = np.arange(len(self))[rows]
        slack = self.slack[kept] * (np.diff(kept, append=-1) == 1)
        picked = {name: getattr(self, name)[kept] for name in ("starts", "targets", "importance")}
        return replace(self, slack=slack, **picked)

    def drawn(self, count: int, rng: np.random.Generator) -> "LabelledWindows":
        """So many at random, by their importance, and each moved within its slack."""
        rows = rng.choice(len(self), count, p=self.importance / self.importance.sum())
        starts = self.starts[rows] + rng.integers(self.slack[rows] + 1)
        return replace(self.take(rows), starts=starts, slack=0 * starts)

    def views(self, times: Floats | None = None, distortion: Distortion | None = None) -> Views:
        """One of each window. `times` cuts it into equal parts, as in Views."""
        if times is None:
            times = np.repeat(np.array([[0], [self.steps]], np.float32), len(self), axis=1)
        stride = -(-self.steps // (len(times) - 1))
        by = distortion or Distortion.none(self.values.shape[1], self.steps, len(self))
        return Views(
            self.values, stride, self.starts, times, by, self.logarithm, self.targets, self.steps
        )
