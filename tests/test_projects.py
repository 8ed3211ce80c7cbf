"""The Arduino library, the CMake folder and the example firmware, built by their own tools."""

import os
import re
import shutil
import subprocess
import sys
import threading
import time
import zipfile
from dataclasses import replace
from itertools import islice
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from commands import PUMP, QUICK, kilonet, snapshot, train
from tools import ROOT, need

from benchmarks import made_up_detector
from benchmarks.made_up import as_int8, random_model, random_rows, random_signal, windowed_model
from kilonet import load
from kilonet.codegen import generate
from kilonet.codegen.projects import ARDUINO_LIBRARY
from kilonet.device.interfaces.detector_probes import bursts
from kilonet.graph import Target
from kilonet.graph.compose import with_sensors
from kilonet.graph.heads import Values

FIRMWARE = ROOT / "examples" / "firmware"
M4F = "-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard"
# flow, pressure, and the state that the pump's own curve gives
READINGS = [(30, 3.0, "normal"), (30, 2.4, "wear"), (30, 1.7, "severe"), (30, 9999, "unknown")]


def run(program, *arguments, **options):
    command = [need(program), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def export(model_file, *options):
    return kilonet("export", model_file, "--json", *options).report


def built_for_the_uno(sketch, cache):
    """What the build said."""
    Path("objects").mkdir()
    Path("libraries").mkdir(exist_ok=True)
    return run(
        "arduino-builder",
        *("-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder"),
        *("-tools", "/usr/bin", "-libraries", "libraries", "-fqbn", "arduino:avr:uno"),
        *("-build-path", Path("objects").absolute(), "-build-cache", cache, "-warnings", "all"),
        # Debian 12's own WString.cpp does not compile without this.
        "-prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__",
        sketch,
    )


def library_of(model, name):
    path = Path("library.zip")
    path.write_bytes(ARDUINO_LIBRARY.content(model, generate(model, name)))
    return path


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("arduino-core")


@pytest.fixture
def uno(cache):
    """Installs a library, builds its sketch, and gives the first lines that it prints."""

    def printed(library, lines, rows=None):
        shutil.unpack_archive(library, "libraries")
        (sketch,) = Path("libraries").glob("*/examples/*/*.ino")
        if rows is not None:
            sketch.write_text(with_readings(sketch.read_text(), rows))
        said = built_for_the_uno(sketch, cache)
        assert not re.search(r"libraries/.*warning|WARNING", said), said
        return serial_lines(f"objects/{sketch.name}.elf", lines)

    return printed


def with_readings(sketch, rows):
    """The sketch as a user changes it: readSensors gives these rows in turn."""
    table = ", ".join(map(repr, rows.ravel().tolist()))
    body = f"""
      static const {"int32_t" if rows.dtype.kind == "i" else "float"} rows[] = {{{table}}};
      static int next;
      for (int i = 0; i < {rows.shape[-1]}; i++) x[i] = rows[next++ % {rows.size}];
    """
    changed, count = re.subn(
        r"(void readSensors\(.*?\{).*?\n\}", rf"\1{body}}}", sketch, flags=re.S
    )
    assert count == 1
    return changed.replace("delay(1000)", "delay(1)")


def serial_lines(firmware, count):
    command = [need("simavr"), "-m", "atmega328p", "-f", "16000000", firmware]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, errors="replace"
    ) as process:
        timer = threading.Timer(60, process.kill)
        timer.start()
        # simavr colours each line, and shows its CR and LF as dots.
        lines = [re.sub(r"\x1b\[\d+m|\.\.\n", "", line) for line in islice(process.stderr, count)]
        timer.cancel()
        process.kill()
    return lines


def test_the_pump_sketch_prints_the_right_classes_on_an_uno(uno, pump_folder):
    export(pump_folder / "pump.kilonet", "--format", "arduino")
    rows = np.float32([reading[:2] for reading in READINGS])
    states = [reading[2] for reading in READINGS]
    assert uno("build/pump/pump.zip", 5, rows) == ["self-test passed", *states]


@pytest.mark.parametrize(
    "options",
    [QUICK, (*QUICK, "--precision", "int8"), ("--model", "trees")],
    ids=["float32", "int8", "trees"],
)
def test_an_unchanged_sketch_judges_typical_readings(uno, options):
    train(PUMP, *options, "--chip", "uno", "--format", "arduino")
    model = load("build/pump/pump.kilonet")
    (answer,) = model.classify([[sensor.offset for sensor in model.sensors]])
    assert answer >= 0
    assert uno("build/pump/pump.zip", 2) == ["self-test passed", model.classes[answer]]


