"""Events, the steady answer, and backgrounds."""

import csv
import io
import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from commands import PUMP, QUICK, kilonet, tone, train, write_log, write_takes
from pages import ON_HOST
from shortcuts import without_proof
from tools import need

import kilonet as api
from kilonet.graph.events import Debounce, Debouncer, confidence_of
from kilonet.graph.heads import probabilities_of

LISTENER = """
#include <stdio.h>
#include "m.h"
int main(void) {
    static m_stream stream;
    float sample[1];
    int confidence, event;
    m_stream_init(&stream);
    for (long count = 1; scanf("%f", sample) == 1; count++) {
        m_stream_push(&stream, sample);
        if ((event = m_stream_event(&stream, &confidence)) >= 0)
            printf("%s,%d,%ld\\n", m_label(event), confidence, count);
    }
}
"""


def events_in(log, model="build/m/m.kilonet"):
    result = kilonet("predict", model, log, "--events")
    assert result.status == 0, result.err
    return list(csv.DictReader(io.StringIO(result.out)))


def events_of_the_c(samples):
    Path("main.c").write_text(LISTENER)
    subprocess.check_call([need("gcc"), "-Ibuild/m", "main.c", "build/m/m.c", "-o", "listen"])
    text = " ".join(map(str, samples))
    return subprocess.check_output(["./listen"], input=text, text=True).split()


def gesture(kind, rng):
    length = rng.integers(22, 30)
    step = {"slow": 0.5, "fast": 1.4}[kind] * rng.uniform(0.9, 1.1)
    return np.hanning(length) * np.sin(step * np.arange(length)) + rng.normal(0, 0.01, length)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_each_gesture_fires_once_and_the_c_agrees(precision):
    rng = np.random.default_rng(0)
    takes = {f"{kind}_{at}": gesture(kind, rng) for kind in ("slow", "fast") for at in range(30)}
    options = ("--target-from-filename", "--window", 48, "--hop", 8, "--rate", 50, "--hidden", 8)
    more = ("--name", "m", "--precision", precision, "--json")
    found = kilonet("train", write_takes(**takes), *options, *more).report["events"]
    assert (found["episodes"], found["false_events"], found["stream"]) == (12, 0, "joined")
    assert found["caught"] == 11  # one comes straight after another of its kind
    assert "False events an hour" in Path("build/m/report.html").read_text()

    kinds = rng.choice(["slow", "fast"], 40).tolist()
    pauses = [rng.normal(0, 0.01, rng.integers(50, 120)) for _ in range(41)]
    pauses[20][25], pauses[30] = np.nan, tone(2.8, 400) / 3
    pieces = [each for kind, pause in zip(kinds, pauses) for each in (pause, gesture(kind, rng))]  # noqa: B905
    samples = np.concatenate([*pieces, pauses[-1]]).round(4)
    events = events_in(write_log("day.csv", x=samples))
    assert [each["event"] for each in events] == kinds
    assert events_of_the_c(samples) == ["{event},{confidence},{sample}".format(**e) for e in events]
    first = events[0]
    assert (first["file"], float(first["time"])) == ("day.csv", int(first["sample"]) / 50)
    assert int(first["line"]) == int(first["sample"]) + 1


@without_proof
def test_the_verdict_is_not_green_where_a_stream_misses_the_gestures():
    rng = np.random.default_rng(0)
    takes = {f"{kind}_{at}": gesture(kind, rng) for kind in ("slow", "fast") for at in range(30)}
    options = ("--target-from-filename", "--window", 32, "--hop", 128, "--hidden", 8, *ON_HOST)
    result = kilonet("train", write_takes(**takes), *options)
    assert "The events are poor: a stream catches" in result.out


