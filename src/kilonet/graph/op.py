"""What every op of a model offers. The ops themselves are in stages/."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from math import prod
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from kilonet.errors import InputError
from kilonet.graph.arrays import Doubles, Floats, Integers, Mask
from kilonet.graph.sensor import Quantity
from kilonet.graph.serial import Tagged, stored

Tensor = NDArray[Any]  # (rows, ...): float32, int8 or uint8; int64 for the C's wider integers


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


@dataclass(frozen=True)
class Cost:
    """Of one call."""

    operations: int = 0  # about how many multiplications
    weights: int = 0
    least_flash_bytes: int = 0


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
    _: KW_ONLY
    # For each input, how many ops back it was made. The model's input lies before the first.
    reads: tuple[int, ...] = stored("reads", (1,))

    refuses: ClassVar[bool] = False  # its C may refuse a row
    elementwise: ClassVar[bool] = False  # each output comes from one input, so C works in place
    passes_on: ClassVar[bool] = False  # its output is its input, so that needs no memory

    @abstractmethod
    def output(self, x: Spec, /) -> Spec:
        """Raises InputError unless the op fits its input, and nothing in it can overflow."""

    @abstractmethod
    def run(self, x: Tensor, /) -> Tensor:
        """Defines the bits that the C must give."""

    def accepts(self, x: Tensor, /) -> Mask:
        """(rows,) which rows get an answer, by the first input."""
        return np.ones(len(x), bool)

    def cost(self, x: Spec, /) -> Cost:
        return Cost()

    def edge_rows(self, usual: Tensor, most: int, /) -> Tensor:
        """Rows like the `usual` one that try the op hardest, for the proof."""
        return usual[None][:0]

    def for_integers(self, x: Spec, /) -> tuple["Op", ...]:
        """What does this op's job where the caller passes integers."""
        return (self,)

    def as_float(self) -> tuple["Op", ...]:
        return (self,)


@dataclass(frozen=True, eq=False)
class IntegerOp(Op):
    """It keeps the float ops that it replaced, so that the model can be turned back."""

    _: KW_ONLY
    replaces: tuple[Op, ...] = stored("replaces", ())

    def as_float(self) -> tuple[Op, ...]:
        return self.replaces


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
        """What must stand before it, where it reads these. The last is a Range check."""

    @abstractmethod
    def plus(self, shifts: Doubles) -> Self:
        """With so much added to each output."""

    def recentred(self, moves: Doubles) -> Self:
        """The same answers, once its inputs' offsets have moved by so much."""
        return self

    def shape(self, widths: Sequence[int]) -> str:
        """In a word, of a model that begins with it and has these widths."""
        return "-".join(map(str, widths))


def index_of(ops: Sequence[Op], kind: type) -> list[int]:
    """Where the ops of a kind are, or the integer ops that replace them."""
    return [at for at, s in enumerate(ops) if any(isinstance(f, kind) for f in s.as_float())]


@dataclass(frozen=True, eq=False)
class Activation(Op):
    """A curve between two layers. `run` gives its bits; training uses `value` and `slope`."""

    elementwise = True
    bounded: ClassVar[bool] = False  # the output stays within -1 to 1; else within the input's size
    rectifies: ClassVar[bool] = False  # it drops about half the signal, so He's rule starts it
    onnx_operators: ClassVar[tuple[str, ...]]  # `parameters` are their attributes

    @property
    def parameters(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if name != "reads"}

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


def specs_of(ops: Sequence[Op], first: Spec) -> list[Spec]:
    """Of every tensor: the input, then each op's output."""
    specs = [first]
    for op in ops:
        require(op.reads and all(0 < back <= len(specs) for back in op.reads))
        specs.append(op.output(*(specs[-back] for back in op.reads)))
    return specs


def run_ops(ops: Sequence[Op], x: Tensor) -> tuple[Tensor, Mask]:
    """The last op's output for every row, and which rows all the ops accept."""
    tensors, accepted = [x], np.ones(len(x), bool)
    furthest = max((back for op in ops for back in op.reads), default=1)
    with np.errstate(all="ignore"):
        for op in ops:
            inputs = [tensors[-back] for back in op.reads]
            accepted &= op.accepts(inputs[0])
            tensors = [*tensors, op.run(*inputs)][-furthest:]
    return tensors[-1], accepted
