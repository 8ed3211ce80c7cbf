"""Keep a folder's guard when a network that brings none is written there."""

from collections.abc import Sequence
from dataclasses import replace

from kilonet.data.table.names import listed, matches
from kilonet.errors import InputError
from kilonet.graph import Model, Sensor
from kilonet.graph.compose import with_sensors
from kilonet.graph.indices import numbered
from kilonet.graph.inputs import RowInput
from kilonet.jobs.output_files import same_weights
from kilonet.options import Limits


def comparable(model: Model, earlier: Sequence[Model]) -> list[Model]:
    """Those whose guard can stand for this model's. For tensors, data must have given it."""
    if not model.in_arena:
        return [each for each in earlier if isinstance(each.input, RowInput)]
    return [
        each
        for each in earlier
        if each.in_arena and (each.inputs, each.input.shape) == (model.inputs, model.input.shape)
        if all(sensor.always_guarded for sensor in each.sensors)
    ]


def has_guard(model: Model) -> bool:
    """Whether it refuses more than NaN, infinity and overflow."""
    return any(sensor.is_bounded for sensor in model.sensors)


def is_unnamed(model: Model) -> bool:
    return model.inputs == numbered("x", len(model.inputs))


def earlier_limits(model: Model, earlier: Sequence[Model]) -> Limits:
    """By input: the limit that this network last had, or its own, or the network's before it."""
    same = [each for each in earlier if same_weights(each, model)]
    limits: dict[str, tuple[float, float]] = {}
    for source in (*same, model, *earlier):
        for name, old in zip(model.inputs, _counterparts(model, source), strict=True):
            if old and old.limit and old.is_bounded:
                limits.setdefault(name, old.limit)
    return limits


def with_limits(model: Model, limits: Limits) -> Model:
    def limited(sensor: Sensor) -> Sensor:
        if (limit := limits.get(sensor.name)) is None:
            return sensor
        low, high = limit if sensor.guessed else (sensor.low, sensor.high)
        return replace(sensor, low=low, high=high, limit=limit)

    return with_sensors(model, map(limited, model.sensors))


def with_earlier_guard(model: Model, earlier: Sequence[Model]) -> Model:
    """A model without ranges takes those of the same network, or of the one that it replaces."""
    guarded = [each for each in earlier if has_guard(each)]
    sources = [each for each in guarded if same_weights(each, model)]
    sources.sort(key=lambda each: each.has_guessed_ranges)
    states_its_own = model.has_guessed_ranges and has_guard(model)
    if not (sources := sources or ([] if states_its_own else guarded)):
        return model
    source = sources[0]
    found = _counterparts(model, source)
    if not (any(found) or is_unnamed(model) or is_unnamed(source)):
        return model  # a network of other sensors
    pairs = list(zip(model.sensors, found, strict=True))
    missing = [new.name for new, old in pairs if new.used and not _suits(old, new)]
    if missing and not same_weights(source, model):
        raise InputError(
            f"The model in the output folder has a guard, but no range for {listed(missing)}, so "
            "this one would lose it. Give data for the ranges, or choose another folder or name."
        )
    sensors = tuple(
        replace(old, name=old.name if is_unnamed(model) else new.name, used=new.used)
        if old
        else new
        for new, old in pairs
    )
    return with_sensors(model, sensors)


def _suits(old: Sensor | None, new: Sensor) -> bool:
    """A scaler's mean outside the old range shows that the readings are others."""
    if old is None or not old.guarded:
        return False
    has_mean = new.guessed and new.offset != 0
    return not has_mean or old.accepted[0] <= new.offset <= old.accepted[1]


def _counterparts(model: Model, source: Model) -> list[Sensor | None]:
    """For each input, the source's: by name, or by position where names cannot tell."""
    by_position = same_weights(model, source) or is_unnamed(model) or is_unnamed(source)
    if by_position and len(model.sensors) == len(source.sensors):
        return list(source.sensors)
    found = (matches(name, source.inputs) for name in model.inputs)
    return [source.sensors[each[0]] if each and not is_unnamed(model) else None for each in found]
