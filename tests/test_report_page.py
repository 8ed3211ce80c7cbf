"""report.html, as text and in a browser."""

import json
import re
import shutil
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from commands import PUMP, QUICK, kilonet, pump_columns, train, write_log
from pages import in_frames, page, plots, text

from kilonet import load

HOSTILE = ["<script>alert(1)</script>", "$\\frac{a$ & 圧力", "w" * 150]


@pytest.fixture(scope="module")
def hostile_folder(tmp_path_factory):
    folder, pump = tmp_path_factory.mktemp("hostile"), pump_columns()
    states = np.array(HOSTILE)[np.unique(pump["state"], return_inverse=True)[1]]
    columns = {"<img src=x> $a_$": pump["flow"], "流量" + "x" * 150: pump["pressure"]}
    log = write_log(folder / "<b>a&b.csv", **columns, state=states)
    train(log, *QUICK, "--out", folder)
    return folder


@pytest.fixture(scope="module")
def crowded_folder(tmp_path_factory):
    """100 classes and 60 inputs."""
    folder, rng = tmp_path_factory.mktemp("crowded"), np.random.default_rng(0)
    classes = np.arange(1500) % 100
    x = rng.normal(rng.normal(size=(100, 60))[classes])
    columns = {f"sensor_{index}": column for index, column in enumerate(x.T)}
    log = write_log(folder / "crowd.csv", **columns, state=[f"kind {c}" for c in classes])
    train(log, *QUICK, "--out", folder)
    return folder


def test_the_page_shows_the_figures_of_report_json(pump_folder):
    report, shown = json.loads((pump_folder / "report.json").read_text()), page(pump_folder)
    verdict = shown.select_one("section")
    assert verdict["id"] == "verdict"
    assert verdict["class"] == ["passed"]
    assert f"{100 * report['test']['accuracy']:.1f} %" in text(verdict)
    assert f"{report['device']['flash_bytes']:,} B" in text(verdict)
    cells = [int(text(cell)) for cell in shown.select(".matrix td:not(:last-child)")]
    assert cells == [count for row in report["test"]["confusion"] for count in row[:-1]]
    assert plots(pump_folder).keys() == {"Learning curves", "Decision regions"}
    assert "pump_classify(x)" in text(shown.select_one("#usage"))
    sections = [each["id"] for each in shown.select("section")]
    assert sections[:5] == ["verdict", "usage", "answers", "mistakes", "inputs"]
    assert sections[-1] == "learning"
    assert [link["href"][1:] for link in shown.select("nav a")] == sections[2:]
    constants = re.findall(r"PUMP_CLASS_\w+", (pump_folder / "pump.h").read_text())
    assert set(re.findall(r"PUMP_CLASS_\w+", text(shown.select_one("#usage")))) == set(constants)


def test_the_page_needs_no_other_file_and_no_script(pump_folder):
    shown = page(pump_folder)
    assert not shown.select("script, link, iframe")
    assert all(each["src"].startswith("data:") for each in shown.select("[src]"))
    assert all(shown.select_one(each["href"]) for each in shown.select("[href]"))


def test_a_warning_leads_the_page():
    report = train(PUMP, *QUICK, "--init", "zeros")
    verdict = page("build/pump").select_one("#verdict")
    assert verdict["class"] == ["failed"]
    assert [text(item) for item in verdict.select("li")] == report["warnings"]


def test_a_check_that_did_not_run_is_no_pass():
    Path("few.csv").write_text("a,b,state\n1,0,on\n0,0,off\n0,1,off\n")
    statuses = [check["status"] for check in train("few.csv")["diagnosis"]]
    shown = page("build/few")
    assert "not checked" in statuses
    assert [text(badge) for badge in shown.select(".checks b")] == statuses
    assert len(shown.select(".checks .passed")) == statuses.count("passed")
    assert "no score" in text(shown.select_one("#answers"))


def test_a_regressor_plots_predicted_against_true():
    report = train(PUMP, *QUICK, target="pressure")
    assert "Predicted against true" in plots("build/pump")
    assert f"{report['test']['rmse']:.4g}" in text(page("build/pump").select_one("#verdict"))


def test_a_model_saved_from_python_claims_only_the_proof(pump_folder):
    load(pump_folder / "pump.kilonet").save("bare.kilonet")
    assert kilonet("export", "bare.kilonet").status == 0
    shown = page("build/bare")
    assert not shown.select(".passed")
    assert "Not run" in text(shown.select_one("#diagnosis"))
    assert plots("build/bare").keys() == {"Decision regions"}


def test_export_keeps_the_plots_of_the_same_model_and_of_no_other(pump_folder):
    folder = Path(shutil.copytree(pump_folder, "build/pump"))
    for goal in ("size", "speed"):
        assert kilonet("export", folder / "pump.kilonet", "--optimize", goal).status == 0
        assert f"optimised for {goal}" in text(page(folder))
        assert plots(folder) == plots(pump_folder)
    train(PUMP, *QUICK, "--out", "other")
    (folder / "pump.kilonet").unlink()
    assert kilonet("export", "other/pump.kilonet").status == 0
    assert "Crosses are" in text(page(pump_folder))
    assert "Crosses are" not in text(page(folder))


def test_matplotlibs_settings_neither_change_the_page_nor_are_changed():
    train(PUMP, *QUICK, "--out", "first")
    with matplotlib.rc_context({"axes.facecolor": "red", "text.usetex": True}):
        before = matplotlib.rcParams.copy()
        train(PUMP, *QUICK, "--out", "second")
        assert dict.items(matplotlib.rcParams) == dict.items(before)
    assert Path("first/report.html").read_bytes() == Path("second/report.html").read_bytes()
    assert "matplotlib.pyplot" not in sys.modules


def test_users_text_stays_text(hostile_folder):
    shown = page(hostile_folder)
    assert not shown.select("script, img[src=x]")
    assert {text(item) for item in shown.select("#answers .legend li")} >= set(HOSTILE)
    assert "<img src=x> $a_$" in [text(axis) for axis in shown.select(".axis")]
    assert "<b>a&b.csv" in text(shown.select_one("#data"))


def test_many_classes_and_inputs_are_folded_but_all_there(crowded_folder):
    shown = page(crowded_folder)
    assert "Confusion matrix" in plots(crowded_folder)
    assert len(shown.select("#inputs td:first-child")) == 60
    assert len(shown.select("#inputs .more td:first-child")) == 48


def test_pages_fit_wide_and_narrow_browsers(pump_folder, hostile_folder, crowded_folder):
    assert kilonet("lab", "optimizers", "--seeds", 2).status == 0
    paths = [folder / "report.html" for folder in (pump_folder, hostile_folder, crowded_folder)]
    measured = in_frames([*paths, Path("build/lab/optimizers.html")])
    for frame in measured:
        assert frame["styled"], frame
        assert frame["overflow"] == 0, frame
        assert min(frame["pictures"]) >= 300, frame
    assert all(frame["callEnds"] < 700 for frame in measured[:2])  # the pump's first screen
