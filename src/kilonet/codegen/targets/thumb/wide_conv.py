"""A convolution of 16-bit values on the Cortex-M0. All of a model's layers share one routine.

A word holds the weights of four channels, and is never taken apart. It is multiplied whole, and
shifted down by one, two and three bytes. A channel's sum is then its total less 256 times the next.
For that the lower three bytes count from -128, which the sum of the inputs makes up for.
"""

from dataclasses import dataclass

import numpy as np

from kilonet.codegen.kernel import LayerKernel, TunedKernel
from kilonet.codegen.ops.layer_kernels import GROUP, ConvKernel
from kilonet.graph.arrays import Integers
from kilonet.graph.op import Op, Spec
from kilonet.graph.ops.wide import WideConv

VALUE_BYTES = 2
LOWER_SIGNS = 0x00808080


@dataclass(frozen=True, eq=False, kw_only=True)
class Thumb1WideConv(TunedKernel):
    # The number of groups; the bytes of one output's inputs, and to those of the next position.
    # Then for each group, its weights, and each channel's bias and shift.
    table: Integers


def tune(op: Op, portable: LayerKernel, x: Spec, byte_price: float) -> Thumb1WideConv | None:
    if not (isinstance(op, WideConv) and isinstance(portable, ConvKernel)):
        return None
    strips = portable.strips
    if not op.rectifies or op.outputs % GROUP or (strips and strips.phases > 1):
        return None
    words = ((portable.groups & 0xFF) << 8 * np.arange(GROUP)).sum(axis=2) ^ LOWER_SIGNS
    endings = np.column_stack([op.biases, op.shifts]).reshape(len(words), -1)
    pitch = strips.cell * strips.advance if strips else op.input_pitch
    sizes = [len(words), VALUE_BYTES * len(op.by_output), VALUE_BYTES * pitch]
    return Thumb1WideConv(
        condition="THUMB1",
        template="targets/thumb/layers.c.j2",
        macro="wide_conv",
        scratch_bytes=portable.scratch_bytes,
        overlap_offsets=portable.overlap_offsets,
        table=np.append(sizes, np.hstack([words, endings])) & 0xFFFFFFFF,
    )
