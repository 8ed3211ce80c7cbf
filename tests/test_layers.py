"""Every layer in learn/layers/, on its own examples: its derivatives, its C and its ops."""

import numpy as np
import pytest

from kilonet.learn.conv_compiled import BATCH, CompiledNetwork
from kilonet.learn.conv_design import rectified, with_head
from kilonet.learn.freezer import Freezer
from kilonet.learn.gradient_check import largest_difference
from kilonet.learn.initial import he
from kilonet.learn.layers import layer_kinds
from kilonet.learn.layers.convolution import ConvLayer
from kilonet.learn.layers.dense import DenseLayer
from kilonet.learn.layers.global_pool import GlobalPoolLayer
from kilonet.learn.layers.max_pool import MaxPoolLayer
from kilonet.learn.losses import squared_error
from kilonet.learn.network import Batch, Sequential, forward_pass, with_parameters
from kilonet.learn.optimizers import MEAN_WEIGHT
from kilonet.learn.views import LabelledWindows

# A private class is a part of a block, and the examples of that block cover it.
KINDS = [kind for kind in layer_kinds() if not kind.__name__.startswith("_")]
LAYERS = [layer for kind in KINDS for layer in kind.examples()]
COMPILED = [layer for layer in LAYERS if all(each.kernel for each in layer.unrolled())]
INPUTS, OUTPUTS = 3, 2


def each_of(layers):
    return pytest.mark.parametrize("layer", list(layers), ids=lambda layer: type(layer).__name__)


def repeats_its_first_step(layer):
    """Only a stream pads so, and test_stream_network.py freezes those."""
    return any(getattr(each, "repeats", False) for each in layer.unrolled())


def derivative_difference(layer):
    """The loss is sum(y * error). The error is nudged too, so that a flat layer's loss moves."""
    rng = np.random.default_rng(0)
    shapes = [(layer.parameter_count,), (3, *layer.shape), (3, *layer.output_shape)]
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    flat = rng.standard_normal(ends[-1])
    own, x, error = map(np.reshape, np.split(flat, ends[:-1]), shapes)

    def loss_and_gradient():
        y = layer.forward(own, x)
        assert y.shape == error.shape
        slopes = layer.gradient(own, x, error), layer.backward(own, x, y, error), y
        return np.sum(y * error), np.concatenate(slopes, axis=None)

    return largest_difference(flat, loss_and_gradient)


def network_around(layer, is_rectified=False):
    """A convolution comes before it, so that the errors which it passes back count."""
    steps, channels = layer.shape if len(layer.shape) == 2 else (3, layer.shape[0] // 2)
    first = ConvLayer((steps, INPUTS), channels, width=3)
    layers = rectified(first) if is_rectified else [first]
    layers += [layer] if len(layer.shape) == 2 else [GlobalPoolLayer((steps, channels)), layer]
    if len(layer.output_shape) == 2:
        layers = with_head(layers, OUTPUTS)
    else:
        layers.append(DenseLayer(layer.output_shape, OUTPUTS))
    rng = np.random.default_rng(0)
    network = Sequential(layers).initialize(he, rng)
    network.parameters += rng.normal(0, 0.1, network.parameters.size)
    values, starts = rng.standard_normal((BATCH * steps, INPUTS), np.float32), np.arange(BATCH)
    targets = rng.standard_normal((BATCH, OUTPUTS))
    windows = LabelledWindows(values, steps, starts * steps, 0 * starts, targets, np.ones(BATCH))
    return network, windows


def compiled_gradient(network, windows):
    """Adam's mean after one step is a share of the gradient. At a rate of 0 nothing moves."""
    compiled = CompiledNetwork(network, squared_error)
    loss = compiled.step(windows.views(), np.zeros(1))
    return loss, compiled.mean[: network.parameters.size] / MEAN_WEIGHT


def test_each_kind_of_layer_is_found_and_has_examples():
    assert {ConvLayer, DenseLayer, MaxPoolLayer} < {type(layer) for layer in COMPILED}
    assert {type(layer) for layer in LAYERS} == set(KINDS)


@each_of(LAYERS)
def test_its_backward_step_is_the_derivative_of_its_forward_step(layer):
    assert derivative_difference(layer) < 1e-6


@pytest.mark.parametrize("slip", [0, 1.01])
@pytest.mark.parametrize("kind", KINDS)
def test_the_check_catches_a_derivative_that_is_missing_or_a_little_off(kind, slip, monkeypatch):
    layer = kind.examples()[0]
    for method in ["backward", "gradient"] if layer.parameter_count else ["backward"]:
        with monkeypatch.context() as patch:
            right = getattr(kind, method)
            patch.setattr(kind, method, lambda *given, right=right: slip * right(*given))
            assert derivative_difference(layer) > 1e-3


@pytest.mark.parametrize("is_rectified", [False, True])  # ReLU makes ties, and keeps its output
@each_of(COMPILED)
def test_its_c_gives_the_same_loss_and_gradient(layer, is_rectified):
    network, windows = network_around(layer, is_rectified)
    rows = Batch(windows.views().array(), windows.targets, windows.importance)
    loss, gradient = network.loss_and_gradient(rows, squared_error)
    found_loss, found = compiled_gradient(network, windows)
    assert found_loss == pytest.approx(loss, rel=1e-5)
    np.testing.assert_allclose(found, gradient, atol=1e-5 * np.abs(gradient).max())


def test_a_layer_that_asks_for_the_whole_batch_changes_no_bit(monkeypatch):
    network, windows = network_around(MaxPoolLayer((7, 4)), is_rectified=True)
    loss, gradient = compiled_gradient(network, windows)
    monkeypatch.setattr(MaxPoolLayer, "whole_batch", True)
    assert CompiledNetwork(network, squared_error).job.parts > 1
    found_loss, found = compiled_gradient(network, windows)
    assert (found_loss, found.tobytes()) == (loss, gradient.tobytes())


@each_of(layer for layer in COMPILED if not repeats_its_first_step(layer))
def test_its_ops_give_the_trainers_answers(layer):
    # Weights must make up for the scales that a folded ReLU leaves. A curve cannot.
    network, windows = network_around(layer, is_rectified=not layer.elementwise)
    compiled, scales = CompiledNetwork(network, squared_error), np.array([0.5, 1, 4])
    freezer = Freezer(scales, compiled.survey(windows).peaks)
    for each, own in with_parameters(network.layers, network.parameters):
        each.freeze(own, freezer)
    graph, x = freezer.graph(), (windows.views().array() / scales).astype(np.float32)
    answers = graph.run(x.reshape(BATCH, -1)).tensors[graph.outputs[0]]
    np.testing.assert_allclose(answers, compiled.outputs(windows), atol=1e-4)


def test_a_survey_gives_the_peaks_and_what_the_last_layer_reads():
    network, windows = network_around(MaxPoolLayer((7, 4)), is_rectified=True)
    some = windows.take(slice(19))  # the last vector is not full
    survey = CompiledNetwork(network, squared_error).survey(some)
    *values, _ = forward_pass(network.layers, network.parameters, some.views().array())
    np.testing.assert_allclose(survey.features, values[-1], atol=1e-5)
    for layer, y in zip(network.layers, values, strict=False):
        peaks = y.reshape(-1, y.shape[-1]).max(axis=0, initial=0)
        np.testing.assert_allclose(survey.peaks[layer], peaks, atol=1e-5)
