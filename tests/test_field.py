"""A classifier of windows meets what changes between the desk and the field."""

from pathlib import Path

import numpy as np
from commands import kilonet, train, write_log
from scipy.io import wavfile
from scipy.spatial.transform import Rotation
from shortcuts import without_proof

import kilonet as api

pytestmark = without_proof

FLOAT = ("--precision", "float32")  # which needs no compiler here
BRIEF = ("--effort", "quick", "--model", "conv", *FLOAT)
LENGTH, RATE = 32, 8000
TIME = np.linspace(0, 1, LENGTH)


def trained(x, labels, *options, names=("x",)):
    """The method that was chosen, and the model."""
    take, columns = np.arange(len(x)), dict(zip(names, x.reshape(-1, len(names)).T, strict=True))
    state = np.array(["a", "b", "c"])[labels]
    log = write_log("log.csv", **columns, take=take.repeat(LENGTH), state=state.repeat(LENGTH))
    report = train(log, "--group", "take", "--window", LENGTH, *options)
    (method,) = (each["method"] for each in report["search"]["trials"] if each["chosen"])
    return method, api.load("build/log/log.kilonet")


def gestures(count, rng):
    """On the desk, the axis that a gesture leans to tells the class as well as its shape does."""
    labels = np.arange(count) % 2
    times = (TIME - rng.uniform(0.4, 0.6, (count, 1))) * rng.uniform(5, 7, (count, 1))
    motion = np.exp(-(times**2)) * np.where(labels[:, None], 2.3 * times, -2.3 * times)
    directions = np.where(labels[:, None], [1, 0.1, 0], [1, -0.1, 0])
    x = motion[..., None] * directions[:, None] + [0, 0, 1]
    return x + rng.normal(0, 0.01, x.shape), labels


def test_a_turned_sensor_gets_the_same_answers():
    rng, names = np.random.default_rng(0), ("acc_x", "acc_y", "acc_z")
    method, model = trained(*gestures(80, rng), *FLOAT, names=names)
    x, labels = gestures(200, rng)
    axes = rng.standard_normal((200, 3))
    turns = Rotation.from_rotvec(np.radians(20) * axes / np.linalg.norm(axes, axis=1)[:, None])
    assert np.mean(model.classify(x @ turns.as_matrix()) == labels) > 0.95
    assert "rotation" in method


def vibrations(count, rng):
    labels = np.arange(count) % 3
    x = np.sin(2 * np.pi * rng.uniform(3, 5, (count, 1)) * TIME + rng.uniform(0, 6, (count, 1)))
    return (1.12 ** labels[:, None] * x + rng.normal(0, 0.02, x.shape))[..., None], labels


def test_a_level_that_is_the_signal_is_not_augmented_away():
    rng = np.random.default_rng(0)
    method, model = trained(*vibrations(150, rng), *BRIEF)
    x, labels = vibrations(300, rng)
    assert np.mean(model.classify(x) == labels) > 0.95
    assert "gain" not in method


def whistles(count, rng):
    """Each ends in silence, with a pitch that rises or falls."""
    labels, time = np.arange(count) % 2, np.arange(2400) / RATE
    hertz = rng.uniform(900, 1500, (count, 1)) + np.where(labels, 1500, -1500)[:, None] * time
    envelope = np.exp(-(((time - rng.uniform(0.12, 0.18, (count, 1))) / 0.06) ** 2))
    return 8000 * envelope * np.sin(2 * np.pi * np.cumsum(hertz, axis=1) / RATE), labels


def test_words_from_a_quiet_room_are_known_in_a_noisy_one():
    rng = np.random.default_rng(0)
    for at, (clip, label) in enumerate(zip(*whistles(60, rng), strict=True)):
        (folder := Path("clips", ("falling", "rising")[label])).mkdir(parents=True, exist_ok=True)
        wavfile.write(folder / f"{at}.wav", RATE, (clip + rng.normal(0, 3, 2400)).astype(np.int16))
    options = ("--target-from-folder", "--window", 2400, *BRIEF)
    assert kilonet("train", "clips", *options).status == 0
    x, labels = whistles(100, rng)
    x += rng.standard_normal(x.shape) * x.std(axis=1, keepdims=True) / 10**0.5
    model = api.load("build/clips/clips.kilonet")
    assert np.mean(model.classify(x.round()[..., None]) == labels) > 0.95
    hiss = rng.standard_normal((100, 2400, 1)) * np.geomspace(20, 2000, 100)[:, None, None]
    assert np.mean(model.classify(hiss.round()) < 0) > 0.95
