"""Run calls on this computer."""

from collections.abc import Sequence

from kilonet.device.build import Build
from kilonet.device.calls import Job
from kilonet.device.runners.process import compile_driver, drive
from kilonet.device.runners.runner import Run, Runner


class Host(Runner):
    name, where = "none", "on the host"

    def run(self, built: Build, jobs: Sequence[Job]) -> list[Run]:
        program = built.link_program(compile_driver(built, jobs, "port_host.c.j2"))
        return drive([str(program)], built.folder, jobs, self.where)
