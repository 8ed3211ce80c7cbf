"""The proof: the compiled C must give the model's bits."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kilonet.device import fit
from kilonet.device.avr import HOW_TO_INSTALL, missing_tools, run_in_simavr
from kilonet.device.build import Build, build
from kilonet.device.calls import Answers
from kilonet.device.chips import Chip
from kilonet.device.claims import Claim, claims_of
from kilonet.device.driver import Driven, find_qemu, run_in_qemu, run_on_host
from kilonet.device.emulator import Emulator
from kilonet.device.measure import Cost, cost_of_run, measure_built
from kilonet.device.probes import busiest_rows, work_of
from kilonet.device.toolchain import DEFAULT_TOOLCHAIN, Toolchain
from kilonet.errors import CheckError, InputError
from kilonet.model import Model
from kilonet.model.measurement import Measurement
from kilonet.model.routines import Floats
from kilonet.model.source import CSource
from kilonet.progress import Progress, silent

Mask = NDArray[np.bool_]

# Software floating point branches so often that timing it is slow. This caps weights x rows.
SOFT_FLOAT_WORK, FEWEST_TIMED = 50_000, 8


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
    emulator = _choose_emulator(chip, toolchain)
    fit.check_weights_fit(model, chip)
    busiest = busiest_rows(model)
    claims = claims_of(model, source.name, np.asarray(vectors, np.float32), busiest)
    function = claims[0].function
    fit.check_ram(model, chip, function, None)
    untried = Measurement(
        chip=chip.name,
        precision=model.precision,
        function=function.name,
        compiler=chip.gcc,
        cflags=shlex.join(toolchain.flags),
        emulator=emulator,
        verified=False,
    )
    if chip.is_avr and (missing := missing_tools(chip, toolchain)):
        remark = f"Cannot find {' or '.join(missing)}. {HOW_TO_INSTALL}"
        if toolchain.emulator:
            raise InputError(remark)
        return replace(untried, remark=remark)
    try:
        with build(source.files, chip, toolchain, progress) as built:
            if chip.part:
                fit.check_flash(model, chip, function, built.link([function.name]).flash_bytes)
            cost, timed = _run_claims(built, model, claims, len(busiest))
    except InputError as error:
        if chip.is_avr and "is too large" in str(error):  # avr-gcc, of an array
            raise fit.too_much_flash(model, chip, "one table needs over 32,767") from error
        raise
    fit.check_ram(model, chip, function, cost.ram_bytes)
    if model.has_int_functions and cost.float_routines:
        raise CheckError(
            f"{function.name} must use no floating point, but it links "
            f"{', '.join(cost.float_routines[:3])}. Do not ship this build."
        )
    proven = replace(
        untried, compiler=built.compiler.title, verified=True, vectors=len(vectors), mismatches=0
    )
    ordinary = timed < len(claims[0].rows) - len(busiest)
    answered = np.isin(timed, np.flatnonzero(model.accepts(vectors)))
    return _with_figures(proven, chip, cost, ordinary, answered)


def _choose_emulator(chip: Chip, toolchain: Toolchain) -> str:
    if toolchain.emulator is None:
        return chip.emulators[0] if chip.emulators else "none"
    if toolchain.emulator not in chip.emulators:
        runs = f"runs in {' or '.join(chip.emulators)}" if chip.emulators else "needs no emulator"
        raise InputError(f"The chip {chip.name} {runs}. Leave out --emulator.")
    if toolchain.emulator == "qemu":
        find_qemu(chip)
    return toolchain.emulator


def _with_figures(
    proven: Measurement, chip: Chip, cost: Cost, ordinary: Mask, answered: Mask
) -> Measurement:
    found = replace(proven, flash_bytes=cost.flash_bytes, ram_bytes=cost.ram_bytes)
    if cost.instructions is not None:
        found = replace(found, instructions=int(cost.instructions[ordinary].max()))
    if cost.cycles is not None:
        found = replace(
            found,
            cycles=int(cost.cycles[ordinary].max()),
            mean_cycles=round(cost.cycles[answered].mean()) if answered.any() else None,
            busiest_cycles=int(cost.cycles.max()),
        )
    # No part whose cycles are not modelled runs more than one instruction in a cycle.
    ticks = found.cycles or found.instructions
    if ticks and chip.part and (megahertz := chip.part.megahertz):
        found = replace(found, megahertz=megahertz, microseconds=ticks * 100 // megahertz / 100)
    return found


def _run_claims(
    built: Build, model: Model, claims: list[Claim], busiest: int
) -> tuple[Cost, NDArray[np.int64]]:
    """The cost of the first claim's function, and the numbers of the rows that it was timed on."""
    main, chip = claims[0], built.chip
    timed = np.arange(len(main.rows))
    if chip.core is None:
        runs = _run_in_simavr(built, claims) if chip.is_avr else run_on_host(built, claims)
        where = "in simavr" if chip.is_avr else "on the host"
        _compare(built, claims, [run.answers for run in runs], where)
        return cost_of_run(built, main.function, runs[0]), timed
    if not (chip.has_fpu or model.has_int_functions):
        ordinary = len(timed) - busiest
        count = min(ordinary, max(FEWEST_TIMED, SOFT_FLOAT_WORK // work_of(model)))
        timed = np.concatenate([np.arange(count) * ordinary // count, timed[ordinary:]])
    return _prove_emulated(built, claims, main.only(timed)), timed


def _run_in_simavr(built: Build, claims: list[Claim]) -> list[Driven]:
    runs = []
    for step, claim in enumerate(claims):
        built.progress("Comparing the C with Python", step / len(claims))
        runs.append(run_in_simavr(built, claim))
    return runs


def _prove_emulated(built: Build, claims: list[Claim], timed: Claim) -> Cost:
    core = built.chip.core
    assert core
    image = built.link([claim.function.name for claim in claims])
    steps = len(claims) + 1
    results = []
    for step, claim in enumerate(claims):
        built.progress("Comparing the C with Python", step / steps)
        results.append(Emulator(image, core, claim.function).run(claim.rows))
    _compare(built, claims, results, "in Unicorn")
    built.progress(f"Measuring {timed.function.name}", len(claims) / steps)
    cost = measure_built(built, timed.function, timed.rows)
    _compare(built, [timed], [cost.answers], "in Unicorn")
    if built.toolchain.emulator == "qemu":
        _check_room_on_board(built, image.flash_bytes)
        built.progress("Comparing the C with Python in QEMU", None)
        _compare(built, claims, [run.answers for run in run_in_qemu(built, claims)], "in QEMU")
    return cost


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
