"""What a family of cores is offered, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from kilonet.codegen.kernel import LayerKernel, TunedKernel
from kilonet.codegen.ops.dense import Tiles
from kilonet.codegen.steps import Section
from kilonet.graph.op import Op, Spec


@dataclass(frozen=True)
class DenseLayers:
    """The run of ops from the network's range check to its last layer."""

    section: Section
    picks_class: bool  # a float kernel then returns the class, and fills y only if it is given
    keeps_fractions: bool  # floats and integers come in through different tables
    byte_price: float  # in cycles


@dataclass(frozen=True, kw_only=True)
class DenseKernel:
    """A target adds what its template needs."""

    tilings: tuple[Tiles, ...] = ()  # how the table must hold each float layer, if it matters


# It is offered an op, its portable kernel, its first input and a byte's worth in cycles.
Tuner = Callable[[Op, LayerKernel, Spec, float], TunedKernel | None]


@dataclass(frozen=True)
class Target:
    """Only `routines` is needed: every layer's portable C calls the same few inner routines."""

    routines: str  # a template. Each macro in it stands in for the routine of that name.
    dense_kernel: Callable[[DenseLayers], DenseKernel | None] = lambda layers: None
    layer_kernel: Tuner = lambda *layer: None  # for one step in the arena
    # For the conditions of its TunedKernels: the #if under which each KN_NAME is defined.
    conditions: Mapping[str, str] = field(default_factory=dict)
    helpers: Mapping[str, object] = field(default_factory=dict)  # what its template calls
