"""The integer network. This file is the one place that says how integers round.

A reading x becomes the integer nearest to x * scale, with ties to even. Everything after that is
whole numbers, and every shift rounds down; where a half must round up, the bias holds it.

Where the scale is coarse, as for ADC counts, a float reading keeps some binary places as well.
A whole reading gives the same activation either way.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kilonet.model.routines import Floats

Integers = NDArray[np.int64]

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1
NO_READING = INT32_MIN  # stands for NaN, and fills the outputs of an unknown row
TOP = 32767  # the largest activation
INPUT_SHIFT = 16
STEP_HIGH = 4096

# tanh takes 2048ths and gives 32767ths, by straight lines between points that lie 1/16 apart.
TANH_ONE = 2048
TANH_TABLE = np.rint(TOP * np.tanh(np.arange(97) / 16)).astype(np.int64)
TANH_END = 128 * (len(TANH_TABLE) - 1) - 1


def round_readings(x: Floats, scales: Floats) -> Integers:
    with np.errstate(all="ignore"):
        scaled = np.rint(x * scales)
        return np.where(np.abs(scaled) < 2.0**31, scaled, NO_READING).astype(np.int64)


def round_range(ends: tuple[float, float], scale: float, inwards: bool) -> tuple[int, int]:
    """A guard's ends as integers. A --limit rounds `inwards`, so that nothing outside it passes."""
    scaled = np.array(ends, np.float32) * np.float32(scale)
    low, high = np.rint(scaled)
    if inwards and scale <= 1 and np.ceil(scaled[0]) <= scaled[1]:
        low, high = np.ceil(scaled[0]), np.floor(scaled[1])
    return int(low), int(high)


def rescale(sums: Integers, multipliers: Integers) -> Integers:
    """sums * multipliers / 2^32, with halves rounded up."""
    return (sums * multipliers + 2**31) >> 32


def integer_tanh(z: Integers) -> Integers:
    size = np.minimum(np.abs(z), TANH_END)
    below, above = TANH_TABLE[size >> 7], TANH_TABLE[(size >> 7) + 1]
    return np.sign(z) * (below + ((above - below) * (size & 127) >> 7))


def _freeze(owner: object, *fields: str) -> None:
    for name in fields:
        array = np.array(getattr(owner, name), np.int64, order="C")
        array.flags.writeable = False
        object.__setattr__(owner, name, array)


@dataclass(frozen=True, eq=False)
class IntegerInputs:
    """The guard, and the step from readings to activations. Each array is (inputs,)."""

    lows: Integers
    highs: Integers
    multipliers: Integers

    def __post_init__(self) -> None:
        _freeze(self, "lows", "highs", "multipliers")

    def accepts(self, readings: Integers) -> NDArray[np.bool_]:
        return np.asarray(((readings >= self.lows) & (readings <= self.highs)).all(axis=1))

    def forward(self, readings: Integers) -> Integers:
        return (readings - self.lows) * self.multipliers >> INPUT_SHIFT


@dataclass(frozen=True, eq=False)
class IntegerLayer:
    """Sums in 32 bits. A neuron's scale is in its weights, and the next layer's undo it."""

    weights: Integers  # (inputs, outputs)
    biases: Integers  # (outputs,)
    activation: str  # relu, identity, tanh, step; or none, for the last layer
    bits: int = 8  # of a weight: 8, or 16 where 8 lost too much
    shift: int = 0  # relu and identity
    # (outputs,) for tanh, and for the outputs of a regression; else empty
    multipliers: Integers = field(default_factory=lambda: np.zeros(0, np.int64))

    def __post_init__(self) -> None:
        _freeze(self, "weights", "biases", "multipliers")

    def sums(self, values: Integers) -> Integers:
        # Exact, since no sum comes near 2^53, and far quicker than numpy's integer product.
        products = values.astype(np.float64) @ self.weights.astype(np.float64)
        return products.astype(np.int64) + self.biases

    def forward(self, values: Integers) -> Integers:
        sums = self.sums(values)
        if self.multipliers.size:
            sums = rescale(sums, self.multipliers)
        if self.activation == "tanh":
            return integer_tanh(sums)
        if self.activation == "step":
            return STEP_HIGH * (sums > 0)
        if self.activation == "none":
            return sums
        return np.clip(sums >> self.shift, 0 if self.activation == "relu" else -TOP, TOP)

    def largest_sums(self, largest_inputs: Integers) -> Integers:
        """A bound on every partial sum, in any order."""
        return largest_inputs @ np.abs(self.weights) + np.abs(self.biases)


