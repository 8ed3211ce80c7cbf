"""Trees as candidates of `train`: when they ship, and that each option works with them."""

from pathlib import Path

import numpy as np
import pytest
from commands import PUMP, answers, kilonet, tone, train, write_log, write_takes

from kilonet import Classifier, load
from kilonet.data.pump import pump_log
from kilonet.learn.boosting import boost
from kilonet.learn.losses import log_softmax
from kilonet.learn.network import Batch
from kilonet.results.record import Boosting

QUICK = ("--effort", "quick")
TREES = ("--model", "trees", *QUICK)


def rule_log(path="rule.csv", rows=1500, seed=0):
    """Sharp limits on three of twelve sensors, as a controller would have them."""
    x = np.random.default_rng(seed).uniform(0, 5, (rows, 12)).round(2)
    level = (x[:, 0] % 1.25 < 0.6) * 1 + (x[:, 1] > 3.1) * (x[:, 2] < 4)
    columns = {f"s{at}": column for at, column in enumerate(x.T)}
    return write_log(path, **columns, state=np.array(["low", "middle", "high"])[level])


def steps_log(path="steps.csv", rows=1500):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(-3, 3, (2, rows))
    power = 400 + 7 * np.sin(np.floor(4 * a) ** 2) + 5 * (b > 1) + rng.normal(0, 0.2, rows)
    return write_log(path, a=a, b=b, power=power, heat=np.floor(b) / 1000)


def best_split(x, pulls, bends):
    """Every split of every input, tried one by one."""

    def merit(rows):
        return (pulls[rows].sum(axis=0) ** 2).sum() / (bends[rows].mean(axis=1).sum() + 1)

    sides = (column <= value for column in x.T for value in np.unique(column)[:-1])
    return max((s for s in sides if 5 <= s.sum() <= len(x) - 5), key=lambda s: merit(s) + merit(~s))


@pytest.mark.parametrize("classify", [False, True])
def test_each_stump_is_the_best_newton_step(classify):
    rng = np.random.default_rng(0)
    x, importance = rng.standard_normal((90, 3)).astype(np.float32), rng.uniform(0.5, 1.5, 90)
    targets = x @ rng.standard_normal((3, 3)) + rng.standard_normal((90, 3))
    targets = np.eye(3)[targets.argmax(axis=1)] if classify else targets
    trees, _ = boost(Batch(x, targets, importance), classify, Boosting(6, 2, 1, 0.5, 5))
    outputs = np.tile(trees.starts, (90, 1))
    for got in trees.outputs_after(x, range(1, 7)):
        given = np.exp(log_softmax(outputs)) if classify else outputs
        pulls = (targets - given) * importance[:, None]
        bends = (given * (1 - given) if classify else np.ones((90, 3))) * importance[:, None]
        left = best_split(x, pulls, bends)
        for rows in (left, ~left):
            outputs[rows] += 0.5 * pulls[rows].sum(axis=0) / (bends[rows].sum(axis=0) + 1)
        np.testing.assert_allclose(got, outputs, atol=1e-4)


def test_a_deeper_tree_finds_the_cells_of_a_table():
    rng = np.random.default_rng(0)
    x, table = rng.integers(4, size=(800, 2)), rng.standard_normal((4, 4))
    rows = Batch(x.astype(np.float32), table[tuple(x.T)][:, None], np.ones(800))
    trees, _ = boost(rows, False, Boosting(1, 32, 8, 1.0, 1, 1e-9))
    assert trees.forest.leaf_count == 16
    np.testing.assert_allclose(trees.forward(rows.x)[-1], rows.targets, atol=1e-5)


def test_trees_ship_where_they_are_clearly_better():
    chosen, dense = (train(rule_log(), *QUICK, *more) for more in ([], ["--model", "dense"]))
    assert chosen["trees"] and not dense["trees"]
    assert chosen["test"]["accuracy"] > max(dense["test"]["accuracy"] + 0.02, 0.98)
    assert chosen["device"]["flash_bytes"] <= 16_000 and chosen["device"]["bound_is_strict"]
    assert max(chosen["importance"], key=chosen["importance"].get) == "s0"
    assert sum(trial["chosen"] for trial in chosen["search"]["trials"]) == 1
    assert chosen["classes"] == dense["classes"]


def test_the_pump_stays_a_network_though_trees_were_tried():
    report = train(PUMP, *QUICK)
    assert report["trees"] is None
    assert any("boosted trees of" in trial["method"] for trial in report["search"]["trials"])


def test_a_learning_option_or_an_estimator_means_a_network():
    assert not train(rule_log(), *QUICK, "--activation", "tanh")["trees"]
    x = np.random.default_rng(0).uniform(0, 5, (600, 2))
    assert Classifier().fit(x, x[:, 0] % 0.5 < 0.25).model_.noun == "network"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--target", "state", "--hidden", "8"], "does not go with --hidden"),
        (["--target", "state", "--epochs", "5"], "does not go with --epochs"),
        (["--task", "anomaly", "--ignore", "state"], "An anomaly model is a network"),
    ],
)
def test_trees_refuse_what_only_a_network_does(options, words):
    assert kilonet("train", PUMP, "--model", "trees", *options).refused(words)


