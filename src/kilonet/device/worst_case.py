"""The cost of a model's slowest call, from runs in which every neuron fires.

The runs use the very code that was proven, with other constants in its table.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device import patches
from kilonet.device.build import Build
from kilonet.device.calls import Function, Job
from kilonet.device.cases import as_integers
from kilonet.device.runners import Run, Runner
from kilonet.errors import CheckError
from kilonet.graph import UNKNOWN, Model
from kilonet.graph.arrays import Floats
from kilonet.graph.stream import as_readings
from kilonet.results.source import Patch, Tables

MARGIN = 1e-3  # relative: keeps a probe on its side of the guard's limit after rounding to float32


@dataclass(frozen=True, eq=False)
class SlowCalls:
    """How to lead an interface's function down its longest paths."""

    probes: Floats  # vectors, of which some should take the whole path
    calls: Callable[[Floats], NDArray[Any]]  # the x of each call for some vectors; the last answers
    most_vectors: int = 1
    guards_features: bool = False  # so that a refusal may come after much of the work


def slowest_runs(
    built: Build,
    runner: Runner,
    model: Model,
    tables: Tables,
    function: Function,
    slow: SlowCalls,
    vectors: Floats,
) -> list[Run]:
    """First the whole path, then the refusals that can take longer than it."""
    image = built.link(function.entries)
    rows, passes = whole_path_rows(model, slow.probes, vectors)
    rows = rows[: slow.most_vectors]
    raised = patches.slowing(model, tables, rows, built.chip)
    is_steered = all(image.holds(patch) for patch in raised if patch.is_needed)
    opening = [] if passes else [patches.guard(model, tables, refuses=False)]

    def run(rows: Floats, changes: list[Patch]) -> Run:
        found = runner.bound(built, Job(function, slow.calls(rows)), changes)
        if found.bound and not is_steered:  # some neurons may not have fired
            return replace(found, bound=replace(found.bound, strict=False))
        return found

    runs = [run(rows, raised + opening)]
    is_refused = runs[0].answers.returned[-1] == UNKNOWN
    if model.ood:  # a strange window has gone all the way too
        is_refused = not np.isfinite(model.network_rows(rows[-1:])).all()
    if is_refused or not all(map(image.holds, opening)):
        raise CheckError(
            f"No input of the proof passes the guard of {function.name}, so its time cannot be "
            "measured. Give a log like those that it was trained on, with --data."
        )
    if model.task != "classify":  # a refusal then fills y, or looks for the input to blame
        runs.append(run(_refused_late(model, slow.probes, rows[0]), []))
        if slow.guards_features:
            runs.append(run(rows, [patches.guard(model, tables, refuses=True)]))
    return runs


def whole_path_rows(model: Model, probes: Floats, vectors: Floats) -> tuple[Floats, bool]:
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
