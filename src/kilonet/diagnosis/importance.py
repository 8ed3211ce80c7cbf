"""Which inputs matter: how much worse the model gets when one is shuffled."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from kilonet.diagnosis.case import Case
from kilonet.diagnosis.labels import unshifted_outputs
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.indices import evenly_spread
from kilonet.graph.ops.averages import Averages
from kilonet.graph.ops.features import Features
from kilonet.graph.ops.series import Series
from kilonet.graph.signal.features import PAIRED
from kilonet.learn.losses import log_softmax
from kilonet.learn.network import Batch
from kilonet.results.scores import TestSet

WORK = 2e9  # multiplications, at most
EXACT_WORK = 2e8  # the same in the model's own arithmetic, which is slower
FEWEST_ROWS, MOST_ROWS = 20, 2000  # fewer give only noise, and more add little

Shares = dict[str, float]


def input_importance(case: Case) -> Shares:
    """Each network input's share of the summed rise in loss, on rows that training did not see."""
    if case.model.image:  # where no one pixel matters
        return {}
    return _shuffling(case, {each.name: [at] for at, each in enumerate(case.model.network_inputs)})


def sensor_importance(case: Case, model: Model, rows: TestSet, by_input: Shares) -> Shares:
    """The same for each sensor. All that is computed from one is shuffled together."""
    if model.image:
        return {}
    if len(model.sensors) == 1:
        return _shares(model.inputs, [1])
    if not (model.window or model.has_history):
        return {name: by_input.get(name, 0.0) for name in model.inputs}
    if model.as_float.find(Series):
        return _shuffling_sensors(model.as_float, rows)
    sources = _sources(model)
    read = [sources[each.name] for each in case.model.network_inputs]
    groups = {
        name: [at for at, own in enumerate(read) if sensor in own]
        for sensor, name in enumerate(model.inputs)
    }
    return _shuffling(case, groups)


def imported_importance(model: Model, rows: TestSet) -> Shares:
    """For a model that kilonet did not train. Nothing where even a few rows would take long."""
    work = FEWEST_ROWS * model.cost.operations * len(model.sensors)
    if len(_known(model, rows)) < FEWEST_ROWS or work > EXACT_WORK:
        return {}
    shares = _shuffling_sensors(model.as_float, rows)
    return shares if any(shares.values()) else {}


def sensor_blame(model: Model, rows: TestSet) -> Shares:
    """Each sensor's share of an anomaly model's alarms. Too few are made up by the next scores."""
    scores = np.nan_to_num(rows.values(model)[:, 0], nan=-np.inf)
    alarms = np.argsort(-scores, kind="stable")[: max(int(np.sum(scores > 0)), FEWEST_ROWS)]
    culprits = model.explain(rows.x[_affordable(np.sort(alarms), model.cost.operations)])
    return _shares(model.inputs, np.bincount(culprits[culprits >= 0], minlength=len(model.inputs)))


def _sources(model: Model) -> dict[str, set[int]]:
    """For each feature, the sensors that it is computed from."""
    if model.has_history:
        (averages,) = model.find(Averages)
        pairs = zip(averages.ranges, averages.features, strict=True)
        return {quantity.name: {each.input} for quantity, each in pairs}
    (op,) = model.as_float.find(Features)
    return {
        quantity.name: {each.channel, op.partners[each.channel]}
        if each.kind in PAIRED
        else {each.channel}
        for quantity, each in zip(op.ranges, op.features, strict=True)
    }


def _shuffling(case: Case, groups: Mapping[str, list[int]]) -> Shares:
    rows = int(np.clip(WORK / (case.model.cost.operations * len(groups)), FEWEST_ROWS, MOST_ROWS))
    batch = case.batch((case.unseen or case.train).thinned(rows))
    intact = case.network.loss(batch, case.loss)
    order = np.random.default_rng(0).permutation(len(batch))
    rises = []
    for columns in groups.values():
        x = batch.x.copy()
        x[:, columns] = x[:, columns][order]
        rises.append(
            case.network.loss(Batch(x, batch.targets, batch.importance), case.loss) - intact
        )
    return _shares(list(groups), rises)


def _shuffling_sensors(model: Model, rows: TestSet) -> Shares:
    """Through the whole model: each row or window gets one sensor's readings from another."""
    picked = _affordable(_known(model, rows), model.cost.operations * len(model.sensors))
    if not len(picked):
        return {}
    readings, y = np.asarray(rows.x[picked]), rows.y[picked]

    def losses(x: Floats) -> Doubles:
        outputs = unshifted_outputs(model, x, ())
        if model.classes:
            return np.asarray(-log_softmax(outputs)[np.arange(len(y)), y])
        varies = np.ptp(y, axis=0) > 0
        return np.asarray(np.square((outputs - y)[:, varies] / y.std(axis=0)[varies]).sum(axis=1))

    intact, order = losses(readings), np.random.default_rng(0).permutation(len(y))
    rises = []
    for sensor in range(len(model.sensors)):
        x = readings.copy()
        x[..., sensor] = readings[order, ..., sensor]
        rises.append(np.nansum(losses(x) - intact))  # NaN where the guard refuses
    return _shares(model.inputs, rises)


def _known(model: Model, rows: TestSet) -> Integers:
    """The rows but for those of a class that the model lacks."""
    return np.flatnonzero(rows.y < len(model.classes)) if model.classes else np.arange(len(rows.y))


def _affordable(rows: Integers, operations: int) -> Integers:
    """Some of the rows, evenly spread, if each takes so many operations."""
    most = int(np.clip(EXACT_WORK / operations, FEWEST_ROWS, MOST_ROWS))
    return rows[evenly_spread(len(rows), most)]


def _shares(names: Sequence[str], amounts: ArrayLike) -> Shares:
    parts = np.maximum(amounts, 0)
    return dict(zip(names, (parts / (parts.sum() or 1)).round(4).tolist(), strict=True))