@pytest.mark.parametrize("chip", ["cortex-m4f", "cortex-m0"])
def test_two_targets_of_unlike_sizes_are_both_learnt(chip):
    report = train(steps_log(), *TREES, "--chip", chip, target="power,heat")
    power, heat = report["test"]["targets"]
    assert all(each["rmse"] < 0.25 * each["baseline"] for each in (power, heat))
    assert report["device"]["flash_bytes"] <= 16_000 and not report["device"]["soft_float"]
    assert report["device"]["function"].endswith("_int") == (chip == "cortex-m0")


@pytest.mark.parametrize(
    ("flag", "limit", "figure"),
    [("--max-flash", 1500, "flash_bytes"), ("--max-cycles", 300, "cycle_bound")],
)
def test_a_budget_makes_the_trees_fewer(flag, limit, figure):
    free, held = (
        train(steps_log(), *TREES, "--ignore", "heat", *more, target="power")
        for more in ([], [flag, limit])
    )
    assert held["device"][figure] <= limit < free["device"][figure]
    assert held["test"]["rmse"] < 0.8 * held["test"]["baseline"]


def skewed_log(spread):
    z = np.random.default_rng(0).standard_normal((1500, 3))
    return write_log(
        "skew.csv",
        **dict(zip("abc", np.exp(spread * z.T), strict=True)),
        y=np.sin(2 * z).sum(axis=1),
    )


@pytest.mark.parametrize(
    ("spread", "options"), [(2.5, ["--model", "trees"]), (2.5, []), (6, ["--model", "trees"])]
)
def test_skewed_readings_lose_nothing_on_a_chip_without_an_fpu(spread, options):
    floats, report = (
        train(skewed_log(spread), *QUICK, *more, target="y")
        for more in (TREES, [*options, "--chip", "cortex-m0"])
    )
    assert report["test"]["rmse"] < 1.05 * floats["test"]["rmse"]
    assert report["device"]["flash_bytes"] <= 16_000 and not report["device"]["soft_float"]


def test_a_budget_that_no_tree_meets_is_refused():
    result = kilonet("train", PUMP, "--target", "state", *TREES, "--max-flash", 60)
    assert result.refused("-tree", "does not fit", status=1)


def test_recall_and_unknown_work_on_trees():
    Path("pump.csv").write_text(pump_log(4000, 0).csv())
    report = train("pump.csv", *TREES, "--recall", "wear=0.99", "--unknown", "normal")
    assert report["trees"] and report["recall_targets"][0]["shift"] > 0
    assert report["test"]["recall"]["wear"] > 0.97 and report["refuses_unfamiliar"]


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_trees_read_the_features_of_windows(precision):
    takes = {
        f"{name}_{n}": tone(step, 900, n)
        for n in (1, 2, 3)
        for name, step in (("slow", 0.2), ("fast", 0.9))
    }
    options = ("--target-from-filename", "--window", 32, "--precision", precision, "--json")
    report = kilonet("train", write_takes(**takes), *TREES, *options).report
    assert report["trees"] and report["test"]["accuracy"] > 0.97 and report["events"]
    assert report["device"]["bound_is_strict"]


def test_trees_read_the_averages_of_a_history():
    flow = np.repeat(np.random.default_rng(0).uniform(0, 1, 150), 10)
    level = np.convolve(flow, 0.97 ** np.arange(200))[: len(flow)]
    report = train(
        write_log("tank.csv", flow=flow, level=level), *TREES, "--history", target="level"
    )
    assert report["trees"] and report["test"]["rmse"] < 0.6 * report["test"]["baseline"]


def test_a_log_too_short_to_validate_on_still_gets_trees():
    log = write_log(
        "few.csv", a=np.arange(12.0) ** 1.5 * np.resize([1, -1], 12), state=["on", "off"] * 6
    )
    train(log, *TREES, "--out", "few")
    assert answers("few/few.kilonet", log)[2:] == ["on", "off"] * 5


def test_trees_that_replace_a_network_keep_its_interface():
    options = ("--precision", "int8", "--out", "pump")
    train(PUMP, "--hidden", 8, *options)
    before = load("pump/pump.kilonet")
    lines = PUMP.read_text().splitlines()
    Path("pump.csv").write_text("\n".join(line for line in lines if "severe" not in line))
    report, after = train("pump.csv", *TREES, *options), load("pump/pump.kilonet")
    assert len(report["changes"]) == 1 and "no longer has" in report["changes"][0]
    assert (after.input_scales, after.output_scales) == (before.input_scales, before.output_scales)
    assert "severe" not in answers("pump/pump.kilonet", PUMP)
    assert "trees" in Path("pump/report.html").read_text()
