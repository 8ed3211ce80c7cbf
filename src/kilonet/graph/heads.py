"""What a model makes of its graph's outputs: classes, values or an anomaly score."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import ClassVar, Literal, Self

import numpy as np

from kilonet.errors import InputError
from kilonet.graph import routines
from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.events import UNKNOWN as UNKNOWN
from kilonet.graph.events import for_each_class
from kilonet.graph.inputs import Readings
from kilonet.graph.integer import INT32_MAX, NO_READING
from kilonet.graph.ood import OodDetector
from kilonet.graph.ood_margin import MarginCheck
from kilonet.graph.op import Spec, Tensor, require
from kilonet.graph.sensor import Sensor
from kilonet.graph.serial import Tagged, stored

Task = Literal["classify", "regress", "anomaly", "detect"]

LEAST_SHARE = 1e-6  # stands for none, whose log has no value
UNKNOWN_BITS = 0x7FC00000
UNKNOWN_VALUE = np.uint32(UNKNOWN_BITS).view(np.float32)


@dataclass(frozen=True)
class Target:
    """A column that the model predicts."""

    name: str = stored("name")
    unit: str = stored("unit", "")
    ahead: int = stored("ahead", 0)  # how many rows later

    @property
    def title(self) -> str:
        later = f" {self.ahead:,} row{'s' if self.ahead > 1 else ''} ahead" if self.ahead else ""
        return self.name + later


@dataclass(frozen=True, eq=False)
class Outputs:
    """What the ops gave for some rows."""

    raw: Tensor  # (rows, width), in the network's own number type
    values: Floats  # the same, in the caller's units
    accepted: Mask  # (rows,)
    readings: Readings  # what went in
    sensors: tuple[Sensor, ...]
    strangeness: Integers | None  # (rows,) where the model measures it
    stuck: Mask  # (rows,) for an anomaly model, which has no score for those

    def take(self, rows: Integers) -> "Outputs":
        by_row = {name: each for name, each in vars(self).items() if name != "sensors"}
        return replace(self, **{k: v[rows] for k, v in by_row.items() if v is not None})


@dataclass(frozen=True)
class Head(Tagged, ABC):
    """Each method gives the bits of the C function of that name."""

    task: ClassVar[Task]
    functions: ClassVar[tuple[str, ...]]  # those that it has. Firmware calls the first.

    @property
    @abstractmethod
    def targets(self) -> tuple[Target, ...]: ...

    @property
    def labels(self) -> tuple[str, ...]:
        return ()

    @property
    def silent(self) -> tuple[int, ...]:
        """The classes that never fire an event."""
        return ()

    @property
    def answers(self) -> list[str]:
        """The names of what firmware gets: the classes, or else the targets."""
        return list(self.labels) or [target.name for target in self.targets]

    @property
    def refusal(self) -> str:
        """What NAME_label and predict call "no answer". No class is ever called the same."""
        taken = {label.casefold() for label in self.labels}
        words = chain(["unknown", "refused"], (f"refused {number}" for number in count(1)))
        return next(word for word in words if word not in taken)

    @property
    def as_float(self) -> Self:
        """That of the model before it was quantised."""
        return self

    def check(self, specs: Sequence[Spec]) -> None:
        """Raises InputError unless it can read the graph's outputs."""
        require(len(specs) == len(specs[0].shape) == 1 and specs[0].largest is not None)
        require(specs[0].dtype == "float32" or specs[0].scales)

    def values(self, raw: Sequence[Tensor], spec: Spec) -> Floats:
        """The graph's outputs in the caller's units."""
        return raw[0].astype(np.float32) * spec.steps if spec.scales else raw[0]

    @abstractmethod
    def outputs(self, width: int) -> int:
        """How many values `forward` gives. Raises InputError unless the network's width fits."""

    def forward(self, y: Outputs) -> Floats:
        return np.where(y.accepted[:, None], y.values, UNKNOWN_VALUE)

    def forward_int(self, y: Outputs) -> Integers:
        return np.where(y.accepted[:, None], y.raw, NO_READING)

    def classify(self, y: Outputs) -> Integers:
        raise InputError("A regression model has no classify(). Call forward().")

    def classify_int(self, y: Outputs) -> Integers:
        return self.classify(y)

    def probabilities(self, y: Outputs) -> Floats:
        raise InputError("Only a classifier has probabilities(). Call forward().")

    def logits(self, outputs: Floats) -> Floats:
        """From what a classifier's `forward` gives."""
        return outputs

    def explain(self, y: Outputs) -> Integers:
        raise InputError("Only an anomaly model has explain().")


@dataclass(frozen=True)
class Values(Head, kind="values"):
    columns: tuple[Target, ...] = stored("targets")

    task = "regress"
    functions = ("forward",)

    @property
    def targets(self) -> tuple[Target, ...]:
        return self.columns

    def outputs(self, width: int) -> int:
        require(width == len(self.columns))
        return width


