"""A detector in int8. Each channel of each tensor gets a scale of its own, from recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.detecting import step_runs
from kilonet.graph.detection import SHARE_BITS
from kilonet.graph.detector_state import network_of
from kilonet.graph.fixed_point import SLIDING_SHIFTS, QuantParams
from kilonet.graph.graph import Graph, Node
from kilonet.graph.inputs import StreamInput
from kilonet.graph.op import Op
from kilonet.graph.ops.arithmetic import Arithmetic
from kilonet.graph.ops.clip import LARGEST, NO_ENDS
from kilonet.graph.ops.conv import Conv
from kilonet.graph.ops.quantize import Quantize
from kilonet.graph.ops.rounding import RoundSamples
from kilonet.graph.ops.series import SERIES_STEP, IntegerSeries, Series
from kilonet.graph.ops.sliding import Sliding
from kilonet.passes.quantize.affine import rounded_layer
from kilonet.passes.quantize.coding import (
    FINEST_WEIGHT,
    HIGHEST,
    LEAST_SPAN,
    LOWEST,
    STEPS,
    Coding,
    restated,
    saturating_sum,
)

SERIES = QuantParams(float(np.float32(SERIES_STEP)), 0)
RELU = (0.0, LARGEST)
RARE_SHARES = (0.0, 0.0005)  # of a channel's values at either end, which may saturate
MOST_CUT = 0.5  # of a channel's range, by that: in a stream, the events themselves are rare
ROOM = 1.2  # for values beyond those seen
NARROWEST = 1 / 16  # of the widest channel's range, since a silent channel may wake up
MUTED_EVERY = 5  # of the recordings
UNSEEN = float(np.log(2 ** (SHARE_BITS + 1)))  # a logit this far behind has the share 0


def detector_forms(
    model: Model, recordings: Sequence[Floats], scales: Sequence[tuple[float, ...]]
) -> Iterator[list[Model]]:
    """For each choice of the samples' `scales`, a model for each way to calibrate it.

    `recordings` hold only good samples. With no scales, the series stays in floats. The first
    way keeps the whole range of every channel.
    """
    network = _against_nothing(network_of(model))
    values = _values(model, network, [*recordings, *_muted(model, recordings)])
    for each in scales:
        yield [_Calibration(model, network, values, rare).model(each) for rare in RARE_SHARES]


def _muted(model: Model, recordings: Sequence[Floats]) -> list[Floats]:
    """Some of a sound, cut by digital silence. Its logarithms and their jumps are the widest."""
    if not model.find(Series)[0].mel:
        return []
    silence = np.clip(0, *np.transpose(model.accepted)).astype(np.float32)
    length, some = model.detection.event_length, recordings[::MUTED_EVERY]
    is_silent = (np.arange(len(each))[:, None] // length % 3 == 1 for each in some)
    return [np.where(own, silence, each) for own, each in zip(is_silent, some, strict=True)]


def _against_nothing(network: Graph) -> Graph:
    """Each logit less that of "nothing". The probabilities stay, and the range is known."""
    last = network.ops[-1]
    is_linear = isinstance(last, Conv) and not last.is_depthwise and last.ends == NO_ENDS
    if not (is_linear and all(map(_has_integer_form, network.ops))):
        raise InputError("The model has a stage with no integer form. Use --precision float32.")
    assert isinstance(last, Conv)
    weights, biases = (each - each[..., :1] for each in (last.weights, last.biases))
    return network.replacing(last, replace(last, weights=weights, biases=biases))


def _has_integer_form(op: Op) -> bool:
    if isinstance(op, Arithmetic):
        is_sum = op.operation == "add" and not op.constants and op.shapes[0] == op.shapes[1]
        return is_sum and op.ends in (NO_ENDS, RELU)
    if isinstance(op, Conv):
        return op.ends in (NO_ENDS, RELU) and not op.geometry.pads
    return isinstance(op, Sliding)


def _values(model: Model, network: Graph, recordings: Sequence[Floats]) -> dict[str, Floats]:
    """(values, channels) of each tensor that is not a copy."""
    graph = model.graph.part(outputs=network.inputs)
    graph = replace(graph, nodes=graph.nodes + network.nodes, outputs=network.outputs)
    made = (node.output for node in network.nodes if not isinstance(node.op, Sliding))
    found: dict[str, list[Floats]] = {name: [] for name in (*network.inputs, *made)}
    for samples in recordings:
        for run in step_runs(graph, samples, model.input.shape[0], found):
            for name, blocks in found.items():
                blocks.append(run.tensors[name].reshape(-1, model.specs[name].shape[-1]))
    return {name: np.concatenate(blocks) for name, blocks in found.items()}


class _Calibration:
    def __init__(self, model: Model, network: Graph, values: dict[str, Floats], rare: float):
        self.float_model, self.network, self.values, self.rare = model, network, values, rare
        self.codings: dict[str, Coding] = {}
        self.means = {name: each.mean(axis=0, dtype=np.float64) for name, each in values.items()}

    def model(self, scales: tuple[float, ...]) -> Model:
        model, network = self.float_model, self.network
        series = self._series(scales)
        self._share_among_sums()
        self.codings[network.outputs[0]] = logits = self._logits()
        layers = network.mapped(self._integer_op)
        front = list(model.graph.part(outputs=network.inputs).ops[:-1])
        if scales:
            whole = IntegerSeries(series.with_integer_silence(scales), scales, saturates=True)
            front = [RoundSamples(scales), *front, whole]
        else:
            front += [series, Quantize(SERIES)]
        assert isinstance(model.input, StreamInput)
        return Model(
            replace(model.input, scales=scales),
            Graph.chain(front).then(layers),
            replace(model.detection, logit_scale=float(np.float32(1 / logits.scales[0]))),
            model.described,
            model.graph,
        )

    def _ends(self, values: Floats) -> tuple[Doubles, Doubles]:
        """By channel."""
        low, high = (each.astype(np.float64) for each in (values.min(axis=0), values.max(axis=0)))
        if not self.rare:
            return low, high
        usual, cut = np.quantile(values, [self.rare, 1 - self.rare], axis=0), high - low
        cut *= MOST_CUT
        return np.minimum(usual[0], low + cut), np.maximum(usual[1], high - cut)

    def _series(self, sample_scales: tuple[float, ...]) -> Series:
        """With the levels and gains that fill int8. The bands of one sensor share theirs."""
        (series,), (name,) = self.float_model.find(Series), self.network.inputs
        sensors, values = len(series.channels), self.values[name]
        by_sensor = values.reshape(len(values), sensors, -1).swapaxes(1, 2).reshape(-1, sensors)
        low, high = self._ends(by_sensor)
        gains = np.where(series.gains, series.gains, 1.0)
        scales = np.where(high > low, ROOM * (high - low) / STEPS, SERIES_STEP)
        levels = np.asarray(series.levels + (low + high) / 2 / gains, np.float32)
        if sample_scales and not series.mel:
            levels = np.rint(levels * sample_scales) / sample_scales
        each = (scales, (levels - series.levels) * np.array(series.gains))
        bands = values.shape[1] // sensors
        self.codings[name] = Coding(np.repeat(each[0], bands), np.repeat(each[1], bands), 0)
        finer = np.asarray(np.multiply(series.gains, SERIES_STEP) / scales, np.float32)
        return replace(series, levels=tuple(levels.tolist()), gains=tuple(finer.tolist()))

    def _share_among_sums(self) -> None:
        groups: list[set[str]] = []
        for node in self.network.nodes_of(Arithmetic):
            own = {*node.inputs, node.output}
            joined = own.union(*(group for group in groups if group & own))
            groups = [*(group for group in groups if not group & own), joined]
        for group in groups:
            if not group <= self.values.keys() - set(self.network.inputs):
                raise InputError("The model adds to its own input. Use --precision float32.")
            self.codings |= dict.fromkeys(group, self._around_zero(sorted(group)))

    def _around_zero(self, names: list[str]) -> Coding:
        ends = np.array([self._ends(self.values[name]) for name in names])
        sizes = np.abs(ends).max(axis=(0, 1))
        sizes = ROOM * np.maximum(sizes, max(NARROWEST * sizes.max(), LEAST_SPAN))
        is_signed = ends.min() < 0
        scales = sizes / (HIGHEST if is_signed else STEPS)
        return Coding(scales, np.zeros_like(scales), 0 if is_signed else LOWEST)

    def _logits(self) -> Coding:
        """The largest may saturate, where that is far ahead of the second."""
        logits = np.sort(self.values[self.network.outputs[0]], axis=1)
        high = max(min(logits[:, -2].max() + UNSEEN, ROOM * logits.max()), UNSEEN)
        scales = np.full(logits.shape[1], (high + UNSEEN) / STEPS, np.float64)
        return Coding(scales, np.zeros_like(scales), round(LOWEST + UNSEEN / scales[0]))

    def _integer_op(self, node: Node) -> Op:
        op, x = node.op, self.codings[node.input]
        if isinstance(op, Conv):
            return self._layer(node, op, x)
        if isinstance(op, Arithmetic):
            return saturating_sum(op, x)
        self.codings[node.output], self.means[node.output] = x, self.means[node.input]
        return op

    def _layer(self, node: Node, op: Conv, x: Coding) -> Op:
        largest = np.abs(x.weights_of(op)).max(axis=0) / HIGHEST
        has_shifts = op.is_depthwise and op.ends == NO_ENDS and node.output not in self.codings
        if has_shifts:
            low, high = self._ends(self.values[node.output])
            least = np.maximum(largest * 2.0 ** SLIDING_SHIFTS[0], LEAST_SPAN)
            own = np.maximum(ROOM * (high - low) / STEPS, least)
            self.codings[node.output] = Coding(own, (low + high - STEPS * own) / 2, LOWEST)
        elif node.output not in self.codings:
            self.codings[node.output] = self._around_zero([node.output])
        y = self.codings[node.output]
        steps = np.maximum(largest / y.scales, FINEST_WEIGHT)
        if has_shifts:  # multipliers that are powers of two need no multiplication
            shifts = np.clip(np.floor(-np.log2(steps)), SLIDING_SHIFTS[0], SLIDING_SHIFTS[-1])
            steps = 2.0**-shifts
        means = x.in_steps(self.means[node.input], op)
        return rounded_layer(restated(op, x, y), x.steps, y.steps, steps, means)
