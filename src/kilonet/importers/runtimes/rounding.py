"""How far rounding alone moves a runtime's answers.

Inputs that are one step apart round otherwise in every layer, as two correct programs may.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kilonet.graph.arrays import Doubles, Floats

STEPS = 255  # in the range of an 8-bit tensor
FEWEST_NUDGED, FEWEST_NUDGES = 64, 4  # rows in all, and for each row
# Where the step is a guess, it grows until this share of the answers moves.
MOVED_SHARE, GROWTHS = 0.25, (1, 4, 16, 64, 256, 1024)
MARGIN = 3  # a correct reading lies within this many times the noise


@dataclass(frozen=True)
class Noise:
    rms: float
    largest: float

    @classmethod
    def of(cls, differences: NDArray[Any]) -> "Noise":
        sizes = np.abs(differences, dtype=np.float64)
        return cls(float(np.sqrt(np.mean(sizes**2))), float(sizes.max()))

    def __or__(self, other: "Noise") -> "Noise":
        return Noise(max(self.rms, other.rms), max(self.largest, other.largest))

    @property
    def remark(self) -> str:
        return f"rounding moves its own answers by up to {self.largest:.2g}"


def rounding_noise(
    run: Callable[[Floats], Doubles], rows: Floats, step: ArrayLike, is_guess: bool = False
) -> Noise:
    """`run` gives a row of answers for each row. `step` is the least change that they show."""
    nudges = max(FEWEST_NUDGES, FEWEST_NUDGED // len(rows))
    signs = np.random.default_rng(0).choice([-1, 1], (nudges, *rows.shape))
    answers = run(rows)
    for growth in GROWTHS if is_guess else GROWTHS[:1]:
        nudged = (rows + growth * signs * step).astype(np.float32).reshape(-1, rows.shape[1])
        moves = np.nan_to_num(
            run(nudged).reshape(nudges, *answers.shape) - answers, posinf=0, neginf=0
        )
        if moves.any(axis=-1).mean() >= MOVED_SHARE:
            break
    return Noise.of(moves)
