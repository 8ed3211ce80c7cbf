"""The C gives Python's bits under any compiler's flags."""

import platform
import re
from dataclasses import replace

import numpy as np
import pytest
from proving import ARM_GCC, assert_same_bits, proven
from shortcuts import sweep

from benchmarks.made_up import random_model, with_layers
from kilonet import CheckError
from kilonet.codegen import generate
from kilonet.graph import routines
from kilonet.graph.ops import ACTIVATIONS
from kilonet.graph.ops.dense import Dense

FLAGS = ["-O0", "-O2", "-Os", "-O2 -ffast-math", "-O2 -ffp-contract=fast"]
FMA = " -mfma" if platform.machine() in ("x86_64", "AMD64") else ""
BUILDS = [
    ("cortex-m4f", None, ""),
    ("cortex-m4f", ARM_GCC, ""),
    ("host", None, FMA),
    ("host", "gcc", FMA),
]


@pytest.mark.parametrize("flags", FLAGS)
@pytest.mark.parametrize(("chip", "cc", "more"), BUILDS)
def test_every_flag(chip, cc, more, flags):
    for model in (
        random_model((33, 40, 10, 4)),
        random_model((3, 9, 2), task="regress", activation="tanh"),
    ):
        assert_same_bits(model, cc, flags + more, chip, most=120)


@pytest.mark.parametrize("cc", [None, ARM_GCC])
def test_the_portable_c_on_the_m4f(cc):
    model = random_model((5, 12, 3), activation="sigmoid")
    assert_same_bits(model, cc, "-O2 -ffast-math -DKILONET_PORTABLE")


@pytest.mark.parametrize(("chip", "cc", "more"), BUILDS[1:])
def test_without_its_barriers_the_c_is_not_exact(chip, cc, more):
    model = random_model((5, 12, 3))
    source = generate(model, "net")
    bare = replace(source, code=re.sub(r'__asm__\("" : .*', "", source.code))
    with pytest.raises(CheckError):
        proven(model, cc, "-O2 -ffp-contract=fast -DKILONET_PORTABLE" + more, chip, source=bare)


@pytest.mark.parametrize("seed", sweep(40, sample=12))
def test_random_shapes_and_scales(seed):
    rng = np.random.default_rng(seed)
    widths = np.exp(rng.uniform(0, np.log(70), rng.integers(2, 6))).astype(int).tolist()
    activation = rng.choice(["relu"] * 6 + ["sigmoid", "tanh", "step", "identity"])
    model = random_model(widths, seed, rng.choice(["classify", "regress"]), str(activation), 5)
    optimize = ("speed", "speed", "size")[seed % 3]
    assert_same_bits(model, (None, ARM_GCC)[seed % 2], optimize=optimize, most=100)


def test_a_layer_too_wide_for_short_offsets():
    assert_same_bits(random_model((1100, 30, 1200, 2)), most=12)


@pytest.mark.parametrize("chip", ["cortex-m4f", "host"])
def test_a_tie_goes_to_the_first_class(chip):
    model = random_model((2, 4))
    tied = with_layers(model, [Dense(np.zeros((2, 4)), np.array([0, 1, 1, 1.0]))])
    assert tied.classify([[sensor.offset for sensor in tied.sensors]]) == 1
    assert_same_bits(tied, chip=chip)


def test_the_routines_are_accurate():
    x = np.linspace(-90, 90, 400_001, dtype=np.float32)
    exact = x.astype(np.float64)
    assert np.allclose(routines.decay(x), np.exp(-abs(exact)), rtol=4e-7, atol=2e-28)
    assert np.allclose(
        ACTIVATIONS["sigmoid"].run(x), 1 / (1 + np.exp(-exact)), rtol=5e-7, atol=2e-28
    )
    assert np.allclose(ACTIVATIONS["tanh"].run(x), np.tanh(exact), rtol=0, atol=3e-7)
