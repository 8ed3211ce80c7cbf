"""Detectors with random weights, for tests and for timing."""

import numpy as np

from kilonet.device.interfaces.detector_probes import bursts
from kilonet.graph import Sensor, Target
from kilonet.graph.detection import Detection
from kilonet.graph.detector import detector
from kilonet.graph.geometry import Axis, Geometry
from kilonet.graph.graph import GraphBuilder
from kilonet.graph.inputs import StreamInput
from kilonet.graph.ops.arithmetic import Arithmetic
from kilonet.graph.ops.clip import LARGEST, NO_ENDS
from kilonet.graph.ops.conv import Conv, Depthwise
from kilonet.graph.ops.series import Series
from kilonet.graph.signal.mel import Mel
from kilonet.passes.quantize import quantize
from kilonet.passes.streamify import streamify

RELU = (0.0, LARGEST)


def causal_network(steps, stride, inputs, filters, dilations, outputs, width, seed=0, taps=5):
    """Over a whole series of so many steps, with zeros before it."""
    rng, builder = np.random.default_rng(seed), GraphBuilder()

    def layer(x, kind, shape, stride=1, dilation=1, ends=NO_ENDS):
        taps, fan_in = shape[0], shape[0] * (1 if kind is Depthwise else shape[1])
        before = (taps - 1) * dilation + 1 - stride
        along = Axis(steps * stride, steps, taps, stride, dilation, before)
        weights = rng.normal(size=(1, *shape)) * np.sqrt(1.5 / fan_in)
        biases = rng.normal(size=shape[1 if kind is Depthwise else 2]) / 10
        return builder.add(kind(Geometry(Axis.each(1), along), weights, biases, ends), x)

    x = layer(*builder.inputs, Conv, (width, inputs, filters), stride, ends=RELU)
    for dilation in dilations:
        y = layer(x, Depthwise, (taps, filters, 1), dilation=dilation)
        y = layer(y, Conv, (1, filters, filters), ends=RELU)
        x = builder.add(Arithmetic("add", ((steps, filters),) * 2, ()), x, y)
    return builder.graph(layer(x, Conv, (1, filters, outputs)))


def random_detector(
    channels=3,
    hop=4,
    filters=16,
    dilations=(1, 2, 4),
    classes=3,
    rate=50,
    size=1.0,
    seed=0,
    taps=5,
    middle=0.0,
    frame=None,
):
    """Its samples lie within `size` of the middle. From 4 kHz on, it reads log-mel frames."""
    sensors = tuple(
        Sensor(f"x{at}", "", middle - size, middle + size, middle) for at in range(channels)
    )
    quantities, mel = tuple(each.quantity for each in sensors), None
    series = Series(quantities, hop, (middle,) * channels, (1 / size,) * channels)
    stride, inputs, width = hop, channels, 2 * hop + 1
    if rate >= 4000:
        mel = Mel.of(rate, hop, frame or 4 * hop)
        levels, gains, loudest = (((each,) * channels) for each in (-8.0, 1 / 12, 100.0))
        series = Series(quantities, hop, levels, gains, mel, loudest)
        stride, inputs, width = hop // mel.step, 24 * channels, 2 * (hop // mel.step)
    network = causal_network(1, stride, inputs, filters, dilations, classes + 1, width, seed, taps)
    names = tuple(f"event {at}" for at in range(classes))
    head = Detection(Target("event"), names, (30,) * classes, 6, 3, 12 * hop)
    return detector(StreamInput(sensors, hop, float(rate)), series, streamify(network), head)


def as_int8(model):
    """Calibrated on the proof's own bursts, and not judged."""
    return quantize(model, bursts(model, 300 * model.input.hop))


def digit_detector():
    """As large as the one that training makes of spoken digits."""
    return random_detector(1, 320, 48, (1, 2, 4, 8), 10, rate=8000)


def heartbeat_detector():
    return random_detector(1, 4, 32, (1, 2, 4, 8), 3, rate=120)
