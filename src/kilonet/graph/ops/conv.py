"""A convolution. A dense layer of a tensor model is one with a single tap."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.fixed_point import INT8_ENDS, Requantizer
from kilonet.graph.geometry import Geometry
from kilonet.graph.integer import INT32_MAX, INT32_MIN, freeze_integers, within
from kilonet.graph.op import Cost, Op, Spec, Tensor, require
from kilonet.graph.ops.clip import NO_ENDS, Ends, check_ends, clipped
from kilonet.graph.ops.dense import freeze_numbers
from kilonet.graph.serial import Signed, stored


@dataclass(frozen=True, eq=False)
class Filters(Op):
    """Weights of the shape (rows, columns, inputs, outputs), and a bias for each output."""

    geometry: Geometry = stored("geometry")
    weights: Tensor = stored("weights")
    biases: Tensor = stored("biases")

    # If so, input channel c alone feeds the outputs from c * weights.shape[3] on.
    is_depthwise: ClassVar[bool] = False

    @property
    def inputs(self) -> int:
        return int(self.weights.shape[2])

    @property
    def outputs(self) -> int:
        return len(self.biases)

    @property
    def input_pitch(self) -> int:
        """Values from the inputs of one output to those of the next, along a line."""
        return self.inputs * self.geometry.across.stride

    @property
    def keeps_shape(self) -> bool:
        """Whether it runs along one line, and has a tap on the input at each output's place."""
        axis = self.geometry.across
        is_same = (axis.stride, axis.outputs, self.outputs) == (1, axis.size, self.inputs)
        starts = range(0, axis.taps * axis.dilation, axis.dilation)
        return self.geometry.is_line and is_same and axis.before in starts

    @property
    def by_output(self) -> Tensor:
        """(products, outputs): the weights of each output, in the order of summing."""
        return self.weights[tuple(np.transpose(self.geometry.order))].reshape(-1, self.outputs)

    def _shape(self, x: Spec) -> tuple[int, ...]:
        require(self.weights.ndim == 4 and self.weights.shape[:2] == self.geometry.taps)
        outputs = self.weights.shape[3] * (self.inputs if self.is_depthwise else 1)
        require(self.biases.shape == (outputs,))
        return self.geometry.output_shape(x, self.inputs, outputs)

    def _exact_sums(self, x: Tensor) -> Integers:
        """(positions, outputs), for whole numbers as float64.

        No sum comes near 2^53, and this is far quicker than numpy's integer product.
        """
        sums = np.zeros((len(x) * self.geometry.positions, self.outputs))
        for tap, patch in self.geometry.patches(x, 0):
            values, weights = patch.reshape(-1, self.inputs), self.weights[tap].astype(float)
            products = values[:, :, None] * weights if self.is_depthwise else values @ weights
            sums += products.reshape(sums.shape)
        return np.asarray(sums.astype(np.int64) + self.biases)

    def cost(self, x: Spec) -> Cost:
        # Of int8 weights, any share may turn out to feed channels that never change.
        least = self.weights.nbytes if self.weights.dtype == np.float32 else 0
        return Cost(self.weights.size * self.geometry.positions, self.weights.size, least)


@dataclass(frozen=True, eq=False)
class Conv(Filters, kind="conv"):
    weights: Floats = stored("weights")
    biases: Floats = stored("biases")
    ends: Ends = stored("ends", NO_ENDS)

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", freeze_numbers(self.weights))
        object.__setattr__(self, "biases", freeze_numbers(self.biases))

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32")
        require(np.isfinite(self.weights).all() and np.isfinite(self.biases).all())
        check_ends(self.ends)
        return Spec(self._shape(x), "float32")

    def run(self, x: Floats) -> Floats:
        """Start at the bias, then add each product in turn, rounding every time."""
        sums = np.repeat(self.biases[:, None], len(x) * self.geometry.positions, axis=1)
        for tap, patch in self.geometry.patches(x, 0):
            self._add(sums, np.ascontiguousarray(patch.reshape(-1, self.inputs).T), tap)
        return clipped(sums.T.reshape(len(x), self.geometry.positions * self.outputs), self.ends)

    def _add(self, sums: Floats, channels: Floats, tap: tuple[int, int]) -> None:
        """`sums` is (outputs, positions), and `channels` (inputs, positions)."""
        for weights, values in zip(self.weights[tap], channels, strict=True):
            sums += weights[:, None] * values


@dataclass(frozen=True, eq=False)
class Depthwise(Conv, kind="depthwise"):
    is_depthwise = True

    def _add(self, sums: Floats, channels: Floats, tap: tuple[int, int]) -> None:
        sums += (self.weights[tap][:, :, None] * channels[:, None]).reshape(sums.shape)


@dataclass(frozen=True, eq=False)
class IntegerConv(Filters, kind="integer-conv"):
    """Sums (input - zero point) * weight in 32 bits, which wrap round as TFLite's do."""

    weights: Integers = stored("weights")
    biases: Integers = stored("biases")
    zero_point: Signed = stored("zero_point")  # of the input
    requantizer: Requantizer = stored("requantizer")

    def __post_init__(self) -> None:
        freeze_integers(self, "weights", "biases")

    def output(self, x: Spec) -> Spec:
        shape = self._shape(x)
        require(x.dtype == "int8" and within(self.zero_point, *INT8_ENDS))
        require(within(self.weights, *INT8_ENDS) and within(self.biases, INT32_MIN, INT32_MAX))
        require(within(np.abs(self.by_output).sum(axis=0) * 128, 0, INT32_MAX))
        self.requantizer.check(self.outputs)
        return Spec(shape, "int8")

    @property
    def sum_ranges(self) -> Integers:
        """(2, outputs): the least and the most that a sum can be, with its bias."""
        weights, steps = self.by_output, np.array(INT8_ENDS)[:, None] - self.zero_point
        rising, falling = np.maximum(weights, 0).sum(axis=0), np.minimum(weights, 0).sum(axis=0)
        return self.biases + steps * rising + steps[::-1] * falling

    def run(self, x: Tensor) -> Tensor:
        y = self.requantizer.apply(self._exact_sums(x.astype(np.float64) - self.zero_point))
        return y.reshape(len(x), self.geometry.positions * self.outputs)


@dataclass(frozen=True, eq=False)
class IntegerDepthwise(IntegerConv, kind="integer-depthwise"):
    is_depthwise = True
