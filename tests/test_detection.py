"""A detector in Python: a step at a time equals the whole series, and peaks become events."""

import numpy as np
import pytest

import kilonet
from benchmarks.made_up_detector import causal_network, random_detector
from kilonet.graph import Target
from kilonet.graph.detecting import step_logits
from kilonet.graph.detection import WHOLE, Detection
from kilonet.passes.streamify import streamify


def wandering(samples, channels, seed=0):
    steps = np.random.default_rng(seed).normal(size=(samples, channels))
    return np.sin(np.cumsum(steps, axis=0) / 3).astype(np.float32)


def test_a_step_at_a_time_gives_the_bits_of_the_whole_series():
    steps, stride, warm = 100, 3, 40
    whole = causal_network(steps, stride, 2, 8, (1, 2, 4), 3, 7)
    x, stepwise = wandering(steps * stride, 2), streamify(whole)
    wanted = whole.run(x[None]).tensors[whole.outputs[0]].reshape(steps, -1)
    found = stepwise.run(x.reshape(steps, stride, 2)).tensors[stepwise.outputs[0]]
    assert stepwise.memory < warm
    np.testing.assert_array_equal(found[warm:], wanted[warm:])


def test_a_broken_sample_is_a_fresh_start():
    model, x = random_detector(), wandering(3000, 3)
    x[1001, 2] = np.nan
    found, parts = model.detect(x), [model.detect(x[:1001]), model.detect(x[1002:])]
    assert min(map(len, parts)) > 3
    assert found.fired.tolist() == [*parts[0].fired, *(parts[1].fired + 1002)]
    assert (found.fired - found.middles == model.detection.delay(4)).all()


@pytest.mark.parametrize("rate, hop, samples", [(50, 4, 140_000), (8000, 320, 400_000)])
def test_a_long_stream_does_not_depend_on_pythons_blocks(rate, hop, samples, monkeypatch):
    model, x = random_detector(1, hop, 8, rate=rate), wandering(samples, 1)
    model.save("m.kilonet")
    found = step_logits(kilonet.load("m.kilonet"), x)
    monkeypatch.setattr("kilonet.graph.detecting.SAMPLES_PER_BLOCK", 10**9)
    assert len(np.unique(found, axis=0)) == samples // hop
    np.testing.assert_array_equal(found, step_logits(model, x))


@pytest.mark.parametrize(
    "first, second, events",
    [
        ([0, 20, 90, 40, 10, 0, 0], [0] * 7, [[4, 0, 90]]),
        ([0, 20, 45, 40, 10, 0, 0], [0] * 7, []),
        ([0, 20, 55, 40, 10, 0, 0], [0, 0, 40, 0, 0, 0, 0], [[4, 1, 40]]),  # by its threshold
        ([0, 90, 80, 70, 85, 80, 70, 60], [0] * 8, [[3, 0, 90]]),  # it never fell to half
        ([0, 90, 60, 20, 85, 80, 70, 60], [0] * 8, [[3, 0, 90], [6, 0, 85]]),
        ([0] * 8, [0, 100, 90, 70, 45, 20, 0, 0], [[3, 1, 100]]),  # its tail is no second peak
        ([95, 40, 0, 0, 0], [0] * 5, []),  # before the stream began
    ],
)
def test_peaks(first, second, events):
    head = Detection(Target("y"), ("a", "b"), (50, 30), 0, 2, 10)
    assert head.peaks(np.column_stack([first, second]) * WHOLE // 100).tolist() == events
