"""Python gives TFLite Micro's bits, and the C gives Python's, on random graphs and every core."""

from dataclasses import replace

import numpy as np
import pytest
from proving import ARM_GCC, proven
from random_graphs import model_of, random_graph, random_inputs
from tools import need

from benchmarks.tflite_files import Writer, micro_outputs
from kilonet import CheckError
from kilonet.codegen import generate
from kilonet.device.build import build
from kilonet.device.chips import find_chip
from kilonet.device.probes import proof_vectors
from kilonet.device.verify import prove
from kilonet.options import Toolchain

STRICT = "-Wall -Wextra -Werror"
BUILDS = [  # chip, compiler, flags
    *[("cortex-m4f", None, "-O2"), ("cortex-m4f", ARM_GCC, "-O2")] * 3,
    ("cortex-m4f", ARM_GCC, "-Os -ffixed-r9 -fno-omit-frame-pointer -std=c99 -pedantic"),
    ("cortex-m4f", ARM_GCC, "-O3 -ffast-math -flto"),
    ("cortex-m4f", ARM_GCC, "-O0"),
    ("cortex-m4f", ARM_GCC, "-O2 -x c++ -fno-exceptions"),
    ("cortex-m4f", ARM_GCC, "-O2 -DKILONET_PORTABLE"),
    ("cortex-m7", "clang", "-O3 -ffast-math"),
    ("cortex-m33", ARM_GCC, "-Os"),
    ("cortex-m3", ARM_GCC, "-O2"),
    ("cortex-m0", None, "-O2"),
    ("cortex-m0plus", ARM_GCC, "-O0"),
    ("rv32imc", None, "-O2"),
]


def assert_agrees_with_micro(content, x=None):
    model = model_of(content)
    x = random_inputs(model, 12) if x is None else x
    ours, theirs = model.invoke(x).reshape(len(x), -1), micro_outputs(content, x)
    assert ours.dtype == theirs.dtype
    allowed = 1e-4 * np.abs(theirs).max() if ours.dtype == np.float32 else 0
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=allowed)
    return ours


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_python_agrees_with_tflite_micro(dtype):
    seeds = range(300 if dtype == "int8" else 60)
    outputs = [assert_agrees_with_micro(random_graph(seed, dtype)) for seed in seeds]
    assert np.mean([len(np.unique(each, axis=0)) > 2 for each in outputs]) > 0.6  # few are dead


@pytest.mark.parametrize("name", ["RELU", "RELU6", "LEAKY_RELU", "LOGISTIC", "TANH", "QUANTIZE"])
def test_every_entry_of_a_curve_agrees(name):
    for seed in range(40):
        w = Writer((256,), seed=seed)
        w.input = w.tensor(
            (1, 256), 0.03 * 1.09**seed if name == "RELU6" else 1.3**seed / 2000, -99 + seed
        )
        assert_agrees_with_micro(
            w.content(w.curve(name, w.input)), np.arange(-128, 128, dtype=np.int8)[None]
        )


@pytest.mark.parametrize("width", [1, 2, 12, 400])
def test_softmax_agrees_at_any_scale(width):
    for seed in range(12):
        w = Writer((3, width))
        w.input = w.tensor((1, 3, width), 2.0**seed / 700, 5)
        assert_agrees_with_micro(content := w.content(w.curve("SOFTMAX", w.input)))
    proven(model_of(content), most=8)


@pytest.mark.parametrize("number", range(len(BUILDS)))
@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_the_c_agrees_with_python(dtype, number):
    """The self-test, which is part of each proof, compares the output of every layer."""
    chip, cc, flags = BUILDS[number]
    model = model_of(random_graph(1000 + number, dtype, layers=8 if dtype == "int8" else 4))
    proven(model, cc, f"{flags} {STRICT}", chip, "size" if number % 3 == 2 else "speed", most=4)


@pytest.mark.parametrize("seed", range(8))
def test_the_portable_c_is_clean_under_the_sanitizers(seed):
    model = model_of(random_graph(2000 + seed, "float32" if seed % 4 == 0 else "int8", layers=8))
    flags = f"-O1 -fsanitize=address,undefined -fno-sanitize-recover=all {STRICT}"
    proven(model, "gcc", flags, "host", source=generate(model, "net", cores=None), most=8)


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_the_c_needs_no_library(dtype):
    w = Writer((9, 9, 16), dtype)
    x = w.pad(w.conv(w.input, 16, (3, 3)), [(0, 0), (2, 2), (0, 0), (0, 0)])
    model = model_of(w.content(w.concatenate([x, w.conv(x, 1, (3, 3), depthwise=True)], 1)))
    for cores in (None, ("vfp", "dsp")):
        with build(
            generate(model, "net", cores=cores).files,
            find_chip("cortex-m4f"),
            Toolchain(need(ARM_GCC), "-O3"),
        ) as built:
            assert not [name for name in built.link(["net_self_test"]).symbols if "mem" in name]


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_an_avr_agrees(dtype):
    w = Writer((1, 9, 3), dtype)
    x = w.conv(w.conv(w.input, 6, (1, 3)), 1, (1, 3), (1, 2), depthwise=True, activation=None)
    x = w.curve("TANH", w.arithmetic("ADD", x, w.pool(x, "AVERAGE", (1, 3), (1, 1), same=True)))
    x = w.dense(w.arithmetic("MUL", w.pool(x, "MAX", (1, 2)), w.constant((6,))), 5)
    proven(model_of(w.content(w.curve("SOFTMAX", x))), chip="atmega328p", most=4)


