"""Read a .tflite file into plain records."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tflite
from numpy.typing import NDArray

from kilonet.errors import InputError
from kilonet.model.fixed_point import ENDS, Encoding

MOST_OPERATORS, MOST_TENSORS, MOST_AXES = 5000, 20_000, 8


def _names(enumeration: type) -> dict[int, str]:
    return {number: name for name, number in vars(enumeration).items() if name[0] != "_"}


_OPERATORS, _OPTIONS, _TYPES = map(
    _names, (tflite.BuiltinOperator, tflite.BuiltinOptions, tflite.TensorType)
)


@dataclass(frozen=True, eq=False)
class FileTensor:
    dtype: str
    shape: tuple[int, ...]
    signature: tuple[int, ...]  # the same, with -1 where the shape may only be a placeholder
    content: NDArray[np.uint8]  # empty unless it is a constant
    scales: NDArray[np.float32]
    zero_points: NDArray[np.int64]
    axis: int  # along which there are several scales

    @property
    def values(self) -> NDArray[Any]:
        return self.content.view(np.dtype(self.dtype).newbyteorder("<")).reshape(self.shape)

    @property
    def encoding(self) -> Encoding | None:
        if self.dtype not in ENDS:
            return None
        (scale,), (zero_point,) = self.scales.tolist(), self.zero_points.tolist()
        if not (encoding := Encoding(scale, zero_point)).fits(self.dtype):
            raise ValueError(f"a tensor has the scale {scale:g} and the zero point {zero_point}")
        return encoding

    def real(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """What a constant of this tensor's type stands for."""
        if values.dtype.kind == "f":
            return values.astype(np.float32)
        along = [-1 if axis == self.axis else 1 for axis in range(values.ndim)]
        steps = values - self.zero_points.reshape(along)
        return steps.astype(np.float32) * self.scales.reshape(along)


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    inputs: tuple[int, ...]  # -1 for an optional one that is left out
    outputs: tuple[int, ...]
    options: Any  # the flatbuffer's table, or None


@dataclass(frozen=True, eq=False)
class TfliteFile:
    tensors: list[FileTensor]
    operators: list[Operator]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


def read_file(path: Path) -> TfliteFile:
    """Its first graph. On a damaged file it raises whatever the flatbuffer's reader does."""
    content = path.read_bytes()
    model = tflite.Model.GetRootAs(content)
    if not model.SubgraphsLength():
        raise ValueError("it holds no graph")
    graph = model.Subgraphs(0)
    if graph.OperatorsLength() > MOST_OPERATORS or graph.TensorsLength() > MOST_TENSORS:
        raise InputError(
            f"{path} has over {MOST_OPERATORS:,} operators or {MOST_TENSORS:,} tensors, or it is "
            "damaged. Convert a smaller network."
        )
    return TfliteFile(
        [_tensor(model, graph.Tensors(i), content) for i in range(graph.TensorsLength())],
        [_operator(model, graph.Operators(i)) for i in range(graph.OperatorsLength())],
        _numbers(graph.InputsAsNumpy()),
        _numbers(graph.OutputsAsNumpy()),
    )


def _vector(found: Any, dtype: Any) -> NDArray[Any]:
    """The reader gives 0 for one that is absent."""
    return found if isinstance(found, np.ndarray) else np.empty(0, dtype)


def _numbers(found: Any, most: int = 1000) -> tuple[int, ...]:
    if len(numbers := _vector(found, np.int32)) > most:
        raise ValueError(f"a list has {len(numbers):,} entries")
    return tuple(numbers.tolist())


def _tensor(model: Any, tensor: Any, content: bytes) -> FileTensor:
    if tensor.Buffer() >= model.BuffersLength():
        raise ValueError("a tensor names a buffer that is not there")
    buffer, quantization = model.Buffers(tensor.Buffer()), tensor.Quantization()
    data = _vector(buffer.DataAsNumpy(), np.uint8)
    if buffer.Offset() > 1:  # it lies behind the flatbuffer
        data = np.frombuffer(content, np.uint8, buffer.Size(), buffer.Offset())
    shape = _numbers(tensor.ShapeAsNumpy(), MOST_AXES)
    if len(data) and not (tensor.Sparsity() or 0 < prod(shape) <= 2 * len(data)):
        raise ValueError("a constant is smaller than its shape")
    return FileTensor(
        _TYPES.get(tensor.Type(), "unknown").lower(),
        shape,
        _numbers(tensor.ShapeSignatureAsNumpy(), MOST_AXES) or shape,
        data,
        _vector(quantization and quantization.ScaleAsNumpy(), np.float32),
        _vector(quantization and quantization.ZeroPointAsNumpy(), np.int64),
        quantization.QuantizedDimension() if quantization else 0,
    )


def _operator(model: Any, operator: Any) -> Operator:
    if operator.OpcodeIndex() >= model.OperatorCodesLength():
        raise ValueError("an operator has no code")
    code = model.OperatorCodes(operator.OpcodeIndex())
    number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
    name = _OPERATORS.get(number, f"operator {number}")
    if name == "CUSTOM":
        name = f"the custom operator {(code.CustomCode() or b'')[:60].decode(errors='replace')!r}"
    options, table = None, operator.BuiltinOptions()
    if table and (kind := getattr(tflite, _OPTIONS.get(operator.BuiltinOptionsType(), ""), None)):
        options = kind()
        options.Init(table.Bytes, table.Pos)
    inputs, outputs = _numbers(operator.InputsAsNumpy()), _numbers(operator.OutputsAsNumpy())
    return Operator(name, inputs, outputs, options)
