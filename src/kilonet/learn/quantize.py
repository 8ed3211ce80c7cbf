"""From a float model to integers, one layer at a time, guided by real rows.

Each layer is fitted to the integer activations that the layers before it really give, and each
weight's rounding error is made up for by the weights that are still to be rounded.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from math import ceil, floor, log2, log10

import numpy as np

from kilonet.model import Layer, Model, Sensor, integer
from kilonet.model.activations import ACTIVATIONS, Doubles
from kilonet.model.integer import (
    INT32_MAX,
    TOP,
    IntegerInputs,
    IntegerLayer,
    IntegerNetwork,
    Integers,
)
from kilonet.model.routines import Floats

STEPS_PER_SPAN = 10_000  # the least that a reading's or an output's integer resolves
HEADROOM = 8  # activations saturate at this many times the largest that the rows gave
DAMPING = 0.01  # keeps the made-up-for weights near the float ones where inputs are alike


@dataclass(frozen=True)
class _Signal:
    """What a layer receives. The float value is about integers * steps + zeros."""

    floats: Doubles  # (rows, width), from the float network
    integers: Integers  # (rows, width)
    steps: Doubles  # (width,)
    zeros: Doubles
    largest: Integers  # the bound on each integer's size


@dataclass(frozen=True)
class Scales:
    """Those of an earlier model's `_int` functions, to be kept wherever the integers have room."""

    inputs: Mapping[str, float] = field(default_factory=dict)
    outputs: tuple[float, ...] = ()  # one for each output, or one that the logits share


FREE_SCALES = Scales()


def quantize(
    model: Model, x: Floats, wide: Collection[int] = (), kept: Scales = FREE_SCALES
) -> Model:
    """`x` holds rows of the network's inputs that pass the guard. `wide` layers get 16 bits."""
    scales, spare_scales = (
        np.array([_input_scale(model.sensors[index], kept) for index in positions], np.float32)
        for positions in (model.positions, model.spare_positions)
    )
    inputs, fraction_bits, signal = _quantize_inputs(model, x, scales)
    layers = []
    for index, (layer, following) in enumerate(zip(model.layers, model.layers[1:], strict=False)):
        quantized, signal = _hidden_layer(layer, following, signal, 16 if index in wide else 8)
        layers.append(quantized)
    last = _last_layer(model, signal, 16 if len(layers) in wide else 8, kept.outputs)
    network = IntegerNetwork(
        tuple(scales.tolist()),
        inputs,
        (*layers, last.layer),
        last.offsets,
        tuple(last.scales.tolist()),
        tuple(fraction_bits.tolist()) if fraction_bits.any() else (),
        tuple(spare_scales.tolist()),
        tuple(last.factors.tolist()) if last.factors.max() > 1 else (),
    )
    return replace(model, integer=network)


def _decimal_scale(span: float, largest: float) -> float:
    """The power of ten that resolves the span, 1 where that does, and in any case fits int32."""
    exponent = max(ceil(log10(STEPS_PER_SPAN / span)), 0) if span else 0
    return 10.0 ** min(exponent, floor(log10(2**30 / max(largest, 1e-25))), 30)


def _input_scale(sensor: Sensor, kept: Scales) -> float:
    largest, earlier = max(map(abs, sensor.accepted)), kept.inputs.get(sensor.name)
    if earlier and earlier * largest <= 2**30:
        return earlier
    return _decimal_scale(0 if sensor.whole else sensor.span, largest)


