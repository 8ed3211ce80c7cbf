"""Run calls in QEMU, as a second opinion on Unicorn's answers. It measures nothing."""

import shutil
from collections.abc import Sequence

from kilonet.device.build import Build
from kilonet.device.calls import Job
from kilonet.device.chips import Chip
from kilonet.device.runners.process import compile_driver, drive
from kilonet.device.runners.runner import Run, Runner
from kilonet.errors import InputError
from kilonet.options import Toolchain

STACK_BYTES = 1024  # at least


class Qemu(Runner):
    name, where = "qemu", "in QEMU"

    def lacks(self, chip: Chip, toolchain: Toolchain) -> str:
        assert chip.board
        if shutil.which(chip.board.program):
            return ""
        return (
            f"{chip.board.program} is not installed. Install QEMU (on Debian, "
            f"apt install {chip.board.package}), or leave out --emulator to use Unicorn."
        )

    def run(self, built: Build, jobs: Sequence[Job]) -> list[Run]:
        board = built.chip.board
        assert board
        memory = board.memory
        needed = built.link([name for job in jobs for name in job.function.entries]).flash_bytes
        if needed > memory.flash_bytes:
            raise InputError(
                f"The model takes {needed:,} bytes of flash, and QEMU's {board.machine} has "
                f"{memory.flash_bytes:,}. Leave out --emulator to use Unicorn."
            )
        frame = max(job.function.frame_size + len(job.function.fresh_state) for job in jobs)
        if frame + STACK_BYTES > memory.ram_bytes:
            raise InputError(
                f"The model needs over {frame:,} bytes of RAM, and QEMU's {board.machine} has "
                f"{memory.ram_bytes:,}. Leave out --emulator to use Unicorn."
            )
        built.progress("Comparing the C with Python in QEMU", None)
        driver = compile_driver(built, jobs, board.port, memory.ram_start + memory.ram_bytes)
        firmware = built.link_firmware(["start"], memory, driver)
        command = [
            *(board.program, "-machine", board.machine, *board.options, "-kernel", firmware.name),
            *("-nodefaults", "-display", "none", "-semihosting-config", "enable=on,target=native"),
            *("-icount", "shift=0"),  # a nanosecond per instruction, so that runs repeat exactly
        ]
        return drive(command, built.folder, jobs, self.where)
