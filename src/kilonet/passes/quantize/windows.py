"""Give a model of windows an integer front, so that nothing from sample to answer is a float."""

from dataclasses import replace
from math import floor, log2

import numpy as np

from kilonet.graph import Model, Sensor
from kilonet.graph.fixed_point import INT8_ENDS, QuantParams
from kilonet.graph.integer import INT16_ENDS, within
from kilonet.graph.op import Op
from kilonet.graph.ops.conv import Conv
from kilonet.graph.ops.convolutions import Convolutions
from kilonet.graph.ops.front import IntegerFront
from kilonet.graph.ops.integer_convolutions import OUTPUT_STEP, SERIES_STEP, IntegerConvolutions
from kilonet.graph.ops.integer_features import IntegerFeatures
from kilonet.graph.ops.rounding import Round, RoundSamples
from kilonet.passes.quantize.scales import FREE_SCALES, Scales
from kilonet.passes.quantize.tensors.network import integer_layer

FEWEST_STEPS = 256  # across a channel's range; with fewer, 16 bits cannot carry it
LARGEST_EXPONENT = 100


def with_integer_front(model: Model, kept: Scales = FREE_SCALES) -> Model:
    """Any other than an int8 model of windows whose samples fit 16 bits stays as it is."""
    if not model.window or model.precision != "int8" or model.has_int_functions:
        return model
    scales = tuple(_sample_scale(each, kept.inputs.get(each.name)) for each in model.sensors)
    if not all(scales):
        return model
    front, rounding, _, *rest = model.ops
    assert isinstance(rounding, Round)
    twin: IntegerFront = IntegerFeatures(scales, rounding.scales, replaces=(front,))
    if isinstance(front, Convolutions):
        layers = _integer_layers(front.layers)
        twin = IntegerConvolutions(scales, rounding.scales, layers, replaces=(front,))
    ops = (RoundSamples(scales), twin, model.integer_range_check.as_rounded, *rest)
    return Model(replace(model.window, scales=scales), ops, model.head)


def fits_16_bits(model: Model) -> bool:
    return all(_sample_scale(sensor, None) for sensor in model.sensors)


def _sample_scale(sensor: Sensor, kept: float | None) -> float:
    """1 for counts that fit int16, else the largest power of two that fits the guard; 0 if none."""
    if not sensor.guarded or (sensor.whole and within([sensor.low, sensor.high], *INT16_ENDS)):
        return 1.0
    exponent = floor(log2(INT16_ENDS[1] / max(map(abs, sensor.accepted))))
    for each in (log2(kept) if kept else exponent, exponent):
        fits = each == round(each) <= exponent and abs(each) <= LARGEST_EXPONENT
        if fits and 2.0**each * sensor.span >= FEWEST_STEPS:
            return float(2.0**each)
    return 0.0


def _integer_layers(layers: tuple[Op, ...]) -> tuple[Op, ...]:
    """Training has brought every range to 1, so no rows are needed."""
    outputs = QuantParams(float(np.float32(OUTPUT_STEP)), INT8_ENDS[0])
    series = QuantParams(float(np.float32(SERIES_STEP)), 0)
    return tuple(
        integer_layer(layer, outputs if at else series, outputs)
        if isinstance(layer, Conv)
        else layer
        for at, layer in enumerate(layers)
    )