@pytest.mark.parametrize("whole", [False, True], ids=["float32", "int8"])
def test_a_regression_sketch_prints_values_under_the_users_names(uno, whole):
    model = random_model((3, 5, 2), task="regress")
    names = ['a "b" \\ %d', "*/ ??/"]
    sensors = tuple(replace(sensor, unit="*/ m\\") for sensor in model.sensors)
    model = replace(with_sensors(model, sensors), head=Values(tuple(map(Target, names))))
    rows = np.vstack([random_rows(model, 1), np.full((1, 3), 1e30, np.float32)])
    if whole:
        model = as_int8(model)
        rows = np.rint(np.minimum(rows * np.array(model.input_scales), 2e9)).astype(int)
    expected = model.forward_int(rows) / model.output_scales if whole else model.forward(rows)
    passed, *values, last = uno(library_of(model, "level"), 4, rows)
    assert (passed, last) == ("self-test passed", "unknown")
    assert [line.split(": ")[0] for line in values] == names
    assert [float(line.split(": ")[1]) for line in values] == pytest.approx(expected[0], abs=1e-5)


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_a_windowed_sketch_answers_every_hop(uno, task):
    signal = random_signal(16, 2)
    outputs = 3 if task == "classify" else 1
    model = windowed_model(signal, (8, outputs), 16, lambda each: each.channel == 0, task)
    if task == "classify":
        model = replace(model, input=replace(model.input, rate=400))
        answers, first = np.unique(model.classify(signal), return_index=True)
        assert len(answers) > 1
        lines = uno(library_of(model, "fan"), len(first), signal[first])
        assert lines == [model.classes[answer] for answer in answers]
    else:
        values = [float(line[4:]) for line in uno(library_of(model, "fan"), 2, signal[:2])]
        assert values == pytest.approx(model.forward(signal[:2])[:, 0], abs=1e-5)


def test_a_detectors_sketch_prints_its_events(uno):
    model = made_up_detector.as_int8(made_up_detector.random_detector(1, 2, 4, (1, 2), rate=100))
    model = replace(model, head=replace(model.head, thresholds=(5, 5, 5)))
    rows = np.rint(bursts(model, 90) * model.input_scales).astype(int)
    found, rows[-1] = model.detect(rows[:-1] / model.input_scales), 32767
    lines = [f"event {c} {p} %" for c, p in zip(found.classes, found.confidence, strict=True)]
    assert uno(library_of(model, "wand"), len(lines) + 2, rows) == [*lines, "unknown", lines[0]]


def test_the_harness_sketch_builds_for_the_uno(cache, pump_folder):
    options = ("--chip", "uno", "--precision", "int8", "--data", PUMP, "--format", "harness")
    assert kilonet("export", pump_folder / "pump.kilonet", *options).status == 0
    said = built_for_the_uno("build/pump/pump_harness/pump_harness.ino", cache)
    assert not re.search(r"pump.*warning", said), said
    assert "Sketch uses" in said


def test_the_library_follows_arduinos_specification():
    name = "n" * 70
    with zipfile.ZipFile(library_of(random_model((2, 3)), name)) as archive:
        (root,) = zipfile.Path(archive).iterdir()
        lines = (root / "library.properties").read_text().splitlines()
        fields = dict(line.split("=", 1) for line in lines if not line.startswith("#"))
        assert re.fullmatch(r"[A-Za-z0-9][\w.-]{0,62}", root.name)
        assert {"name", "author", "maintainer", "sentence", "paragraph", "url"} < set(fields)
        assert all(fields.values())
        assert fields["name"] == root.name
        assert all(urlsplit(fields["url"])[:2])
        assert re.fullmatch(r"\d+\.\d+\.\d+", fields["version"])
        assert (root / "src" / fields["includes"]).exists()
        (example,) = (root / "examples").iterdir()
        assert (example / f"{example.name}.ino").exists()


BOARD = """
#include <stdio.h>
#include <stdlib.h>
#define F(text) text
static unsigned long now = -1000UL, opens; /* the counter is about to wrap */
unsigned long millis() { return now; }
void delay(unsigned long ms) { now += ms; }
struct Port {
    void begin(long) {}
    explicit operator bool() { return now + 1000 >= opens; }
    void println(const char *text) { printf("%s at %lu", text, now + 1000); }
};
#ifndef USE_TINYUSB
Port Serial;
#endif
#include "examples/Predict/Predict.ino"
int main(int, char **words) { opens = atol(words[1]); setup(); }
"""


@pytest.mark.parametrize("core", [[], ["-DUSE_TINYUSB"]], ids=["plain", "adafruit"])
def test_the_sketch_waits_for_a_usb_port_but_not_for_ever(core):
    """On a stand-in for a board. As on Adafruit's nRF52 core, Serial may come with a library."""
    shutil.unpack_archive(library_of(random_model((2, 3)), "pump"))
    Path("pump/board.cpp").write_text(BOARD)
    if core:
        Path("pump/src/Adafruit_TinyUSB.h").write_text("Port Serial;\n")
    run("g++", "-Wall", "-Werror", *core, "-Ipump/src", "pump/board.cpp", "pump/src/pump.c")
    for opens, prints in ((0, 0), (1500, 1500), (10**9, 3000)):
        assert subprocess.getoutput(f"./a.out {opens}") == f"self-test passed at {prints}"


