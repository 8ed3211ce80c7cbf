"""What a windowed model's NAME_self_test expects. The C makes up its own samples.

The guard often refuses the features of made-up samples. So the test also checks the features'
own bits, and runs the network on a row of features that is sure to pass.
"""

from dataclasses import dataclass

import numpy as np

from kilonet.codegen.self_test import self_test_probes
from kilonet.model import Model
from kilonet.model.arrays import Floats
from kilonet.model.compose import FeatureExtractor, split
from kilonet.model.inputs import WindowInput
from kilonet.model.signal.sums import gain
from kilonet.model.stages.features import Features

ANSWERS = 3
MULTIPLIER, INCREMENT, STEPS = 25173, 13849, 65536  # a linear congruential generator


@dataclass(frozen=True)
class StreamSelfTest:
    ranges: list[list[float]]  # each channel's lowest sample and its step
    answers: list[list[str]]  # the outputs' bits, the class plus one, and a sum of the features
    features: list[str]  # the bits of one row for the network
    outputs: list[str]  # and of its outputs
    generator: tuple[int, int, int] = (MULTIPLIER, INCREMENT, STEPS)


def stream_self_test(model: Model) -> StreamSelfTest:
    extractor, network = split(model)
    assert isinstance(extractor, FeatureExtractor)
    ranges = _ranges(extractor.stage)
    windows = _windows(extractor.window, ranges)
    words = [model.forward(windows).view(np.uint32)]
    if model.classes:
        words.append((model.classify(windows)[:, None] + 1).astype(np.uint32))
    features = extractor.stage.run(windows)
    sums = features.view(np.uint32).sum(axis=1, dtype=np.uint32)
    words.append(np.where(np.isnan(features[:, 0]), 0, sums).astype(np.uint32)[:, None])
    row = self_test_probes(network)[:1]
    return StreamSelfTest(
        ranges.tolist(),
        list(map(_hex, np.hstack(words))),
        _hex(row[0]),
        _hex(network.forward_unguarded(row)[0]),
    )


def _ranges(stage: Features) -> Floats:
    """The middle of each channel's range, and no more of it than is sure not to be too strong."""
    low, high = np.array([(channel.low, channel.high) for channel in stage.channels]).T
    width = high - low
    if stage.strongest:
        gains = np.array([gain(channel) for channel in stage.channels], np.float64)
        width = np.minimum(width, 1.8 * np.sqrt(np.array(stage.strongest) / stage.length) / gains)
    return np.column_stack([low + (high - low - width) / 2, width / STEPS]).astype(np.float32)


def _windows(window: WindowInput, ranges: Floats) -> Floats:
    """The first windows of the samples that stream.c.j2 makes up. The last ends in NaN."""
    starts = [index * window.hop for index in range(ANSWERS)]
    state, shares = 0, []
    for _ in range((starts[-1] + window.length) * len(ranges)):
        state = (state * MULTIPLIER + INCREMENT) % STEPS
        shares.append(state)
    samples = np.array(shares, np.float32).reshape(-1, len(ranges)) * ranges[:, 1] + ranges[:, 0]
    samples[-1] = np.nan
    return np.stack([samples[start : start + window.length] for start in starts])


def _hex(values: np.ndarray) -> list[str]:
    return [f"0x{word:08X}u" for word in np.ascontiguousarray(values).view(np.uint32).tolist()]
