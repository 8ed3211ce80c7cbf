"""Each family of convolutions for windows, from the trained network to the bits on a chip."""

from dataclasses import replace

import numpy as np
import pytest
from proving import ARM_GCC, proven

import kilonet
from benchmarks.made_up import convolutional_model, random_signal
from kilonet.errors import InputError
from kilonet.graph.ops.arithmetic import Arithmetic
from kilonet.graph.ops.conv import Conv
from kilonet.graph.ops.filter_pool import OUTPUT_STEP, FilterPool, IntegerFilterPool
from kilonet.graph.ops.wide import FINE_BITS, WideConv
from kilonet.learn.conv_design import WindowDesign
from kilonet.passes.quantize import quantize

PLAIN = WindowDesign("plain", (4, 8))
SEPARABLE = WindowDesign("separable", (8, 12), 2)
DILATED = WindowDesign("dilated", (8,), 8)


def tensors(model, signal):
    return model.graph.run(*model.input.encoded(signal)).tensors


def test_residual_blocks_share_scales_that_the_last_one_fills():
    signal = random_signal(150, 2)
    model = convolutional_model(signal, 50, design=DILATED)
    values, sums = tensors(model, signal), model.graph.nodes_of(Arithmetic)
    peaks = [values[node.output].reshape(-1, 8).max(axis=0) for node in sums]
    assert len(sums) == 3 and np.max(peaks) < 1.001
    np.testing.assert_allclose(peaks[-1], 1, atol=1e-3)


def error_of_int8(signal, design, rows=slice(None)):
    """In the last layer's outputs for some rows, as a share of how much those vary."""
    model = convolutional_model(signal, 16, design=design)
    whole = quantize(model, signal)
    (pool,) = model.graph.nodes_of(FilterPool)
    exact = tensors(model, signal[rows])[pool.input]
    steps = tensors(whole, signal[rows])[whole.graph.nodes_of(IntegerFilterPool)[0].input]
    exact, steps = (each.reshape(-1, pool.op.filters) for each in (exact, steps))
    errors = steps * OUTPUT_STEP / 2**FINE_BITS - exact
    return errors.std(axis=0).sum() / exact.std(axis=0).sum()


def drifting(seed):
    rng = np.random.default_rng(seed)
    drifts = rng.normal(0, 0.01, (40, 64, 2)).cumsum(axis=1)
    return np.float32(rng.uniform(-1, 1, (40, 1, 2)) + drifts)


@pytest.mark.parametrize(("design", "most"), [(SEPARABLE, 0.03), (DILATED, 0.095)])
def test_int8_keeps_the_differences_of_a_smooth_signal(design, most):
    """One network may err twice as much as the next. Plain rounding gives 0.036 and 0.12."""
    assert np.mean([error_of_int8(drifting(seed), design) for seed in range(4)]) < most


def test_a_constant_channel_does_not_coarsen_the_int8_weights_of_the_others():
    signal = random_signal(32, 3)
    signal[..., 1] = 7
    assert error_of_int8(signal, SEPARABLE) < 0.03


def test_int8_hears_a_dead_microphone_as_float32_does():
    signal = np.rint(1000 * random_signal(512, 2)) * np.float32([1, 0])
    model = convolutional_model(signal, 128, 8000, design=SEPARABLE)
    whole, exact = quantize(model, signal), model.forward(signal)
    assert whole.has_int_functions
    assert np.abs(whole.forward(signal) - exact).mean() < 0.1 * exact.std()
    np.testing.assert_array_equal(whole.as_float.forward(signal), exact)


def test_int8_resolves_windows_that_are_fifty_times_quieter_than_others():
    signal = random_signal(64, 3)
    signal[::2] /= 50
    assert error_of_int8(signal, replace(DILATED, difference_gain=0), slice(0, None, 2)) < 0.25


@pytest.mark.parametrize(
    ("design", "length", "channels", "rate", "task", "chip", "cc", "optimize", "is_int8"),
    [
        (SEPARABLE, 61, 3, None, "regress", "cortex-m4f", None, "speed", True),
        (SEPARABLE, 40, 1, None, "classify", "cortex-m3", ARM_GCC, "speed", True),
        (SEPARABLE, 30, 2, None, "classify", "cortex-m0plus", None, "speed", True),
        (SEPARABLE, 1000, 1, 8000, "classify", "cortex-m4f", None, "speed", True),
        (DILATED, 132, 2, None, "classify", "cortex-m4f", ARM_GCC, "speed", True),
        (DILATED, 37, 1, None, "classify", "cortex-m4f", None, "size", True),
        (DILATED, 45, 2, None, "regress", "cortex-m4f", None, "speed", False),
        (DILATED, 16, 1, None, "regress", "atmega328p", None, "speed", True),
        (PLAIN, 36, 3, None, "classify", "cortex-m4f", None, "speed", True),
        (PLAIN, 20, 1, None, "regress", "cortex-m0", None, "speed", True),
    ],
)
def test_the_c_gives_the_bits_of_python(
    design, length, channels, rate, task, chip, cc, optimize, is_int8
):
    signal = random_signal(length, channels)
    model = convolutional_model(signal, length // 2, rate, task, design)
    model = quantize(model, signal) if is_int8 else model
    assert model.has_int_functions == is_int8 and model.accepts(signal).any()
    proven(model, cc, chip=chip, optimize=optimize, most=6)


def test_a_filter_that_never_fires_stays_silent():
    signal = random_signal(30, 2)
    model = convolutional_model(signal, 10, design=SEPARABLE)
    for layer in model.find(Conv)[:2]:
        is_alive = np.arange(layer.outputs) > 0
        weights = layer.weights * is_alive.reshape(-1, layer.weights.shape[3])
        silent = replace(layer, weights=weights, biases=layer.biases * is_alive)
        model = replace(model, graph=model.graph.replacing(layer, silent))
    whole = quantize(model, signal)
    for node in whole.graph.nodes_of(WideConv)[:2]:
        outputs = tensors(whole, signal)[node.output].reshape(-1, node.op.outputs)
        assert outputs.any(axis=0).tolist() == [False] + [True] * 7


def test_a_file_keeps_wide_layers_and_may_not_overflow_them():
    signal = random_signal(30, 2)
    model = quantize(convolutional_model(signal, 10, design=DILATED), signal)
    model.save("m.kilonet")
    np.testing.assert_array_equal(kilonet.load("m.kilonet").forward(signal), model.forward(signal))
    layer = model.find(WideConv)[0]
    for change in ({"biases": 0 * layer.biases + 2**31 - 1}, {"shifts": layer.shifts + 32}):
        with pytest.raises(InputError):
            replace(model, graph=model.graph.replacing(layer, replace(layer, **change)))
