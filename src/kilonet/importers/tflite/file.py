"""Read a .tflite file into plain records."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tflite
from flatbuffers.number_types import Int32Flags
from numpy.typing import NDArray

from kilonet.errors import InputError, UnsupportedError
from kilonet.graph.fixed_point import ENDS, QuantParams
from kilonet.importers.tflite.tables import Table

MOST_OPERATORS, MOST_TENSORS, MOST_AXES = 5000, 20_000, 8
TYPES = {"float16", "float32", "int8", "uint8", "int16", "int32", "int64"}  # that can be read
COMPRESSED = b"COMPRESSION_METADATA"  # under this name, TFLite Micro finds tables of weights
# The options' tables that are not named after their operators.
SHARED_OPTIONS = {
    **dict.fromkeys(("MAX_POOL_2D", "AVERAGE_POOL_2D"), "POOL2D"),
    **dict.fromkeys(("MEAN", "REDUCE_MAX", "REDUCE_PROD"), "REDUCER"),
}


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
    unread: tuple[str, ...]  # the fields that are set and were passed over

    def check(self) -> None:
        """Refuse what would be misread."""
        if self.unread:
            raise UnsupportedError(f"has a tensor that sets {' and '.join(self.unread)}")
        if self.dtype not in TYPES:
            raise UnsupportedError(f"has a tensor of type {self.dtype}")

    @property
    def values(self) -> NDArray[Any]:
        return self.content.view(np.dtype(self.dtype).newbyteorder("<")).reshape(self.shape)

    @property
    def qparams(self) -> QuantParams | None:
        if self.dtype not in ENDS:
            return None
        if len(self.scales) != 1:
            raise UnsupportedError(f"has {self.dtype} activations with {len(self.scales)} scales")
        (scale,), (zero_point,) = self.scales.tolist(), self.zero_points.tolist()
        if not (qparams := QuantParams(scale, zero_point)).fits(self.dtype):
            raise ValueError(f"a tensor has the scale {scale:g} and the zero point {zero_point}")
        return qparams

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
    options: Table | None  # unless they are of another operator's kind, which runtimes ignore
    tables: tuple[Table, ...]  # all that describe it

    def check_read(self) -> None:
        if unread := [name for table in self.tables for name in table.unread()]:
            raise UnsupportedError(f"sets {' and '.join(unread)}")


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
    if any(model.Metadata(i).Name() == COMPRESSED for i in range(model.MetadataLength())):
        raise InputError(
            f"{path} has compressed weights ({COMPRESSED.decode()}), which kilonet does not read. "
            "Give the file from before the compression."
        )
    return TfliteFile(
        [_tensor(model, Table(graph.Tensors(i)), content) for i in range(graph.TensorsLength())],
        [_operator(model, Table(graph.Operators(i))) for i in range(graph.OperatorsLength())],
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


def _tensor(model: Any, tensor: Table, content: bytes) -> FileTensor:
    if tensor.Buffer() >= model.BuffersLength():
        raise ValueError("a tensor names a buffer that is not there")
    buffer, stated = Table(model.Buffers(tensor.Buffer())), tensor.Quantization()
    quantization = stated and Table(stated)
    data, offset, size = _vector(buffer.DataAsNumpy(), np.uint8), buffer.Offset(), buffer.Size()
    if offset > 1:  # it lies behind the flatbuffer
        data = np.frombuffer(content, np.uint8, size, offset)
    shape = _numbers(tensor.ShapeAsNumpy(), MOST_AXES)
    found = FileTensor(
        _TYPES.get(tensor.Type(), f"number {tensor.Type()}").lower(),
        shape,
        _numbers(tensor.ShapeSignatureAsNumpy(), MOST_AXES) or shape,
        data,
        _vector(quantization and quantization.ScaleAsNumpy(), np.float32),
        _vector(quantization and quantization.ZeroPointAsNumpy(), np.int64),
        quantization.QuantizedDimension() if quantization else 0,
        (
            *tensor.unread(),
            *(f"buffer.{name}" for name in buffer.unread()),
            *(f"quantization.{name}" for name in (quantization.unread() if quantization else ())),
        ),
    )
    if len(data) and not found.unread and found.dtype in TYPES and not 0 < prod(shape) <= len(data):
        raise ValueError("a constant is smaller than its shape")
    return found


def _operator(model: Any, operator: Table) -> Operator:
    if operator.OpcodeIndex() >= model.OperatorCodesLength():
        raise ValueError("an operator has no code")
    code = Table(model.OperatorCodes(operator.OpcodeIndex()))
    # A file may set either field alone. For a small number, BuiltinCode() gives the older field.
    number = max(code.stored("BuiltinCode", Int32Flags), code.DeprecatedBuiltinCode())
    name = _OPERATORS.get(number, f"operator {number}")
    if name == "CUSTOM":
        name = f"the custom operator {(code.CustomCode() or b'')[:60].decode(errors='replace')!r}"
    options, tables = None, [operator, code]
    kind, stated = _OPTIONS.get(operator.BuiltinOptionsType(), "NONE"), operator.BuiltinOptions()
    if stated and kind != "NONE":
        reader = getattr(tflite, kind)()
        reader.Init(stated.Bytes, stated.Pos)
        tables.append(Table(reader))
        if kind.upper() == SHARED_OPTIONS.get(name, name.replace("_", "")) + "OPTIONS":
            options = tables[-1]
    inputs, outputs = _numbers(operator.InputsAsNumpy()), _numbers(operator.OutputsAsNumpy())
    return Operator(name, inputs, outputs, options, tuple(tables))
