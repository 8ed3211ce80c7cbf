"""The exported C in a user's own project."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import QUICK, pump_columns, train, write_log
from proving import ARM_GCC
from tools import need

from benchmarks.made_up import as_int8, random_model
from kilonet.codegen import generate
from kilonet.graph.compose import with_sensors

WARNINGS = "-Wall -Wextra -Wconversion -Wdouble-promotion -Wshadow -Werror"
M4F = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16"
ZIG_M4F = "-target thumb-freestanding-eabihf -mcpu=cortex_m4+vfp4d16sp"
HOSTILE = ("LOW", "HIGH", "1st", "*/", "/* ??/", 'a"\\', "низкий", "low", "-1", "%s\n#error")


def write(model, name="net"):
    for file, text in generate(model, name).files.items():
        Path(file).write_text(text, encoding="utf-8")


def run(program, arguments=""):
    command = [sys.executable, "-m", "ziglang", "cc"] if program == "zig" else [need(program)]
    done = subprocess.run(command + arguments.split(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not done.stderr
    return done.stdout


def with_hostile_names(model):
    sensors = tuple(replace(s, name=n, unit=n) for s, n in zip(model.sensors, HOSTILE, strict=True))
    limited = replace(sensors[0], limit=(-1e6, 1e6))
    model = with_sensors(model, (limited, *sensors[1:]))
    return replace(model, head=replace(model.head, names=HOSTILE))


@pytest.mark.parametrize("language", ["-std=c99 -pedantic", "-x c++ -std=c++11"])
@pytest.mark.parametrize(("cc", "chip"), [("gcc", ""), (ARM_GCC, M4F), ("zig", ZIG_M4F)])
def test_it_compiles_silently(cc, chip, language):
    for model in (
        with_hostile_names(random_model((10, 40, 10))),
        random_model((3, 5, 5, 2), task="regress", activation="tanh"),
        random_model((1, 2, 1), activation="sigmoid"),
        random_model((2, 1), task="regress"),
        as_int8(with_hostile_names(random_model((10, 40, 10))), wide=[1]),
        as_int8(random_model((3, 5, 5, 2), task="regress", activation="tanh")),
    ):
        write(model)
        run(cc, f"{language} {chip} {WARNINGS} -O2 -c net.c -o net.o")
        assert Path("net.o").stat().st_size


def test_labels_survive_arduinos_macros_and_the_c_syntax():
    write(with_hostile_names(random_model((10, 4, 10))))
    Path("main.c").write_text(
        "#include <stdio.h>\n#define LOW 0\n#define HIGH 1\n#define B1 1\n#define abs(x) no\n"
        '#define min(a,b) no\n#define max(a,b) no\n#define round(x) no\n#include "net.c"\n'
        'int main(void) { for (int i = -1; i < NET_CLASSES; i++) printf("%s|", net_label(i));\n'
        "return NET_CLASS_LOW + NET_CLASS_1ST - 2; }"
    )
    run("gcc", "-std=c99 main.c -o main")
    assert run("./main").split("|")[:-1] == ["unknown", *HOSTILE]


def test_two_models_three_files_one_firmware():
    write(random_model((2, 16, 3)), "pump")
    write(random_model((4, 8, 2), task="regress"), "fan")
    both = '#include "pump.h"\n#include "fan.h"\n'
    Path("check.cpp").write_text(both + 'extern "C" int check() { return fan_self_test(); }')
    Path("main.c").write_text(
        both + "int check(void);\nint main(void) { return pump_self_test() + check(); }"
    )
    run("gcc", "main.c check.cpp pump.c fan.c -o main")
    assert run("./main") == ""
    Path("unity.c").write_text('#include "pump.c"\n#include "fan.c"\n')
    run(ARM_GCC, f"{M4F} {WARNINGS} -O2 -c unity.c")


def test_the_header_of_another_model_is_an_error():
    write(random_model((2, 4, 3), seed=1))
    Path("net.h").write_text(generate(random_model((2, 4, 3), seed=2), "net").header)
    done = subprocess.run([need("gcc"), "-c", "net.c"], capture_output=True, text=True)
    assert "belongs to another model" in done.stderr


@pytest.mark.parametrize("level", ["-O0", "-O2", "-Os"])
def test_it_needs_no_library_no_double_and_no_static_ram(level):
    write(random_model((40, 50, 30), activation="tanh"))
    run(ARM_GCC, f"{M4F} {level} -c net.c")
    assert run("arm-none-eabi-nm", "--undefined-only net.o") == ""
    assert run("arm-none-eabi-size", "net.o").splitlines()[1].split()[1:3] == ["0", "0"]


@pytest.mark.parametrize("width", [1, 3, 255, 256, 257])
def test_any_width_is_clean_under_sanitizers(width):
    write(random_model((width, width, 5, width)))
    Path("main.c").write_text(
        '#include "net.h"\nint main(void) { static float x[NET_INPUTS], p[NET_CLASSES];\n'
        "net_probabilities(x, p); return net_self_test(); }"
    )
    run("gcc", "-fsanitize=address,undefined -fno-sanitize-recover=all main.c net.c -o main")
    assert run("./main") == ""


def test_a_regressor_has_no_classify():
    write(random_model((2, 4, 1), task="regress"))
    assert "net_forward" in Path("net.h").read_text()
    assert "classify" not in Path("net.h").read_text() + Path("net.c").read_text()


@pytest.mark.parametrize(("gain", "offset"), [(1e5, 101325), (40, 8_388_608), (1e-6, 0)])
def test_raw_units_of_any_size_keep_the_score(gain, offset):
    columns = pump_columns()
    write_log("log.csv", **columns | {"pressure": columns["pressure"] * gain + offset})
    assert train("log.csv", "--hidden", "16")["test"]["accuracy"] > 0.94


def test_a_rare_class_is_reported_beside_the_baseline():
    rng = np.random.default_rng(0)
    fault = np.arange(4000) % 100 == 0
    write_log("log.csv", level=rng.normal(6.0 * fault), state=np.where(fault, "fault", "ok"))
    test = train("log.csv", *QUICK)["test"]
    assert test["baseline"] == pytest.approx(0.99, abs=0.002)
    assert test["recall"]["fault"] > 0.8


def test_importing_and_training_touch_no_global_state():
    script = """
import random, warnings, numpy as np, sklearn.base, polars
def state():
    return np.geterr(), np.get_printoptions(), random.getstate(), np.random.get_state()[1].tolist()
before = state()
import kilonet
kilonet.Classifier(2, epochs=1).fit([[0.], [1.]], [0, 1]).model_.forward([[np.inf]])
assert state() == before
"""
    assert subprocess.run([sys.executable, "-W", "error", "-c", script]).returncode == 0
