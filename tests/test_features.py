"""Window features: right against float64, the same bits in C, and their cost."""

import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from proving import ARM_GCC, assert_same_bits, proven
from shortcuts import sweep
from tools import need

from benchmarks.made_up import random_signal, windowed_model
from kilonet.codegen import generate
from kilonet.data.examples.windows import Windows
from kilonet.graph.extractor import split
from kilonet.passes.quantize import quantize

EXTRAS = ("log variance", "skewness", "autocorrelation", "correlation", "lead")


def in_float64(x, other, offset):
    """Straight from the definitions in docs/reference/windows.md. x is (rows, length)."""
    length = x.shape[1]
    padded = 1 << (length - 1).bit_length()
    d, e = (each - each.mean(axis=1, keepdims=True) for each in (x, other))
    sd, other_sd = d.std(axis=1), e.std(axis=1)
    hann = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    power = np.abs(np.fft.rfft(d * hann, padded)) ** 2 * 2 / (padded * (hann**2).sum())
    bands = min(8, padded // 2)
    width, k = padded // 2 // bands, np.arange(padded // 2 + 1)
    band_of = np.where(k < padded // 4, k // width, np.maximum((k - 1) // width, bands // 2))
    lag, other_lag = ((v[:, 1:] * v[:, :-1]).sum(1) / (v * v).sum(1) for v in (d, e))
    lead = (d[:, 1:] * e[:, :-1] - d[:, :-1] * e[:, 1:]).sum(1) / (length * sd * other_sd)
    return {
        "mean": x.mean(axis=1) - offset,
        "minimum": x.min(axis=1) - offset,
        "maximum": x.max(axis=1) - offset,
        "deviation": sd,
        "log variance": np.log(sd**2),
        "RMS": np.sqrt((x * x).mean(axis=1)),
        "crest factor": np.abs(d).max(axis=1) / sd,
        "skewness": (d**3).mean(axis=1) / sd**3,
        "kurtosis": np.log(1 + (d**4).mean(axis=1) / sd**4),
        "zero crossings": np.diff(d < 0).sum(axis=1) / length,
        "autocorrelation": lag,
        "peak frequency": power.argmax(axis=1) / padded,
        "correlation": (d * e).mean(axis=1) / (sd * other_sd),
        "lead": lead / np.sqrt(1.02 - lag * other_lag),
        **{f"band {b + 1}": np.log(power[:, band_of == b].sum(axis=1)) for b in range(bands)},
    }


@pytest.mark.parametrize(("offset", "size", "tolerance"), [(0.3, 1, 1e-3), (8e6, 2e4, 1e-2)])
@pytest.mark.parametrize("length", [8, 13, 32, 100, 128, 256, 4096])
def test_features_agree_with_float64(length, offset, size, tolerance):
    signal = random_signal(length, 2, 20, offset=offset, size=size)
    op = windowed_model(signal).ops[0]
    x = signal.astype(np.float64)
    expected = in_float64(x[..., 0], x[..., 1], op.channels[0].offset)
    got = {f.kind: v for f, v in zip(op.features, op.run(signal).T, strict=True) if not f.channel}
    assert got.keys() == expected.keys()
    for kind, values in got.items():
        unit = size if kind in ("mean", "minimum", "maximum") else 1
        assert np.allclose(values, expected[kind], rtol=tolerance, atol=tolerance * unit), kind


@pytest.mark.parametrize("size", [1e-12, 1, 1e15])
def test_silence_and_extreme_units_give_finite_answers(size):
    signal = random_signal(64, 3, size=size)
    model = windowed_model(signal)
    assert np.isfinite(model.forward(np.concatenate([0 * signal[:1], signal]))).all()
    assert_same_bits(model, most=30)


@pytest.mark.parametrize(
    ("chip", "cc", "flags"),
    [
        ("cortex-m4f", ARM_GCC, "-O0"),
        ("cortex-m4f", ARM_GCC, "-O2 -ffast-math"),
        ("cortex-m7", None, "-O2 -ffast-math"),
        ("cortex-m0", None, "-O2"),
        ("rv32imc", None, "-O2"),
        ("atmega328p", None, "-Os"),
        ("host", None, "-O2 -ffast-math -march=native"),
        ("host", "gcc", "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all"),
    ],
)
def test_the_same_bits_on_every_chip(chip, cc, flags):
    signal = random_signal(20, 2, offset=8e6, size=100)
    assert_same_bits(windowed_model(signal, hop=7), cc, flags, chip, most=25)


@pytest.mark.parametrize("seed", sweep(14, sample=6))
def test_random_lengths_channels_and_features(seed):
    rng = np.random.default_rng(seed)
    length = [8, 4096][seed] if seed < 2 else int(np.exp(rng.uniform(np.log(8), np.log(600))))
    signal, share = random_signal(length, rng.integers(1, 6), 8, seed), rng.choice([0.05, 0.3, 1])
    model = windowed_model(
        signal,
        hop=int(rng.integers(1, 2 * length)),
        kinds=lambda feature: rng.random() < share or (feature.channel, feature.kind) == (0, "RMS"),
        task=("classify", "regress")[seed % 2],
    )
    if seed % 3 == 2:
        model = quantize(model, signal)
    flags = "-O2 -Wall -Wextra -Wconversion -Wdouble-promotion -Wshadow -Werror"
    assert_same_bits(model, (None, ARM_GCC)[seed // 2 % 2], flags, most=12)


def test_only_the_features_in_use_are_computed(golden):
    model = windowed_model(random_signal(128, 3), kinds=lambda f: (f.kind, f.channel) == ("RMS", 1))
    assert "fft" not in generate(model, "net").code
    assert [channel.used for channel in model.sensors] == [False, True, False]
    golden.assert_cost(proven(model, most=20))


@pytest.mark.parametrize("cc", [None, ARM_GCC])
def test_the_cost_of_the_ten_kinds(cc, golden):
    model = windowed_model(random_signal(128, 3), (1,), kinds=lambda f: f.kind not in EXTRAS)
    whole, network = proven(model, cc, most=40), proven(split(model)[1], cc, most=10)
    assert whole.cycles - network.cycles <= 32_000
    assert whole.ram_bytes - whole.stream_bytes <= 1500
    if cc is None:
        golden.assert_cost(whole)
        golden.assert_cost(network, "network")


@pytest.mark.parametrize("hop", [1, 7, 32, 45])
def test_streaming_equals_batch_and_recovers(hop):
    model = windowed_model(random_signal(32, 2), (8, 1), hop, task="regress")
    samples = random_signal(32, 2, 8, seed=1).reshape(-1, 2)
    samples[100, 1] = np.nan
    for file, text in generate(model, "net").files.items():
        Path(file).write_text(text)
    Path("main.c").write_text(
        '#include <stdio.h>\n#include "net.h"\nint main(void) { net_stream s; float x[2], y;\n'
        "net_stream_init(&s); while (fread(x, 8, 1, stdin))\n"
        "if (net_stream_push(&s, x, &y) != NET_WAIT) fwrite(&y, 4, 1, stdout); return 0; }"
    )
    subprocess.run([need("gcc"), "-O2", "main.c", "net.c", "-o", "main"], check=True)
    streamed = subprocess.check_output(["./main"], input=samples.tobytes())
    starts = np.arange(0, len(samples) - 31, hop)
    batch = model.forward(Windows(samples, starts, 32))
    assert streamed == batch.tobytes()
    assert np.isnan(batch[:, 0]).tolist() == ((starts <= 100) & (starts > 100 - 32)).tolist()


def test_memory_does_not_grow_with_the_overlap():
    signal = random_signal(256, 2, 80)
    op, samples, peaks = windowed_model(signal).ops[0], signal.reshape(-1, 2), []
    for hop in (64, 4):
        tracemalloc.start()
        features = op.run(Windows(samples, np.arange(0, len(samples) - 256, hop), 256))
        peaks.append(tracemalloc.get_traced_memory()[1] - features.nbytes)
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]
