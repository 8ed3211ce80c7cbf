"""The test cases and the figures of a tensor model, whose functions work in the caller's arena."""

import re
from dataclasses import replace

import numpy as np

from kilonet.device.build import TEMPLATES, Build
from kilonet.device.calls import Answers, Arena, Array, Function, Job
from kilonet.device.cases import TestCase, label_case, no_values, row_case
from kilonet.device.measure import Footprint
from kilonet.device.probes import odd_rows
from kilonet.device.runners import Runner
from kilonet.errors import CheckError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.ops.conv import Conv
from kilonet.results.measurement import LayerCost, Measurement
from kilonet.results.source import CSource

# Several times what soft float at -O0 needs.
INSTRUCTIONS_PER_OPERATION, INSTRUCTIONS_PER_VALUE = 1_000, 20_000
TIMED_WORK, MOST_TIMED = 2_000_000, 24  # multiplications in all, and calls
SOFT_FLOAT_SLOWNESS = 50
LONGEST_TIMED = 40_000_000  # multiplications of one call, or it is not timed at all


def shim(name: str) -> dict[str, str]:
    return {"kilonet-shim.c": TEMPLATES.get_template("arena_shim.c.j2").render(name=name)}


def invoke_function(model: Model, source: CSource) -> Function:
    """Its arena is only the least that it can be, until `as_built` has asked the C."""
    x, y = (
        Array(np.dtype(spec.dtype).type, spec.size)
        for spec in (model.input.specs[0], model.output_spec)
    )
    limit = INSTRUCTIONS_PER_OPERATION * model.cost.operations
    limit += INSTRUCTIONS_PER_VALUE * sum(spec.size for spec in model.specs.values())
    arena = Arena(max(layer.memory_bytes for layer in source.layers), f"{source.name}_input")
    layers = tuple(f"{source.name}_layer{number + 1}" for number in range(len(model.ops)))
    return Function(
        f"{source.name}_invoke", x, y, instruction_limit=limit, arena=arena, parts=layers
    )


def as_built(function: Function, built: Build, runner: Runner, name: str) -> Function:
    asking = Function(
        f"{name}_arena_layout", y=Array(np.int32, 3), instruction_limit=function.instruction_limit
    )
    size, x_at, y_at = runner.run(built, [Job(asking, no_values(1))])[0].answers.y[0].tolist()
    if not (0 <= x_at <= size - function.x.size and 0 <= y_at <= size - function.y.size):
        raise CheckError(f"The input or the output of {function.name} lies outside its arena.")
    assert function.arena
    return replace(function, arena=replace(function.arena, size=size, x_at=x_at, y_at=y_at))


def tensor_cases(
    model: Model, name: str, invoke: Function, vectors: Floats, built: Build
) -> list[TestCase]:
    """Users call the first; the last is the self-test, which checks every layer's output."""
    assert invoke.arena
    if _work(model, built) > LONGEST_TIMED:
        vectors = vectors[:1]
    x = model.input.encoded(vectors)[0]
    y = model.invoke(x).reshape(len(x), -1)
    is_finite = np.isfinite(y).all(axis=1)  # chips differ in the bits of a NaN
    if not is_finite.any():
        raise CheckError("The network's sums overflow float32 on every input. Check its weights.")
    x, y = x[is_finite], y[is_finite]
    cases = [TestCase(invoke, x, Answers(np.zeros(len(x), np.int32), y))]
    like = Function("", instruction_limit=2 * invoke.instruction_limit)
    if model.has_float_functions:
        rows = np.concatenate([vectors[is_finite], odd_rows(model, len(vectors))])
        roomy = replace(like, stack_limit=like.stack_limit + invoke.arena.size + 4 * model.outputs)
        suffixes = ["forward", "classify"] if model.classes else ["forward"]
        cases += [row_case(model, name, suffix, rows, roomy) for suffix in suffixes]
    if model.classes:
        cases.append(label_case(model, name))
    self_test = replace(like, name=f"{name}_self_test", arena=Arena(invoke.arena.size))
    return [*cases, TestCase(self_test, no_values(1), Answers(np.zeros(1, np.int32), no_values(1)))]


def timed_calls(model: Model, case: TestCase, built: Build) -> TestCase | None:
    if (work := _work(model, built)) > LONGEST_TIMED:
        return None
    count = int(np.clip(TIMED_WORK // work, 1 if work > model.cost.operations else 2, MOST_TIMED))
    return case.only(np.arange(min(count, len(case.rows))))


def _work(model: Model, built: Build) -> int:
    """About how many multiplications a call is worth to the emulator."""
    floats = sum(n.op.cost(model.specs[n.input]).operations for n in model.graph.nodes_of(Conv))
    return max(model.cost.operations, 1 if built.chip.has_fpu else SOFT_FLOAT_SLOWNESS * floats, 1)


def with_tensor_figures(
    proven: Measurement, built: Build, source: CSource, function: Function, cost: Footprint
) -> Measurement:
    assert function.arena
    instructions, cycles = (
        None if n is None else int(n.max()) for n in (cost.instructions, cost.cycles)
    )
    bound = max(cost.bound.cycles, cycles or 0) if cost.bound else None
    megahertz, ticks = (
        built.chip.part.megahertz if built.chip.part else None,
        cycles or instructions,
    )
    beside_arena = function.arena.size + (proven.self_test_stack_bytes or 0)
    return replace(
        proven,
        flash_bytes=cost.flash_bytes,
        ram_bytes=cost.ram_bytes,
        arena_bytes=function.arena.size,
        by_layer=_by_layer(built, source, function, cost),
        self_test_fits=not built.chip.part or beside_arena <= built.chip.part.ram_bytes,
        soft_float=bool(cost.float_routines),
        instructions=instructions,
        cycles=cycles,
        mean_cycles=None if cost.cycles is None else round(cost.cycles.mean()),
        cycle_bound=bound,
        busiest_cycles=bound,
        bound_is_strict=bool(cost.bound and cost.bound.strict and bound == cost.bound.cycles),
        megahertz=megahertz if ticks else None,
        microseconds=ticks * 100 // megahertz / 100 if megahertz and ticks else None,
    )


def _by_layer(
    built: Build, source: CSource, function: Function, cost: Footprint
) -> tuple[LayerCost, ...]:
    """All that a layer owns has a name that starts with its function's."""
    flash = dict.fromkeys(function.parts, 0)
    for symbol, size in built.link(function.entries).sizes.items():
        if (found := re.match(rf"{source.name}_layer\d+", symbol)) and found[0] in flash:
            flash[found[0]] += size
    counts = cost.parts or [(None, None)] * len(flash)
    return tuple(
        replace(layer, flash_bytes=size, instructions=instructions, cycles=cycles)
        for layer, size, (instructions, cycles) in zip(
            source.layers, flash.values(), counts, strict=True
        )
    )
