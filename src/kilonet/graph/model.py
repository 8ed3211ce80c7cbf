"""A trained model: what it takes, its ops in the order of execution, and its head."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kilonet.errors import InputError
from kilonet.files import may_replace, replace_files
from kilonet.graph import container
from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.dataset_spec import ColumnSpec, DatasetSpec
from kilonet.graph.display import few, html_table
from kilonet.graph.events import CERTAIN, UNKNOWN, Debounce, Debouncer, Events, confidence_of
from kilonet.graph.examining import examined
from kilonet.graph.heads import Classes, Head, Outputs, Target, Task
from kilonet.graph.inputs import (
    HistoryInput,
    Input,
    Readings,
    Recording,
    RowInput,
    Sliceable,
    WindowInput,
)
from kilonet.graph.integer import INT16_ENDS, IntegerRangeCheck
from kilonet.graph.ood import FAMILIAR, OodDetector
from kilonet.graph.op import (
    Activation,
    Cost,
    IntegerOp,
    Layer,
    Op,
    RangeCheck,
    Spec,
    Tensor,
    index_of,
    require,
    run_ops,
    specs_of,
)
from kilonet.graph.ops.averages import Averages
from kilonet.graph.ops.convolutions import Convolutions
from kilonet.graph.ops.front import Front, IntegerFront
from kilonet.graph.ops.rounding import RoundSamples
from kilonet.graph.sensor import Quantity, Sensor
from kilonet.graph.serial import stored, to_json

S = TypeVar("S", bound=Op)
Given = ArrayLike | Sliceable


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained network. Its methods give the same bits as the exported C."""

    input: Input = stored("input")
    ops: tuple[Op, ...] = stored("stages")
    head: Head = stored("head")
    described: DatasetSpec = stored("dataset", DatasetSpec())  # `dataset` completes it

    def __post_init__(self) -> None:
        """Raises InputError unless the parts fit together, in each form that the model has."""
        self.input.check()
        self.dataset.check()
        last = self.specs[-1]
        require(self.find(Averages) == list(self.ops[: self.has_history]))
        require(bool(self.window) == isinstance(self.as_float.ops[0], Front))
        require(len(last.shape) == 1 and last.largest is not None and self.outputs)
        require(last.dtype == "float32" or last.scales)
        require(self.as_float.precision == "float32" and self.as_float.outputs == self.outputs)
        if self.has_int_functions:
            specs_of(self.integer_ops, self.integer_spec)
        if ood := self.ood:
            require(not self.has_history)
            offered = self.front.ood_count if self.window else len(self.sensors)
            ood.check(len(self.classes), offered)
            is_convolved = self.window and isinstance(self.front, Convolutions)
            require(not is_convolved or ood.features == tuple(range(len(ood.features) // 2 * 2)))
            require(self.window or all(self.sensors[at].guarded for at in ood.features))

    # What the caller passes and gets.

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        return self.input.sensors

    @property
    def inputs(self) -> list[str]:
        """The sensors' names, in the order of the C's `x`."""
        return self.input.names

    @property
    def window(self) -> WindowInput | None:
        return self.input if isinstance(self.input, WindowInput) else None

    @cached_property
    def dataset(self) -> DatasetSpec:
        """What it expects of a log. Its input and its head hold a part of that."""
        spec = self.described
        if self.has_float_functions:
            inputs = (ColumnSpec(each.name, each.unit, each.absent) for each in self.sensors)
            spec = replace(spec, inputs=tuple(inputs))
        if self.task != "anomaly":  # whose labels are not the log's
            targets = tuple(ColumnSpec(each.name, each.unit) for each in self.targets)
            spec = replace(spec, targets=targets, classes=self.head.labels)
        if window := self.window:
            spec = replace(spec, window=window.length, hop=window.hop, rate=window.rate)
        return spec

    @property
    def has_float_functions(self) -> bool:
        """Whether its C takes raw readings, each of which is one of the `sensors`."""
        return True

    @property
    def has_history(self) -> bool:
        return isinstance(self.input, HistoryInput)

    @property
    def task(self) -> Task:
        return self.head.task

    @property
    def targets(self) -> tuple[Target, ...]:
        return self.head.targets

    @property
    def classes(self) -> list[str]:
        """The classes' names, in the order of the C's enum."""
        return list(self.head.labels)

    @property
    def ood(self) -> OodDetector | None:
        return self.head.ood if isinstance(self.head, Classes) else None

    @property
    def has_events(self) -> bool:
        return bool(self.window and self.classes)

    @property
    def outputs(self) -> int:
        return self.head.outputs(self.specs[-1].size)

    @property
    def accepted(self) -> list[tuple[float, float]]:
        """For each sensor, the readings that get an answer. int8 ends on a whole step."""
        ends = [sensor.accepted for sensor in self.sensors]
        if fronts := self.find(IntegerFront):  # type: ignore[type-abstract]
            pairs = zip(fronts[0].sample_ends, self.input_scales, strict=True)
            return [(low / scale, high / scale) for (low, high), scale in pairs]
        if self.has_int_functions:
            range_check, scales = self.integer_range_check, self.input_scales
            for at, low, high in zip(
                self.positions, range_check.lows, range_check.highs, strict=True
            ):
                ends[at] = (int(low) / scales[at], int(high) / scales[at])
        return ends

    @property
    def positions(self) -> list[int]:
        """Where the sensors are that the network needs."""
        return [index for index, sensor in enumerate(self.sensors) if sensor.used]

    @property
    def has_guessed_ranges(self) -> bool:
        return any(sensor.guessed for sensor in self.sensors)

    @property
    def has_int_functions(self) -> bool:
        return bool(self.specs[0].scales)

    @property
    def input_scales(self) -> list[float]:
        """The `_int` functions take round(reading * scale)."""
        return list(self._integer_input().scales)

    @property
    def output_scales(self) -> list[float]:
        """`forward_int` gives round(value * scale)."""
        self._integer_input()
        return list(self.specs[-1].scales[: self.outputs])

    # The answers.

    def forward(self, X: Given) -> Floats:
        """(rows, outputs) logits or values: the bits of NAME_forward, NaN for unknown."""
        return self.head.forward(self._outputs(X))

    def classify(self, X: Given) -> Integers:
        """The values of NAME_classify: class indices, -1 for unknown."""
        return self.head.classify(self._outputs(X))

    def probabilities(self, X: Given) -> Floats:
        """(rows, classes): the bits of NAME_probabilities, NaN for unknown."""
        return self.head.probabilities(self._outputs(X))

    def explain(self, X: Given) -> Integers:
        """The values of NAME_explain: the input that is most to blame, -1 for unknown."""
        return self.head.explain(self._outputs(X))

    def invoke(self, X: ArrayLike) -> Tensor:
        raise InputError("Only an imported network of tensors has invoke(). Call forward().")

    def forward_int(self, X: ArrayLike) -> NDArray[np.int32]:
        """The values of NAME_forward_int, with INT32_MIN for unknown."""
        return self.head.forward_int(self._integer_outputs(X)).astype(np.int32)

    def classify_int(self, X: ArrayLike) -> Integers:
        """The values of NAME_classify_int."""
        return self.head.classify_int(self._integer_outputs(X))

    def examine(self, X: Given) -> tuple[Integers, Floats]:
        """What NAME_examine returns, the strangeness, and the logits that it gives."""
        y = self._examined(self.ops, self.input.readings(X))
        return self._strangeness(y), self.head.forward(y)

    def examine_int(self, X: ArrayLike) -> tuple[Integers, NDArray[np.int32]]:
        readings: Any = self._integer_input().integers(X)
        y = self._examined(self.integer_ops, readings, np.int64)
        return self._strangeness(y), self.head.forward_int(y).astype(np.int32)

    def events(self, X: Given) -> Events:
        """What a fresh stream reports, if these are its windows."""
        return self.events_of(*self.votes(X))

    def votes(self, X: Given) -> tuple[Integers, Integers]:
        """Each window's answer, and the confidence in that. An anomaly model is always sure."""
        y = self._outputs(X)
        answers = self.head.classify(y)
        logits, scale = (y.raw, self.output_scales[0]) if self.has_int_functions else (y.values, 0)
        sure = CERTAIN if self.task == "anomaly" else confidence_of(logits, scale)
        return answers, np.where(answers == UNKNOWN, 0, sure)

    def events_of(self, answers: Integers, confidence: Integers) -> Events:
        fired, state = Debouncer([self.stream_rule()], self.head.silent).run(answers, confidence)
        return Events(fired[0], state[0], confidence)

    def stream_rule(self) -> Debounce:
        if not (self.window and self.classes):
            raise InputError("Only a model of windows that answers with a class has events.")
        return self.window.debounce

    def forward_unguarded(self, X: Given) -> Floats:
        """The last op's outputs for any rows, also those that the guard refuses."""
        return self._outputs(X).values

    def accepts(self, X: Given) -> Mask:
        """Which rows pass the guard."""
        last = max(index for index, op in enumerate(self.ops) if op.refuses)
        return self._run(self.ops[: last + 1], self.input.readings(X))[1]

    def _outputs(self, X: Given) -> Outputs:
        return self._outputs_of(self.ops, self.input.readings(X))

    def _integer_outputs(self, X: ArrayLike) -> Outputs:
        readings: Any = self._integer_input().integers(X)
        return self._outputs_of(self.integer_ops, readings, np.int64)

    def _outputs_of(self, ops: Sequence[Op], x: Readings, dtype: Any = np.float32) -> Outputs:
        y = self._examined(ops, x, dtype)
        if y.strangeness is None:
            return y
        return replace(y, accepted=y.accepted & (y.strangeness <= FAMILIAR))

    def _examined(self, ops: Sequence[Op], x: Readings, dtype: Any = np.float32) -> Outputs:
        """Only the guard refuses here."""
        if ood := self.ood:
            scales = () if dtype is np.float32 else self.input_scales
            judged = [examined(ood, ops, b, scales) for b in self._blocks(x, dtype)]
            raw, accepted, strangeness = map(np.concatenate, zip(*judged, strict=True))
        else:
            (raw, accepted), strangeness = self._run(ops, x, dtype), None
        with np.errstate(all="ignore"):
            values = raw.astype(np.float32) * self.output_steps if self.specs[-1].scales else raw
        return Outputs(
            raw, values, accepted, x, self.sensors, strangeness, self._stuck(ops, x, dtype)
        )

    def _stuck(self, ops: Sequence[Op], x: Readings, dtype: Any) -> Mask | np.bool_:
        """Only an anomaly model tells a stuck window from the others that its front refuses."""
        if not (self.task == "anomaly" and self.window and self.front.stuck):
            return np.False_
        rounding, found = ops[: isinstance(ops[0], RoundSamples)], []
        for block in self._blocks(x, dtype):
            samples = run_ops(rounding, block)[0]
            fits = ((samples == samples.clip(*INT16_ENDS)) | (not rounding)).all(axis=(1, 2))
            found.append(fits & self.front.is_stuck(samples.transpose(2, 1, 0)))
        return np.concatenate(found)

    def _strangeness(self, y: Outputs) -> Integers:
        if y.strangeness is None:
            raise InputError("This model does not measure strangeness. Train it with --unknown.")
        return y.strangeness

    def _run(self, ops: Sequence[Op], x: Readings, dtype: Any = np.float32) -> tuple[Tensor, Mask]:
        if isinstance(x, Recording):  # its first op must see all the rows at once
            x, ops = x.through(ops[0]), ops[1:]
        runs = (run_ops(ops, block) for block in self._blocks(x, dtype))
        outputs, accepted = zip(*runs, strict=True)
        return np.concatenate(outputs), np.concatenate(accepted)

    def _blocks(self, x: Readings, dtype: Any) -> Iterator[Tensor]:
        step = self.input.rows_per_block
        for at in range(0, len(x) or 1, step):
            with np.errstate(all="ignore"):
                block = np.asarray(x[at : at + step], dtype)
            yield block

    def _integer_input(self) -> RowInput | WindowInput:
        if not (isinstance(self.input, RowInput | WindowInput) and self.input.scales):
            raise InputError(
                "This model has no integer functions. An int8 model of single rows has them, and "
                "so has one of windows whose samples fit 16 bits."
            )
        return self.input

    # The ops.

    @cached_property
    def specs(self) -> list[Spec]:
        """Of the input, then of each op's output."""
        return specs_of(self.ops, self.input.spec)

    def find(self, kind: type[S]) -> list[S]:
        return [op for op in self.ops if isinstance(op, kind)]

    @property
    def precision(self) -> str:
        return "int8" if any(isinstance(each, IntegerOp) for each in self.ops) else "float32"

    @cached_property
    def as_float(self) -> "Model":
        """The model that this one was quantised from, or itself."""
        if self.precision == "float32":
            return self
        given = replace(self._integer_input(), scales=()) if self.has_int_functions else self.input
        ops = tuple(s for each in self.ops for s in each.as_float())
        return replace(self, input=given, ops=ops)

    @cached_property
    def integer_ops(self) -> tuple[Op, ...]:
        """What the `_int` functions run."""
        pairs = zip(self.ops, self.specs, strict=False)
        return tuple(each for op, spec in pairs for each in op.for_integers(spec))

    @property
    def integer_spec(self) -> Spec:
        return replace(self.specs[0], dtype="int16" if self.window else "int32")

    @property
    def output_steps(self) -> Floats:
        """What the float functions multiply integer outputs by."""
        return (1 / np.array(self.specs[-1].scales)).astype(np.float32)

    @cached_property
    def cost(self) -> Cost:
        costs = [s.cost(self.specs[at + 1 - s.reads[0]]) for at, s in enumerate(self.ops)]
        return Cost(*map(sum, zip(*(vars(cost).values() for cost in costs), strict=True)))

    @property
    def front(self) -> Front:
        """What gives the features of a window, in float32."""
        return self.as_float.find(Front)[0]  # type: ignore[type-abstract]

    @property
    def range_check(self) -> RangeCheck:
        return self.find(RangeCheck)[0]  # type: ignore[type-abstract]

    @property
    def integer_range_check(self) -> IntegerRangeCheck:
        return self.find(IntegerRangeCheck)[0]  # type: ignore[type-abstract]

    @property
    def layers(self) -> list[Layer]:
        """In float32, also where the model is int8."""
        return self.as_float.find(Layer)  # type: ignore[type-abstract]

    @property
    def shape(self) -> str:
        """Such as 2-16-3, or 40-tree."""
        return self.layers[0].shape(self.widths)

    @property
    def noun(self) -> str:
        return self.layers[0].noun

    @property
    def widths(self) -> list[int]:
        return [self.layers[0].inputs, *(layer.outputs for layer in self.layers)]

    @property
    def activations(self) -> list[Activation]:
        return self.as_float.find(Activation)  # type: ignore[type-abstract]

    @property
    def network_inputs(self) -> tuple[Quantity, ...]:
        """The sensors or features that the first layer reads."""
        return self.as_float.specs[self._range_check_index].quantities

    def network_rows(self, X: Given) -> Floats:
        """(rows, network_inputs)"""
        return self._run(self.as_float.ops[: self._range_check_index], self.input.readings(X))[0]

    @property
    def _range_check_index(self) -> int:
        return index_of(self.as_float.ops, RangeCheck)[0]

    # The model as a whole.

    @cached_property
    def fingerprint(self) -> str:
        """Equal for models that compute alike."""
        tree = to_json(self)
        tree.pop("dataset", None)
        return container.fingerprint(tree)

    @cached_property
    def digest(self) -> str:
        """Eight hex digits that name the model in its C. An opened file keeps those that it had."""
        return self.fingerprint[:8]

    def known_as(self, digest: str) -> "Model":
        """The same model under this digest. Any change to it gives a new one."""
        same = replace(self)
        object.__setattr__(same, "digest", digest)
        return same

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .kilonet file, whole or not at all."""
        path = Path(path)
        if not may_replace(path, container.SIGNATURE) and path.stat().st_size:
            raise InputError(f"{path} exists and is not a kilonet model, so it is left alone.")
        content = container.pack({"digest": self.digest, "model": to_json(self)})
        replace_files(path.parent, {path.name: content})

    def __repr__(self) -> str:
        inputs, answers = (few(list(map(repr, each))) for each in (self.inputs, self.head.answers))
        return f"<kilonet.Model {self._title}; {inputs} -> {answers}>"

    def _repr_html_(self) -> str:
        guards = [
            f"{sensor.name}: accepted from {low:.6g} to {high:.6g} {sensor.unit}".strip()
            if sensor.guarded
            else f"{sensor.name}: never read"
            for sensor, (low, high) in zip(self.sensors, self.accepted, strict=True)
        ]
        answers = ("Classes" if self.classes else "Targets", few(self.head.answers))
        return html_table([("Model", self._title), ("Inputs", few(guards, "\n")), answers])

    @property
    def _title(self) -> str:
        curves = "/".join(dict.fromkeys(each.kind for each in self.activations)) or "linear"
        curves = curves if self.noun == Layer.noun else self.noun
        window = f", windows of {self.window.length}" if self.window else ""
        window = ", with history" if self.has_history else window
        return f"{self.digest}: {self.task}, {self.shape} {curves}, {self.precision}{window}"
