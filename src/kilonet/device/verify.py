"""The proof: the compiled C must give the model's bits."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kilonet.device import fit
from kilonet.device.avr import HOW_TO_INSTALL, missing_tools, run_in_simavr
from kilonet.device.build import Build, build
from kilonet.device.calls import Answers
from kilonet.device.chips import Chip
from kilonet.device.claims import Claim, claims_of, witnesses
from kilonet.device.driver import Driven, find_qemu, run_in_qemu, run_on_host
from kilonet.device.emulator import Emulator
from kilonet.device.figures import timed_part, with_figures
from kilonet.device.measure import Cost, cost_of_run, measure_built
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
    only_costs: bool = False,
) -> Measurement:
    """Run every exported function on the vectors, and measure the one that users call.

    With `only_costs` no other function runs, which is enough to compare candidates.
    """
    if not len(vectors):
        raise InputError("There are no rows to run the proof on. Give data with at least one row.")
    emulator = _choose_emulator(chip, toolchain)
    fit.check_weights_fit(model, chip)
    vectors = np.asarray(vectors, np.float32)
    claims = claims_of(model, source.name, vectors, chip)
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
    files = source.files | ({} if only_costs else witnesses(model, source.name))
    try:
        with build(files, chip, toolchain, progress) as built:
            if chip.part:
                fit.check_flash(model, chip, function, built.link(function.entries).flash_bytes)
            timed = timed_part(model, claims[0], vectors, chip)
            cost, self_test_stack = _run_claims(built, [] if only_costs else claims, timed)
            fit.check_ram(model, chip, function, cost.ram_bytes)
            if model.has_int_functions and cost.float_routines:
                raise CheckError(
                    f"{function.name} must use no floating point, but it links "
                    f"{', '.join(cost.float_routines[:3])}. Do not ship this build."
                )
            proven = replace(
                untried,
                compiler=built.compiler.title,
                verified=not only_costs,
                vectors=len(vectors),
                mismatches=0,
                self_test_stack_bytes=self_test_stack,
            )
            return with_figures(proven, built, model, vectors, timed, cost)
    except InputError as error:
        if chip.is_avr and "is too large" in str(error):  # avr-gcc, of an array
            raise fit.too_much_flash(model, chip, "one table needs over 32,767") from error
        raise


def _choose_emulator(chip: Chip, toolchain: Toolchain) -> str:
    if toolchain.emulator is None:
        return chip.emulators[0] if chip.emulators else "none"
    if toolchain.emulator not in chip.emulators:
        runs = f"runs in {' or '.join(chip.emulators)}" if chip.emulators else "needs no emulator"
        raise InputError(f"The chip {chip.name} {runs}. Leave out --emulator.")
    if toolchain.emulator == "qemu":
        find_qemu(chip)
    return toolchain.emulator


def _run_claims(built: Build, claims: list[Claim], timed: Claim) -> tuple[Cost, int | None]:
    """The cost of `timed`, which is some or all of the first claim; and the last one's stack."""
    chip = built.chip
    if not claims:
        return measure_built(built, timed.function, timed.rows), None
    if chip.core:
        return _prove_emulated(built, claims, timed)
    runs = _run_in_simavr(built, claims) if chip.is_avr else run_on_host(built, claims)
    where = "in simavr" if chip.is_avr else "on the host"
    _compare(built, claims, [run.answers for run in runs], where)
    return cost_of_run(built, timed.function, runs[0]), runs[-1].stack_bytes


def _run_in_simavr(built: Build, claims: list[Claim]) -> list[Driven]:
    runs = []
    for step, claim in enumerate(claims):
        built.progress("Comparing the C with Python", step / len(claims))
        runs.append(run_in_simavr(built, claim))
    return runs


def _prove_emulated(built: Build, claims: list[Claim], timed: Claim) -> tuple[Cost, int]:
    core = built.chip.core
    assert core
    image = built.link([name for claim in claims for name in claim.function.entries])
    steps = len(claims) + 1
    results = []
    for step, claim in enumerate(claims):
        built.progress("Comparing the C with Python", step / steps)
        emulator = Emulator(image, core, claim.function)
        results.append(emulator.run(claim.rows))
    _compare(built, claims, results, "in Unicorn")
    built.progress(f"Measuring {timed.function.name}", len(claims) / steps)
    cost = measure_built(built, timed.function, timed.rows)
    _compare(built, [timed], [cost.answers], "in Unicorn")
    if built.toolchain.emulator == "qemu":
        _check_room_on_board(built, image.flash_bytes)
        built.progress("Comparing the C with Python in QEMU", None)
        _compare(built, claims, [run.answers for run in run_in_qemu(built, claims)], "in QEMU")
    return cost, emulator.stack_bytes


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
        (
            not claim.on_vectors,
            not claim.function.state,
            found.any(axis=1).argmax(),
            not claim.function.y.count,
            index,
        )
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
