"""Give a model of windows integer features, so that nothing from sample to answer is a float."""

from dataclasses import replace
from math import floor, log2

from kilonet.graph import Model, Sensor
from kilonet.graph.graph import Graph, Node
from kilonet.graph.integer import INT16_ENDS, IntegerRangeCheck, within
from kilonet.graph.op import Op
from kilonet.graph.ops.features import Features, IntegerFeatures
from kilonet.graph.ops.filter_pool import FilterPool, IntegerFilterPool
from kilonet.graph.ops.rounding import Round, RoundSamples
from kilonet.graph.ops.series import IntegerSeries, Series
from kilonet.graph.ops.wide import WideConv
from kilonet.passes.quantize.filters import integer_filters
from kilonet.passes.quantize.scales import FREE_SCALES, Scales

FEWEST_STEPS = 256  # across a channel's range; with fewer, 16 bits cannot carry it
LARGEST_EXPONENT = 100


def with_integer_features(model: Model, kept: Scales = FREE_SCALES) -> Model:
    """Any other than an int8 model of windows whose samples fit 16 bits stays as it is."""
    if not model.window or model.precision != "int8" or model.has_int_functions:
        return model
    if not (scales := sample_scales(model, kept)):
        return model
    feature_scales, filters = model.find(Round)[0].scales, integer_filters(model.graph)
    is_wide = any(isinstance(each, WideConv) for each in filters.values())

    def in_integers(node: Node) -> Op | None:
        op = filters.get(node, node.op)
        if isinstance(op, Features):
            return IntegerFeatures(op, scales, feature_scales)
        if isinstance(op, Series):
            return IntegerSeries(
                op.with_integer_silence(scales), scales, model.feature_op.clamps, is_wide
            )
        if isinstance(op, FilterPool):
            return IntegerFilterPool(op, feature_scales, is_wide)
        if isinstance(op, IntegerRangeCheck):
            return op.as_rounded
        return None if isinstance(op, Round) else op

    whole = Graph.chain([RoundSamples(scales)]).then(model.graph.mapped(in_integers))
    return replace(model, input=replace(model.window, scales=scales), graph=whole)


def fits_16_bits(model: Model) -> bool:
    return bool(sample_scales(model))


def sample_scales(model: Model, kept: Scales = FREE_SCALES) -> tuple[float, ...]:
    """Empty unless every channel fits 16 bits."""
    scales = tuple(_sample_scale(each, kept.inputs.get(each.name)) for each in model.sensors)
    return scales if all(scales) else ()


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
