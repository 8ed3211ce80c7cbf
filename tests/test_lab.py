"""The lab's findings that hold on every seed, and the command around them.

Which optimiser or regulariser scores best, and whether unshuffled SGD loses to full-batch descent,
changes with the seed. The lab reports those, and nothing here asserts them.
"""

import json
import re
from math import log
from pathlib import Path

import numpy as np
import pytest
from commands import PUMP, kilonet, pump_columns, snapshot, train, write_log
from tools import need

from kilonet.lab import EXPERIMENTS, REFERENCE_NOTE
from kilonet.lab.run_plots import median_seed


def lab(name, *options, seeds=3):
    """{table: {row: its value for each seed}}"""
    tables = kilonet("lab", name, "--seeds", seeds, "--json", *options).report[name]["tables"]
    assert "<img" in Path(f"build/lab/{name}.html").read_text("utf-8")
    return {
        key: {label: np.array(row["values"], float) for label, row in table["rows"].items()}
        for key, table in tables.items()
    }


def column(table):
    return np.concatenate(list(table.values()))


def page(name):
    return Path(f"build/lab/{name}.html").read_text("utf-8")


def links(name):
    return set(re.findall(r'href="([\w-]+)\.html"', page(name)))


def advised(name):
    """Each option that the experiment's advice names, with its value if it has one."""
    advice = " ".join(EXPERIMENTS[name].advice)
    assert "--" not in re.sub("`.*?`", "", advice)
    return [span.split() for span in re.findall("`(.*?)`", advice)]


def test_first_net_copies_the_first_input():
    found = lab("first-net", seeds=2)
    assert column(found["answers"]).all()
    assert (found["outputs"]["(1, 1)"] > 0.5).all()
    assert (found["outputs"]["(0, 1)"] < 0.1).all()


def test_only_a_bend_with_a_slope_beats_a_line():
    found = lab("activations")
    score = found["score"]
    line = np.maximum(score["no hidden layer"], score["identity"])
    assert all((score[name] > line).all() for name in ("relu", "tanh", "sigmoid"))
    assert (score["step"] < score["relu"] - 20).all()
    assert column(found["slope"]) == pytest.approx([0.0177, 0.0013, 1], abs=5e-5)


def test_a_hidden_layer_cuts_the_error_of_a_number():
    found = lab("losses")
    for table in (found["score"], found["worst"]):
        assert (table["16 hidden"] < 0.75 * table["no hidden layer"]).all()
    assert column(found["softmax"]) == pytest.approx([0.659, 0.242, 0.099, 0.417, 2.317], abs=5e-4)


def test_the_gradient_check_tells_right_from_wrong():
    classes, numbers, wrong = lab("gradient-check", seeds=10)["difference"].values()
    assert max(*classes, *numbers) < 1e-6
    assert wrong.min() > 0.1


def test_small_steps_creep_and_large_ones_overshoot():
    found = lab("learning-rate")
    assert found["loss"]["rate 0.01"].min() > 0.5
    assert found["loss"]["rate 1"].max() < 0.2
    assert found["rise"]["rate 0.1"].max() < 1e-6
    assert found["rise"]["rate 3"].min() > 0.1
    assert np.median(found["score"]["rate 10"]) < 200
    assert not found["collapsed"]["rate 1"].any()
    score, dead = found["adam-score"], found["adam-dead"]
    for good in ("Adam, default", "Adam, rate 0.001", "Adam, rate 0.01"):
        assert dead[good].max() <= 2 < dead["Adam, rate 0.1"].min()
        assert (score[good] > score["Adam, rate 0.0001"]).all()
        assert np.median(score[good]) > np.median(score["Adam, rate 1"])
    assert dead["Adam, rate 1"].min() > 8


def test_the_advised_rates_work_in_train_and_a_rate_of_one_does_not(pump_folder):
    rates = [option for option in advised("learning-rate") if len(option) == 2]
    assert rates
    default = json.loads((pump_folder / "report.json").read_text("utf-8"))
    given = [train(PUMP, "--hidden", 16, *rate) for rate in rates]
    assert default["settings"]["optimizer"] == "adam"
    assert default["settings"]["anneal"]
    assert f"starts at {default['settings']['learning_rate']}," in " ".join(
        EXPERIMENTS["learning-rate"].advice
    )
    assert not any(report["settings"]["anneal"] for report in given)
    for report in (default, *given):
        assert report["test"]["accuracy"] > 0.95
        assert not report["warnings"]
    too_high = train(PUMP, "--hidden", 16, "--learning-rate", 1)
    assert "are dead" in " ".join(too_high["warnings"])


def train_accepts(*option):
    """Whether train gets past its options, to find that the log is missing."""
    return "absent.csv" in kilonet("train", "absent.csv", "--target", "state", *option).err