@pytest.mark.parametrize("chip", ["cortex-m4f", "cortex-m0"])
def test_qemu_agrees(chip):
    """It also faults on a misaligned VLDM, which Unicorn lets pass."""
    need("qemu-system-arm")
    w = Writer((7, 5, 3), "float32")
    floats = w.conv(w.input, 6, (3, 3))
    x = w.operator("QUANTIZE", [floats], w.tensor(floats.shape, 0.02, -128, "int8"))
    w.dtype = "int8"
    x = w.conv(w.conv(w.conv(x, 8, (3, 2)), 1, (3, 3), depthwise=True), 5, (1, 1))
    model = model_of(w.content(w.operator("DEQUANTIZE", [x], w.tensor(x.shape, dtype="float32"))))
    source = generate(model, "net", cores=find_chip(chip).kernels)
    assert prove(
        model, source, proof_vectors(model)[:4], find_chip(chip), Toolchain(emulator="qemu")
    ).verified


def large_layers():
    def long_dense(w):  # its sums do not fit the packed weights' 24 bits
        return w.dense(w.dense(w.input, 7, style="full"), 4200)

    def wide(w):  # steps that no instruction can hold
        return w.conv(w.conv(w.input, 1, (3, 3), depthwise=True), 4100, (2, 1), (2, 2))

    def dilated(w):
        x = w.conv(w.input, 12, (1, 3), dilations=(1, 64))
        return w.conv(w.conv(x, 6, (1, 5), (1, 2), dilations=(1, 3)), 2, (1, 31), depthwise=True)

    def wrapping(w):
        x = w.conv(w.input, 4, (3, 3), activation=None)
        w.buffers[-1].data = np.array([2**31 - 1, -(2**31), 5, 2**31 - 900], "<i4").view(np.uint8)
        return x

    def silent(w):  # a channel whose weights have the scale 0
        x = w.conv(w.input, 1, (3, 3), depthwise=True)
        w.tensors[1].quantization.scale[0] = 0.0
        return x

    return [
        ((4, 4, 3), silent),
        ((1501,), long_dense),
        ((3, 4, 40), wide),
        ((1, 700, 4), dilated),
        ((5, 5, 2), wrapping),
        ((40, 3, 1400), lambda w: w.conv(w.input, 1, (3, 1), (4, 1), depthwise=True)),
        ((1, 5, 700), lambda w: w.conv(w.conv(w.input, 128, (1, 1), style="full"), 9, (1, 1))),
    ]


@pytest.mark.parametrize(("shape", "layers"), large_layers())
def test_large_and_extreme_layers(shape, layers):
    w = Writer(shape)
    assert_agrees_with_micro(content := w.content(layers(w)))
    proven(model_of(content), most=2)


def test_floats_round_to_int8_as_tflite_micro_does_and_anything_is_defined():
    w = Writer((600,), "float32")
    content = w.content(w.operator("QUANTIZE", [w.input], w.tensor((1, 600), 0.25, -3, "int8")))
    halves = np.arange(-300, 300, dtype=np.float32)[None] / 8
    x = np.concatenate([halves, np.nextafter(halves, 0 * halves)])
    assert_agrees_with_micro(content, x)
    model = model_of(content)
    odd = np.resize(np.float32([np.nan, -np.nan, np.inf, -np.inf, 3e38, -0.0, 1e-44]), (1, 600))
    assert prove(
        model, generate(model, "net"), np.concatenate([x, odd]), find_chip("cortex-m4f")
    ).verified


def test_a_wrong_layer_fails_the_proof_even_where_the_answer_hides_it():
    w = Writer((4, 4, 4))
    x = w.conv(w.input, 4, (3, 3), activation=None)
    model = model_of(w.content(w.curve("SOFTMAX", w.reduce("REDUCE_MAX", x, [1, 2, 3]))))
    source = generate(model, "net", cores=None)
    broken = replace(source, code=source.code.replace("sum0 += product0", "sum0 -= product0"))
    with pytest.raises(CheckError, match="net_self_test returns 1"):
        proven(model, source=broken)
