"""What a core is offered, and what it gives back."""

from dataclasses import dataclass

from kilonet.codegen.ops.dense import Tiles
from kilonet.codegen.steps import Steps


@dataclass(frozen=True)
class Layers:
    """The run of ops from the network's guard to its last layer."""

    steps: Steps
    picks_class: bool  # a float kernel then returns the class, and fills y only if it is given
    keeps_fractions: bool  # floats and integers come in through different tables
    byte_price: float  # in cycles


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """A core adds what its template needs."""

    tilings: tuple[Tiles, ...] = ()  # how the table must hold each float layer, if it matters
