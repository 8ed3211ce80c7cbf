"""Every command on a detector that was trained from logs."""

import io
import json
import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from boards import printing
from commands import kilonet, write_log
from event_logs import LENGTH, stream, write_clips, write_labels, write_streams
from shortcuts import without_proof

import kilonet as package
from kilonet.live.detecting import LiveDetector
from kilonet.results.model_file import read

MODEL = "out/moves.kilonet"
BRIEFLY = ("--effort", "quick", "--epochs", "12", "--name", "moves", "--out", "out", "--json")
LABELS = ("--labels", "labels.csv")
HEADER = "file,start_sample,end_sample,label"


@pytest.fixture(scope="module")
def trained_folder(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("detector")):
        write_labels(HEADER, write_streams("logs", 5) + write_streams("new", 2, seed=5))
        options = ("--task", "detect", "--rate", 50, "--save-config", "run.toml")
        assert kilonet("train", "logs", *LABELS, *options, *BRIEFLY).report["device"]["verified"]
    return folder


@pytest.fixture
def trained(trained_folder):
    shutil.copytree(trained_folder, ".", dirs_exist_ok=True)


def saved_score(file=MODEL):
    return read(Path(file)).training.test


def events(*arguments):
    result = kilonet("predict", MODEL, *arguments)
    assert result.status == 0, result.err
    return pl.read_csv(io.StringIO(result.out))


def test_noise_costs_events(trained_folder):
    report = json.loads((trained_folder / "out/report.json").read_text())
    found, test = report["robustness"], report["test"]["overall"]
    assert found["used"] == test["events"]
    assert found["clean"]["score"] == test["caught"] / test["events"]
    faint, *_, loud = (each["score"] - each["wrong"] for each in found["noise"])
    assert loud < faint > 0.8


