"""Open an ONNX file, and find its inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.external_data_helper import load_external_data_for_tensor, uses_external_data

from kilonet.errors import InputError
from kilonet.graph.arrays import Floats
from kilonet.graph.ops.arithmetic import Shape
from kilonet.importers.files import check_bytes
from kilonet.importers.onnx.constants import (
    Constants,
    from_readings,
    function_of,
    inputs_of,
    opset_of,
    places_before,
    sizes_of,
)
from kilonet.importers.trees import Preparation

MOST_NODES = 5000
MOST_INPUTS = 1 << 14
MOST_FIXED_ROWS = 4096
SMALL_BATCH = 7  # several rows, so that mixing them shows, and seldom a layer's width
_BROADCASTING = {"Add": (0, 1), "Sub": (0, 1), "Mul": (0, 1), "Div": (0, 1), "Gemm": (2,)}
_INPUT_TYPES = ("float32", "float64", "int32", "int64")


def read_proto(path: Path) -> onnx.ModelProto:
    """Without the weights that lie in other files."""
    proto = onnx.load_model_from_string(path.read_bytes())
    if not (proto.graph.node and proto.graph.output):
        raise ValueError("it holds no graph")
    if len(proto.graph.node) > MOST_NODES:
        raise InputError(f"{path} has over {MOST_NODES:,} nodes. Train a smaller network.")
    return proto


def load_weights(proto: onnx.ModelProto, path: Path, most_rows: int | None) -> None:
    """Complete the file. A large batch is then made small."""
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
        check_bytes(path, size)
        load_external_data_for_tensor(tensor, str(folder))
        tensor.data_location = onnx.TensorProto.DEFAULT
        tensor.ClearField("external_data")
    if most_rows:
        _shrink_batch(proto, most_rows)


def _shrink_batch(proto: onnx.ModelProto, small: int) -> None:
    """Rewrite a large fixed batch, in place, as `small` rows. Each row's answer is the same."""
    graph, varying = proto.graph, from_readings(proto.graph)
    shapes = [each.type.tensor_type.shape.dim for each in graph.input if each.name in varying]
    rows = max((dims[0].dim_value for dims in shapes if len(dims) > 1), default=0)
    if rows <= small:
        return
    for dims in shapes:
        if len(dims) > 1 and dims[0].dim_value == rows:
            dims[0].dim_value = small
    for output in graph.output:
        dims = output.type.tensor_type.shape.dim
        sizes = _for_small_batch([dim.dim_value for dim in dims], rows, small)
        for dim, size in zip(dims, sizes or (), strict=False):
            if size > 0:
                dim.dim_value = size
    graph.ClearField("value_info")

    constants = Constants(proto)
    for number, node in enumerate(graph.node, 1):
        places = (1,) if node.op_type == "Reshape" else _BROADCASTING.get(node.op_type, ())
        for place in () if varying.isdisjoint(node.input) else places:
            if place >= len(node.input) or (old := constants.get(node.input[place])) is None:
                continue
            if node.op_type == "Reshape":
                sizes = _for_small_batch(old.tolist(), rows, small)
                new = None if sizes is None else np.array(sizes, np.int64)
            elif old.ndim > 1 and len(old) == rows and (old == old[0]).all():
                new = old[:1]  # a constant that the exporter repeated for each row
            elif old.ndim > 1 and len(old) == rows > MOST_FIXED_ROWS:  # too many for channels
                new = None
            else:
                continue
            if new is None:
                raise InputError(
                    f"The node number {number} ({node.op_type}) mixes the {rows:,} rows of a batch "
                    "or treats them differently. Export the network with a batch of one row."
                )
            node.input[place] += f" for node {number}"  # other nodes may share the old one
            graph.initializer.append(onnx.numpy_helper.from_array(new, node.input[place]))


def _for_small_batch(shape: Sequence[int], rows: int, small: int) -> list[int] | None:
    """The rows lie along the first axis that is not 1. None if they do not fit it."""
    sizes = list(shape)
    axis = next((axis for axis, size in enumerate(sizes) if size != 1), None)
    if axis is None or sizes[axis] <= 0:  # it follows from the input
        return sizes
    if sizes[axis] % rows:
        return None
    sizes[axis] = sizes[axis] // rows * small
    return sizes


