"""Models with random weights, for tests and benchmarks of the C."""

from itertools import pairwise

import numpy as np

from kilonet.learn.quantize import quantize
from kilonet.model import Layer, Model, Sensor, Target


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
