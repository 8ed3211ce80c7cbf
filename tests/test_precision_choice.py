"""The precision that `train` takes when none is asked for."""

import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from commands import PUMP, QUICK, kilonet, tone, train, write_takes
from shortcuts import without_proof
from tools import need

import kilonet as api
from benchmarks.made_up import (
    as_int8,
    convolutional_model,
    random_model,
    random_rows,
    random_signal,
)
from kilonet.errors import CheckError
from kilonet.graph.extractor import split
from kilonet.options import Budget
from kilonet.passes.quantize import quantize
from kilonet.results.record import Quantization
from kilonet.search.budget import Goal
from kilonet.search.learner import build
from kilonet.search.precision_choice import Precisions, plainly_cheaper

TINY, LARGE, WIDE = (2, 16, 3), (20, 64, 24, 3), (300, 10, 3)
M4F = Goal()
CONVOLUTIONS = ("--target-from-filename", "--window", 32, "--hop", 8, "--model", "conv")
CONVOLUTIONS += ("--effort", "quick", "--name", "m")

# All that the manual shows for a float32 classifier of windows.
CALLER = """
#include <stdio.h>
#include "m.h"
int main(void) {
    static m_stream stream;
    static float x[M_WINDOW * M_INPUTS];
    float y[M_OUTPUTS], again[M_OUTPUTS], p[M_CLASSES], latest[M_CLASSES];
    int answer = M_WAIT, confidence;
    m_stream_init(&stream);
    m_stream_set_debounce(&stream, 1, M_DEBOUNCE_SURE, M_DEBOUNCE_RELEASE, M_DEBOUNCE_REST);
    if (m_self_test() != 0 || m_stream_outputs(&stream, y) != M_UNKNOWN || y[0] == y[0]) return 1;
    for (int at = 0; at < M_WINDOW; at++) {
        if (scanf("%f", &x[at * M_INPUTS + M_INPUT_X]) != 1) return 2;
        answer = m_stream_push(&stream, &x[at * M_INPUTS]);
    }
    if (answer != m_classify(x) || answer != M_CLASS_FAST) return 3;
    if (m_stream_event(&stream, &confidence) != answer) return 4;
    if (m_stream_state(&stream) != answer) return 4;
    if (m_examine(x, y) != m_stream_strangeness(&stream) || m_examine(x, y) > M_FAMILIAR) return 5;
    if (m_forward(x, y) || m_stream_outputs(&stream, again) || y[1] != again[1]) return 6;
    if (m_probabilities(x, p) || m_stream_probabilities(&stream, latest)) return 7;
    printf("%s %.9g %.9g\\n", m_label(answer), again[0], latest[0]);
}
"""


def chosen(widths, goal=M4F, loss=0.0, rows=1000, task="classify", calibration=None):
    """`loss` is what quantising reports, or None if it refuses."""
    model = random_model(widths, task=task)

    def made(plain):
        if loss is None:
            raise CheckError("damaged")
        whole = quantize(plain, calibration(x)) if calibration else as_int8(plain)
        return whole, Quantization("", loss, 0.005 if plain.classes else 0.02, rows, [])

    built = build(model, goal, x := random_rows(model), made)
    assert built.model.precision == built.variant.precision
    return built.variant.precision, built.reason


@pytest.fixture
def no_build(monkeypatch):
    monkeypatch.delattr(Goal, "measure")


def test_a_tiny_network_is_neither_quantised_nor_built_twice(no_build):
    model = random_model(TINY)
    built = build(model, M4F, random_rows(model), quantize=None)
    assert (built.model, built.reason) == (model, "saves-little")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ("int8", "cheaper")),
        ({"loss": 0.002}, ("int8", "cheaper")),  # two rows
        ({"loss": 0.002, "rows": 10_000}, ("float32", "loses")),
        ({"loss": 0.005, "task": "regress"}, ("float32", "loses")),
        ({"loss": 0.003, "task": "regress"}, ("int8", "cheaper")),
        ({"loss": None}, ("float32", "loses")),
        ({"loss": 0.004, "goal": Goal(chip="cortex-m0")}, ("int8", "no-fpu")),
        ({"loss": 0.004, "goal": Goal(precision="int8")}, ("int8", None)),
        ({"loss": 0.004, "goal": Goal(kept_precision="int8")}, ("int8", "kept")),
        ({"loss": None, "goal": Goal(kept_precision="int8")}, ("float32", "loses")),
        ({"goal": Goal(kept_precision="float32")}, ("float32", "kept")),
        ({"goal": Goal(precision="float32", kept_precision="int8")}, ("float32", None)),
    ],
)
def test_a_large_network_is_int8_only_if_that_loses_next_to_nothing(options, expected, no_build):
    assert chosen(LARGE, **options) == expected


def test_a_budget_still_takes_what_precision_int8_would():
    goal = Goal(budget=Budget(flash_bytes=8000), optimize="speed")
    assert chosen(LARGE, goal, loss=0.004) == ("int8", "budget")


def test_a_budget_that_only_the_int_functions_meet_is_said_to_be_the_reason():
    model = random_model(LARGE)
    cycles = M4F.measure(as_int8(model), "speed", random_rows(model)).cycle_bound
    goal = Goal(budget=Budget(cycles=cycles), optimize="speed")
    assert chosen(LARGE, goal) == ("int8", "budget")


@without_proof
def test_an_anomaly_model_keeps_its_floats():
    options = ("--task", "anomaly", "--ignore", "state", "--hidden", "64,48", "--epochs", "2")
    report = kilonet("train", PUMP, *options, "--json").report
    assert (report["quantization"], report["precision_reason"]) == (None, "anomalies")


