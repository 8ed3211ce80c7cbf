"""What a windowed model's NAME_self_test expects. The C makes up its own samples.

The guard often refuses the features of made-up samples. So the test also checks the features'
own bits, and runs the network on a row of features that is sure to pass.
"""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.codegen.self_test import self_test_probes
from kilonet.model import Model, Target
from kilonet.model.routines import Floats
from kilonet.model.signal.front import Front
from kilonet.model.signal.sums import gain

ANSWERS = 3
STEPS = 65536  # of the generator in stream.c.j2


@dataclass(frozen=True)
class StreamSelfTest:
    ranges: list[list[float]]  # each channel's lowest sample and its step
    answers: list[list[str]]  # the outputs' bits, the class plus one, and a sum of the features
    features: list[str]  # the bits of one row for the network
    outputs: list[str]  # and of its last layer


def stream_self_test(model: Model) -> StreamSelfTest:
    assert model.front
    ranges = _ranges(model.front)
    windows = _windows(model.front, ranges)
    words = [model.forward(windows).view(np.uint32)]
    if model.labels:
        words.append((model.classify(windows)[:, None] + 1).astype(np.uint32))
    features = model.network_rows(windows)[:, model.positions]
    sums = features.view(np.uint32).sum(axis=1, dtype=np.uint32)
    words.append(np.where(np.isnan(features[:, 0]), 0, sums).astype(np.uint32)[:, None])
    # The last layer as it stands: before any offset is added or any class is picked.
    targets = tuple(Target(f"y{index}") for index in range(model.widths[-1]))
    network = replace(model, front=None, task="regress", labels=(), targets=targets)
    row = self_test_probes(network)[:1]
    return StreamSelfTest(
        ranges.tolist(),
        list(map(_hex, np.hstack(words))),
        _hex(row[0, model.positions]),
        _hex(network.forward(row)[0]),
    )


def _ranges(front: Front) -> Floats:
    """The middle of each channel's range, and no more of it than is sure not to be too strong."""
    low, high = np.array([(channel.low, channel.high) for channel in front.channels]).T
    width = high - low
    if front.strongest:
        gains = np.array([gain(channel) for channel in front.channels], np.float64)
        width = np.minimum(width, 1.8 * np.sqrt(np.array(front.strongest) / front.length) / gains)
    return np.column_stack([low + (high - low - width) / 2, width / STEPS]).astype(np.float32)


def _windows(front: Front, ranges: Floats) -> Floats:
    """The first windows of the samples that stream.c.j2 makes up. The last ends in NaN."""
    starts = [index * front.hop for index in range(ANSWERS)]
    state, shares = 0, []
    for _ in range((starts[-1] + front.length) * len(ranges)):
        state = (state * 25173 + 13849) % STEPS
        shares.append(state)
    samples = np.array(shares, np.float32).reshape(-1, len(ranges)) * ranges[:, 1] + ranges[:, 0]
    samples[-1] = np.nan
    return np.stack([samples[start : start + front.length] for start in starts])


def _hex(values: np.ndarray) -> list[str]:
    return [f"0x{word:08X}u" for word in np.ascontiguousarray(values).view(np.uint32).tolist()]
