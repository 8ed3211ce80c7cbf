"""Keep some of the inputs: those that the network reads."""

from dataclasses import dataclass

from kilonet.graph.op import Op, Spec, Tensor, require
from kilonet.graph.serial import stored


@dataclass(frozen=True, eq=False)
class Select(Op, kind="select"):
    positions: tuple[int, ...] = stored("positions")

    def output(self, x: Spec) -> Spec:
        require(len(x.shape) == 1 and self.positions and max(self.positions) < len(x.quantities))
        return Spec(
            (len(self.positions),),
            x.dtype,
            quantities=tuple(x.quantities[at] for at in self.positions),
            scales=x.scales and tuple(x.scales[at] for at in self.positions),
        )

    def run(self, x: Tensor) -> Tensor:
        return x[:, self.positions]
