"""Models with random weights, for tests and benchmarks of the C."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.ranges import measure_sensors
from kilonet.data.examples.schema import Schema
from kilonet.data.examples.windows import Windows
from kilonet.data.prepare.features import STRONGEST, Signals
from kilonet.graph import Sensor, Target
from kilonet.graph.compose import chained, network_ops, of_rows
from kilonet.graph.events import for_each_class
from kilonet.graph.extractor import FeatureExtractor
from kilonet.graph.heads import Classes, Values
from kilonet.graph.inputs import WindowInput
from kilonet.graph.ops import ACTIVATIONS
from kilonet.graph.ops.dense import Dense
from kilonet.graph.ops.features import Features
from kilonet.graph.ops.offset import Offset
from kilonet.graph.signal.features import all_features
from kilonet.graph.signal.mel import Mel
from kilonet.learn.conv_design import WindowDesign
from kilonet.options import LearningOptions
from kilonet.passes.quantize import quantize
from kilonet.progress import silent
from kilonet.search.conv.trials import ConvRecipe, ConvTrials
from kilonet.search.ood import with_ood_detector
from kilonet.search.ood_last_layer import costliest_last_ood
from kilonet.search.ood_margin import TOLERANCES, fitted_margin_check
from kilonet.search.problem import Problem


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
        layers.append(Dense(weights, rng.normal(size=outputs) * 0.1))
    ops = chained(layers, [ACTIVATIONS[activation]] * (len(layers) - 1))
    if task == "regress":
        offset = Offset(tuple(np.float32(rng.normal(size=widths[-1])).tolist()))
        targets = tuple(Target(f"y{i}") for i in range(widths[-1]))
        return of_rows(sensors, [*ops, offset], Values(targets))
    labels = tuple(f"c{i}" for i in range(max(widths[-1], 2)))
    return of_rows(sensors, ops, Classes(Target("class"), labels))


def with_layers(model, layers):
    """A float model of rows, with other numbers in its layers."""
    new = iter(layers)
    ops = [next(new) if isinstance(each, Dense) else each for each in network_ops(model)]
    return of_rows(model.sensors, ops, model.head)


def random_rows(model, rows=500, seed=0):
    """Readings that are normal around each sensor's offset."""
    offsets, spans = np.array([(sensor.offset, sensor.span) for sensor in model.sensors]).T
    rng = np.random.default_rng(seed)
    return rng.normal(offsets, spans / 6, (rows, len(spans))).astype(np.float32)


def as_int8(model, wide=()):
    return quantize(model, random_rows(model), wide)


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
    quantities = tuple(sensor.quantity for sensor in sensors)
    op = Features(quantities, length, all_features(channels, length), clamps=True)
    values = op.run(signal)
    op = op.accepting(signal, STRONGEST[task])
    names = list(map(op.name_of, op.features))
    used = np.array([kinds is None or kinds(feature) for feature in op.features])
    features = measure_sensors(values, names, [""] * len(names), {}, always_guarded=False)
    inputs = zip(features, used.tolist(), strict=True)
    model = random_model((used.sum(), *hidden), seed, task, spread=0)
    first, *rest = network_ops(model)
    first = replace(
        first, weights=first.weights / np.maximum(values.std(axis=0)[used, None], 1e-20)
    )
    network = of_rows([replace(each, used=use) for each, use in inputs], [first, *rest], model.head)
    return FeatureExtractor.of(WindowInput(sensors, length, hop or length // 2), op).feeding(
        network
    )


def familiar_with(model, x, strictness="normal"):
    """The float model, refusing what is unlike `x`."""
    classes = model.classify(x)
    examples = Examples(x[:, :1], classes, 0 * classes)
    logits = for_each_class(model.forward(x))
    check = fitted_margin_check(logits, examples, (), TOLERANCES[strictness])
    model = with_ood_detector(model, x, examples, strictness)
    last = costliest_last_ood(model) if model.last_ood_tensor else None
    return replace(model, head=replace(model.head, margin_check=check, last_ood=last))


SMALL = WindowDesign("plain", (4, 8))


def convolutional_model(signal, hop, rate=None, task="classify", design=SMALL):
    """Convolutions that have learnt for a moment, on frames if there is a rate."""
    count, length, channels = signal.shape
    samples, names = signal.reshape(-1, channels), tuple(f"ch{at}" for at in range(channels))
    window = WindowInput(measure_sensors(samples, names, [""] * channels, {}), length, hop, rate)
    windows = Windows(samples, np.arange(count) * length, length)
    signals = Signals(
        window, windows, windows, None, False, rate and Mel.of(rate, hop, length // 4)
    )
    y = np.arange(count) % 3 if task == "classify" else signal.std(axis=1)[:, :1].astype(float)
    schema = Schema(
        task=task,
        inputs=names,
        targets=("y",),
        classes=("a", "b", "c") if task == "classify" else (),
    )
    rows = Examples(signal[:, 0], y, np.arange(count), extent=length)
    trials = ConvTrials(Problem(schema, rows, signals=signals), LearningOptions(epochs=1), silent)
    run, extractor = trials.finish(ConvRecipe(design), None)
    return extractor.feeding(run.scaling.freeze(run.network))
