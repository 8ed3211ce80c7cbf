"""The proof: the compiled C must give the model's bits."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kilonet.device import fit, stand_in, tensor_proof
from kilonet.device.build import Build, build
from kilonet.device.calls import Answers, Function
from kilonet.device.cases import TestCase, cases_of, witnesses
from kilonet.device.chips import Chip
from kilonet.device.figures import timed_part, with_figures
from kilonet.device.measure import Footprint, footprint
from kilonet.device.runners import Run, Runner, runners_for
from kilonet.errors import CheckError, InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.options import DEFAULT_TOOLCHAIN, Toolchain
from kilonet.progress import Progress, silent
from kilonet.results.measurement import Measurement
from kilonet.results.source import CSource

STACK_ALIGNMENT = 8  # a run sees only the stack that is written, and not a frame's padding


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
    runners = runners_for(chip, toolchain.emulator)
    stand_in.check_compiler(chip, toolchain)
    fit.check_weights_fit(model, chip)
    vectors = np.asarray(vectors, np.float32)
    if model.in_arena:
        function, beside = (
            tensor_proof.invoke_function(model, source),
            tensor_proof.shim(source.name),
        )
    else:
        cases = cases_of(model, source.name, vectors, chip)
        function, beside = cases[0].function, {} if only_costs else witnesses(model, source.name)
    fit.check_ram(model, chip, function, None)
    untried = Measurement(
        chip=chip.name,
        precision=model.precision,
        function=function.name,
        compiler=chip.gcc,
        cflags=shlex.join(toolchain.flags),
        emulator=runners[-1].name,
        verified=False,
    )
    if remark := runners[-1].lacks(chip, toolchain):
        if toolchain.emulator:
            raise InputError(remark)
        return replace(untried, remark=remark)
    try:
        with build(source.files | beside, chip, toolchain, progress) as built:
            if chip.part and not chip.stand_in:
                fit.check_flash(model, chip, function, built.link(function.entries).flash_bytes)
            proven = replace(
                untried,
                compiler=built.compiler.title,
                verified=not only_costs,
                vectors=len(vectors),
                mismatches=0,
            )
            if model.in_arena:
                return _prove_tensors(proven, built, runners, model, source, vectors, function)
            if chip.stand_in:
                _run_all(built, runners, cases)
                return stand_in.without_costs(proven, chip, source, function)
            timed = timed_part(model, cases[0], vectors, chip)
            cost, runs = _run_cases(built, runners, [] if only_costs else cases, timed)
            _check_cost(model, built, function, cost, in_integers=model.has_int_functions)
            proven = _with_stack(proven, cost, cases, runs) if runs else proven
            return with_figures(proven, built, runners[0], model, vectors, timed, cost)
    except InputError as error:
        if chip.is_avr and "is too large" in str(error):  # avr-gcc, of an array
            raise fit.too_much_flash(model, chip, "one table needs over 32,767") from error
        raise


def _prove_tensors(
    proven: Measurement,
    built: Build,
    runners: list[Runner],
    model: Model,
    source: CSource,
    vectors: Floats,
    function: Function,
) -> Measurement:
    own = runners[0]
    function = tensor_proof.as_built(function, built, own, source.name)
    cases = tensor_proof.tensor_cases(model, source.name, function, vectors, built)
    runs = _run_all(built, runners, cases)
    proven = replace(proven, vectors=len(cases[0].rows))
    if built.chip.stand_in:
        fit.check_ram(model, built.chip, function, None)  # now with the whole arena
        return stand_in.without_costs(proven, built.chip, source, function)
    measured = runs[0]
    if own.can_time and (timed := tensor_proof.timed_calls(model, cases[0], built)):
        built.progress(f"Measuring {function.name}", None)
        measured = own.bound(built, timed, ())
        _compare(built, [timed], [measured.answers], own.where)
    cost = footprint(built, function, measured)
    in_integers = all(spec.dtype != "float32" for spec in model.specs.values())
    _check_cost(model, built, function, cost, in_integers)
    proven = _with_stack(proven, cost, cases, runs)
    return tensor_proof.with_tensor_figures(proven, built, source, function, cost)


def _with_stack(
    proven: Measurement, cost: Footprint, cases: list[TestCase], runs: list[Run]
) -> Measurement:
    """The first test case is the one that `cost` measures, and the last is the self-test."""

    def deepest(some: list[Run]) -> int:
        most = max(run.stack_bytes for run in [cost, *some])
        return most + -most % STACK_ALIGNMENT

    pairs = zip(cases[:-1], runs, strict=False)
    with_state = [run for case, run in pairs if case.function.state or case.function.arena]
    return replace(
        proven,
        stack_bytes=deepest(runs[:-1]),
        state_stack_bytes=deepest(with_state) if with_state else None,
        self_test_stack_bytes=runs[-1].stack_bytes,
    )


def _check_cost(
    model: Model, built: Build, function: Function, cost: Footprint, in_integers: bool
) -> None:
    fit.check_ram(model, built.chip, function, cost.ram_bytes)
    if in_integers and cost.float_routines:
        raise CheckError(
            f"{function.name} must use no floating point, but it links "
            f"{', '.join(cost.float_routines[:3])}. Do not ship this build."
        )


def _run_all(built: Build, runners: list[Runner], cases: list[TestCase]) -> list[Run]:
    """Every runner must agree. The runs are the first one's."""
    runs = []
    for runner in runners:
        runs.append(runner.run(built, cases))
        _compare(built, cases, [run.answers for run in runs[-1]], runner.where)
    return runs[0]


def _run_cases(
    built: Build, runners: list[Runner], cases: list[TestCase], timed: TestCase
) -> tuple[Footprint, list[Run]]:
    """The cost of `timed`, which is some or all of the first case; and each case's run."""
    own, runs = runners[0], _run_all(built, runners, cases) if cases else []
    if runs and own.measures_as_it_runs:
        measured = runs[0]
    else:
        built.progress(f"Measuring {timed.function.name}", None)
        measured = own.measure(built, timed)
        _compare(built, [timed], [measured.answers], own.where)
    return footprint(built, timed.function, measured), runs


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
