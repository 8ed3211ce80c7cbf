"""Networks of pictures and of frames, from the files to the proof."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import PUMP, answers, kilonet, train, write_log
from PIL import Image

from examples.images.make_images import write_frames, write_pictures
from kilonet import load
from kilonet.graph.image_spec import ImageSpec
from kilonet.learn.conv_compiled import BATCH, CompiledNetwork
from kilonet.learn.image_design import design
from kilonet.learn.image_views import ImageAugmentation
from kilonet.learn.layers.activation import ActivationLayer
from kilonet.learn.losses import squared_error
from kilonet.learn.network import Sequential
from kilonet.learn.views import LabelledWindows
from kilonet.results.model_file import read

QUICK = ("--effort", "quick")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model of pictures. One of its test pictures is labelled wrongly."""
    root = tmp_path_factory.mktemp("images")
    write_pictures(root / "train", np.random.default_rng(0))
    write_pictures(root / "test", np.random.default_rng(1), 10)
    (root / "test/plus/0.png").rename(root / "test/cross/wrong.png")
    options = ("--test", root / "test", "--out", root / "m", "--save-config", root / "run.toml")
    result = kilonet(
        "train", root / "train", "--target-from-folder", "--name", "m", *QUICK, *options
    )
    assert result.status == 0, result.err
    return root


def write_frames_of(frames, **columns):
    pixels = {f"p{at}": each for at, each in enumerate(frames.reshape(len(frames), -1).T)}
    return write_log("frames.csv", **pixels, **columns)


def chosen(report):
    return next(trial for trial in report["search"]["trials"] if trial["chosen"])


def test_pictures_are_scored_with_noise_and_at_other_brightnesses(folder):
    training = read(folder / "m/m.kilonet").training
    found = training.robustness
    assert found.clean.score == training.test.accuracy
    assert [each.level for each in found.brightness] == [0.5, 0.7, 1.4, 2]
    assert found.noise[-1].score < found.noise[0].score > 0.85


def test_the_c_takes_bytes_and_every_command_takes_pictures(folder):
    header, file = (folder / "m/m.h").read_text(), folder / "m/m.kilonet"
    for words in ("uint8_t *m_input", "M_WIDTH 24", "M_HEIGHT 24", "M_CHANNELS 3", "red, green"):
        assert words in header
    assert kilonet("evaluate", file, folder / "test", "--json").report["test"]["accuracy"] > 0.85
    assert "was trained on" in kilonet("evaluate", file, folder / "train").err
    picture, model = folder / "test/cross/wrong.png", load(file)
    assert answers(file, picture) == ["plus"]
    pixels = np.asarray(Image.open(picture))[None]
    assert (
        model.classes[model.classify(pixels)[0]]
        == model.classes[model.invoke(pixels).argmax()]
        == "plus"
    )
    assert kilonet("predict", file, PUMP).refused("no PNG")


