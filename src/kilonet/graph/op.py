"""What every op of a model offers. The ops themselves are in ops/."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, astuple, dataclass, replace
from math import prod
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from kilonet.errors import InputError
from kilonet.graph.arrays import Doubles, Floats, Integers, Mask
from kilonet.graph.sensor import WIDE_MARGIN, Quantity
from kilonet.graph.serial import Tagged, stored
from kilonet.graph.state import Variable

Tensor = NDArray[Any]  # (rows, ...): float32, int8 or uint8; int64 for the C's wider integers
Applied = tuple[tuple[Tensor, ...], Mask]  # an op's outputs, and which rows it accepts
CLAMP_SPANS = 0.5  # how far past its training range a clamped feature may go, as a rule


@dataclass(frozen=True, eq=False)
class Spec:
    """What is known of a tensor before any row is run."""

    shape: tuple[int, ...]  # of one row
    dtype: Literal["float32", "int32", "int16", "int8", "uint8"]
    largest: Doubles | None = None  # a bound on the size of each value, once a guard gives one
    quantities: tuple[Quantity, ...] = ()  # what the last axis holds, until a layer mixes it
    scales: tuple[float, ...] = ()  # the caller's integer for each value is round(value * scale)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def steps(self) -> Floats:
        """What the float functions multiply these integers by."""
        return (1 / np.array(self.scales)).astype(np.float32)


@dataclass(frozen=True)
class Cost:
    """Of one call."""

    operations: int = 0  # about how many multiplications
    weights: int = 0
    least_flash_bytes: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(*map(sum, zip(astuple(self), astuple(other), strict=True)))


class OverflowRiskError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "The network's sums could overflow float32. "
            "Lower the learning rate, narrow any --limit, or log in larger units."
        )


class MisfitError(InputError):
    def __init__(self) -> None:
        super().__init__("The model's layers, inputs and outputs do not fit together.")


def require(holds: object) -> None:
    if not holds:
        raise MisfitError


@dataclass(frozen=True, eq=False)
class Op(Tagged, ABC):
    """What a node computes. Most ops define only `output` and `run`."""

    refuses: ClassVar[bool] = False  # its C may refuse a row
    elementwise: ClassVar[bool] = False  # each output comes from one input, so C works in place
    passes_on: ClassVar[bool] = False  # its output is its input, so that needs no memory
    also_gives: ClassVar[tuple[str, ...]] = ()  # what to call its outputs after the first
    gives_ood_features: ClassVar[bool] = False  # in its last output, for the OOD detector

    @abstractmethod
    def output(self, x: Spec, /) -> Spec:
        """Raises InputError unless the op fits its input, and nothing in it can overflow."""

    @abstractmethod
    def run(self, x: Tensor, /) -> Tensor:
        """Defines the bits that the C must give."""

    def accepts(self, x: Tensor, /) -> Mask:
        """(rows,) which rows get an answer, by the first input."""
        return np.ones(len(x), bool)

    def output_specs(self, *inputs: Spec) -> tuple[Spec, ...]:
        return (self.output(*inputs),)

    def apply(self, *inputs: Tensor) -> Applied:
        """An op overrides this if it has several outputs, or refuses by what it computes."""
        return (self.run(*inputs),), self.accepts(inputs[0])

    @property
    def state(self) -> tuple[Variable, ...]:
        """What it keeps between calls. With any, `run` takes consecutive calls from a reset."""
        return ()

    @property
    def memory(self) -> int:
        """In a detector: how many earlier calls its output depends on."""
        return 0

    def cost(self, x: Spec, /) -> Cost:
        return Cost()

    def edge_rows(self, usual: Tensor, most: int, /) -> Tensor:
        """Rows like the `usual` one that try the op hardest, for the proof."""
        return usual[None][:0]

    def for_integers(self, x: Spec, /) -> "Op | None":
        """What does this op's job where the caller passes integers, if any is needed."""
        return self


