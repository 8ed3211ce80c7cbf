"""--history and --ahead: models of rows that look back, or ahead."""

from pathlib import Path

import numpy as np
import pytest
from commands import answers, kilonet, train, write_log
from pages import ON_HOST, page, text
from proving import ARM_GCC, proven
from scipy.signal import lfilter
from shortcuts import without_proof

from kilonet import load
from kilonet.data.examples import Examples
from kilonet.data.split import TEST_SHARE, hold_out
from kilonet.graph.ops.averages import PATIENCE

SMALL = ("--hidden", "8", "--epochs", "25")


def heater(path, rows=3000, seed=0, start=0, **more):
    """Its temperature follows the power slowly, so one row says little."""
    rng = np.random.default_rng(seed)
    power = np.repeat(rng.uniform(0, 10, rows // 10), 10)
    heat = 20 + 4 * lfilter([1 / 32], [1, 1 / 32 - 1], power)
    columns = {
        "time [s]": np.arange(rows),
        "power": power,
        "room": rng.normal(20, 1, rows),
        "heat": heat,
    }
    return write_log(path, **{name: values[start:] for name, values in (columns | more).items()})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heater")
    logs = (heater(folder / "heater.csv"), "--test", heater(folder / "test.csv", seed=1))
    report = train(*logs, "--history", *SMALL, "--out", folder / "out", target="heat")
    return folder, report, load(folder / "out" / "heater.kilonet")


def test_history_helps_and_plain_training_says_so(trained):
    folder, report, _ = trained
    plain = train(folder / "heater.csv", *SMALL, target="heat")
    assert report["test"]["rmse"] < 0.5 * plain["test"]["rmse"]
    assert "power, mean of 32" in report["history"]
    assert report["device"]["stream_bytes"] == 4 * (len(report["history"]) - 2) + 4
    assert any("--history" in note for note in plain["data"]["notes"])


@without_proof
def test_no_advice_where_the_past_does_not_help():
    x = np.cumsum(np.random.default_rng(0).normal(size=(2000, 2)), axis=0)
    y = x[:, 0] * 0.5 - x[:, 1] + np.random.default_rng(1).normal(0, 3, 2000)
    report = train(write_log("log.csv", a=x[:, 0], b=x[:, 1], y=y), *SMALL, target="y")
    assert not any("--history" in note for note in report["data"]["notes"])


def test_a_start_a_bad_sample_and_a_gap(trained):
    model = trained[2]
    x = np.random.default_rng(0).uniform([0, 19], [10, 21], (300, 2)).astype(np.float32)
    names = [each.name for each in model.network_inputs]
    slow = model.network_rows(x)[:100, names.index("power, mean of 128")] + model.sensors[0].offset
    np.testing.assert_allclose(slow, np.cumsum(x[:100, 0]) / np.arange(1, 101), rtol=1e-4)

    def with_bad_rows(count, value):
        y = model.forward(np.insert(x, 200, np.full((count, 2), value), axis=0))
        assert np.isnan(y[200 : 200 + count]).all()
        return y[200 + count :]

    for count, value in ((1, np.nan), (1, 1e6), (PATIENCE, np.inf)):
        np.testing.assert_array_equal(with_bad_rows(count, value), model.forward(x)[200:])
    np.testing.assert_array_equal(with_bad_rows(PATIENCE + 1, np.nan), model.forward(x[200:]))


def test_predict_starts_afresh_at_each_file_and_gap_and_follows_the_clock(trained):
    file = trained[0] / "out" / "heater.kilonet"
    whole, late = (answers(file, heater(f"{n}.csv", 600, 2, n)) for n in (0, 400))
    assert whole[400:410] != late[:10]
    assert kilonet("predict", file, "0.csv", "400.csv").out.split()[1:] == whole + late
    paused = heater(
        "paused.csv", 600, 2, **{"time [s]": np.arange(600) + 900 * (np.arange(600) >= 400)}
    )
    assert answers(file, paused) == whole[:400] + late
    header, *lines = Path("0.csv").read_text().splitlines()
    Path("newest_first.csv").write_text("\n".join([header, *lines[::-1]]) + "\n")
    assert answers(file, "newest_first.csv") == whole[::-1]


def test_export_scores_and_quantises_with_the_history(trained):
    folder, report, _ = trained
    logs = (
        "--data",
        folder / "heater.csv",
        "--test",
        folder / "test.csv",
        "--out",
        "again",
        "--json",
    )
    command = ("export", folder / "out" / "heater.kilonet", *logs)
    assert kilonet(*command).report["test"]["rmse"] == report["test"]["rmse"]
    whole = kilonet(*command, "--precision", "int8", "--chip", "cortex-m0").report
    assert whole["test"]["rmse"] < 1.05 * report["test"]["rmse"]
    assert kilonet("verify", "again/heater.kilonet", "--data", folder / "test.csv").status == 0


@pytest.mark.parametrize(
    ("chip", "cc", "flags"),
    [
        ("cortex-m4f", ARM_GCC, "-O3 -ffast-math -Wall -Wextra -Werror"),
        ("rv32imc", None, None),
        ("atmega328p", None, None),
        ("host", "gcc", "-O2 -fsanitize=address,undefined"),
    ],
)
def test_the_stream_gives_python_s_bits(trained, chip, cc, flags):
    assert proven(trained[2], cc, flags, chip).function == "net_stream_push"


def test_a_classifier_with_a_budget():
    rng = np.random.default_rng(0)
    power = np.repeat(rng.uniform(0, 10, 300), 10)
    state = np.where(lfilter([1 / 32], [1, 1 / 32 - 1], power) > 5, "hot", "cool")
    log = write_log("log.csv", power=power + rng.normal(0, 0.01, 3000), state=state)
    report = train(
        log, "--history", "--effort", "quick", "--max-cycles", 900, "--format", "arduino"
    )
    assert report["test"]["accuracy"] > 0.93
    assert report["device"]["cycle_bound"] <= 900
    assert "log_stream_forward" in Path("build/log/log.h").read_text()


def test_ahead_predicts_a_later_value_of_an_input_beside_no_change():
    log, later = heater("log.csv"), heater("test.csv", seed=1)
    options = ("--test", later, "--ahead", 4, *SMALL)
    report = train(log, *options, target="heat")
    assert (report["inputs"], report["ahead"]) == (["power", "room", "heat"], 4)
    heat = np.genfromtxt(later, delimiter=",", skip_header=1)[:, 3]
    no_change = report["no_change"]
    assert no_change == pytest.approx(np.sqrt(np.mean((heat[4:] - heat[:-4]) ** 2)))
    assert report["test"]["rows"] == 2996
    assert report["test"]["rmse"] < 0.8 * no_change
    assert "heat 4 rows ahead" in Path("build/log/log.h").read_text()
    again = kilonet("export", "build/log/log.kilonet", "--test", later, "--json").report
    assert again["test"]["rmse"] == report["test"]["rmse"]
    assert again["no_change"] == no_change
    blind = train(log, *options, "--ignore", "heat", "--out", "blind", target="heat")
    assert blind["inputs"] == ["power", "room"]
    assert any("predicting no change" in warning for warning in blind["warnings"])


@without_proof
def test_the_verdict_on_a_forecast_is_against_no_change():
    log, later = heater("log.csv"), heater("test.csv", seed=1)
    train(log, "--test", later, "--ahead", 4, "--hidden", "none", *ON_HOST, target="heat")
    verdict = text(page("build/log").select_one("#verdict"))
    assert "The model learnt" in verdict
    assert "predicting no change gets RMSE" in verdict
    assert kilonet("export", "build/log/log.kilonet", "--test", later).status == 0
    assert "The model learnt" in text(page("build/log").select_one("#verdict"))


def test_a_narrow_win_over_no_change_is_not_green():
    def drifting(path, seed):
        noise = np.random.default_rng(seed).normal(size=3000)
        return write_log(path, level=lfilter([1], [1, -0.95], noise))

    options = ("--test", drifting("test.csv", 1), "--ahead", 1, "--hidden", "none", *ON_HOST)
    report = train(drifting("log.csv", 0), *options, target="level")
    assert report["test"]["rmse"] < report["no_change"] < report["test"]["interval"][1]
    assert "beats predicting no change" in text(page("build/log").select_one("#verdict"))


@without_proof
def test_each_target_is_compared_with_its_own_no_change():
    log = heater("log.csv", steps=np.arange(3000) // 500 % 2 / 10)
    options = ("--target", "steps", "--task", "regress", "--ignore", "steps", "--ahead", 8)
    report = train(log, *options, *SMALL, *ON_HOST, target="heat")
    heat, steps = report["test"]["targets"]
    assert heat["rmse"] < heat["no_change"]
    assert steps["no_change"] < steps["rmse"] < report["no_change"]
    assert "no change in 'steps' does as well" in report["warnings"][0]
    assert "predicting no change gets RMSE" in text(page("build/log").select_one(".tiles"))
    later = heater("later.csv", seed=1, steps=np.arange(3000) // 8 % 2 / 10)
    again = kilonet("export", "build/log/log.kilonet", "--test", later, "--json").report
    assert not any("no change" in warning for warning in again["warnings"])


@without_proof
def test_later_logs_are_compared_with_no_change_too():
    train(heater("log.csv"), "--ahead", 4, "--hidden", "none", *ON_HOST, target="heat")
    idle = heater("idle.csv", seed=1, heat=np.linspace(39, 41, 3000))
    shown = kilonet("evaluate", "build/log/log.kilonet", idle)
    assert "predicting no change gets RMSE 0.002668" in shown.out
    assert "no change in 'heat' does as well" in shown.err
    tests = ("--test", "log.csv", "--test", idle)  # it was trained on the first
    again = kilonet("export", "build/log/log.kilonet", *tests, "--json").report
    assert "no change in 'heat' does as well" in again["warnings"][0]
    assert again["data"]["test_files"] == ["idle.csv"]
    judged = kilonet("evaluate", "build/log/log.kilonet", idle, "--json").report
    assert judged["test"]["baseline"] == again["test"]["baseline"]
    small = ("--precision", "int8", "--data", "log.csv", "--out", "small", "--json")
    assert kilonet("export", "build/log/log.kilonet", *small).report["test"] is None
    both = kilonet(
        "evaluate", "build/log/log.kilonet", idle, "--against", "small/log.kilonet", "--json"
    )
    assert sum("no change" in warning for warning in both.report["warnings"]) == 2
    Path("short.csv").write_text("".join(Path(idle).read_text().splitlines(keepends=True)[:4]))
    assert "no 5 unbroken rows" in kilonet("evaluate", "build/log/log.kilonet", "short.csv").err


@without_proof
def test_a_forecast_of_classes_is_compared_with_the_current_class():
    states = np.where(np.arange(3000) // 100 % 2, "on", "off")
    log, later = heater("log.csv", state=states), heater("later.csv", seed=1, state=states)
    report = train(log, "--test", later, "--ahead", 2, "--hidden", "none", *ON_HOST)
    assert report["no_change"] == pytest.approx(1 - 29 * 2 / 2998)
    assert "no change in 'state' does as well" in report["warnings"][0]
    new = heater("new.csv", state=np.where(np.arange(3000) // 2 % 2, "hot", "cold"))
    assert kilonet("evaluate", "build/log/log.kilonet", new, "--json").report["no_change"] == 0


def with_codes(path, seed, run=1):
    heat = np.genfromtxt(heater(path, seed=seed), delimiter=",", skip_header=1)[:, 3]
    return heater(path, seed=seed, heat=np.where((np.arange(3000) - 7) % 300 < run, -999, heat))


@without_proof
@pytest.mark.parametrize("run", [1, 20])
def test_an_error_code_is_left_out_where_the_target_is_an_input_too(run):
    options = ("--test", heater("b.csv", seed=1), "--ahead", 4, "--hidden", "none", *ON_HOST)
    clean = train(heater("clean.csv"), *options, target="heat")
    coded = train(with_codes("a.csv", 0, run), *options, target="heat")
    assert coded["test"]["rmse"] == pytest.approx(clean["test"]["rmse"], rel=0.05)
    assert coded["data"]["codes"] == {"heat": [-999]}
    assert coded["sensors"][-1]["accepted"][0] > -999


@without_proof
def test_an_error_code_in_the_current_value_does_not_flatter_a_forecast():
    options = ("--ahead", 4, "--ignore", "heat", "--hidden", "none", *ON_HOST)
    report = train(
        with_codes("a.csv", 0), "--test", with_codes("b.csv", 1), *options, target="heat"
    )
    assert report["no_change"] < 2
    assert any("no change in 'heat' does as well" in each for each in report["warnings"])


@without_proof
def test_no_test_row_reaches_training():
    """Whatever the held-out rows hold, the network is the same."""
    walk = np.cumsum(np.random.default_rng(0).normal(size=2000))

    def run(values, out):
        log = write_log("walk.csv", level=values)
        report = train(log, "--history", "--ahead", 20, *SMALL, "--out", out, target="level")
        return report["model"], report["test"]["rmse"]

    rows = Examples(walk[:, None], walk[:, None], np.zeros(2000, int), place=np.arange(2000))
    changed = walk.copy()
    held = hold_out(rows, TEST_SHARE, 2)[1].place
    changed[held] += np.sin(held)
    (model, score), (same, other_score) = run(walk, "one"), run(changed, "other")
    assert model == same
    assert score != other_score


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--history", "--window", 16), "Leave out --window"),
        (("--ahead", 0), "--ahead takes"),
        (("--ahead", 5000), "smaller --ahead"),
        (("--history", "--group", "batch"), "unbroken stretches"),
    ],
)
def test_refusals(options, words):
    log = heater("log.csv", 400, batch=np.arange(400) // 5)
    assert kilonet("train", log, "--target", "heat", *SMALL, *options).refused(words)
