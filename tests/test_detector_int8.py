"""A detector as int8 keeps its probabilities and its events, or is refused."""

from dataclasses import replace

import numpy as np
import pytest

import kilonet
from benchmarks.made_up_detector import random_detector
from kilonet import CheckError, InputError
from kilonet.device.interfaces.detector_probes import bursts
from kilonet.graph.detecting import step_logits
from kilonet.graph.detection import WHOLE
from kilonet.graph.ops.conv import Conv
from kilonet.passes.quantize import Scales
from kilonet.results.event_runs import LabelledRun
from kilonet.search import detector_precision
from kilonet.search.precision import to_int8

MODEL = random_detector(2, 4, 12, (1, 2))


def worst_error(model, whole, x):
    """In a probability."""
    own, wanted = (each.detection.smoothed(step_logits(each, x)) for each in (whole, model))
    return np.abs(own - wanted).max() / WHOLE


def labelled(model, x):
    found = model.detect(x)
    return LabelledRun(x, found.middles - 8, found.middles + 9, found.classes)


@pytest.mark.parametrize(
    "shape",
    [{}, {"middle": 900.0, "size": 40.0}, {"middle": 1e5, "size": 8.0}, {"hop": 160, "rate": 8000}],
    ids=["plain", "offset", "wide", "sound"],
)
def test_new_samples_get_the_same_probabilities(shape):
    model = random_detector(**{"channels": 2, "filters": 12, "dilations": (1, 2)} | shape)
    model = replace(model, head=replace(model.head, thresholds=(10, 10, 10)))
    x, fresh = (bursts(model, 600 * model.input.hop, seed) for seed in (1, 2))
    x[100] = np.nan
    whole, made = to_int8(model, x)
    assert (whole.precision, made.measure) == ("int8", "agreement with float32's events")
    assert whole.has_int_functions == (shape.get("middle") != 1e5)
    assert 0 < worst_error(model, whole, fresh) < 0.06
    whole.save("m.kilonet")
    assert kilonet.load("m.kilonet").as_float.fingerprint == model.fingerprint


def test_channels_of_very_different_sizes_lose_nothing():
    """The same network, with the first depthwise layer's outputs from 1/30 to 30 times as large."""
    _, first, second, *_ = MODEL.find(Conv)
    gains = np.geomspace(1 / 30, 30, first.outputs)[:, None]
    larger = replace(first, weights=first.weights * gains, biases=first.biases * gains[:, 0])
    graph = MODEL.graph.replacing(first, larger)
    model = replace(
        MODEL, graph=graph.replacing(second, replace(second, weights=second.weights / gains))
    )
    x = bursts(MODEL, 3000)
    assert worst_error(MODEL, to_int8(model, x)[0], x) < 0.06


def test_labels_judge_it_where_there_are_any_and_scales_are_kept():
    runs = [labelled(MODEL, bursts(MODEL, 1500, seed)) for seed in range(3)]
    whole, made = to_int8(MODEL, runs, kept=Scales({"x0": 1024.0}))
    assert (made.measure, made.rows) == ("missed and false events", sum(len(r.ends) for r in runs))
    assert whole.input_scales == [1024, 4096]


@pytest.mark.parametrize("has_labels", [False, True])
def test_real_damage_is_refused(has_labels):
    """The signal is a thousandth of a disturbance, which the first layer cancels."""
    stem = MODEL.find(Conv)[0]
    own = 1000 * stem.weights[:, :, ::2]
    weights = np.stack([own, -own], axis=3).reshape(stem.weights.shape)
    model = replace(MODEL, graph=MODEL.graph.replacing(stem, replace(stem, weights=weights)))
    x = bursts(MODEL, 4000)
    x[:, 1] = x[:, 0] + x[:, 1] / 1000
    with pytest.raises(CheckError, match=r"As int8 the detector is .* --precision float32"):
        to_int8(model, [labelled(model, x)] if has_labels else x)


@pytest.mark.parametrize("x", [np.zeros((900, 2)), np.full((900, 2), np.nan), np.zeros((0, 2))])
def test_samples_without_events_cannot_calibrate(x):
    with pytest.raises(InputError, match="calibrated on events"):
        to_int8(MODEL, x)


def test_a_long_log_is_sampled_where_its_events_are(monkeypatch):
    monkeypatch.setattr(detector_precision, "MOST_STEPS", 2000)
    x = np.zeros((100_000, 2), np.float32)
    x[50_100:51_900] = bursts(MODEL, 1800)
    run = labelled(MODEL, x)
    assert to_int8(MODEL, [run])[1].rows == len(run.classes) > 10
