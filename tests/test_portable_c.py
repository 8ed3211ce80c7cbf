"""--portable writes no assembly and passes a MISRA check; otherwise one family has a kernel."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from commands import PUMP, QUICK, kilonet, train
from proving import ARM_GCC, assert_same_bits
from random_graphs import model_of
from random_trees import random_ensemble
from tools import ROOT, need

import kilonet as api
from benchmarks import made_up_detector
from benchmarks.made_up import (
    as_int8,
    convolutional_model,
    familiar_with,
    random_model,
    random_rows,
    random_signal,
    windowed_model,
)
from benchmarks.tflite_files import Writer
from kilonet.codegen import generate
from kilonet.device.chips import find_chip
from kilonet.graph.compose import with_sensors
from kilonet.graph.extractor import FeatureExtractor
from kilonet.graph.graph import Graph
from kilonet.graph.heads import Anomaly
from kilonet.graph.inputs import HistoryInput
from kilonet.graph.ops import ACTIVATIONS
from kilonet.graph.ops.averages import Averages
from kilonet.jobs.adaptation import with_adaptation
from kilonet.learn.conv_design import WindowDesign
from kilonet.passes.quantize import quantize

CPPCHECK = "--addon=misra --enable=warning,style,portability --platform=unix32 --quiet"
AS_GCC = "-D__GNUC__=12 -U__AVR__ -U__clang__ -U__cplusplus"
REMARKS = {"variableScope"}  # cppcheck's own taste, and no MISRA rule


def with_history(network):
    """Its three inputs become a reading and two averages of it."""
    sensors = network.sensors[:1]
    return FeatureExtractor.of(HistoryInput(sensors), Averages.of(sensors, [2, 8])).feeding(network)


def of_every_kind():
    """Between them they have every op and every head of a trained model."""
    signal, rows = random_signal(20, 2), random_model((3, 8, 3))
    first, *others = (replace(sensor, whole=True) for sensor in rows.sensors)
    spare = replace(first, name="spare", used=False, always_guarded=True)
    guarded = with_sensors(rows, [spare, replace(first, limit=(first.low, first.high)), *others])
    values = random_model((3,) * (len(ACTIVATIONS) + 2), task="regress")
    curves = iter(ACTIVATIONS.values())
    ops = (next(curves) if each in values.activations else each for each in values.ops)
    values = replace(values, graph=Graph.chain(ops))
    huge, sound = random_signal(8, 1, size=1e9), random_signal(600, 1)
    forest, boosted = random_ensemble(1, classes=3), random_ensemble(23, classes=0)
    dilated = WindowDesign("dilated", (4,), 2)
    return {
        "guarded": guarded,
        "counts": as_int8(guarded, wide=[1]),
        "curves": values,
        "whole_curves": as_int8(values),
        "alarms": as_int8(replace(rows, head=Anomaly())),
        "history": with_history(rows),
        "wary_rows": as_int8(familiar_with(rows, random_rows(rows))),
        "wary_features": familiar_with(windowed_model(signal), signal),
        "wary_sound": quantize(familiar_with(convolutional_model(sound, 150, 8000), sound), sound),
        "windows": quantize(windowed_model(signal), signal),
        "alarm_stream": quantize(replace(windowed_model(signal, (4, 2)), head=Anomaly()), signal),
        "filters": convolutional_model(signal, 10, task="regress"),
        "residual": convolutional_model(signal, 10, design=dilated),
        "wide": quantize(convolutional_model(signal, 10, task="regress", design=dilated), signal),
        "sound": quantize(convolutional_model(sound, 200, 8000), sound),
        "levels": windowed_model(huge, (1,), 1, lambda each: each.kind == "RMS", "regress"),
        "detector": made_up_detector.random_detector(2, 3, 5, (1, 2), 2),
        "whole_detector": made_up_detector.as_int8(made_up_detector.random_detector(dilations=[2])),
        "listener": made_up_detector.as_int8(
            made_up_detector.random_detector(1, 160, 4, [1], rate=8000)
        ),
        "calibrated": with_adaptation(as_int8(values)),
        "calibrated_stream": with_adaptation(convolutional_model(signal, 10, task="regress")),
        "forest": api.from_sklearn(forest.estimator, forest.x),
        "boosted": quantize(api.from_sklearn(boosted.estimator, boosted.x), boosted.rows),
    }


MODELS = of_every_kind()


def findings(name, source):
    for file, text in source.files.items():
        Path(file).write_text(text)
    command = [need("cppcheck"), *CPPCHECK.split(), *AS_GCC.split(), "--template={id}", f"{name}.c"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {each.removeprefix("misra-c2012-") for each in (done.stdout + done.stderr).split()}


def listed_deviations():
    manual = (ROOT / "docs/reference/c-interface.md").read_text()
    return set(re.findall(r"^\| (\d+\.\d+) \|", manual, re.MULTILINE))


@pytest.mark.parametrize("name", MODELS)
def test_misra_reports_only_the_listed_deviations(name):
    source = generate(MODELS[name], name, cores=None)
    assert not re.search(r"\b(__asm__|asm)\b", source.code)
    assert findings(name, source) - REMARKS <= listed_deviations()


@pytest.mark.parametrize("name", ["conv1d_int8_inside", "conv2d_float", "dilated_int8", "dense"])
def test_misra_holds_for_tensor_models(name):
    w = Writer((3,))
    dense = w.content(w.curve("SOFTMAX", w.dense(w.input, 5)))
    path = ROOT / "tests" / "fixtures" / f"keras_{name}.tflite"
    model = model_of(dense if name == "dense" else path.read_bytes())
    if name == "dense":
        model = replace(model, head=replace(model.head, names=tuple("abcde")))
        model = replace(model, input=replace(model.input, sensors=model.sensors * 3))
    assert findings("net", generate(model, "net", cores=None)) - REMARKS <= listed_deviations()


def test_the_check_sees_a_body_without_braces():
    source = generate(random_model((2, 3)), "net", cores=None)
    bare = "static int net_odd(int x) { int y = 0; if (x > 0) y = 1; return y; }\n"
    found = findings("net", replace(source, code=source.code + bare))
    assert "15.6" in found - listed_deviations()


@pytest.mark.parametrize("name", MODELS)
def test_portable_c_is_exact_where_the_compiler_may_fuse(name):
    model, cc = MODELS[name], (None, ARM_GCC)[len(name) % 2]
    source, most = generate(model, "net", cores=None), None if model.task == "detect" else 30
    assert_same_bits(model, cc, "-O2 -ffast-math -Wall -Wextra -Werror", source=source, most=most)


def test_an_export_stays_portable_until_told_otherwise(pump_folder):
    def has_assembly(*options):
        assert kilonet("export", model, "--out", "out", *options).status == 0
        return "__asm__" in Path("out/pump.c").read_text()

    model = pump_folder / "pump.kilonet"
    assert not has_assembly("--portable")
    model = "out/pump.kilonet"
    assert not has_assembly("--chip", "cortex-m7")
    assert has_assembly("--no-portable")
    assert api.export(model, "out", portable=True).report["device"]["portable"]


def test_another_precision_or_a_retrain_keeps_the_folders_build(pump_folder):
    model = Path(shutil.copytree(pump_folder, "build/pump"), "pump.kilonet")
    kilonet("export", model, "--portable", "--chip", "cortex-m7")
    kilonet("export", model, "--precision", "int8", "--data", PUMP)
    device = kilonet("export", model, "--json").report["device"]
    assert (device["chip"], device["portable"]) == ("cortex-m7", True)
    assert train(PUMP, *QUICK)["device"]["portable"]


@pytest.mark.parametrize(
    "damage", ['"comment": "x", "chip": "uno"', '"chip": "z80"', '"chip": 1,,']
)
def test_a_damaged_note_of_the_last_build_is_written_anew(pump_folder, damage):
    folder = Path(shutil.copytree(pump_folder, "build/pump"))
    note = folder / "pump.build.json"
    before = note.read_text()
    note.write_text(before.replace('"name": "pump"', f'"name": "pump", {damage}'))
    assert note.read_text() != before
    assert (
        kilonet("export", folder / "pump.kilonet", "--json").report["device"]["chip"]
        == "cortex-m4f"
    )
    assert json.loads(note.read_text())["kilonet_build"] == {"name": "pump"}


def test_no_models_name_can_make_a_function_clash_with_a_variable():
    """The variable end_bits would hide the function NAME_bits of a model named end."""
    cores = (None, ("vfp", "dsp"), ("thumb1",), ("avr",))
    code = "".join(generate(m, "net", cores=each).code for m in MODELS.values() for each in cores)
    words = set(re.findall(r"(?<![.>\w])[a-z]\w*_\w+", re.sub(r"(?s)/\*.*?\*/", "", code)))
    endings = tuple(word.removeprefix("net") for word in words if word.startswith("net_"))
    assert [
        word for word in words if word.endswith(endings) and not word.startswith(("net_", "pgm_"))
    ] == []


@pytest.mark.parametrize(
    ("chip", "instructions"),
    [("cortex-m4f", {"smlad"}), ("rp2040", {"ldrsb"}), ("uno", {"mulsu"}), ("esp32c3", set())],
)
def test_only_the_chips_family_has_a_kernel_and_the_file_is_right_elsewhere(chip, instructions):
    model = as_int8(random_model((5, 9, 3)))
    source = generate(model, "net", cores=find_chip(chip).kernels)
    assert set(re.findall(r"\b(smlad|ldrsb|mulsu)\b", source.code)) == instructions
    for other in ("cortex-m4f", "cortex-m0"):
        assert_same_bits(model, chip=other, source=source, most=20)
