"""The C of a released model of every family, and its cost, so that a change shows as a diff."""

import pytest
from proving import proven
from tools import ROOT

import kilonet
from kilonet.codegen import generate

M4 = ("vfp", "dsp", "thumb2")
# The released file, and the families of cores that get a kernel.
MODELS = {
    "rows": ("1-classifier", ("vfp", "dsp")),
    "values": ("1-limited-regression", ("vfp", "dsp")),
    "counts": ("1-searched-int8", ("thumb1",)),
    "windows": ("1-windows-int8", ("vfp", "dsp")),
    "small": ("1-int8", ("avr",)),
    "alarms": ("1-anomaly", None),
    "window_alarms": ("1-windows-anomaly", M4),
    "forest": ("2-forest", M4),
    "boosted": ("2-boosted-int8", None),
    "history": ("2-history", M4),
    "features": ("2-features-int8", ("thumb1",)),
    "convolutions": ("2-convolutions-int8", M4),
    "sound": ("2-sound-int8", None),
    "imported_dense": ("2-tensors0-float-ends", M4),
    "imported_int8": ("2-tensors1-int8", M4),
    "imported_float": ("2-tensors3-float32", M4),
}
# Detectors with random weights, from benchmarks/made_up_detector.py.
DETECTORS = ("detector_samples", "detector_sound")
# As int8, from `convolutional_model` in benchmarks/made_up.py.
WINDOW_NETWORKS = ("separable", "dilated")


def released(name):
    return kilonet.load(ROOT / "tests" / "released" / f"format{MODELS[name][0]}.kilonet")


@pytest.mark.parametrize("name", MODELS)
def test_the_c_is_as_it_was(name, golden):
    for file, text in generate(released(name), name, cores=MODELS[name][1]).files.items():
        golden.assert_text(file, text)


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name][0][0] == "2"])
def test_the_cost_is_as_it_was(name, golden):
    golden.assert_cost(proven(released(name), most=8))


@pytest.mark.parametrize("name", WINDOW_NETWORKS)
def test_a_window_networks_c_and_cost_are_as_they_were(name, golden):
    assert_as_it_was(name, golden, most=4)


@pytest.mark.parametrize("name", DETECTORS)
def test_a_detectors_c_and_cost_are_as_they_were(name, golden):
    assert_as_it_was(name, golden)


def assert_as_it_was(name, golden, most=None):
    model = kilonet.load(ROOT / "tests" / "fixtures" / f"{name}.kilonet")
    for file, text in generate(model, name, cores=M4).files.items():
        golden.assert_text(file, text)
    golden.assert_cost(proven(model, most=most))