@dataclass(frozen=True, eq=False)
class IntegerNetwork:
    input_scales: tuple[float, ...]  # float32 values, one for each input of the network
    inputs: IntegerInputs
    layers: tuple[IntegerLayer, ...]
    output_offsets: Integers  # (outputs,) added last
    output_scales: tuple[float, ...]
    fraction_bits: tuple[int, ...] = ()  # for each input, the binary places of a float reading
    spare_scales: tuple[float, ...] = ()  # of the inputs that are only guarded
    output_factors: tuple[int, ...] = ()  # for each output; they reach an earlier model's scale

    def __post_init__(self) -> None:
        _freeze(self, "output_offsets")

    @property
    def output_steps(self) -> Floats:
        """What the float functions multiply the integer outputs by."""
        return (1 / np.array(self.output_scales)).astype(np.float32)

    @cached_property
    def fine(self) -> "IntegerNetwork":
        """The network as the float functions use it, with the fraction bits in its scales."""
        if not self.fraction_bits:
            return self
        bits, coarse = np.array(self.fraction_bits), self.inputs
        inputs = IntegerInputs(
            coarse.lows << bits, coarse.highs << bits, coarse.multipliers >> bits
        )
        scales = tuple(np.ldexp(self.input_scales, bits).tolist())
        return replace(self, input_scales=scales, inputs=inputs, fraction_bits=())

    def round(self, x: Floats) -> Integers:
        return round_readings(x, np.array(self.input_scales, np.float32))

    def forward(self, readings: Integers) -> Integers:
        """Readings that the guard would refuse are taken to be at its edge."""
        values = self.inputs.forward(np.clip(readings, self.inputs.lows, self.inputs.highs))
        for layer in self.layers:
            values = layer.forward(values)
        return values * (self.output_factors or 1) + self.output_offsets

    def is_sound(self, widths: list[int]) -> bool:
        """Whether it has these widths, and its numbers prove that nothing overflows 32 bits."""
        inputs, last = self.inputs, self.layers[-1]
        vectors = (self.input_scales, inputs.lows, inputs.highs, inputs.multipliers)
        scales = np.array(self.input_scales + self.output_scales + self.spare_scales)
        if not (
            [layer.weights.shape for layer in self.layers] == list(pairwise(widths))
            and all(np.shape(vector) == (widths[0],) for vector in vectors)
            and self.output_offsets.shape == np.shape(self.output_scales) == (widths[-1],)
            and len(self.fraction_bits) in (0, widths[0])
            and len(self.output_factors) in (0, widths[-1])
            and _within(self.fraction_bits, 0, INPUT_SHIFT)
            and _within(self.output_factors, 1, INT32_MAX)
            and ((scales > 1e-37) & (scales < 1e37)).all()
            and _within(inputs.lows, INT32_MIN + 1, inputs.highs)
            and _within(inputs.highs, INT32_MIN, INT32_MAX)
            and _within(
                inputs.multipliers, 0, INT32_MAX // np.maximum(inputs.highs - inputs.lows, 1)
            )
        ):
            return False
        largest = inputs.forward(inputs.highs)
        for layer in self.layers:
            if not _layer_is_sound(layer, layer is last):
                return False
            sums = layer.largest_sums(largest)
            if not _within(sums, 0, INT32_MAX):
                return False
            largest = np.full(len(sums), TOP)
        if last.multipliers.size:
            sums = rescale(sums, last.multipliers)
        largest = sums * (self.output_factors or 1) + np.abs(self.output_offsets)
        return _within(largest, 0, INT32_MAX) and (self.fine is self or self.fine.is_sound(widths))


def _layer_is_sound(layer: IntegerLayer, last: bool) -> bool:
    outputs, multiplied = layer.weights.shape[1:], layer.multipliers.size > 0
    return (
        layer.activation in (("none",) if last else ("relu", "identity", "tanh", "step"))
        and layer.bits in (8, 16)
        and layer.shift in range(31)
        and layer.biases.shape == outputs
        and (last or multiplied == (layer.activation == "tanh"))
        and (not multiplied or layer.multipliers.shape == outputs)
        and _within(layer.multipliers, 0, INT32_MAX)
        and _within(np.abs(layer.weights), 0, 2 ** (layer.bits - 1) - 1)
    )


def _within(values: ArrayLike, low: ArrayLike, high: ArrayLike) -> bool:
    return bool(np.all(np.greater_equal(values, low) & np.less_equal(values, high)))
