"""The kernels of int8 tensor layers for cores with the DSP extension: the Cortex-M4, M7 and M33."""

from kilonet.codegen.kernel import LayerKernel, TunedKernel
from kilonet.codegen.ops.layer_kernels import ElementwiseKernel
from kilonet.codegen.ops.sliding import SlidingFilter
from kilonet.codegen.targets.dsp.conv import tune_conv
from kilonet.codegen.targets.dsp.depthwise import tune_depthwise
from kilonet.codegen.targets.dsp.elementwise import (
    tune_pool,
    tune_sum,
    tune_wide_pool,
    tune_wide_sum,
)
from kilonet.codegen.targets.dsp.requantize import is_tunable
from kilonet.codegen.targets.dsp.sliding import tune_sliding_filter
from kilonet.codegen.targets.dsp.wide_conv import tune_wide_conv
from kilonet.codegen.targets.dsp.wide_depthwise import tune_wide_depthwise
from kilonet.graph.op import Op, Spec
from kilonet.graph.ops.arithmetic import IntegerArithmetic
from kilonet.graph.ops.conv import IntegerConv
from kilonet.graph.ops.pool import MaxPool, Pool
from kilonet.graph.ops.wide import WideConv, WideDepthwise, WideSum


def tune(op: Op, portable: LayerKernel, x: Spec, byte_price: float) -> TunedKernel | None:
    if isinstance(op, IntegerConv) and is_tunable(op.requantizer):
        return (tune_depthwise if op.is_depthwise else tune_conv)(op, byte_price)
    if isinstance(op, IntegerArithmetic) and isinstance(portable, ElementwiseKernel):
        return tune_sum(op, portable, byte_price)
    if isinstance(op, Pool) and x.dtype == "int8":
        return tune_pool(op, portable, x)
    if isinstance(op, SlidingFilter) and x.dtype == "int8":
        return tune_sliding_filter(op, byte_price)
    if isinstance(op, WideDepthwise):
        return tune_wide_depthwise(op, byte_price)
    if isinstance(op, WideConv):
        return tune_wide_conv(op, x, byte_price)
    if isinstance(op, WideSum):
        return tune_wide_sum(portable, x, byte_price)
    if isinstance(op, MaxPool) and x.dtype == "int16":
        return tune_wide_pool(op, portable, x)
    return None


def tune_for_thumb2(
    op: Op, portable: LayerKernel, x: Spec, byte_price: float
) -> TunedKernel | None:
    """The one kernel that also has a form without the extension."""
    if isinstance(op, WideConv) and not op.is_depthwise:
        return tune_wide_conv(op, x, byte_price, has_smlad=False)
    return None
