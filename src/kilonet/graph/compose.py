"""Put models together from their parts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kilonet.graph.dataset_spec import DatasetSpec
from kilonet.graph.graph import Graph
from kilonet.graph.heads import Classes, Head, Target, Values
from kilonet.graph.inputs import RowInput
from kilonet.graph.model import Model
from kilonet.graph.op import Activation, Layer, Op
from kilonet.graph.ops.dense import Dense
from kilonet.graph.ops.guard import Guard
from kilonet.graph.ops.select import Select
from kilonet.graph.sensor import Sensor


def chained(layers: Sequence[Dense], activations: Sequence[Activation]) -> list[Op]:
    """The layers, with an activation between each two."""
    pairs = zip(layers[:-1], activations, strict=True)
    return [*(op for pair in pairs for op in pair), layers[-1]]


def of_rows(sensors: Sequence[Sensor], network: Sequence[Op], head: Head) -> Model:
    """A float model that guards every sensor, and gives `network` those in use."""
    given = RowInput(tuple(sensors))
    given.check()
    used = [at for at, sensor in enumerate(sensors) if sensor.used]
    spare = [at for at, sensor in enumerate(sensors) if sensor.guarded and not sensor.used]
    read = [sensors[at] for at in used]
    entry: list[Op] = []
    if spare:
        entry.append(Guard.of(sensors, spare))
    if len(used) < len(sensors):
        entry.append(Select(tuple(used)))
    assert isinstance(network[0], Layer)
    return Model(given, Graph.chain([*entry, *network[0].range_check(read), *network]), head)


def network_ops(model: Model) -> list[Op]:
    """What `of_rows` takes: the float ops from the first layer on."""
    ops = model.as_float.ops
    return list(ops[ops.index(model.layers[0]) :])


def with_sensors(model: Model, given: Iterable[Sensor]) -> Model:
    """A tensor model, or a float model of rows, with other names, ranges or limits."""
    sensors = tuple(given)
    if model.in_arena:
        return replace(model, input=replace(model.input, sensors=sensors))
    # It subtracts the middle of its guard, so the biases make up for any move of that.
    old, new = ([each.middle for each in group if each.used] for group in (model.sensors, sensors))
    first, *others = network_ops(model)
    if new != old:
        first = model.layers[0].recentred(np.subtract(new, old))
    return replace(of_rows(sensors, [first, *others], model.head), described=model.described)


def with_dataset(model: Model, spec: DatasetSpec) -> Model:
    """Each fact is kept once: by a sensor, the window or the head, if one has room for it."""
    if model.has_float_functions:
        sensors = tuple(
            replace(sensor, name=each.name, unit=each.unit, absent=each.fill)
            for sensor, each in zip(model.sensors, spec.inputs, strict=True)
        )
        model = replace(model, input=replace(model.input, sensors=sensors))
        spec = replace(spec, inputs=())
    if model.task != "anomaly":
        spec = replace(spec, targets=(), classes=())
    if model.window:
        spec = replace(spec, window=None, hop=None, rate=None)
    if model.image:
        spec = replace(spec, image=None)
    return replace(model, described=spec)


def with_graphs(model: Model, change: Callable[[Graph], Graph]) -> Model:
    """With the same change to its graph, and to the float one that it may keep."""
    floats = model.float_graph
    return replace(model, graph=change(model.graph), float_graph=floats and change(floats))


def with_head(head: Head, **changes: Any) -> Head:
    """Only a classifier's has these fields."""
    return replace(head, **changes) if isinstance(head, Classes) else head


def with_ahead(model: Model, rows: int) -> Model:
    """Note that it answers for so many rows later."""
    targets = tuple(replace(target, ahead=rows) for target in model.targets)
    return replace(model, head=with_targets(model.head, targets))


def with_targets(head: Head, targets: tuple[Target, ...]) -> Head:
    return replace(head, target=targets[0]) if isinstance(head, Classes) else Values(targets)
