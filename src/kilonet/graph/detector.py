"""Put a detector together from its parts."""

from dataclasses import replace

from kilonet.graph.detection import Detection
from kilonet.graph.graph import Graph
from kilonet.graph.inputs import StreamInput
from kilonet.graph.model import Model
from kilonet.graph.ops.series import Series
from kilonet.graph.ops.sliding import Sliding


def series_graph(given: StreamInput, series: Series) -> Graph:
    """From one step's samples to what the network reads: those samples, or the frames that end
    among them. The series's own length does not count."""
    if not series.mel:
        return Graph.chain([replace(series, length=given.hop)])
    length = given.hop + series.mel.frame - series.mel.step
    samples = Sliding(given.hop, len(given.sensors), length)
    return Graph.chain([samples, replace(series, length=length)])


def detector(given: StreamInput, series: Series, network: Graph, head: Detection) -> Model:
    """`network` computes one step, as `streamify` gives it."""
    return Model(given, series_graph(given, series).then(network), head)
