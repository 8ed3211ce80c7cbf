"""Run calls in Unicorn, which can also count their instructions and model their cycles."""

from collections.abc import Sequence

from kilonet.device.build import Build
from kilonet.device.calls import Job
from kilonet.device.runners.emulator import Emulator
from kilonet.device.runners.runner import Run, Runner
from kilonet.device.runners.trace import trace
from kilonet.results.source import Patch


class Unicorn(Runner):
    name, where = "unicorn", "in Unicorn"
    can_time, measures_as_it_runs = True, False  # counting is far slower than running

    def run(self, built: Build, jobs: Sequence[Job]) -> list[Run]:
        assert built.chip.core
        image, runs = built.link([name for job in jobs for name in job.function.entries]), []
        for step, job in enumerate(jobs):
            built.progress("Comparing the C with Python", step / len(jobs))
            emulator = Emulator(image, built.chip.core, job.function)
            runs.append(Run(emulator.run(job.rows), emulator.stack_bytes))
        return runs

    def measure(self, built: Build, job: Job) -> Run:
        assert built.chip.core
        return trace(built.link(job.function.entries), built.chip.core, job.function, job.rows)

    def bound(self, built: Build, job: Job, patches: Sequence[Patch]) -> Run:
        assert built.chip.core
        image = built.link(job.function.entries).patched(patches)
        return trace(image, built.chip.core, job.function, job.rows, bounded=True)
