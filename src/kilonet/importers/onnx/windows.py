"""Where ONNX's convolutions and pools put their kernels."""

from collections.abc import Mapping, Sequence
from typing import Any

from kilonet.graph.geometry import Axis


def axes_of(
    sizes: Sequence[int], taps: Sequence[int], attributes: Mapping[str, Any]
) -> list[tuple[Axis, int]]:
    """For each spatial axis, also the padding that the node states behind it."""
    rank, mode = len(sizes), attributes.get("auto_pad", b"").decode()
    strides, dilations = (attributes.get(key) or [1] * rank for key in ("strides", "dilations"))
    pads, axes = attributes.get("pads") or [0] * 2 * rank, []
    for at, (size, count, stride, dilation) in enumerate(
        zip(sizes, taps, strides, dilations, strict=True)
    ):
        before, after, width = pads[at], pads[at + rank], (count - 1) * dilation + 1
        if mode.startswith("SAME"):
            needed = max((-(-size // stride) - 1) * stride + width - size, 0)
            before = needed // 2 if mode == "SAME_UPPER" else needed - needed // 2
            after = needed - before
        if min(before, after) < 0:
            raise ValueError("a padding is below zero")
        axis = Axis.padded(size, count, stride, dilation, before, after)
        has_rest = (before + size + after - width) % stride
        if attributes.get("ceil_mode") and has_rest and axis.outputs * stride < before + size:
            axis = Axis.padded(size, count, stride, dilation, before, after + stride - 1)
        axes.append((axis, after))
    return axes
