"""From a model to a program: its graph cut into C functions, with their kernels and memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from kilonet.codegen.kernel import Kernels
from kilonet.codegen.ops.dense import WeightTable
from kilonet.codegen.ops.layer_kernels import portable_kernel
from kilonet.codegen.ops.sliding import SlidingFilter, with_sliding_filters
from kilonet.codegen.steps import Section, Step, lay_out
from kilonet.codegen.targets.target import DenseKernel, DenseLayers, Target
from kilonet.graph import Model
from kilonet.graph.detector_state import network_of
from kilonet.graph.graph import Graph, Node, Specs
from kilonet.graph.inputs import ScaledInput
from kilonet.graph.op import FeatureOp, Op, RangeCheck
from kilonet.graph.ops.conv import Filters
from kilonet.graph.ops.filter_pool import FilterPool, FilterStatistics, IntegerFilterPool
from kilonet.graph.ops.offset import Offset, Rescale
from kilonet.graph.ops.series import IntegerSeries, Series
from kilonet.graph.ops.sliding import Sliding
from kilonet.passes.fold_channels import fold_channels
from kilonet.results.measurement import LayerCost

# In the arena: the share of the whole time that a kilobyte of code must save.
LAYER_SAVING_PER_KILOBYTE = {"speed": 0.0003, "size": 0.1}
# In dense layers, for speed: that share, or at most these cycles.
DENSE_SAVING_PER_KILOBYTE, MOST_CYCLES_PER_KILOBYTE = 0.03, 200
CYCLES_PER_WEIGHT, CYCLES_PER_CALL = 3, 200  # roughly what a dense kernel takes
BYTES_PER_CALL = 22  # for size, so many bytes are worth as much as the whole time


@dataclass(frozen=True)
class Program:
    """A section that the model has no nodes for is empty."""

    # Convolutions and the like: all of an imported network, what lies between a window's series
    # and its features, or one step of a detector.
    arena: Section = field(default_factory=Section)
    arena_graph: Graph | None = None  # as the C computes it, without channels that change nothing
    costs: tuple[LayerCost, ...] = ()  # of each step there, as far as they are known unbuilt
    pool: Op | None = None  # that makes a trained model's features of the arena's output
    statistics: Node | None = None  # that reads a tensor there for the OOD detector
    feature_room: int = 0  # for a window's features, and those of the OOD detector behind them
    features: Section = field(default_factory=Section)  # in floats; the self-test checks them apart
    entry: Section = field(default_factory=Section)  # guards, rounding and integer features
    integer_entry: Section = field(default_factory=Section)  # the same for the `_int` functions
    layers: Section = field(default_factory=Section)  # from the range check to the last layer
    exit: tuple[Op, ...] = ()  # from the last layer's sums to the caller's units
    dense_kernel: DenseKernel | None = None  # a target's, which takes over all the `layers`
    table: WeightTable | None = None  # how their numbers lie

    @property
    def rings(self) -> list[Step]:
        """The steps that keep a ring in the stream, in the order of those."""
        return [step for step in self.arena.steps if isinstance(step.op, Sliding | SlidingFilter)]


def lower(model: Model, targets: Sequence[Target], optimize: str) -> Program:
    graph = model.graph
    if model.in_arena:
        folded = graph if model.adaptation else fold_channels(graph, model.specs)  # it taps them
        return _in_arena(folded, folded.specs(model.input.specs), model.specs, targets, optimize)
    if model.task == "detect":
        network = with_sliding_filters(network_of(model))
        return _in_arena(network, model.specs, model.specs, targets, optimize)
    program = Program()
    if ends := _arena_ends(graph):
        inside = graph.part([ends[0].output], ends[1].inputs)
        program = replace(
            _in_arena(inside, model.specs, model.specs, targets, optimize),
            pool=ends[1].op,
            statistics=next(iter(graph.nodes_of(FilterStatistics)), None),
        )
    return _with_network(program, model, targets, optimize)


def _in_arena(
    graph: Graph, specs: Specs, shown: Specs, targets: Sequence[Target], optimize: str
) -> Program:
    """`shown` are the specs before any channel was folded away."""
    byte_price = LAYER_SAVING_PER_KILOBYTE[optimize] * graph.cost(specs).operations / 1000
    kernels = {node: _kernels(node, specs, targets, byte_price) for node in graph.nodes}
    arena = lay_out(graph, specs, kernels)
    costs = tuple(
        LayerCost(
            _name_of(step.op),
            shown[step.node.output].shape,
            step.op.cost(step.spec).operations if isinstance(step.op, Filters) else 0,
            in_use,
        )
        for step, in_use in zip(arena.steps, arena.bytes_in_use, strict=True)
    )
    return Program(arena, graph, costs)


def _kernels(node: Node, specs: Specs, targets: Sequence[Target], byte_price: float) -> Kernels:
    inputs = [specs[name] for name in node.inputs]
    portable = portable_kernel(node.op, inputs, specs[node.output])
    offers = (target.layer_kernel(node.op, portable, inputs[0], byte_price) for target in targets)
    return Kernels(portable, next(filter(None, offers), None))


def _with_network(
    program: Program, model: Model, targets: Sequence[Target], optimize: str
) -> Program:
    graph, specs = _around_the_arena(model.graph), model.specs
    first, (check,) = graph.nodes[0], graph.nodes_of(RangeCheck)
    leaving = graph.nodes_of(Offset, Rescale)
    sums = leaving[0].inputs if leaving else graph.outputs
    # A float classifier keeps its logits to itself, since the caller may want only the class.
    result = "sums" if specs[sums[0]].dtype == "int32" else None if model.classes else "y"
    layers = lay_out(graph.part(check.inputs, sums), specs, result=result)
    keeps_fractions = model.has_int_functions and model.integer_range_check.keeps_fractions
    offered = DenseLayers(
        layers, bool(model.classes), keeps_fractions, _byte_price(model, optimize)
    )
    kernel = next(filter(None, (target.dense_kernel(offered) for target in targets)), None)

    room = len(model.ood.features) if model.ood and model.ood_tensor not in graph.inputs else 0
    start, program = graph.inputs, replace(program, feature_room=specs[check.input].size + room)
    if isinstance(first.op, FeatureOp):
        start, features = (first.output,), graph.part(outputs=[first.output])
        if not first.op.state:  # or else its C is part of the stream's
            program = replace(program, features=lay_out(features, specs, room=room))
        room = 0
    if isinstance(model.input, ScaledInput) and model.has_int_functions:
        whole = _around_the_arena(model.integer_graph)
        entry = whole.part(outputs=whole.nodes_of(RangeCheck)[0].inputs)
        whole_specs = model.integer_graph.specs([model.input.integer_spec])
        program = replace(program, integer_entry=lay_out(entry, whole_specs, room=room))
    return replace(
        program,
        entry=lay_out(graph.part(start, check.inputs), specs, room=room),
        layers=layers,
        exit=tuple(node.op for node in leaving),
        dense_kernel=kernel,
        table=WeightTable(graph.ops, kernel.tilings if kernel else ()),
    )


def _arena_ends(graph: Graph) -> list[Node]:
    """The node that fills a trained model's arena and the one that reads it, if it has one."""
    return graph.nodes_of(Series, IntegerSeries, FilterPool, IntegerFilterPool)


