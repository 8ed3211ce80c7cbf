"""Leaky ReLU, from training or an import to the chip, in float32 and in int8."""

from dataclasses import replace

import numpy as np
import pytest
from commands import PUMP, QUICK, kilonet, train
from proving import ARM_GCC, assert_same_bits

import kilonet as api
from benchmarks.made_up import as_int8, random_model, random_rows
from kilonet.graph.graph import Graph
from kilonet.graph.ops.leaky_relu import LeakyRelu


def with_slope(alpha):
    model = random_model((5, 12, 7, 2), task="regress", activation="leaky-relu")
    ops = (LeakyRelu(alpha) if each.kind == "leaky-relu" else each for each in model.ops)
    return replace(model, graph=Graph.chain(ops))


@pytest.mark.parametrize(
    ("spelt", "precision"), [("leaky-relu", "float32"), ("leaky_relu", "int8")]
)
def test_it_learns_the_pump(spelt, precision):
    report = train(PUMP, "--hidden", 16, "--activation", spelt, "--precision", precision)
    assert (report["activation"], report["device"]["precision"]) == ("leaky-relu", precision)
    assert report["test"]["accuracy"] > 0.95


@pytest.mark.parametrize("alpha", [0, 0.01, 0.3, 1])
def test_int8_follows_float32_below_zero_too(alpha):
    model = with_slope(alpha)
    x = random_rows(model, seed=1)
    exact = model.forward(x)
    assert np.abs(as_int8(model).forward(x) - exact).max() < 0.05 * exact.std()
    assert np.abs(with_slope(abs(alpha - 0.5)).forward(x) - exact).max() > 0.2 * exact.std()


@pytest.mark.parametrize(
    ("chip", "cc", "alpha"),
    [
        ("cortex-m4f", None, 0.01),
        ("cortex-m4f", ARM_GCC, 0),
        ("rp2040", None, 1),
        ("uno", None, 0.3),
    ],
)
def test_the_same_bits_in_c(chip, cc, alpha):
    for model in (with_slope(alpha), as_int8(with_slope(alpha))):
        assert_same_bits(model, cc, "-O2 -ffast-math", chip, most=40)


def test_its_slope_survives_onnx_and_the_model_file():
    model = with_slope(float(np.float32(0.2)))
    api.export(model, "net", format="onnx")
    assert kilonet("import", "net/net.onnx").status == 0
    x = random_rows(model)
    again = api.load("build/net/net.kilonet")
    assert [each.alpha for each in again.activations] == [np.float32(0.2)] * 2
    np.testing.assert_allclose(again.forward(x), model.forward(x), atol=1e-5)


def test_its_own_onnx_file_keeps_its_names_and_guard():
    train(PUMP, *QUICK, "--activation", "leaky-relu", "--format", "onnx", "--out", "first")
    assert kilonet("import", "first/pump.onnx").status == 0
    before, after = api.load("first/pump.kilonet"), api.load("build/pump/pump.kilonet")
    assert (after.inputs, after.classes) == (before.inputs, before.classes)
    assert after.accepted == before.accepted


@pytest.mark.parametrize("alpha", [-0.1, 1.5, float("nan")])
def test_a_slope_that_could_overflow_is_refused(alpha):
    with pytest.raises(api.InputError, match="slope of 0 to 1"):
        with_slope(alpha)
