"""The part of a model that comes before its network.

Features take far longer than the network. So training, and whatever else runs many networks,
computes them once, and works on a model whose rows are features.
"""

from dataclasses import dataclass, replace
from typing import Self

from kilonet.graph.arrays import Floats
from kilonet.graph.compose import with_head
from kilonet.graph.graph import Graph
from kilonet.graph.inputs import Input, Readings, RowInput
from kilonet.graph.model import Model
from kilonet.graph.op import FeatureOp, Op, RangeCheck
from kilonet.graph.ops.features import Features, IntegerFeatures
from kilonet.graph.ops.filter_pool import IntegerFilterPool
from kilonet.graph.ops.guard import Guard
from kilonet.graph.ops.rounding import Round
from kilonet.graph.ops.select import Select
from kilonet.graph.running import output_rows
from kilonet.graph.sensor import Sensor


@dataclass(frozen=True, eq=False)
class FeatureExtractor:
    input: Input  # windows, or rows with their history
    graph: Graph  # in float32. Its last op gives the features.

    @classmethod
    def of(cls, given: Input, *ops: Op) -> Self:
        return cls(given, Graph.chain(ops))

    @property
    def op(self) -> FeatureOp:
        return self.graph.find(FeatureOp)[0]

    def features(self, x: Readings) -> Floats:
        """NaN where it refuses."""
        readings = self.input.readings(x)
        return output_rows(self.graph.part(), self.input, readings, self.input.rows_per_block(1))

    def feeding(self, network: Model) -> Model:
        """The whole model, which computes only the features that `network` reads."""
        ranges = tuple(each.quantity for each in network.sensors)
        op = replace(self.op, ranges=ranges, tried=self.op.tried or len(ranges))
        op = op.keeping(network.positions)
        read = range(len(self.input.sensors)) if op.channels_read is None else op.channels_read
        sensors = tuple(replace(s, used=i in read) for i, s in enumerate(self.input.sensors))
        if isinstance(op, Features):
            op = replace(op, unguarded=tuple(i for i, s in enumerate(sensors) if not s.guarded))

        def joined(rest: Graph) -> Graph:
            needed = (each for each in rest.ops if not isinstance(each, Guard | Select))
            return self.graph.replacing(self.op, op).then(Graph.chain(needed))

        given, floats = replace(self.input, sensors=sensors), network.float_graph
        return Model(
            given, joined(network.graph), network.head, float_graph=floats and joined(floats)
        )


def split(model: Model) -> tuple[FeatureExtractor | None, Model]:
    """The reverse of an extractor's `feeding`. A model of single rows has no such part.

    The extractor is always the float one. OOD detection needs both parts, so neither has it.
    """
    floats = model.as_float
    if not (found := floats.graph.nodes_of(FeatureOp)):
        return None, model
    last = found[0]
    before = floats.graph.nodes[: floats.graph.nodes.index(last) + 1]
    extractor = FeatureExtractor(floats.input, Graph(floats.graph.inputs, before, (last.output,)))
    float_network = floats.graph.part([last.output]).renamed()
    scales: tuple[float, ...] = ()
    if twins := [op for op in model.ops if isinstance(op, IntegerFeatures | IntegerFilterPool)]:
        scales, rest = twins[0].feature_scales, model.graph.nodes_of(RangeCheck)[0].inputs
        network = Graph.chain([Round(scales)]).then(model.graph.part(rest))
    else:
        network = model.graph.part([last.output]).renamed()
    features = tuple(Sensor(**vars(each.quantity)) for each in extractor.op.ranges)
    return extractor, Model(
        RowInput(features, scales=scales),
        network,
        with_head(model.head, ood=None, last_ood=None, margin_check=None),
        float_graph=model.float_graph and float_network,
    )
