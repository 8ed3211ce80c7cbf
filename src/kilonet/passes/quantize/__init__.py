"""From a float model to integers, one layer at a time, guided by real rows.

Each layer is fitted to the integer activations that the layers before it really give. A tensor
model takes another arithmetic, TFLite's, which is in `affine.py`.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.compose import chained, network_ops
from kilonet.graph.detecting import good_runs
from kilonet.graph.extractor import split
from kilonet.graph.graph import Graph
from kilonet.graph.inputs import Readings, RowInput
from kilonet.graph.op import Op
from kilonet.graph.ops.dense import Dense
from kilonet.graph.ops.offset import Offset
from kilonet.graph.ops.trees import Trees
from kilonet.passes.quantize.activations import Hidden, quantize_hidden
from kilonet.passes.quantize.affine import encoded
from kilonet.passes.quantize.calibration import calibrations
from kilonet.passes.quantize.detector import detector_forms
from kilonet.passes.quantize.images import image_forms
from kilonet.passes.quantize.inputs import quantize_entry
from kilonet.passes.quantize.outputs import quantize_last
from kilonet.passes.quantize.scales import FREE_SCALES, Scales, input_scale
from kilonet.passes.quantize.trees import quantize_trees
from kilonet.passes.quantize.windows import sample_scales, with_integer_features

__all__ = ["FREE_SCALES", "Scales", "affine_forms", "quantize", "with_integer_features"]


def quantize(
    model: Model, rows: Readings, wide: Collection[int] = (), kept: Scales = FREE_SCALES
) -> Model:
    """`rows` pass the model's guard. The layers numbered in `wide`, from 0, get more bits."""
    if model.in_arena:
        return next(affine_forms(model, rows))
    if model.task == "detect":  # the rows are samples in order
        model, samples = model.as_float, rows[:]
        recordings = [samples[start:end] for start, end in good_runs(model, samples)]
        return next(detector_forms(model, recordings, [sample_scales(model, kept)]))[0]
    extractor, network = split(model.as_float)
    if extractor:
        whole = extractor.feeding(quantize(network, extractor.features(rows), wide))
        return with_integer_features(replace(whole, head=model.head), kept)
    scales, ops = RULES[type(network.layers[0])](network, rows, wide, kept)
    given = RowInput(network.sensors, scales=scales)
    return replace(network, input=given, graph=Graph.chain(ops), float_graph=network.graph)


def affine_forms(model: Model, rows: Readings) -> Iterator[Model]:
    """A tensor model in TFLite's arithmetic, for each way to calibrate it."""
    if model.image:
        return image_forms(model, rows[:])
    return (encoded(model, each, takes_floats=False) for each in calibrations(model, rows[:]))


def _quantize_dense(
    network: Model, rows: Readings, wide: Collection[int], kept: Scales
) -> tuple[tuple[float, ...], list[Op]]:
    scales = tuple(input_scale(sensor, kept) for sensor in network.sensors)
    ops, signal = quantize_entry(network, scales, network.network_rows(rows))
    layers, activations = network.find(Dense), network.activations
    is_chain = len(activations) == len(layers) - 1
    if not is_chain or network_ops(network) != chained(layers, activations) + network.find(Offset):
        raise InputError("The model has an operator with no integer form. Use --precision float32.")
    bits = [16 if at in wide else 8 for at in range(len(layers))]
    for index, activation in enumerate(activations):
        hidden = Hidden(layers[index], activation, layers[index + 1], signal, bits[index])
        integer_ops, signal = quantize_hidden(hidden)
        ops += integer_ops
    last = quantize_last(layers[-1], network.find(Offset), signal, bits[-1], kept.outputs)
    return scales, ops + last


# By the first layer. Each gives the inputs' scales, and the ops.
RULES = {Dense: _quantize_dense, Trees: quantize_trees}
