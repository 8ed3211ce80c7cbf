"""Give a network that was trained elsewhere what training would have: ranges and columns."""

from dataclasses import replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.outliers import known_broken, screen
from kilonet.data.examples.ranges import measure_sensors
from kilonet.data.examples.schema import select_readings
from kilonet.data.table import Table
from kilonet.errors import InputError
from kilonet.graph import Model, Sensor
from kilonet.graph.arrays import Floats
from kilonet.graph.compose import network_ops, of_rows, with_sensors
from kilonet.graph.heads import winners
from kilonet.jobs.log_columns import spec_for
from kilonet.options import Limits
from kilonet.search.precision import FEWEST_ROWS
from kilonet.search.trees.margins import tree_sensors


def with_columns_of(model: Model, table: Table) -> Model:
    """The same network, with the names and ranges of the table's columns."""
    names = spec_for(model, table).input_names
    sensors = (replace(each, name=name) for each, name in zip(model.sensors, names, strict=True))
    return with_ranges(with_sensors(model, tuple(sensors)), select_readings(table, names))


def with_ranges(model: Model, rows: Floats, limits: Limits | None = None) -> Model:
    """The same network, guarded as if it had been trained on these rows."""
    names, limits = model.inputs, limits or {}
    stated = tuple(limits)
    x = rows[np.isfinite(rows).all(axis=1)]
    if len(x):  # far readings that make a class of their own are no glitches
        nothing = np.zeros(len(x), np.int64)
        classes = winners(model.forward_unguarded(x)) if model.classes else nothing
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
        x, limits = screened.kept.x, {**fences, **screened.limits}
    if len(x) < FEWEST_ROWS:
        raise InputError(
            f"The data gives the inputs' ranges, and only {len(x)} of its rows are usable. "
            "Give rows like those that the network was trained on."
        )
    units = [sensor.unit for sensor in model.sensors]
    measured = measure_sensors(x, names, units, limits, guarding="rows")
    pairs = zip(model.sensors, measured, strict=True)
    model = with_moved_offsets(model, tuple(replace(new, used=old.used) for old, new in pairs))
    return with_sensors(model, tree_sensors(model, x, stated))


def with_moved_offsets(model: Model, sensors: tuple[Sensor, ...]) -> Model:
    """A network subtracts the middle of its guard, so the biases make up for any move of it."""
    moves = np.array([sensors[i].middle - model.sensors[i].middle for i in model.positions])
    first = model.layers[0].recentred(moves)
    moved = of_rows(sensors, [first, *network_ops(model)[1:]], model.head)
    return replace(moved, described=model.described)
