"""A model's inputs: their ranges, their offsets and the guard that refuses absurd readings."""

from dataclasses import dataclass, fields
from functools import lru_cache

import numpy as np

from kilonet.errors import InputError
from kilonet.graph.arrays import Floats, Mask
from kilonet.graph.serial import stored

# A guard without a margin of its own is centred on the offset. It reaches this many spans past
# the further end of the range, and so at most one span more past the other end.
WIDE_MARGIN = 1.5
# A constant column is given a span of this share of its value, or of 1 if the value is 0.
CONSTANT_SPAN = 0.1
LARGEST_READING = 1e30


@dataclass(frozen=True)
class Quantity:
    """A reading or a feature, as training saw it. Every number here is a float32 value."""

    name: str = stored("name")
    unit: str = stored("unit")
    low: float = stored("low")  # the range that training saw, glitches aside
    high: float = stored("high")
    offset: float = stored("offset")  # a usual reading: training's mean
    limit: tuple[float, float] | None = stored("limit", None)  # physical, in the guard's place
    whole: bool = stored("whole", False)  # it held only whole numbers
    margin: float | None = stored("margin", None)  # spans past each end that still get an answer

    @property
    def quantity(self) -> "Quantity":
        """Without what a subclass adds."""
        return Quantity(*(getattr(self, each.name) for each in fields(Quantity)))

    def check(self) -> None:
        numbers = (self.low, self.high, self.offset, *(self.limit or ()))
        if not all(abs(number) <= LARGEST_READING for number in numbers):
            raise InputError(
                f"The range of {self.name!r} passes ±{LARGEST_READING:g}, more than the "
                "model's float32 can work with. Log it in a larger unit, or leave it out."
            )
        if self.low > self.high or (self.limit and self.limit[0] > self.limit[1]):
            raise InputError(f"The range of {self.name!r} ends before it begins.")
        if not 0 <= (self.margin or 0) <= WIDE_MARGIN:
            raise InputError(f"The margin of {self.name!r} is not from 0 to {WIDE_MARGIN} spans.")

    @property
    def span(self) -> float:
        return self.high - self.low or CONSTANT_SPAN * abs(self.low) or 1.0

    @property
    def middle(self) -> float:
        """Of the guard. A network subtracts it, so that one comparison checks both ends."""
        return self.offset if self.margin is None else float(np.float32((self.low + self.high) / 2))

    @property
    def reach(self) -> np.float32:
        """The largest |reading - middle| that gets an answer."""
        if self.limit:
            return np.abs(np.array(self.limit, np.float32) - np.float32(self.middle)).max()
        further = max(self.high - self.middle, self.middle - self.low)
        margin = WIDE_MARGIN if self.margin is None else self.margin
        return np.float32(further + margin * self.span)

    @property
    def accepted(self) -> tuple[float, float]:
        """The readings that get an answer, to within a rounding."""
        return self.limit or (self.middle - float(self.reach), self.middle + float(self.reach))

    @property
    def limit_narrows(self) -> bool:
        """Whether the limit refuses any reading that is within reach of the middle."""
        if not self.limit:
            return False
        beyond = np.nextafter(
            np.array(self.limit, np.float32), np.array([-np.inf, np.inf], np.float32)
        )
        return bool((np.abs(beyond - np.float32(self.middle)) <= self.reach).any())

    @property
    def exact_ends(self) -> tuple[float, float]:
        """The least and the greatest float32 that are accepted."""
        return self.limit or _ends_within(self.middle, float(self.reach))

    def accepts(self, readings: Floats) -> Mask:
        with np.errstate(invalid="ignore", over="ignore"):
            if self.limit:
                return (readings >= self.limit[0]) & (readings <= self.limit[1])
            return np.abs(readings - np.float32(self.middle)) <= self.reach


@dataclass(frozen=True)
class Sensor(Quantity):
    """A quantity that the caller passes."""

    used: bool = stored("used", True)  # False if the network does without it
    guessed: bool = stored("guessed", False)  # no data gave the range, which only places probes
    always_guarded: bool = stored("always_guarded", False)  # also if it is not used
    absent: float | None = stored("absent", None)  # what is passed where there is no reading

    @property
    def guarded(self) -> bool:
        return self.used or self.always_guarded

    @property
    def is_bounded(self) -> bool:
        """Whether data or a stated range bounds it. If not, its limit only prevents overflow."""
        return not self.guessed or self.limit == (self.low, self.high)


@lru_cache(maxsize=1 << 14)
def _ends_within(offset: float, reach: float) -> tuple[float, float]:
    """By bisection, since many floats can round to one difference."""
    inside = np.full(2, offset, np.float32)
    outside = np.array([-1, 1], np.float32) * np.finfo(np.float32).max
    while True:
        middle = ((inside.astype(np.float64) + outside) / 2).astype(np.float32)
        if ((middle == inside) | (middle == outside)).all():
            return float(inside[0]), float(inside[1])
        passes = np.abs(middle - np.float32(offset)) <= reach
        inside, outside = np.where(passes, middle, inside), np.where(passes, outside, middle)
