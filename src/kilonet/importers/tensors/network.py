"""What an importer makes of a file, before the options and the data have their say."""

from dataclasses import dataclass, replace
from pathlib import Path

from kilonet.errors import InputError
from kilonet.graph import Sensor
from kilonet.graph.fixed_point import QuantParams
from kilonet.graph.op import Op
from kilonet.graph.ops.arithmetic import Shape
from kilonet.graph.ops.quantize import Quantize
from kilonet.graph.ops.softmax import IntegerSoftmax, Softmax
from kilonet.graph.tensor_model import TensorInput, TensorModel, TensorOutput, encoded_range
from kilonet.importers.tensors.graph import Value

UNGUARDED = 2.0**40  # with no range to go by, only readings past this are refused
UNKNOWN_RANGE = Sensor("x", "", -1.0, 1.0, 0.0, (-UNGUARDED, UNGUARDED), guessed=True)


@dataclass(frozen=True)
class Logits:
    """The network without its last softmax or sigmoid, which can saturate and hide a misreading."""

    model: TensorModel
    tensor: int | str  # the file's number or name for them
    qparams: QuantParams | None  # of that tensor

    def with_input_of(self, whole: TensorModel) -> TensorModel:
        return replace(self.model, input=whole.input)


@dataclass(frozen=True)
class Network:
    model: TensorModel  # with one sensor for all its values, and no names
    notes: tuple[str, ...] = ()
    producer: str = ""
    is_classifier: bool = False  # although it gives logits
    beyond_runtime: str = ""  # what it has that its runtime is known to get wrong
    logits: Logits | None = None


def model_of(x: Value, ops: tuple[Op, ...], y: Value, is_probability: bool) -> TensorModel:
    """`is_probability` says that the last layer is a softmax, or a sigmoid."""
    if not ops:
        raise InputError("No layer lies between the network's input and its output.")
    given = TensorInput((UNKNOWN_RANGE,), _of_one(x.shape), x.dtype, x.qparams)  # type: ignore[arg-type]
    widths = [op.width for op in ops if isinstance(op, Softmax | IntegerSoftmax)]
    is_probability &= y.size in (1, *widths[-1:])  # of one choice, and not of several
    head = TensorOutput(_of_one(y.shape), y.qparams, is_probability=is_probability)
    return with_encoded_range(TensorModel(given, ops, head))


def with_encoded_range(model: TensorModel) -> TensorModel:
    first, qparams, dtype = model.ops[0], model.input.qparams, model.input.dtype
    if isinstance(first, Quantize):
        qparams, dtype = first.qparams, first.dtype
    if not qparams:
        return model
    return replace(model, input=replace(model.input, sensors=(encoded_range(qparams, dtype),)))


def one_input_and_output(path: Path, inputs: int, outputs: int) -> None:
    if (inputs, outputs) != (1, 1):
        raise InputError(
            f"{path} has {inputs} inputs and {outputs} outputs, and the C takes one of each. "
            "Join them with a concatenation, or export only the output that you need."
        )


def _of_one(shape: Shape) -> Shape:
    """Without the batch."""
    return shape[1:] if len(shape) > 1 and shape[0] == 1 else shape or (1,)
