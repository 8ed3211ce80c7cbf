"""Any curve of an 8-bit tensor, and any change of its scale, as a table of 256 answers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from kilonet.model.arrays import Integers
from kilonet.model.fixed_point import ENDS
from kilonet.model.integer import freeze_integers, within
from kilonet.model.serial import stored
from kilonet.model.stage import Spec, Stage, Tensor, require


@dataclass(frozen=True, eq=False)
class Lookup(Stage, kind="lookup"):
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
