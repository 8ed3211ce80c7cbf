"""What a windowed model's NAME_self_test expects. The C makes up its own samples.

The guard often refuses the features of made-up samples. So the test also checks the features'
own bits, and runs the network on a row of features that is sure to pass.
"""

from dataclasses import dataclass

import numpy as np

from kilonet.codegen.api.rows import self_test_probes
from kilonet.codegen.lower import Program
from kilonet.graph import Model
from kilonet.graph.extractor import split
from kilonet.graph.inputs import WindowInput
from kilonet.graph.integer import INT16_ENDS
from kilonet.graph.ood import BROKEN, FAR
from kilonet.graph.op import RangeCheck, Tensor
from kilonet.graph.signal.sums import gain
from kilonet.graph.stream import as_readings, culprits_of, kept_by_stream, kept_frames

ANSWERS = 3
QUIETNESS = 4.0 ** np.arange(6)  # the samples are made so much weaker, until they pass
MULTIPLIER, INCREMENT, STEPS = 25173, 13849, 65536  # a linear congruential generator


@dataclass(frozen=True)
class StreamSelfTest:
    ranges: list[list[float]]  # each channel's lowest sample and its step
    answers: list[list[str]]  # the outputs' bits, the class plus one, and a sum of the features
    features: list[str]  # the bits of one row for the network
    outputs: list[str]  # and of its outputs
    generator: tuple[int, int, int] = (MULTIPLIER, INCREMENT, STEPS)


def self_test(model: Model, program: Program) -> StreamSelfTest:
    assert isinstance(model.input, WindowInput)
    whole, is_anomaly = model.has_int_functions, model.task == "anomaly"
    graph = model.integer_graph if whole else model.as_float.graph
    extractor = graph.part(outputs=graph.nodes_of(RangeCheck)[0].inputs)
    extractor = extractor.mapped(lambda node: None if node.op.passes_on else node.op)
    for quietness in QUIETNESS:
        ranges = sample_ranges(model, quietness)
        windows = _windows(model.input, ranges)
        if (run := extractor.run(windows)).accepted[0]:
            break
    features = run.tensors[extractor.outputs[0]]
    sums = np.where(run.accepted, _words(features).sum(axis=1, dtype=np.uint32), 0)
    readings = as_readings(model, windows) if whole else windows
    strangeness, outputs = kept_by_stream(model, windows)
    words = [_words(outputs)]
    if model.classes:
        classes, confidence = model.votes(readings)
        words.append(_words(classes[:, None] + 1))
        # What is not kept is worked out when it is asked for.
        is_kept = bool(kept_frames(model)) | (strangeness != BROKEN)
        kept = np.where(is_kept, strangeness, FAR)
        sums = sums + confidence + (culprits_of(model, windows) if is_anomaly else kept)
    words.append(_words(sums)[:, None])
    network = split(model)[1]
    row = self_test_probes(network)[:1]
    outputs = network.graph.run(row).tensors[network.graph.outputs[0]]
    outputs = outputs if whole else network.forward_unguarded(row)
    row = network.ops[0].run(row) if whole else row
    answers = list(map(_hex, np.hstack(words)))
    return StreamSelfTest(ranges.tolist(), answers, _hex(row[0]), _hex(outputs[0]))


def sample_ranges(model: Model, quietness: float) -> Tensor:
    """The middle of each channel's range, and no more of it than is sure not to be too strong."""
    op = model.window_op
    low, high = np.array([(channel.low, channel.high) for channel in op.channels]).T
    width = (high - low) / quietness
    if op.strongest:
        gains = np.array([gain(channel) for channel in op.channels], np.float64)
        width = np.minimum(width, 1.8 * np.sqrt(np.array(op.strongest) / op.length) / gains)
    lowest = low + (high - low - width) / 2
    if not model.has_int_functions:
        return np.column_stack([lowest, width / STEPS]).astype(np.float32)
    ends = np.clip(np.rint(np.array([lowest, lowest + width]) * model.input_scales), *INT16_ENDS)
    return np.column_stack([ends[0], ends[1] - ends[0]]).astype(np.int64)


def made_up_samples(ranges: Tensor, count: int) -> Tensor:
    """(count, channels), as the C makes them up. The last is NaN, if it can be."""
    state, states = 0, []
    for _ in range(count * len(ranges)):
        state = (state * MULTIPLIER + INCREMENT) % STEPS
        states.append(state)
    shares = np.array(states, ranges.dtype).reshape(-1, len(ranges)) * ranges[:, 1]
    if ranges.dtype == np.float32:
        shares[-1] = np.nan
    return np.asarray((shares if ranges.dtype == np.float32 else shares // STEPS) + ranges[:, 0])


def _windows(window: WindowInput, ranges: Tensor) -> Tensor:
    starts = [index * window.hop for index in range(ANSWERS)]
    samples = made_up_samples(ranges, starts[-1] + window.length)
    return np.stack([samples[start : start + window.length] for start in starts])


def _words(values: Tensor) -> Tensor:
    is_float = values.dtype == np.float32
    return np.ascontiguousarray(values).view(np.uint32) if is_float else values.astype(np.uint32)


def _hex(values: np.ndarray) -> list[str]:
    return [f"0x{word:08X}u" for word in _words(values).tolist()]
