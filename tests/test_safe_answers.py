"""Under default settings an input gets a right answer or none: no clamp, rounding or blind spot."""

import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import QUICK, answers, kilonet, pump_columns, tone, train, write_log, write_takes
from proving import ARM_GCC, assert_same_bits, proven
from tools import need

import kilonet as api
from benchmarks.made_up import as_int8, random_model, random_signal, windowed_model, with_layers
from kilonet.codegen import generate
from kilonet.device.chips import find_chip
from kilonet.graph.compose import with_sensors
from kilonet.graph.extractor import FeatureExtractor, split
from kilonet.graph.ops.centre import IntegerCentre
from kilonet.graph.ops.dense import Dense
from kilonet.graph.ops.offset import Rescale
from kilonet.passes.quantize import Scales, quantize

MODEL = "build/log/log.kilonet"
FAST = ("--effort", "quick")


@pytest.mark.parametrize(
    ("options", "absurd"),
    [((), 900), (("--limit", "oil temp=0:120"), 121), (("--chip", "rp2040"), -900)],
)
def test_an_unused_input_is_guarded(options, absurd):
    temp = {"oil temp": np.random.default_rng(0).normal(60, 1, 1200)}
    write_log("log.csv", **pump_columns(), **temp)
    result = kilonet("train", "log.csv", "--target", "state", *FAST, *options)
    assert "--ignore 'oil temp'" in result.out
    model = api.load(MODEL)
    rows = [[30, 3, value] for value in (60, absurd, 1e30, np.nan)]
    assert model.classify(rows).tolist() == [0, -1, -1, -1]
    if model.precision == "int8":
        whole = np.rint(np.array(rows[:2]) * model.input_scales)
        assert model.classify_int(whole).tolist() == [0, -1]


def test_an_unused_channel_is_guarded():
    takes = {
        f"{name}_{seed}": {"x": tone(step, seed=seed), "z": tone(0, seed=seed + 9 * step)}
        for name, step in (("slow", 1), ("fast", 2))
        for seed in range(3)
    }
    options = ("--target-from-filename", "--window", 32, "--features", "autocorrelation", *FAST)
    assert "--ignore z" in kilonet("train", write_takes("log", **takes), *options).out
    good = np.column_stack([tone(1, 32), tone(0, 32)])
    spoilt = [good + [0, bad] for bad in (np.nan, 50)]  # noqa: RUF005
    assert api.load(MODEL).classify([good, *spoilt]).tolist() == [1, -1, -1]


@pytest.mark.parametrize("signal", ["tone", "noise"])
def test_a_far_stronger_window_is_right_or_unknown(signal):
    def shake(size, samples, seed):
        return size * (
            tone(0.6, samples, seed, 0.02) if signal == "tone" else tone(0, samples, seed, 1)
        )

    takes = {
        f"run_{seed}": {"x": shake(size, 1000, seed), "level": np.full(1000, 10 * size + 0.01)}
        for seed, size in enumerate(np.linspace(0.1, 1, 10).repeat(2))
    }
    train(write_takes("log", **takes), "--window", 128, *FAST, target="level")
    sizes = np.array([0.5, 0.9, 1.5, 2, 3, 4])
    found = api.load(MODEL).forward(np.array([shake(s, 128, 99) for s in sizes])[..., None])[:, 0]
    right = np.isclose(found, 10 * sizes, rtol=0.15)
    assert right[:2].all()
    assert (right | np.isnan(found)).all()


def test_a_far_stronger_window_gets_no_class():
    takes = {
        f"{n}_{s}": size * tone(1, seed=s) for n, size in (("ok", 1), ("worn", 2)) for s in range(3)
    }
    kilonet("train", write_takes("log", **takes), "--target-from-filename", "--window", 64, *QUICK)
    windows = np.array([size * tone(1, 64, 9) for size in (1, 2.4, 3.5, 6)])[..., None]
    assert api.load(MODEL).classify(windows).tolist() == [0, 1, -1, -1]


@pytest.mark.parametrize(
    ("levels", "asked", "chip"),
    [([1, 2, 3, 4, 5], [2, 2.25, 2.49], "rp2040"), ([-40, -20, 0, 30], [-0.4, 0.3, 10.5], "uno")],
)
def test_int8_keeps_fractions_and_takes_counts(levels, asked, chip):
    rng = np.random.default_rng(0)
    volts, temp = rng.choice(levels, 1000), rng.normal(25, 3, 1000)
    write_log("log.csv", volts=volts, temp=temp, force=rng.normal(20 * volts + temp / 10, 0.5))
    train("log.csv", "--chip", chip, "--hidden", "none", target="force")
    model = api.load(MODEL)
    found = model.forward([[each, 25] for each in asked])[:, 0]
    np.testing.assert_allclose(found, 20 * np.array(asked) + 2.5, atol=0.6)
    assert model.input_scales[0] == 1
    counts = model.forward_int([[levels[1], 25 * model.input_scales[1]]])
    step = np.float32(1 / model.output_scales[0])
    assert counts.astype(np.float32) * step == model.forward([[levels[1], 25]])