def test_the_library_is_the_same_bytes_on_another_day(monkeypatch):
    model = random_model((2, 3))
    today, tomorrow = library_of(model, "pump").read_bytes(), time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert library_of(model, "pump").read_bytes() == today


def test_a_library_from_an_earlier_run_never_keeps_the_older_model():
    train(PUMP, *QUICK, "--format", "arduino")
    train(PUMP, *QUICK, "--seed", "1")
    with zipfile.ZipFile("build/pump/pump.zip") as archive:
        assert archive.read("pump/src/pump.c") == Path("build/pump/pump.c").read_bytes()


def test_the_users_own_project_files_are_left_alone(pump_folder):
    Path("src").mkdir()
    Path("src/CMakeLists.txt").write_text("project(mine C)\n")
    with zipfile.ZipFile("src/pump.zip", "w") as archive:
        archive.writestr("pump/library.properties", "name=pump\n")
    mine, command = snapshot(Path("src")), ("export", pump_folder / "pump.kilonet", "--out", "src")
    assert kilonet(*command, "--format", "cmake").refused("CMakeLists.txt", "left alone")
    assert kilonet(*command, "--format", "arduino").refused("pump.zip", "left alone")
    assert kilonet(*command, "--format", "make").refused("arduino, cmake", "'make'")
    assert snapshot(Path("src")) == mine
    assert kilonet(*command, "--format", "c").status == 0
    assert mine.items() < snapshot(Path("src")).items()


@pytest.fixture(scope="module")
def two_models(tmp_path_factory, pump_folder):
    """A CMake project with a program for the host, and the example firmware."""
    folder, model_file = tmp_path_factory.mktemp("project"), pump_folder / "pump.kilonet"
    export(model_file, "--format", "cmake", "--out", folder / "my models/pump")
    as_integers = ("--name", "test", "--precision", "int8", "--data", PUMP)
    export(model_file, "--format", "cmake", "--out", folder / "test", *as_integers)
    shutil.copytree(FIRMWARE, folder, dirs_exist_ok=True)
    (folder / "both.cpp").write_text("""
        #include <stdio.h>
        #include "pump.h"
        #include "test.h"
        int main() {
            const float x[] = {30, 1.7f};
            printf("%s %s", pump_label(pump_classify(x)), test_label(test_classify(x)));
            return pump_self_test() || test_self_test();
        }
    """)
    (folder / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.13)
        project(product C)
        add_subdirectory("my models/pump")
        add_subdirectory(test)
        if(CMAKE_CROSSCOMPILING)
            add_executable(product startup.c uart.c main.c)
            target_link_options(product PRIVATE
                -nostdlib -T${CMAKE_SOURCE_DIR}/stm32f405.ld -Wl,--gc-sections)
        else()
            enable_language(CXX)
            add_executable(product both.cpp)
        endif()
        target_link_libraries(product PRIVATE kilonet::pump kilonet::test)
    """)
    return folder


def cmake_build(project, *settings):
    need("make")
    said = run("cmake", "-S", project, "-B", "made", "-Werror=dev", *settings)
    said += run("cmake", "--build", "made")
    assert "warning" not in said.lower(), said
    return "made/product"


def verdicts(printed):
    return [line.split(": ")[1] for line in printed.splitlines() if line.startswith("flow ")]


def test_two_cmake_folders_link_into_one_program_for_the_host(two_models):
    need("g++")
    assert run(cmake_build(two_models)) == "severe severe"


def test_a_cmake_folder_builds_for_the_m4f_and_runs(two_models):
    firmware = cmake_build(
        two_models,
        "-DCMAKE_SYSTEM_NAME=Generic",
        "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY",
        f"-DCMAKE_C_COMPILER={need('arm-none-eabi-gcc')}",
        f"-DCMAKE_C_FLAGS={M4F} -O2 -ffreestanding",
    )
    board = ["-M", "netduinoplus2", "-nographic", "-no-reboot", "-kernel", firmware]
    printed = run("qemu-system-arm", *board, stdin=subprocess.DEVNULL)
    assert verdicts(printed) == [reading[2] for reading in READINGS]
    assert "pump_probabilities" not in run("arm-none-eabi-nm", firmware)


def test_the_example_firmware_runs_with_one_command():
    need("arm-none-eabi-gcc")
    need("qemu-system-arm")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = run("sh", FIRMWARE / "run.sh", env=os.environ | {"PATH": path})
    assert "self-test passed" in printed
    assert verdicts(printed) == [reading[2] for reading in READINGS]
    assert "warning" not in printed