def _around_the_arena(graph: Graph) -> Graph:
    """To the rest of the C, all from the samples to the pooled features is one step."""
    if not (ends := _arena_ends(graph)):
        return graph
    series, pool = ends
    nodes = (replace(pool, inputs=series.inputs) if n is pool else n for n in graph.nodes)
    return replace(graph, nodes=tuple(nodes)).part()


def _byte_price(model: Model, optimize: str) -> float:
    """What a byte of a dense kernel is worth, in cycles of one call."""
    cycles = CYCLES_PER_WEIGHT * model.cost.weights + CYCLES_PER_CALL
    if optimize == "speed":
        return min(DENSE_SAVING_PER_KILOBYTE * cycles, MOST_CYCLES_PER_KILOBYTE) / 1000
    return cycles / BYTES_PER_CALL


def _name_of(op: Op) -> str:
    """What the report and the comments call a layer."""
    if isinstance(op, Filters):
        geometry = op.geometry
        if geometry.is_pointwise and geometry.positions == 1 and not op.is_depthwise:
            return "dense"
        return "{} {}x{}".format("depthwise" if op.is_depthwise else "conv", *geometry.taps)
    name: str = getattr(op, "operation", None) or op.kind
    return name.removeprefix("integer-").removeprefix("wide-").replace("-", " ")
