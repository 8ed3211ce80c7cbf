"""Follow a .tflite file from its inputs to its outputs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import prod
from pathlib import Path

import numpy as np

from kilonet.errors import InputError, UnsupportedError
from kilonet.importers.agreement import Part, compare_tensors
from kilonet.importers.arena import model_of
from kilonet.importers.files import distrusting
from kilonet.importers.imported import Imported
from kilonet.importers.op_graph import MOST_CONSTANT_VALUES, OpGraph, Value
from kilonet.importers.tflite.call import Argument, OperatorCall, Spread
from kilonet.importers.tflite.file import FileTensor, TfliteFile, read_file
from kilonet.importers.tflite.layers import HYBRID, LAYERS
from kilonet.importers.tflite.shapes import MOVES, ON_CONSTANTS
from kilonet.importers.tflite.source import runtime_of

OPERATORS = LAYERS | MOVES
TYPES = ("float32", "int8", "uint8")
HOW_TO_CONVERT = "Convert it as float32, or with int8 weights and activations."


def read_tflite(path: Path) -> Imported:
    with distrusting(path, "a TFLite model"):
        file = read_file(path)
        _check_operators(file, path)
        if not (file.inputs and file.outputs) or len(set(file.inputs)) < len(file.inputs):
            raise ValueError("it lacks an input or an output, or has the same input twice")
        return _follow(file, path)


def _check_operators(file: TfliteFile, path: Path) -> None:
    varying, lacking = set(file.inputs), []
    for operator in file.operators:
        varies = operator.name != "SHAPE" and not varying.isdisjoint(operator.inputs)
        if operator.name not in (OPERATORS if varies else ON_CONSTANTS):
            lacking.append(operator.name)
        if varies:
            varying.update(operator.outputs)
    if lacking:
        raise InputError(
            f"{path} has operators that kilonet cannot compile: "
            f"{', '.join(dict.fromkeys(lacking))}. It takes dense and convolutional networks; "
            "docs/reference/tensor-models.md lists their operators."
        )


def _follow(file: TfliteFile, path: Path) -> Imported:
    tensors = dict(enumerate(file.tensors))
    graph, known = OpGraph(), dict[int, Argument]()
    for at, index in enumerate(file.inputs):
        subject = "The network's input" + (f" {at}" if len(file.inputs) > 1 else "")
        known[index] = _add_input(graph, tensors[index], subject)
    notes: list[str] = []
    spread: dict[str, Spread] = {}
    room = MOST_CONSTANT_VALUES

    def operand(index: int) -> Argument | None:
        return None if index == -1 else known[index] if index in known else tensors[index].values

    for number, operator in enumerate(file.operators, 1):
        (output,) = operator.outputs
        result, given = tensors[output], list(map(tensors.get, operator.inputs))
        with _naming(f"Operator {number}, {operator.name},"):
            for tensor in filter(None, (*given, result)):
                tensor.check()
            operands = list(map(operand, operator.inputs))
            call = OperatorCall(graph, operands, given, result, operator.options, notes, spread)
            if operator.name != "SHAPE" and call.varies:
                known[output] = _as_declared(OPERATORS[operator.name](call), result)
            else:
                known[output] = np.asarray(ON_CONSTANTS[operator.name](call), result.dtype)
                if (room := room - known[output].size) < 0:
                    raise ValueError("its constants work out too large")
            operator.check_read()
    outputs = [each for at in file.outputs if isinstance(each := known[at], Value)]
    if len(outputs) < len(file.outputs):
        raise ValueError("its output is a constant")
    logits = [_logits_of(file, index) for index in file.outputs]
    model = model_of(graph, outputs, is_probability=logits[0] is not None)
    # Each is compared alone, so that no saturated or larger output hides a misreading.
    inner = dict.fromkeys([*logits, *(file.outputs if len(outputs) > 1 else ())])
    parts = [
        Part(model_of(graph, [value], is_probability=False), index)
        for index in inner
        if index is not None and isinstance(value := known[index], Value) and graph.maker(value)
    ]
    runtime = partial(runtime_of, path, _beyond_micro(file, known, notes))
    return Imported(model, partial(compare_tensors, runtime, parts), tuple(dict.fromkeys(notes)))


def _add_input(graph: OpGraph, tensor: FileTensor, subject: str) -> Value:
    if tensor.dtype not in TYPES:
        raise InputError(f"{subject} is {tensor.dtype}. {HOW_TO_CONVERT}")
    if -1 in tensor.signature[1:]:
        raise InputError(
            f"{subject} has the open shape {list(tensor.signature)}. Convert it with a "
            "fixed size for every axis but the batch."
        )
    with _naming(subject):
        tensor.check()
        return graph.add_input(tensor.shape, tensor.dtype, tensor.qparams)


def _logits_of(file: TfliteFile, output: int) -> int | None:
    """The input of the last layer that leads to this output, if that is a softmax or a sigmoid."""
    needed = {output}
    for operator in reversed(file.operators):
        if needed.isdisjoint(operator.outputs):
            continue
        if operator.name in LAYERS and "QUANTIZE" not in operator.name:
            return operator.inputs[0] if operator.name in ("SOFTMAX", "LOGISTIC") else None
        needed.update(operator.inputs)
    return None


def _beyond_micro(file: TfliteFile, known: dict[int, Argument], notes: list[str]) -> str:
    """What TFLite Micro gets wrong without an error. LiteRT's answers are those of the C."""
    if HYBRID in notes:
        return "int8 weights in a float network"
    if any(prod(file.tensors[at].shape) != each.size for at, each in known.items()):
        return "tensors whose stated shapes are placeholders"
    for operator in file.operators:
        if operator.name == "SPACE_TO_BATCH_ND":  # it pads with 0, and not with the zero point
            x, _, pads = operator.inputs
            amounts = known[pads] if pads in known else file.tensors[pads].values
            if file.tensors[x].zero_points.any() and np.any(np.asarray(amounts)):
                return "an int8 SPACE_TO_BATCH_ND that pads"
    return ""


@contextmanager
def _naming(subject: str) -> Iterator[None]:
    try:
        yield
    except UnsupportedError as reason:
        raise InputError(
            f"{subject} {reason}, which kilonet cannot compile. {HOW_TO_CONVERT}"
        ) from None


def _as_declared(value: Value, declared: FileTensor) -> Value:
    """Shapes are worked out here, since a file with an open batch states only placeholders."""
    stated = declared.signature
    fits = -1 in stated or prod(stated) == value.size
    if len(stated) == len(value.shape):
        fits = all(size in (-1, own) for size, own in zip(stated, value.shape, strict=True))
    if not fits or value.dtype != declared.dtype:
        raise ValueError(
            f"a tensor is stated as {declared.dtype} {list(stated)}, and works out as "
            f"{value.dtype} {list(value.shape)}"
        )
    shape = value.shape if -1 in stated else stated
    return Value(value.tensor, shape, value.dtype, declared.qparams)
