"""Run an ONNX file, as it was given, in onnxruntime."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from kilonet.errors import InputError
from kilonet.importers.onnx.attributes import schema_of, unread
from kilonet.importers.onnx.constants import from_readings, inputs_of, named, sizes_of
from kilonet.importers.onnx.file import Port, feeds_of, load_weights, read_proto
from kilonet.importers.runtimes import name_and_version, run_apart
from kilonet.importers.runtimes.worker import NotComparedError, run_onnx

MOST_BATCH_VALUES = 1 << 24  # in the largest tensor of a fixed batch: 64 MB
ROUNDING = {"QuantizeLinear", "DynamicQuantizeLinear"}


@dataclass(frozen=True)
class Source:
    proto: onnx.ModelProto

    @classmethod
    def of(cls, path: Path) -> "Source":
        """It is read anew, since the importers rewrite their copies. It must meet the standard."""
        proto = read_proto(path)
        load_weights(proto, path, most_rows=None)
        if proto.graph.sparse_initializer:
            raise InputError(
                f"{path} has sparse weights (sparse_initializer), which kilonet does not read. "
                "Export it with dense ones."
            )
        opsets = {each.domain: each.version for each in proto.opset_import}
        for number, node in enumerate(proto.graph.node, 1):
            known = schema_of(node, opset := opsets.get(node.domain, 0))
            for each in node.attribute if onnx.defs.has(node.op_type, opset, node.domain) else ():
                is_unknown = each.name not in known and not each.name.startswith("__")
                if is_unknown or each.HasField("sparse_tensor"):
                    raise unread(named(number, node), each.name)
        onnx.checker.check_model(proto)
        return cls(proto)

    @property
    def runtime(self) -> str:
        return name_and_version("onnxruntime")

    @property
    def rounds(self) -> bool:
        """Whether it quantises activations."""
        graph = self.proto.graph
        varying = from_readings(graph)
        return any(node.op_type in ROUNDING and node.output[0] in varying for node in graph.node)

    def rows_per_call(self, row_size: int) -> int:
        """Of a file whose inputs start with the batch. `row_size` is its widest tensor's."""
        shapes = map(sizes_of, inputs_of(self.proto.graph))
        rows = max([1, *(shape[0] for shape in shapes if len(shape) > 1)])
        if rows > 1 and rows * row_size > MOST_BATCH_VALUES:
            raise NotComparedError(f"its fixed batch of {rows:,} rows is too large to run")
        return rows

    def answers(
        self,
        ports: Sequence[Port],
        rows: NDArray[Any],
        names: list[str],
        step: int,
        fuses: bool = False,
    ) -> list[NDArray[Any]]:
        """Each of these tensors as (rows, values), from calls of `step` rows."""
        # To give an inner tensor, the runtime needs it listed as an output. No node changes.
        outputs, listed = {each.name for each in self.proto.graph.output}, onnx.ModelProto()
        for name in names:
            if name not in outputs:
                listed.graph.output.add(name=name)
        content = self.proto.SerializeToString() + listed.SerializeToString()  # that merges them
        feeds = feeds_of(ports, rows, step)
        calls = run_apart(self.runtime, run_onnx, content, feeds, names, fuses)
        return [
            np.concatenate([np.reshape(part, (step, -1)) for part in parts])[: len(rows)]
            for parts in zip(*calls, strict=True)
        ]
