"""The cost of a model's slowest call, from runs in which every neuron fires.

The runs use the very code that was proven, with other constants in its table.
"""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device import patches
from kilonet.device.avr import run_in_simavr
from kilonet.device.build import Build
from kilonet.device.calls import Function, Job
from kilonet.device.image import Patch
from kilonet.device.longest_path import Bound
from kilonet.device.probes import as_integers
from kilonet.device.recordings import recording
from kilonet.device.trace import trace
from kilonet.errors import CheckError
from kilonet.model import UNKNOWN, Model
from kilonet.model.routines import Floats

Counts = NDArray[np.int64]

AVR_ROWS = 8
# simavr shows no path to follow, so an AVR's figure is the most seen and this share more.
AVR_ALLOWANCE = 0.1
STRENGTHS = 2.0 ** -np.arange(0, 12, 0.5)  # of made-up windows, in half spans


@dataclass(frozen=True, eq=False)
class Run:
    """Each call's counts. For a stream, the last call answers and the last hop is a whole one."""

    instructions: Counts | None
    cycles: Counts | None
    bound: Bound | None
    last_answer: int


def slowest_runs(built: Build, model: Model, function: Function, vectors: Floats) -> list[Run]:
    """First the whole path, then the refusals that can take longer than it."""
    image = built.link(function.entries)
    probes = _probes(model)
    rows, passes = _whole_path_rows(model, probes, vectors)
    rows = rows[: AVR_ROWS if built.chip.is_avr and not model.front else 1]
    if model.integer:
        raised: list[Patch] | None = patches.saturating(model) if built.chip.is_avr else []
    else:
        raised = patches.firing(model, rows, image)
    opening = [] if passes else [patches.guard(model, refuses=False)]

    def run(rows: Floats, changes: list[Patch]) -> Run:
        return _run(built, Job(function, _calls(model, rows)), changes, raised is not None)

    runs = [run(rows, (raised or []) + opening)]
    if runs[0].last_answer == UNKNOWN or not all(image.holds(old) for old, _ in opening):
        raise CheckError(
            f"No input of the proof passes the guard of {function.name}, so its time cannot be "
            "measured. Give a log like those that it was trained on, with --data."
        )
    if model.task != "classify":  # a refusal then fills y, or looks for the input to blame
        runs.append(run(_refused_late(model, probes, rows[0]), []))
        if model.front:
            runs.append(run(rows, [patches.guard(model, refuses=True)]))
    return runs


def bound_of(runs: list[Run]) -> Bound | None:
    bounds = [run.bound for run in runs if run.bound]
    if not bounds:
        return None
    return Bound(max(each.cycles for each in bounds), all(each.strict for each in bounds))


def _run(built: Build, job: Job, changes: list[Patch], all_fire: bool) -> Run:
    if built.chip.core is None:
        run = run_in_simavr(built, job, changes)
        assert run.cycles is not None
        estimate = Bound(ceil(run.cycles.max() * (1 + AVR_ALLOWANCE)), strict=False)
        return Run(None, run.cycles, estimate, run.answers.returned[-1])
    image = built.link(job.function.entries).patched(changes)
    traced = trace(image, built.chip.core, job.function, job.rows, bounded=True)
    bound = traced.bound and Bound(traced.bound.cycles, traced.bound.strict and all_fire)
    return Run(traced.instructions, traced.cycles, bound, traced.answers.returned[-1])


def _calls(model: Model, rows: Floats) -> NDArray[Any]:
    if not (front := model.front):
        return as_integers(model, rows) if model.has_int_functions else rows
    samples = recording(front, [rows[0].reshape(front.length, -1)], lead=1)
    samples[0] = np.nan  # the first answer, which shifts nothing, then costs next to no time
    return samples


def _probes(model: Model) -> Floats:
    """Rows across the ranges; or noise and tones, from full scale down to silence."""
    rng = np.random.default_rng(0)
    floor, ceiling = np.array([channel.accepted for channel in model.channels]).T
    offsets, spans = np.array([(channel.offset, channel.span) for channel in model.channels]).T
    shape = (len(STRENGTHS), model.window or 1, len(offsets))
    swings = rng.uniform(-1, 1, shape)
    if model.front:
        tones = np.sin(np.arange(shape[1])[:, None] * rng.uniform(0, np.pi, (shape[0], 1, 1)))
        swings[::2] = 0.8 * tones[::2] + 0.2 * swings[::2]
        swings *= STRENGTHS[:, None, None]
    shrink = 1e-3 * (ceiling - floor)
    probes = np.clip(offsets + swings * spans / 2, floor + shrink, ceiling - shrink)
    return probes.astype(np.float32).reshape(len(probes), -1)


def _whole_path_rows(model: Model, probes: Floats, vectors: Floats) -> tuple[Floats, bool]:
    """And whether they pass the network's guard, which made-up windows may not.

    Probes come first, so that the figures do not depend on a command's data. The portable kernel
    skips an input that equals its offset, so rows with fewer of those come first too.
    """
    rows = np.concatenate([probes, vectors[model.accepts(vectors)][: len(probes)]])
    values, passes = model.network_rows(rows)[:, model.positions], model.accepts(rows)
    if model.has_int_functions:
        passes &= model.accepts(as_integers(model, rows) / np.array(model.input_scales))
    skipped = (values == [np.float32(sensor.offset) for sensor in model.network_inputs]).sum(axis=1)
    order = np.lexsort((skipped, ~np.isfinite(values).all(axis=1), ~passes))
    return rows[order[: max(passes.sum(), 1)]], bool(passes.any())


def _refused_late(model: Model, probes: Floats, ordinary: Floats) -> Floats:
    """One finite row that the guard refuses as late as it can."""
    computed = np.isfinite(model.network_rows(probes)).all(axis=1)
    if len(odd := probes[computed & ~model.accepts(probes)]):
        return odd[:1]
    index = max(index for index, channel in enumerate(model.channels) if channel.used)
    floor, ceiling = model.channels[index].accepted
    row = ordinary.copy()
    row[index - len(model.channels)] = ceiling + max(ceiling - floor, 1e-3 * abs(ceiling)) / 2
    return row[None]