def test_the_static_cost_is_right_about_the_least_network_that_it_passes():
    model = random_model(LARGE)
    assert plainly_cheaper(model) and plainly_cheaper(random_model((20, 60, 24, 3))) is False
    x = random_rows(model, 8)
    floats, whole = (M4F.measure(each, "speed", x, True) for each in (model, as_int8(model)))
    assert whole.function == "model_classify"
    assert whole.cycles < 0.75 * floats.cycles and whole.flash_bytes < 0.6 * floats.flash_bytes


@pytest.mark.parametrize(("time", "reason"), [(1.0, "cheaper"), (1.2, "saves-little")])
def test_a_build_decides_where_the_inputs_may_cost_what_the_weights_save(time, reason, monkeypatch):
    def measure(goal, model, optimize, rows, takes_floats):
        assert takes_floats
        flash, cycles = (8000, time) if model.precision == "int8" else (16_000, 1)
        return SimpleNamespace(flash_bytes=flash, cycles=1000 * cycles, cycles_per_second=None)

    monkeypatch.setattr(Goal, "measure", measure)
    assert chosen(WIDE)[1] == reason


def test_what_int8_loses_only_on_other_levels_counts(no_build):
    """Its ranges then end where the training rows do."""
    narrow = {
        "task": "regress",
        "calibration": lambda x: x.mean(axis=0) + 0.01 * (x - x.mean(axis=0)),
    }
    assert chosen(LARGE, **narrow) == ("float32", "loses")


def test_the_integer_features_of_convolutions_are_judged_too(no_build):
    signal = random_signal(32, 1, 300)
    model = convolutional_model(signal, 8)
    extractor, network = split(model)
    features = extractor.features(signal)

    def choice(windows, answers):
        goal = Goal(extractor=extractor, windows=(windows, answers))
        made = quantize(network, features), Quantization("", 0, 0.005, len(features), [])
        return Precisions(network, goal, features, lambda _: made).choices()[0].reason

    whole = quantize(model, signal)
    many = random_signal(32, 1, 20_000, seed=1)
    many = many[model.accepts(many)]
    flips = model.classify(many) != whole.classify(many)
    for count, reason in ((2, "cheaper"), (3, "loses")):
        windows = np.concatenate([many[~flips][:300], many[flips][:count]])
        assert len(windows) == 300 + count
        assert choice(windows, model.classify(windows)) == reason


def test_a_retrain_keeps_the_int_functions_and_their_scales():
    first = train(PUMP, *QUICK, "--precision", "int8", "--save-config", "pump.toml")
    again = train(PUMP, *QUICK, "--seed", "1")
    Path("pump.toml").write_text(re.sub("(?m)^precision.*\n", "", Path("pump.toml").read_text()))
    pinned = kilonet("train", "--config", "pump.toml", "--out", "clone", "--json").report
    for report in (again, pinned):
        assert (report["device"]["precision"], report["precision_reason"]) == ("int8", "kept")
        assert report["sensors"] == first["sensors"] and not report["changes"]


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    """The folder of a convolutional model, and what `train` printed."""
    root = tmp_path_factory.mktemp("tones")
    write_takes(root / "logs", slow=tone(0.3, 1500), fast=tone(1.1, 1500))
    result = kilonet("train", root / "logs", *CONVOLUTIONS, "--out", root / "m")
    assert result.status == 0, result.err
    return root / "m", result.out


def test_convolutions_are_int8_and_the_summary_says_why(tones):
    folder, summary = tones
    assert api.load(folder / "m.kilonet").has_int_functions
    assert "m_stream_push(&stream, sample)" in summary
    for text in (summary, (folder / "report.html").read_text()):
        assert "int8, which is as good as float32 here, and clearly cheaper" in text


def test_the_float_functions_of_a_stream_are_held_to_a_budget_too(tones):
    model, windows = api.load(tones[0] / "m.kilonet"), random_signal(32, 1, 2)
    floats, whole = (M4F.measure(model, "speed", windows, each) for each in (True, False))
    assert (floats.function, whole.function) == ("model_stream_push", "model_stream_push_int")
    assert whole.cycles < floats.cycles < whole.cycles + 200


def test_a_caller_of_the_float_functions_gets_pythons_answers(tones):
    folder, x = tones[0], tone(1.1, 32, seed=5).astype(np.float32)
    Path("main.c").write_text(CALLER)
    build_it = [need("gcc"), "-Wall", "-Werror", f"-I{folder}", "main.c", folder / "m.c"]
    subprocess.check_call([*build_it, "-o", "caller"])
    text = " ".join(f"{each:.9g}" for each in x)
    label, logit, share = subprocess.check_output(["./caller"], input=text, text=True).split()
    model, x = api.load(folder / "m.kilonet"), x.reshape(1, -1, 1)
    assert (label, np.float32(logit)) == ("fast", model.forward(x)[0, 0])
    assert np.float32(share) == model.probabilities(x)[0, 0]


def test_export_gives_float32_with_no_data_and_the_header_had_all_of_that(tones):
    shutil.copytree(tones[0], "m")
    floats = kilonet("export", "m/m.kilonet", "--precision", "float32", "--out", "f", "--json")
    assert floats.report["device"]["precision"] == "float32"
    assert floats.report["precision_reason"] is None

    def declared(folder):
        code = re.sub(r"(?s)/\*.*?\*/", "", Path(folder, "m.h").read_text())
        return {*re.findall(r"\b(?:m|M)_\w+(?:\(.*\))?", code)}

    assert declared("f") < declared("m")
