"""Disturbed copies of windows have the noise, the gain and the tilt that were asked for."""

import numpy as np
import pytest

from kilonet.data.examples.windows import Windows, windows_of
from kilonet.data.prepare.disturbances import Disturbance, DisturbedWindows
from kilonet.graph import Sensor

COUNT, LENGTH = 60, 200
RNG = np.random.default_rng(0)
MOTION = (RNG.normal(size=(COUNT * LENGTH, 5)) * [0.1, 0.2, 0.2, 30, 0] + [0, 0, 1, 500, 0]).astype(
    "f4"
)
MOTION[:, 3:] = np.column_stack([MOTION[:, 3].round(), RNG.random(len(MOTION)) < 0.5])
SENSORS = (
    *(Sensor(f"acc_{axis}", "g", -2, 2, float(axis == "z")) for axis in "xyz"),
    Sensor("load", "", 300, 700, 500, whole=True),
    Sensor("door", "", 0, 1, 0.5, whole=True),
)
WINDOWS = Windows(MOTION, np.arange(COUNT) * LENGTH, LENGTH)


def disturbed(by):
    return DisturbedWindows(WINDOWS, SENSORS, by, is_sound=False, seed=1)


def degrees_between(a, b):
    cosines = (a * b).sum(axis=-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)
    return np.degrees(np.arccos(cosines.clip(-1, 1)))


def test_a_window_is_disturbed_alike_however_it_is_asked_for():
    windows = disturbed(Disturbance(0.3, 2, 0.5, at_random=True))
    x = windows[:]
    assert (x.shape, x.dtype) == (WINDOWS.shape, np.float32)
    assert np.array_equal(windows[7], x[7]) and np.array_equal(windows[[9, 2]], x[[9, 2]])
    assert np.array_equal(x[..., 3], x[..., 3].round())
    assert np.array_equal(x[..., 4], WINDOWS[:][..., 4])


def test_the_axes_of_a_sensor_share_their_level_of_noise():
    added = disturbed(Disturbance(noise=0.5))[:] - WINDOWS[:]
    assert added.std(axis=(0, 1)) == pytest.approx([*[0.5 * 0.03**0.5] * 3, 15, 0], rel=0.03)


def test_each_clip_gets_noise_at_its_own_level_whatever_silence_surrounds_it():
    sizes, levels = [500, 3000], [1000, 10]
    x = (np.repeat(levels, sizes) * np.sin(np.arange(3500))).astype("f4")[:, None]
    clips = windows_of(x, np.repeat([0, 1], sizes), np.ones(3500, bool), 4000, 4000)
    noisy = DisturbedWindows(clips, [Sensor("mic", "", -1e3, 1e3, 0)], Disturbance(0.1), True)
    assert (noisy[:] - clips[:]).std(axis=(1, 2)) == pytest.approx([70.7, 0.707], rel=0.05)


def test_gain_leaves_gravity_and_may_be_drawn_for_each_window():
    plain, x = WINDOWS[:][..., :3], disturbed(Disturbance(gain=2, at_random=True))[:][..., :3]
    gains = (x.std(axis=1) / plain.std(axis=1))[:, 0]
    assert x.mean(axis=1) == pytest.approx(plain.mean(axis=1), abs=1e-5)
    assert 0.5 <= gains.min() < 0.6 and 1.7 < gains.max() <= 2


def test_a_tilt_turns_gravity_by_up_to_its_angle():
    plain, x = WINDOWS[:][..., :3], disturbed(Disturbance(tilt=np.radians(30)))[:][..., :3]
    assert np.linalg.norm(x, axis=2) == pytest.approx(np.linalg.norm(plain, axis=2), rel=1e-5)
    assert 29 < degrees_between(x.mean(axis=1), plain.mean(axis=1)).max() < 30.01


def test_a_tilt_brings_in_the_gravity_of_an_axis_that_is_not_logged():
    level = Windows(np.zeros((COUNT, 2), "f4"), np.arange(COUNT), 1)
    x = DisturbedWindows(level, SENSORS[:2], Disturbance(tilt=np.radians(30)), False)[:]
    assert np.linalg.norm(x, axis=2).max() == pytest.approx(0.5, abs=0.01)