@dataclass(frozen=True)
class Classes(Head, kind="classes"):
    """A logit for each class. Two classes may share one, which counts for the second."""

    target: Target = stored("target")
    names: tuple[str, ...] = stored("classes")
    background: tuple[int, ...] = stored("background", ())  # classes that stand for nothing
    ood: OodDetector | None = stored("familiarity", None)
    one_vs_rest: bool = stored("one_vs_rest", False)  # its probabilities are shares of sigmoids
    margin_check: MarginCheck | None = stored("margins", None)  # only beside `ood`
    last_ood: OodDetector | None = stored("last_layer", None)  # its score adds to that one's

    task = "classify"
    functions = ("classify", "forward", "probabilities")

    @property
    def targets(self) -> tuple[Target, ...]:
        return (self.target,)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.names

    @property
    def silent(self) -> tuple[int, ...]:
        return self.background

    def outputs(self, width: int) -> int:
        require(len(self.names) == max(width, 2) > max(self.background, default=0))
        require(width > 1 or not self.one_vs_rest)
        require(self.ood or not self.margin_check)
        require(self.margin_check or not self.last_ood)
        return width

    def classify(self, y: Outputs) -> Integers:
        return np.where(y.accepted, winners(y.raw), UNKNOWN)

    def probabilities(self, y: Outputs) -> Floats:
        p = np.full((len(y.values), len(self.names)), UNKNOWN_VALUE)
        p[y.accepted] = probabilities_of(y.values[y.accepted], self.one_vs_rest)
        return p


@dataclass(frozen=True)
class Shares(Classes, kind="shares"):
    """The outputs are the probabilities themselves, as a forest's votes give them."""

    def outputs(self, width: int) -> int:
        require(width > 1 and not self.ood)
        return super().outputs(width)

    def probabilities(self, y: Outputs) -> Floats:
        return self.forward(y)

    def logits(self, outputs: Floats) -> Floats:
        return np.log(np.maximum(outputs, np.float32(LEAST_SHARE)))


@dataclass(frozen=True)
class Anomaly(Head, kind="anomaly"):
    """A logit for each sensor. The largest is the score, and names a culprit."""

    task = "anomaly"
    functions = ("classify", "forward", "explain")
    FEWEST_LOGITS = 2
    FAR_SCORE = np.float32(1e9)  # of a finite reading that the guard refuses

    @property
    def targets(self) -> tuple[Target, ...]:
        return (Target("anomaly"),)

    @property
    def labels(self) -> tuple[str, ...]:
        return ("normal", "anomaly")

    @property
    def silent(self) -> tuple[int, ...]:
        return (0,)

    def outputs(self, width: int) -> int:
        require(width >= self.FEWEST_LOGITS)
        return 1

    def forward(self, y: Outputs) -> Floats:
        refused = np.where(self.explain(y) < 0, UNKNOWN_VALUE, self.FAR_SCORE)
        return np.where(y.accepted, y.values.max(axis=1), refused)[:, None]

    def forward_int(self, y: Outputs) -> Integers:
        broken = (y.readings[:] == NO_READING).any(axis=tuple(range(1, len(y.readings.shape))))
        refused = np.where(broken | y.stuck, NO_READING, INT32_MAX)
        return np.where(y.accepted, y.raw.max(axis=1), refused)[:, None]

    def classify(self, y: Outputs) -> Integers:
        scores = self.forward(y)
        return np.where(np.isnan(scores[:, 0]), UNKNOWN, winners(scores))

    def classify_int(self, y: Outputs) -> Integers:
        scores = self.forward_int(y)
        return np.where(scores[:, 0] == NO_READING, UNKNOWN, winners(scores))

    def explain(self, y: Outputs) -> Integers:
        culprits = np.minimum(y.raw.argmax(axis=1), len(y.sensors) - 1)
        if len(refused := np.flatnonzero(~y.accepted)):
            culprits[refused] = self._furthest_out(y.readings[refused], y.sensors)
        return np.where(y.stuck, UNKNOWN, culprits)

    @staticmethod
    def guard_shapes(sensors: tuple[Sensor, ...]) -> Floats:
        """(sensors, 2): the middle of what the guard accepts, and 1 / the distance to its ends."""
        ends = np.array([sensor.accepted for sensor in sensors])
        half = np.maximum(np.diff(ends)[:, 0] / 2, 1e-30)
        return np.column_stack([ends.mean(axis=1), 1 / half]).astype(np.float32)

    def _furthest_out(self, readings: Floats, sensors: tuple[Sensor, ...]) -> Integers:
        """For each row or window, the sensor that is furthest out; -1 if any is not finite."""
        middles, scales = self.guard_shapes(sensors).T
        read = np.array([sensor.guarded for sensor in sensors])
        with np.errstate(all="ignore"):
            x = np.asarray(readings, np.float32).reshape(len(readings), -1, len(sensors))
            distances = np.where(read, np.abs((x - middles) * scales), -1)
        furthest = distances.reshape(len(x), -1).argmax(axis=1) % len(sensors)
        return np.where(np.isfinite(x[..., read]).all(axis=(1, 2)), furthest, -1)


def head_for(task: Task, targets: tuple[Target, ...], classes: tuple[str, ...] = ()) -> Head:
    if task == "classify":
        return Classes(targets[0], classes)
    return {"regress": Values(targets), "anomaly": Anomaly()}[task]


def winners(logits: Tensor) -> Integers:
    """The first of the largest logits. A single logit votes for class 1 when above 0."""
    return np.asarray(logits[:, 0] > 0 if logits.shape[1] == 1 else logits.argmax(axis=1), np.int64)


def probabilities_of(logits: Floats, one_vs_rest: bool = False) -> Floats:
    with np.errstate(all="ignore"):
        curve = routines.sigmoid_shares if one_vs_rest else routines.softmax
        return curve(for_each_class(logits))
