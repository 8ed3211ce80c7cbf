"""From causal convolutions over a whole series to a graph that computes one step, from state."""

from dataclasses import replace

from kilonet.graph.geometry import Axis, Geometry
from kilonet.graph.graph import Graph, GraphBuilder
from kilonet.graph.op import Op, require
from kilonet.graph.ops.arithmetic import Elementwise
from kilonet.graph.ops.conv import Filters
from kilonet.graph.ops.sliding import Sliding


def streamify(graph: Graph) -> Graph:
    """Only a layer that reads the input may have a stride. A call brings so many positions."""
    builder = GraphBuilder()
    names = dict(zip(graph.inputs, builder.inputs, strict=True))
    for node in graph.nodes:
        op, inputs = node.op, [names[name] for name in node.inputs]
        if isinstance(op, Filters):
            along = op.geometry.across
            require(along.before == (along.taps - 1) * along.dilation + 1 - along.stride)
            require(along.stride == 1 or node.input in graph.inputs)
            if along.before or along.dilation > 1:
                taps = Sliding(along.stride, op.inputs, along.taps, along.dilation)
                inputs = [builder.add(taps, *inputs)]
        names[node.output] = builder.add(_for_one_step(op), *inputs)
    return builder.graph(*(names[name] for name in graph.outputs))


def _for_one_step(op: Op) -> Op:
    if isinstance(op, Filters) and op.is_depthwise:
        return replace(op, geometry=Geometry(Axis.each(1), Axis.whole(op.geometry.across.taps)))
    if isinstance(op, Filters):
        weights = op.weights.reshape(1, 1, -1, op.outputs)
        return replace(op, geometry=Geometry.pointwise(1), weights=weights)
    if isinstance(op, Elementwise):
        first, second = (shape[-1:] for shape in op.shapes)
        return replace(op, shapes=(first, second))
    require(op.elementwise)
    return op
