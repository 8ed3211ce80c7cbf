"""What `evaluate` finds beside the score. Its JSON has the same names."""

from dataclasses import dataclass, field
from typing import Literal

from kilonet.graph.serial import stored
from kilonet.results.record import Interval
from kilonet.results.survey import Skipped

Answer = str | list[float | None]  # a class, or a number for each target


@dataclass(frozen=True)
class Drift:
    input: str
    outside: float  # the share of readings past the range of training
    shift: float | None  # from the training mean of each row's class, in the input's unit
    deviations: float | None  # the same, in deviations within a class
    spread: float | None  # that deviation now, over what it was
    drifted: bool


@dataclass(frozen=True)
class FileScore:
    file: str
    rows: int  # for a detector, labelled events
    unknown: int  # and samples
    accuracy: float | None = stored("accuracy", None)
    rmse: float | None = stored("rmse", None)  # in its place, for numbers
    caught: int | None = stored("caught", None)  # by a detector, as is the next
    false_events: int | None = stored("false_events", None)


@dataclass(frozen=True)
class UnscoredRows:
    """Every row that was read and is in no score of rows or windows."""

    rows: int = 0
    unlabelled: int = 0
    by_file: dict[str, int] = field(default_factory=dict)
    lines: tuple[Skipped, ...] = ()  # the first


@dataclass(frozen=True)
class Difference:
    file: str
    line: int
    truth: Answer
    answer: Answer
    other: Answer


@dataclass(frozen=True)
class Comparison:
    """How the other model does, on the rows that both answer."""

    verdict: Literal["better", "worse", "no clear difference", "not comparable"]
    rows: int = 0
    gain: float | None = None
    gain_interval: Interval | None = None
    differing: int = 0
    differences: tuple[Difference, ...] = ()
