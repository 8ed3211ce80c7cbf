"""From the runs of a proof to the figures of a report."""

import re
from dataclasses import dataclass, replace

from kilonet.device.build import Build
from kilonet.device.calls import Function
from kilonet.device.chips import Chip
from kilonet.device.interfaces import Interface
from kilonet.device.measure import Footprint
from kilonet.device.runners import Run
from kilonet.graph.arrays import Integers, Mask
from kilonet.results.measurement import AdaptationCost, LayerCost, Measurement

STACK_ALIGNMENT = 8  # a run sees only the stack that is written, and not a frame's padding


@dataclass(frozen=True, eq=False)
class Runs:
    """All that ran on the chip's own runner."""

    proven: list[tuple[Function, Run]]  # each test case, if they ran. The last is the self-test.
    timed: Footprint  # calls of the function that users call
    answered: Mask  # those of them that ran the whole network
    slowest: list[Run]  # of that function too, each with a bound. The first takes the whole path.


def measurement(
    proven: Measurement, built: Build, interface: Interface, function: Function, runs: Runs | None
) -> Measurement:
    """A stand-in has no `runs`. The stream and the arena are as large on every 32-bit chip."""
    found = replace(
        proven,
        stream_bytes=function.state.size if function.state else None,
        arena_bytes=function.arena.size if function.arena else None,
        by_layer=interface.layers if function.parts else (),
    )
    if not runs:
        return found
    found = _with_counts(_with_memory(found, built.chip, function, runs), runs)
    found = replace(found, by_layer=_by_layer(found.by_layer, built, function, runs.timed))
    if (pace := interface.pace) and pace.rate and (cycles := runs.timed.cycles) is not None:
        steady = _worst_hop(cycles[pace.hop :] if len(cycles) >= 2 * pace.hop else cycles, pace.hop)
        found = replace(found, cycles_per_second=round(steady * pace.rate / pace.hop))
    megahertz = built.chip.part and built.chip.part.megahertz
    if not (megahertz and (ticks := found.cycles or found.instructions)):
        return found
    found = replace(found, megahertz=megahertz, microseconds=ticks * 100 // megahertz / 100)
    if not pace:
        return found
    work = max(_worst_hop(ticks_of(run), pace.hop) for run in [runs.timed, *runs.slowest])
    work_microseconds = work / megahertz
    share = work_microseconds * 1e-6 * pace.rate / pace.hop if pace.rate else None
    return replace(found, hop_microseconds=round(work_microseconds, 2), processor_share=share)


def with_adaptation_cost(found: Measurement, cost: AdaptationCost) -> Measurement:
    """A hop has one push that answers. Where the adapted one is slower, it sets the pace."""
    found, work = replace(found, adaptation=cost), found.hop_microseconds
    if not (work and found.megahertz and cost.answering_cycles and found.cycle_bound):
        return found
    slower = work + max(cost.answering_cycles - found.cycle_bound, 0) / found.megahertz
    share = found.processor_share and found.processor_share * slower / work
    return replace(found, hop_microseconds=round(slower, 2), processor_share=share)


def _with_memory(found: Measurement, chip: Chip, function: Function, runs: Runs) -> Measurement:
    def deepest(some: list[Run]) -> int:
        most = max(run.stack_bytes for run in [runs.timed, *some])
        return most + -most % STACK_ALIGNMENT

    if runs.proven:
        *others, (_, self_test) = runs.proven
        with_state = [run for each, run in others if each.state_bytes and _in_stream(each)]
        found = replace(
            found,
            stack_bytes=deepest([run for _, run in others]),
            state_stack_bytes=deepest(with_state) if with_state else None,
            self_test_stack_bytes=self_test.stack_bytes,
        )
    self_test_bytes = function.state_bytes + (found.self_test_stack_bytes or 0)
    return replace(
        found,
        flash_bytes=runs.timed.flash_bytes,
        ram_bytes=runs.timed.ram_bytes,
        self_test_fits=not chip.part or self_test_bytes <= chip.part.ram_bytes,
        soft_float=bool(runs.timed.float_routines),
    )


def _in_stream(function: Function) -> bool:
    """A state of learning is no stream, and the calls that take only that work on the stack."""
    return not (function.state and function.state.init.endswith("_adaptation_init"))


def _with_counts(found: Measurement, runs: Runs) -> Measurement:
    timed, has_answers = runs.timed, runs.answered.any()
    # Where the guard refused every row, the calls seen say nothing of the model's cost.
    seen = [timed] if has_answers else [timed, *runs.slowest[:1]]
    instructions = [int(run.instructions.max()) for run in seen if run.instructions is not None]
    cycles = [int(run.cycles.max()) for run in seen if run.cycles is not None]
    found = replace(
        found, instructions=max(instructions, default=None), cycles=max(cycles, default=None)
    )
    if timed.cycles is not None and has_answers:
        found = replace(found, mean_cycles=round(timed.cycles[runs.answered].mean()))
    if not (bounds := [run.bound for run in runs.slowest if run.bound]):
        return found
    bound = max(each.cycles for each in bounds)
    most = max(bound, *cycles)
    is_strict = most == bound and all(each.strict for each in bounds)
    return replace(found, cycle_bound=most, busiest_cycles=most, bound_is_strict=is_strict)


def _by_layer(
    layers: tuple[LayerCost, ...], built: Build, function: Function, timed: Run
) -> tuple[LayerCost, ...]:
    """All that a layer owns has a name that starts with its function's."""
    sizes = built.link(function.entries).sizes
    counts = timed.parts or [(None, None)] * len(layers)
    found = []
    for layer, part, (instructions, cycles) in zip(layers, function.parts, counts, strict=True):
        is_own = re.compile(rf"{part}(?!\d)").match
        flash = sum(size for symbol, size in sizes.items() if is_own(symbol))
        found.append(replace(layer, flash_bytes=flash, instructions=instructions, cycles=cycles))
    return tuple(found)


def ticks_of(run: Run) -> Integers:
    """At their worst. Where cycles are not modelled, each instruction counts as one."""
    return next(n for n in (run.worst_cycles, run.cycles, run.instructions) if n is not None)


def _worst_hop(pushes: Integers, hop: int) -> int:
    """The last push answers, so whole hops are counted from the end."""
    return int(pushes[len(pushes) % hop :].reshape(-1, hop).sum(axis=1).max())
