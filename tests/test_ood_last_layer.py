"""Convolutions refuse a class that was never taught, and do not refuse new people."""

from dataclasses import replace

import numpy as np
import pytest
from commands import train, write_log
from shortcuts import without_proof

import kilonet as api
from benchmarks.made_up import convolutional_model, familiar_with, random_model, random_rows
from kilonet.codegen import generate
from kilonet.device.chips import find_chip
from kilonet.device.verify import prove
from kilonet.errors import InputError
from kilonet.graph.extractor import split
from kilonet.passes.quantize import quantize
from kilonet.search.ood_shape import Shape

LENGTH = 32
# A gesture is three strokes, each along one of three axes. All move alike; only the axes differ.
TAUGHT, UNTAUGHT = ((0, 1, 2), (1, 0, 2), (2, 1, 0), (0, 2, 1)), (0, 1, 0)


def gestures(order, count, rng, habit=0.0):
    """(count, LENGTH, 3). A person's `habit` makes the strokes wider, and mixes the axes."""
    middles = np.array([8, 16, 24]) + rng.normal(0, 0.7, (count, 1, 3))
    strokes = np.exp(-(((np.arange(LENGTH)[:, None] - middles) / (3 + habit)) ** 2))
    axes = np.eye(3)[list(order)]
    return strokes @ (axes + 0.3 * habit * np.roll(axes, 1, axis=1)) + rng.normal(
        0, 0.05, strokes.shape
    )


@without_proof
def test_an_untaught_gesture_is_refused_and_a_new_person_is_not():
    """It shares two of its three strokes with a taught one, so it takes `strict`."""
    rng, habits = np.random.default_rng(0), np.linspace(-1, 1, 6)
    x = np.array([[gestures(order, 8, rng, habit) for order in TAUGHT] for habit in habits])
    person, gesture = np.indices(x.shape[:-1]).reshape(4, -1)[:2]
    log = write_log(
        "log.csv", **dict(zip("abc", x.reshape(-1, 3).T, strict=True)), who=person, state=gesture
    )
    shape = ("--window", LENGTH, "--hop", LENGTH, "--group", "who", "--precision", "float32")
    train(log, *shape, "--model", "conv", "--effort", "quick", "--unknown", "strict")
    model = api.load("build/log/log.kilonet")
    first_only = replace(model, head=replace(model.head, margin_check=None, last_ood=None))
    untaught = gestures(UNTAUGHT, 100, rng)
    assert (
        np.mean(first_only.classify(untaught) < 0)
        < 0.2
        < 0.6
        < np.mean(model.classify(untaught) < 0)
    )
    for at, order in enumerate(TAUGHT):
        assert np.mean(model.classify(gestures(order, 50, rng, habit=1.2)) == at) > 0.95


@pytest.mark.parametrize(("is_int8", "count"), [(False, 8), (True, 8), (True, 3)])
def test_the_c_gives_the_same_distance(is_int8, count):
    x = gestures(UNTAUGHT, 30, np.random.default_rng(0)).astype(np.float32)
    model = familiar_with(convolutional_model(x, LENGTH), x)
    without = replace(model, head=replace(model.head, last_ood=None))
    features = split(model)[0].features(x)[:, -count:].astype(float)
    shape = Shape(features[:3], np.cov(features.T) + 1e-4 * np.eye(count))
    positions = list(range(len(model.feature_op.features)))[-count:]
    detector = shape.in_integers(positions, features, np.array([2, 3, 4]))
    model = replace(model, head=replace(model.head, last_ood=detector))
    assert np.mean(model.examine(x)[0] > without.examine(x)[0]) > 0.5
    whole = quantize(model, x) if is_int8 else model
    assert np.corrcoef(whole.examine(x)[0], model.examine(x)[0])[0, 1] > 0.9
    assert prove(
        whole, generate(whole, "net"), x[:10].reshape(10, -1), find_chip("cortex-m0")
    ).verified


def test_a_detector_of_features_that_the_model_lacks_is_refused():
    plain = random_model((3, 3))
    model = familiar_with(plain, random_rows(plain, 50))
    with pytest.raises(InputError):
        replace(model, head=replace(model.head, last_ood=model.ood))
