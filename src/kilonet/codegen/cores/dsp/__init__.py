"""The kernels of int8 tensor layers for cores with the DSP extension: the Cortex-M4, M7 and M33."""

from kilonet.codegen.cores.dsp.conv import tune_conv
from kilonet.codegen.cores.dsp.depthwise import tune_depthwise
from kilonet.codegen.cores.dsp.elementwise import tune_pool, tune_sum
from kilonet.codegen.cores.dsp.requantize import is_tunable
from kilonet.codegen.tensors.kernel import LayerKernel, TunedKernel
from kilonet.codegen.tensors.portable import ElementwiseKernel
from kilonet.model.stage import Spec, Stage
from kilonet.model.stages.arithmetic import IntegerArithmetic
from kilonet.model.stages.conv import IntegerConv
from kilonet.model.stages.pool import Pool


def tune(stage: Stage, portable: LayerKernel, x: Spec, byte_price: float) -> TunedKernel | None:
    if isinstance(stage, IntegerConv) and is_tunable(stage.requantizer):
        return (tune_depthwise if stage.is_depthwise else tune_conv)(stage, byte_price)
    if isinstance(stage, IntegerArithmetic) and isinstance(portable, ElementwiseKernel):
        return tune_sum(stage, portable, byte_price)
    if isinstance(stage, Pool) and x.dtype == "int8":
        return tune_pool(stage, portable, x)
    return None
