"""One input of a model: its range, its offset and the guard that refuses absurd readings."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kilonet.model.routines import Floats

# The guard reaches this many spans past the end of the range that is further from the offset,
# and so at most one span more past the other end.
GUARD_SPANS = 1.5
# A constant column is given a span of this share of its value, or of 1 if the value is 0.
CONSTANT_SPAN = 0.1
LARGEST_READING = 1e30


@dataclass(frozen=True)
class Sensor:
    """An input. Every number here is a float32 value."""

    name: str
    unit: str
    low: float  # the range that training saw, glitches aside
    high: float
    offset: float  # subtracted from the reading before anything else
    limit: tuple[float, float] | None = None  # the physical range, in the guard's place
    whole: bool = False  # the column held only whole numbers
    used: bool = True  # False if the network does without it
    guessed: bool = False  # no data gave `low` and `high`, which then only place the probes
    always_guarded: bool = False  # used or not. False for a feature, and in files of version 1.
    absent: float | None = None  # what the caller passes where there is no reading

    @property
    def guarded(self) -> bool:
        return self.used or self.always_guarded

    @property
    def is_bounded(self) -> bool:
        """Whether data or a stated range bounds it. If not, its limit only prevents overflow."""
        return not self.guessed or self.limit == (self.low, self.high)

    @property
    def span(self) -> float:
        return self.high - self.low or CONSTANT_SPAN * abs(self.low) or 1.0

    @property
    def reach(self) -> np.float32:
        """The largest |reading - offset| that gets an answer."""
        if self.limit:
            return np.abs(np.array(self.limit, np.float32) - np.float32(self.offset)).max()
        further = max(self.high - self.offset, self.offset - self.low)
        return np.float32(further + GUARD_SPANS * self.span)

    @property
    def accepted(self) -> tuple[float, float]:
        """The readings that get an answer, to within a rounding."""
        return self.limit or (self.offset - float(self.reach), self.offset + float(self.reach))

    @property
    def limit_narrows(self) -> bool:
        """Whether the limit refuses any reading that is within reach of the offset."""
        if not self.limit:
            return False
        beyond = np.nextafter(
            np.array(self.limit, np.float32), np.array([-np.inf, np.inf], np.float32)
        )
        return bool((np.abs(beyond - np.float32(self.offset)) <= self.reach).any())

    @property
    def exact_ends(self) -> tuple[float, float]:
        """The least and the greatest float32 that are accepted."""
        if self.limit:
            return self.limit
        inside = np.full(2, self.offset, np.float32)
        outside = np.array([-1, 1], np.float32) * np.finfo(np.float32).max
        while True:
            middle = ((inside.astype(np.float64) + outside) / 2).astype(np.float32)
            if ((middle == inside) | (middle == outside)).all():
                return float(inside[0]), float(inside[1])
            passes = self.accepts(middle)
            inside, outside = np.where(passes, middle, inside), np.where(passes, outside, middle)

    def accepts(self, readings: Floats) -> NDArray[np.bool_]:
        with np.errstate(invalid="ignore", over="ignore"):
            if self.limit:
                return (readings >= self.limit[0]) & (readings <= self.limit[1])
            return np.abs(readings - np.float32(self.offset)) <= self.reach
