"""ReLU or another curve, on each value. graph/ops/ has each curve beside its slope."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from kilonet.graph.arrays import Doubles
from kilonet.graph.ops import ACTIVATIONS
from kilonet.learn.freezer import Freezer
from kilonet.learn.layers.layer import TrainableLayer


@dataclass(frozen=True, eq=False)
class ActivationLayer(TrainableLayer):
    name: str = "relu"

    kernel = "activation"
    kernel_settings = ("number",)
    elementwise = True

    @property
    def number(self) -> int:
        return list(ACTIVATIONS).index(self.name)

    def forward(self, parameters: Doubles, x: Doubles) -> Doubles:
        return ACTIVATIONS[self.name].value(x)

    def backward(self, parameters: Doubles, x: Doubles, y: Doubles, error: Doubles) -> Doubles:
        """Where the curve is flat, no error gets through."""
        return error * ACTIVATIONS[self.name].slope(y)

    def freeze(self, parameters: Doubles, freezer: Freezer) -> None:
        if self.name == "relu" and freezer.draft:
            freezer.rectify(freezer.peaks[self])
        else:
            assert self.name == "relu" or (freezer.scales == 1).all(), "only ReLU lets a scale by"
            freezer.add(ACTIVATIONS[self.name])

    @classmethod
    def examples(cls) -> Sequence[Self]:
        return [*(cls((5, 4), name) for name in ACTIVATIONS), cls((8,), "relu")]
