"""Integers from sample to answer, and streams of convolutions at both precisions."""

from dataclasses import replace

import numpy as np
import pytest
from kernel_models import kernel_model
from proving import ARM_GCC, assert_same_bits, proven
from tools import need

import kilonet as api
from benchmarks.made_up import convolutional_model, random_signal, windowed_model
from kilonet.codegen import generate
from kilonet.device.calls import Array, Function
from kilonet.device.chips import find_chip
from kilonet.device.measure import measure
from kilonet.device.verify import prove
from kilonet.errors import InputError
from kilonet.graph.extractor import split
from kilonet.graph.op import RangeCheck
from kilonet.graph.ops.features import IntegerFeatures
from kilonet.graph.signal.scaled import Scaled
from kilonet.options import Toolchain
from kilonet.passes.quantize import quantize


def counts(length, channels, **more):
    """Loud enough to clip."""
    return random_signal(length, channels, size=30_000, **more).round().clip(-32768, 32767)


def integer_features(model, windows):
    (check,) = model.integer_graph.nodes_of(RangeCheck)
    run = model.integer_graph.run(np.rint(windows * model.input_scales).astype(np.int64))
    return run.tensors[check.input] / split(model)[1].input_scales


@pytest.mark.parametrize(
    "signal", [counts(8, 1), counts(100, 3), counts(4096, 1), random_signal(64, 2, size=1e-9)]
)
def test_integer_features_agree_with_the_float_ones(signal):
    plain = windowed_model(signal)
    whole = quantize(plain, signal)
    spans = [each.span for each in plain.feature_op.ranges]
    errors = np.abs(integer_features(whole, signal) - plain.network_rows(signal)) / spans
    assert np.quantile(errors, 0.99) < 0.005


@pytest.mark.parametrize("has_frames", [False, True])
def test_a_signal_60_db_under_full_scale_is_not_silence(has_frames):
    time = np.arange(1024)[:, None]
    levels = np.resize([0, 33, 32_000], 60)[:, None, None]
    signal = np.rint(levels * np.sin(time * np.linspace(0.3, 2, 60)[:, None, None])).astype("f4")
    plain = convolutional_model(signal, 512, 8000) if has_frames else windowed_model(signal)
    found, wanted = integer_features(quantize(plain, signal), signal), plain.network_rows(signal)
    gaps = wanted[1::3] - wanted[0::3]
    assert np.abs(found[1::3] - found[0::3] - gaps).mean() < 0.05 * np.abs(gaps).mean()


def test_the_float_functions_round_and_then_give_the_integer_ones_answers():
    signal = random_signal(32, 2)
    quantize(convolutional_model(signal, 16), signal).save("m.kilonet")
    model = api.load("m.kilonet")
    whole = np.rint(signal * np.float32(model.input_scales)).astype(np.int16)
    assert (model.classify_int(whole) == model.classify(signal)).all()
    exact = model.as_float.forward(signal)
    assert np.abs(model.forward(signal) - exact).max() < 0.12 * exact.std()
    with pytest.raises(InputError, match="int16"):
        model.classify_int(np.full((1, 32, 2), 40_000))


def test_readings_that_16_bits_cannot_resolve_keep_their_float_features():
    signal = random_signal(16, 1, offset=101_325)
    assert not quantize(windowed_model(signal), signal).has_int_functions


@pytest.mark.parametrize(
    ("length", "channels", "hop", "rate", "task", "chip", "is_int8"),
    [
        (150, 2, 35, None, "classify", "cortex-m4f", False),
        (150, 2, 35, None, "regress", "cortex-m4f", True),
        (20, 1, 33, None, "classify", "atmega328p", True),
        (20, 3, 7, None, "classify", "rv32imc", True),
        (530, 2, 150, 8000, "regress", "cortex-m4f", False),
        (530, 1, 150, 8000, "classify", "cortex-m0", True),
        (512, 2, 600, 4000, "regress", "cortex-m4f", True),
        (512, 1, 131, 4000, "classify", "cortex-m3", True),  # no step divides this hop
    ],
)
def test_the_stream_gives_the_bits_of_whole_windows(
    length, channels, hop, rate, task, chip, is_int8
):
    signal = counts(length, channels)
    model = convolutional_model(signal, hop, rate, task)
    model = quantize(model, signal) if is_int8 else model
    assert not proven(model, chip=chip, most=10).soft_float


