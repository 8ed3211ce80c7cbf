"""A float32 model that moves to a chip without an FPU becomes int8, or says what it costs."""

import re
import shutil
from pathlib import Path

import pytest
from commands import PUMP, QUICK, kilonet, tone, write_takes
from tools import ROOT

from benchmarks.made_up_detector import random_detector

MODEL, M0 = "pump/pump.kilonet", ("--chip", "cortex-m0")


@pytest.fixture
def pump(pump_folder):
    shutil.copytree(pump_folder, "pump")


def export(*options):
    return kilonet("export", MODEL, "--out", "pump", "--json", *options).report


def test_with_its_training_log_it_becomes_int8_and_stays_so(pump):
    before = Path(MODEL).read_bytes()
    first = export(*M0, "--data", PUMP)
    assert (first["device"]["precision"], first["warnings"]) == ("int8", [])
    assert export("--format", "cmake")["model"] == first["model"]
    assert Path(MODEL).read_bytes() == before
    assert export("--precision", "float32")["warnings"] == []
    assert export()["device"]["precision"] == "float32"


def test_without_all_of_that_log_it_gives_the_cost_and_a_command_that_works(pump):
    Path("few.csv").write_text("".join(PUMP.read_text().splitlines(keepends=True)[:40]))
    report = export(*M0, "--data", "few.csv")
    [warning] = report["warnings"]
    assert f"float32 model takes {report['device']['cycles']:,} modelled cycles" in warning
    promised, command = re.search(r"times the ([\d,]+) .* Run: kilonet (.*) LOG", warning).groups()
    device = kilonet(*command.split(), PUMP, "--json").report["device"]
    assert (device["chip"], device["precision"]) == ("cortex-m0", "int8")
    assert device["cycles"] == pytest.approx(int(promised.replace(",", "")), rel=0.2)


def test_where_int8_would_spoil_it_the_warning_says_that():
    wide = ("--limit", "flow=-1e7:1e7", "--limit", "pressure=-1e7:1e7")
    assert kilonet("train", PUMP, "--target", "state", *QUICK, *wide, "--out", "pump").status == 0
    report = export(*M0, "--data", PUMP)
    assert report["device"]["precision"] == "float32"
    assert re.search("no FPU.* As int8 the model is .* worse", report["warnings"][-1])


def test_a_model_of_windows_is_timed_in_int8_too():
    logs = (write_takes(slow=tone(0.3), fast=tone(2)), "--target-from-filename", "--window", 16)
    assert kilonet("train", *logs, "--features", "rms", *QUICK, "--chip", "host").status == 0
    assert "has no FPU" in kilonet("export", "build/logs/logs.kilonet", *M0).err


@pytest.mark.parametrize("shape", [{}, {"channels": 1, "hop": 160, "rate": 8000}])
def test_a_detector_is_timed_in_int8_too(shape):
    random_detector(filters=4, dilations=[1], **shape).save("m.kilonet")
    assert "has no FPU" in kilonet("export", "m.kilonet", *M0).err


def test_a_detector_over_budget_is_told_only_what_detectors_take():
    random_detector(filters=4, dilations=[1]).save("m.kilonet")
    result = kilonet("export", "m.kilonet", "--max-cycles", 100)
    assert "or train with that budget, or use --precision int8." in result.err


def test_an_import_keeps_its_sources_floats_and_says_what_they_cost():
    network = ROOT / "tests/fixtures/keras_conv1d_float.tflite"
    report = kilonet("import", network, "--chip", "esp32c3", "--json").report
    assert report["device"]["precision"] == "float32"
    assert re.search(r"no FPU.* instructions: [\d.]+ times", report["warnings"][-1])


def test_trained_convolutions_do_not_call_themselves_imported():
    model = ROOT / "tests/released/format2-convolutions-int8.kilonet"
    assert kilonet("export", model, "--chip", "host", "--name", "m").status == 0
    for file in ("build/m/m.c", "build/m/m.h"):
        banner = Path(file).read_text().partition("*/")[0]
        assert "behind convolutions" in banner
        assert "imported" not in banner
