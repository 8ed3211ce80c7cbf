"""Convolutions and sound: the two trainers, what the search finds, and clips."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import PUMP, QUICK, kilonet, tone, train, write_log, write_takes
from scipy.io import wavfile
from shortcuts import without_proof
from tools import ROOT

import kilonet as api
from kilonet.learn.conv_compiled import BATCH, CompiledNetwork
from kilonet.learn.conv_descent import batch_stepper, undistorted
from kilonet.learn.conv_design import WindowDesign
from kilonet.learn.gradient_check import gradient_check
from kilonet.learn.initial import he_with_bias
from kilonet.learn.losses import cross_entropy, squared_error
from kilonet.learn.network import Batch, Sequential
from kilonet.learn.views import Distortion, LabelledWindows

BRIEF = ("--effort", "quick")


def problem(steps, inputs, loss):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((21 * steps, inputs), np.float32)
    targets = np.eye(3)[np.arange(20) % 3] if loss is cross_entropy else rng.normal(size=(20, 3))
    windows = LabelledWindows(
        values, steps, np.arange(20) * steps, np.full(20, 3), targets, np.ones(20)
    )
    network = Sequential(WindowDesign("plain", (4, 8)).layers((steps, inputs), 7, 3)).initialize(
        he_with_bias, rng
    )
    network.parameters += rng.normal(0, 0.01, network.parameters.size)
    return network, windows


@pytest.mark.parametrize(("steps", "loss"), [(27, cross_entropy), (131, squared_error)])
def test_backpropagation_gives_the_derivative(steps, loss):
    network, windows = problem(steps, 1, loss)
    rows = Batch(windows.views().array(), windows.targets, windows.importance)
    assert gradient_check(network, rows[:2], loss) < 1e-5


def distorted(windows, count, rng):
    """Each view runs past both ends of its window, at an uneven pace."""
    inputs, parts = windows.values.shape[1], 4
    paces = rng.uniform(0.8, 1.6, (parts + 1, count)) * windows.steps / parts
    times = (np.cumsum(paces, axis=0) - 1.5 * paces[0]).astype(np.float32)
    by = Distortion.none(inputs, 0, count)
    by = replace(
        by,
        mixes=by.mixes * rng.uniform(0.5, 2, count).astype(np.float32),
        noise_levels=by.noise_levels + np.float32(0.1),
        noise_table=rng.standard_normal((windows.steps, inputs), np.float32),
    )
    return windows.drawn(count, rng).views(times, by)


@pytest.mark.parametrize(
    ("steps", "inputs", "loss", "draw"),
    [
        (9, 1, cross_entropy, undistorted),
        (51, 3, cross_entropy, distorted),
        (261, 2, squared_error, distorted),
    ],
)
def test_the_compiled_trainer_takes_the_definitions_steps(steps, inputs, loss, draw):
    (fast, windows), (plain, _) = problem(steps, inputs, loss), problem(steps, inputs, loss)
    start, rates = fast.parameters.copy(), np.full(6, 0.003)
    views = draw(windows, 6 * BATCH, np.random.default_rng(0))
    found = CompiledNetwork(fast, loss, weight_decay=2).step(views, rates)
    defined = batch_stepper(plain, loss, 2)(views.array(), views.targets, rates)
    assert found == pytest.approx(defined, rel=1e-4)
    assert (
        np.abs(fast.parameters - plain.parameters).max()
        < 0.01 * np.abs(plain.parameters - start).max()
    )
    outputs = fast.forward(windows.views().array())[-1]
    np.testing.assert_allclose(CompiledNetwork(fast, loss).outputs(windows), outputs, atol=1e-4)


def test_a_view_reads_nothing_outside_its_window():
    network, windows = problem(51, 3, cross_entropy)
    values = windows.values.copy()
    values[:51] = values[102:] = np.nan
    second = replace(windows, values=values).take([1])
    views = distorted(second, BATCH, np.random.default_rng(0))
    assert np.isfinite(CompiledNetwork(network, cross_entropy).step(views, np.zeros(1)))


def strokes(count=90, lengths=(40, 41)):
    """Up and then down, or the same backwards."""
    rng, takes = np.random.default_rng(0), []
    for take in range(count):
        time = np.arange(rng.integers(*lengths)) - rng.integers(4, 9)
        x = (
            np.exp(-(time**2) / 6)
            - np.exp(-((time - 14) ** 2) / 6)
            + rng.normal(0, 0.05, len(time))
        )
        takes.append(x[:: 1 if take % 2 else -1])
    take = np.repeat(np.arange(count), list(map(len, takes)))
    return write_log(
        "log.csv", x=np.concatenate(takes), take=take, state=np.array(["du", "ud"])[take % 2]
    )


def test_classes_that_differ_only_in_order_are_told_apart():
    report = train(strokes(), "--group", "take", "--window", 40, *BRIEF)
    assert report["test"]["accuracy"] == 1
    assert report["window"]["convolutions"]["filters"] == [12, 24]
    by_features = [t["score"] for t in report["search"]["trials"] if "conv" not in t["method"]]
    assert max(by_features) < 0.75
    assert "convolutions of 12-24 filters" in Path("build/log/report.html").read_text()


def test_a_short_gesture_is_learnt_at_any_place_and_within_a_budget():
    options = ("--group", "take", "--window", 64, "--model", "conv", "--max-cycles", "40k")
    report = train(strokes(60, (24, 30)), *options, *BRIEF)
    assert report["test"]["accuracy"] == 1
    assert report["device"]["cycle_bound"] <= 40_000
    time = np.arange(64) - np.arange(6, 44)[:, None]
    x = (np.exp(-(time**2) / 6) - np.exp(-((time - 14) ** 2) / 6))[:, :, None]
    model = api.load("build/log/log.kilonet")
    assert (model.classify(x) == 1).all()
    assert (model.classify(x[:, ::-1]) == 0).all()
    assert (model.classify(3 * x) == -1).all()


def test_a_number_is_learnt_from_a_delay():
    rng = np.random.default_rng(0)
    delay = np.repeat(rng.uniform(-4, 4, 150), 24)
    time = np.tile(np.arange(24), 150) - np.repeat(rng.uniform(9, 14, 150), 24)
    pulses = {"a": np.exp(-(time**2) / 8), "b": np.exp(-((time - delay) ** 2) / 8)}
    log = write_log("log.csv", **pulses, take=np.repeat(np.arange(150), 24), delay=delay)
    options = ("--group", "take", "--window", 24, "--model", "conv", *BRIEF)
    assert train(log, *options, target="delay")["test"]["rmse"] < 0.3


def test_a_tone_far_from_those_of_training_gets_no_number():
    def tones(cycles):
        return np.sin(2 * np.pi * np.outer(cycles, np.arange(32)) / 32 + np.c_[cycles] * 99)

    cycles = np.random.default_rng(0).uniform(2, 4, 100)
    columns = {"x": tones(cycles).ravel(), "f": cycles.repeat(32), "take": np.arange(3200) // 32}
    options = ("--group", "take", "--window", 32, "--model", "conv", *BRIEF)
    train(write_log("log.csv", **columns), *options, target="f")
    found = api.load("build/log/log.kilonet").forward(tones([3, 1, 6, 9]))[:, 0]
    assert found[0] == pytest.approx(3, abs=0.2)
    assert np.isnan(found[1:]).all()


@without_proof
def test_clips_are_tested_beside_one_long_background_recording():
    takes = {
        f"{name}_{at}": tone(step, 20, at) for name, step in [("a", 1), ("b", 2)] for at in range(8)
    }
    options = ("--name-pattern", "{class}_#", "--window", 32, "--json", *QUICK)
    report = kilonet("train", write_takes(**takes, quiet_1=tone(0, 600)), *options).report
    assert report["data"]["class_rows"]["test"][:2] == [1, 2]  # a fifth of 16, as they split alone
    alone = kilonet("train", write_takes("alone", **takes), *options).report
    assert alone["data"]["class_rows"]["test"] == [1, 2]


@without_proof
def test_random_labels_on_overlapping_and_augmented_windows_score_at_chance():
    rng = np.random.default_rng(0)
    labels = rng.permutation(["on", "off"] * 30)
    takes = {f"{label}_{at}": tone(rng.uniform(0.2, 3), 64, at) for at, label in enumerate(labels)}
    options = ("--target-from-filename", "--window", 24, "--model", "conv", "--json", *BRIEF)
    report = kilonet("train", write_takes(**takes), *options).report
    assert any("augmented by" in trial["method"] for trial in report["search"]["trials"])
    assert max(trial["score"] for trial in report["search"]["trials"]) < 0.7
    assert report["test"]["accuracy"] < 0.8


def test_clips_of_sound_give_a_window_and_a_stream_of_frames():
    script = ROOT / "examples/sound/make_clips.py"
    runpy.run_path(script)["main"](Path("build/clips"), Path("microphone.h"))
    options = ("--target-from-folder", "--background", "quiet", "--precision", "int8", "--json")
    report = kilonet(
        "train", "build/clips", *options, "--effort", "quick", "--name", "whistle"
    ).report
    assert (report["window"]["length"], report["test"]["accuracy"]) == (2000, 1)
    assert report["window"]["convolutions"]["frames"]["length"] == 256
    assert report["device"]["stream_bytes"] < 1000  # the samples would take 4,000
    lines = kilonet("predict", "build/whistle/whistle.kilonet", "build/clips/rising").out.split()
    assert len(lines) == 31
    assert all("rising" in line.split(",") for line in lines[1:])


@without_proof
def test_a_window_and_a_hop_may_be_times():
    logs = write_takes(slow=tone(0.3), fast=tone(2))
    options = ("train", logs, "--target-from-filename", "--window", "0.4s", "--hop", "50ms", *QUICK)
    window = kilonet(*options, "--rate", 100, "--json").report["window"]
    assert (window["length"], window["hop"]) == (40, 5)
    assert kilonet(*options).refused("Give --rate")
    assert kilonet(*options, "--window", "soon").refused("250ms")


def test_options_that_do_not_go_together_are_named():
    assert kilonet("train", PUMP, "--target", "state", "--model", "conv").refused("--window")
    assert kilonet("train", PUMP, "--target", "state", "--model", "deep").refused("auto, dense")
    for name, step in {"low": 0.3, "high": 2}.items():
        wavfile.write(f"{name}.wav", 8000, (9000 * tone(step, 20_000)).astype(np.int16))
    run = ("train", "low.wav", "high.wav", "--target-from-filename", "--hidden", 4)
    assert kilonet(*run).refused("--hidden needs features", "4096")
    assert kilonet(*run, "--model", "conv").refused("does not go with --hidden")
