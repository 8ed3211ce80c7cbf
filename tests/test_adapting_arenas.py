"""Networks of images, and detectors, learn on the device."""

import numpy as np
import pytest
from commands import kilonet, train, write_log
from proving import assert_same_bits
from shortcuts import without_proof
from test_portable_c import REMARKS, findings, listed_deviations

import kilonet as api
from benchmarks.made_up_detector import as_int8, random_detector
from examples.images.make_images import write_pictures
from kilonet.codegen import generate
from kilonet.device.interfaces.detector_probes import bursts
from kilonet.errors import InputError
from kilonet.graph.adaptation.arena import LatestEvent
from kilonet.graph.adaptation.kind import BAD_LABEL
from kilonet.jobs.adaptation import with_adaptation

STRICT = "-O2 -ffast-math -Wall -Wextra -Werror"


def learning_detector(model):
    recordings = [bursts(model, 30 * model.input.hop, seed) for seed in range(12)]
    return with_adaptation(model, recordings, np.arange(12) % 3), recordings


PLAIN = random_detector(filters=8, dilations=(1, 2))
DETECTORS = {"float32": learning_detector(PLAIN), "int8": learning_detector(as_int8(PLAIN))}


def kept_step(strengths):
    logits = np.column_stack([np.zeros(len(strengths), int), strengths])
    return LatestEvent(first=1, apart=4, held=8, likely=-2).step(logits)


def test_a_stream_keeps_the_peak_of_the_latest_event():
    assert kept_step([9]) is None
    assert kept_step([9, -9, 1, 5, 2, -9, -8, -9, -7]) == 3
    assert kept_step([0, -9, 1, 5, 2, -9, -8, -9, -1, 1, -1]) == 9  # a weaker one, later
    assert kept_step([0, 5, *[-9] * 9, -4, -9]) == 11  # one that could not fire


def test_a_detector_learns_a_class_and_nothing():
    model, (first, second, *_) = DETECTORS["float32"]
    adapted = model.adapted([first, second] * 4, ["event 1", None] * 4)
    kind = adapted.adaptation
    seen = kind.observe(model, [first, second], False)
    logits, _ = kind.answer(model, adapted.adapter().state, seen.values, seen.outputs)
    for before, after, output in zip(seen.outputs, logits, (2, 0), strict=True):
        leads = [each[output] - np.delete(each, output).max() for each in (before, after)]
        assert leads[1] > leads[0] + kind.scales(model)[0] / 2
    broken = np.vstack([first, np.full_like(first[:1], np.nan), first[:8]])
    assert model.adapter().adapt([broken, first], [0, "other"]).tolist() == [-1, BAD_LABEL]


@pytest.mark.parametrize(("precision", "chip"), [("float32", "host"), ("int8", "cortex-m4f")])
def test_a_detectors_state_in_c_is_pythons_byte_for_byte(precision, chip):
    model, recordings = DETECTORS[precision]
    model = model.adapted(recordings[:2], [2, None]) if chip == "host" else model
    assert_same_bits(model, cflags=STRICT, chip=chip)


def test_a_detector_needs_examples_to_prepare_for_learning():
    with pytest.raises(InputError, match="--data"):
        with_adaptation(PLAIN)


def test_misra_holds_for_a_detector_that_learns():
    source = generate(DETECTORS["int8"][0], "net", cores=None)
    assert findings("net", source) - REMARKS <= listed_deviations()


def corners(lit, count, rng):
    """(count, 36): frames of 6 x 6 readings, each with one warm corner."""
    frames = rng.normal(20, 0.3, (count, 6, 6))
    frames[:, 3 * (lit // 2) :, 3 * (lit % 2) :][:, :3, :3] += 3
    return frames.reshape(count, -1)


@without_proof
def test_frames_learn_where_a_class_lies_for_a_new_user():
    rng, y = np.random.default_rng(0), np.arange(3).repeat(30)
    x = np.vstack([corners(each, 30, rng) for each in range(3)])
    log = write_log("log.csv", **{f"p{at}": each for at, each in enumerate(x.T)}, state=y)
    train(log, "--frame", "6x6", "--model", "conv", "--epochs", 5, "--effort", "quick", "--adapt")
    model = api.load("build/log/log.kilonet")
    # This user's first class is half like the second.
    own = [0.4 * corners(0, 25, rng) + 0.6 * corners(1, 25, rng), corners(1, 25, rng), x[-25:]]
    new, truth = np.stack(own, axis=1).reshape(75, -1).astype("f4"), np.arange(75) % 3
    adapted = model.adapted(new[:15], truth[:15])
    assert np.mean(model.classify(new) == truth) < 0.75
    assert np.mean(adapted.forward_unguarded(new).argmax(axis=1) == truth) > 0.95
    assert np.mean(adapted.classify(new) == truth) > 0.9
    assert_same_bits(model, cflags=STRICT, chip="host")


def test_pictures_learn_through_the_commands(tmp_path):
    write_pictures(tmp_path / "train", np.random.default_rng(0), 20)
    write_pictures(tmp_path / "new", np.random.default_rng(1), 2)
    quick = ("--epochs", 2, "--effort", "quick", "--name", "m", "--out", "m")
    assert not kilonet("train", "train", "--target-from-folder", "--adapt", *quick).status
    assert "It learnt from" in kilonet("adapt", "m/m.kilonet", "new", "--out", "n").err
    model = api.load("n/m.kilonet")
    pictures = np.random.default_rng(0).integers(0, 256, (8, *model.input.shape), np.uint8)
    assert not np.array_equal(model.invoke(pictures), model.plain.invoke(pictures))
    assert findings("net", generate(model, "net", cores=None)) - REMARKS <= listed_deviations()