def test_a_picture_with_an_unclear_answer_is_unknown(folder):
    model, paths = load(folder / "m/m.kilonet"), sorted((folder / "test").glob("*/?.png"))
    pixels = np.array([np.asarray(Image.open(path)) for path in paths], np.float32)
    blends = (pixels[:, None] + pixels).reshape(-1, *pixels.shape[1:]) // 2
    check = model.margin_check
    assert all(0.9 < limit / check.usual < 1.6 for limit in check.limits)
    stricter = replace(check, limits=tuple(limit * 3 // 4 for limit in check.limits))
    model = replace(model, head=replace(model.head, margin_check=stricter))
    strangeness, unknown = model.examine(blends)[0], model.classify(blends) < 0
    assert unknown.mean() > np.mean(model.classify(pixels) < 0)
    assert (unknown == (strangeness > 100)).all()
    assert "int m_answer(const int8_t *y)" in (folder / "m/m.h").read_text()


def test_the_report_shows_the_mistakes_as_pictures(folder):
    page = (folder / "m/report.html").read_text()
    assert 'alt="cross, taken for plus"' in page and "wrong.png" in page


def test_float32_takes_the_same_bytes(folder):
    options = ("--precision", "float32", "--test", folder / "test", "--out", "f", "--json")
    report = kilonet("export", folder / "m/m.kilonet", *options).report
    assert (report["tensors"]["input"]["type"], report["device"]["precision"]) == (
        "uint8",
        "float32",
    )
    assert report["test"]["accuracy"] > 0.85 and report["device"]["mismatches"] == 0


def test_a_retrain_keeps_the_size_and_meets_a_budget(folder):
    shutil.copytree(folder / "m", "m")
    shutil.copytree(folder / "train", "larger")
    for path in Path("larger").glob("*/*"):
        Image.open(path).resize((64, 48)).save(path)
    options = ("--name", "m", "--out", "m", "--epochs", "1", "--max-cycles", "110k", "--json")
    report = kilonet("train", "larger", "--target-from-folder", *QUICK, *options).report
    assert report["image"]["width"] == 24 and not report["changes"]
    assert report["layers"][1] < 8 and report["device"]["cycle_bound"] <= 110_000
    assert kilonet("train", "--config", folder / "run.toml", "--size", "8x8").refused(
        "pins the image"
    )


def test_a_shape_that_moves_within_a_frame_takes_convolutions():
    write_frames(Path("thermal.csv"), np.random.default_rng(0))
    report = train("thermal.csv", "--frame", "8x8", *QUICK, target="shape")
    others = [t["score"] for t in report["search"]["trials"] if "2-D" not in t["method"]]
    assert "2-D" in chosen(report)["method"] and max(others) < 0.8
    assert report["test"]["accuracy"] > 0.95 and report["device"]["precision"] == "int8"
    assert "int thermal_classify(const float *x)" in Path("build/thermal/thermal.h").read_text()
    assert load("build/thermal/thermal.kilonet").classify(np.full((1, 64), np.nan)) == [-1]
    wrong = kilonet("train", "thermal.csv", "--target", "shape", "--frame", "8x6")
    assert wrong.refused("48 columns", "64 inputs")


def test_a_level_and_a_side_that_are_the_signal_are_not_augmented_away():
    """The first channel is in hundredths of a kelvin, and the second slopes left or right."""
    rng = np.random.default_rng(0)
    is_warm, is_left = rng.integers(2, size=(2, 300))
    frames = rng.normal(0, 1, (300, 2, 4, 6))
    frames[:, 0] = 29_500 + 10 * frames[:, 0] + 6 * is_warm[:, None, None]
    frames[:, 1] += 0.4 * (2 * is_left[:, None, None] - 1) * np.arange(-2.5, 3)
    log = write_frames_of(frames, state=np.array(list("abcd"))[2 * is_warm + is_left])
    report = train(log, "--frame", "6x4", "--model", "conv", *QUICK)
    methods = " ".join(trial["method"] for trial in report["search"]["trials"])
    for harmful in ("mirrored", "other levels"):
        assert harmful in methods and harmful not in chosen(report)["method"]
    assert report["test"]["accuracy"] > 0.75 and report["image"]["channels"] == 2


def test_a_dead_pixel_does_not_move_the_others():
    """The count of columns alone would take the ambient temperature for the last pixel."""
    pixels = {f"p{at}": np.random.default_rng(at).random(40) for at in range(5)}
    pixels["ambient"], pixels["p1"] = pixels.pop("p4"), [""] * 40
    command = ("inspect", write_log("f.csv", **pixels, state=list("ab") * 20), "--target", "state")
    assert "--fill p1=" in kilonet(*command, "--frame", "2x2").err
    assert kilonet(*command, "--frame", "2x2", "--fill", "p1=0", "--ignore", "ambient").status == 0
    assert kilonet(*command, "--size", "2x2").refused("--frame")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_retrain_from_a_label_file_keeps_the_size_and_bears_a_lone_picture(folder):
    shutil.copytree(folder / "m", "m")
    Path("flat").mkdir()
    paths = sorted((folder / "test").glob("*/*"))
    for number, path in enumerate(paths * 2):
        Image.open(path).rotate(90 * (number // len(paths))).resize((9, 9)).save(
            f"flat/{number}.png"
        )
    labels = ["lone", *(path.parent.name for path in (paths * 2)[1:])]
    write_log("flat/labels.csv", file=[f"{at}.png" for at in range(len(labels))], shape=labels)
    options = ("--name", "m", "--out", "m", "--epochs", "1", "--precision", "float32", "--json")
    result = kilonet("train", "flat", "--labels", "flat/labels.csv", *QUICK, *options)
    assert result.report["image"]["width"] == 24 and "test pictures have no" in result.err


def test_a_number_is_learnt_from_frames():
    rng = np.random.default_rng(0)
    frames = rng.normal(0, 0.1, (200, 4, 4)) + (level := rng.uniform(0, 5, 200))[:, None, None]
    log = write_frames_of(frames, state=100 + level)
    report = train(log, "--frame", "4x4", "--model", "conv", *QUICK)
    assert report["test"]["rmse"] < 0.2 * report["test"]["baseline"]


@pytest.mark.parametrize(("height", "width"), [(2, 5), (18, 21)])
def test_the_trainer_draws_the_views_that_numpy_defines(height, width):
    rng, steps = np.random.default_rng(0), height * width
    values, starts = rng.standard_normal((3 * steps, 2), np.float32), np.arange(3) * steps
    images = LabelledWindows(values, steps, starts, 0 * starts, np.zeros((3, 1)), np.ones(3))
    views = ImageAugmentation(True, True, True).views(width, images, BATCH, rng)
    compiled = CompiledNetwork(Sequential([ActivationLayer((steps, 2), "identity")]), squared_error)
    compiled._show(views)
    np.testing.assert_allclose(compiled._answers(1, None), views.array(), atol=1e-4)


@pytest.mark.parametrize("sides", [(2, 2), (256, 2), (3, 97), (32, 24), (256, 256)])
def test_any_size_is_pooled_down_to_a_few_pixels(sides):
    assert 1 <= design(ImageSpec(*sides, 1), (8, 16, 32), False, 2)[-1].shape[0] <= 16
