"""Hold floats between two ends: ReLU6 and its kin. Other float ops fuse the same clip in."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Floats
from kilonet.graph.op import Op, Spec, require
from kilonet.graph.serial import stored

LARGEST = float(np.finfo(np.float32).max)
NO_ENDS = (-LARGEST, LARGEST)
Ends = tuple[float, float]


def clipped(x: Floats, ends: Ends) -> Floats:
    """Adding 0 turns -0 into 0, so it does not matter which of two equal zeros a compiler picks."""
    if ends == NO_ENDS:
        return x
    low, high = np.float32(ends[0]), np.float32(ends[1])
    x = x if ends[0] == -LARGEST else np.maximum(x, low)
    return (x if ends[1] == LARGEST else np.minimum(x, high)) + np.float32(0)


def check_ends(ends: Ends) -> None:
    require(-LARGEST <= ends[0] <= ends[1] <= LARGEST)


@dataclass(frozen=True, eq=False)
class Clip(Op, kind="clip"):
    ends: Ends = stored("ends")

    elementwise = True

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32")
        check_ends(self.ends)
        return Spec(x.shape, x.dtype)

    def run(self, x: Floats) -> Floats:
        return clipped(x, self.ends)