def test_train_takes_every_option_that_the_advice_names():
    known = set(re.findall(r"--[\w-]+", kilonet("train", "--help").out))
    for name in EXPERIMENTS:
        assert advised(name), name
        for option in advised(name):
            assert option[0] in known
            assert len(option) == 1 or train_accepts(*option), option


@pytest.mark.parametrize(
    "option", ["--activation", "--chip", "--hidden", "--max-flash", "--model", "--optimize"]
)
def test_advice_with_a_wrong_value_would_fail(option):
    assert not train_accepts(option, "wrong")


def test_batches_get_further_than_full_batch_descent():
    loss = lab("optimizers")["loss"]
    assert all((loss[name] < loss["full-batch"]).all() for name in ("sgd", "momentum", "adam"))
    assert np.median(loss["adam"]) < np.median(loss["sgd"])


def test_neurons_that_start_alike_stay_alike():
    found = lab("initialization")
    assert found["loss"]["zeros"] == pytest.approx(log(3), abs=0.005)
    assert (found["score"]["zeros"] == 100).all()
    assert (found["distinct"]["all 0.5"] == 1).all()
    assert (found["distinct"]["He"] == 16).all()
    assert (found["score"]["all 0.5"] < found["score"]["He"]).all()
    assert (found["loss"]["spread 10"] > found["loss"]["He"]).all()
    seeds = ", ".join(str(np.argsort(row, kind="stable")[1]) for row in found["loss"].values())
    assert f"median of 3 runs by final training loss (seeds {seeds})" in page("initialization")


@pytest.mark.parametrize(
    ("values", "seed"), [([9, 1, 5], 2), ([4, 3, 1, 2], 3), ([np.nan, 7, 9, 8], 3), ([np.nan], 0)]
)
def test_the_median_seed_is_the_middle_of_those_that_did_not_diverge(values, seed):
    assert median_seed(values) == seed


def test_gradients_vanish_through_sigmoids_but_not_relus():
    found = lab("depth")
    assert (found["score"]["sigmoid"] == 100).all()
    assert found["score"]["relu"].min() > 240
    assert found["first"]["sigmoid"].max() < 1e-6
    assert found["first"]["relu"].min() > 1e-3


def test_early_stopping_curbs_overfitting():
    found = lab("overfitting", seeds=2)
    assert (found["test-loss"]["plain"] > 3 * found["loss"]["plain"]).all()
    assert found["test-loss"]["early stopping"].mean() < found["test-loss"]["plain"].mean()


def test_raw_readings_defeat_sgd_at_any_rate():
    found = lab("pitfalls")
    raw = {label: row for label, row in found["score"].items() if label.startswith("raw")}
    assert column(raw).max() < 220
    assert found["score"]["normalised, shuffled"].min() > 280
    softmax = pytest.approx([np.nan, 0.7311, 0.2689, 0], abs=5e-5, nan_ok=True)
    assert column(found["softmax"]) == softmax


def test_the_kernel_beats_plain_loops_with_the_same_answers():
    need("arm-none-eabi-gcc")
    found = lab("device", seeds=1)
    for compiler in ("zig", "gcc"):
        cycles = found["cycles"]
        assert cycles[f"kilonet, {compiler} -O2"] < 0.7 * cycles[f"plain loops, {compiler} -O2"]
    assert found["instructions"]["plain loops, gcc -O2"] == pytest.approx(677, rel=0.2)
    assert found["flash"]["the loops' weights alone"] == 412
    assert found["agreement"]["rows with a wrong bit, kilonet"] == 0
    assert found["agreement"]["classes unlike float64's"] == 0
    assert 0 < found["agreement"]["logits, from float64"] < 1e-4


def test_descent_in_integers_on_the_chip_learns_a_new_user_as_floats_do():
    found = lab("adapting")
    score, chip, descent = found["score"], found["chip"], found["descent"]
    assert np.median(score["0 of each"]) < 90 < np.median(score["5 of each"])
    assert (score["5 of each"] >= score["0 of each"]).all()
    assert chip["bytes of state compared"] > 0 == chip["bytes unlike Python's"]
    assert chip["answers compared"] > 0 == chip["answers unlike Python's"]
    assert descent["last loss, integers"] == pytest.approx(descent["last loss, float64"], rel=0.25)
    assert descent["correct, integers"] == pytest.approx(descent["correct, float64"], abs=5)


def test_only_filters_see_the_order_of_a_signal():
    found = lab("convolution", seeds=1)
    assert found["score"]["convolutions"] > 190
    assert found["score"]["features"] < 125
    assert found["backwards"]["features"] < 10
    assert found["backwards"]["convolutions"] > 180
    assert found["gradient"]["convolutions"] < 1e-5


