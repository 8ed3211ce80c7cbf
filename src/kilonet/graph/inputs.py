"""What a model's caller passes: a row of readings, or a window of samples."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Literal, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kilonet.errors import InputError
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.events import Debounce
from kilonet.graph.integer import INT16_ENDS, are_scales
from kilonet.graph.op import Op, Spec, Tensor, require
from kilonet.graph.sensor import Sensor
from kilonet.graph.serial import Tagged, stored

SHORTEST, LONGEST = 8, 200_000  # samples in a window: 4 s at 48 kHz
LONGEST_FOR_FEATURES = 4096  # a longer window is taken as frames
LONGEST_HOP = 30_000  # or the window's length. A small stream counts in an int, perhaps of 16 bits.
MOST_CHANNELS = 64
# These keep the work of one block in the processor's cache.
ROWS_PER_BLOCK, SAMPLES_PER_BLOCK = 4096, 40_000


class Sliceable(Protocol):
    """Windows that become an array only when some are picked."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __len__(self) -> int: ...
    def __getitem__(self, rows: Any, /) -> Floats: ...


Readings = Floats | Sliceable  # (rows, *shape)


def windows_per_block(length: int) -> int:
    return max(16 if length <= LONGEST_FOR_FEATURES else 2, SAMPLES_PER_BLOCK // length)


@dataclass(frozen=True)
class Input(Tagged, ABC):
    sensors: tuple[Sensor, ...] = stored("sensors")

    @property
    def names(self) -> list[str]:
        return [sensor.name for sensor in self.sensors]

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """Of what one call takes."""

    @property
    def specs(self) -> list[Spec]:
        """Of the graph's inputs."""
        return [Spec(self.shape, "float32", None, self.sensors)]

    @property
    def size(self) -> int:
        return sum(spec.size for spec in self.specs)

    @property
    def as_float(self) -> Self:
        """That of the model before it was quantised."""
        return self

    def rows_per_block(self, largest: int) -> int:
        """For Python to run together, where the `largest` tensor has so many values."""
        return ROWS_PER_BLOCK

    def encoded(self, readings: Readings) -> list[Tensor]:
        """The graph's inputs."""
        with np.errstate(all="ignore"):
            return [np.asarray(readings, np.float32)]

    @abstractmethod
    def readings(self, X: ArrayLike | Sliceable) -> Readings:
        """What the user gave, checked and as (rows, *shape)."""

    def of_windows(self, windows: Readings) -> Readings:
        """From (rows, samples, channels), as a log is cut."""
        return windows

    def check(self) -> None:
        require(self.sensors)
        for sensor in self.sensors:
            sensor.check()


@dataclass(frozen=True)
class ScaledInput(Input):
    """One that may have `_int` functions."""

    _: KW_ONLY
    # They take round(reading * scale). Empty if the model has none.
    scales: tuple[float, ...] = stored("scales", ())

    integer_type: ClassVar[Literal["int32", "int16"]]

    @property
    def specs(self) -> list[Spec]:
        return [replace(super().specs[0], scales=self.scales)]

    @property
    def integer_spec(self) -> Spec:
        return replace(self.specs[0], dtype=self.integer_type)

    @property
    def as_float(self) -> Self:
        return replace(self, scales=())

    def check(self) -> None:
        super().check()
        require(len(self.scales) in (0, len(self.sensors)) and are_scales(self.scales))

    @abstractmethod
    def integers(self, X: ArrayLike) -> Integers:
        """For the `_int` functions. An input that is never read becomes 0."""


def by_name(X: Any, inputs: list[str]) -> Any:
    """A data frame's columns in the order of these inputs, unless they have no names."""
    names = [name for name in getattr(X, "columns", ()) if isinstance(name, str)]
    missing = [name for name in inputs if name not in names]
    if names and missing and inputs != [f"x{index}" for index in range(len(inputs))]:
        raise InputError(f"The data frame has no column {missing[0]!r}, which the model needs.")
    return X if missing else X[inputs]


@dataclass(frozen=True)
class RowInput(ScaledInput, kind="rows"):
    integer_type = "int32"

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.sensors),)

    def readings(self, X: ArrayLike | Sliceable) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self._table(X), np.float32)

    def integers(self, X: ArrayLike) -> Integers:
        x = np.where([sensor.guarded for sensor in self.sensors], self._table(X), 0)
        if not (np.abs(x.astype(np.float64)) <= 2**31).all() or (x != np.rint(x)).any():
            raise InputError("The _int methods take int32 values: round(reading * input_scales).")
        return x.astype(np.int64)

    def _table(self, X: Any) -> NDArray[Any]:
        inputs = self.names
        X = by_name(X, inputs)
        try:
            x = np.asarray(X)
            x = x if x.dtype.kind in "fiu" else x.astype(np.float64)
        except ValueError as error:
            raise InputError(f"The model takes a table of numbers: {error}.") from error
        if x.ndim != 2 or x.shape[1] != len(inputs):
            raise InputError(
                f"The model takes an array of shape (rows, {len(inputs)}), not {x.shape}. "
                f"Its inputs are {', '.join(inputs)}."
            )
        return x


