"""Show an anomaly model its healthy windows as a slightly tilted sensor would have recorded them.

An accelerometer reads gravity, which is often far larger than the vibration. So a mount that
settles by one degree moves its readings further than a fault does.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import radians
from typing import Any

import numpy as np

from kilonet.data.examples.windows import Windows
from kilonet.data.prepare.rotations import moves_about
from kilonet.data.table.units import same_unit
from kilonet.graph import Sensor
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.ops.features import Features
from kilonet.graph.sensor import WIDE_MARGIN
from kilonet.graph.signal.features import Feature, centred
from kilonet.options import Limits

MOST_TILT = radians(2.5)  # so that two degrees lie well inside what was learnt
FAULTY_TILT = radians(4)  # from here on, the guard of a channel's mean makes it an anomaly
MEAN_ROOM = 3  # times what a mean moved in training without any tilt, which that guard allows too
GRAVITY = 9.80665
GRAVITY_BY_UNIT = {"g": 1, "mg": 1000, "m/s2": GRAVITY}
GRAVITY_IN_COUNTS = (1000, *(2**bits for bits in range(6, 15)))  # as digital sensors give it
UPRIGHT = 0.9  # of the field lies along one axis of most mounts, unlike three sensors of one kind
ACCELERATION = re.compile(r"accel(?!erator)|(?<![a-z])acc[xyz]?(?![a-z])", re.IGNORECASE)
# A machine's own axes are called x, y and z too. Their readings do not tilt.
OTHER_UNITS = "m cm mm um in m/s mm/s mm/min A mA W kW N kN Nm °C °F K deg rad bar %"
NEAR_GRAVITY = 0.1  # an uncalibrated sensor reads it to within this share
ALIKE = 20  # the spans of one sensor's axes are within this ratio


@dataclass(frozen=True, eq=False)
class TiltedWindows:
    """Acts as the array of windows, each turned by its own small angle."""

    windows: Windows
    turns: Floats  # (windows, channels, channels): a sample times this is added to it
    shifts: Floats  # (windows, channels): so is this, for an axis of gravity that is not logged
    sensors: tuple[Sensor, ...]  # with ranges that hold the tilted samples
    per_radian: dict[int, float]  # by channel: how far a tilt can move it

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.windows.shape

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, rows: Any) -> Floats:
        x, ends = (
            self.windows[rows],
            np.array([each.exact_ends for each in self.sensors], np.float32),
        )
        moves = np.einsum("...ti,...ij->...tj", x, self.turns[rows]) + self.shifts[rows, None]
        return np.asarray(np.clip(x + moves, *ends.T))

    def suited(self, features: tuple[Feature, ...]) -> tuple[Feature, ...]:
        """Only an axis's mean follows the tilt, which would hide a fault in any other feature."""
        own = [centred(each) if each.channel in self.per_radian else each for each in features]
        kept = [each for each in own if each.kind != "RMS" or each.channel not in self.per_radian]
        return tuple(kept or own)

    def limits(self, op: Features, x: Floats) -> Limits:
        """Of the axes' means. The network alone draws too soft a line around so wide a range."""
        found = {}
        for feature, values in zip(op.features, x.T, strict=True):
            if feature.kind == "mean" and (size := self.per_radian.get(feature.channel)):
                untilted = max(float(np.abs(values).max()) - MOST_TILT * size, 0)
                reach = float(np.float32(FAULTY_TILT * size + MEAN_ROOM * untilted))
                found[op.name_of(feature)] = (-reach, reach)
        return found


def tilted(windows: Windows, sensors: tuple[Sensor, ...]) -> TiltedWindows | None:
    """None unless some of the channels are the axes of one sensor."""
    if not (found := list(_axes(sensors))):
        return None
    count, rng = len(sensors), np.random.default_rng(0)
    turns = np.zeros((len(windows), count, count), np.float32)
    shifts, wider = np.zeros((len(windows), count), np.float32), list(sensors)
    for axes, field in found:
        turn, own = _turns(field, len(windows), rng), np.array(axes)
        turns[:, own[:, None], own] = turn[:, : len(own), : len(own)]
        shifts[:, own] = field[len(own) :] @ turn[:, len(own) :, : len(own)]
        for at, moves in zip(axes, (field @ turn).T, strict=False):
            ends = sensors[at].low + moves.min(initial=0), sensors[at].high + moves.max(initial=0)
            low, high = np.array(ends, np.float32).tolist()
            wider[at] = replace(sensors[at], low=low, high=high)
    return TiltedWindows(windows, turns, shifts, tuple(wider), tilt_per_radian(sensors))


