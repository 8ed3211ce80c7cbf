"""From the counts of single calls to the figures of a report."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kilonet.device import fit
from kilonet.device.build import Build
from kilonet.device.cases import TestCase
from kilonet.device.chips import Chip
from kilonet.device.measure import Footprint
from kilonet.device.recordings import LEAD_HOPS, answer_rows, windows_in
from kilonet.device.runners import Run, Runner
from kilonet.device.worst_case import bound_of, slowest_runs
from kilonet.graph import Model
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.stream import as_readings
from kilonet.results.measurement import Measurement

# Software floating point branches so often that timing it is slow. These cap the work x calls.
SOFT_FLOAT_WORK, FEWEST_TIMED = 50_000, 8


def timed_part(model: Model, case: TestCase, vectors: Floats, chip: Chip) -> TestCase:
    """The rows of the test case that are worth the time that timing takes."""
    total = len(case.rows)
    if chip.core is None or chip.has_fpu or (model.has_int_functions and not model.window):
        return case
    if window := model.window:
        hops = max(LEAD_HOPS, SOFT_FLOAT_WORK // model.cost.operations)
        return case.only(np.arange(min(total, window.length + hops * window.hop)))
    count = min(total, max(FEWEST_TIMED, SOFT_FLOAT_WORK // model.cost.operations))
    if model.has_history:
        return case.only(np.arange(count))
    return case.only(np.union1d(np.arange(count) * total // count, model.accepts(vectors).argmax()))


def with_figures(
    proven: Measurement,
    built: Build,
    runner: Runner,
    model: Model,
    vectors: Floats,
    timed: TestCase,
    cost: Footprint,
) -> Measurement:
    """`cost` is that of `timed`. Raises if the model cannot keep up with its samples."""
    chip, stream = built.chip, timed.function.state_bytes
    beside_stream = stream + (proven.self_test_stack_bytes or 0)
    found = replace(
        proven,
        flash_bytes=cost.flash_bytes,
        ram_bytes=cost.ram_bytes,
        stream_bytes=stream or None,
        self_test_fits=not chip.part or beside_stream <= chip.part.ram_bytes,
        soft_float=bool(cost.float_routines),
    )
    if not runner.can_time:
        return found
    built.progress("Timing the slowest call", None)
    slowest = slowest_runs(built, runner, model, timed.function, vectors)
    answered = _answered(model, timed, vectors)
    # Where the guard refused every row, the calls seen say nothing of the model's cost.
    seen: list[Run] = [cost] if answered.any() else [cost, slowest[0]]
    instructions = [int(each.instructions.max()) for each in seen if each.instructions is not None]
    cycles = [int(each.cycles.max()) for each in seen if each.cycles is not None]
    found = replace(
        found, instructions=max(instructions, default=None), cycles=max(cycles, default=None)
    )
    if cost.cycles is not None and (bound := bound_of(slowest)):
        most = max(bound.cycles, *cycles)
        found = replace(
            found,
            mean_cycles=round(cost.cycles[answered].mean()) if answered.any() else None,
            cycle_bound=most,
            busiest_cycles=most,
            bound_is_strict=bound.strict and most == bound.cycles,
        )
    if not (chip.part and (megahertz := chip.part.megahertz)):
        return found
    ticks = max(cycles or instructions)
    found = replace(found, megahertz=megahertz, microseconds=ticks * 100 // megahertz / 100)
    if window := model.window:
        hops = (_worst_hop(_ticks(each), window.hop) for each in [*seen, *slowest])
        work = max(hops) / megahertz
        share = work * 1e-6 * window.rate / window.hop if window.rate else None
        found = replace(found, hop_microseconds=round(work, 2), processor_share=share)
        fit.check_speed(model, chip, found, _ticks(cost)[0] / megahertz)
    return found


def _answered(model: Model, timed: TestCase, vectors: Floats) -> NDArray[np.bool_]:
    """Which calls ran the whole network."""
    if window := model.window:
        samples = as_readings(model, timed.rows) if model.has_int_functions else timed.rows
        answered = np.zeros(len(timed.rows), bool)
        answered[answer_rows(window, len(answered))] = model.accepts(windows_in(window, samples))
        return answered
    if model.has_int_functions:  # the vectors, and then probes at the guard's edge
        return np.isin(np.arange(len(timed.rows)), np.flatnonzero(model.accepts(vectors)))
    return model.accepts(timed.rows)


def _ticks(run: Run) -> Integers:
    """At their worst. Where cycles are not modelled, each instruction counts as one."""
    return next(n for n in (run.worst_cycles, run.cycles, run.instructions) if n is not None)


def _worst_hop(pushes: Integers, hop: int) -> int:
    """The last push answers, so whole hops are counted from the end."""
    return int(pushes[len(pushes) % hop :].reshape(-1, hop).sum(axis=1).max())
