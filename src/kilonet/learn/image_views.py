"""The images that a network learns from: drawn at random, and perhaps moved, mirrored or relit."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Doubles, Floats
from kilonet.learn.views import LabelledWindows

SHIFT = 0.08  # of each side, at most; as are the next
TURN, ZOOM = 0.2, 0.12  # in radians, and as a share
GAIN, LIFT = 0.25, 0.4  # as a share, and in deviations of the channel
COARSE = 16  # pixels in a side: with no more, interpolation would blur away what there is to see


@dataclass(frozen=True)
class ImageAugmentation:
    moves: bool = False
    mirrors: bool = False  # left to right
    changes_level: bool = False

    @property
    def name(self) -> str:
        names = {"moved": self.moves, "mirrored": self.mirrors, "other levels": self.changes_level}
        return ", ".join(name for name, is_on in names.items() if is_on) or "not augmented"

    def views(
        self, width: int, images: LabelledWindows, count: int, rng: np.random.Generator
    ) -> "ImageViews":
        """Each of the `images` is a window whose steps are its pixels."""
        drawn = images.drawn(count, rng)
        sides = np.array([images.steps // width, width])
        turn, zoom = rng.uniform(-1, 1, (2, count)) * (self.moves and sides.min() > COARSE)
        shift = rng.uniform(-1, 1, (count, 2)) * self.moves * SHIFT * sides
        if sides.min() <= COARSE:
            shift = rng.integers(-1, 2, (count, 2)) * float(self.moves)
        sine = TURN * turn
        cosine = np.sqrt(1 - sine * sine)
        matrix = (np.array([[cosine, -sine], [sine, cosine]]) * (1 + ZOOM * zoom)).transpose(
            2, 0, 1
        )
        matrix[self.mirrors & (rng.random(count) < 0.5), :, 1] *= -1
        middle = (sides - 1) / 2
        origin = middle + shift - (matrix * middle).sum(axis=2)
        gain, lift = rng.uniform(-1, 1, (2, count)) * self.changes_level
        warps = [np.dstack([matrix, origin]).reshape(count, 6), 1 + GAIN * gain, LIFT * lift]
        return ImageViews(drawn, width, np.column_stack(warps).astype(np.float32))


@dataclass(frozen=True)
class ImageViews:
    """A warp is a 2 x 3 matrix from (row, column, 1) to the place that is read, a gain and a lift.

    Past an edge, the edge repeats. A fixed value there would be a level that training never saw.
    """

    windows: LabelledWindows  # one for each view
    width: int
    warps: Floats  # (views, 8)

    @property
    def targets(self) -> Doubles:
        return self.windows.targets

    def array(self) -> Doubles:
        steps, width, values = self.windows.steps, self.width, self.windows.values
        warps, last = self.warps.astype(np.float64), np.array([[steps // width - 1], [width - 1]])
        pixels = np.stack([*np.divmod(np.arange(steps), width), np.ones(steps)])
        places = np.clip(warps[:, :6].reshape(-1, 2, 3) @ pixels, 0, last)
        corners = np.minimum(places.astype(int), last - 1)
        lower, further = (places - corners).transpose(1, 0, 2)[..., None]
        first = self.windows.starts[:, None] + corners[:, 0] * width + corners[:, 1]
        above, below = (
            values[at] + further * (values[at + 1] - values[at]) for at in (first, first + width)
        )
        gain, lift = warps[:, 6:].T[..., None, None]
        return np.asarray((above + lower * (below - above)) * gain + lift)
