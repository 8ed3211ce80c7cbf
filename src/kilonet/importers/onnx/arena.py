"""An ONNX graph of tensors, as a model in an arena, and its comparison."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from scipy.special import log_softmax

from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.ops.sigmoid import Sigmoid
from kilonet.graph.ops.softmax import Softmax
from kilonet.importers.agreement import Part, Runtime, compare_tensors
from kilonet.importers.arena import model_of, with_encoded_range
from kilonet.importers.imported import Imported, Stated
from kilonet.importers.onnx.call import ARENA, Ordered, State
from kilonet.importers.onnx.constants import each_kind_once, inputs_of
from kilonet.importers.onnx.file import Port
from kilonet.importers.onnx.shapes import FLOATS
from kilonet.importers.onnx.source import Source
from kilonet.importers.onnx.walk import Walk, no_arena, strangers
from kilonet.passes.quantize.affine import QuantParamsByTensor, encoded

LOGITS = (
    "The network ends in LogSoftmax. The C gives the logits before it, which pick the same class."
)


def check_for_arena(path: Path, graph: onnx.GraphProto) -> None:
    last = _last_log_softmax(graph)
    nodes = {number: node for number, node in enumerate(graph.node, 1) if node != last}
    if lacking := strangers(graph, nodes, ARENA):
        raise no_arena(f"{path} has nodes that kilonet cannot compile: {each_kind_once(lacking)}")
    if (inputs := len(inputs_of(graph))) != 1 or len(graph.output) != 1:
        raise InputError(
            f"{path} has {inputs} inputs and {len(graph.output)} outputs, and an ONNX file may "
            "have one of each. Join them with a concatenation, or export only the output that you "
            "need."
        )


def in_arena(graph: onnx.GraphProto, walk: Walk, source: Source, port: Port) -> Imported:
    if walk.fault:
        raise walk.fault
    state, (output,) = walk.state, graph.output
    y = walk.known[output.name]
    if not (output.type.tensor_type.elem_type in FLOATS and isinstance(y, Ordered)):
        raise no_arena("The output is no float that depends on the input")
    model = _model(state, y)

    def runtime_of(_: Model, logits: Part | None) -> Runtime:
        """Its fused integer kernels round in their own way, so it runs both with and without."""
        name = str(logits.tensor) if logits else output.name

        def run(rows: Floats, fuses: bool) -> Doubles:
            widest = max(spec.size for spec in model.specs.values())
            step = source.rows_per_call(widest) if port.shape[0] == -1 else 1
            (raw,) = source.answers([port], rows, [name], step, fuses)
            real = logits.qparams.dequantize(raw) if logits and logits.qparams else raw
            return real.astype(np.float64)

        fusing = (False, True) if source.rounds else (False,)
        modes = [partial(run, fuses=each) for each in fusing]
        return Runtime(source.runtime, modes, source.rounds, state.beyond_runtime)

    compare = partial(compare_tensors, runtime_of, _logits(graph, walk))
    if not _last_log_softmax(graph):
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


def _last_log_softmax(graph: onnx.GraphProto) -> onnx.NodeProto | None:
    last = _maker(graph, graph.output[0].name, past=("Identity",))
    return last if last and last.op_type == "LogSoftmax" else None


def _logits(graph: onnx.GraphProto, walk: Walk) -> list[Part]:
    last = _maker(graph, graph.output[0].name, ("Identity", "QuantizeLinear", "DequantizeLinear"))
    if not (last and last.op_type in ("Softmax", "Sigmoid")):
        return []
    name = last.input[0]
    if (maker := _maker(graph, name)) and maker.op_type == "DequantizeLinear":
        name = maker.input[0]  # a file of fused operators has only the integers
    if not (isinstance(x := walk.known[name], Ordered) and walk.state.graph.maker(x.value)):
        return []
    return [Part(_model(walk.state, x), name, x.integers)]


def _model(state: State, output: Ordered) -> Model:
    last = state.graph.maker(y := state.in_order(output, sorted(output.order)))
    model = model_of(state.graph, [y], bool(last and isinstance(last.op, Softmax | Sigmoid)))
    if not state.qparams:
        return model
    qparams = QuantParamsByTensor(state.qparams, state.weight_scales)
    return with_encoded_range(encoded(model, qparams, takes_floats=True))
