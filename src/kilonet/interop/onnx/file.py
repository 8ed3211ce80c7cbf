"""Open an ONNX file, and run it with ONNX's own evaluator."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.external_data_helper import load_external_data_for_tensor, uses_external_data
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from onnx.reference.ops.op_batch_normalization import BatchNormalization_14

from kilonet.errors import InputError, KilonetError
from kilonet.model.file_format import MOST_BYTES

MOST_INPUTS = 1 << 14
MOST_FIXED_ROWS = 4096
_INPUT_TYPES = ("float32", "float64", "int32", "int64")


@contextmanager
def distrusting(path: Path) -> Iterator[None]:
    """Protobuf, the checker and the evaluator each have their own ways to fail on a bad file."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (KilonetError, OSError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path} is not an ONNX network, or it is cut short or damaged ({cause}). "
            "Export it again."
        ) from error


def read_proto(path: Path) -> onnx.ModelProto:
    """Without the weights that lie in other files."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give the .onnx file that your tool exported.")
    _check_size(path, path.stat().st_size)
    proto = onnx.load_model_from_string(path.read_bytes())
    if not (proto.graph.node and proto.graph.output):
        raise ValueError("it holds no graph")
    return proto


def load_weights(proto: onnx.ModelProto, path: Path) -> None:
    folder, size = path.absolute().parent.resolve(), 0
    attributes = [each.t for node in proto.graph.node for each in node.attribute]
    for tensor in filter(uses_external_data, [*proto.graph.initializer, *attributes]):
        entries = {entry.key: entry.value for entry in tensor.external_data}
        source = (folder / entries["location"]).resolve()
        if not source.is_relative_to(folder):
            raise InputError(
                f"{path} keeps weights in {entries['location']!r}, outside its own folder, which "
                "is not read. Export it as one file."
            )
        if not source.is_file():
            raise InputError(
                f"{path} keeps its weights in {entries['location']!r}, which is not beside it. "
                "Copy that file too."
            )
        size += abs(int(entries.get("length", 0))) or source.stat().st_size
        _check_size(path, size)
        load_external_data_for_tensor(tensor, str(folder))
        tensor.data_location = onnx.TensorProto.DEFAULT
        tensor.ClearField("external_data")
    onnx.checker.check_model(proto)


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{path} is over {MOST_BYTES >> 20} MiB. Train a smaller network.")


@dataclass(frozen=True)
class Port:
    """One of the graph's inputs."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]  # -1 stands for any number of rows
    rows: int | None  # where the graph takes only so many at once
    columns: range  # its place among all the readings


def ports_of(graph: onnx.GraphProto) -> list[Port]:
    weights = {tensor.name for tensor in graph.initializer}
    given = [each for each in graph.input if each.name not in weights]
    ports: list[Port] = []
    for each in given:
        kind = each.type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
        shape = tuple(dim.dim_value if dim.dim_value > 0 else -1 for dim in kind.shape.dim)
        if dtype.name not in _INPUT_TYPES or not shape or -1 in (shape[1:] or shape):
            raise InputError(
                f"The input {each.name!r} is {dtype.name} of shape {list(shape)}. Export it as "
                "float32 of shape (rows, readings), with a fixed number of readings."
            )
        rows, width = (shape[0], prod(shape[1:])) if len(shape) > 1 else (1, shape[0])
        start = ports[-1].columns.stop if ports else 0
        if start + width > MOST_INPUTS or rows > MOST_FIXED_ROWS:
            raise InputError(
                f"The input {each.name!r}, of shape {list(shape)}, passes the limit of "
                f"{MOST_INPUTS:,} readings or {MOST_FIXED_ROWS:,} rows. Export a smaller one."
            )
        columns = range(start, start + width)
        ports.append(Port(each.name, dtype, shape, rows if rows > 0 else None, columns))
    if not ports:
        raise ValueError("it has no input")
    return ports


class ZipMap(OpRun):
    """The evaluator lacks it. It only puts the labels beside the probabilities."""

    op_domain = "ai.onnx.ml"

    def _run(self, x: Any, **labels: Any) -> tuple[Any]:
        return (x,)


class BatchNormalization(BatchNormalization_14):
    """Before opset 14, the evaluator would mix the batch's statistics in, as training does."""

    def _run(self, *inputs: Any, epsilon: float = 1e-5, **rest: Any) -> Any:
        return super()._run(*inputs, epsilon=epsilon, training_mode=0)  # type: ignore[no-untyped-call,misc]


class Evaluator:
    def __init__(self, proto: onnx.ModelProto) -> None:
        self.ports = ports_of(proto.graph)
        self.width = self.ports[-1].columns.stop
        self.fixed_rows = next((port.rows for port in self.ports if port.rows), None)
        self._evaluator = ReferenceEvaluator(proto, new_ops=[ZipMap, BatchNormalization])

    def every_tensor(self, rows: NDArray[Any]) -> dict[str, Any]:
        feed = {
            port.name: rows[:, port.columns].astype(port.dtype).reshape(port.shape)
            for port in self.ports
        }
        return self._evaluator.run(None, feed, intermediate=True)  # type: ignore[return-value]

    def as_fed(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        """Whole numbers, where the graph takes only those."""
        parts = [rows[:, port.columns].astype(port.dtype) for port in self.ports]
        return np.hstack(parts).astype(np.float32)

    def answers(self, rows: NDArray[Any], names: list[str]) -> dict[str, NDArray[Any]]:
        """Each of these tensors as (rows, values)."""
        step = self.fixed_rows or len(rows)
        padded = np.resize(rows, (-(-len(rows) // step), step, self.width))
        parts: dict[str, list[NDArray[Any]]] = {name: [] for name in names}
        for tensors in map(self.every_tensor, padded):
            for name, found in parts.items():
                found.append(np.reshape(tensors[name], (step, -1)))
        return {name: np.concatenate(found)[: len(rows)] for name, found in parts.items()}
