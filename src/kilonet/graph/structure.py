"""What a model is made of: what its caller passes, its graph, and the head that answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

from kilonet.errors import InputError
from kilonet.graph.bindings import TensorInput, TensorOutput
from kilonet.graph.dataset_spec import ColumnSpec, DatasetSpec
from kilonet.graph.detection import Detection
from kilonet.graph.events import Debounce
from kilonet.graph.graph import Graph
from kilonet.graph.heads import Classes, Head, Target, Task
from kilonet.graph.image_spec import ImageSpec
from kilonet.graph.inputs import (
    HistoryInput,
    Input,
    ScaledInput,
    StreamInput,
    WindowInput,
)
from kilonet.graph.integer import IntegerRangeCheck
from kilonet.graph.ood import OodDetector
from kilonet.graph.ood_margin import MarginCheck
from kilonet.graph.op import Activation, Cost, FeatureOp, Layer, Op, RangeCheck, Spec
from kilonet.graph.ops.conv import Filters
from kilonet.graph.ops.filter_pool import FilterPool, IntegerFilterPool
from kilonet.graph.ops.window import IntegerWindowOp, WindowOp
from kilonet.graph.sensor import Quantity, Sensor
from kilonet.graph.serial import stored

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class Structure:
    """The parts of a `Model`, and all that follows from them without running it."""

    input: Input = stored("input")
    graph: Graph = stored("graph")
    head: Head = stored("head")
    described: DatasetSpec = stored("dataset", DatasetSpec())  # `dataset` completes it
    float_graph: Graph | None = stored("float_graph", None)  # that kilonet quantised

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
    def image(self) -> ImageSpec | None:
        """What its 2-D convolutions read, if kilonet trained them."""
        return self.input.image if isinstance(self.input, TensorInput) else None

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
        return replace(spec, image=self.image) if self.image else spec

    @property
    def has_float_functions(self) -> bool:
        """Whether its C takes raw readings, each of which is one of the `sensors`."""
        if not self.in_arena:
            return True
        return len(self.sensors) == self.input.size and (self.is_dense or bool(self.image))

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
    def last_ood(self) -> OodDetector | None:
        return self.head.last_ood if isinstance(self.head, Classes) else None

    @property
    def margin_check(self) -> MarginCheck | None:
        return self.head.margin_check if isinstance(self.head, Classes | TensorOutput) else None

    @property
    def has_strangeness(self) -> bool:
        """Whether it has any check for input that is out of distribution."""
        return bool(self.ood or self.margin_check)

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

    @property
    def detection(self) -> Detection:
        if not isinstance(self.head, Detection):
            raise InputError("Only a detector has detect(). Train one with --task detect.")
        return self.head

    def stream_rule(self) -> Debounce:
        if not (self.window and self.classes):
            raise InputError("Only a model of windows that answers with a class has events.")
        return self.window.debounce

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
        narrow = ("int8",) if self.image else ("int8", "uint8")  # a picture is always bytes
        is_narrow = (spec.dtype in narrow for spec in self.specs.values())
        return "int8" if self.float_graph or any(is_narrow) else "float32"

    @cached_property
    def as_float(self) -> Self:
        """The model that kilonet quantised. Any other, also a file that came as int8, is itself."""
        if not self.float_graph:
            return self
        given, head = self.input.as_float, self.head.as_float
        return replace(self, input=given, graph=self.float_graph, head=head, float_graph=None)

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
    def last_ood_tensor(self) -> str | None:
        """The features that convolutions give to the last layer."""
        pools = self.graph.nodes_of(FilterPool, IntegerFilterPool)
        return pools[0].output if pools else None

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

    @property
    def _network_tensor(self) -> str:
        return self.as_float.graph.nodes_of(RangeCheck)[0].input
