"""Run calls in simavr, which counts an AVR's cycles exactly.

The code is built and linked for the chip itself. It runs on an ATmega1284P, which has the same
instructions and timings, and memory enough for the vectors beside a model that fills the chip.
"""

import shutil
import subprocess
import threading
from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path

import numpy as np

from kilonet.compiler import find_compiler
from kilonet.device.build import TEMPLATES, Build
from kilonet.device.calls import Bytes, Job, answers_in, check_state, places, poison
from kilonet.device.chips import Chip
from kilonet.device.image import patch_file
from kilonet.device.longest_path import Bound
from kilonet.device.runners.process import GRACE_SECONDS
from kilonet.device.runners.runner import Run, Runner
from kilonet.options import Toolchain
from kilonet.results.source import Patch

SIMULATED, LAST_RAM_ADDRESS = "atmega1284p", 0x40FF
BATCH_BYTES = 16 << 10  # of rows in flash
CYCLES_PER_SECOND = 1e8  # with the instruction limit, says when a call is endless
COARSE_STEP = 1024
RESULT = np.dtype([("returned", "<i4"), ("fine", "<u2"), ("coarse", "<u2")])
HOW_TO_INSTALL = "On Debian or Ubuntu: apt install gcc-avr avr-libc simavr"


# simavr shows no path to follow, so the bound is the most seen and this share more.
ALLOWANCE = 0.1


class Simavr(Runner):
    name, where, can_time = "simavr", "in simavr", True

    def lacks(self, chip: Chip, toolchain: Toolchain) -> str:
        missing = _missing_tools(chip, toolchain)
        return f"Cannot find {' or '.join(missing)}. {HOW_TO_INSTALL}" if missing else ""

    def run(self, built: Build, jobs: Sequence[Job]) -> list[Run]:
        runs = []
        for step, job in enumerate(jobs):
            built.progress("Comparing the C with Python", step / len(jobs))
            runs.append(_run(built, job))
        return runs

    def bound(self, built: Build, job: Job, patches: Sequence[Patch]) -> Run:
        run = _run(built, job, patches)
        assert run.cycles is not None
        by_call = tuple(ceil(cycles * (1 + ALLOWANCE)) for cycles in run.cycles)
        return replace(run, bound=Bound(max(by_call), strict=False, by_call=by_call))


def _missing_tools(chip: Chip, toolchain: Toolchain) -> list[str]:
    """A compiler that the user named and that is not there raises InputError."""
    missing = []
    if toolchain.cc or shutil.which(chip.gcc):
        compiler = find_compiler(toolchain.cc or chip.gcc)
        if "__AVR__" in compiler.macros and not compiler.has_library("libc.a", chip.gcc_flags):
            missing.append("avr-libc")
    else:
        missing.append(chip.gcc)
    return missing if shutil.which("simavr") else [*missing, "simavr"]


def _run(built: Build, job: Job, patches: Sequence[Patch] = ()) -> Run:
    function = job.function
    before = function.frames(job.rows)
    step = max(1, BATCH_BYTES // max(function.x.size, 1))
    lines: list[bytes] = []
    stack_bytes, state = 0, function.fresh_state  # each batch hands the state to the next
    for start in range(0, len(before), step):
        batch = before[start : start + step, places(function.x_spans)]
        seconds = GRACE_SECONDS + len(batch) * function.instruction_limit / CYCLES_PER_SECOND
        firmware = _firmware(built, job, batch, state, starts_anew=not start)
        if patches:
            patch_file(firmware, patches)
        printed = _simulate(firmware, seconds, len(batch) + 1)
        if len(printed) <= len(batch):
            raise function.failure(start + len(printed), "crashed or did not return in simavr")
        last = printed.pop()
        stack_bytes, state = max(stack_bytes, int.from_bytes(last[:2], "little")), last[2:]
        lines += printed
    check_state(function, state)
    records = np.frombuffer(b"".join(lines), [("frame", np.uint8, before.shape[1:]), *RESULT.descr])
    # The fine timer gives the cycles' low 16 bits, and the coarse one how often they wrapped.
    fine, coarse = records["fine"].astype(np.int64), records["coarse"].astype(np.int64)
    cycles = fine + ((coarse * COARSE_STEP - fine + 2**15) >> 16 << 16)
    answers = answers_in(function, before, records["frame"], records["returned"])
    return Run(answers, stack_bytes, cycles=cycles)


def _firmware(built: Build, job: Job, rows: Bytes, state: bytes, starts_anew: bool) -> Path:
    (built.folder / "rows.bin").write_bytes(state + rows.tobytes() + b"\0" * (rows.size % 2))
    code = TEMPLATES.get_template("driver_avr.c.j2").render(
        function=job.function,
        rows=len(rows),
        rows_file="rows.bin",
        poison=poison(4),
        state=state,
        starts_anew=starts_anew,
    )
    flags = ["-w", "-O2", "-Xassembler", f"-I{built.folder}"]
    driver = built.compile(built.write("kilonet-driver.c", code), flags)
    return built.link_avr([driver, f"-Wl,--defsym=__stack={LAST_RAM_ADDRESS}"])


def _simulate(firmware: Path, seconds: float, most_lines: int) -> list[bytes]:
    """The console's lines. After a crash simavr waits for a debugger, so it is ended here."""
    command = ["simavr", "-v", "-m", SIMULATED, "-f", "16000000", firmware.name]
    lines = []
    with subprocess.Popen(
        command,
        cwd=firmware.parent,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        assert process.stdout
        timer = threading.Timer(seconds, process.kill)
        timer.start()
        try:
            for line in process.stdout:
                if line.startswith("O:") and line.endswith("\n"):
                    lines.append(bytes.fromhex(line[2:]))
                if "crashed" in line or len(lines) == most_lines:
                    break
        finally:
            timer.cancel()
            process.kill()
    return lines
