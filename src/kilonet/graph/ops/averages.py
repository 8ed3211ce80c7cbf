"""Moving averages of the readings: the one op that remembers earlier rows.

Each average moves towards the reading by a share of the distance: one over its time constant, or
one over the number of readings so far if that is more. So after a start it is their plain mean.
A row with a bad reading gets NaN and changes nothing. A long run of them is a new start.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kilonet.graph.arrays import Floats
from kilonet.graph.op import Cost, FeatureOp, Spec, require
from kilonet.graph.sensor import Quantity, Sensor
from kilonet.graph.serial import stored
from kilonet.graph.state import Variable

PATIENCE = 32  # bad rows in a row that the averages outlive
LONGEST = 1 << 15  # time constant: the C counts rows in 16 bits


@dataclass(frozen=True)
class Average:
    input: int = stored("input")
    rows: int = stored("rows")  # the time constant, a power of two; 1 is the reading itself

    def name(self, sensors: tuple[Quantity, ...]) -> str:
        name = sensors[self.input].name
        return name if self.rows == 1 else f"{name}, mean of {self.rows}"


@dataclass(frozen=True, eq=False)
class Averages(FeatureOp, kind="averages"):
    features: tuple[Average, ...] = stored("features")
    ends: tuple[tuple[float, float], ...] = stored("ends")  # of each reading that is good
    # An average is of the reading less this, or float32 would lose the small steps of a slow one.
    offsets: tuple[float, ...] = stored("offsets")

    @classmethod
    def of(cls, sensors: tuple[Sensor, ...], time_constants: list[int]) -> Self:
        features = (
            Average(at, rows) for rows in (1, *time_constants) for at in range(len(sensors))
        )
        ends, offsets = zip(*((each.exact_ends, each.offset) for each in sensors), strict=True)
        return cls(tuple(features), ends, offsets)

    @property
    def kept(self) -> list[Average]:
        """Those that are part of the stream's state."""
        return [each for each in self.features if each.rows > 1]

    @property
    def longest(self) -> int:
        return max(each.rows for each in self.features)

    @property
    def channels_read(self) -> set[int]:
        return {each.input for each in self.features}

    @property
    def state(self) -> tuple[Variable, ...]:
        return (
            Variable("averages", "float", len(self.kept) or 1),
            Variable(
                "count",
                "uint16_t",
                meaning="of good samples since the start, as far as that matters",
            ),
            Variable("missed", "uint16_t", meaning="bad samples in a row"),
        )

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32" and x.shape == (len(self.ends),) == (len(self.offsets),))
        require(np.all(np.abs([*np.ravel(self.ends), *self.offsets]) < 2.0**120))
        require(all(f.input < x.size and f.rows.bit_count() == 1 for f in self.features))
        require(self.longest <= LONGEST and not self.clamps)
        return self.features_spec()

    def run(self, x: Floats) -> Floats:
        """`x` is one recording, in order."""
        lows, highs = np.array(self.ends, np.float32).T
        good = np.flatnonzero(((x >= lows) & (x <= highs)).all(axis=1))
        inputs, rows = np.array([(each.input, each.rows) for each in self.features]).T
        starts = np.diff(good, prepend=-2 * PATIENCE) > PATIENCE + 1
        values = (x[good] - np.array(self.offsets, np.float32))[:, inputs]
        for recording in np.split(values, np.flatnonzero(starts)[1:]):
            _smooth(recording, rows)
        y = np.full((len(x), len(inputs)), np.nan, np.float32)
        y[good] = np.where(rows > 1, values, x[good][:, inputs])
        return y

    def cost(self, x: Spec) -> Cost:
        return Cost(len(self.kept))


def _smooth(values: Floats, time_constants: np.ndarray) -> None:
    """In place."""
    counts = np.arange(1, min(len(values), time_constants.max()) + 1)[:, None]
    shares = list(1 / np.minimum(counts, time_constants).astype(np.float32))
    average = np.zeros(len(time_constants), np.float32)
    for count, row in enumerate(values):
        row -= average
        row *= shares[min(count, len(shares) - 1)]
        row += average
        average = row