def test_a_classifier_merges_the_gestures_that_a_detector_tells_apart():
    found = lab("events", seeds=1)
    caught, repeats = found["caught"], found["repeats"]
    assert found["takes"]["classifier"] > 57
    assert min(caught["classifier, long pauses"], caught["detector, long pauses"]) > 95
    assert caught["classifier, short pauses"] < 75 < 95 < caught["detector, short pauses"]
    assert repeats["classifier, after the same gesture"] < 50
    assert repeats["classifier, after the other gesture"] > 90
    assert found["false"]["detector, short pauses"] < 3


def test_the_list_names_every_experiment_and_writes_nothing(tmp_path):
    listed = [line.split()[0] for line in kilonet("lab").out.splitlines() if line]
    assert listed[:-1] == list(EXPERIMENTS)
    assert not list(tmp_path.iterdir())


def test_the_table_stands_beside_the_reference_and_the_files_repeat():
    shown = kilonet("lab", "optimizers", "--seeds", 1).out
    assert next(line for line in shown.splitlines() if "momentum" in line).endswith("0.0694")
    first = snapshot(Path("build/lab"))
    printed = kilonet("lab", "optimizers", "--seeds", 1, "--json").report
    assert snapshot(Path("build/lab")) == first
    assert json.loads(first["optimizers.json"]) == printed["optimizers"]


def test_the_page_and_the_terminal_explain_the_reference_and_end_with_advice():
    shown = " ".join(kilonet("lab", "gradient-check", "--seeds", 1).out.split())
    written = " ".join(re.sub("<.*?>", "", page("gradient-check")).split())
    last = EXPERIMENTS["gradient-check"].advice[-1].replace("`", "")
    assert shown.endswith(last)
    assert written.index(REFERENCE_NOTE) < written.index(last)
    assert REFERENCE_NOTE in shown


def test_pages_link_only_to_pages_that_exist():
    lab("gradient-check", seeds=1)
    assert links("gradient-check") == {"index"}
    assert links("index") == {"gradient-check"}
    lab("losses", seeds=1)
    assert links("gradient-check") == {"losses", "index"}
    assert links("losses") == {"index", "gradient-check"}
    assert links("index") == {"losses", "gradient-check"}


def test_one_experiment_neither_changes_nor_links_a_users_own_pages():
    Path("build/lab").mkdir(parents=True)
    own = '<nav class="links">my own work</nav>'
    for name in ("index", "losses"):
        Path(f"build/lab/{name}.html").write_text(own)
    lab("gradient-check", seeds=1)
    assert not links("gradient-check")
    assert page("index") == page("losses") == own


def test_all_runs_on_a_log_of_numbers_that_makes_sgd_diverge():
    pump = {name: values[:200] for name, values in pump_columns().items()}
    data = write_log(Path("<i>.csv"), counts=pump["flow"] * 1e6, pressure=pump["pressure"])
    result = kilonet("lab", "all", "--data", data, "--target", "pressure", "--seeds", 1, "--json")
    assert EXPERIMENTS.keys() - result.report.keys() == {
        "first-net",
        "gradient-check",
        "convolution",
        "events",
        "adapting",
    }
    assert "did not run: first-net, gradient-check" in result.err
    rows = result.report["pitfalls"]["tables"]["score"]["rows"]
    assert rows["raw, rate 0.1"]["values"] == [None]
    assert rows["normalised, shuffled"]["median"] < pump["pressure"].std()
    assert not any(row["reference"] for row in rows.values())
    assert "&lt;i&gt;.csv" in Path("build/lab/depth.html").read_text("utf-8")
    assert links("index") == result.report.keys()
    assert links("depth") == {"initialization", "index", "overfitting"}
    assert links("device") == {"index"}


def test_a_log_of_classes_is_scored_on_its_own_test_rows():
    score = lab("optimizers", "--data", PUMP, "--target", "state", seeds=1)["score"]
    assert 160 < score["adam"] <= 180


@pytest.mark.parametrize("file", ["index.html", "depth.html", "device.json"])
def test_a_users_own_file_is_never_replaced(file, tmp_path):
    Path(file).write_text("my own work")
    assert kilonet("lab", "all", "--out", ".").refused(file, "left alone")
    assert snapshot(tmp_path) == {file: b"my own work"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["dept"], "depth"),
        (["depth", "--seeds", 0], "--seeds"),
        (["depth", "--target", "state"], "--data"),
        (["depth", "--data", PUMP], "--target"),
        (["--data", PUMP, "--target", "state"], "Name the experiment"),
        (["first-net", "--data", PUMP, "--target", "state"], "its own rows"),
        (["losses", "--data", PUMP, "--target", "state"], "numeric target"),
        (["depth", "--data", "few.csv", "--target", "state"], "too few"),
    ],
)
def test_bad_requests_name_the_cause(arguments, cause):
    Path("few.csv").write_text("a,b,state\n1,0,on\n0,0,off\n0,1,off\n")
    assert kilonet("lab", *arguments).refused(cause)
