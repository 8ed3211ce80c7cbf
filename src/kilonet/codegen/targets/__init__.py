"""Tuned code for each family of cores. It stands beside the portable C, behind an #if."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from kilonet.codegen.targets import dsp, thumb, thumb2, vfp
from kilonet.codegen.targets.kernel import Kernel, Layers
from kilonet.codegen.targets.thumb.multiply import Smlad, Thumb1
from kilonet.codegen.targets.vfp import conv
from kilonet.codegen.tensors.program import Tuner

__all__ = ["TARGETS", "Layers"]


@dataclass(frozen=True)
class Target:
    template: str  # each macro in it stands in for the routine of that name
    match: Callable[[Layers], Kernel | None] = lambda layers: None  # takes over the layers
    tune: Tuner = lambda *layer: None  # takes over one layer of a tensor model
    helpers: Mapping[str, object] = field(default_factory=dict)  # what its template calls


TARGETS = {
    "vfp": Target("targets/vfp/routines.c.j2", vfp.match, conv.tune),
    "dsp": Target("targets/thumb/routines.c.j2", partial(thumb.match, Smlad()), dsp.tune),
    "thumb1": Target("targets/thumb/routines.c.j2", partial(thumb.match, Thumb1())),
    "thumb2": Target("targets/thumb2/routines.c.j2", helpers={"thumb2": thumb2}),
    "avr": Target("targets/avr/routines.c.j2"),
}