def day_of_gestures(count, seed):
    """Its samples, their labels, and the gestures. A thermometer beside the sensor only hisses."""
    rng = np.random.default_rng(seed)
    kinds = ["slow", "fast"] * (count // 2)
    pieces = [("idle", rng.normal(0, 0.01, 100))]
    for kind in kinds:
        pause = rng.normal(0, 0.01, rng.integers(80, 160))
        pieces += [(kind, gesture(kind, rng)), ("idle", pause)]
    x = np.concatenate([each for _, each in pieces]).round(4)
    states = np.array([kind for kind, each in pieces for _ in each])
    return {"x": x, "heat": rng.normal(25, 0.05, len(x)).round(2)}, states, kinds


@without_proof
def test_the_unlabelled_samples_of_a_log_are_its_pauses():
    columns, states, _ = day_of_gestures(60, 0)
    edges = np.flatnonzero(states[1:] != states[:-1]).reshape(-1, 2) + 1
    write_log("marks.csv", start_sample=edges[:, 0], end_sample=edges[:, 1], y=states[edges[:, 0]])
    options = ("--labels", "marks.csv", "--window", 16, "--hop", 4, "--hidden", 8, "--name", "m")
    found = kilonet("train", write_log("log.csv", **columns), *options, "--json").report["events"]
    assert (found["caught"], found["false_events"]) == (12, 0)
    fresh, _, kinds = day_of_gestures(20, 1)
    assert [each["event"] for each in events_in(write_log("day.csv", **fresh))] == kinds

    for (start, end), (_, later) in pairwise(edges):  # nobody marked the other kind after each one
        columns["x"][later + 15 : later + 15 + end - start] = columns["x"][start:end]
    found = kilonet("train", write_log("log.csv", **columns), *options, "--json").report["events"]
    assert found["false_events"] + found["episodes"] - found["caught"] > 6


@without_proof
def test_a_log_that_labels_its_pauses_fires_each_gesture_with_or_without_a_background():
    (columns, states, _), (fresh, _, kinds) = day_of_gestures(60, 0), day_of_gestures(20, 1)
    log, day = write_log("log.csv", **columns, state=states), write_log("day.csv", **fresh)
    options = ("--hidden", 8, "--name", "m", "--window")
    assert kilonet("train", log, "--target", "state", *options, 48).refused("--background")
    train(log, *options, 48, "--hop", 8, "--background", "idle")
    assert [each["event"] for each in events_in(day)] == kinds
    changes = train(log, *options, 16, "--hop", 4, "--unknown", "off")["changes"]
    assert [each["event"] for each in events_in(day) if each["event"] != "idle"] == kinds
    assert "'idle' now fires events" in changes[-2]
    assert "strangeness are gone" in changes[-1]


def test_a_lasting_anomaly_fires_once_and_a_blip_does_not():
    options = ("--task", "anomaly", "--window", 32, "--hop", 32, "--effort", "quick", "--name", "m")
    assert kilonet("train", write_takes(a=tone(0.4, 6000)), *options).status == 0
    samples = np.concatenate([tone(0.4, 640, 1), tone(2, 32), tone(0.4, 640, 2), tone(2, 640)])
    samples[1600:1632] = tone(0.4, 32)
    model = api.load("build/m/m.kilonet")
    windows = samples.reshape(-1, 32, 1)
    assert model.classify(windows)[[20, 50]].tolist() == [1, 0]
    state = model.events(windows).state
    assert (state[5:41] == 0).all()
    assert (state[46:] == 1).all()
    (event,) = events_in(write_log("day.csv", x=samples.round(4)))
    assert events_of_the_c(samples.round(4)) == [f"anomaly,100,{event['sample']}"]


def test_a_background_is_learnt_and_never_fires():
    states = np.repeat(["idle", "run"] * 6, 200)
    x = np.where(states == "run", tone(0.5, 2400), tone(1.5, 2400, 1) / 2)
    log, hum = write_log("log.csv", x=x, state=states), write_log("hum.csv", x=tone(2.6, 1200, 2))
    options = ("--window", 32, "--name", "m", "--hidden", 8, "--background")
    report = train(log, *options, "Idle", "--background", hum)
    assert (report["classes"], report["background"]) == (
        ["idle", "nothing", "run"],
        ["idle", "nothing"],
    )
    day = np.concatenate(
        [tone(step, 300, 5) * size for step, size in [(1.5, 0.5), (2.6, 1), (0.5, 1)]]
    )
    assert [each["event"] for each in events_in(write_log("day.csv", x=day))] == ["run"]
    assert [each[:3] for each in events_of_the_c(day)] == ["run"]
    run = ("train", log, "--target", "state", *options)
    assert kilonet(*run, "idel").refused("'idel' is neither", "'idle', 'run'")
    assert kilonet(*run, "idle,run").refused("another class that does fire")


@without_proof
def test_one_class_is_enough_beside_a_background_folder():
    for name, step in {"knock": 0.5, "noise": 2}.items():
        write_takes(name, **{f"take{at}": tone(step, 200, at) for at in range(4)})
    options = ("--target-from-folder", "--window", 32, "--background", "noise", "--json", *QUICK)
    assert kilonet("train", "knock", *options).report["background"] == ["nothing"]
    assert kilonet("train", "noise", "knock", *options).report["background"] == ["noise"]


@pytest.mark.parametrize(
    ("rule", "votes", "fired", "state"),
    [
        (Debounce(2, 0, 2, 0), "0101100?00??00", "....1.0......0", "????1100000??0"),
        (Debounce(1, 0, 1, 3), "011?1?11", "0...1..1", "0???1??1"),
        (Debounce(1, 0, 1, 3), "2202", "..0.", "220?"),  # 2 is a background
        (Debounce(1, 91, 1, 0), "00", "..", "??"),
    ],
)
def test_the_rule(rule, votes, fired, state):
    answers = np.array(["012".find(each) for each in votes])
    found = Debouncer([rule], [2]).run(answers, np.full(len(votes), 90))
    assert ["".join("012.?"[each] for each in own[0]) for own in found] == [fired, state]


@pytest.mark.parametrize("classes", [1, 2, 30])
def test_the_confidence_is_the_largest_probability(classes):
    logits = np.random.default_rng(0).normal(0, 3, (500, classes)).astype(np.float32)
    wanted = 100 * probabilities_of(logits).max(axis=1)
    assert np.abs(confidence_of(logits) - wanted).max() < 1
    assert np.abs(confidence_of(np.rint(logits * 3e6).astype(np.int64), 3e6) - wanted).max() < 1


@without_proof
def test_a_model_of_rows_has_no_events():
    train(PUMP, *QUICK)
    assert kilonet("predict", "build/pump/pump.kilonet", PUMP, "--events").refused("windows")
