"""The cost of any C function, linked alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from kilonet.device.build import Build, build
from kilonet.device.calls import Function, Job
from kilonet.device.chips import Chip
from kilonet.device.runners import Run, runners_for
from kilonet.options import DEFAULT_TOOLCHAIN, Toolchain


@dataclass(frozen=True, eq=False, kw_only=True)
class Footprint(Run):
    """A run, and the memory of the function that ran."""

    flash_bytes: int  # code, constants and helper routines
    ram_bytes: int  # static data, peak stack and the state
    float_routines: list[str]  # the software floating point that it links


def measure(
    files: Mapping[str, str],
    function: Function,
    rows: NDArray[Any],
    chip: Chip,
    toolchain: Toolchain = DEFAULT_TOOLCHAIN,
) -> Footprint:
    """Build these files, given by name and text, and call one function on each row."""
    with build(files, chip, toolchain) as built:
        return footprint(built, function, runners_for(chip)[0].measure(built, Job(function, rows)))


def footprint(built: Build, function: Function, run: Run) -> Footprint:
    image = built.link(function.entries)
    return Footprint(
        **vars(run),
        flash_bytes=image.flash_bytes,
        ram_bytes=image.static_bytes + function.state_bytes + run.stack_bytes,
        float_routines=image.float_routines,
    )
