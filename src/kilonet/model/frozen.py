"""The frozen model: every number of the shipped network, and the arithmetic that defines it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count, pairwise
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kilonet.errors import InputError
from kilonet.files import may_replace, replace_files
from kilonet.model import anomaly, display, routines
from kilonet.model.activations import ACTIVATIONS
from kilonet.model.arrays import as_int32, as_table, as_windows
from kilonet.model.integer import INT32_MAX, NO_READING, IntegerNetwork, round_range
from kilonet.model.network import Layer, can_overflow
from kilonet.model.routines import Floats
from kilonet.model.sensor import LARGEST_READING, Sensor
from kilonet.model.signal.front import Front, feature_bounds

Task = Literal["classify", "regress", "anomaly"]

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


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained network. Its methods give the same bits as the exported C."""

    task: Task
    sensors: tuple[Sensor, ...]
    layers: tuple[Layer, ...]
    targets: tuple[Target, ...]
    labels: tuple[str, ...] = ()
    integer: IntegerNetwork | None = None  # if present it gives the answers; `layers` is its source
    front: Front | None = None  # a windowed model's; `sensors` then describes its features

    def __post_init__(self) -> None:
        if not self._is_consistent():
            raise InputError("The model's layers, inputs and outputs do not fit together.")
        for sensor in self.channels + self.sensors:
            numbers = (sensor.low, sensor.high, sensor.offset, *(sensor.limit or ()))
            if not all(abs(number) <= LARGEST_READING for number in numbers):
                raise InputError(
                    f"The range of {sensor.name!r} passes ±{LARGEST_READING:g}, more than the "
                    "model's float32 can work with. Log it in a larger unit, or leave it out."
                )
        reach = np.array([sensor.reach for sensor in self.network_inputs], np.float64)
        offsets_fit = all(abs(target.offset) <= LARGEST_READING for target in self.targets)
        if not offsets_fit or can_overflow(self.layers, reach):
            raise InputError(
                "The network's sums could overflow float32. "
                "Lower the learning rate, narrow any --limit, or log in larger units."
            )

    def __repr__(self) -> str:
        return display.one_line(self)

    def _repr_html_(self) -> str:
        return display.html_table(display.facts(self))

    def _is_consistent(self) -> bool:
        if not (self.layers and self.sensors and self.task in get_args(Task)):
            return False
        if self.task == "regress":
            outputs_fit = self.outputs == len(self.targets) and not self.labels
        elif self.task == "anomaly":
            outputs_fit = (
                self.widths[-1] >= 2 and self.labels == anomaly.LABELS and len(self.targets) == 1
            )
        else:
            outputs_fit = len(self.targets) == 1 and len(self.labels) == max(self.outputs, 2)
        return (
            outputs_fit
            and self.layers[0].inputs == len(self.network_inputs) > 0
            and all(before.outputs == after.inputs for before, after in pairwise(self.layers))
            and all(layer.biases.shape == (layer.outputs,) for layer in self.layers)
            and all(layer.outputs and layer.activation in ACTIVATIONS for layer in self.layers)
            and all(sensor.low <= sensor.high for sensor in self.sensors + self.channels)
            and (self.front is None or self._front_fits(self.front))
            and self.layers[-1].activation == "identity"
            and (self.integer is None or self._integers_fit(self.integer))
        )

    def _integers_fit(self, network: IntegerNetwork) -> bool:
        spare = [self.sensors[index] for index in self.spare_positions]
        return (
            network.is_sound(self.widths)
            and len(network.spare_scales) == len(spare)
            and all(
                max(map(abs, sensor.accepted)) * scale < 0.99 * INT32_MAX
                for sensor, scale in zip(spare, network.spare_scales, strict=True)
            )
        )

    def _front_fits(self, front: Front) -> bool:
        return (
            front.is_sound
            and len(front.features) == len(self.sensors)
            and not self.spare_positions
            and front.read_for([front.features[index] for index in self.positions]) == front.read
        )

    def behind(self, front: Front) -> "Model":
        """This network on the features of windows."""
        read = front.read_for([front.features[index] for index in self.positions])
        channels = tuple(replace(each, used=i in read) for i, each in enumerate(front.channels))
        features = tuple(replace(each, always_guarded=False) for each in self.sensors)
        return replace(self, sensors=features, front=replace(front, channels=channels))

    def with_absent(self, values: Mapping[str, float]) -> "Model":
        """Note what stands for an absent reading of these inputs."""
        channels = tuple(replace(each, absent=values.get(each.name)) for each in self.channels)
        if self.front:
            return replace(self, front=replace(self.front, channels=channels))
        return replace(self, sensors=channels)

    @property
    def channels(self) -> tuple[Sensor, ...]:
        """What the caller passes: a row's sensors, or the channels of each sample."""
        return self.front.channels if self.front else self.sensors

    @property
    def window(self) -> int | None:
        return self.front.length if self.front else None

    @property
    def inputs(self) -> list[str]:
        """The inputs' names, in the order of the C's `x`."""
        return [sensor.name for sensor in self.channels]

    @property
    def classes(self) -> list[str]:
        """The classes' names, in the order of the C's enum."""
        return list(self.labels)

    @property
    def outputs(self) -> int:
        return 1 if self.task == "anomaly" else self.layers[-1].outputs

    @property
    def widths(self) -> list[int]:
        return [self.layers[0].inputs, *(layer.outputs for layer in self.layers)]

    @property
    def precision(self) -> str:
        return "int8" if self.integer else "float32"

    @property
    def positions(self) -> list[int]:
        """Where in `x` the network's inputs are."""
        return [index for index, sensor in enumerate(self.sensors) if sensor.used]

    @property
    def spare_positions(self) -> list[int]:
        """Where the inputs are that the network does without, and only the guard reads."""
        return [i for i, sensor in enumerate(self.sensors) if sensor.guarded and not sensor.used]

    @property
    def refusal(self) -> str:
        """What NAME_label and predict call "no answer". No class is ever called the same."""
        taken = {label.casefold() for label in self.labels}
        words = chain(["unknown", "refused"], (f"refused {number}" for number in count(1)))
        return next(word for word in words if word not in taken)

    @property
    def accepted(self) -> list[tuple[float, float]]:
        """For each input, the readings that get an answer. int8 ends on a whole step."""
        ends = [sensor.accepted for sensor in self.channels]
        if self.integer and self.has_int_functions:
            scales, guard = self.integer.input_scales, self.integer.inputs
            for at, scale, low, high in zip(
                self.positions, scales, guard.lows.tolist(), guard.highs.tolist(), strict=True
            ):
                ends[at] = (low / scale, high / scale)
        return ends

    @property
    def spare_integer_ends(self) -> dict[int, tuple[int, int]]:
        """By position, what the `_int` functions accept of the inputs that are only guarded."""
        scales, sensors = self.input_scales, self.sensors
        return {
            at: round_range(sensors[at].accepted, scales[at], bool(sensors[at].limit))
            for at in self.spare_positions
        }

    @property
    def network_inputs(self) -> tuple[Sensor, ...]:
        return tuple(sensor for sensor in self.sensors if sensor.used)

    @property
    def has_guessed_ranges(self) -> bool:
        return any(sensor.guessed for sensor in self.sensors)

    @property
    def has_int_functions(self) -> bool:
        return self.integer is not None and self.front is None

    @property
    def input_scales(self) -> list[float]:
        """The `_int` functions take round(reading * scale)."""
        network, read = self._need_integers(), self.positions + self.spare_positions
        scales = dict(zip(read, network.input_scales + network.spare_scales, strict=True))
        return [scales.get(index, 1.0) for index in range(len(self.sensors))]

    @property
    def output_scales(self) -> list[float]:
        """`forward_int` gives round(value * scale)."""
        return list(self._need_integers().output_scales[: self.outputs])

    def forward(self, X: ArrayLike) -> Floats:
        """(rows, outputs) logits or values: the bits of NAME_forward, NaN for unknown."""
        if self.task == "anomaly":
            return self._judge(X)[0][:, None]
        x = self.network_rows(X)
        known = self._accepts(x)
        y = np.full((len(x), self.outputs), UNKNOWN_VALUE)
        y[known] = self._values(x[known])
        return y

    def classify(self, X: ArrayLike) -> NDArray[np.int64]:
        """The values of NAME_classify: class indices, -1 for unknown."""
        self._need_classes("classify")
        if self.task == "anomaly":
            scores, culprits = self._judge(X)
            return np.where(culprits < 0, UNKNOWN, scores > 0)
        x = self.network_rows(X)
        return np.where(self._accepts(x), self.winners(self._outputs(x)), UNKNOWN)

    def explain(self, X: ArrayLike) -> NDArray[np.int64]:
        """The values of NAME_explain: the input that is most to blame, -1 for unknown."""
        if self.task != "anomaly":
            raise InputError("Only an anomaly model has explain().")
        return self._judge(X)[1]

    def _judge(self, X: Any) -> tuple[Floats, NDArray[np.int64]]:
        x = self.network_rows(X)
        with np.errstate(all="ignore"):
            scores = self._values(x).max(axis=1)
            culprits = anomaly.culprits(self._outputs(x), len(self.channels))
            if len(refused := np.flatnonzero(~self._accepts(x))):
                readings = as_windows(X, self.front.length, self.inputs) if self.front else x
                readings = np.asarray(readings[refused], np.float32)
                readings = readings.reshape(len(refused), -1, len(self.channels))
                culprits[refused] = anomaly.furthest_out(readings, self.channels)
                scores[refused] = np.where(culprits[refused] < 0, UNKNOWN_VALUE, anomaly.FAR_SCORE)
        return scores, culprits

    def probabilities(self, X: ArrayLike) -> Floats:
        """(rows, classes): the bits of NAME_probabilities, NaN for unknown."""
        if self.task != "classify":
            raise InputError("Only a classifier has probabilities(). Call forward().")
        y = self.forward(X)
        known = ~np.isnan(y[:, 0])
        p = np.full((len(y), len(self.labels)), UNKNOWN_VALUE)
        p[known] = self.probabilities_of(y[known])
        return p

    def forward_int(self, X: ArrayLike) -> NDArray[np.int32]:
        """The values of NAME_forward_int, with INT32_MIN for unknown."""
        network, x = self._need_integers(), as_table(X, self.inputs)
        readings = as_int32(x[:, self.positions + self.spare_positions])
        used, spare = np.hsplit(readings, [len(self.positions)])
        lows, highs = np.reshape(list(self.spare_integer_ends.values()), (-1, 2)).T
        known = network.inputs.accepts(used) & ((spare >= lows) & (spare <= highs)).all(axis=1)
        y = np.where(known[:, None], network.forward(used), NO_READING)
        if self.task == "anomaly":
            far = (y[:, :1] == NO_READING) & (readings != NO_READING).all(axis=1, keepdims=True)
            y = np.where(far, INT32_MAX, y.max(axis=1, keepdims=True))
        return y.astype(np.int32)

    def classify_int(self, X: ArrayLike) -> NDArray[np.int64]:
        """The values of NAME_classify_int."""
        self._need_classes("classify_int")
        y = self.forward_int(X)
        return np.where(y[:, 0] == NO_READING, UNKNOWN, self.winners(y))

    def accepts(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Which rows pass the guard."""
        return self._accepts(self.network_rows(X))

    def _accepts(self, x: Floats) -> NDArray[np.bool_]:
        as_floats = self.spare_positions + ([] if self.integer else self.positions)
        checks = [self.sensors[index].accepts(x[:, index]) for index in as_floats]
        if self.integer:
            fine = self.integer.fine
            checks.append(fine.inputs.accepts(fine.round(x[:, self.positions])))
        return np.asarray(np.all(checks, axis=0))

    def forward_unguarded(self, X: ArrayLike) -> Floats:
        """The network's outputs for any rows, also those that the guard refuses."""
        return self._values(self.network_rows(X))

    def _values(self, x: Floats) -> Floats:
        y = self._outputs(x)
        return y.astype(np.float32) * self.integer.output_steps if self.integer else y

    def _outputs(self, x: Floats) -> NDArray[Any]:
        """In the network's own number type."""
        starts = range(0, max(len(x), 1), ROWS_PER_BLOCK)
        blocks = (x[start : start + ROWS_PER_BLOCK, self.positions] for start in starts)
        with np.errstate(all="ignore"):
            return np.concatenate([self._block_outputs(block) for block in blocks])

    def _block_outputs(self, x: Floats) -> NDArray[Any]:
        if self.integer:
            return self.integer.fine.forward(self.integer.fine.round(x))
        values = x - np.array([sensor.offset for sensor in self.network_inputs], np.float32)
        for layer in self.layers:
            values = layer.forward(values)
        if self.task == "regress":
            values = values + np.array([target.offset for target in self.targets], np.float32)
        return values

    def winners(self, logits: NDArray[Any]) -> NDArray[np.int64]:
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
        from kilonet.model.file_format import fingerprint

        return fingerprint(self)[:8]

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .kilonet file, whole or not at all."""
        from kilonet.model.file_format import SIGNATURE, SavedModel, encode

        path = Path(path)
        if not may_replace(path, SIGNATURE) and path.stat().st_size:
            raise InputError(f"{path} exists and is not a kilonet model, so it is left alone.")
        replace_files(path.parent, {path.name: encode(SavedModel(self))})

    def network_rows(self, X: Any) -> Floats:
        """(rows, sensors): the readings as float32, or each window's features."""
        if front := self.front:
            features = front.compute(as_windows(X, front.length, self.inputs), self.positions)
            return np.clip(features, *feature_bounds(self.sensors)) if front.clamps else features
        with np.errstate(all="ignore"):
            return np.asarray(as_table(X, self.inputs), np.float32)

    def _need_integers(self) -> IntegerNetwork:
        if self.integer is None or not self.has_int_functions:
            raise InputError("Only an int8 model of single rows has integer functions.")
        return self.integer

    def _need_classes(self, method: str) -> None:
        if self.task == "regress":
            raise InputError(f"A regression model has no {method}(). Call forward().")