def test_silence_full_scale_and_clipping_give_the_same_bits():
    square = np.where(np.arange(64)[:, None] // [1, 16] % 2, 32767, -32768)
    odd = np.array([0 * square, 0 * square - 32768, 0 * square + 32767, square], np.float32)
    signal = np.concatenate([odd, counts(64, 2)])
    model = quantize(windowed_model(signal, hop=24), signal)
    assert model.accepts(odd).all()
    source = generate(model, "net", cores=())
    assert prove(model, source, signal[:8].reshape(8, -1), find_chip("cortex-m0")).verified


@pytest.mark.parametrize(
    ("length", "channels", "kinds", "chip", "cc"),
    [
        (8, 2, None, "cortex-m4f", None),
        (13, 3, None, "cortex-m4f", ARM_GCC),
        (256, 2, None, "cortex-m4f", None),
        (38, 2, {"correlation", "peak frequency"}, "cortex-m4f", None),
        (63, 4, {"zero crossings", "skewness"}, "cortex-m4f", ARM_GCC),
        (16, 2, {"lead"}, "cortex-m4f", None),
        (21, 1, {"peak frequency"}, "cortex-m4f", ARM_GCC),
        (33, 1, {"kurtosis", "skewness", "band 2"}, "cortex-m4f", None),
        (4096, 2, None, "cortex-m4f", None),  # too long for the tuned FFT
        (4096, 2, None, "cortex-m0", ARM_GCC),
        (8, 2, None, "cortex-m3", None),
        (50, 2, None, "rv32imc", None),
    ],
)
def test_each_feature_has_the_bits_of_python(length, channels, kinds, chip, cc):
    """The proof sees them only after the network has rounded them."""
    signal, steps = counts(length, channels), np.arange(length)[:, None]
    signal[::2] = signal[::2] // 300 + 20_000
    signal[0], signal[1] = -32768, np.where(steps % 2, 32767, -32768)
    signal[2], signal[3] = steps == length // 2, np.where(steps % 4 < 2, -32768, 32767)
    picks = kinds and (lambda feature: feature.kind in kinds)
    model = quantize(windowed_model(signal, kinds=picks), signal)
    windows = np.rint(signal[:12] * model.input_scales).astype(np.int64)
    (wanted, _), accepted = model.find(IntegerFeatures)[0].apply(windows)
    source = generate(model, "net", cores=find_chip(chip).kernels)
    caller = "int features(const int16_t *x, int32_t *y) { return net_features(x, y); }\n"
    found = measure(
        replace(source, code=source.code + caller).files,
        Function("features", Array(np.int16, length * channels), Array(np.int32, wanted.shape[1])),
        windows.reshape(len(windows), -1),
        find_chip(chip),
        Toolchain(cc and need(cc), "-O2 -Wall -Wextra -Werror"),
    )
    assert accepted.all()
    assert np.array_equal(found.answers.y, wanted)


SCALED_PRODUCT = """
int product(const int32_t *x, int32_t *y) {
    const net_scaled a = net_scaled_of((int64_t)net_scaled_constant(x[0], x[1]), 5);
    const net_scaled b = net_scaled_of((int64_t)net_scaled_constant(x[2], x[3]), -70);
    const net_scaled both = net_scaled_mul(a, b);
    y[0] = net_digits_of(a), y[1] = net_exponent_of(a);
    y[2] = net_digits_of(both), y[3] = net_exponent_of(both);
    return 0;
}
"""


@pytest.mark.parametrize("chip", ["cortex-m3", "cortex-m0"])
def test_scaled_numbers_have_the_bits_of_python_at_every_length(chip):
    """A feature is rounded, which hides its last digits. No window's sums reach every length."""
    sizes = [2**bits + step for bits in range(63) for step in (-1, 0, 2**bits // 2 - 1)]
    wholes = np.array([*sizes, *(-size for size in sizes)], np.int64)
    pairs = np.column_stack([wholes, np.random.default_rng(0).permutation(wholes)])
    source = generate(kernel_model("int8 stream"), "net", cores=find_chip(chip).kernels)
    found = measure(
        replace(source, code=source.code + SCALED_PRODUCT).files,
        Function("product", Array(np.int32, 4), Array(np.int32, 4)),
        pairs.view(np.int32),
        find_chip(chip),
    )
    a = Scaled.of(pairs[:, 0], 5)
    both = a * Scaled.of(pairs[:, 1], -70)
    assert np.array_equal(found.answers.y.T, [a.digits, a.exponent, both.digits, both.exponent])


def test_gcc_gives_the_same_bits_for_frames():
    signal = counts(530, 1)
    model = quantize(convolutional_model(signal, 150, 8000), signal)
    assert_same_bits(model, ARM_GCC, "-Os -Wall -Wextra -Werror", most=6)


def test_a_window_of_1024_samples_on_the_m0(golden):
    signal = counts(1024, 1)
    measured = proven(
        quantize(windowed_model(signal, (16, 3), 64), signal), chip="cortex-m0", most=4
    )
    assert not measured.soft_float
    golden.assert_cost(measured)
