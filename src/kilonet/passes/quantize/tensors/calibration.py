"""Choose the qparams of each tensor from the values that real inputs give it."""

from collections.abc import Iterator

import numpy as np

from kilonet.graph.arrays import Floats
from kilonet.graph.fixed_point import QuantParams
from kilonet.graph.ops.conv import Conv
from kilonet.graph.ops.softmax import PROBABILITIES, Softmax
from kilonet.graph.tensor_model import TensorModel
from kilonet.graph.wiring import nodes_of
from kilonet.passes.quantize.tensors.network import QuantParamsByTensor, keeps_qparams, spanning

SAMPLE = 50_000  # values of each tensor
SHRINKS = 0.9 ** np.arange(12)  # of a range, to spend its steps where the values are
RARE = 0.002  # of the values at either end: a few spikes must not set a range
UNSEEN = np.log(512)  # a logit this far under the largest has the int8 probability 0


def calibrations(model: TensorModel, rows: Floats) -> Iterator[QuantParamsByTensor]:
    """First the whole ranges, then narrower ones that round the usual values more finely."""
    nodes, rng = nodes_of(model.ops), np.random.default_rng(0)
    layers = {made: node for made, node in enumerate(nodes, 1) if isinstance(node[0], Conv)}
    last, (logits, *_) = nodes[-1]
    samples: list[list[Floats]] = [[] for _ in model.specs]
    ends = np.zeros((len(samples), 2))
    means, floor = {made: np.zeros(1) for made in layers}, 0.0
    for block in model.blocks(rows):
        tensors = model.every_tensor(block)
        for number, values in enumerate(tensors):
            count = min(values.size, SAMPLE * len(block) // len(rows) + 1)
            samples[number].append(rng.choice(values.ravel(), count, replace=False))
            ends[number] = min(ends[number, 0], values.min()), max(ends[number, 1], values.max())
        for made, (op, inputs) in layers.items():
            assert isinstance(op, Conv)
            mean = tensors[inputs[0]].reshape(-1, op.inputs).mean(axis=0, dtype=np.float64)
            means[made] = means[made] + mean * len(block) / len(rows)
        if isinstance(last, Softmax):
            floor = min(floor, tensors[logits].reshape(-1, last.width).max(axis=1).min() - UNSEEN)
    own = [0, *(made for made, (op, _) in enumerate(nodes, 1) if not keeps_qparams(op))]
    fixed = {made: PROBABILITIES for made, (s, _) in enumerate(nodes, 1) if isinstance(s, Softmax)}
    whole = {number: spanning(*ends[number]) for number in own} | fixed
    yield QuantParamsByTensor(whole, input_means=means)
    if isinstance(last, Softmax) and logits in own:
        fixed[logits] = spanning(max(ends[logits, 0], floor), ends[logits, 1])
        yield QuantParamsByTensor(whole | fixed, input_means=means)
    narrowed = {n: _least_error(np.concatenate(samples[n]), *ends[n]) for n in own[1:-1]}
    yield QuantParamsByTensor(whole | narrowed | fixed, input_means=means)
    usual = {
        n: spanning(*np.quantile(np.concatenate(samples[n]), [RARE, 1 - RARE])) for n in own[:-1]
    }
    yield QuantParamsByTensor(whole | usual | fixed, input_means=means)


def _least_error(values: Floats, low: float, high: float) -> QuantParams:
    choices = (spanning(low * shrink, high * shrink) for shrink in SHRINKS)
    return min(
        choices,
        key=lambda each: float(np.square(each.dequantize(each.quantize(values)) - values).sum()),
    )
