"""Tuned code for each family of cores. It stands beside the portable C, behind an #if."""

from functools import partial

from kilonet.codegen.targets import dsp, thumb, thumb2, vfp
from kilonet.codegen.targets.dsp.spectrum import tune_spectrum
from kilonet.codegen.targets.dsp.sweep import tune_sweep
from kilonet.codegen.targets.target import Target
from kilonet.codegen.targets.thumb import wide_conv
from kilonet.codegen.targets.thumb.multiply import Smlad, Thumb1

# By the names that device/chips.py gives as a chip's `kernels`.
TARGETS = {
    "vfp": Target(
        "targets/vfp/routines.c.j2",
        vfp.match,
        vfp.tune,
        {"VFP": "defined(__thumb2__) && defined(__ARM_FP)"},
    ),
    "dsp": Target(
        "targets/thumb/routines.c.j2",
        partial(thumb.match, Smlad()),
        dsp.tune,
        {"DSP": Smlad.condition},
        {
            "tune_spectrum": tune_spectrum,
            "tune_sweep": tune_sweep,
            "dsp_condition": Smlad.condition,
        },
    ),
    "thumb1": Target(
        "targets/thumb/routines.c.j2",
        partial(thumb.match, Thumb1()),
        wide_conv.tune,
        {"THUMB1": "defined(__thumb__) && !defined(__thumb2__)"},
    ),
    "thumb2": Target(
        "targets/thumb2/routines.c.j2",
        layer_kernel=dsp.tune_for_thumb2,
        conditions={"THUMB2": "defined(__thumb2__)"},
        helpers={"thumb2": thumb2},
    ),
    "avr": Target("targets/avr/routines.c.j2"),
}
