"""From a float model to integers, one layer at a time, guided by real rows.

Each layer is fitted to the integer activations that the layers before it really give, and each
weight's rounding error is made up for by the weights that are still to be rounded.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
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


def quantize(model: Model, x: Floats, wide: Collection[int] = ()) -> Model:
    """`x` holds rows of the network's inputs that pass the guard. `wide` layers get 16 bits."""
    scales = np.array([_input_scale(sensor) for sensor in model.network_inputs], np.float32)
    inputs, signal = _quantize_inputs(model, x, scales)
    layers = []
    for index, (layer, following) in enumerate(zip(model.layers, model.layers[1:], strict=False)):
        quantized, signal = _hidden_layer(layer, following, signal, 16 if index in wide else 8)
        layers.append(quantized)
    last, offsets, output_scales = _last_layer(model, signal, 16 if len(layers) in wide else 8)
    network = IntegerNetwork(
        tuple(scales.tolist()), inputs, (*layers, last), offsets, output_scales
    )
    return replace(model, integer=network)


def _decimal_scale(span: float, largest: float) -> float:
    """The power of ten that resolves the span, 1 where that does, and in any case fits int32."""
    exponent = max(ceil(log10(STEPS_PER_SPAN / span)), 0) if span else 0
    return 10.0 ** min(exponent, floor(log10(2**30 / max(largest, 1e-25))), 30)


def _input_scale(sensor: Sensor) -> float:
    return _decimal_scale(0 if sensor.whole else sensor.span, max(map(abs, sensor.accepted)))


def _quantize_inputs(model: Model, x: Floats, scales: Floats) -> tuple[IntegerInputs, _Signal]:
    sensors = model.network_inputs
    offsets = np.array([sensor.offset for sensor in sensors])
    lows, highs = integer.round_readings(
        np.array([s.accepted for s in sensors], np.float32).T, scales
    )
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
    inputs = IntegerInputs(lows, highs, np.where(whole > 0.7 * multipliers, whole, multipliers))
    steps = 2**integer.INPUT_SHIFT / inputs.multipliers / scales
    values = inputs.forward(np.clip(integer.round_readings(x, scales), lows, highs))
    zeros = lows / scales.astype(np.float64) - offsets + steps / 2
    return inputs, _Signal(x - offsets, values, steps, zeros, inputs.forward(highs))


def _positive(values: np.ndarray) -> Doubles:
    return np.where(values > 0, values, 1)


def _finest_scales(layer: Layer, signal: _Signal, bits: int) -> Doubles:
    """For each neuron, the most integer steps to a unit of its sum that weights and sum allow."""
    weights = np.abs(layer.weights * signal.steps[:, None])
    worst = signal.largest @ weights + np.abs(layer.biases + signal.zeros @ layer.weights)
    by_weight = (2 ** (bits - 1) - 1) / np.maximum(weights.max(axis=0), 1e-30)
    return np.minimum(by_weight, 0.8 * INT32_MAX / _positive(worst))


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


def _last_layer(
    model: Model, signal: _Signal, bits: int
) -> tuple[IntegerLayer, Integers, tuple[float, ...]]:
    layer = model.layers[-1]
    scales = _finest_scales(layer, signal, bits)
    if model.task != "regress":  # logits are compared, so they share a scale
        scales = np.full(layer.outputs, scales.min())
        rounded = _round_layer(layer, signal, scales, bits)
        return rounded, np.zeros(layer.outputs, np.int64), tuple(scales.tolist())
    spans = np.ptp(signal.floats @ layer.weights, axis=0)
    offsets = np.array([target.offset for target in model.targets])
    # An output as large as a full sum must fit, and the multiplier must stay under a half.
    largest = np.abs(offsets) + INT32_MAX / scales
    wanted = np.array([_decimal_scale(*pair) for pair in zip(spans / 10, largest, strict=True)])
    scales, multipliers = _multipliers(wanted, scales)
    rounded = replace(_round_layer(layer, signal, scales, bits), multipliers=multipliers)
    return rounded, np.rint(offsets * wanted).astype(np.int64), tuple(wanted.tolist())
