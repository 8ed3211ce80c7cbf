"""Hard swish: x * ReLU6(x + 3) / 6, the activation of MobileNetV3."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.arrays import Floats
from kilonet.graph.op import Op, Spec, require
from kilonet.graph.ops.clip import clipped


@dataclass(frozen=True, eq=False)
class HardSwish(Op, kind="hard-swish"):
    elementwise = True

    def output(self, x: Spec) -> Spec:
        require(x.dtype == "float32")
        return Spec(x.shape, x.dtype)

    def run(self, x: Floats) -> Floats:
        return x * (clipped(x + np.float32(3), (0.0, 6.0)) * np.float32(1 / 6))