@dataclass(frozen=True, eq=False)
class Recording:
    """Acts as an array of some rows, but keeps the rows that came before them."""

    samples: Floats  # in order
    rows: Integers

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.rows), self.samples.shape[1]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> Any:
        return Recording(self.samples, self.rows[rows])

    def through(self, op: Op) -> Floats:
        """What an op that remembers gives for these rows."""
        with np.errstate(all="ignore"):
            return op.run(self.samples[: self.rows.max(initial=0) + 1])[self.rows]


@dataclass(frozen=True)
class HistoryInput(Input, kind="history"):
    """Rows of readings that follow each other in time."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.sensors),)

    def readings(self, X: ArrayLike | Sliceable) -> Recording:
        if isinstance(X, Recording):
            return X
        samples = RowInput(self.sensors).readings(X)
        return Recording(samples, np.arange(len(samples)))


@dataclass(frozen=True)
class WindowInput(ScaledInput, kind="windows"):
    length: int = stored("length")  # in samples, each with a reading of every sensor
    hop: int = stored("hop")  # samples from one answer of the stream to the next
    rate: float | None = stored("rate", None)  # samples a second
    debounce: Debounce = stored("debounce", Debounce())  # of a stream of classes

    integer_type = "int16"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.length, len(self.sensors)

    def rows_per_block(self, largest: int) -> int:
        return windows_per_block(self.length)

    def check(self) -> None:
        super().check()
        require(
            SHORTEST <= self.length <= LONGEST and 1 <= self.hop <= max(LONGEST_HOP, self.length)
        )
        self.debounce.check()
        require(len(self.sensors) <= MOST_CHANNELS and (self.rate is None or self.rate > 0))

    def integers(self, X: ArrayLike) -> Integers:
        is_read = [sensor.guarded for sensor in self.sensors]
        return _as_int16(np.where(is_read, self.readings(X)[:], 0))

    def readings(self, X: Any) -> Readings:
        """Flat windows, as the C takes them, will do too."""
        windows = X if hasattr(X, "shape") else np.asarray(X)
        if windows.shape[1:] == (self.size,):
            return np.reshape(np.asarray(windows), (-1, *self.shape))
        if windows.shape[1:] != self.shape:
            raise InputError(
                f"The model takes windows: an array of shape (rows, {self.length}, "
                f"{len(self.sensors)}), not {windows.shape}. "
                f"Its channels are {', '.join(self.names)}."
            )
        return windows


@dataclass(frozen=True)
class StreamInput(ScaledInput, kind="stream"):
    """Samples in order, for a detector. Its graph takes one step of `hop` samples in each call."""

    hop: int = stored("hop")
    rate: float | None = stored("rate", None)  # samples a second

    integer_type = "int16"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.hop, len(self.sensors)

    def check(self) -> None:
        super().check()
        require(1 <= self.hop <= LONGEST_FOR_FEATURES and len(self.sensors) <= MOST_CHANNELS)
        require(all(each.used for each in self.sensors) and (self.rate is None or self.rate > 0))

    def readings(self, X: Any) -> Floats:
        """(samples, channels). With one channel, a flat array will do too."""
        is_flat = len(self.sensors) == 1 and np.ndim(X) == 1
        return RowInput(self.sensors).readings(np.reshape(X, (-1, 1)) if is_flat else X)

    def integers(self, X: ArrayLike) -> Integers:
        return _as_int16(self.readings(X))


def _as_int16(x: NDArray[Any]) -> Integers:
    if (x != np.clip(np.rint(x), *INT16_ENDS)).any():
        raise InputError("The _int methods take int16 values: round(reading * input_scales).")
    return x.astype(np.int64)
