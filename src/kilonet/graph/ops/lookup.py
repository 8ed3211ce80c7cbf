"""Any curve of an 8-bit tensor, and any change of its scale, as a table of 256 answers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from kilonet.graph.arrays import Integers
from kilonet.graph.fixed_point import ENDS
from kilonet.graph.integer import freeze_integers, within
from kilonet.graph.op import Op, Spec, Tensor, require
from kilonet.graph.serial import stored


@dataclass(frozen=True, eq=False)
class Lookup(Op, kind="lookup"):
    table: Integers = stored("table")  # from the lowest input up
    dtype: Literal["int8", "uint8"] = stored("dtype", "int8")  # of the output

    def __post_init__(self) -> None:
        freeze_integers(self, "table")

    def output(self, x: Spec) -> Spec:
        require(x.dtype in ENDS and self.table.shape == (256,))
        require(within(self.table, *ENDS[self.dtype]))
        return Spec(x.shape, self.dtype)

    def run(self, x: Tensor) -> Tensor:
        return self.table.astype(self.dtype)[x.astype(np.int16) - ENDS[x.dtype.name][0]]
