"""The ends of a tensor model: the tensors that its caller fills and reads in the arena."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from kilonet.errors import InputError
from kilonet.graph.arrays import Doubles, Floats, Integers, Mask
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
from kilonet.graph.image_spec import ImageSpec
from kilonet.graph.inputs import Input, Readings, RowInput
from kilonet.graph.integer import within
from kilonet.graph.ood_margin import MarginCheck
from kilonet.graph.op import Op, Spec, Tensor, require
from kilonet.graph.ops.clip import NO_ENDS
from kilonet.graph.ops.conv import Filters
from kilonet.graph.sensor import Sensor
from kilonet.graph.serial import stored

MOST_OPS, MOST_WEIGHTS, MOST_VALUES_IN_ALL = 256, 1 << 23, 1 << 24
MOST_OPERATIONS = 200_000_000  # of one call: a few seconds on the fastest of these chips
VALUES_PER_BLOCK = 1 << 17  # in the largest tensor, for the rows that Python runs together
BYTES = QuantParams(1.0, 0)  # of a picture, whose values stand for themselves


def check_limits(ops: Sequence[Op], specs: Iterable[Spec] = (), operations: int = 0) -> None:
    weights = sum(op.weights.size for op in ops if isinstance(op, Filters))
    values = sum(spec.size for spec in specs)
    if len(ops) > MOST_OPS or weights > MOST_WEIGHTS or values > MOST_VALUES_IN_ALL:
        raise InputError(
            f"The network passes the limit of {MOST_OPS} layers, {MOST_WEIGHTS:,} weights or "
            f"{MOST_VALUES_IN_ALL:,} values in all its tensors. Use a smaller one."
        )
    if operations > MOST_OPERATIONS:
        raise InputError(
            f"The network takes {operations:,} multiplications for one answer, and "
            f"the limit is {MOST_OPERATIONS:,}. Use a smaller network."
        )


@dataclass(frozen=True)
class Binding:
    """An input or an output, as its file has it."""

    shape: tuple[int, ...] = stored("shape")
    dtype: Literal["float32", "int8", "uint8"] = stored("dtype", "float32")
    qparams: QuantParams | None = stored("encoding", None)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def as_float(self) -> "Binding":
        return Binding(self.shape)

    @property
    def encoded_range(self) -> Sensor | None:
        """Its integers span the readings that calibrated it."""
        if not self.qparams:
            return None
        ends = ENDS[self.dtype]
        low, high, middle = self.qparams.dequantize([*ends, sum(ends) // 2]).tolist()
        return Sensor("x", "", low, high, middle)

    def check(self) -> None:
        check_size(*self.shape)
        require(self.qparams.fits(self.dtype) if self.qparams else self.dtype == "float32")

    def encoded(self, values: Floats) -> Tensor:
        return self.qparams.quantize(values, self.dtype) if self.qparams else values

    def decoded(self, raw: Tensor) -> Floats:
        """An array of its own integer type is taken as encoded, and any other as real numbers."""
        with np.errstate(all="ignore"):
            if self.qparams and raw.dtype == self.dtype:
                return self.qparams.dequantize(raw)
            return raw.astype(np.float32)

    def fits(self, x: Tensor) -> bool:
        """Axes of length 1 do not count, each input may be flat, and one alone is one row."""
        own = (_long_axes(self.shape), _long_axes((self.size,)))
        return x.dtype.kind in "fiu" and (
            _long_axes(x.shape[1:]) in own or _long_axes(x.shape) in own
        )

    def rows(self, X: ArrayLike) -> Tensor:
        """(rows, size)"""
        if not self.fits(x := np.asarray(X)):
            shape = ", ".join(map(str, self.shape))
            raise InputError(
                f"The model takes numbers in an array of shape (rows, {shape}), "
                f"not {x.dtype} of shape {x.shape}."
            )
        return x.reshape(-1, self.size)

    def own_type(self, x: Tensor) -> Tensor:
        if self.qparams and not (x.dtype.kind in "iu" and within(x, *ENDS[self.dtype])):
            raise InputError(
                f"invoke takes the model's own {self.dtype} values, and these are {x.dtype} or "
                "out of its range. forward takes real numbers."
            )
        with np.errstate(all="ignore"):
            return x.astype(self.dtype)


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size != 1]


@dataclass(frozen=True)
class TensorInput(Input, kind="tensor"):
    """A row of readings holds all the inputs, flat and in turn.

    It has a sensor for each input, or, in a dense network, for each value.
    """

    bindings: tuple[Binding, ...] = stored("bindings")
    image: ImageSpec | None = stored("image", None)  # where kilonet trained it on images

    @property
    def specs(self) -> list[Spec]:
        return [Spec(each.shape, each.dtype) for each in self.bindings]

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the only input, or else of a row."""
        return self.bindings[0].shape if len(self.bindings) == 1 else (self.size,)

    @property
    def as_float(self) -> "TensorInput":
        if self.image:  # whose input is the same at either precision
            return self
        return replace(self, bindings=tuple(each.as_float for each in self.bindings))

    @property
    def is_flat(self) -> bool:
        return len(self.bindings) == 1 and len(_long_axes(self.shape)) <= 1

    def check(self) -> None:
        super().check()
        for binding in self.bindings:
            binding.check()
        require(not self.image or self.shape == self.image.shape)
        require(len(self.sensors) in (len(self.bindings), self.size if self.is_flat else 0))

    def rows_per_block(self, largest: int) -> int:
        return max(1, VALUES_PER_BLOCK // largest)

    def by_value(self, facts: ArrayLike) -> Doubles:
        """From a fact for each sensor, or for each input, to one for each value of a row."""
        each, sizes = np.asarray(facts), [binding.size for binding in self.bindings]
        return np.repeat(each, sizes, axis=0) if len(each) == len(sizes) else each

    def readings(self, X: Any) -> Floats:
        """In real units."""
        if hasattr(X, "columns") and len(self.sensors) == self.size:
            X = RowInput(self.sensors).readings(X)
        pairs = zip(self.bindings, self._arrays(X), strict=True)
        parts = [binding.decoded(x) for binding, x in pairs]
        return np.hstack(parts) if len(parts) > 1 else parts[0]

    def tensors(self, X: Any) -> list[Tensor]:
        """What the C's inputs hold, from arrays of their own types."""
        return [each.own_type(x) for each, x in zip(self.bindings, self._arrays(X), strict=True)]

    def encoded(self, readings: Readings) -> list[Tensor]:
        parts = self.split(readings[:])
        return [each.encoded(x) for each, x in zip(self.bindings, parts, strict=True)]

    def split(self, rows: Tensor) -> list[Tensor]:
        """(rows, size) for each input."""
        return np.split(rows, np.cumsum([each.size for each in self.bindings])[:-1], axis=-1)

    def accepts(self, x: Floats, is_guarded: bool) -> Mask:
        """By the C's guard. Without one: any finite input that is not far past its integers."""
        ranges = self.sensors if is_guarded else [each.encoded_range for each in self.bindings]
        ends = self.by_value([each.exact_ends if each else NO_ENDS for each in ranges])
        lows, highs = ends.astype(np.float32).T
        return np.asarray(((x >= lows) & (x <= highs)).all(axis=1))

    def fits(self, x: Tensor) -> bool:
        return Binding(self.shape).fits(x)

    def samples_of(self, channels: int) -> int | None:
        """How many samples of so many channels make one input, if its shape tells."""
        shape = self._plane
        return prod(shape) // channels if len(shape) == 2 and shape.count(channels) == 1 else None

    def takes_columns(self, count: int) -> bool:
        """Whether so many columns of a log hold a whole input, or one sample of it."""
        return count == self.size or bool(self.samples_of(count))

    def of_windows(self, windows: Readings) -> Floats:
        """(rows, size) from (rows, samples, channels). A network may take channels first."""
        x = windows[:] if self._plane[1] == windows.shape[2] else windows[:].transpose(0, 2, 1)
        return x.reshape(-1, self.size)

    @property
    def _plane(self) -> list[int]:
        shape = _long_axes(self.shape)
        return [*shape, 1] if shape and len(shape) == len(self.bindings) == 1 else shape

    def _arrays(self, X: Any) -> list[Tensor]:
        """(rows, size) for each input. Several come as a list, or side by side in one array."""
        count = len(self.bindings)
        if count == 1 or isinstance(X, np.ndarray):
            return self.split(Binding(self.shape).rows(X))
        if not isinstance(X, list | tuple) or len(X) != count:
            raise InputError(f"The model has {count} inputs. Give a list with an array for each.")
        arrays = [binding.rows(x) for binding, x in zip(self.bindings, X, strict=True)]
        if len({len(each) for each in arrays}) > 1:
            counts = ", ".join(str(len(each)) for each in arrays)
            raise InputError(f"The inputs must have equally many rows, and they have {counts}.")
        return arrays


@dataclass(frozen=True)
class TensorOutput(Head, kind="tensor"):
    """`forward` gives the file's own outputs in real units, flat and in turn."""

    bindings: tuple[Binding, ...] = stored("bindings")
    columns: tuple[Target, ...] = stored("targets", ())  # empty if the outputs have no names
    names: tuple[str, ...] = stored("classes", ())
    is_probability: bool = stored("is_probability", False)  # else a classifier gives logits
    margin_check: MarginCheck | None = stored("margins", None)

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

    @property
    def logit_scale(self) -> float:
        """The integers between two logits that differ by 1. It is 0 for floats."""
        qparams = self.bindings[0].qparams
        return 1 / float(qparams.scale) if qparams else 0

    @property
    def as_float(self) -> "TensorOutput":
        return replace(self, bindings=tuple(each.as_float for each in self.bindings))

    def check(self, specs: Sequence[Spec]) -> None:
        given = [(each.size, each.dtype) for each in specs]
        require(given == [(each.size, each.dtype) for each in self.bindings])
        require(len(specs) == 1 or not self.names)
        require(not self.margin_check or (self.names and not self.is_probability))
        for binding in self.bindings:
            binding.check()

    def outputs(self, width: int) -> int:
        require(len(self.names) in (0, max(width, 2)))
        require(len(self.columns) in (0, 1 if self.names else width))
        return width

    def values(self, raw: Sequence[Tensor], spec: Spec) -> Floats:
        return np.hstack([each.decoded(y) for each, y in zip(self.bindings, raw, strict=True)])

    def classify(self, y: Outputs) -> Integers:
        if not self.names:
            return super().classify(y)
        values = y.values - np.float32(self.threshold) if y.values.shape[1] == 1 else y.values
        return np.where(y.accepted, winners(values), UNKNOWN)

    def strangeness(self, raw: Tensor) -> Integers:
        """The values of NAME_strangeness, for the outputs of NAME_invoke."""
        assert self.margin_check
        logits = raw.reshape(len(raw), len(self.names))
        return self.margin_check.strangeness(logits, self.logit_scale, winners(logits))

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
