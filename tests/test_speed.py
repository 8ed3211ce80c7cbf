"""Modelled cycles and bytes of NAME_classify on the Cortex-M4F. They repeat exactly."""

import pytest
from proving import ARM_GCC, proven

from benchmarks.made_up import random_model, with_layers
from kilonet.graph.ops.dense import Dense

BUILDS = [(None, "-O2"), (ARM_GCC, "-O2"), (ARM_GCC, "-Os")]
# (widths, goal): the most cycles, flash and RAM that we promise.
FIGURES = {
    ((2, 16, 3), "speed"): (440, 1400, 150),
    ((33, 20, 10, 4), "speed"): (3450, 5800, 300),
    ((64, 32, 10), "speed"): (8500, 11500, 450),
    ((2, 16, 3), "size"): (1114, 660, 150),
}


@pytest.mark.parametrize(("cc", "flags"), BUILDS)
@pytest.mark.parametrize(("widths", "goal"), FIGURES, ids=str)
def test_float32_figures(widths, goal, cc, flags, golden):
    measured = proven(random_model(widths), cc, flags, optimize=goal)
    figures = (measured.cycles, measured.flash_bytes, measured.ram_bytes)
    promised = FIGURES[widths, goal]
    assert all(got <= most for got, most in zip(figures, promised, strict=True)), figures
    if cc is None:
        golden.assert_cost(measured)


def test_skipping_zeros_goes_under_three_cycles_a_weight():
    model = random_model((8, 64, 64, 64, 4))
    assert proven(model).cycles < 3 * sum(layer.weights.size for layer in model.layers)


def test_the_cost_when_every_neuron_fires(golden):
    model = random_model((64, 32, 10))
    firing = [Dense(each.weights, each.biases + 1e3) for each in model.layers]
    golden.assert_cost(proven(with_layers(model, firing), most=10))
