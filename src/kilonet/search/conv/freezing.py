"""Freeze a convolutional network into an extractor of features, and the dense layer after it."""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.graph.arrays import Doubles
from kilonet.graph.extractor import FeatureExtractor
from kilonet.graph.graph import Graph
from kilonet.graph.ops.filter_pool import FilterPool
from kilonet.learn.conv_compiled import CompiledNetwork
from kilonet.learn.freezer import Freezer, Peaks, inverse
from kilonet.learn.layers.max_pool import MaxPoolLayer
from kilonet.learn.layers.residual import ResidualBlock
from kilonet.learn.losses import loss_for
from kilonet.learn.network import Layers, Network, Sequential, with_parameters
from kilonet.learn.scaling import Scaling
from kilonet.learn.settings import Settings
from kilonet.search.conv.series import PreparedSeries
from kilonet.search.problem import Problem

SILENT = 1e-3  # of a filter's largest output: a feature that varies by less is left out


@dataclass(frozen=True)
class FrozenNetwork:
    extractor: FeatureExtractor
    examples: Examples  # its features of every window
    scaling: Scaling
    dense: Network  # it reads those features, once they are scaled
    gains: Doubles  # from the trained network's features to the extractor's


def freeze(
    network: Sequential,
    temperature: float,
    problem: Problem,
    series: PreparedSeries,
    settings: Settings,
) -> FrozenNetwork:
    """The last layer stays a Network, so that the rest of the search treats it like any other."""
    assert problem.signals
    classify = problem.schema.task == "classify"
    survey = CompiledNetwork(network, loss_for(settings.loss, classify)).survey(series.windows)
    freezer = Freezer(series.scales, _shared_peaks(network.layers[:-1], survey.peaks))
    for layer, own in with_parameters(network.layers[:-1], network.parameters):
        layer.freeze(own, freezer)
    graph = Graph.chain([series.series]).then(freezer.graph())
    (pool,) = graph.find(FilterPool)
    graph = graph.replacing(pool, replace(pool, clamps=classify))

    gains = inverse(freezer.scales)
    x = (survey.features * gains).astype(np.float32)
    examples = replace(problem.weighted_examples, x=x)
    schema = replace(problem.schema, inputs=pool.names, input_units=())
    signature = Problem(schema, examples, are_readings=False).signature
    varying = np.flatnonzero(np.ptp(x, axis=0) > SILENT).tolist() or [0]
    scaling = Scaling.of(signature, x, examples.y, settings).keeping(varying)

    # The dense layer makes up for that scaling, which centres each feature and gives it a gain.
    weights, biases = (each[-1] for each in network.by_layer(network.parameters))
    weights = freezer.absorbed(weights)
    biases = biases + [each.offset for each in signature.sensors] @ weights
    weights = weights[varying] / np.maximum(scaling.input_gains, SILENT)[:, None]
    dense = Network.of([weights / temperature], [biases / temperature], "relu")
    window = replace(problem.signals.window, sensors=series.sensors)
    return FrozenNetwork(FeatureExtractor(window, graph), examples, scaling, dense, gains)


def _shared_peaks(layers: Layers, surveyed: Peaks) -> Peaks:
    """Residual blocks only add to a channel, so its peak after them is its scale before them too.

    `surveyed` has the layers as they are unrolled.
    """
    ends = np.cumsum([len(layer.unrolled()) for layer in layers])
    unrolled = list(surveyed.values())
    peaks = [unrolled[end - 1] for end in ends]
    for at in reversed(range(1, len(layers))):
        if isinstance(layers[at], ResidualBlock | MaxPoolLayer):
            peaks[at - 1] = np.maximum(peaks[at - 1], peaks[at])
    return dict(zip(layers, peaks, strict=True))
