"""Swap a float tensor model's ops for int8 ones, given the qparams of its tensors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.graph.fixed_point import INT8_ENDS, QuantParams, round_half_away
from kilonet.graph.op import Op
from kilonet.graph.ops.arithmetic import Arithmetic
from kilonet.graph.ops.conv import Conv, IntegerConv, IntegerDepthwise
from kilonet.graph.ops.lookup import Lookup
from kilonet.graph.ops.pool import AveragePool, Pool
from kilonet.graph.ops.quantize import Dequantize, Quantize
from kilonet.graph.ops.rearrange import Rearrange
from kilonet.graph.ops.softmax import PROBABILITIES, Softmax
from kilonet.graph.tensor_model import TensorModel
from kilonet.graph.wiring import Node, nodes_of, wired
from kilonet.passes.quantize.tensors import curves, layers

SMALLEST_SCALE = 1e-20
LARGEST_BIAS = 2**30
WHOLE = 0.01  # of a step: a weight this near one was that step in the file


@dataclass(frozen=True)
class QuantParamsByTensor:
    """All by the number of a tensor. One that has no qparams is computed in floats."""

    tensors: Mapping[int, QuantParams]
    weight_scales: Mapping[int, Doubles] = field(default_factory=dict)  # of the layer that makes it
    input_means: Mapping[int, Doubles] = field(default_factory=dict)  # of that layer, by channel


def spanning(low: float, high: float) -> QuantParams:
    """It holds 0 exactly, as padding needs."""
    low, high = min(low, 0.0), max(high, 0.0)
    scale = float(np.float32(max((high - low) / 255, SMALLEST_SCALE)))
    return QuantParams(scale, int(np.clip(round(INT8_ENDS[0] - low / scale), *INT8_ENDS)))


def keeps_qparams(op: Op) -> bool:
    """Whether its int8 form can only give the scale that it takes."""
    if isinstance(op, AveragePool):
        return op.geometry.pads
    return isinstance(op, Pool) or (isinstance(op, Rearrange) and len(op.reads) == 1)


def encoded(model: TensorModel, qparams: QuantParamsByTensor, takes_floats: bool) -> TensorModel:
    """Unless it `takes_floats`, its input and output are int8, and it can be turned back."""
    swapper = _Swapper(qparams)
    first = _Form(0, None if takes_floats else qparams.tensors[0])
    forms = [swapper.settled(first, 0)]
    for made, (op, inputs) in enumerate(nodes_of(model.ops), 1):
        forms.append(swapper.settled(swapper.swap(op, [forms[i] for i in inputs], made), made))
    last = swapper.as_float(forms[-1]) if takes_floats else forms[-1]
    given = replace(
        model.input, dtype="int8" if first.qparams else "float32", qparams=first.qparams
    )
    head = replace(model.head, qparams=last.qparams)
    ops = wired(swapper.nodes, last.tensor)
    return TensorModel(given, ops, head, float_ops=() if takes_floats else model.ops)


@dataclass(frozen=True)
class _Form:
    tensor: int  # among the new ones
    qparams: QuantParams | None


@dataclass
class _Swapper:
    qparams: QuantParamsByTensor
    nodes: list[Node] = field(default_factory=list)

    def add(self, op: Op, inputs: list[_Form], qparams: QuantParams | None) -> _Form:
        self.nodes.append((op, tuple(each.tensor for each in inputs)))
        return _Form(len(self.nodes), qparams)

    def as_float(self, x: _Form) -> _Form:
        return self.add(Dequantize(x.qparams), [x], None) if x.qparams else x

    def as_encoded(self, x: _Form, y: QuantParams) -> _Form:
        if x.qparams == y:
            return x
        return self.add(curves.requantizing(x.qparams, y) if x.qparams else Quantize(y), [x], y)

    def settled(self, x: _Form, tensor: int) -> _Form:
        wanted = self.qparams.tensors.get(tensor)
        return self.as_encoded(x, wanted) if wanted else x

    def swap(self, op: Op, inputs: list[_Form], made: int) -> _Form:
        taken = [each.qparams for each in inputs if each.qparams]
        y = self.qparams.tensors.get(made)
        if len(taken) < len(inputs) or not (y or keeps_qparams(op)):
            return self.add(op, list(map(self.as_float, inputs)), None)
        x, y = taken[0], y or taken[0]
        if isinstance(op, Rearrange):
            op = replace(op, fill=float(y.quantize(op.fill)))
            return self.add(op, [self.as_encoded(each, y) for each in inputs], y)
        if keeps_qparams(op):
            return self.add(op, inputs, x)
        if isinstance(op, Softmax):
            return self.add(curves.softmax(op.width, x), inputs, PROBABILITIES)
        return self.add(self._integer_op(op, taken, y, made), inputs, y)

    def _integer_op(self, op: Op, taken: list[QuantParams], y: QuantParams, made: int) -> Op:
        if isinstance(op, Conv):
            known = self.qparams.weight_scales.get(made), self.qparams.input_means.get(made)
            return integer_layer(op, taken[0], y, *known)
        if isinstance(op, AveragePool):
            return layers.mean(op.geometry, taken[0], y)
        if isinstance(op, Arithmetic):
            own = [spanning(float(each.min()), float(each.max())) for each in op.constants]
            constants = tuple(
                e.quantize(c).astype(np.int64) for e, c in zip(own, op.constants, strict=True)
            )
            first, second = *taken, *own
            return layers.arithmetic(
                op.operation, op.shapes, constants, (first, second), y, op.ends
            )
        assert op.elementwise
        return Lookup(
            y.quantize(op.run(taken[0].dequantize(np.arange(-128, 128)))).astype(np.int64)
        )


def integer_layer(
    op: Conv,
    x: QuantParams,
    y: QuantParams,
    scales: Doubles | None = None,
    input_means: Doubles | None = None,
) -> IntegerConv:
    """`scales` are those of the weights in the file that they came from."""
    weights = op.weights.astype(np.float64)
    by_output = weights.reshape(-1, op.outputs)
    if scales is None or not _are_whole(by_output, scales):
        scales = np.maximum(np.abs(by_output).max(axis=0) / INT8_ENDS[1], SMALLEST_SCALE)
    scales = np.maximum(scales, np.abs(op.biases) / (x.scale * LARGEST_BIAS))
    steps = round_half_away(by_output / scales)
    # What rounding takes from the weights, the biases give back on average.
    lost = (by_output - steps * scales).reshape(weights.shape).sum(axis=(0, 1))
    lost = lost * (0 if input_means is None else input_means[:, None])
    biases = op.biases + (lost.ravel() if op.is_depthwise else lost.sum(axis=0))
    return (IntegerDepthwise if op.is_depthwise else IntegerConv)(
        op.geometry,
        steps.reshape(weights.shape),
        round_half_away(biases / (scales * x.scale)),
        x.zero_point,
        layers.requantizer(scales * x.scale, y, op.ends),
    )


def _are_whole(weights: Doubles, scales: Doubles) -> bool:
    if scales.size not in (1, weights.shape[1]) or not (scales > 0).all():
        return False
    steps = weights / scales
    return bool(np.abs(steps - np.clip(np.rint(steps), *INT8_ENDS)).max() < WHOLE)
