"""Give a finished model what it needs to learn on the device."""

from dataclasses import replace

import numpy as np

from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.adaptation.anomalies import AnomalyAdaptation
from kilonet.graph.adaptation.kind import Adaptation
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.inputs import Readings
from kilonet.jobs.data import Data
from kilonet.results.record import Training
from kilonet.results.scores import is_healthy
from kilonet.search.adapting_anomalies import prepare_anomalies


def with_adaptation(
    model: Model,
    x: Readings | None = None,
    y: Floats | Integers | None = None,
    earlier: Adaptation | None = None,
    training: Training | None = None,
) -> Model:
    """`x` and `y` are examples like those of training. `earlier` is the other precision's."""
    kinds = [kind for kind in Adaptation.kinds.values() if model.task in kind.tasks]
    if not kinds or model.in_arena:
        raise InputError(
            "--adapt serves models of rows, windows and sound. This one cannot learn on the "
            "device, so leave --adapt out."
        )
    if model.task == "anomaly":
        assert earlier is None or isinstance(earlier, AnomalyAdaptation)
        false_alarms = training.false_alarms if training else None
        return replace(model, adaptation=prepare_anomalies(model, x, earlier, false_alarms))
    return replace(model, adaptation=kinds[0].prepare(model, x, y, earlier))


def examples_in(data: Data | None) -> tuple[Readings | None, Floats | Integers | None]:
    """The rows that have a true answer, or else all. For anomalies, the healthy ones alone."""
    if not data or not (known := data.labelled):
        return data.x if data else None, None
    if data.model.task != "anomaly":
        return known.x, known.y
    healthy = is_healthy(known.y, data.model.dataset.classes, data.model.dataset.normal)
    return known.x if healthy.all() else known.x[np.flatnonzero(healthy)], None
