"""What an interface tells the proof: what to call, on what, and which calls to time."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from kilonet.device.build import Build
from kilonet.device.cases import TestCase
from kilonet.device.chips import Chip
from kilonet.device.interfaces.adaptation_calls import Shim
from kilonet.device.runners import Runner
from kilonet.device.worst_case import SlowCalls
from kilonet.graph import UNKNOWN, Model
from kilonet.graph.arrays import Floats, Mask
from kilonet.graph.indices import evenly_spread
from kilonet.graph.inputs import Readings
from kilonet.results.measurement import LayerCost

MANY_ROWS = 20  # times the usual number: where calls are costly, even `all_rows` has a limit
BOARD_BYTES = 300_000  # of whole windows or tensors: half a minute at 115,200 baud
FEWEST_ON_BOARD, MOST_ON_BOARD = 3, 32


@dataclass(frozen=True)
class Pace:
    """Of a function that answers at some calls, and returns NAME_WAIT at the others."""

    hop: int  # calls from one answer to the next
    rate: float | None  # calls in a second


@dataclass(frozen=True, eq=False)
class Interface(ABC):
    model: Model
    name: str  # of the C
    layers: tuple[LayerCost, ...] = ()  # as CSource has them
    takes_floats: bool = False  # users call the float functions, even beside `_int` ones

    @abstractmethod
    def vectors(self, rows: Readings | None, all_rows: bool) -> Floats:
        """(vectors, values): some or all of the user's rows, and probes."""

    @abstractmethod
    def cases(self, vectors: Floats, chip: Chip) -> list[TestCase]:
        """One for every exported function. Users call the first; the last is the self-test."""

    def vectors_proven(self, first: TestCase, vectors: Floats) -> int:
        return len(vectors)

    def shim(self, only_costs: bool) -> str:
        """The C that the test cases need beside the model's own."""
        return ""

    def learning_shims(self, chip: Chip) -> list[Shim]:
        """The ways to call what learns on the device. Users call the first."""
        return []

    def as_built(self, cases: list[TestCase], built: Build, runner: Runner) -> list[TestCase]:
        """With what only the compiled C can tell."""
        return cases

    @property
    def in_integers(self) -> bool:
        """Whether the function that users call must do without floating point."""
        return self.model.has_int_functions and not self.takes_floats

    @property
    def pace(self) -> Pace | None:
        return None

    @property
    def waits_are_quick(self) -> bool:
        """Whether a call that returns NAME_WAIT has only stored its sample."""
        return bool(self.pace)

    @abstractmethod
    def timed(self, first: TestCase, vectors: Floats, chip: Chip) -> TestCase | None:
        """The calls of the first case that are worth the time that timing takes, if any are."""

    @abstractmethod
    def answered(self, timed: TestCase, vectors: Floats) -> Mask:
        """Which of these calls run the whole network."""

    @abstractmethod
    def slow_calls(self, chip: Chip) -> SlowCalls | None:
        """None if no loop depends on the data, so that the timed calls give the bound."""

    @abstractmethod
    def board_cases(self, vectors: Floats) -> list[TestCase]:
        """Users call the first. A function may have several, each for a fresh state."""

    def usual(self, case: TestCase) -> Mask:
        """The calls of a board's first case that give its usual time. A refusal is quick."""
        return case.expected.returned > UNKNOWN

    def board_shim(self) -> str:
        return ""


def some_for_board(vectors: Floats, bytes_each: int) -> Floats:
    count = int(np.clip(BOARD_BYTES // bytes_each, FEWEST_ON_BOARD, MOST_ON_BOARD))
    return vectors[evenly_spread(len(vectors), count)]
