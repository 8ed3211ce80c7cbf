"""The proof: the compiled C must give the model's bits."""

import shlex
from collections.abc import Sequence

import numpy as np

from kilonet.device.build import Build, build
from kilonet.device.calls import Answers
from kilonet.device.chips import Chip
from kilonet.device.claims import Claim, claims_of
from kilonet.device.driver import find_qemu, run_in_qemu, run_on_host
from kilonet.device.emulator import Emulator
from kilonet.device.measure import Cost, cost_on_host, measure_built
from kilonet.device.probes import busiest_rows
from kilonet.device.toolchain import DEFAULT_TOOLCHAIN, Toolchain
from kilonet.errors import CheckError, InputError
from kilonet.model import Model
from kilonet.model.measurement import Measurement
from kilonet.model.routines import Floats
from kilonet.model.source import CSource
from kilonet.progress import Progress, silent


def prove(
    model: Model,
    source: CSource,
    vectors: Floats,
    chip: Chip,
    toolchain: Toolchain = DEFAULT_TOOLCHAIN,
    progress: Progress = silent,
) -> Measurement:
    """Run every exported function on the vectors, and measure the one that users call."""
    if not len(vectors):
        raise InputError("There are no rows to run the proof on. Give data with at least one row.")
    if toolchain.emulator and not chip.core:
        raise InputError(f"The chip {chip.name} needs no emulator. Leave out --emulator.")
    if toolchain.emulator == "qemu":
        find_qemu(chip)
    busiest = busiest_rows(model)
    claims = claims_of(model, source.name, np.asarray(vectors, np.float32), busiest)
    with build(source.files, chip, toolchain, progress) as built:
        cost = _prove_emulated(built, claims) if chip.core else _prove_on_host(built, claims)
    if model.has_int_functions and cost.float_routines:
        raise CheckError(
            f"{claims[0].function.name} must use no floating point, but it links "
            f"{', '.join(cost.float_routines[:3])}. Do not ship this build."
        )
    ordinary = slice(len(claims[0].rows) - len(busiest))
    answered, cycles = np.flatnonzero(model.accepts(vectors)), cost.cycles
    return Measurement(
        chip=chip.name,
        precision=model.precision,
        function=claims[0].function.name,
        compiler=built.compiler.title,
        cflags=shlex.join(toolchain.flags),
        emulator=(toolchain.emulator or "unicorn") if chip.core else "none",
        flash_bytes=cost.flash_bytes,
        ram_bytes=cost.ram_bytes,
        instructions=None if cost.instructions is None else int(cost.instructions[ordinary].max()),
        cycles=None if cycles is None else int(cycles[ordinary].max()),
        mean_cycles=round(cycles[answered].mean())
        if cycles is not None and answered.size
        else None,
        busiest_cycles=None if cycles is None else int(cycles.max()),
        vectors=len(vectors),
        mismatches=0,
    )


def _prove_emulated(built: Build, claims: list[Claim]) -> Cost:
    core, main = built.chip.core, claims[0]
    assert core
    image = built.link([claim.function.name for claim in claims])
    steps = len(claims) + 1
    results = []
    for step, claim in enumerate(claims):
        built.progress("Comparing the C with Python", step / steps)
        results.append(Emulator(image, core, claim.function).run(claim.rows))
    _compare(built, claims, results, "in Unicorn")
    built.progress(f"Measuring {main.function.name}", len(claims) / steps)
    cost = measure_built(built, main.function, main.rows)
    _compare(built, [main], [cost.answers], "in Unicorn")
    if built.toolchain.emulator == "qemu":
        _check_room_on_board(built, image.flash_bytes)
        built.progress("Comparing the C with Python in QEMU", None)
        _compare(built, claims, [run.answers for run in run_in_qemu(built, claims)], "in QEMU")
    return cost


def _prove_on_host(built: Build, claims: list[Claim]) -> Cost:
    runs = run_on_host(built, claims)
    _compare(built, claims, [run.answers for run in runs], "on the host")
    return cost_on_host(built, claims[0].function, runs[0])


def _check_room_on_board(built: Build, flash_bytes: int) -> None:
    board = built.chip.board
    if board and flash_bytes > board.memory.flash_bytes:
        raise InputError(
            f"The model takes {flash_bytes:,} bytes of flash, and QEMU's {board.machine} has "
            f"{board.memory.flash_bytes:,}. Leave out --emulator to use Unicorn."
        )


def _compare(built: Build, claims: Sequence[Claim], results: list[Answers], where: str) -> None:
    differences = [claim.differences(got) for claim, got in zip(claims, results, strict=True)]
    # A function that fills y is named before one that only returns a class: its bits say more.
    firsts = [
        (not claim.on_vectors, found.any(axis=1).argmax(), not claim.function.y.count, index)
        for index, (claim, found) in enumerate(zip(claims, differences, strict=True))
        if found.any()
    ]
    if firsts:
        index = min(firsts)[-1]
        first = claims[index].describe(results[index], *np.argwhere(differences[index])[0])
        count = sum(int(found.sum()) for found in differences)
        total = sum(found.size for found in differences)
        tools = f"{built.compiler.title} {shlex.join(built.toolchain.flags)}".strip()
        raise CheckError(
            f"The C differs from Python in {count:,} of {total:,} values ({tools}, {where}). "
            f"The first: {first}. Do not ship this build."
        )
