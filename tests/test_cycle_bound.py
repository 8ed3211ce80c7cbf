"""No input passes the bound on cycles, and every command holds a budget to it."""

from dataclasses import replace

import numpy as np
import pytest
from commands import PUMP, kilonet, train
from proving import ARM_GCC, proven
from tools import need

from benchmarks.made_up import as_int8, random_model, with_layers
from kilonet.codegen import generate
from kilonet.device.build import build
from kilonet.device.calls import Function
from kilonet.device.chips import find_chip
from kilonet.device.interfaces import interface_of
from kilonet.device.measure import measure
from kilonet.device.runners.trace import trace
from kilonet.graph.heads import Anomaly
from kilonet.graph.ops.dense import Dense
from kilonet.options import Toolchain


def slowest_seen(model, chip, cc=None):
    """On rows from all over the guard's range, its corners and beyond."""
    rng = np.random.default_rng(1)
    low, high = np.array([sensor.accepted for sensor in model.sensors]).T
    shares = rng.random((3, 30, len(low))) ** [[[1]], [[0.01]], [[8]]]
    rows = np.concatenate([low + (high - low) * shares.reshape(90, -1), [2 * high - low]])
    case = interface_of(model, "net").cases(rows.astype(np.float32), find_chip(chip))[0]
    files = generate(model, "net", cores=find_chip(chip).kernels).files
    return measure(files, case.function, case.rows, find_chip(chip), Toolchain(cc)).cycles.max()


def all_firing(model):
    """And each logit is larger than the one before."""
    hidden = [
        replace(layer, biases=layer.biases + 1e2 * 1e2**index)
        for index, layer in enumerate(model.layers[:-1])
    ]
    last = model.layers[-1]
    last = Dense(last.weights * 1e-9, np.arange(1.0, last.outputs + 1))
    return with_layers(model, (*hidden, last))


@pytest.mark.parametrize("cc", [None, ARM_GCC])
@pytest.mark.parametrize("chip", ["cortex-m4f", "cortex-m3", "cortex-m0"])
@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_no_input_and_no_weights_pass_the_bound(precision, chip, cc):
    convert = as_int8 if precision == "int8" else lambda model: model
    model = random_model([6, 40, 24, 6] if chip == "cortex-m4f" else [3, 9, 6])
    found = proven(convert(model), cc, chip=chip, most=4)
    assert found.cycle_bound >= slowest_seen(convert(model), chip, cc)
    if precision == "float32":
        assert found.cycle_bound >= (firing := slowest_seen(all_firing(model), chip, cc))
        assert found.soft_float or found.cycle_bound < 1.02 * firing
    else:
        assert found.cycle_bound < 1.08 * found.cycles
    # gcc's multiplication on the M3 has a loop for subnormal numbers.
    assert found.bound_is_strict == ((precision, chip, cc) != ("float32", "cortex-m3", ARM_GCC))


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_an_avrs_bound_is_called_an_estimate(precision):
    need("avr-gcc")
    need("simavr")
    model = random_model([3, 12, 4])
    model = as_int8(model) if precision == "int8" else model
    found = proven(model, chip="uno", most=4)
    assert found.cycle_bound >= slowest_seen(model, "uno")
    assert not found.bound_is_strict


def test_the_bound_covers_an_anomaly_models_search_for_the_culprit():
    model = replace(random_model([30, 1, 30]), head=Anomaly())
    found = proven(model, most=1)
    assert found.cycle_bound >= slowest_seen(model, "cortex-m4f") > found.cycles


@pytest.mark.parametrize(
    ("body", "cycles"),
    [
        ("cmp r0, r0; beq 1f; nop; nop; nop; 1:", 5),
        ("movs r2, #4; 1: cmp r0, r0; beq 2f; udiv r3, r2, r2; 2: subs r2, #1; bne 1b", 1 + 67),
        ("cmp r0, r0; it eq; bxeq lr; udiv r3, r2, r2", 15),
        ("push {lr}; cmp r0, r0; beq 1f; bl helper; 1: pop {lr}", 4 + 2 + 15 + 2 + 1),
    ],
)
def test_the_bound_takes_branches_that_no_row_takes(body, cycles):
    code = "".join(
        f'__attribute__((naked, used)) int {name}(void) {{ __asm__("{text}; bx lr"); }}\n'
        for name, text in (("helper", "udiv r3, r2, r2"), ("timed", body))
    )
    chip = find_chip("cortex-m4f")
    with build({"timed.c": code}, chip, Toolchain()) as built:
        image = built.link(["timed"])
    traced = trace(image, chip.core, Function("timed"), np.empty((1, 0)), bounded=True)
    assert traced.cycles[0] < traced.bound.cycles == cycles + 3


def test_every_command_holds_the_budget_to_the_same_bound():
    options = ("--hidden", "48,48", "--epochs", 10, "--precision", "float32", "--optimize", "speed")
    device = train(PUMP, *options, "--format", "onnx")["device"]
    bound, model = device["cycle_bound"], "build/pump/pump.kilonet"
    assert bound > 1.1 * device["cycles"]
    assert f"at most {bound:,} for any input" in kilonet("verify", model).out
    for command in (
        ("train", PUMP, "--target", "state", *options),
        ("export", model),
        ("verify", model),
        ("verify", model, "--data", PUMP),
        ("import", "build/pump/pump.onnx", "--out", "imported"),
    ):
        assert kilonet(*command, "--max-cycles", bound - 1).refused(f"{bound:,} cycles", status=1)
        assert kilonet(*command, "--max-cycles", bound).status == 0
