"""The cost of any C function, linked alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device.avr import run_in_simavr
from kilonet.device.build import Build, build
from kilonet.device.calls import Answers, Function, Job
from kilonet.device.chips import Chip
from kilonet.device.driver import Driven, run_on_host
from kilonet.device.toolchain import DEFAULT_TOOLCHAIN, Toolchain
from kilonet.device.trace import trace


@dataclass(frozen=True, eq=False)
class Cost:
    answers: Answers
    flash_bytes: int  # code, constants and helper routines
    ram_bytes: int  # static data, peak stack and the state
    instructions: NDArray[np.int64] | None  # (rows,); None on the host and on an AVR
    cycles: NDArray[np.int64] | None  # (rows,); None on a core that is not modelled
    float_routines: list[str]  # the software floating point that it links


def measure(
    files: Mapping[str, str],
    function: Function,
    rows: NDArray[Any],
    chip: Chip,
    toolchain: Toolchain = DEFAULT_TOOLCHAIN,
) -> Cost:
    """Build these files, given by name and text, and call one function on each row."""
    with build(files, chip, toolchain) as built:
        return measure_built(built, function, rows)


def measure_built(built: Build, function: Function, rows: NDArray[Any]) -> Cost:
    if built.chip.is_avr:
        return cost_of_run(built, function, run_in_simavr(built, Job(function, rows)))
    if built.chip.core is None:
        return cost_of_run(built, function, run_on_host(built, [Job(function, rows)])[0])
    image = built.link(function.entries)
    traced = trace(image, built.chip.core, function, rows)
    ram_bytes = image.static_bytes + function.state_bytes + traced.stack_bytes
    return Cost(
        traced.answers,
        image.flash_bytes,
        ram_bytes,
        traced.instructions,
        traced.cycles,
        image.float_routines,
    )


def cost_of_run(built: Build, function: Function, run: Driven) -> Cost:
    image = built.link(function.entries)
    ram_bytes = image.static_bytes + function.state_bytes + run.stack_bytes
    return Cost(run.answers, image.flash_bytes, ram_bytes, None, run.cycles, image.float_routines)