def _quantize_inputs(
    model: Model, x: Floats, scales: Floats
) -> tuple[IntegerInputs, Integers, _Signal]:
    """The guard and the gains, each input's fraction bits, and what the first layer receives."""
    sensors = model.network_inputs
    offsets = np.array([sensor.offset for sensor in sensors])
    lows, highs = np.array(
        [
            integer.round_range(sensor.accepted, scale, bool(sensor.limit))
            for sensor, scale in zip(sensors, scales.tolist(), strict=True)
        ]
    ).T
    widths = np.maximum(highs - lows, 1)
    # Stretch each input until its weights are about as large as the others'.
    weights = np.abs(model.layers[0].weights.astype(np.float64))
    spans = np.array([sensor.span for sensor in sensors])
    sway = (weights / _positive((weights * spans[:, None]).max(axis=0))).max(axis=1) / scales
    stretch = max(TOP / _positive((sway * widths).max()), 512)  # one wide guard starves no other
    wanted = np.maximum(np.rint(stretch * sway * 2**integer.INPUT_SHIFT), 1)
    multipliers = np.minimum(wanted, INT32_MAX // widths).astype(np.int64)
    # A whole gain loses nothing in the shift.
    whole = multipliers >> integer.INPUT_SHIFT << integer.INPUT_SHIFT
    multipliers = np.where(whole > 0.7 * multipliers, whole, multipliers)
    # A coarse reading gets as many binary places as its activation resolves and int32 holds.
    resolved = np.ceil(np.log2(multipliers)) - integer.INPUT_SHIFT
    room = np.floor(30 - np.log2(np.maximum(np.maximum(-lows, highs), 1)))
    bits = (np.minimum(resolved, room).clip(0) * (scales * spans < STEPS_PER_SPAN)).astype(np.int64)
    inputs = IntegerInputs(lows, highs, multipliers >> bits << bits)
    steps = 2**integer.INPUT_SHIFT / inputs.multipliers / scales
    fine = IntegerInputs(lows << bits, highs << bits, multipliers >> bits)
    readings = integer.round_readings(x, np.ldexp(scales, bits))
    values = fine.forward(np.clip(readings, fine.lows, fine.highs))
    zeros = lows / scales.astype(np.float64) - offsets + steps / 2
    return inputs, bits, _Signal(x - offsets, values, steps, zeros, inputs.forward(highs))


def _positive(values: np.ndarray) -> Doubles:
    return np.where(values > 0, values, 1)


def _largest_sums(layer: Layer, signal: _Signal) -> Doubles:
    weights = np.abs(layer.weights * signal.steps[:, None])
    return np.asarray(
        signal.largest @ weights + np.abs(layer.biases + signal.zeros @ layer.weights)
    )


def _finest_scales(layer: Layer, signal: _Signal, bits: int) -> Doubles:
    """For each neuron, the most integer steps to a unit of its sum that weights and sum allow."""
    weights = np.abs(layer.weights * signal.steps[:, None])
    by_weight = (2 ** (bits - 1) - 1) / np.maximum(weights.max(axis=0), 1e-30)
    return np.minimum(by_weight, 0.8 * INT32_MAX / _positive(_largest_sums(layer, signal)))


def _round_layer(layer: Layer, signal: _Signal, scales: Doubles, bits: int) -> IntegerLayer:
    values = signal.integers.astype(np.float64)
    means = values.mean(axis=0)
    overlap = values.T @ values / len(values) - np.outer(means, means)
    overlap += np.diag(DAMPING * overlap.diagonal() + 1)
    # Row i of this triangle says how the later weights best make up for an error in weight i.
    triangle = np.linalg.cholesky(np.linalg.inv(overlap)).T
    wanted_means = (signal.floats.mean(axis=0) @ layer.weights + layer.biases) * scales
    limit = 2 ** (bits - 1) - 1
    weights = layer.weights * signal.steps[:, None] * scales
    for row in range(len(weights)):
        rounded = np.clip(np.rint(weights[row]), -limit, limit)
        error = (weights[row] - rounded) / triangle[row, row]
        weights[row + 1 :] -= np.outer(triangle[row, row + 1 :], error)
        weights[row] = rounded
    biases = np.rint(wanted_means - means @ weights)
    return IntegerLayer(weights.astype(np.int64), biases.astype(np.int64), "none", bits)


def _hidden_layer(
    layer: Layer, following: Layer, signal: _Signal, bits: int
) -> tuple[IntegerLayer, _Signal]:
    floats = ACTIVATIONS[layer.activation].value(signal.floats @ layer.weights + layer.biases)
    scales, zeros = _finest_scales(layer, signal, bits), np.zeros(layer.outputs)
    if layer.activation in ("relu", "identity"):
        # One shift serves the layer. The neurons that matter set it; the others make way.
        peaks = np.abs(floats).max(axis=0)
        effect = floats.std(axis=0) * np.linalg.norm(following.weights.astype(np.float64), axis=1)
        ceiling = (scales * peaks)[effect >= 0.1 * effect.max()].max()
        shift = min(max(ceil(log2(max(HEADROOM * ceiling / TOP, 1))), 1), 24)
        scales = np.minimum(scales, 2**shift * TOP / HEADROOM / np.maximum(peaks, 1e-30))
        rounded = _round_layer(layer, signal, scales, bits)
        biases = rounded.biases + 2 ** (shift - 1)
        rounded = replace(rounded, biases=biases, activation=layer.activation, shift=shift)
        steps = 2**shift / scales
    elif layer.activation == "step":
        rounded = replace(_round_layer(layer, signal, scales, bits), activation="step")
        steps = np.full(layer.outputs, 1 / integer.STEP_HIGH)
    else:  # sigmoid(z) is (1 + tanh(z / 2)) / 2
        half = 0.5 if layer.activation == "sigmoid" else 1.0
        scales, multipliers = _multipliers(np.full(layer.outputs, half * integer.TANH_ONE), scales)
        rounded = _round_layer(layer, signal, scales, bits)
        rounded = replace(rounded, activation="tanh", multipliers=multipliers)
        steps, zeros = np.full(layer.outputs, half / TOP), zeros + 1 - half
    largest = np.full(layer.outputs, TOP)
    return rounded, _Signal(floats, rounded.forward(signal.integers), steps, zeros, largest)


def _multipliers(wanted: Doubles, scales: Doubles) -> tuple[Doubles, Integers]:
    """Sum scales no finer than `scales`, and what rescales those to `wanted` steps a unit."""
    multipliers = np.clip(np.ceil(wanted / scales * 2**32), 1, INT32_MAX)
    return np.minimum(scales, wanted * 2**32 / multipliers), multipliers.astype(np.int64)


@dataclass(frozen=True)
class _Outputs:
    layer: IntegerLayer
    scales: Doubles
    factors: Integers
    offsets: Integers


def _last_layer(model: Model, signal: _Signal, bits: int, kept: tuple[float, ...]) -> _Outputs:
    layer = model.layers[-1]
    finest, offsets = _finest_scales(layer, signal, bits), np.zeros(layer.outputs)
    if model.task == "regress":
        spans = np.ptp(signal.floats @ layer.weights, axis=0)
        offsets = np.array([target.offset for target in model.targets])
        # An output as large as a full sum must fit, and the multiplier must stay under a half.
        largest = np.abs(offsets) + INT32_MAX / finest
        wanted = np.array([_decimal_scale(*pair) for pair in zip(spans / 10, largest, strict=True)])
        most = finest / 2
    else:  # logits are compared, so they share a scale
        wanted = most = np.full(layer.outputs, finest.min())
    if kept:
        reach = _largest_sums(layer, signal) + np.abs(offsets)
        fits = reach * kept < 0.8 * INT32_MAX
        wanted = np.where(fits if model.task == "regress" else fits.all(), kept, wanted)
    factors = np.ceil(wanted / most - 1e-9).clip(1).astype(np.int64)
    scales, multipliers = wanted / factors, np.zeros(0, np.int64)
    if model.task == "regress":
        scales, multipliers = _multipliers(scales, finest)
    rounded = replace(_round_layer(layer, signal, scales, bits), multipliers=multipliers)
    return _Outputs(rounded, wanted, factors, np.rint(offsets * wanted).astype(np.int64))
