"""A graph of ops as a model in an arena, with one sensor for each input and no names."""

from collections.abc import Sequence
from dataclasses import replace

from kilonet.errors import InputError
from kilonet.graph import Model, Sensor
from kilonet.graph.bindings import Binding, TensorInput, TensorOutput
from kilonet.graph.ops.arithmetic import Shape
from kilonet.graph.ops.quantize import Quantize
from kilonet.graph.ops.softmax import IntegerSoftmax, Softmax
from kilonet.importers.op_graph import OpGraph, Value

UNGUARDED = 2.0**40  # with no range to go by, only readings past this are refused
UNKNOWN_RANGE = Sensor("x", "", -1.0, 1.0, 0.0, (-UNGUARDED, UNGUARDED), guessed=True)


def model_of(built: OpGraph, outputs: Sequence[Value], is_probability: bool) -> Model:
    """`is_probability` says that the last layer is a softmax, or a sigmoid."""
    if not (graph := built.leading_to(outputs)).nodes:
        raise InputError("No layer lies between the network's input and its output.")
    names = [f"x{at}" for at in range(len(built.inputs))] if len(built.inputs) > 1 else ["x"]
    sensors = tuple(replace(UNKNOWN_RANGE, name=name) for name in names)
    given = TensorInput(sensors, tuple(map(_binding, built.inputs)))
    widths = [op.width for op in graph.ops if isinstance(op, Softmax | IntegerSoftmax)]
    is_one_choice = len(outputs) == 1 and outputs[0].size in (1, *widths[-1:])
    head = TensorOutput(
        tuple(map(_binding, outputs)), is_probability=is_probability and is_one_choice
    )
    return with_encoded_range(Model(given, graph, head))


def with_encoded_range(model: Model) -> Model:
    """An input's range is that of its integers."""
    pairs = zip(first_rounded(model), model.sensors, strict=True)
    sensors = tuple(replace(end.encoded_range or old, name=old.name) for end, old in pairs)
    return replace(model, input=replace(model.input, sensors=sensors))


def first_rounded(model: Model) -> list[Binding]:
    """Each input as it is, or as the integers that the first op to read it makes of it."""
    found = []
    for name, binding in zip(model.graph.inputs, model.tensor_input.bindings, strict=True):
        op = next((node.op for node in model.graph.nodes if name in node.inputs), None)
        found.append(Binding((), op.dtype, op.qparams) if isinstance(op, Quantize) else binding)
    return found


def _binding(value: Value) -> Binding:
    return Binding(_of_one(value.shape), value.dtype, value.qparams)  # type: ignore[arg-type]


def _of_one(shape: Shape) -> Shape:
    """Without the batch."""
    return shape[1:] if len(shape) > 1 and shape[0] == 1 else shape or (1,)
