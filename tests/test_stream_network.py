"""A network that answers at every step: its compiled trainer, its loss and its frozen graph."""

from dataclasses import replace

import numpy as np
import pytest

from kilonet.learn.conv_compiled import BATCH
from kilonet.learn.conv_descent import batch_stepper
from kilonet.learn.gradient_check import gradient_check
from kilonet.learn.initial import he
from kilonet.learn.losses import cross_entropy, step_cross_entropy
from kilonet.learn.network import Batch, Sequential
from kilonet.learn.stream_network import CompiledStreams, StreamDesign
from kilonet.learn.views import PARTNERS, Distortion, Logarithm, StepTargets, Views
from kilonet.passes.streamify import streamify

DESIGN = StreamDesign(inputs=3, stride=3, first_width=8, filters=8, dilations=(1, 2), classes=4)
STEPS, ROWS = 18, 400
either_reading = pytest.mark.parametrize("logarithm", [None, Logarithm(1.0, 0.5)])


def random_views(count, logarithm=None):
    rng, inputs = np.random.default_rng(0), DESIGN.inputs

    def shares(*shape):
        return rng.random(shape, np.float32)

    distortion = Distortion(
        rng.integers(inputs, size=(inputs, PARTNERS)),
        shares(inputs, PARTNERS, count),
        shares(inputs, count),
        shares(inputs, count),
        shares(ROWS, inputs),
        rng.integers(ROWS // 2, size=count),
    )
    labels = np.floor(DESIGN.classes * shares(STEPS, count))
    targets = StepTargets(labels, shares(STEPS, count), 2 * shares(STEPS, count))
    times = np.cumsum(2 * DESIGN.stride * shares(STEPS + 1, count), axis=0)
    values, starts = 5 * shares(ROWS, inputs), rng.integers(ROWS // 2, size=count)
    return Views(values, DESIGN.stride, starts, times, distortion, logarithm, targets)


def fresh_network():
    return Sequential(DESIGN.layers(STEPS)).initialize(he, np.random.default_rng(1))


def trained(views):
    compiled = CompiledStreams(fresh_network(), 0.05)
    return compiled, compiled.step(views, np.full(len(views.starts) // BATCH, 0.01))


def test_the_gradient_of_the_whole_network_is_the_derivative_of_its_loss():
    x = np.random.default_rng(0).normal(size=(2, STEPS * DESIGN.stride, DESIGN.inputs))
    batch = Batch(x, random_views(2).targets.array(DESIGN.classes), np.ones(2))
    assert gradient_check(fresh_network(), batch, step_cross_entropy) < 1e-6


def test_a_steps_loss_is_its_cross_entropy_times_its_weight():
    logits = np.random.default_rng(0).normal(size=(2, 3))
    shares, weights = np.array([[0.2, 0.8, 0], [1, 0, 0]]), np.array([3, 0.5])
    (loss,), _ = step_cross_entropy(logits[None], (shares * weights[:, None])[None])
    assert loss == pytest.approx(np.mean(weights * cross_entropy(logits, shares)[0]))


@either_reading
def test_the_compiled_trainer_takes_the_steps_of_numpy(logarithm):
    views, network = random_views(6 * BATCH, logarithm), fresh_network()
    step = batch_stepper(network, step_cross_entropy, 0.05)
    loss = step(views.array(), views.targets.array(DESIGN.classes), np.full(6, 0.01))
    compiled, found = trained(views)
    assert found == pytest.approx(loss, rel=1e-4)
    # A bias before a normalisation has no gradient, so Adam moves it by rounding errors alone.
    # Its running mean follows it.
    differs = np.abs(compiled.network.parameters - network.parameters) > 1e-4
    assert differs.sum() <= 2 * DESIGN.filters * (1 + len(DESIGN.dilations))


def test_the_running_averages_are_those_of_numpy():
    views, network, still = random_views(3 * BATCH), fresh_network(), np.zeros(3)
    compiled = CompiledStreams(fresh_network())
    batch_stepper(network, step_cross_entropy, 0)(
        views.array(), views.targets.array(DESIGN.classes), still
    )
    compiled.step(views, still)
    assert np.abs(network.parameters - fresh_network().parameters).max() > 0.1
    np.testing.assert_allclose(compiled.network.parameters, network.parameters, atol=1e-5)


@either_reading
def test_any_width_of_vector_gives_the_same_bytes(logarithm, monkeypatch):
    views = random_views(3 * BATCH, logarithm)
    wanted = trained(views)[0].network.parameters
    monkeypatch.setenv("KILONET_CPU", "baseline")
    assert trained(views)[0].network.parameters.tobytes() == wanted.tobytes()


@pytest.mark.parametrize("is_dead", [False, True])
def test_the_frozen_stream_gives_the_trainers_logits_from_its_first_step(is_dead):
    views, scales = random_views(10 * BATCH), np.array([0.5, 1, 4], np.float32)
    compiled = trained(views)[0]
    if is_dead:  # the first layer's first filter, which the blocks still add to
        compiled.network.parameters[compiled.layers[0].parameter_count + DESIGN.filters] = -100
    graph = streamify(compiled.frozen(scales, views))
    x = (views.array()[5] / scales).astype(np.float32).reshape(STEPS, DESIGN.stride, -1)
    found = graph.run(x).tensors[graph.outputs[0]]
    assert graph.memory == DESIGN.memory
    np.testing.assert_allclose(found, compiled.logits(views)[5], rtol=1e-4, atol=1e-3)


def test_a_step_without_weight_teaches_nothing():
    views = random_views(BATCH)
    weights = views.targets.weights * (np.arange(STEPS) % 2)[:, None].astype(np.float32)
    labels = np.where(weights == 0, 0, views.targets.labels)
    first, second = (
        trained(replace(views, targets=replace(views.targets, weights=weights, labels=each)))[0]
        for each in (labels, views.targets.labels)
    )
    np.testing.assert_array_equal(first.network.parameters, second.network.parameters)
