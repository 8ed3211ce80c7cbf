"""How the score of new people or machines follows the examples that the device learns from."""

from dataclasses import dataclass
from typing import Literal

Obstacle = Literal["no-groups", "known-groups", "single-takes", "too-few"]


@dataclass(frozen=True)
class AdaptedScore:
    examples: int  # that each group's device has learnt from; for classes, of each class
    score: float | None  # the accuracy, the RMSE, or the false alarms if any row is healthy
    unknown: float  # the share that was refused
    caught: float | None = None  # the share of an anomaly model's faulty rows, if there are any


@dataclass(frozen=True)
class AdaptingCurve:
    """It has points, from 0 examples on, or else an obstacle."""

    obstacle: Obstacle | None = None
    points: tuple[AdaptedScore, ...] = ()
    groups: int = 0  # that were scored
    among: int = 0  # of so many that training never saw
    rows: int = 0  # that score every point
    cut_in_time: bool = False  # a group had one recording, whose first part gave the examples

    @property
    def is_whole(self) -> bool:
        is_scored = len(self.points) > 1 and all(each.score is not None for each in self.points)
        return not self.points if self.obstacle else is_scored
