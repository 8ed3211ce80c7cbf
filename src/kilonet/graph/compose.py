"""Put models together from their parts, and take them apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from kilonet.graph.arrays import Floats
from kilonet.graph.dataset_spec import DatasetSpec
from kilonet.graph.heads import Classes, Head, Target, Values
from kilonet.graph.inputs import HistoryInput, Readings, RowInput, WindowInput
from kilonet.graph.model import Model
from kilonet.graph.op import Activation, Layer, Op
from kilonet.graph.ops.averages import Averages
from kilonet.graph.ops.dense import Dense
from kilonet.graph.ops.front import Front, IntegerFront
from kilonet.graph.ops.guard import Guard
from kilonet.graph.ops.rounding import Round
from kilonet.graph.ops.select import Select
from kilonet.graph.sensor import Sensor

M = TypeVar("M", bound=Model)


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
    return Model(given, (*entry, *network[0].range_check(read), *network), head)


def network_ops(model: Model) -> list[Op]:
    """What `of_rows` takes: the float ops from the first layer on."""
    ops = model.as_float.ops
    return list(ops[ops.index(model.layers[0]) :])


def with_sensors(model: Model, sensors: Sequence[Sensor]) -> Model:
    """A float model of rows, with other names, ranges or limits."""
    return replace(of_rows(sensors, network_ops(model), model.head), described=model.described)


def with_dataset(model: M, spec: DatasetSpec) -> M:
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
    return replace(model, described=spec)


@dataclass(frozen=True, eq=False)
class FeatureExtractor:
    """The part of a model that comes before its network.

    Features take far longer than the network. So training, and whatever else runs many networks,
    computes them once, and works on a model whose rows are features.
    """

    window: WindowInput
    op: Front

    def features(self, x: Readings) -> Floats:
        return self.op.run(x)

    def feeding(self, network: Model) -> Model:
        """The model of windows, which computes only the features that `network` reads."""
        ranges = tuple(each.quantity for each in network.sensors)
        op = replace(self.op, ranges=ranges, tried=self.op.tried or len(ranges))
        op = op.keeping(network.positions)
        read = op.channels_read
        sensors = tuple(replace(s, used=i in read) for i, s in enumerate(self.window.sensors))
        op = replace(op, unguarded=tuple(i for i, s in enumerate(sensors) if not s.guarded))
        rest = (each for each in network.ops if not isinstance(each, Guard | Select))
        return Model(replace(self.window, sensors=sensors), (op, *rest), network.head)


@dataclass(frozen=True, eq=False)
class HistoryExtractor:
    """The same, where the features are moving averages."""

    given: HistoryInput
    op: Averages

    def features(self, x: Readings) -> Floats:
        return self.given.readings(x).through(self.op)

    def feeding(self, network: Model) -> Model:
        ranges = tuple(each.quantity for each in network.sensors)
        op = replace(self.op, ranges=ranges).keeping(network.positions)
        read = {each.input for each in op.features}
        sensors = tuple(replace(s, used=i in read) for i, s in enumerate(self.given.sensors))
        rest = (each for each in network.ops if not isinstance(each, Guard | Select))
        return Model(HistoryInput(sensors), (op, *rest), network.head)


Extractor = FeatureExtractor | HistoryExtractor


def split(model: Model) -> tuple[Extractor | None, Model]:
    """The reverse of an extractor's `feeding`. A model of single rows has no such part.

    The extractor is always the float one. OOD detection needs both parts, so neither has it.
    """
    first, *rest = model.ops
    extractor: Extractor
    scales: tuple[float, ...] = ()
    if model.window:
        extractor = FeatureExtractor(replace(model.window, scales=()), model.front)
        if isinstance(rest[0], IntegerFront):
            rest[0] = Round(scales := rest[0].feature_scales)
    elif isinstance(model.input, HistoryInput) and isinstance(first, Averages):
        extractor = HistoryExtractor(model.input, first)
    else:
        return None, model
    features = tuple(Sensor(**vars(each.quantity)) for each in extractor.op.ranges)
    return extractor, Model(
        RowInput(features, scales), tuple(rest), with_head(model.head, ood=None)
    )


def with_head(head: Head, **changes: Any) -> Head:
    """Only a classifier's has these fields."""
    return replace(head, **changes) if isinstance(head, Classes) else head


def with_ahead(model: Model, rows: int) -> Model:
    """Note that it answers for so many rows later."""
    targets = tuple(replace(target, ahead=rows) for target in model.targets)
    return replace(model, head=with_targets(model.head, targets))


def with_targets(head: Head, targets: tuple[Target, ...]) -> Head:
    return replace(head, target=targets[0]) if isinstance(head, Classes) else Values(targets)
