"""A window of one stuck value gets no answer from a model that never saw one."""

import json
from pathlib import Path

import numpy as np
import pytest
from commands import kilonet as run
from commands import write_log

import kilonet
from kilonet.codegen import generate
from kilonet.device.chips import find_chip
from kilonet.device.verify import prove
from kilonet.options import Toolchain

WINDOW = 32
SMALL = ("--hidden", "4", "--epochs", "5")
CONV = ("--model", "conv", "--epochs", "1", "--effort", "quick")
CLASSES = ("--target", "state", "--unknown", "off")
NUMBERS = ("--target", "level", "--ignore", "state")
ANOMALIES = ("--task", "anomaly", "--ignore", "state", "--features", "mean,deviation")


def shaken(levels, rows, seed=0):
    """(samples, 3): an accelerometer that is shaken harder at each level."""
    rng, level = np.random.default_rng(seed), np.repeat(levels, rows)[:, None]
    wave = np.sin(0.9 * np.arange(len(level))[:, None] + [0, 1, 2])
    return (0.02 * level * (wave + rng.normal(0, 0.2, wave.shape)) + [0, 0, 1]).round(4)


def trained(x, levels, *options, window=WINDOW):
    level = np.repeat(levels, len(x) // len(levels))
    columns = dict(zip("xyz", x.T, strict=False), state=np.where(level > 5, "hard", "soft"))
    columns |= {"level": level} if "level" in options else {}
    assert run(
        "train", write_log("log.csv", **columns), "--window", window, "--json", *options
    ).report
    return kilonet.load("build/log/log.kilonet")


def is_answered(model, windows):
    return (~np.isnan(model.forward(np.array(windows))[:, 0])).tolist()


def assert_the_stream_agrees(model, live, *stuck):
    """The proof pushes these windows one after another."""
    vectors = np.array([live, *stuck, *stuck], np.float32).reshape(1 + 2 * len(stuck), -1)
    flags = Toolchain(None, "-O2 -ffast-math -Wall -Wextra -Wconversion -Wshadow -Werror")
    source = generate(model, "net", cores=())
    assert prove(model, source, vectors, find_chip("cortex-m0"), flags).verified


LEVELS = [2.0, 9.1, 4.2, 7.3, 3.4, 10.0, 2.5, 8.6, 4.7, 6.8]


@pytest.mark.parametrize(
    "options",
    [
        (*NUMBERS, *SMALL, "--task", "regress", "--features", "deviation"),
        (*CLASSES, *SMALL, "--features", "deviation", "--precision", "int8"),
        (*CLASSES, *CONV),
    ],
)
def test_a_stuck_window_is_unknown_and_so_is_one_with_a_stuck_axis(options):
    model, live = trained(shaken(LEVELS, 160), LEVELS, *options), shaken([5], WINDOW, 1)
    stuck, stuck_y = np.tile([0.01, 0.002, 1.003], (WINDOW, 1)), live * [1, 0, 1]
    assert is_answered(model, [live, stuck, stuck_y]) == [True, False, False]


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_an_anomaly_model_has_no_score_for_a_stuck_window(precision):
    options = (*ANOMALIES, "--effort", "quick", "--precision", precision)
    model, live = trained(shaken([5] * 10, 160), LEVELS, *options), shaken([5], WINDOW, 1)
    at_rest, dead = np.tile([0, 0, 1], (WINDOW, 1)), np.zeros((WINDOW, 3))
    windows = np.array([live, at_rest, dead, live * [1, 0, 1], live * [1, 1, 1.9]])
    assert model.classify(windows).tolist() == [0, -1, -1, 1, 1]
    assert model.explain(windows).tolist()[1:] == [-1, -1, 1, 2]
    assert_the_stream_agrees(model, live, at_rest, dead, dead + 100)


def test_a_model_that_saw_stuck_windows_answers_them():
    levels = [0, 9, 0, 8, 0, 10, 0, 9, 0, 8]
    model = trained(shaken(levels, 160), levels, "--target", "state", "--hidden", "4")
    assert model.classes[model.classify([np.tile([0, 0, 1], (WINDOW, 1))])[0]] == "soft"


def test_a_coarse_channel_may_stand_still_while_the_others_move():
    x = shaken(LEVELS, 160)
    x[:, 2] = 20 + np.arange(len(x)) // 20 % 2  # it never fills a window with one value
    model, live = trained(x, LEVELS, *CLASSES, *SMALL), shaken([5], WINDOW, 1)
    live[:, 2] = 20
    assert is_answered(model, [live, np.tile(live[0], (WINDOW, 1))]) == [True, False]


@pytest.mark.parametrize(("precision", "unchecked_cycles"), [("float32", 53_527), ("int8", 29_557)])
def test_a_dead_microphone_gets_no_answer_for_a_few_cycles(precision, unchecked_cycles):
    x = shaken(LEVELS, 2560)[:, :1]
    options = (*CLASSES, *CONV, "--rate", "4000", "--hop", "128", "--precision", precision)
    model = trained(x, LEVELS, *options, window=512)
    assert model.window_op.mel
    report = json.loads(Path("build/log/report.json").read_text())
    assert report["device"]["cycles"] <= unchecked_cycles + 50
    live, dead = x[:512], np.full((512, 1), 0.01)
    fading = np.concatenate([live[:200], dead[200:]])
    assert is_answered(model, [live, dead, fading]) == [True, False, True]
    assert_the_stream_agrees(model, live, dead, fading, dead)
