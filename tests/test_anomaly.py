"""Faults from healthy logs alone."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import PUMP, kilonet, train, write_log
from proving import assert_same_bits
from shortcuts import without_proof
from sklearn.metrics import roc_auc_score
from tools import need

import kilonet as api
from benchmarks.made_up import as_int8, random_model, random_signal, windowed_model
from kilonet.data.pump import STATES, pump_log
from kilonet.graph.heads import Anomaly

ON_THE_PUMP = ("--task", "anomaly", "--normal", "normal")
QUICK = ("--task", "anomaly", "--effort", "quick", "--json")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("watch")
    train(PUMP, *ON_THE_PUMP, "--out", folder)
    return folder


def as_detector(model):
    return replace(model, head=Anomaly())


def linked_sensors(rows, seed):
    """Six sensors that follow two hidden causes."""
    rng = np.random.default_rng(seed)
    mixing = np.random.default_rng(0).normal(size=(2, 6))
    return rng.normal(size=(rows, 2)) @ mixing + rng.normal(0, 0.05, (rows, 6))


@without_proof
@pytest.mark.parametrize("precision", ["float32", "int8"])
@pytest.mark.parametrize("seed", range(3))
def test_the_pump_figures_on_fresh_rows(seed, precision):
    assert train(PUMP, *ON_THE_PUMP, "--seed", seed, "--precision", precision)["warnings"] == []
    fresh = pump_log(30_000, seed=1)
    flagged = api.load("build/pump/pump.kilonet").classify(fresh.readings)
    rate = {state: flagged[fresh.states == index].mean() for index, state in enumerate(STATES)}
    assert rate["normal"] <= 0.02
    assert rate["wear"] >= 0.88
    assert rate["severe"] >= 0.99


def test_far_readings_are_anomalies_and_only_nan_and_infinity_unknown(folder):
    model = api.load(folder / "pump.kilonet")
    rows = [(20, 3.5), (3e38, 3.5), (20, -3e38), (20, 40), (np.nan, 3e38), (20, np.inf)]
    assert model.classify(rows).tolist() == [0, 1, 1, 1, -1, -1]
    assert model.explain(rows)[1:].tolist() == [0, 1, 1, -1, -1]
    assert np.isfinite(model.forward(rows)[:, 0]).tolist() == [True] * 4 + [False] * 2


def test_everything_between_the_data_and_the_guard_is_an_anomaly(folder):
    model = api.load(folder / "pump.kilonet")
    low, high = np.array([(s.low - s.span / 4, s.high + s.span / 4) for s in model.sensors]).T
    rows = np.random.default_rng(0).uniform(
        *np.array([s.accepted for s in model.sensors]).T, (9999, 2)
    )
    assert model.classify(rows[((rows < low) | (rows > high)).any(axis=1)]).all()


@without_proof
def test_a_healthy_log_alone_and_which_sensor_is_wrong():
    write_log("log.csv", **{f"s{i}": column for i, column in enumerate(linked_sensors(3000, 1).T)})
    report = kilonet("train", "log.csv", *QUICK, "--false-alarms", 0.05).report
    assert (report["task"], report["test"]["auc"], report["warnings"]) == ("anomaly", None, [])
    model, fresh = api.load("build/log/log.kilonet"), linked_sensors(6000, 2)
    assert model.classify(fresh).mean() == pytest.approx(0.05, abs=0.025)
    wrong = np.arange(6000) % 6
    fresh[np.arange(6000), wrong] += 0.8
    assert model.classify(fresh).mean() > 0.98
    assert np.mean(model.explain(fresh) == wrong) > 0.9


def test_the_reports_auc_predict_and_int8_export(folder):
    fresh, model = pump_log(900, seed=3), folder / "pump.kilonet"
    Path("new.csv").write_text(fresh.csv())
    lines = [line.split(",") for line in kilonet("predict", model, "new.csv").out.split()]
    assert lines[0] == ["prediction", "score", "input"]
    expected = roc_auc_score(fresh.states > 0, [float(line[1]) for line in lines[1:]])
    options = ("export", model, "--test", "new.csv", "--json")
    assert kilonet(*options).report["test"]["auc"] == pytest.approx(expected)
    assert "Faults caught" in Path("build/pump/report.html").read_text()
    as_integers = kilonet(*options, "--precision", "int8", "--data", PUMP).report
    assert as_integers["test"]["auc"] == pytest.approx(expected, abs=0.002)


def test_windows():
    def tone(step, seed):
        noise = np.random.default_rng(seed).normal(0, 0.1, (3000, 2))
        return noise + np.column_stack(
            [np.sin(0.3 * np.arange(3000)), np.sin(step * np.arange(3000))]
        )

    write_log("log.csv", **dict(zip("ab", tone(1, 0).T, strict=True)))
    assert kilonet("train", "log.csv", *QUICK, "--window", 30).report["window"]["length"] == 30
    model = api.load("build/log/log.kilonet")
    healthy, faulty = (tone(step, 1).reshape(-1, 30, 2) for step in (1, 2))
    assert model.classify(healthy).mean() < 0.1
    assert model.classify(faulty).all()
    assert np.mean(model.explain(faulty) == 1) > 0.9


@without_proof
def test_changed_conditions_and_a_short_log_are_diagnosed():
    for name, rows in (("log", linked_sensors(60, 1)), ("later", linked_sensors(300, 2) + 1)):
        write_log(f"{name}.csv", **{f"s{i}": column for i, column in enumerate(rows.T)})
    warnings = kilonet("train", "log.csv", *QUICK, "--test", "later.csv").report["warnings"]
    assert "Log at least 100" in warnings[0]
    assert "conditions differ" in warnings[1]


def test_a_budget_shrinks_the_network():
    report = train(PUMP, *ON_THE_PUMP, "--effort", "quick", "--max-cycles", 400)
    assert report["device"]["cycles"] <= 400
    assert report["test"]["auc"] > 0.95


@pytest.mark.parametrize(
    "chip",
    [
        "cortex-m0",
        "cortex-m3",
        "cortex-m4f",
        "cortex-m7",
        "cortex-m33",
        "rv32imc",
        "atmega328p",
        "host",
    ],
)
def test_the_same_bits_on_every_chip(chip):
    if chip == "atmega328p":
        need("avr-gcc"), need("simavr")
    rows = as_detector(random_model((3, 9, 3)))
    windows = as_detector(windowed_model(random_signal(8, 1), (4, 2)))
    flags = "-O2 -ffast-math -Wall -Wextra -Wconversion -Wshadow -Werror"
    for model in (rows, as_int8(rows), windows):
        assert_same_bits(model, None, flags, chip, most=60)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--task anomaly --target state", "--normal"),
        ("--target state --normal normal", "--task anomaly"),
        ("--task anomaly --target state --normal fine", "severe"),
        ("--task anomaly --false-alarms 5", "0.01"),
    ],
)
def test_bad_options(options, words):
    assert kilonet("train", PUMP, *options.split()).refused(words)


@without_proof
def test_a_warm_up_does_not_blind_the_model():
    x = np.random.default_rng(0).normal([2, 24, 50], [0.1, 0.1, 0.5], (3000, 3))
    x[:, 2] -= 15 * np.exp(-np.arange(3000) / 60)
    write_log("log.csv", **dict(zip(("current", "volts", "heat"), x.T, strict=True)))
    assert kilonet("train", "log.csv", *QUICK).report["warnings"] == []
    assert api.load("build/log/log.kilonet").classify(x[1000:] + np.array([1, 0, 0])).mean() > 0.95


@without_proof
def test_a_model_that_cannot_see_is_diagnosed():
    write_log("log.csv", **{f"s{i}": column for i, column in enumerate(linked_sensors(900, 1).T)})
    report = kilonet("train", "log.csv", *QUICK, "--hidden", 1).report
    assert "blind" in [each["check"] for each in report["diagnosis"] if each["message"]]


def test_flags_and_constants_as_int8():
    rng = np.random.default_rng(0)
    fan = np.arange(2000) // 50 % 2
    columns = {
        "amps": rng.normal(2 + fan, 0.1),
        "fan": fan,
        "error": 0 * fan,
        "volts": 0 * fan + 3.3,
    }
    result = kilonet("train", write_log("log.csv", **columns), *QUICK, "--chip", "cortex-m0")
    assert result.report["device"]["precision"] == "int8"
    model = api.load("build/log/log.kilonet")
    rows = [(2, 0, 0, 3.3), (2, 0, 1, 3.3), (2, 0, 0, 3.1), (2, 1, 0, 3.3)]
    assert model.classify(rows).tolist() == [0, 1, 1, 1]
    assert model.explain(rows)[1:3].tolist() == [2, 3]


@without_proof
def test_an_unlabelled_healthy_log_with_a_labelled_test():
    log = pump_log(1500, seed=5)
    flow, pressure = log.readings[log.states == 0].T
    write_log("healthy.csv", flow=flow, pressure=pressure)
    report = train("healthy.csv", *ON_THE_PUMP, "--effort", "quick", "--test", PUMP)
    assert set(report["test"]["recall"]) == {"wear", "severe"}
    assert report["test"]["auc"] > 0.98
