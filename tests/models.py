"""Models with random weights, for tests and benchmarks of the C."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from kilonet.data.ranges import measure_sensors
from kilonet.learn.quantize import quantize
from kilonet.model import Layer, Model, Sensor, Target
from kilonet.model.signal.features import all_features
from kilonet.model.signal.front import Front
from kilonet.pipeline.windowing import STRONGEST


def random_model(widths, seed=0, task="classify", activation="relu", spread=1):
    """Sensors' sizes and offsets differ by up to 10**spread either way."""
    rng = np.random.default_rng(seed)
    deviation = 10 ** rng.uniform(-spread, spread, widths[0])
    mean = deviation * rng.normal(size=widths[0]) * 10 ** rng.uniform(0, spread, widths[0])
    ranges = np.float32([mean - 3 * deviation, mean + 3 * deviation, mean]).T.tolist()
    sensors = tuple(Sensor(f"x{i}", "", *numbers) for i, numbers in enumerate(ranges))
    layers = []
    for index, (inputs, outputs) in enumerate(pairwise(widths)):
        weights = rng.normal(size=(inputs, outputs)) * np.sqrt(2 / inputs)
        if index == 0:
            weights /= deviation[:, None]
        follows = "identity" if index == len(widths) - 2 else activation
        layers.append(Layer(weights, rng.normal(size=outputs) * 0.1, follows))
    if task == "regress":
        offsets = np.float32(rng.normal(size=widths[-1])).tolist()
        targets = tuple(Target(f"y{i}", "", offset) for i, offset in enumerate(offsets))
        return Model(task, sensors, tuple(layers), targets)
    labels = tuple(f"c{i}" for i in range(max(widths[-1], 2)))
    return Model(task, sensors, tuple(layers), (Target("class"),), labels)


def random_rows(model, rows=500, seed=0):
    """Readings that are normal around each sensor's offset."""
    offsets, spans = np.array([(sensor.offset, sensor.span) for sensor in model.sensors]).T
    rng = np.random.default_rng(seed)
    return rng.normal(offsets, spans / 6, (rows, len(spans))).astype(np.float32)


def as_int8(model, wide=()):
    return quantize(model, random_rows(model)[:, model.positions], wide)


def random_signal(length, channels, rows=40, seed=0, offset=0.0, size=1.0):
    """(rows, length, channels): sines in noise."""
    rng = np.random.default_rng(seed)
    phases = np.arange(length)[:, None] * rng.uniform(0, np.pi, (rows, 1, 1))
    waves = rng.random((rows, 1, channels)) * np.sin(
        phases + rng.uniform(0, 6, (rows, 1, channels))
    )
    return (offset + size * (waves + rng.normal(0, 0.2, waves.shape))).astype(np.float32)


def windowed_model(signal, hidden=(8, 3), hop=None, kinds=None, task="classify", seed=0):
    """A random network on the features of such windows; on all, unless `kinds` picks."""
    _, length, channels = signal.shape
    names = [f"ch{index}" for index in range(channels)]
    sensors = measure_sensors(signal.reshape(-1, channels), names, [""] * channels, {})
    front = Front(sensors, length, hop or length // 2, all_features(channels, length))
    values = front.compute(signal)
    front = front.accepting(signal, STRONGEST[task])
    names = list(map(front.name_of, front.features))
    used = np.array([kinds is None or kinds(feature) for feature in front.features])
    features = measure_sensors(values, names, [""] * len(names), {}, always_guarded=False)
    inputs = zip(features, used.tolist(), strict=True)
    model = random_model((used.sum(), *hidden), seed, task, spread=0)
    first, *rest = model.layers
    first = replace(
        first, weights=first.weights / np.maximum(values.std(axis=0)[used, None], 1e-20)
    )
    sensors = tuple(replace(sensor, used=use) for sensor, use in inputs)
    return replace(model, sensors=sensors, layers=(first, *rest)).behind(front)
