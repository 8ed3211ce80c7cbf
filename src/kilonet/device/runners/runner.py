"""What every way to run compiled code offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from kilonet.device.build import Build
from kilonet.device.calls import Answers, Job
from kilonet.device.chips import Chip
from kilonet.device.longest_path import Bound
from kilonet.graph.arrays import Integers
from kilonet.options import Toolchain
from kilonet.results.source import Patch


@dataclass(frozen=True, eq=False)
class Run:
    """What came of one job. A count is None where the runner does not take it."""

    answers: Answers
    stack_bytes: int
    instructions: Integers | None = None  # (rows,)
    cycles: Integers | None = None  # (rows,)
    bound: Bound | None = None  # on any call whose loops turn as they do for one of the rows
    parts: tuple[
        tuple[int, int | None], ...
    ] = ()  # their instructions and cycles, in the worst call
    worst_cycles: Integers | None = None  # (rows,): `cycles`, with each instruction at its slowest


class Runner(ABC):
    name: ClassVar[str]  # as --emulator and report.json have it
    where: ClassVar[str]  # for messages
    can_time: ClassVar[bool] = False
    measures_as_it_runs: ClassVar[bool] = True  # so `measure` adds nothing to what `run` gave

    def lacks(self, chip: Chip, toolchain: Toolchain) -> str:
        """What must be installed first, and how; empty if nothing."""
        return ""

    @abstractmethod
    def run(self, built: Build, jobs: Sequence[Job]) -> list[Run]: ...

    def measure(self, built: Build, job: Job) -> Run:
        """With every count that this runner can take."""
        return self.run(built, [job])[0]

    def bound(self, built: Build, job: Job, patches: Sequence[Patch]) -> Run:
        """The same with other constants in the code, and with a bound. Only if it `can_time`."""
        raise NotImplementedError
