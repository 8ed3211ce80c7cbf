"""The frozen model: every number of the shipped network, and the arithmetic that defines it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kilonet.errors import InputError
from kilonet.files import replace_files
from kilonet.model import routines
from kilonet.model.activations import ACTIVATIONS
from kilonet.model.network import Layer, can_overflow
from kilonet.model.routines import Floats
from kilonet.model.sensor import LARGEST_READING, Sensor

Task = Literal["classify", "regress"]

UNKNOWN = -1
UNKNOWN_BITS = 0x7FC00000
UNKNOWN_VALUE = np.uint32(UNKNOWN_BITS).view(np.float32)
ROWS_PER_BLOCK = 4096  # keeps the reference's sums in the processor's cache


@dataclass(frozen=True)
class Target:
    """A column that the model predicts."""

    name: str
    unit: str = ""
    offset: float = 0.0  # regression: a float32 value that is added last


@dataclass(frozen=True, eq=False)
class Model:
    """A trained network. Its methods give the same bits as the exported C."""

    task: Task
    sensors: tuple[Sensor, ...]
    layers: tuple[Layer, ...]
    targets: tuple[Target, ...]
    labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self._is_consistent():
            raise InputError("The model's layers, inputs and outputs do not fit together.")
        for sensor in self.sensors:
            numbers = (sensor.low, sensor.high, sensor.offset, *(sensor.limit or ()))
            if not all(abs(number) <= LARGEST_READING for number in numbers):
                raise InputError(
                    f"The range of {sensor.name!r} passes ±{LARGEST_READING:g}, more than the "
                    "model's float32 can work with. Log it in a larger unit, or leave it out."
                )
        reach = np.array([sensor.reach for sensor in self.sensors], np.float64)
        offsets_fit = all(abs(target.offset) <= LARGEST_READING for target in self.targets)
        if not offsets_fit or can_overflow(self.layers, reach):
            raise InputError(
                "The network's sums could overflow float32. "
                "Lower the learning rate, narrow any --limit, or log in larger units."
            )

    def _is_consistent(self) -> bool:
        if not (self.layers and self.sensors and self.task in ("classify", "regress")):
            return False
        if self.task == "regress":
            outputs_fit = self.outputs == len(self.targets) and not self.labels
        else:
            outputs_fit = len(self.targets) == 1 and len(self.labels) == max(self.outputs, 2)
        return (
            outputs_fit
            and self.layers[0].inputs == len(self.sensors)
            and all(before.outputs == after.inputs for before, after in pairwise(self.layers))
            and all(layer.biases.shape == (layer.outputs,) for layer in self.layers)
            and all(layer.outputs and layer.activation in ACTIVATIONS for layer in self.layers)
            and all(sensor.low <= sensor.high for sensor in self.sensors)
            and self.layers[-1].activation == "identity"
        )

    @property
    def inputs(self) -> list[str]:
        """The inputs' names, in the order of the C's `x`."""
        return [sensor.name for sensor in self.sensors]

    @property
    def classes(self) -> list[str]:
        """The classes' names, in the order of the C's enum."""
        return list(self.labels)

    @property
    def outputs(self) -> int:
        return self.layers[-1].outputs

    @property
    def widths(self) -> list[int]:
        return [self.layers[0].inputs, *(layer.outputs for layer in self.layers)]

    @property
    def precision(self) -> str:
        return "float32"

    def forward(self, X: ArrayLike) -> Floats:
        """(rows, outputs) logits or values: the bits of NAME_forward, NaN for unknown."""
        x = self._readings(X)
        known = self.accepts(x)
        y = np.full((len(x), self.outputs), UNKNOWN_VALUE)
        y[known] = self.forward_unguarded(x[known])
        return y

    def classify(self, X: ArrayLike) -> NDArray[np.int64]:
        """The values of NAME_classify: class indices, -1 for unknown."""
        self._need_classes("classify")
        y = self.forward(X)
        return np.where(np.isnan(y[:, 0]), UNKNOWN, self.winners(y))

    def probabilities(self, X: ArrayLike) -> Floats:
        """(rows, classes): the bits of NAME_probabilities, NaN for unknown."""
        self._need_classes("probabilities")
        y = self.forward(X)
        known = ~np.isnan(y[:, 0])
        p = np.full((len(y), len(self.labels)), UNKNOWN_VALUE)
        p[known] = self.probabilities_of(y[known])
        return p

    def accepts(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Which rows pass the guard."""
        columns = zip(self.sensors, self._readings(X).T, strict=True)
        return np.asarray(np.all([sensor.accepts(column) for sensor, column in columns], axis=0))

    def forward_unguarded(self, X: ArrayLike) -> Floats:
        """The network's outputs for any rows, also those that the guard refuses."""
        x = self._readings(X)
        offsets = np.array([sensor.offset for sensor in self.sensors], np.float32)
        y = np.empty((len(x), self.outputs), np.float32)
        with np.errstate(all="ignore"):
            for start in range(0, len(x), ROWS_PER_BLOCK):
                values = x[start : start + ROWS_PER_BLOCK] - offsets
                for layer in self.layers:
                    values = layer.forward(values)
                y[start : start + ROWS_PER_BLOCK] = values
            if self.task == "regress":
                y += np.array([target.offset for target in self.targets], np.float32)
        return y

    def winners(self, logits: Floats) -> NDArray[np.int64]:
        """The first of the largest logits. A single logit votes for class 1 when above 0."""
        winners = logits[:, 0] > 0 if self.outputs == 1 else logits.argmax(axis=1)
        return np.asarray(winners, np.int64)

    def probabilities_of(self, logits: Floats) -> Floats:
        if self.outputs == 1:
            logits = np.column_stack([np.zeros_like(logits), logits])
        with np.errstate(all="ignore"):
            return routines.softmax(logits)

    @cached_property
    def digest(self) -> str:
        """Eight hex digits that tell this model from any other."""
        described = repr((self.task, self.sensors, self.targets, self.labels, self.widths))
        hashed = hashlib.sha256(described.encode())
        for layer in self.layers:
            hashed.update(layer.activation.encode())
            hashed.update(layer.weights.astype("<f4").tobytes())
            hashed.update(layer.biases.astype("<f4").tobytes())
        return hashed.hexdigest()[:8]

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .kilonet file, whole or not at all."""
        from kilonet.model.file_format import SavedModel, encode

        path = Path(path)
        replace_files(path.parent, {path.name: encode(SavedModel(self))})

    def _readings(self, X: ArrayLike) -> Floats:
        if hasattr(X, "columns") and set(self.inputs) <= set(X.columns):
            X = X[self.inputs]  # type: ignore[index]  # a data frame: match by name
        with np.errstate(over="ignore", under="ignore", invalid="ignore"):
            x = np.asarray(X, np.float32)
        if x.ndim != 2 or x.shape[1] != len(self.sensors):
            raise InputError(
                f"The model takes an array of shape (rows, {len(self.sensors)}), not {x.shape}. "
                f"Its inputs are {', '.join(self.inputs)}."
            )
        return x

    def _need_classes(self, method: str) -> None:
        if self.task != "classify":
            raise InputError(f"A regression model has no {method}(). Call forward().")
