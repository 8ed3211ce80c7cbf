"""Integer models: their bits, their cost, and what they may lose."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import PUMP, QUICK, kilonet, pump_columns, snapshot, train, write_log
from proving import ARM_GCC, assert_same_bits, proven
from shortcuts import sweep
from tools import need

import kilonet as api
from benchmarks.made_up import as_int8, random_model, random_rows, with_layers
from kilonet.data.pump import pump_log
from kilonet.graph import Model, Sensor, Target
from kilonet.graph.graph import Graph
from kilonet.graph.heads import Values
from kilonet.graph.inputs import RowInput
from kilonet.graph.integer import INT32_MAX, TOP
from kilonet.graph.ops.centre import Centre, IntegerCentre
from kilonet.graph.ops.dense import Dense, IntegerDense
from kilonet.graph.ops.offset import Rescale
from kilonet.graph.ops.relu import IntegerRelu
from kilonet.graph.ops.rounding import Round
from kilonet.search.precision import to_int8

# The most that we promise: M4 cycles, M0 instructions, flash.
FIGURES = {
    (2, 16, 3): (440, 700, 1400),
    (33, 20, 10, 4): (2150, 5600, 3800),
    (64, 32, 10): (4600, 13000, 6200),
}
SANITIZED = "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all"
CHIPS = ["cortex-m4f", "cortex-m0", "rv32imc", "atmega328p"]


def on(chip):
    return need("simavr") and need("avr-gcc") and chip if chip == "atmega328p" else chip


@pytest.mark.parametrize("cc", [None, ARM_GCC])
@pytest.mark.parametrize("widths", FIGURES, ids=str)
def test_int8_figures(widths, cc, golden):
    model = as_int8(random_model(widths))
    m4, m0 = (proven(model, cc, chip=chip, most=100) for chip in ("cortex-m4f", "cortex-m0"))
    cycles, instructions, flash = FIGURES[widths]
    assert m4.function == "net_classify_int"
    assert m4.cycles <= cycles
    assert m0.instructions <= instructions
    assert max(m4.flash_bytes, m0.flash_bytes) <= flash
    if cc is None:
        golden.assert_cost(m4, "m4")
        golden.assert_cost(m0, "m0")


def test_the_pump_on_an_uno():
    assert proven(as_int8(random_model((2, 16, 3))), chip=on("atmega328p"), most=60).cycles <= 4800


@pytest.mark.parametrize("seed", sweep(24, sample=12))
def test_random_shapes_widths_and_flags(seed):
    rng = np.random.default_rng(seed)
    widths = np.exp(rng.uniform(0, np.log(140), rng.integers(2, 6))).astype(int).tolist()
    activation = str(rng.choice(["relu"] * 8 + ["sigmoid", "tanh", "step", "identity"]))
    model = random_model(widths, seed, ("classify", "regress")[seed % 2], activation, 4)
    model = as_int8(model, wide=np.flatnonzero(rng.random(4) < 0.3).tolist())
    chip, cc, flags = [
        ("cortex-m4f", ARM_GCC, "-O0"),
        ("cortex-m4f", None, "-O2"),
        ("cortex-m0", ARM_GCC, "-Os"),
        ("cortex-m0", None, "-O0"),
        ("cortex-m0", ARM_GCC, "-O0"),
        ("host", "gcc", SANITIZED),
    ][seed // 2 % 6]
    assert_same_bits(model, cc, flags, chip, ("speed", "size")[seed % 5 == 0], most=60)


def by_hand(first, last, multipliers):
    """Readings of 0 to 32767 reach the first layer unchanged. ReLU halves its sums."""
    inputs, outputs = first.inputs, last.outputs
    sensors = tuple(Sensor(f"x{i}", "", 0, TOP, 16384, (0, TOP), whole=True) for i in range(inputs))
    unchanged = IntegerCentre([0] * inputs, [TOP] * inputs, [65536] * inputs)
    ops = (
        *(Round((1.0,) * inputs), unchanged, first, IntegerRelu(shift=1), last),
        Rescale((1.0,) * outputs, multipliers, [0] * outputs),
    )
    floats = Graph.chain([Centre.of(sensors), *(Dense(e.weights, e.biases) for e in (first, last))])
    given, head = RowInput(sensors, scales=(1.0,) * inputs), Values((Target("y"),) * outputs)
    return Model(given, Graph.chain(ops), head, float_graph=floats)


@pytest.mark.parametrize("chip", CHIPS)
def test_full_scale_sums(chip):
    weights = np.tile([127, -127, 127], (8, 1))
    room = INT32_MAX - 8 * 127 * TOP
    first = IntegerDense(weights, [room, -room, 0])
    last = IntegerDense([[TOP], [1], [TOP]], [0], bits=16)
    model = by_hand(first, last, [INT32_MAX])
    assert first.run(np.full((1, 8), TOP)).tolist() == [[INT32_MAX, -INT32_MAX, 8 * 127 * TOP]]
    assert_same_bits(model, chip=on(chip))
    with pytest.raises(api.InputError):
        by_hand(replace(first, biases=first.biases + 1), last, [INT32_MAX])


@pytest.mark.parametrize("chip", CHIPS)
def test_positive_and_negative_ties_round_up(chip):
    model = by_hand(IntegerDense([[2]], [0]), IntegerDense([[2, -2]], [0, 0]), [2**30] * 2)
    assert model.forward_int([[1], [3]]).tolist() == [[1, 0], [2, -1]]
    assert model.forward([[0.5], [1.5], [2.5]])[:, 0].tolist() == [0, 1, 1]  # to even, then half
    assert_same_bits(model, chip=on(chip))


def test_a_chip_without_an_fpu_defaults_to_int8():
    report = train(PUMP, "--hidden", 16, "--chip", "cortex-m0")
    assert (report["device"]["precision"], report["device"]["function"]) == (
        "int8",
        "pump_classify_int",
    )
    assert report["test"]["accuracy"] > 0.95
    model, fresh = api.load("build/pump/pump.kilonet"), pump_log(2000, seed=1).readings
    integers = np.rint(fresh * np.float32(model.input_scales)).astype(np.int32)
    assert np.array_equal(model.classify_int(integers), model.classify(fresh))
    assert np.allclose(model.forward_int(integers) / model.output_scales, model.forward(fresh))
    assert model.classify_int([[2**31 - 1, 0], [0, -(2**31)]]).tolist() == [-1, -1]
    header = Path("build/pump/pump.h").read_text()
    assert re.findall(r"SCALE_X_\w+ (\d+)", header) == [f"{s:.0f}" for s in model.input_scales]


def test_tiny_huge_whole_and_spiked_columns_lose_nothing():
    columns = pump_columns()
    columns["flow"] = columns["flow"] * 1e-4
    columns["pressure"] = np.rint(columns["pressure"] * 1e3 + 8e6)
    columns["flow"][7] = 900
    report = train(write_log("log.csv", **columns), "--hidden", 16, "--precision", "int8")
    assert report["test"]["accuracy"] > 0.95
    assert api.load("build/log/log.kilonet").input_scales[1] == 1


def test_neuron_scales_a_thousand_times_apart_need_no_repair():
    model = random_model((6, 16, 3))
    gains = 1000.0 ** (np.arange(16) % 2)
    first, last = model.layers
    uneven = (
        Dense(first.weights * gains, first.biases * gains),
        Dense(last.weights / gains[:, None], last.biases),
    )
    _, found = to_int8(with_layers(model, uneven), random_rows(model, 4000))
    assert found.wide_layers == []


def test_a_layer_that_loses_too_much_gets_wider_weights():
    model = random_model((8, 32, 1), task="regress")
    x = random_rows(model, 2000)
    y = model.forward(x).astype(np.float64)
    y += np.random.default_rng(0).normal(0, 0.01 * y.std(), y.shape)
    repaired, found = to_int8(model, x, y)
    assert found.wide_layers
    rmse = [
        np.sqrt(np.mean((each.forward(x) - y) ** 2)) for each in (model, repaired, as_int8(model))
    ]
    assert rmse[1] <= 1.02 * rmse[0] < rmse[2]


def test_what_cannot_be_repaired_is_refused_by_column():
    options = ("--target", "state", *QUICK, "--precision", "int8", "--limit", "pressure=0:90000")
    assert kilonet("train", PUMP, *options).refused("pressure is at fault", status=1)
    assert not Path("build").exists()


def test_export_needs_data_keeps_the_float_model_and_scores_again(pump_folder):
    folder = Path(shutil.copytree(pump_folder, "build/pump"))
    model, before = folder / "pump.kilonet", snapshot(folder)
    assert kilonet("export", model, "--precision", "int8").refused("--data")
    report = kilonet("export", model, "--precision", "int8", "--data", PUMP, "--json").report
    assert report["test"]["rows"] == 180
    assert report["test"]["accuracy"] > 0.95
    assert snapshot(folder)["pump.kilonet"] == before["pump.kilonet"]
    assert "pump.c" in kilonet("verify", folder / "pump.int8.kilonet").out.splitlines()[-1]
    assert "freshly generated" in kilonet("verify", model).out
    back = kilonet("export", folder / "pump.int8.kilonet", "--precision", "float32", "--json")
    assert back.report["test"] is None
    assert snapshot(folder)["pump.c"] == before["pump.c"]


def test_export_keeps_the_precision_on_another_chip(pump_folder):
    result = kilonet("export", pump_folder / "pump.kilonet", "--chip", "cortex-m0", "--json")
    assert result.report["device"]["precision"] == "float32"
