"""An ONNX graph of tensors, as a model in an arena, and its comparison."""

from collections.abc import Collection
from functools import partial

import numpy as np
import onnx
from scipy.special import log_softmax

from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.ops.sigmoid import Sigmoid
from kilonet.graph.ops.softmax import Softmax
from kilonet.importers.agreement import Part, Runtime, compare_tensors
from kilonet.importers.arena import model_of, with_encoded_range
from kilonet.importers.imported import Imported, Stated
from kilonet.importers.onnx.call import (
    NodeInput,
    Ordered,
    State,
)
from kilonet.importers.onnx.file import Port
from kilonet.importers.onnx.source import Source
from kilonet.importers.onnx.walk import Walked
from kilonet.passes.quantize.affine import QuantParamsByTensor, encoded

LOGITS = (
    "The network ends in LogSoftmax. The C gives the logits before it, which pick the same class."
)


def in_arena(graph: onnx.GraphProto, walked: Walked, source: Source, port: Port) -> Imported:
    state, ends = walked.state, [walked.known[each.name] for each in graph.output]
    model = _model(state, [end for end in ends if isinstance(end, Ordered)])

    def runtime_of(_: Model, logits: Part | None) -> Runtime:
        """Its fused integer kernels round in their own way, so it runs both with and without."""
        name = str(logits.tensor) if logits else graph.output[0].name

        def run(rows: Floats, fuses: bool) -> Doubles:
            widest = max(spec.size for spec in model.specs.values())
            step = source.rows_per_call(widest) if port.shape[0] == -1 else 1
            (raw,) = source.answers([port], rows, [name], step, fuses)
            real = logits.qparams.dequantize(raw) if logits and logits.qparams else raw
            return real.astype(np.float64)

        fusing = (False, True) if source.rounds else (False,)
        modes = [partial(run, fuses=each) for each in fusing]
        return Runtime(source.runtime, modes, source.rounds, state.beyond_runtime)

    compare = partial(compare_tensors, runtime_of, _logits(graph, state, walked.known))
    if not last_log_softmax(graph):
        return Imported(model, compare)
    compare = partial(compare, ending=partial(log_softmax, axis=1))
    return Imported(model, compare, (LOGITS,), stated=Stated("classify"))


def _maker(graph: onnx.GraphProto, name: str, past: Collection[str] = ()) -> onnx.NodeProto | None:
    """The node that gives this tensor, or the last before it that is none of those operators."""
    for node in reversed(graph.node):
        if node.output[:1] == [name]:
            if node.op_type not in past:
                return node
            name = node.input[0]
    return None


def last_log_softmax(graph: onnx.GraphProto) -> onnx.NodeProto | None:
    last = _maker(graph, graph.output[0].name, past=("Identity",))
    return last if last and last.op_type == "LogSoftmax" else None


def _logits(graph: onnx.GraphProto, state: State, known: dict[str, NodeInput]) -> list[Part]:
    last = _maker(graph, graph.output[0].name, ("Identity", "QuantizeLinear", "DequantizeLinear"))
    if not (last and last.op_type in ("Softmax", "Sigmoid")):
        return []
    name = last.input[0]
    if (maker := _maker(graph, name)) and maker.op_type == "DequantizeLinear":
        name = maker.input[0]  # a file of fused operators has only the integers
    if not (isinstance(x := known[name], Ordered) and state.graph.maker(x.value)):
        return []
    return [Part(_model(state, [x]), name, x.integers)]


def _model(state: State, outputs: list[Ordered]) -> Model:
    ends = [state.in_order(y, sorted(y.order)) for y in outputs]
    last = state.graph.maker(ends[0])
    model = model_of(state.graph, ends, bool(last and isinstance(last.op, Softmax | Sigmoid)))
    if not state.qparams:
        return model
    qparams = QuantParamsByTensor(state.qparams, state.weight_scales)
    return with_encoded_range(encoded(model, qparams, takes_floats=True))
