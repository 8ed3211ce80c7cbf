"""One operator of a .tflite file, with what is known of its operands."""

from dataclasses import dataclass
from typing import Any

import tflite
from numpy.typing import NDArray

from kilonet.errors import UnsupportedError
from kilonet.graph.fixed_point import QuantParams
from kilonet.graph.ops.clip import LARGEST, NO_ENDS, Ends
from kilonet.importers.op_graph import OpGraph, Pads, Value
from kilonet.importers.tflite.file import FileTensor

Argument = Value | NDArray[Any]

RELU, RELU6, RELU1 = (0.0, LARGEST), (0.0, 6.0), (-1.0, 1.0)
_FUSED = tflite.ActivationFunctionType
FUSED_ENDS = {
    _FUSED.NONE: NO_ENDS,
    _FUSED.RELU: RELU,
    _FUSED.RELU6: RELU6,
    _FUSED.RELU_N1_TO_1: RELU1,
}


@dataclass(frozen=True)
class Spread:
    """What SPACE_TO_BATCH_ND did, which is how the converter writes a dilation."""

    source: Value
    blocks: list[int]
    pads: Pads


@dataclass(frozen=True, eq=False)
class OperatorCall:
    graph: OpGraph
    operands: list[Argument | None]
    tensors: list[FileTensor | None]  # of the operands
    result: FileTensor
    options: Any
    notes: list[str]
    spread: dict[str, Spread]  # by the name of the tensor that it gave

    @property
    def x(self) -> Value:
        return self.value(0)

    @property
    def varies(self) -> bool:
        """Whether any operand depends on the input."""
        return any(isinstance(each, Value) for each in self.operands)

    @property
    def y(self) -> QuantParams | None:
        return self.result.qparams

    @property
    def qparams(self) -> tuple[QuantParams, QuantParams] | None:
        """Of the first operand and the result; None for floats."""
        if (types := (self.x.dtype, self.result.dtype)) == ("float32", "float32"):
            return None
        if types != ("int8", "int8"):
            raise UnsupportedError(f"works in {' and '.join(dict.fromkeys(types))}")
        assert self.x.qparams and self.y
        return self.x.qparams, self.y

    @property
    def ends(self) -> Ends:
        if (fused := self.option("FusedActivationFunction", 0)) not in FUSED_ENDS:
            raise UnsupportedError("has an activation fused in that is no ReLU")
        return FUSED_ENDS[fused]

    def option(self, name: str, default: Any) -> Any:
        return getattr(self.options, name)() if self.options else default

    def has(self, index: int) -> bool:
        return index < len(self.operands) and self.operands[index] is not None

    def value(self, index: int) -> Value:
        if not isinstance(operand := self.operands[index], Value):
            raise UnsupportedError("takes a constant in the place of the input")
        return operand

    def constant(self, index: int) -> NDArray[Any]:
        if (operand := self.operands[index]) is None or isinstance(operand, Value):
            raise UnsupportedError("has weights or a shape that depend on the input")
        return operand

    def numbers(self, index: int) -> list[Any]:
        return self.constant(index).ravel()[:100].tolist()

    def tensor(self, index: int) -> FileTensor:
        found = self.tensors[index]
        assert found
        return found

    def real(self, index: int) -> NDArray[Any]:
        return self.tensor(index).real(self.constant(index))