def test_predict_prints_the_middle_of_each_event(trained):
    x, labelled = stream(10, 5)
    found, own = events("new/log5.csv"), package.load(MODEL).detect(x)
    assert found.equals(events("new/log5.csv", "--events"))
    assert found.columns == ["event", "confidence", "file", "time", "sample", "line"]
    assert found["event"].to_list() == [label for *_, label in labelled]
    assert found["sample"].to_list() == (own.middles + 1).tolist()
    assert np.abs(own.middles - [start + LENGTH // 2 for start, *_ in labelled]).max() < 5
    assert kilonet("predict", MODEL, "new", "--probabilities").refused("--probabilities")
    assert kilonet("predict", MODEL, write_log("short.csv", x=x[:8])).refused("longer recording")
    assert (saved_score().overall.caught, saved_score().overall.false_events) == (10, 0)


def test_a_port_gives_the_events_of_the_file(trained):
    with printing(Path("new/log5.csv").read_text(), then="hang up") as port:
        live = kilonet("predict", MODEL, "--port", port)
    assert pl.read_csv(io.StringIO(live.out)).equals(events("new/log5.csv").drop("file"))


@pytest.mark.parametrize("threshold", [10, 60])
def test_a_live_stream_is_the_same_however_it_is_cut_and_keeps_little(trained, threshold):
    model = package.load(MODEL)
    model = replace(model, head=replace(model.head, thresholds=(threshold,) * 2))
    rng, x = np.random.default_rng(0), stream(60, 9, pauses=(0, 60))[0]
    x = np.float32(x + rng.normal(0, 0.1, len(x)))[:, None]
    x[1500] = np.nan
    live, wanted, cuts = (
        LiveDetector(model),
        model.detect(x),
        np.sort(rng.integers(len(x), size=99)),
    )
    parts = zip(np.split(x, cuts), np.split(np.arange(len(x)), cuts), strict=True)
    rows = [row for each in parts for row in pl.read_csv(io.StringIO(live.answers(*each))).rows()]
    assert len(wanted) > 40
    assert [(r[1], r[-1]) for r in rows] == list(
        zip(wanted.confidence, wanted.middles, strict=True)
    )
    assert len(live.samples) < 500


def test_evaluate_counts_by_file_and_warns_of_training_logs(trained):
    rows = [(f"log{at}", *event) for at in (5, 6) for event in stream(10, at)[1]]
    write_labels(HEADER, [*rows[3:-1], (*rows[-1][:3], "twist")], "partly.csv")
    result = kilonet("evaluate", MODEL, "new", "--labels", "partly.csv", "--json")
    files = [(e["rows"], e["caught"], e["false_events"]) for e in result.report["by_file"]]
    assert files == [(7, 7, 3), (10, 9, 1)]
    assert "1 events have a class that" in result.err
    assert "was trained on" in kilonet("evaluate", MODEL, "logs", *LABELS).err
    assert kilonet("evaluate", MODEL, "new").refused("--labels")
    write_log("other.csv", x=stream(10, 9)[0])
    assert "fires 10 false events" in kilonet("evaluate", MODEL, "other.csv", *LABELS).err


def test_a_detector_that_misses_a_class_is_clearly_worse(trained):
    model = package.load(MODEL)
    replace(model, head=replace(model.head, thresholds=(101, 50))).save("deaf.kilonet")
    result = kilonet("evaluate", MODEL, "new", *LABELS, "--against", "deaf.kilonet", "--json")
    found = result.report["against"]
    assert (found["verdict"], found["differing"], found["gain"]) == ("worse", 10, -0.5)


def test_int8_is_scored_again_and_its_scales_and_classes_outlast_a_retrain(trained):
    assert package.load(MODEL).has_int_functions  # which nobody asked for
    assert kilonet("export", MODEL, "--out", "floats", "--precision", "float32").status == 0
    shutil.rmtree("out")
    Path("floats").rename("out")
    assert kilonet("export", MODEL, "--out", "out", "--precision", "int8").refused("--data")
    data = ("--data", "logs", "--test", "new", *LABELS)
    report = kilonet("export", MODEL, "--out", "out", "--precision", "int8", *data, "--json").report
    assert report["data"]["test_files"] == ["log5.csv", "log6.csv"]
    assert saved_score("out/moves.int8.kilonet").overall.caught == 20
    before = package.load("out/moves.int8.kilonet")
    for log in Path("logs").iterdir():
        (pl.read_csv(log) * 0.4).write_csv(log)
    Path("labels.csv").write_text(Path("labels.csv").read_text().replace("down", "dip"))
    options = ("--task", "detect", "--rate", 50, "--precision", "int8")
    result = kilonet("train", "logs", *LABELS, *options, *BRIEFLY)
    after = package.load(MODEL)
    assert (after.classes, after.input_scales) == (["down", "up", "dip"], before.input_scales)
    assert after.detection.thresholds[0] == 101
    assert "'dip' is number 2" in json.dumps(result.report["changes"])


def test_a_config_pins_the_classes(trained):
    assert 'task = "detect"\ninputs' in Path("run.toml").read_text()
    Path("labels.csv").write_text(Path("labels.csv").read_text().replace("down", "dip"))
    assert kilonet("train", "--config", "run.toml").refused("pins the answers")


def test_verify_and_python_take_samples(trained):
    assert kilonet("verify", MODEL, "--data", "new/log5.csv", "--json").report["device"]["verified"]
    result = package.export(MODEL, "small", precision="int8", data=stream(20, 7)[0])
    assert len(result.model.detect(stream(10, 8)[0])) == 10


@without_proof
def test_clips_are_tested_as_a_stream_and_a_short_one_still_fires():
    options = ("--target-from-folder", "--task", "detect")
    assert kilonet("train", write_clips("clips", 15), *options, *BRIEFLY).status == 0
    assert (saved_score().stream, saved_score().overall.caught) == ("joined", 6)
    found = events(write_clips("new", 3, seed=1))
    assert found["event"].to_list() == ["down"] * 3 + ["up"] * 3
    assert found["sample"].is_between(LENGTH // 4, 3 * LENGTH // 4).all()


@without_proof
def test_a_classifier_that_misses_events_advises_a_detector():
    Path("logs").mkdir()
    rows = []
    for at in range(5):
        x, found = stream(20, at, pauses=(0, 2))
        write_log(f"logs/log{at}.csv", x=x)
        rows += [(f"log{at}", *event) for event in found]
    write_labels(HEADER, rows)
    options = ("--window", LENGTH, "--hop", 4, "--hidden", "none", "--json")
    assert "--task detect" in " ".join(
        kilonet("train", "logs", *LABELS, *options).report["warnings"]
    )


@without_proof
def test_random_labels_are_called_chance():
    rows = write_streams("logs", 5, 20)
    names = np.random.default_rng(0).permutation([row[-1] for row in rows])
    write_labels(HEADER, [(*row[:-1], name) for row, name in zip(rows, names, strict=True)])
    report = kilonet("train", "logs", *LABELS, "--task", "detect", *BRIEFLY).report
    assert "no better than chance" in report["warnings"][0]