@pytest.mark.parametrize("cc", [None, ARM_GCC])
@pytest.mark.parametrize("chip", ["cortex-m4f", "cortex-m0", "cortex-m3"])
@pytest.mark.parametrize("task", ["classify", "regress"])
def test_fractions_spare_inputs_and_kept_scales_in_c(task, chip, cc):
    model = random_model((9, 12, 3), task=task, spread=0)
    sensors = [replace(each, whole=index % 2 == 0) for index, each in enumerate(model.sensors)]
    spare = replace(sensors[0], name="spare", used=False, always_guarded=True)
    model = with_sensors(model, (spare, *sensors))
    kept = Scales(outputs=tuple(20 * np.array(as_int8(model).output_scales)))
    rows = np.random.default_rng(0).normal([s.offset for s in model.sensors], 1, (200, 10))
    model = quantize(model, rows.astype(np.float32), kept=kept)
    assert model.find(IntegerCentre)[0].fraction_bits
    assert model.find(Rescale)[0].factors
    flags = "-O2 -Wall -Wextra -Wconversion -Wshadow -Werror"
    assert_same_bits(model, cc, flags, chip, most=120)


def test_an_int8_network_of_features_is_faster_with_an_fpu():
    signal = random_signal(128, 3)
    model = windowed_model(signal, (8, 3))
    whole = quantize(model, signal)
    assert model.widths == [66, 8, 3]
    assert proven(split(whole)[1], most=12).cycles < proven(split(model)[1], most=12).cycles


@pytest.mark.parametrize("cpu", ["cortex-m0", "cortex-m4"])
@pytest.mark.parametrize("optimize", ["speed", "size"])
def test_the_integer_kernels_leave_r9_alone(cpu, optimize):
    model, chip = as_int8(random_model((70, 33, 9))), find_chip(cpu.replace("m4", "m4f"))
    for file, text in generate(model, "net", optimize, chip.kernels).files.items():
        Path(file).write_text(text)
    flags = ["-O2", "-mthumb", f"-mcpu={cpu}", "-ffixed-r9"]
    subprocess.run([need(ARM_GCC), *flags, "-c", "net.c"], check=True)
    listing = subprocess.check_output(["arm-none-eabi-objdump", "-d", "-Mreg-names-raw", "net.o"])
    assert (b"r10" in listing, b"r9" in listing) == (True, False)


def machine(rpm, rng):
    rpm = rng.normal(rpm, np.where(rpm > 5000, 200, 15))
    return {"rpm": rpm, "amps": rng.normal(rpm / 200, 0.1), "temp": rng.normal(30 + rpm / 100, 0.5)}


@pytest.mark.parametrize(
    ("healthy", "gaps", "precision"),
    [
        ([1000, 3000], [600, 1400, 2000, 2600, 3400], "float32"),
        ([1000, 6000], [750, 1250, 3000], "float32"),
        ([500, 1000, 1500, 2000, 3000], [200, 750, 1250, 1750, 2500, 3300], "int8"),
    ],
)
def test_gaps_between_operating_points_are_anomalies(healthy, gaps, precision):
    rng = np.random.default_rng(0)
    write_log("log.csv", **machine(rng.choice(healthy, 3000), rng))
    assert kilonet("train", "log.csv", "--task", "anomaly", "--precision", precision).status == 0

    def flagged(speeds):
        rows = np.column_stack(list(machine(np.repeat(speeds, 300), rng).values()))
        return api.load(MODEL).classify(rows).reshape(len(speeds), -1).mean(axis=1)

    assert flagged(healthy).mean() < 0.025
    assert flagged(gaps).min() > 0.95


@pytest.mark.parametrize(
    ("names", "refusal"), [(["Unknown"], "refused"), (["unknown", "Refused"], "refused 1")]
)
def test_a_class_named_unknown_is_no_refusal(names, refusal):
    columns = pump_columns()
    renamed = dict(zip(["wear", "severe"], names, strict=False))
    columns["state"] = [renamed.get(state, state) for state in columns["state"]]
    report = train(write_log("log.csv", **columns), "--hidden", 16)
    assert (report["refusal"], report["warnings"]) == (refusal, [])
    asked = write_log("ask.csv", flow=[30, 30], pressure=[2.4, 1e6])
    assert answers(MODEL, asked) == [names[0], refusal]
    assert f'default:\n        label = "{refusal}";' in Path("build/log/log.c").read_text()


@pytest.mark.parametrize("shape", ["ramps", "walk"])
def test_windowed_regression_answers_for_the_last_sample(shape):
    rng = np.random.default_rng(0)
    steps = rng.normal(size=6000)
    volts = (
        np.arange(6000) % 100 / 10 if shape == "ramps" else np.convolve(steps, np.ones(20), "same")
    )
    write_log("log.csv", volts=volts + rng.normal(0, 0.01, 6000), charge=2 * volts + 0.5)
    report = train("log.csv", "--window", 32, "--hop", 32, *FAST, target="charge")
    found = np.float32(answers(MODEL, "log.csv"))
    assert np.sqrt(np.mean((found - (2 * volts + 0.5)[31::32]) ** 2)) < 0.3
    assert report["test"]["rmse"] < 0.3


def test_a_saved_window_model_still_clamps():
    model = windowed_model(random_signal(32, 1), (1,), task="regress")
    extractor, network = split(model)
    weights = np.array([[name.endswith("deviation")] for name in network.inputs])
    extractor = FeatureExtractor.of(extractor.input, replace(extractor.op, strongest=()))
    model = extractor.feeding(with_layers(network, [Dense(weights, [0])]))
    strong, stronger = model.forward([size * tone(1, 32)[:, None] for size in (3, 3.5)])
    assert strong == stronger
