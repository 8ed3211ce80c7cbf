"""A network that takes one tensor and gives another, as its file from another tool does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from kilonet.errors import InputError
from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.display import html_table
from kilonet.graph.fixed_point import ENDS, QuantParams
from kilonet.graph.geometry import check_size
from kilonet.graph.heads import (
    LEAST_SHARE,
    UNKNOWN,
    Head,
    Outputs,
    Target,
    Task,
    probabilities_of,
    winners,
)
from kilonet.graph.inputs import Input, Readings, RowInput
from kilonet.graph.integer import within
from kilonet.graph.model import Given, Model
from kilonet.graph.op import Layer, Op, Spec, Tensor, require
from kilonet.graph.ops.clip import NO_ENDS
from kilonet.graph.ops.conv import Filters
from kilonet.graph.sensor import Sensor
from kilonet.graph.serial import stored
from kilonet.graph.wiring import nodes_of

MOST_OPERATIONS = 200_000_000  # of one call: a few seconds on the fastest of these chips
MOST_OPS, MOST_WEIGHTS, MOST_VALUES_IN_ALL = 256, 1 << 23, 1 << 24
VALUES_PER_BLOCK = 1 << 17  # in the largest tensor, for the rows that Python runs together


def check_limits(ops: Sequence[Op], specs: Sequence[Spec]) -> None:
    weights = sum(op.weights.size for op in ops if isinstance(op, Filters))
    values = sum(spec.size for spec in specs)
    if len(ops) > MOST_OPS or weights > MOST_WEIGHTS or values > MOST_VALUES_IN_ALL:
        raise InputError(
            f"The network passes the limit of {MOST_OPS} layers, {MOST_WEIGHTS:,} weights or "
            f"{MOST_VALUES_IN_ALL:,} values in all its tensors. Use a smaller one."
        )


@dataclass(frozen=True)
class TensorInput(Input, kind="tensor"):
    """It has one sensor for all its values, unless the network is dense."""

    shape: tuple[int, ...] = stored("shape")
    dtype: Literal["float32", "int8", "uint8"] = stored("dtype", "float32")
    qparams: QuantParams | None = stored("encoding", None)

    @property
    def spec(self) -> Spec:
        return Spec(self.shape, self.dtype)

    def check(self) -> None:
        super().check()
        check_size(*self.shape)
        require(len(self.sensors) in (1, prod(self.shape)))
        require(self.qparams.fits(self.dtype) if self.qparams else self.dtype == "float32")

    def readings(self, X: Any) -> Floats:
        """In real units. An array of the input's own integer type is taken as encoded."""
        if hasattr(X, "columns") and len(self.sensors) == prod(self.shape):
            X = RowInput(self.sensors).readings(X)
        x = self._rows(X)
        with np.errstate(all="ignore"):
            is_encoded = self.qparams and x.dtype == self.dtype
            return (
                self.qparams.dequantize(x) if self.qparams and is_encoded else x.astype(np.float32)
            )

    def tensors(self, X: ArrayLike) -> Tensor:
        """What the C's input holds."""
        x = self._rows(X)
        if self.qparams and not (x.dtype.kind in "iu" and within(x, *ENDS[self.dtype])):
            raise InputError(
                f"invoke takes the model's own {self.dtype} values, and these are {x.dtype} or "
                "out of its range. forward takes real numbers."
            )
        with np.errstate(all="ignore"):
            return x.astype(self.dtype)

    def encoded(self, readings: Floats) -> Tensor:
        return self.qparams.quantize(readings, self.dtype) if self.qparams else readings

    def fits(self, x: Tensor) -> bool:
        """Axes of length 1 do not count, each input may be flat, and one alone is one row."""
        own = (_long_axes(self.shape), _long_axes((prod(self.shape),)))
        return x.dtype.kind in "fiu" and (
            _long_axes(x.shape[1:]) in own or _long_axes(x.shape) in own
        )

    def samples_of(self, channels: int) -> int | None:
        """How many samples of so many channels make one input, if its shape tells."""
        shape = self._plane
        return prod(shape) // channels if len(shape) == 2 and shape.count(channels) == 1 else None

    def takes_columns(self, count: int) -> bool:
        """Whether so many columns of a log hold a whole input, or one sample of it."""
        return count == prod(self.shape) or bool(self.samples_of(count))

    def of_windows(self, windows: Readings) -> Floats:
        """(rows, size) from (rows, samples, channels). A network may take channels first."""
        x = windows[:] if self._plane[1] == windows.shape[2] else windows[:].transpose(0, 2, 1)
        return x.reshape(-1, prod(self.shape))

    @property
    def _plane(self) -> list[int]:
        shape = _long_axes(self.shape)
        return [*shape, 1] if len(shape) == 1 else shape

    def _rows(self, X: ArrayLike) -> Tensor:
        if not self.fits(x := np.asarray(X)):
            shape = ", ".join(map(str, self.shape))
            raise InputError(
                f"The model takes numbers in an array of shape (rows, {shape}), "
                f"not {x.dtype} of shape {x.shape}."
            )
        return x.reshape(-1, prod(self.shape))


