"""Tuned code for each family of cores. It stands beside the portable C, behind an #if."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from kilonet.codegen.cores import dsp, thumb, thumb2, vfp
from kilonet.codegen.cores.kernel import Kernel, Layers
from kilonet.codegen.cores.thumb.multiply import Smlad, Thumb1
from kilonet.codegen.cores.vfp import conv
from kilonet.codegen.tensors.program import Tuner

__all__ = ["CORES", "Layers"]


@dataclass(frozen=True)
class KernelFamily:
    template: str  # each macro in it stands in for the routine of that name
    match: Callable[[Layers], Kernel | None] = lambda layers: None  # takes over the layers
    tune: Tuner = lambda *layer: None  # takes over one layer of a tensor model
    helpers: Mapping[str, object] = field(default_factory=dict)  # what its template calls


CORES = {
    "vfp": KernelFamily("cores/vfp/routines.c.j2", vfp.match, conv.tune),
    "dsp": KernelFamily("cores/thumb/routines.c.j2", partial(thumb.match, Smlad()), dsp.tune),
    "thumb1": KernelFamily("cores/thumb/routines.c.j2", partial(thumb.match, Thumb1())),
    "thumb2": KernelFamily("cores/thumb2/routines.c.j2", helpers={"thumb2": thumb2}),
    "avr": KernelFamily("cores/avr/routines.c.j2"),
}
