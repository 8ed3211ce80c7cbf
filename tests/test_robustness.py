"""The report shows how the score falls with noise, gain and tilt."""

from pathlib import Path

import numpy as np
from commands import QUICK, kilonet, tone, write_takes
from pages import BRIEF, ON_HOST, page, text
from scipy.io import wavfile
from shortcuts import without_proof

from kilonet.jobs import robustness

pytestmark = without_proof

WINDOWS = (
    "--window",
    32,
    "--hop",
    32,
    "--model",
    "dense",
    "--hidden",
    8,
    "--epochs",
    40,
    "--precision",
    "float32",
)
BY_FILE = ("--target-from-filename", *WINDOWS)


def shaking(size, seed, lean=0):
    """An accelerometer in g, which leans by so many degrees."""
    x, y, z = (size * tone(0.9 + at, 1600, 3 * seed + at) for at in range(3))
    return {"ax": x + np.sin(np.radians(lean)), "ay": y, "az": z + np.cos(np.radians(lean))}


def scores(found, kind, figure="score"):
    return {each["level"]: each[figure] for each in found[kind]}


def shown():
    """Each chart's text, by its title."""
    return {text(each.h3): text(each) for each in page("build/m").select("#robustness figure")}


def test_a_level_that_is_the_signal_falls_with_gain_and_export_scores_it_again():
    write_takes("m", weak={"x": tone(1, 1600)}, strong={"x": 2 * tone(1, 1600, 1)})
    write_takes("new", weak={"x": tone(1, 640, 2)}, strong={"x": 2 * tone(1, 640, 3)})
    found = kilonet("train", "m", "--test", "new", *BY_FILE, "--unknown", "off", "--json").report
    found = found["robustness"]
    assert (found["used"], found["among"], found["clean"]["score"]) == (40, 40, 1)
    # At half the gain, strong is taken for weak. At twice, weak is strong, and strong is refused.
    assert found["gain"][0] == {"level": 0.5, "score": 0.5, "wrong": 0.5, "unknown": 0}
    assert found["gain"][3] == {"level": 2, "score": 0, "wrong": 0.5, "unknown": 0.5}
    assert not found["tilt"] and shown().keys() == {"Noise", "Gain"}
    assert "x2 0.0 % 50.0 % 50.0 %" in shown()["Gain"]
    assert "the accuracy falls from 100.0 %" in shown()["Gain"]

    export = ("export", "build/m/m.kilonet", "--out", "build/m", "--json")
    write_takes("later", weak={"x": tone(1, 640, 4)})
    assert kilonet(*export).report["robustness"] == found
    later = kilonet(*export, "--test", "later").report["robustness"]
    assert (later["used"], scores(later, "gain", "wrong")[2]) == (20, 1)
    as_int8 = kilonet(*export, *ON_HOST, "--precision", "int8", "--data", "m")
    assert as_int8.report["robustness"] is None and not shown()


def test_a_pose_that_is_the_signal_falls_with_tilt_and_a_long_test_is_thinned(monkeypatch):
    monkeypatch.setattr(robustness, "MOST_ROWS", 30)
    write_takes("m", flat=shaking(0.1, 0), leaning=shaking(0.1, 1, lean=20))
    write_takes("new", flat=shaking(0.1, 2), leaning=shaking(0.1, 3, lean=20))
    result = kilonet("train", "m", "--test", "new", *BY_FILE, "--unknown", "off")
    (line,) = (each for each in result.out.splitlines() if "Disturbed" in each)
    assert "right with noise at 10 dB" in line and "tilted by 15 degrees" in line
    assert "30 of the 100 test windows" in text(page("build/m").select_one("#robustness"))
    assert "Tilted by 15 degrees, the accuracy falls from 100.0 %" in shown()["Tilt"]


def test_an_anomaly_model_counts_false_alarms_on_healthy_windows():
    write_takes("m", good=shaking(0.1, 0))
    write_takes("new", good=shaking(0.1, 1), worn=shaking(0.3, 2))
    options = (
        "--target-from-filename",
        "--normal",
        "good",
        "--task",
        "anomaly",
        *WINDOWS[:4],
        *WINDOWS[-2:],
    )
    report = kilonet("train", "m", "--test", "new", *options, *QUICK, "--json").report
    found = report["robustness"]
    assert (found["among"], found["clean"]["score"]) == (50, report["test"]["false_alarms"])
    assert found["clean"]["score"] < 0.2 and scores(found, "tilt")[45] > 0.9
    assert "false alarms rise" in shown()["Tilt"]


def test_a_number_is_scored_by_its_error():
    sizes = np.repeat(np.random.default_rng(0).uniform(1, 3, 200), 32)
    for folder, seed in (("m", 0), ("new", 1)):
        write_takes(folder, log={"x": sizes * tone(1, len(sizes), seed), "load": sizes})
    report = kilonet("train", "m", "--test", "new", "--target", "load", *WINDOWS, "--json").report
    found, rmse = report["robustness"], report["test"]["rmse"]
    assert np.isclose(found["clean"]["score"], rmse)
    assert scores(found, "noise")[30] < 1.5 * rmse < 3 * rmse < scores(found, "gain")[0.5]
    assert "the RMSE rises" in shown()["Gain"]


def test_a_quiet_sound_gets_noise_at_its_own_level():
    """Noise at the level of the loud sound would drown the quiet one."""
    Path("m").mkdir()
    for name, step, size in (("low", 0.2, 9000), ("high", 2.5, 30)):
        wavfile.write(f"m/{name}.wav", 8000, (size * tone(step, 16000)).astype(np.int16))
    options = ("--target-from-filename", "--window", 512, "--model", "dense", *BRIEF, "--json")
    found = kilonet("train", "m", *options).report["robustness"]
    assert scores(found, "noise")[30] == found["clean"]["score"] > 0.9
    assert "own RMS level" in text(page("build/m").select_one("#robustness"))