def encoded_range(qparams: QuantParams, dtype: str) -> Sensor:
    """Quantization parameters span the readings that calibrated them."""
    low, high, middle = qparams.dequantize([*ENDS[dtype], sum(ENDS[dtype]) // 2]).tolist()
    return Sensor("x", "", low, high, middle)


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size != 1]


@dataclass(frozen=True)
class TensorOutput(Head, kind="tensor"):
    """`forward` gives the file's own output, in real units."""

    shape: tuple[int, ...] = stored("shape")
    qparams: QuantParams | None = stored("encoding", None)
    columns: tuple[Target, ...] = stored("targets", ())  # empty if the outputs have no names
    names: tuple[str, ...] = stored("classes", ())
    is_probability: bool = stored("is_probability", False)  # else a classifier gives logits

    @property
    def task(self) -> Task:  # type: ignore[override]
        return "classify" if self.names else "regress"

    @property
    def targets(self) -> tuple[Target, ...]:
        return self.columns or (Target("class" if self.names else "y"),)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.names

    @property
    def threshold(self) -> float:
        """Above it, a single output votes for the second class."""
        return 0.5 if self.is_probability else 0.0

    def outputs(self, width: int) -> int:
        require(width == prod(self.shape) and len(self.names) in (0, max(width, 2)))
        require(len(self.columns) in (0, 1 if self.names else width))
        return width

    def classify(self, y: Outputs) -> Integers:
        if not self.names:
            return super().classify(y)
        values = y.values - np.float32(self.threshold) if y.values.shape[1] == 1 else y.values
        return np.where(y.accepted, winners(values), UNKNOWN)

    def logits(self, outputs: Floats) -> Floats:
        if not (self.names and self.is_probability):
            return outputs
        p = np.clip(outputs, LEAST_SHARE, 1 - LEAST_SHARE)
        return np.log(p / (1 - p) if p.shape[1] == 1 else p)

    def probabilities(self, y: Outputs) -> Floats:
        if not self.names:
            return super().probabilities(y)
        if not self.is_probability:
            return self.forward(replace(y, values=probabilities_of(y.values)))
        p = self.forward(y)
        return np.column_stack([1 - p, p]) if p.shape[1] == 1 else p


@dataclass(frozen=True, eq=False, repr=False)
class TensorModel(Model):
    if TYPE_CHECKING:  # the file holds them by their families, and so with their kinds
        input: TensorInput = stored("input")
        head: TensorOutput = stored("head")
    float_ops: tuple[Op, ...] = stored("float_stages", ())  # if kilonet quantised it

    def __post_init__(self) -> None:
        require(isinstance(self.head, TensorOutput))
        self.input.check()
        check_limits(self.ops, ())
        check_limits(self.ops, self.specs)
        (spec := self.dataset).check()
        require(len(spec.inputs) * (spec.window or 1) in (0, self.specs[0].size))
        require(self.ops and self.outputs)
        qparams, dtype = self.head.qparams, self.specs[-1].dtype
        require(qparams.fits(dtype) if qparams else dtype == "float32")
        require(not self.float_ops or self.as_float.precision == "float32")
        if self.cost.operations > MOST_OPERATIONS:
            raise InputError(
                f"The network takes {self.cost.operations:,} multiplications for one answer, and "
                f"the limit is {MOST_OPERATIONS:,}. Use a smaller network."
            )

    def invoke(self, X: ArrayLike) -> Tensor:
        """(rows, *output shape): the bits of NAME_invoke, for inputs of the model's own type."""
        return self._last(self.input.tensors(X)).reshape(-1, *self.head.shape)

    def every_tensor(self, x: Tensor) -> list[Tensor]:
        """The input, then each op's output, all as (rows, size)."""
        tensors = [x]
        with np.errstate(all="ignore"):
            for op, inputs in nodes_of(self.ops):
                tensors.append(op.run(*(tensors[each] for each in inputs)).reshape(len(x), -1))
        return tensors

    def blocks(self, x: Tensor) -> Iterator[Tensor]:
        step = max(1, VALUES_PER_BLOCK // max(spec.size for spec in self.specs))
        return (x[at : at + step] for at in range(0, len(x), step))

    def _last(self, x: Tensor) -> Tensor:
        none = np.empty((0, self.outputs), self.specs[-1].dtype)
        return np.concatenate([none, *(self.every_tensor(each)[-1] for each in self.blocks(x))])

    def _outputs(self, X: Given) -> Outputs:
        readings = self.input.readings(X)
        raw = self._last(self.input.encoded(readings))
        values = self.head.qparams.dequantize(raw) if self.head.qparams else raw
        return Outputs(raw, values, self.accepts(readings), readings, self.sensors)

    def accepts(self, X: Given) -> Mask:
        """By the C's guard. Without one: any finite input that is not far past its qparams."""
        x, qparams = self.input.readings(X), self.input.qparams
        ends = [each.exact_ends for each in self.sensors]
        if not self.has_float_functions:
            ends = [encoded_range(qparams, self.input.dtype).exact_ends if qparams else NO_ENDS]
        lows, highs = np.array(ends, np.float32).T
        return np.asarray(((x >= lows) & (x <= highs)).all(axis=1))

    @cached_property
    def is_dense(self) -> bool:
        """Whether it takes a row of readings, and so has float functions and a guard in its C."""
        flat = len(_long_axes(self.input.shape)) <= 1
        layers = [op.geometry for op in self.ops if hasattr(op, "geometry")]
        return flat and all(each.positions == 1 and each.is_pointwise for each in layers)

    @property
    def has_float_functions(self) -> bool:
        return self.is_dense and len(self.sensors) == self.specs[0].size

    @property
    def precision(self) -> str:
        return "float32" if all(spec.dtype == "float32" for spec in self.specs) else "int8"

    @cached_property
    def as_float(self) -> "TensorModel":
        """A file that came as int8 has no float form, and stays as it is."""
        if not self.float_ops:
            return self
        given = replace(self.input, dtype="float32", qparams=None)
        head = replace(self.head, qparams=None)
        return replace(self, input=given, ops=self.float_ops, head=head, float_ops=())

    @property
    def layers(self) -> list[Filters]:  # type: ignore[override]
        return self.as_float.find(Filters)  # type: ignore[type-abstract]

    @property
    def shape(self) -> str:
        return "-".join(map(str, self.widths))

    @property
    def noun(self) -> str:
        return Layer.noun

    @property
    def widths(self) -> list[int]:
        """The input's size, then the channels of each layer that has weights."""
        return [self.specs[0].size, *(layer.outputs for layer in self.layers)]

    def __repr__(self) -> str:
        return f"<kilonet.Model {self._title}>"

    def _repr_html_(self) -> str:
        return html_table([("Model", self._title)])

    @property
    def _title(self) -> str:
        ends = f"{self.input.dtype} {self.input.shape} -> {self.specs[-1].dtype} {self.head.shape}"
        return f"{self.digest}: {self.task}, {len(self.ops)} layers, {ends}"
