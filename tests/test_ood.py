""" "None of these": what gets unknown, what that costs, and that the C agrees."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import (
    PUMP,
    QUICK,
    answers,
    kilonet,
    pump_columns,
    tone,
    train,
    write_log,
    write_takes,
)
from shortcuts import without_proof

import kilonet as api
from benchmarks.made_up import (
    convolutional_model,
    familiar_with,
    random_model,
    random_rows,
    random_signal,
    windowed_model,
)
from kilonet.codegen import generate
from kilonet.device.chips import find_chip
from kilonet.device.probes import proof_vectors
from kilonet.device.verify import prove
from kilonet.errors import CheckError
from kilonet.passes.quantize import quantize


def made_up(kind, length=64, channels=2):
    """A float model, and rows or windows like those that it knows."""
    if kind == "rows":
        model = random_model((5, 6, 3))
        return model, random_rows(model, 200)
    if kind == "frames":
        x = random_signal(530, 1, size=9000).round()
        return convolutional_model(x, 150, 8000), x
    x = random_signal(length, channels)
    return windowed_model(x, hop=24) if kind == "features" else convolutional_model(x, 24), x


@pytest.mark.parametrize(
    ("kind", "is_int8", "chip"),
    [
        ("rows", False, "cortex-m4f"),
        ("rows", True, "atmega328p"),
        ("features", False, "rv32imc"),
        ("features", True, "cortex-m0"),
        ("convolutions", False, "cortex-m4f"),
        ("convolutions", True, "cortex-m4f"),
        ("frames", False, "cortex-m4f"),
        ("frames", True, "cortex-m3"),
    ],
)
def test_the_c_gives_the_same_strangeness_and_events(kind, is_int8, chip):
    plain, x = made_up(kind, 32)
    model = familiar_with(plain, x)
    model = quantize(model, x) if is_int8 else model
    vectors = np.concatenate([x[:4].reshape(4, -1), proof_vectors(model)])
    vectors = vectors[[*range(4), *np.linspace(4, len(vectors) - 1, 14).astype(int)]]
    strangeness = model.examine(vectors)[0]
    assert (strangeness < 0).any()
    assert ((strangeness > 100) | (strangeness < 0)).tolist() == (
        model.classify(vectors) < 0
    ).tolist()
    assert (model.classify(x) == plain.classify(x)).mean() > 0.9 and model.margin_check
    source = generate(model, "net", cores=find_chip(chip).kernels)
    assert prove(model, source, vectors, find_chip(chip)).soft_float == (chip == "rv32imc")


def test_the_proof_notices_a_changed_weight_though_every_probe_is_strange():
    plain, x = made_up("features", 32, 1)
    model, last = familiar_with(plain, x), plain.layers[-1]
    moved = replace(last, weights=last.weights * 1.001)
    other = replace(model, graph=model.graph.replacing(last, moved))
    vectors = proof_vectors(model)
    strange = vectors[model.examine(vectors)[0] > 100][:20]
    source = generate(other.known_as(model.digest), "net")
    with pytest.raises(CheckError, match="differs"):
        prove(model, source, strange, find_chip("cortex-m4f"))


@pytest.mark.parametrize("is_int8", [False, True])
@pytest.mark.parametrize("kind", ["features", "convolutions"])
def test_it_takes_at_most_a_tenth_of_the_cycles(kind, is_int8):
    plain, x = made_up(kind, 48)
    models = (quantize(each, x) if is_int8 else each for each in (plain, familiar_with(plain, x)))
    chip, vectors = find_chip("cortex-m4f"), x[:2].reshape(2, -1)
    without, with_it = (
        prove(m, generate(m, "net"), vectors, chip, only_costs=True) for m in models
    )
    assert 0 < with_it.cycle_bound - without.cycle_bound <= 0.1 * with_it.cycle_bound


def swings(step, seed, size=1.0, samples=1500):
    return {"x": size * tone(step, samples, seed), "y": size * tone(step / 2, samples, seed + 1)}


@pytest.mark.parametrize("how", [("--hidden", 8), ("--model", "conv", "--precision", "int8")])
def test_sitting_and_walking_are_neither_of_two_gestures(how):
    logs = write_takes(punch=swings(0.9, 0), flex=swings(0.5, 2, 0.7))
    options = ("--target-from-filename", "--window", 64, "--effort", "quick", "--json", *how)
    assert kilonet("train", logs, *options).report["test"]["accuracy"] == 1
    rng, model = np.random.default_rng(9), api.load("build/logs/logs.kilonet")
    sitting = rng.uniform(-1, 1, (40, 1, 2)) + rng.normal(0, 0.01, (40, 64, 2))
    walking = np.column_stack([tone(0.1, 2560, 5, 0.03), tone(0.2, 2560, 6, 0.03)]) / 2
    for windows in (sitting, walking.reshape(40, 64, 2)):
        assert (model.classify(windows) == -1).all()
        assert np.isnan(model.probabilities(windows)).all()
        assert (model.examine(windows)[0] > 100).all()
    gentler = np.column_stack(list(swings(0.9, 7, 0.8, 2560).values())).reshape(40, 64, 2)
    assert (model.classify(gentler) == model.classes.index("punch")).all()
    gentler[0, 5, 1], gentler[1, 9, 0], gentler[2] = np.nan, 1e6, 2.5 * gentler[2]
    assert model.examine(gentler[:3])[0].tolist() == [-1, -1, 30_000]


@without_proof
def test_one_option_makes_it_stricter_or_turns_it_off():
    logs, refused = write_takes(punch=swings(0.9, 0), flex=swings(0.5, 2)), []
    steps = np.linspace(0.9, 2.5, 60)
    x = np.array([np.column_stack(list(swings(step, 4, 1, 64).values())) for step in steps])
    for level in ("off", "normal", "strict"):
        options = ("--target-from-filename", "--window", 64, "--unknown", level, *QUICK)
        assert kilonet("train", logs, *options).status == 0
        refused.append((api.load("build/logs/logs.kilonet").classify(x) < 0).sum())
    assert 0 == refused[0] < refused[1] < refused[2]


def test_a_model_of_rows_refuses_an_odd_combination_if_asked():
    rng = np.random.default_rng(0)
    load, state = rng.uniform(0, 10, 400), np.arange(400) % 2
    columns = {
        "load": load,
        "current": load + rng.normal(0, 0.1, 400),
        "heat": state + rng.normal(0, 0.1, 400),
    }
    log, odd = (
        write_log("log.csv", **columns, state=state),
        write_log("odd.csv", load=[2, 2], current=[2, 8], heat=[1, 1]),
    )
    assert train(log, *QUICK, "--unknown", "normal")["test"]["accuracy"] == 1
    assert answers("build/log/log.kilonet", odd) == ["1", "unknown"]
    assert (
        kilonet("export", "build/log/log.kilonet", "--precision", "int8", "--data", log).status == 0
    )
    assert answers("build/log/log.int8.kilonet", odd) == ["1", "unknown"]
    assert kilonet("export", "build/log/log.kilonet", "--format", "onnx").refused("unknown")
    assert not train(log, *QUICK)["refuses_unfamiliar"]
    assert "unlike all of training" not in Path("build/log/report.html").read_text()


def test_where_it_does_not_apply_is_named():
    numbers = (
        "train",
        write_log("log.csv", **pump_columns()),
        "--target",
        "flow",
        "--ignore",
        "state",
    )
    assert kilonet(*numbers, "--unknown", "strict").refused("--unknown is for classes")
    assert kilonet("train", PUMP, "--target", "state", "--unknown", "yes").refused("off, loose")
