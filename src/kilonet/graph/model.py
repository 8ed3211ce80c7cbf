"""A model: what its caller passes, the graph that computes, and the head that makes the answer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kilonet.errors import InputError
from kilonet.files import may_replace, replace_files
from kilonet.graph import container, display
from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.bindings import TensorInput, TensorOutput
from kilonet.graph.checks import check_model
from kilonet.graph.dataset_spec import ColumnSpec, DatasetSpec
from kilonet.graph.detecting import detections, good_samples
from kilonet.graph.detection import Detection, Detections
from kilonet.graph.events import CERTAIN, UNKNOWN, Debounce, Debouncer, Events, confidence_of
from kilonet.graph.graph import Graph, Run
from kilonet.graph.heads import Classes, Head, Outputs, Target, Task
from kilonet.graph.inputs import (
    HistoryInput,
    Input,
    Readings,
    ScaledInput,
    Sliceable,
    StreamInput,
    WindowInput,
    by_name,
)
from kilonet.graph.integer import IntegerRangeCheck
from kilonet.graph.ood import FAMILIAR, OodDetector
from kilonet.graph.op import Activation, Cost, FeatureOp, Layer, Op, RangeCheck, Spec
from kilonet.graph.ops.conv import Filters
from kilonet.graph.ops.window import IntegerWindowOp, WindowOp
from kilonet.graph.running import output_rows, outputs_of, runs
from kilonet.graph.sensor import Quantity, Sensor
from kilonet.graph.serial import stored, to_json

T = TypeVar("T")
Given = ArrayLike | Sliceable


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained or imported network. Its methods give the same bits as the exported C."""

    input: Input = stored("input")
    graph: Graph = stored("graph")
    head: Head = stored("head")
    described: DatasetSpec = stored("dataset", DatasetSpec())  # `dataset` completes it
    float_graph: Graph | None = stored("float_graph", None)  # that kilonet quantised

    def __post_init__(self) -> None:
        check_model(self)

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

    @property
    def has_history(self) -> bool:
        return isinstance(self.input, HistoryInput)

    @property
    def stream_input(self) -> WindowInput | StreamInput | None:
        """The input of a stream that answers once in each hop, at most."""
        return self.input if isinstance(self.input, WindowInput | StreamInput) else None

    @property
    def in_arena(self) -> bool:
        """Whether its caller fills and reads tensors there, as for an imported network."""
        return isinstance(self.input, TensorInput)

    @property
    def tensor_input(self) -> TensorInput:
        assert isinstance(self.input, TensorInput)
        return self.input

    @property
    def tensor_output(self) -> TensorOutput:
        assert isinstance(self.head, TensorOutput)
        return self.head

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
        if isinstance(self.input, StreamInput):
            spec = replace(spec, rate=self.input.rate)
        return spec

    @property
    def has_float_functions(self) -> bool:
        """Whether its C takes raw readings, each of which is one of the `sensors`."""
        return not self.in_arena or (self.is_dense and len(self.sensors) == self.input.size)

    @cached_property
    def is_dense(self) -> bool:
        """Whether it is an imported network from one row of values to another."""
        slides = (op.geometry for op in self.graph.ops if hasattr(op, "geometry"))
        is_flat = self.in_arena and self.tensor_input.is_flat
        is_pointwise = all(each.positions == 1 and each.is_pointwise for each in slides)
        return is_flat and is_pointwise and len(self.graph.outputs) == 1

    @property
    def has_int_functions(self) -> bool:
        return isinstance(self.input, ScaledInput) and bool(self.input.scales)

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
        return self.head.outputs(sum(self.specs[name].size for name in self.graph.outputs))

    @property
    def accepted(self) -> list[tuple[float, float]]:
        """For each sensor, the readings that get an answer. int8 ends on a whole step."""
        ends = [sensor.accepted for sensor in self.sensors]
        if guards := self.find(IntegerWindowOp):
            pairs = zip(guards[0].sample_ends, self.input_scales, strict=True)
            return [(low / scale, high / scale) for (low, high), scale in pairs]
        if self.has_int_functions:
            check, scales = self.integer_range_check, self.input_scales
            for at, low, high in zip(self.positions, check.lows, check.highs, strict=True):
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
    def input_scales(self) -> list[float]:
        """The `_int` functions take round(reading * scale)."""
        return list(self._integer_input().scales)

    @property
    def output_scales(self) -> list[float]:
        """`forward_int` gives round(value * scale)."""
        self._integer_input()
        if isinstance(self.head, Detection):
            return [self.head.logit_scale] * self.outputs
        return list(self.output_spec.scales[: self.outputs])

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

    def invoke(self, X: Any) -> Any:
        """(rows, *output shape): the bits of NAME_invoke, for inputs of the model's own type.

        With several inputs or outputs, it takes or gives a list in the file's order.
        """
        if not self.in_arena:
            raise InputError("Only an imported network of tensors has invoke(). Call forward().")
        x, step = self.tensor_input.tensors(X), self.rows_per_block
        found = [[np.empty((0, *each.shape), each.dtype)] for each in self.tensor_output.bindings]
        for at in range(0, len(x[0]), step):
            tensors = self.graph.run(*(each[at : at + step] for each in x), kept=()).tensors
            for blocks, name in zip(found, self.graph.outputs, strict=True):
                blocks.append(tensors[name].reshape(-1, *blocks[0].shape[1:]))
        return list(map(np.concatenate, found)) if len(found) > 1 else np.concatenate(found[0])

    def forward_int(self, X: ArrayLike) -> NDArray[np.int32]:
        """The values of NAME_forward_int, with INT32_MIN for unknown."""
        return self.head.forward_int(self._outputs(X, as_integers=True)).astype(np.int32)

    def classify_int(self, X: ArrayLike) -> Integers:
        """The values of NAME_classify_int."""
        return self.head.classify_int(self._outputs(X, as_integers=True))

    def examine(self, X: Given) -> tuple[Integers, Floats]:
        """What NAME_examine returns, the strangeness, and the logits that it gives."""
        y = self._examined(X)
        return _strangeness(y), self.head.forward(y)

    def examine_int(self, X: ArrayLike) -> tuple[Integers, NDArray[np.int32]]:
        y = self._examined(X, as_integers=True)
        return _strangeness(y), self.head.forward_int(y).astype(np.int32)

    @property
    def detection(self) -> Detection:
        if not isinstance(self.head, Detection):
            raise InputError("Only a detector has detect(). Train one with --task detect.")
        return self.head

    def detect(self, X: ArrayLike) -> Detections:
        """The events that a detector's fresh stream returns for these samples."""
        return detections(self, np.asarray(self.input.readings(X)))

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
        """The graph's outputs for any rows, also those that the guard refuses."""
        return self._examined(X).values

    def accepts(self, X: Given) -> Mask:
        """Which rows pass the guard; for a detector, which samples."""
        x = self._readings(X)
        if self.task == "detect":
            return good_samples(self, x[:])
        if not (guards := [node for node in self.graph.nodes if node.op.refuses]):
            return np.asarray(self.passes_input(x))
        guarded = self.graph.part(outputs=guards[-1].outputs)
        return np.concatenate([run.accepted for run in self.runs(x, guarded)])

    def passes_input(self, x: Readings) -> Mask | bool:
        """An imported network has no guard among its nodes, so its input stands in for one."""
        return not self.in_arena or self.tensor_input.accepts(x[:], self.has_float_functions)

    def runs(self, x: Readings, graph: Graph | None = None) -> Iterator[Run]:
        """Every tensor of its graph, or of a part of that, for a block of readings at a time."""
        return runs(graph or self.graph, self.input, x, self.rows_per_block)

    def _outputs(self, X: Given, as_integers: bool = False) -> Outputs:
        y = self._examined(X, as_integers)
        if y.strangeness is None:
            return y
        return replace(y, accepted=y.accepted & (y.strangeness <= FAMILIAR))

    def _examined(self, X: Any, as_integers: bool = False) -> Outputs:
        if self.task == "detect":
            raise InputError("A detector answers with events. Call detect() on samples in order.")
        x: Any = self._integer_input().integers(X) if as_integers else self._readings(X)
        return outputs_of(self, x, as_integers)

    def _readings(self, X: Given) -> Readings:
        """An imported network's values may have names in its logs, though they are no sensors."""
        names = list(self.described.input_names)
        if hasattr(X, "columns") and len(self.sensors) < len(names) == self.input.size:
            X = by_name(X, names)
        return self.input.readings(X)

    def _integer_input(self) -> ScaledInput:
        if not (isinstance(self.input, ScaledInput) and self.input.scales):
            raise InputError(
                "This model has no integer functions. An int8 model of single rows has them, and "
                "so has one of windows whose samples fit 16 bits."
            )
        return self.input

    # The graph.

    @property
    def ops(self) -> tuple[Op, ...]:
        return self.graph.ops

    def find(self, kind: Callable[..., T]) -> list[T]:
        return self.graph.find(kind)

    @cached_property
    def specs(self) -> dict[str, Spec]:
        """Of every tensor, by its name."""
        return self.graph.specs(self.input.specs)

    @property
    def output_spec(self) -> Spec:
        return self.specs[self.graph.outputs[0]]

    @cached_property
    def cost(self) -> Cost:
        return self.graph.cost(self.specs)

    @cached_property
    def rows_per_block(self) -> int:
        return self.input.rows_per_block(max(spec.size for spec in self.specs.values()))

    @property
    def precision(self) -> str:
        is_narrow = (spec.dtype in ("int8", "uint8") for spec in self.specs.values())
        return "int8" if self.float_graph or any(is_narrow) else "float32"

    @cached_property
    def as_float(self) -> "Model":
        """The model that kilonet quantised. Any other, also a file that came as int8, is itself."""
        if not self.float_graph:
            return self
        return Model(self.input.as_float, self.float_graph, self.head.as_float, self.described)

    @cached_property
    def integer_graph(self) -> Graph:
        """What the `_int` functions run."""
        return self.graph.mapped(lambda node: node.op.for_integers(self.specs[node.input]))

    @property
    def ood_tensor(self) -> str:
        """What the OOD detector picks its features from: an op's output, or else the readings."""
        offered = (node.outputs[-1] for node in self.graph.nodes if node.op.gives_ood_features)
        return next(offered, self.graph.inputs[0])

    @property
    def window_op(self) -> WindowOp:
        """What guards and reads a window's samples, in float32."""
        return self.as_float.find(WindowOp)[0]

    @property
    def sample_guard(self) -> WindowOp | IntegerWindowOp:
        """The same, in the number type that its stream keeps."""
        return guards[0] if (guards := self.find(IntegerWindowOp)) else self.find(WindowOp)[0]

    @property
    def feature_op(self) -> FeatureOp:
        """What gives the network its features, in float32."""
        return self.as_float.find(FeatureOp)[0]

    @property
    def range_check(self) -> RangeCheck:
        return self.find(RangeCheck)[0]

    @property
    def integer_range_check(self) -> IntegerRangeCheck:
        return self.find(IntegerRangeCheck)[0]

    @property
    def layers(self) -> list[Layer]:
        """Those that make the answer from readings or features, in float32."""
        return self.as_float.find(Layer)

    @property
    def weighted(self) -> list[Layer] | list[Filters]:
        """The `layers`, or an imported network's convolutions."""
        return self.layers or self.as_float.find(Filters)

    @property
    def widths(self) -> list[int]:
        first = self.layers[0].inputs if self.layers else self.input.size
        return [first, *(layer.outputs for layer in self.weighted)]

    @property
    def shape(self) -> str:
        """Such as 2-16-3, 40-tree, or for a detector 10-layer."""
        if self.task == "detect":
            return f"{len(self.weighted)}-layer"
        return (self.layers[0].shape if self.layers else "") or "-".join(map(str, self.widths))

    @property
    def noun(self) -> str:
        if self.task == "detect":
            return "detector"
        return self.layers[0].noun if self.layers else Layer.noun

    @property
    def activations(self) -> list[Activation]:
        return self.as_float.find(Activation)

    @property
    def network_inputs(self) -> tuple[Quantity, ...]:
        """The sensors or features that the first layer reads."""
        return self.as_float.specs[self._network_tensor].quantities

    def network_rows(self, X: Given) -> Floats:
        """(rows, network_inputs). A window that is refused gives NaN."""
        entry = self.as_float.graph.part(outputs=[self._network_tensor])
        entry = entry.mapped(lambda node: None if node.op.passes_on else node.op)
        return output_rows(entry, self.input, self.input.readings(X), self.rows_per_block)

    @property
    def _network_tensor(self) -> str:
        return self.as_float.graph.nodes_of(RangeCheck)[0].input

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
        return display.model_text(self)

    def _repr_html_(self) -> str:
        return display.model_html(self)


def _strangeness(y: Outputs) -> Integers:
    if y.strangeness is None:
        raise InputError("This model does not measure strangeness. Train it with --unknown.")
    return y.strangeness
