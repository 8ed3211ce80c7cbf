"""The cycles and bytes of small networks of our own. They repeat exactly, so they are pinned."""

import numpy as np
import pytest
from proving import proven
from random_graphs import model_of
from tools import ROOT

from benchmarks.tflite_files import Writer


def separable(w, style=None):
    x = w.conv(w.input, 16, (3, 3), (2, 2), style=style)
    for channels, stride in ((32, 1), (64, 2)):
        x = w.conv(
            w.conv(x, 1, (3, 3), (stride, stride), depthwise=True), channels, (1, 1), style=style
        )
    return w.curve("SOFTMAX", w.dense(w.pool(x, "AVERAGE", x.shape[1:3]), 5))


def residual(w):
    x = w.conv(w.input, 16, (3, 3))
    x = w.arithmetic("ADD", x, w.conv(w.conv(x, 16, (3, 3)), 16, (3, 3), activation=None), "relu")
    return w.dense(w.pool(x, "MAX", (2, 2)), 4)


def network(name, dtype="int8"):
    if name == "imu":
        return model_of((ROOT / "examples" / "imu.tflite").read_bytes())
    w = Writer((24, 24, 1) if name == "separable" else (10, 10, 3), dtype, seed=1)
    return model_of(w.content({"separable": separable, "residual": residual}[name](w)))


@pytest.mark.parametrize(
    ("name", "dtype", "chip", "optimize"),
    [
        ("imu", "int8", "cortex-m4f", "speed"),
        ("imu", "int8", "cortex-m4f", "size"),
        ("imu", "int8", "cortex-m0", "speed"),
        ("separable", "int8", "cortex-m4f", "speed"),
        ("residual", "int8", "cortex-m4f", "speed"),
        ("residual", "float32", "cortex-m4f", "speed"),
    ],
)
def test_cycles_flash_and_ram(name, dtype, chip, optimize, golden):
    measured = proven(network(name, dtype), chip=chip, optimize=optimize, most=2)
    golden.assert_cost(measured)
    assert measured.bound_is_strict
    assert measured.cycles <= measured.cycle_bound < 1.1 * measured.cycles
    assert measured.ram_bytes - measured.arena_bytes < 1000  # the stack
    layers = measured.by_layer
    assert 0 <= measured.cycles - sum(layer.cycles for layer in layers) < 20
    assert 0 < measured.flash_bytes - sum(layer.flash_bytes for layer in layers) < 1000
    assert max(layer.memory_bytes for layer in layers) <= measured.arena_bytes


def test_channels_that_never_change_cost_nothing():
    def measure(style):
        w = Writer((24, 24, 1), seed=1)
        return proven(model_of(w.content(separable(w, style))), most=2)

    whole, fold_channels = measure(None), measure("dead")
    assert fold_channels.cycles < 0.6 * whole.cycles
    assert [layer.shape for layer in fold_channels.by_layer] == [
        layer.shape for layer in whole.by_layer
    ]


def test_a_separable_network_works_in_place():
    w = Writer((12, 12, 32))
    x = w.conv(w.conv(w.input, 1, (3, 3), depthwise=True), 32, (1, 1))
    measured = proven(model_of(w.content(w.conv(x, 32, (1, 1)))), most=2)
    assert measured.arena_bytes < 1.1 * np.prod(x.shape)
