"""Choose the qparams of each tensor from the values that real inputs give it."""

from collections.abc import Iterator

import numpy as np

from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.fixed_point import QuantParams
from kilonet.graph.ops.conv import Conv
from kilonet.graph.ops.softmax import PROBABILITIES, Softmax
from kilonet.passes.quantize.affine import QuantParamsByTensor, keeps_qparams, spanning

SAMPLE = 50_000  # values of each tensor
SHRINKS = 0.9 ** np.arange(12)  # of a range, to spend its steps where the values are
RARE = 0.002  # of the values at either end: a few spikes must not set a range
UNSEEN = np.log(512)  # a logit this far under the largest has the int8 probability 0


def calibrations(model: Model, rows: Floats) -> Iterator[QuantParamsByTensor]:
    """First the whole ranges, then narrower ones that round the usual values more finely."""
    graph, rng = model.graph, np.random.default_rng(0)
    layers, last = graph.nodes_of(Conv), graph.nodes[-1]
    samples: dict[str, list[Floats]] = {name: [] for name in model.specs}
    ends = dict.fromkeys(samples, (0.0, 0.0))
    means, floor = {node.output: np.zeros(1) for node in layers}, 0.0
    for run in model.runs(rows):
        tensors, taken = run.tensors, len(run.accepted)
        for name, values in tensors.items():
            count = min(values.size, SAMPLE * taken // len(rows) + 1)
            samples[name].append(rng.choice(values.ravel(), count, replace=False))
            low, high = ends[name]
            ends[name] = min(low, float(values.min())), max(high, float(values.max()))
        for node, op in zip(layers, graph.find(Conv), strict=True):
            mean = tensors[node.input].reshape(-1, op.inputs).mean(axis=0, dtype=np.float64)
            means[node.output] = means[node.output] + mean * taken / len(rows)
        if isinstance(last.op, Softmax):
            largest = tensors[last.input].reshape(-1, last.op.width).max(axis=1)
            floor = min(floor, largest.min() - UNSEEN)
    own = [*graph.inputs, *(node.output for node in graph.nodes if not keeps_qparams(node))]
    fixed = {node.output: PROBABILITIES for node in graph.nodes_of(Softmax)}
    whole = {name: spanning(*ends[name]) for name in own} | fixed
    yield QuantParamsByTensor(whole, input_means=means)
    if isinstance(last.op, Softmax) and last.input in own:
        fixed[last.input] = spanning(max(ends[last.input][0], floor), ends[last.input][1])
        yield QuantParamsByTensor(whole | fixed, input_means=means)
    seen = {name: np.concatenate(samples[name]) for name in own[:-1] if name not in graph.outputs}
    narrowed = {n: _least_error(seen[n], *ends[n]) for n in seen if n not in graph.inputs}
    yield QuantParamsByTensor(whole | narrowed | fixed, input_means=means)
    usual = {name: spanning(*np.quantile(seen[name], [RARE, 1 - RARE])) for name in seen}
    yield QuantParamsByTensor(whole | usual | fixed, input_means=means)


def _least_error(values: Floats, low: float, high: float) -> QuantParams:
    choices = (spanning(low * shrink, high * shrink) for shrink in SHRINKS)
    return min(
        choices,
        key=lambda each: float(np.square(each.dequantize(each.quantize(values)) - values).sum()),
    )