@dataclass(frozen=True, eq=False)
class FeatureOp(Op):
    """It gives the row of features that a network reads in place of readings."""

    features: tuple[Any, ...] = stored("features")
    _: KW_ONLY
    ranges: tuple[Quantity, ...] = stored("ranges", ())  # of each feature, once it is trained on
    clamps: bool = stored("clamps", False)  # holds each feature near that range
    clamp_spans: float = stored("clamp_spans", CLAMP_SPANS)
    tried: int = stored("tried", 0)  # how many features training chose these from

    refuses = True  # its C includes the guard of the samples

    @property
    def channels_read(self) -> set[int] | None:
        """None stands for all."""
        return None

    @property
    def bounds(self) -> Floats:
        """(2, features): the ends of the clamp."""
        room = self.clamp_spans
        ends = [(q.low - room * q.span, q.high + room * q.span) for q in self.ranges]
        return np.array(ends, np.float32).T

    def features_spec(self) -> Spec:
        require(len(self.ranges) == len(self.features) > 0 and 0 <= self.clamp_spans < WIDE_MARGIN)
        for each in self.ranges:
            each.check()
        return Spec((len(self.features),), "float32", quantities=self.ranges)

    def clamped(self, values: Floats) -> Floats:
        return np.clip(values, *self.bounds) if self.clamps and self.ranges else values

    def keeping(self, indices: Sequence[int]) -> Self:
        return replace(
            self,
            features=tuple(self.features[index] for index in indices),
            ranges=self.ranges and tuple(self.ranges[index] for index in indices),
        )


@dataclass(frozen=True, eq=False)
class RangeCheck(Op):
    """The guard of what the first layer reads. Every model of rows or windows has one."""

    refuses = True
    widest: ClassVar[int] = 0xFFFFFFFF  # a width that lets any finite input pass

    @abstractmethod
    def words(self, widths: Integers | None = None) -> Integers:
        """Its table as the C holds it, or with another width for each input's range."""


@dataclass(frozen=True, eq=False)
class Layer(Op):
    """A float op that holds what was learnt: a dense layer, or an ensemble of trees."""

    noun: ClassVar[str] = "network"  # for a model of such layers

    if TYPE_CHECKING:

        @property
        def weights(self) -> Floats:
            """They tell one training from another."""

        @property
        def biases(self) -> Floats: ...

    @property
    @abstractmethod
    def inputs(self) -> int: ...

    @property
    @abstractmethod
    def outputs(self) -> int: ...

    @abstractmethod
    def range_check(self, quantities: Sequence[Quantity]) -> list[Op]:
        """What must stand before it, where it reads these. The last is a RangeCheck."""

    @abstractmethod
    def plus(self, shifts: Doubles) -> Self:
        """With so much added to each output."""

    def recentred(self, moves: Doubles) -> Self:
        """The same answers, once its inputs' offsets have moved by so much."""
        return self

    @property
    def shape(self) -> str:
        """In a word, of a model that begins with it, unless the layers' widths say it."""
        return ""


@dataclass(frozen=True, eq=False)
class Activation(Op):
    """A curve between two layers. `run` gives its bits; training uses `value` and `slope`."""

    elementwise = True
    bounded: ClassVar[bool] = False  # the output stays within -1 to 1; else within the input's size
    rectifies: ClassVar[bool] = False  # it drops about half the signal, so He's rule starts it
    onnx_operators: ClassVar[tuple[str, ...]]  # `parameters` are their attributes

    @property
    def parameters(self) -> dict[str, float]:
        return dict(vars(self))

    @abstractmethod
    def run(self, x: Floats, /) -> Floats: ...

    def value(self, z: Doubles) -> Doubles:
        """In any float type. Most curves need no formula but that of `run`."""
        return self.run(z)  # type: ignore[arg-type,return-value]

    @abstractmethod
    def slope(self, a: Doubles) -> Doubles:
        """The derivative, in terms of the curve's own output, which training has at hand."""

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32")
        is_bounded = self.bounded and x.largest is not None  # a NaN would stay one
        return Spec(x.shape, x.dtype, np.ones(x.shape) if is_bounded else x.largest)
