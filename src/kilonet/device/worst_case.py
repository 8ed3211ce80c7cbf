"""The cost of a model's slowest call, from runs in which every neuron fires.

The runs use the very code that was proven, with other constants in its table.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device import patches
from kilonet.device.build import Build
from kilonet.device.calls import Function, Job
from kilonet.device.image import Patch
from kilonet.device.longest_path import Bound
from kilonet.device.probes import as_integers
from kilonet.device.recordings import recording
from kilonet.device.runners import Run, Runner
from kilonet.errors import CheckError
from kilonet.graph import UNKNOWN, Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.ops.series import Series, roughness_of
from kilonet.graph.stream import as_readings

AVR_ROWS = 8
TONE_SHARE, NOISE_SHARE = 0.8, 0.2  # of every second window: one band leads, and none is empty
MARGIN = 1e-3  # relative: keeps a probe on its side of the guard's limit after rounding to float32
STRENGTHS = 2.0 ** -np.arange(0, 12, 0.5)  # of made-up windows, in half spans
FITTED_SHARE = 0.8  # of the deviation that a channel may have, which leaves room for rounding


def slowest_runs(
    built: Build, runner: Runner, model: Model, function: Function, vectors: Floats
) -> list[Run]:
    """First the whole path, then the refusals that can take longer than it.

    For a stream, the last call answers and the last hop is a whole one.
    """
    image = built.link(function.entries)
    probes = _probes(model)
    rows, passes = _whole_path_rows(model, probes, vectors)
    rows = rows[: AVR_ROWS if built.chip.is_avr and not model.window else 1]
    raised = patches.slowing(model, rows, image, built.chip)
    opening = [] if passes else [patches.guard(model, refuses=False)]

    def run(rows: Floats, changes: list[Patch]) -> Run:
        found = runner.bound(built, Job(function, _calls(model, rows)), changes)
        if found.bound and raised is None:  # some neurons may not have fired
            return replace(found, bound=replace(found.bound, strict=False))
        return found

    runs = [run(rows, (raised or []) + opening)]
    is_refused = runs[0].answers.returned[-1] == UNKNOWN
    if model.ood:  # a strange window has gone all the way too
        is_refused = not np.isfinite(model.network_rows(rows[-1:])).all()
    if is_refused or not all(image.holds(old) for old, _ in opening):
        raise CheckError(
            f"No input of the proof passes the guard of {function.name}, so its time cannot be "
            "measured. Give a log like those that it was trained on, with --data."
        )
    if model.task != "classify":  # a refusal then fills y, or looks for the input to blame
        runs.append(run(_refused_late(model, probes, rows[0]), []))
        if model.window:
            runs.append(run(rows, [patches.guard(model, refuses=True)]))
    return runs


def bound_of(runs: list[Run]) -> Bound | None:
    bounds = [run.bound for run in runs if run.bound]
    if not bounds:
        return None
    return Bound(max(each.cycles for each in bounds), all(each.strict for each in bounds))


def _calls(model: Model, rows: Floats) -> NDArray[Any]:
    if not (window := model.window):
        return as_integers(model, rows) if model.has_int_functions else rows
    samples = recording(window, [rows[0].reshape(window.length, -1)], lead=1)
    samples[0] = np.nan  # the first answer, which shifts nothing, then costs next to no time
    return as_integers(model, samples) if model.has_int_functions else samples


def _probes(model: Model) -> Floats:
    """Rows across the ranges; or noise and tones, from full scale down to silence, and fitted."""
    rng = np.random.default_rng(0)
    floor, ceiling = np.array([channel.accepted for channel in model.sensors]).T
    offsets, spans = np.array([(channel.offset, channel.span) for channel in model.sensors]).T
    shape = (len(STRENGTHS), model.input.size // len(offsets), len(offsets))
    signals = rng.uniform(-1, 1, shape)
    if model.window:
        tones = np.sin(np.arange(shape[1])[:, None] * rng.uniform(0, np.pi, (shape[0], 1, 1)))
        signals[::2] = TONE_SHARE * tones[::2] + NOISE_SHARE * signals[::2]
        fitted = signals * _fitting_strengths(model, signals * spans / 2)[:, None]
        signals = np.concatenate([signals * STRENGTHS[:, None, None], fitted])
    shrink = MARGIN * (ceiling - floor)
    probes = np.clip(offsets + signals * spans / 2, floor + shrink, ceiling - shrink)
    return probes.astype(np.float32).reshape(len(probes), -1)


def _fitting_strengths(model: Model, moves: Doubles) -> Doubles:
    """(rows, channels): each channel's own, since none may suit both a slow and a lively one."""
    guard, squares = model.window_op, np.ones((len(moves), moves.shape[2]))
    if guard.strongest:
        spreads = guard.spreads(moves.astype(np.float32))
        squares = np.minimum(squares, FITTED_SHARE**2 * np.divide(guard.strongest, spreads))
    if isinstance(guard, Series) and guard.roughness:
        low, high = np.transpose(guard.roughness)
        wanted = low + (high - low) * STRENGTHS[:, None]
        squares = np.minimum(squares, wanted / roughness_of((moves * guard.gains)[..., None]))
    return np.sqrt(squares)


def _whole_path_rows(model: Model, probes: Floats, vectors: Floats) -> tuple[Floats, bool]:
    """And whether they pass the network's guard, which made-up windows may not.

    Probes come first, so that the figures do not depend on a command's data. The portable kernel
    skips an input that equals its offset, so rows with fewer of those come first too.
    """
    rows = np.concatenate([probes, vectors[model.accepts(vectors)][: len(probes)]])
    values, passes = model.network_rows(rows), model.accepts(rows)
    if model.has_int_functions:
        passes &= model.accepts(as_readings(model, as_integers(model, rows)))
    skipped = (values == [np.float32(sensor.offset) for sensor in model.network_inputs]).sum(axis=1)
    order = np.lexsort((skipped, ~np.isfinite(values).all(axis=1), ~passes))
    return rows[order[: max(passes.sum(), 1)]], bool(passes.any())


def _refused_late(model: Model, probes: Floats, ordinary: Floats) -> Floats:
    """One finite row that the guard refuses as late as it can."""
    computed = np.isfinite(model.network_rows(probes)).all(axis=1)
    if len(odd := probes[computed & ~model.accepts(probes)]):
        return odd[:1]
    index = max(index for index, channel in enumerate(model.sensors) if channel.used)
    floor, ceiling = model.sensors[index].accepted
    row = ordinary.copy()
    row[index - len(model.sensors)] = ceiling + max(ceiling - floor, MARGIN * abs(ceiling)) / 2
    return row[None]
