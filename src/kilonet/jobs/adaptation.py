"""Give a finished model what it needs to learn on the device."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.adaptation.anomalies import AnomalyAdaptation
from kilonet.graph.adaptation.kind import Adaptation
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.inputs import Readings
from kilonet.graph.integer import INT16_ENDS
from kilonet.jobs.data import Data, Log
from kilonet.results.event_runs import LabelledRun
from kilonet.results.record import Training
from kilonet.results.scores import is_healthy
from kilonet.search.adapting_anomalies import prepare_anomalies

ENOUGH_ROOM = 16  # times training's range: one fan's speeds can differ by that much


def with_adaptation(
    model: Model,
    x: Readings | None = None,
    y: Floats | Integers | None = None,
    earlier: Adaptation | None = None,
    training: Training | None = None,
) -> Model:
    """`x` and `y` are examples like those of training. `earlier` is the other precision's."""
    kinds = [kind for kind in Adaptation.kinds.values() if model.task in kind.tasks]
    if model.in_arena and not (model.image and model.classes):
        raise InputError(
            "Of the networks of tensors, --adapt serves those that kilonet trained to classify "
            "images. This one cannot learn on the device, so leave --adapt out."
        )
    if model.task == "anomaly":
        assert earlier is None or isinstance(earlier, AnomalyAdaptation)
        false_alarms = training.false_alarms if training else None
        return replace(model, adaptation=prepare_anomalies(model, x, earlier, false_alarms))
    return replace(model, adaptation=kinds[0].prepare(model, x, y, earlier))


def little_room(model: Model) -> list[str]:
    """A warning, if 16-bit samples cannot hold a site that shakes much more than training's."""
    if not (
        model.adaptation and model.task == "anomaly" and model.window and model.has_int_functions
    ):
        return []
    room, name = min(
        (
            (2 * (INT16_ENDS[1] / scale - abs(each.middle)) / each.span, each.name)
            for each, scale in zip(model.sensors, model.input_scales, strict=True)
            if each.guarded and not each.limit
        ),
        default=(ENOUGH_ROOM, ""),
    )
    if room >= ENOUGH_ROOM:
        return []
    return [
        f"Its 16-bit samples hold only {room:.1f} times training's range of {name!r}. A site with "
        "stronger readings can learn nothing. For such a site, use --precision float32, or train "
        "with --adapt into a new folder."
    ]


def examples_in(data: Data | None) -> tuple[Readings | None, Floats | Integers | None]:
    """The rows that have a true answer, or else all. For anomalies, the healthy ones alone."""
    if data and data.model.task == "detect":
        test = data.stream_test(data.model, data.table.files) if isinstance(data, Log) else None
        return events_in(data.model, test.runs) if test else (None, None)
    if not data or not (known := data.labelled):
        return data.x if data else None, None
    if data.model.task != "anomaly":
        return known.x, known.y
    healthy = is_healthy(known.y, data.model.dataset.classes, data.model.dataset.normal)
    return known.x if healthy.all() else known.x[np.flatnonzero(healthy)], None


def events_in(model: Model, runs: Iterable[LabelledRun]) -> tuple[Any, Integers]:
    """A recording of each labelled event, which ends a step after it would fire, and its class."""
    hop, found = model.input.shape[0], []
    before, after = model.graph.memory * hop, model.detection.delay(hop) + hop
    for run in runs:
        for middle, label in zip(run.middles.tolist(), run.classes.tolist(), strict=True):
            start = max(middle - before, 0)
            found.append((run.x[start - start % hop : middle + after], label))
    return [each for each, _ in found], np.array([label for _, label in found], np.int64)
