"""Swap an imported network's float ops for int8 ones with a scale and a zero point, as TFLite's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles
from kilonet.graph.bindings import Binding
from kilonet.graph.fixed_point import INT8_ENDS, QuantParams, round_half_away
from kilonet.graph.graph import GraphBuilder, Node
from kilonet.graph.op import Op
from kilonet.graph.ops.arithmetic import Arithmetic
from kilonet.graph.ops.conv import Conv, IntegerConv, IntegerDepthwise
from kilonet.graph.ops.lookup import Lookup
from kilonet.graph.ops.pool import AveragePool, Pool
from kilonet.graph.ops.quantize import Dequantize, Quantize
from kilonet.graph.ops.rearrange import Rearrange
from kilonet.graph.ops.softmax import PROBABILITIES, Softmax
from kilonet.passes.quantize import requantizers, tables

SMALLEST_SCALE = 1e-20
LARGEST_BIAS = 2**30
WHOLE = 0.01  # of a step: a weight this near one was that step in the file


@dataclass(frozen=True)
class QuantParamsByTensor:
    """All by the name of a tensor. One that has no qparams is computed in floats."""

    tensors: Mapping[str, QuantParams]
    weight_scales: Mapping[str, Doubles] = field(default_factory=dict)  # of the layer that makes it
    input_means: Mapping[str, Doubles] = field(default_factory=dict)  # of that layer, by channel


def spanning(low: float, high: float) -> QuantParams:
    """It holds 0 exactly, as padding needs."""
    low, high = min(low, 0.0), max(high, 0.0)
    scale = float(np.float32(max((high - low) / 255, SMALLEST_SCALE)))
    return QuantParams(scale, int(np.clip(round(INT8_ENDS[0] - low / scale), *INT8_ENDS)))


def keeps_qparams(node: Node) -> bool:
    """Whether its int8 form can only give the scale that it takes."""
    if isinstance(op := node.op, AveragePool):
        return op.geometry.pads
    return isinstance(op, Pool) or (isinstance(op, Rearrange) and len(node.inputs) == 1)


def encoded(model: Model, qparams: QuantParamsByTensor, takes_floats: bool) -> Model:
    """Unless it `takes_floats`, its inputs and outputs are int8, and it can be turned back."""
    graph, given, head = model.graph, model.tensor_input, model.tensor_output
    swapper = _Swapper(qparams, GraphBuilder(len(graph.inputs)))
    names = dict(zip(graph.inputs, swapper.builder.inputs, strict=True))
    firsts = {
        n: _Form(new, None if takes_floats else qparams.tensors[n]) for n, new in names.items()
    }
    forms = {name: swapper.settled(first, name) for name, first in firsts.items()}
    for node in graph.nodes:
        swapped = swapper.swap(node, [forms[name] for name in node.inputs])
        forms[node.output] = swapper.settled(swapped, node.output)
    lasts = [swapper.as_float(forms[n]) if takes_floats else forms[n] for n in graph.outputs]
    return Model(
        replace(given, bindings=_bound(given.bindings, firsts.values())),
        swapper.builder.graph(*(each.tensor for each in lasts)).part().renamed(),
        replace(head, bindings=_bound(head.bindings, lasts)),
        float_graph=None if takes_floats else graph,
    )


def _bound(bindings: Iterable[Binding], forms: Iterable["_Form"]) -> tuple[Binding, ...]:
    return tuple(
        Binding(binding.shape, "int8" if form.qparams else "float32", form.qparams)
        for binding, form in zip(bindings, forms, strict=True)
    )


@dataclass(frozen=True)
class _Form:
    tensor: str  # among the new ones
    qparams: QuantParams | None


@dataclass
class _Swapper:
    qparams: QuantParamsByTensor
    builder: GraphBuilder

    def add(self, op: Op, inputs: list[_Form], qparams: QuantParams | None) -> _Form:
        return _Form(self.builder.add(op, *(each.tensor for each in inputs)), qparams)

    def as_float(self, x: _Form) -> _Form:
        return self.add(Dequantize(x.qparams), [x], None) if x.qparams else x

    def as_encoded(self, x: _Form, y: QuantParams) -> _Form:
        if x.qparams == y:
            return x
        return self.add(tables.requantizing(x.qparams, y) if x.qparams else Quantize(y), [x], y)

    def settled(self, x: _Form, tensor: str) -> _Form:
        wanted = self.qparams.tensors.get(tensor)
        return self.as_encoded(x, wanted) if wanted else x

    def swap(self, node: Node, inputs: list[_Form]) -> _Form:
        op, made = node.op, node.output
        taken = [each.qparams for each in inputs if each.qparams]
        y = self.qparams.tensors.get(made)
        if len(taken) < len(inputs) or not (y or keeps_qparams(node)):
            return self.add(op, list(map(self.as_float, inputs)), None)
        x, y = taken[0], y or taken[0]
        if isinstance(op, Rearrange):
            op = replace(op, fill=float(y.quantize(op.fill)))
            return self.add(op, [self.as_encoded(each, y) for each in inputs], y)
        if keeps_qparams(node):
            return self.add(op, inputs, x)
        if isinstance(op, Softmax):
            return self.add(tables.softmax(op.width, x), inputs, PROBABILITIES)
        return self.add(self._integer_op(op, taken, y, made), inputs, y)

    def _integer_op(self, op: Op, taken: list[QuantParams], y: QuantParams, made: str) -> Op:
        if isinstance(op, Conv):
            known = self.qparams.weight_scales.get(made), self.qparams.input_means.get(made)
            return integer_layer(op, taken[0], y, *known)
        if isinstance(op, AveragePool):
            return requantizers.mean(op.geometry, taken[0], y)
        if isinstance(op, Arithmetic):
            own = [spanning(float(each.min()), float(each.max())) for each in op.constants]
            constants = tuple(
                e.quantize(c).astype(np.int64) for e, c in zip(own, op.constants, strict=True)
            )
            first, second = *taken, *own
            return requantizers.arithmetic(
                op.operation, op.shapes, constants, (first, second), y, op.ends
            )
        if not op.elementwise:
            raise InputError(f"The operator {op.kind} has no int8 form. Use --precision float32.")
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
    by_output = op.weights.astype(np.float64).reshape(-1, op.outputs)
    if scales is None or not _are_whole(by_output, scales):
        scales = np.maximum(np.abs(by_output).max(axis=0) / INT8_ENDS[1], SMALLEST_SCALE)
    scales = np.maximum(scales, np.abs(op.biases) / (x.scale * LARGEST_BIAS))
    return rounded_layer(op, x, y, scales, input_means)


def rounded_layer(
    op: Conv, x: QuantParams, y: QuantParams, scales: Doubles, input_means: Doubles | None
) -> IntegerConv:
    """With these scales for each output's weights."""
    weights = op.weights.astype(np.float64)
    by_output = weights.reshape(-1, op.outputs)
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
        requantizers.requantizer(scales * x.scale, y, op.ends),
    )


def _are_whole(weights: Doubles, scales: Doubles) -> bool:
    if scales.size not in (1, weights.shape[1]) or not (scales > 0).all():
        return False
    steps = weights / scales
    return bool(np.abs(steps - np.clip(np.rint(steps), *INT8_ENDS)).max() < WHOLE)
