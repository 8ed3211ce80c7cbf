"""Give a network that was trained elsewhere the ranges that training would have given it."""

from dataclasses import replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.outliers import known_broken, screen
from kilonet.data.examples.ranges import measure_sensors
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.compose import with_sensors
from kilonet.graph.heads import winners
from kilonet.options import Limits
from kilonet.search.precision import FEWEST_ROWS
from kilonet.search.trees.margins import tree_sensors


def with_ranges(model: Model, rows: Floats, limits: Limits | None = None) -> Model:
    """The same network, guarded as if it had been trained on these rows.

    One whose C takes tensors has no guard. It gets a range for each input, which places its probes.
    """
    x, stated = rows[np.isfinite(rows).all(axis=1)], limits or {}
    is_guarded = model.has_float_functions
    x, limits = _screened(model, x, stated) if is_guarded and len(x) else (x, stated)
    if len(x) < FEWEST_ROWS:
        raise InputError(
            f"The data gives the inputs' ranges, and only {len(x)} of its rows are usable. "
            "Give rows like those that the network was trained on."
        )
    names, units = model.inputs, [sensor.unit for sensor in model.sensors]
    if is_guarded:
        measured = measure_sensors(x, names, units, limits, guarding="rows")
    else:
        measured = tuple(
            measure_sensors(values.reshape(-1, 1), [name], [unit], limits)[0]
            for values, name, unit in zip(model.tensor_input.split(x), names, units, strict=True)
        )
    pairs = zip(model.sensors, measured, strict=True)
    model = with_sensors(
        model, (replace(new, used=old.used, absent=old.absent) for old, new in pairs)
    )
    return with_sensors(model, tree_sensors(model, x, stated))


def unguarded_classes(model: Model, x: Floats) -> Integers:
    """The network's choice for any row, also for one that its guard refuses."""
    return winners(model.head.logits(model.forward_unguarded(x)))


def _screened(model: Model, x: Floats, limits: Limits) -> tuple[Floats, Limits]:
    """Without glitches and error codes, and with the limits that keep those out."""
    names, nothing = model.inputs, np.zeros(len(x), np.int64)
    # Far readings that make a class of their own are no glitches.
    classes = unguarded_classes(model, x) if model.classes else nothing
    common = np.where(
        np.bincount(classes)[classes] >= FEWEST_ROWS, classes, np.bincount(classes).argmax()
    )
    # The network's answer to an error code is no label, unless it has a class for just that.
    unlabelled = screen(Examples(x, nothing, nothing), names, limits=limits)
    examples = Examples(x, common, nothing)
    coded = known_broken(examples, names, (), unlabelled.codes, {})
    own_class = 2 * np.bincount(common, coded)[common] > np.bincount(common)[common]
    screened = screen(examples.take(own_class | ~coded), names, limits=limits)
    fences = {} if own_class.any() else unlabelled.limits
    fences = {name: ends for name, ends in fences.items() if name in unlabelled.codes}
    return screened.kept.x, {**fences, **screened.limits}
