"""From floats to 8-bit integers and back, inside a tensor model."""

from dataclasses import dataclass
from typing import Literal

from kilonet.model.arrays import Floats
from kilonet.model.fixed_point import Encoding
from kilonet.model.serial import stored
from kilonet.model.stage import Spec, Stage, Tensor, require


@dataclass(frozen=True, eq=False)
class Quantize(Stage, kind="quantize"):
    encoding: Encoding = stored("encoding")
    dtype: Literal["int8", "uint8"] = stored("dtype", "int8")

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32" and self.encoding.fits(self.dtype))
        return Spec(x.shape, self.dtype)

    def run(self, x: Floats) -> Tensor:
        return self.encoding.encode(x, self.dtype)


@dataclass(frozen=True, eq=False)
class Dequantize(Stage, kind="dequantize"):
    encoding: Encoding = stored("encoding")

    def output(self, x: Spec) -> Spec:
        require(self.encoding.fits(x.dtype))
        return Spec(x.shape, "float32")

    def run(self, x: Tensor) -> Floats:
        return self.encoding.decode(x)