def with_room_to_tilt(sensors: tuple[Sensor, ...]) -> tuple[Sensor, ...]:
    """For the other kinds of model: a quiet axis's margin alone is less than a small tilt."""
    found = list(sensors)
    for at, size in tilt_per_radian(sensors).items():
        if (margin := sensors[at].margin) is not None:
            margin = min(round(margin + MOST_TILT * size / sensors[at].span, 3), WIDE_MARGIN)
            found[at] = replace(sensors[at], margin=margin)
    return tuple(found)


def tilt_per_radian(sensors: tuple[Sensor, ...]) -> dict[int, float]:
    """By axis: the part of the field that lies across it, which a tilt turns into it."""
    return {
        at: float(np.sqrt(max(field @ field - along**2, 0)))
        for axes, field in _axes(sensors)
        for at, along in zip(axes, field, strict=False)
    }


def _turns(field: Doubles, count: int, rng: np.random.Generator) -> Doubles:
    """(count, 3, 3): rotations less the identity, which tip `field` evenly over a disc."""
    axes = np.cross(field, rng.standard_normal((count, 3)))
    return moves_about(axes, MOST_TILT * np.sqrt(rng.random(count)))


def _axes(sensors: Sequence[Sensor]) -> Iterator[tuple[list[int], Doubles]]:
    """Each sensor's channels, and the steady field that it reads: those channels' share first.

    A sensor shows by its unit or name of acceleration, by names that differ only in x, y and z, or
    by three neighbours that add up to gravity.
    """
    free = [at for at, each in enumerate(sensors) if each.low < each.high]
    named = _named_axes(sensors, free)
    neighbours = [free[start : start + 3] for start in range(len(free) - 2)]
    for axes in (*named, *neighbours, *([at] for at in free)):
        field = _field([sensors[at] for at in axes], axes in named)
        if set(axes) <= set(free) and field is not None:
            free = [at for at in free if at not in axes]
            yield axes, field


def vector_sensors(sensors: Sequence[Sensor]) -> list[list[int]]:
    """The channels of each sensor with two or three axes, whether or not it reads a field."""
    found: list[list[int]] = []
    for axes in (*_named_axes(sensors, range(len(sensors))), *(each for each, _ in _axes(sensors))):
        if len(axes) > 1 and not any(set(axes) & set(other) for other in found):
            found.append(axes)
    return found


def unlogged_field(sensors: Sequence[Sensor], axes: list[int]) -> Doubles:
    """What the missing axes of that sensor would read at rest: gravity's share, or 0."""
    field = next((field for own, field in _axes(sensors) if own == axes), np.zeros(3))
    return field[len(axes) :]


def _named_axes(sensors: Sequence[Sensor], among: Sequence[int]) -> list[list[int]]:
    by_name = defaultdict(list)
    for at in among:
        for stem in _stems(sensors[at].name):
            by_name[stem, sensors[at].unit].append(at)
    return [axes for axes in by_name.values() if len(axes) in (2, 3)]


def _stems(name: str) -> list[str]:
    """The name with a blank for its axis, wherever that may be: acc_x, accX, ax or x_axis."""
    text = name.lower()
    return [f"{text[:at]}_{text[at + 1 :]}" for at, letter in enumerate(text) if letter in "xyz"]


def _field(axes: list[Sensor], are_named: bool) -> Doubles | None:
    unit = axes[0].unit
    if any(each.unit != unit for each in axes):
        return None
    means, spans = np.array([(each.offset, each.span) for each in axes]).T
    size, field = float(np.linalg.norm(means)), np.pad(means, (0, 3 - len(axes)))
    if len(axes) == 3 and are_named:
        is_other = unit and any(same_unit(unit, each) for each in OTHER_UNITS.split())
        return field if size and not is_other else None
    # Without a unit, any of these may be meant. The first gives a tilt the least room.
    likely = [each for name, each in GRAVITY_BY_UNIT.items() if same_unit(unit, name)]
    is_stated = bool(unit) or all(ACCELERATION.search(each.name) for each in axes)
    if len(axes) < 3 and is_stated and likely and size < likely[0]:
        field[-1] = np.sqrt(likely[0] ** 2 - size**2)  # along an axis that is not logged
        return field
    likely = [each for each in likely if unit or each <= GRAVITY]  # 1000 is as often a barometer
    are_numbered = len(axes) == 3 and len({each.name[:-1] for each in axes}) == 1
    if not unit and (are_named or are_numbered) and np.abs(means).max() >= UPRIGHT * size:
        likely += GRAVITY_IN_COUNTS
    is_gravity = any(abs(size / each - 1) <= NEAR_GRAVITY for each in likely)
    is_one_sensor = (
        are_named or is_stated or (len(axes) == 3 and spans.max() <= ALIKE * spans.min())
    )
    return field if is_gravity and is_one_sensor else None
