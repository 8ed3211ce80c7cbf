"""From floats to 8-bit integers and back, inside a tensor model."""

from dataclasses import dataclass
from typing import Literal

from kilonet.graph.arrays import Floats
from kilonet.graph.fixed_point import QuantParams
from kilonet.graph.op import Op, Spec, Tensor, require
from kilonet.graph.serial import stored


@dataclass(frozen=True, eq=False)
class Quantize(Op, kind="quantize"):
    qparams: QuantParams = stored("encoding")
    dtype: Literal["int8", "uint8"] = stored("dtype", "int8")

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32" and self.qparams.fits(self.dtype))
        return Spec(x.shape, self.dtype)

    def run(self, x: Floats) -> Tensor:
        return self.qparams.quantize(x, self.dtype)


@dataclass(frozen=True, eq=False)
class Dequantize(Op, kind="dequantize"):
    qparams: QuantParams = stored("encoding")

    def output(self, x: Spec) -> Spec:
        require(self.qparams.fits(x.dtype))
        return Spec(x.shape, "float32")

    def run(self, x: Tensor) -> Floats:
        return self.qparams.dequantize(x)
