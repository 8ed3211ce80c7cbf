"""The proof: the compiled C must give the model's bits."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kilonet.device import fit, stand_in
from kilonet.device.adaptation_cost import adaptation_cost, unmeasured_cost
from kilonet.device.build import Build, build
from kilonet.device.calls import Answers
from kilonet.device.cases import TestCase
from kilonet.device.chips import Chip
from kilonet.device.figures import Runs, measurement, ticks_of, with_adaptation_cost
from kilonet.device.interfaces import Interface, interface_of
from kilonet.device.measure import footprint
from kilonet.device.runners import Run, Runner, runners_for
from kilonet.device.worst_case import slowest_runs
from kilonet.errors import CheckError, InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.options import DEFAULT_TOOLCHAIN, Toolchain
from kilonet.progress import Progress, silent
from kilonet.results.measurement import Measurement
from kilonet.results.source import CSource, Tables


def prove(
    model: Model,
    source: CSource,
    vectors: Floats,
    chip: Chip,
    toolchain: Toolchain = DEFAULT_TOOLCHAIN,
    progress: Progress = silent,
    only_costs: bool = False,
    takes_floats: bool = False,
) -> Measurement:
    """Run every exported function on the vectors, and measure the one that users call.

    With `only_costs` no other function runs, which is enough to compare candidates. With
    `takes_floats` too, that function is the float one, even if the model has `_int` functions.
    """
    if not len(vectors):
        raise InputError("There are no rows to run the proof on. Give data with at least one row.")
    runners = runners_for(chip, toolchain.emulator)
    stand_in.check_compiler(chip, toolchain)
    fit.check_weights_fit(model, chip)
    vectors = np.asarray(vectors, np.float32)
    interface = interface_of(model, source.name, source.layers, takes_floats)
    cases = interface.cases(vectors, chip)
    shim = interface.shim(only_costs and not model.adaptation)
    function = cases[0].function
    fit.check_ram(model, chip, function, None)
    if model.adaptation:
        fit.check_learning(model, chip, unmeasured_cost(model, source.name))
    untried = Measurement(
        chip=chip.name,
        precision=model.precision,
        function=function.name,
        compiler=chip.gcc,
        cflags=shlex.join(toolchain.flags),
        emulator=runners[-1].name,
        verified=False,
        adaptation=unmeasured_cost(model, source.name) if model.adaptation else None,
    )
    if remark := runners[-1].lacks(chip, toolchain):
        if toolchain.emulator:
            raise InputError(remark)
        return replace(untried, remark=remark)
    try:
        files = source.files | ({"kilonet-shim.c": shim} if shim else {})
        with build(files, chip, toolchain, progress) as built:
            if chip.part and not chip.stand_in:
                fit.check_flash(model, chip, function, built.link(function.entries).flash_bytes)
            cases = interface.as_built(cases, built, runners[0])
            function, runs = cases[0].function, None
            proven = replace(
                untried,
                compiler=built.compiler.title,
                verified=not only_costs,
                vectors=interface.vectors_proven(cases[0], vectors),
                mismatches=0,
            )
            compared = [] if only_costs else _run_all(built, runners, cases)
            if chip.stand_in:
                fit.check_ram(model, chip, function, None)  # now with the whole arena
                proven = replace(proven, stand_in=chip.stand_in.core, remark=stand_in.remark(chip))
            else:
                assert source.tables
                runs = _time(built, runners[0], interface, source.tables, vectors, cases, compared)
            measured = measurement(proven, built, interface, function, runs)
            if runs and source.tables and interface.learning_shims(chip):
                cost = adaptation_cost(built, runners[0], interface, source.tables, vectors)
                fit.check_learning(model, chip, cost)
                measured = with_adaptation_cost(measured, cost)
    except InputError as error:
        if chip.is_avr and "is too large" in str(error):  # avr-gcc, of an array
            raise fit.too_much_flash(model, chip, "one table needs over 32,767") from error
        raise
    if runs and measured.megahertz:
        fit.check_speed(model, chip, measured, ticks_of(runs.timed)[0] / measured.megahertz)
    return measured


def _time(
    built: Build,
    runner: Runner,
    interface: Interface,
    tables: Tables,
    vectors: Floats,
    cases: list[TestCase],
    compared: list[Run],
) -> Runs:
    """Measure the first case. `compared` has each case's run, if they have run."""
    model, chip, function = interface.model, built.chip, cases[0].function
    timed, slow = interface.timed(cases[0], vectors, chip), interface.slow_calls(chip)
    gives_bound = runner.can_time and not slow
    if not timed or (compared and runner.measures_as_it_runs and not gives_bound):
        timed, run = cases[0], (compared or _run_all(built, [runner], cases[:1]))[0]
    else:
        built.progress(f"Measuring {function.name}", None)
        run = runner.bound(built, timed, ()) if gives_bound else runner.measure(built, timed)
        _compare(built, [timed], [run.answers], runner.where)
    cost, slowest = footprint(built, function, run), [run]
    fit.check_ram(model, chip, function, cost.ram_bytes)
    if interface.in_integers and cost.float_routines:
        raise CheckError(
            f"{function.name} must use no floating point, but it links "
            f"{', '.join(cost.float_routines[:3])}. Do not ship this build."
        )
    if slow and runner.can_time:
        built.progress("Timing the slowest call", None)
        slowest = slowest_runs(built, runner, model, tables, function, slow, vectors)
    proven = [(case.function, each) for case, each in zip(cases, compared, strict=False)]
    return Runs(proven, cost, interface.answered(timed, vectors), slowest)


def _run_all(built: Build, runners: list[Runner], cases: list[TestCase]) -> list[Run]:
    """Every runner must agree. The runs are the first one's."""
    runs = []
    for runner in runners:
        runs.append(runner.run(built, cases))
        _compare(built, cases, [run.answers for run in runs[-1]], runner.where)
    return runs[0]


def _compare(built: Build, cases: Sequence[TestCase], results: list[Answers], where: str) -> None:
    differences = [case.differences(got) for case, got in zip(cases, results, strict=True)]
    # A function that fills y is named before one that only returns a class: its bits say more.
    firsts = [
        (
            not case.on_vectors,
            not case.function.state,
            found.any(axis=1).argmax(),
            not case.function.y.count,
            index,
        )
        for index, (case, found) in enumerate(zip(cases, differences, strict=True))
        if found.any()
    ]
    if firsts:
        index = min(firsts)[-1]
        first = cases[index].describe(results[index], *np.argwhere(differences[index])[0])
        count = sum(int(found.sum()) for found in differences)
        total = sum(found.size for found in differences)
        tools = f"{built.compiler.title} {shlex.join(built.toolchain.flags)}".strip()
        raise CheckError(
            f"The C differs from Python in {count:,} of {total:,} values ({tools}, {where}). "
            f"The first: {first}. Do not ship this build."
        )
