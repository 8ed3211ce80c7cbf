"""The pieces of streams that a detector learns from, distorted, with a target for every step."""

from dataclasses import dataclass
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
class StreamViews:
    """A step has `stride` rows, evenly spaced from its own time up to that of the next step."""

    values: Floats  # (rows, inputs). Two more rows follow the latest time of any view.
    stride: int
    starts: Integers  # (views,)
    times: Floats  # (steps + 1, views), in rows from the start
    distortion: Distortion
    logarithm: Logarithm | None
    targets: StepTargets | None = None

    def array(self) -> Doubles:
        """(views, rows, inputs). Samples are interpolated. Of powers, the nearest row is taken."""
        by, begins = self.distortion, self.times.T[:, :-1, None]
        speeds = np.diff(self.times.T)[..., None] / np.float32(self.stride)
        times = (begins + speeds * np.arange(self.stride, dtype="f4")).reshape(len(begins), -1)
        times = np.floor(times + np.float32(0.5)) if self.logarithm else times
        rows, shares = self.starts[:, None] + times.astype(int), times[..., None] % 1
        own = self.values[rows] + shares * (self.values[rows + 1] - self.values[rows])
        noise = by.noise_table[by.noise_starts[:, None] + np.arange(times.shape[1])]
        x = np.einsum("vtik,ikv->vti", own[..., by.partners], by.mixes, dtype=np.float64)
        x += by.lifts.T[:, None] + by.noise_levels.T[:, None] * noise
        if log := self.logarithm:
            x = (np.log1p(x) - log.level) * log.gain
        return np.asarray(x)
