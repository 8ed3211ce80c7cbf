"""Without --hidden, kilonet chooses the network; budgets are promises."""

import re
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
import pytest
from commands import PUMP, kilonet, pump_columns, train, write_log
from proving import assert_same_bits
from sklearn.datasets import load_digits

import kilonet as api
from benchmarks.made_up import as_int8, random_model
from kilonet.data.pump import pump_log
from kilonet.graph.compose import with_sensors
from kilonet.learn.bins import Bins
from kilonet.learn.initial import he
from kilonet.learn.losses import squared_error
from kilonet.learn.network import Batch, Network
from kilonet.learn.pruning import prune


@pytest.mark.parametrize("seed", range(10))
def test_the_default_pump_run_is_accurate_cheap_and_free_of_warnings(seed):
    report, fresh = train(PUMP, "--seed", seed), pump_log(30_000, seed=1)
    assert report["warnings"] == []
    assert report["device"]["cycles"] <= 280
    model = api.load("build/pump/pump.kilonet")
    assert np.mean(model.classify(fresh.readings) == fresh.states) >= 0.973


def test_a_useless_sensor_is_named_and_still_guarded():
    noise = np.random.default_rng(0).normal(size=1200)
    write_log("log.csv", noise=noise, supply=[24.0] * 1200, **pump_columns())
    result = kilonet("train", "log.csv", "--target", "state", "--effort", "quick")
    assert "does not use noise, supply" in result.out
    assert "#define LOG_INPUTS 4" in Path("build/log/log.h").read_text()
    assert "Score against cost" in Path("build/log/report.html").read_text()
    model = api.load("build/log/log.kilonet")
    rows = [[0, 24, 20, 3.5], [np.nan, 24, 20, 3.5], [0, 1e9, 20, 3.5], [0, 24, np.nan, 3.5]]
    assert model.classify(rows).tolist() == [0, -1, -1, -1]


@pytest.mark.parametrize("guarded", [True, False])
@pytest.mark.parametrize("chip", ["cortex-m4f", "cortex-m0", "uno"])
def test_unused_inputs_in_c(chip, guarded):
    model = random_model((3, 8, 2))
    spare = replace(model.sensors[0], name="spare", used=False, always_guarded=guarded)
    model = with_sensors(model, (spare, *model.sensors[:2], spare, model.sensors[2]))
    for each in (model, as_int8(model)):
        assert_same_bits(each, chip=chip, most=100)


def test_what_the_user_sets_is_kept():
    options = ("--activation", "tanh", "--epochs", 40, "--batch-size", 50, "--l2", 1e-4)
    report = train(PUMP, *options, "--effort", "quick")
    kept = [report["settings"][name] for name in ("activation", "epochs", "batch_size", "l2")]
    assert kept == ["tanh", 40, 50, 1e-4]
    assert report["activation"] == "tanh"


def test_sharp_rules_among_many_inputs_are_learnt_from_a_teacher():
    x = np.random.default_rng(0).lognormal(size=(3000, 12))
    y = np.where(x[:, :3].min(axis=1) < 0.4, 0, np.where(x[:, 3:5].min(axis=1) < 0.7, 1, 2))
    quick, normal = (api.Classifier(effort=e).fit(x[:700], y[:700]) for e in ("quick", "normal"))
    assert normal.score(x[700:], y[700:]) > max(0.95, quick.score(x[700:], y[700:]))


def test_bins_and_pruning_keep_the_function():
    rng = np.random.default_rng(0)
    rows = Batch(rng.normal(size=(200, 3)).round(1), np.zeros((200, 2)), np.ones(200))
    bins, network = Bins.of(rows.x, 8), Network((24, 6, 2), "relu").initialize(he, rng)
    network.weights[0][:8] = 0  # the first input does nothing
    network.biases[0][0] = -100  # a dead neuron
    pruned, kept = prune(bins.prepended_to(network), rows, squared_error)
    assert kept.tolist() == [False, True, True]
    assert pruned.widths[2] < 6
    expected = network.forward(bins.encode(rows).x)[-1]
    assert np.allclose(pruned.forward(rows.x[:, kept])[-1], expected, atol=0.01)


def test_a_dask_cluster_finds_the_same_model():
    from distributed import Client

    log = pump_log(300, seed=0)
    here = api.Classifier().fit(log.readings, log.states).model_
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with Client(n_workers=2, **options) as client, joblib.parallel_config(backend="dask"):
        there = api.Classifier().fit(log.readings, log.states).model_
        ran = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(ran.values()) > 0
    assert there.digest == here.digest


@pytest.mark.parametrize(
    ("option", "field", "limit"),
    [
        ("--max-flash", "flash_bytes", 420),
        ("--max-cycles", "cycles", 100),
        ("--max-ram", "ram_bytes", 16),
    ],
)
def test_a_budget_holds_on_the_compiled_code(option, field, limit):
    assert train(PUMP, "--effort", "quick", option, limit)["device"][field] <= limit


def test_a_budget_may_call_for_int8():
    report = train(PUMP, "--hidden", "32,16", "--epochs", 30, "--max-flash", "2k")
    assert (report["layers"], report["device"]["precision"]) == ([2, 32, 16, 3], "int8")
    assert report["device"]["flash_bytes"] <= 2048


def test_when_nothing_fits_it_says_what_would():
    options = ("train", PUMP, "--target", "state", "--effort", "quick", "--max-flash")
    result = kilonet(*options, 50)
    assert result.refused("smallest usable", status=1)
    assert not Path("build").exists()
    assert kilonet(*options, re.search(r"needs (\d+) B", result.err)[1]).status == 0


def test_export_and_verify_hold_budgets_too(pump_folder):
    for command in ("export", "verify"):
        result = kilonet(command, pump_folder / "pump.kilonet", "--max-cycles", 300)
        assert result.refused("does not fit", status=1)
    options = ("--target", "state", "--chip", "rv32imc", "--max-cycles", 300)
    assert kilonet("train", PUMP, *options).refused("not modelled")


@pytest.mark.parametrize("effort", ["quick", "normal"])
def test_an_input_that_spans_many_decades(effort):
    lux = np.exp(np.random.default_rng(0).uniform(np.log(0.02), np.log(8000), (3000, 1)))
    y = np.digitize(lux[:, 0], [0.3, 30])
    assert (
        api.Classifier(effort=effort).fit(lux[:1500], y[:1500]).score(lux[1500:], y[1500:]) > 0.95
    )


def test_a_noisy_target_does_not_cost_another_its_sensor():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 3))
    y = x @ [[0.3, 0], [0, 10], [0, 0.8]] + rng.normal(0, [1, 0.05], (1500, 2))
    assert np.std(api.Regressor().fit(x, y).predict(x) - y, axis=0)[1] < 0.1


def test_a_budget_may_call_for_fewer_inputs():
    digits = load_digits()
    write_log("log.csv", state=digits.target, **{f"p{i}": c for i, c in enumerate(digits.data.T)})
    report = train("log.csv", "--effort", "quick", "--max-flash", "1k")
    assert report["device"]["flash_bytes"] <= 1024
    assert report["test"]["accuracy"] > 0.6
