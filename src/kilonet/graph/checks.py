"""Whether a model's parts fit together. A model file may be damaged, so nothing is assumed."""

from typing import TYPE_CHECKING

from kilonet.graph.bindings import TensorOutput, check_limits
from kilonet.graph.events import LONGEST_COUNT
from kilonet.graph.graph import Graph
from kilonet.graph.inputs import ScaledInput, StreamInput
from kilonet.graph.op import RangeCheck, require
from kilonet.graph.ops.arithmetic import Elementwise
from kilonet.graph.ops.conv import Filters
from kilonet.graph.ops.dense import Dense, IntegerDense
from kilonet.graph.ops.filter_pool import FilterStatistics
from kilonet.graph.ops.quantize import Quantize
from kilonet.graph.ops.rounding import RoundSamples
from kilonet.graph.ops.series import IntegerSeries, Series
from kilonet.graph.ops.sliding import Sliding
from kilonet.graph.ops.trees import Ensemble
from kilonet.graph.ops.window import WindowOp

if TYPE_CHECKING:
    from kilonet.graph.model import Model


def check_model(model: "Model") -> None:
    """Raises InputError unless they do, in each form that the model has."""
    require(model.in_arena == isinstance(model.head, TensorOutput))
    model.input.check()
    if model.in_arena:
        check_limits(model.ops)  # before the work that specs take
        check_limits(model.ops, model.specs.values(), model.cost.operations)
    model.head.check([model.specs[name] for name in model.graph.outputs])
    require(model.ops and model.outputs)
    (spec := model.dataset).check()
    require([op for op in model.ops if op.state] == list(model.ops[: model.has_history]))
    require(isinstance(model.input, StreamInput) == (model.task == "detect"))
    if model.task == "detect":
        _check_detector(model)
    else:
        require(not spec.image or spec.image.size == model.input.size)
        require(spec.has_pictures or len(spec.inputs) * (spec.window or 1) in (0, model.input.size))
        require(bool(model.window) == isinstance(model.as_float.ops[0], WindowOp))
        require(not model.graph.memory)
    if not (model.in_arena or model.task == "detect"):
        _check_network(model)
    if model.float_graph:
        require(model.as_float.precision == "float32" and model.as_float.outputs == model.outputs)
        require(_depth(model.graph) == _depth(model.float_graph))
    if isinstance(model.input, ScaledInput) and model.input.scales:
        require(model.float_graph)
        model.integer_graph.specs([model.input.integer_spec])
    if model.ood:
        _check_ood_detector(model)
    if model.last_ood:
        require(model.last_ood_tensor and not model.last_ood.steadiness)
        model.last_ood.check(len(model.classes), len(model.feature_op.features))
    if model.margin_check:
        model.margin_check.check(len(model.classes))
        require(model.outputs > 1 or not model.in_arena)


def _check_network(model: "Model") -> None:
    """Its C has one range check, then layers, and no node that nothing reads."""
    graph = model.graph
    require(len(graph.find(RangeCheck)) == 1 and model.layers)
    require(graph.part(outputs=[*graph.outputs, model.ood_tensor]).nodes == graph.nodes)


def _depth(graph: Graph) -> int:
    return len(graph.nodes_of(Dense, IntegerDense, Ensemble, Filters))


def _check_detector(model: "Model") -> None:
    """Its C has a buffer of samples in place of what comes before the series."""
    graph, hop = model.graph, model.input.shape[0]
    require(len(found := graph.nodes_of(Series, IntegerSeries)) == 1)
    require(isinstance(found[0].op, IntegerSeries) == model.has_int_functions)
    series, front = model.window_op, graph.part(outputs=found[0].inputs)
    assert isinstance(series, Series)
    mel, kinds = series.mel, [RoundSamples] * model.has_int_functions + [Sliding] * bool(series.mel)
    require(list(map(type, front.ops)) == kinds)
    require(series.length == hop + (mel.frame - mel.step if mel else 0))
    require(not mel or (hop % mel.step == 0 and front.find(Sliding)[0].dilation == 1))
    for whole in graph.find(IntegerSeries):
        require(whole.saturates and whole.source.mel == mel)
    network = graph.part(found[0].outputs)
    require(network.nodes and graph.nodes == (*front.nodes, *found, *network.nodes))
    layers = Sliding | Filters | Elementwise | Quantize
    require(all(isinstance(op, layers) or op.elementwise for op in network.ops))
    require(graph.memory < LONGEST_COUNT)


def _check_ood_detector(model: "Model") -> None:
    assert model.ood
    features, offered = model.ood.features, model.specs[model.ood_tensor]
    require(not model.has_history and len(offered.shape) == 1)
    model.ood.check(len(model.classes), offered.size)
    if model.as_float.find(FilterStatistics):  # whose C computes the first few pairs
        require(features == tuple(range(len(features) // 2 * 2)))
    require(model.window or all(model.sensors[at].guarded for at in features))