@dataclass(frozen=True)
class Port:
    """One of the graph's inputs."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]  # -1 stands for any number of rows
    rows: int | None  # where the graph takes only so many at once
    columns: range  # its place among all the readings

    def shape_with(self, rows: int) -> Shape:
        return tuple(rows if size < 0 else size for size in self.shape)


def arena_port(given: onnx.ValueInfoProto, has_batch: bool) -> Port:
    """The input of a model in an arena, which takes one row of any shape."""
    dtype, shape = _dtype_of(given), sizes_of(given)
    if dtype.name not in ("float32", "float64") or not shape or -1 in shape[has_batch:]:
        raise InputError(
            f"The input {given.name!r} is {dtype.name} of shape {shape}. Export it as float32, "
            "with a fixed size for every axis but the batch."
        )
    fed = (-1 if has_batch else shape[0], *shape[1:])
    return Port(given.name, dtype, fed, 1, range(prod(shape[has_batch:])))


def _row_ports(graph: onnx.GraphProto) -> list[Port]:
    ports: list[Port] = []
    for each in inputs_of(graph):
        dtype, shape = _dtype_of(each), sizes_of(each)
        if dtype.name not in _INPUT_TYPES or not shape or -1 in (shape[1:] or shape):
            raise InputError(
                f"The input {each.name!r} is {dtype.name} of shape {shape}. Export it as "
                "float32 of shape (rows, readings), with a fixed number of readings."
            )
        rows, width = (shape[0], prod(shape[1:])) if len(shape) > 1 else (1, shape[0])
        start = ports[-1].columns.stop if ports else 0
        if start + width > MOST_INPUTS or rows > MOST_FIXED_ROWS:
            raise InputError(
                f"The input {each.name!r}, of shape {shape}, passes the limit of "
                f"{MOST_INPUTS:,} readings or {MOST_FIXED_ROWS:,} rows. Export a smaller one."
            )
        fed, columns = (-1, *shape[1:]) if shape[1:] else (width,), range(start, start + width)
        ports.append(Port(each.name, dtype, fed, rows if rows > 0 else None, columns))
    if not ports:
        raise ValueError("it has no input")
    return ports


def _dtype_of(given: onnx.ValueInfoProto) -> np.dtype[Any]:
    return onnx.helper.tensor_dtype_to_np_dtype(given.type.tensor_type.elem_type)


def weights_of(graph: onnx.GraphProto) -> dict[str, NDArray[Any]]:
    return {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}


def feeds_of(ports: Sequence[Port], rows: NDArray[Any], step: int) -> list[dict[str, NDArray[Any]]]:
    """The graph's inputs for each call of `step` rows. The first rows fill up the last call."""
    batches = np.resize(rows, (-(-len(rows) // step), step, rows.shape[1]))
    return [
        {port.name: batch[:, port.columns].astype(port.dtype).reshape(port.shape) for port in ports}
        for batch in batches
    ]


class RowInputs:
    """The graph's inputs, as one row of readings."""

    def __init__(self, proto: onnx.ModelProto, has_batch: bool) -> None:
        self.ports = _row_ports(proto.graph)
        self.width = self.ports[-1].columns.stop
        self.fixed_rows = next((port.rows for port in self.ports if port.rows), None)
        self.rows = self.fixed_rows or 1  # that the graph is walked with
        self.has_batch = has_batch or self.rows > 1  # the file takes several rows at once
        self._proto = proto

    def as_fed(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        """Whole numbers, where the graph takes only those."""
        parts = [rows[:, port.columns].astype(port.dtype) for port in self.ports]
        return np.hstack(parts).astype(np.float32)

    def preparation(self, name: str) -> Preparation:
        """What makes this tensor from the readings."""
        graph, opset = self._proto.graph, opset_of(self._proto)
        nodes = [graph.node[at] for at in places_before(graph, [name])]
        functions, weights = [function_of(node, opset) for node in nodes], weights_of(graph)
        largest = np.concatenate(
            [np.full(len(p.columns), np.inf if p.dtype.kind == "f" else 2**30) for p in self.ports]
        )

        def evaluated(feed: dict[str, NDArray[Any]]) -> NDArray[Any]:
            tensors: dict[str, Any] = {"": None, **weights, **feed}
            for node, function in zip(nodes, functions, strict=True):
                results = function([tensors[each] for each in node.input])
                tensors.update(zip(filter(None, node.output), results, strict=False))
            return np.asarray(tensors[name])

        def prepared(rows: Floats) -> NDArray[Any]:
            rows = rows.clip(-largest, largest)
            if not nodes:
                return self.as_fed(rows)
            step = self.fixed_rows or len(rows)
            calls = [evaluated(feed).reshape(step, -1) for feed in feeds_of(self.ports, rows, step)]
            return np.concatenate(calls)[: len(rows)]

        return prepared
