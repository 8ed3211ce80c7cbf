"""Networks with several inputs or outputs, from the .tflite file to the board."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from boards import running
from commands import kilonet
from random_graphs import model_of
from test_board import HARNESS, MODEL, program
from tflite_micro.python.tflite_micro import runtime
from tools import need

from benchmarks.tflite_files import Writer
from kilonet import CheckError, InputError, load
from kilonet.codegen import generate
from kilonet.device.chips import find_chip
from kilonet.device.probes import proof_vectors
from kilonet.device.verify import prove
from kilonet.importers.tflite import network
from kilonet.options import Toolchain


def two_inputs(dtype="int8"):
    w = Writer((6,), dtype)
    left, right = w.dense(w.input, 4, "relu"), w.dense(w.add_input((9,), scale=2.0), 4)
    return w.content(w.curve("SOFTMAX", w.dense(w.arithmetic("ADD", left, right), 3)))


def two_outputs(dtype="int8"):
    """The second output is made first, and a later layer reads it."""
    w = Writer((6, 5, 3), dtype)
    hidden = w.conv(w.input, 4, (3, 3), activation="relu")
    return w.content(w.curve("SOFTMAX", w.dense(w.conv(hidden, 2, (1, 1)), 3)), hidden)


def mixed():
    """Both types at either end, an input that nothing reads, and one that is also an output."""
    w = Writer((5,))
    real, _ = w.add_input((7,), dtype="float32"), w.add_input((2,))
    whole = w.operator("QUANTIZE", [real], w.tensor(real.shape, 0.02))
    both = w.arithmetic("MUL", w.dense(w.input, 3), w.dense(whole, 3))
    floats = w.operator("DEQUANTIZE", [both], w.tensor(both.shape, dtype="float32"))
    return w.content(both, floats, w.input)


FILES = {
    "two inputs": two_inputs,
    "two outputs": two_outputs,
    "float inputs": lambda: two_inputs("float32"),
    "float outputs": lambda: two_outputs("float32"),
    "mixed": mixed,
}


def imported(content, *options):
    Path("m.tflite").write_bytes(content)
    return kilonet("import", "m.tflite", *options)


def arrays_for(model, rows=5):
    rng = np.random.default_rng(0)
    return [
        rng.uniform(-100, 100, (rows, *each.shape)).astype(each.dtype)
        // (1 if each.qparams else 40)
        for each in model.input.bindings
    ]


@pytest.mark.parametrize("name", FILES)
def test_it_imports_verifies_and_gives_every_output_of_tflite_micro(name):
    result = imported(content := FILES[name](), "--json")
    assert result.status == 0, result.err
    model, ends = load("build/m/m.kilonet"), result.report["tensors"]
    assert "input" not in ends
    assert [tuple(each["shape"]) for each in ends["inputs"] + ends["outputs"]] == [
        each.shape for each in model.input.bindings + model.head.bindings
    ]
    x = arrays_for(model)
    y = model.invoke(x if len(x) > 1 else x[0])
    assert isinstance(y, list) == (len(ends["outputs"]) > 1)
    micro = runtime.Interpreter.from_bytes(content, arena_size=1 << 20)
    for row in range(5):
        for at, each in enumerate(x):
            micro.set_input(each[row : row + 1], at)
        micro.invoke()
        for at, each in enumerate(y if isinstance(y, list) else [y]):
            np.testing.assert_allclose(each[row], micro.get_output(at)[0], rtol=1e-4, atol=1e-4)
    verified = kilonet("verify", "build/m/m.kilonet")
    assert verified.status == 0, verified.err
    page = Path("build/m/report.html").read_text()
    for role in ("input", "output"):
        last = len(ends[f"{role}s"]) - 1
        assert f"{role.title()} {last}" in page and f"m_{role}_{last}(" in page
        assert f"{role.title()} {last}" in verified.out


@pytest.mark.parametrize(
    ("chip", "emulator", "tool"),
    [
        ("cortex-m0", "qemu", "qemu-system-arm"),
        ("rv32imc", None, None),
        ("uno", None, "simavr"),
        ("host", None, None),
    ],
)
def test_every_runner_proves_each_input_and_output(chip, emulator, tool):
    model, chip = model_of(mixed()), find_chip(chip)
    tool and need(tool)
    source = generate(model, "net", cores=chip.kernels)
    arguments = (proof_vectors(model)[:6], chip, Toolchain(emulator=emulator))
    assert prove(model, source, *arguments).verified
    moved = re.sub(
        r"(net_output_1\(const net_arena \*a\)\n{\n    return )", r"\1-1 + ", source.code
    )
    with pytest.raises(CheckError, match="net_invoke"):
        prove(model, replace(source, code=moved), *arguments)


@pytest.mark.parametrize(
    ("file", "getter"),
    [(two_inputs, "net_input_1"), (two_outputs, "net_input"), (two_outputs, "net_output_0")],
)
def test_a_function_that_points_beside_its_tensor_fails_the_proof(file, getter):
    model = model_of(file())
    source = generate(model, "net")
    moved, count = re.subn(rf"({getter}\([^)]*\)\n{{\n    return )", r"\g<1>1 + ", source.code)
    assert count == 1
    with pytest.raises(CheckError, match="net_invoke"):
        prove(model, replace(source, code=moved), proof_vectors(model)[:4], find_chip("cortex-m4f"))


def test_a_misread_output_is_found_beside_a_far_larger_one(monkeypatch):
    w = Writer((6,), "float32")
    large = w.arithmetic("MUL", w.input, w.tensor((1,), values=[1e7]))
    content = w.content(large, w.curve("TANH", w.input))
    assert imported(content).status == 0
    monkeypatch.setitem(network.OPERATORS, "TANH", network.OPERATORS["LOGISTIC"])
    assert imported(content).refused("does not agree", status=1)


def test_invoke_names_what_is_wrong_with_a_list():
    model = model_of(two_inputs())
    first, second = arrays_for(model)
    for given, words in (([first], "has 2 inputs"), ([first, second[:2]], "equally many rows")):
        with pytest.raises(InputError, match=words):
            model.invoke(given)


def test_data_gives_each_input_its_own_range_and_int8():
    rng = np.random.default_rng(0)
    np.save("x.npy", np.hstack([rng.uniform(-1, 1, (300, 6)), rng.uniform(0, 3, (300, 9))]))
    options = ("--data", "x.npy", "--task", "regress", "--precision", "int8")
    result = imported(two_inputs("float32"), *options)
    assert result.status == 0, result.err
    model = load("build/m/m.kilonet")
    ranges = [(each.low, each.high) for each in model.sensors]
    np.testing.assert_allclose(ranges, [(-1, 1), (0, 3)], atol=0.02)
    assert [each.dtype for each in model.input.bindings] == ["int8", "int8"]
    assert kilonet("predict", "build/m/m.kilonet", "x.npy").status == 0


def test_data_is_held_to_each_inputs_own_range():
    model = model_of(two_inputs())
    rows = proof_vectors(model)
    np.save("x.npy", rows)
    assert imported(two_inputs(), "--data", "x.npy").status == 0
    np.save("x.npy", rows * np.repeat([1, 1000], [6, 9]))
    assert imported(two_inputs(), "--data", "x.npy").refused("Scale the data")


def test_several_outputs_are_no_classifier_and_may_follow_one():
    assert imported(two_outputs(), "--task", "classify").refused("2 outputs")
    assert imported(two_inputs(), "--task", "regress").status == 0
    assert "are now input 0, output 0, output 1" in imported(two_outputs()).out


def test_the_harness_fills_and_reads_each_tensor():
    assert imported(mixed(), *HARNESS).status == 0
    with running(program()) as port:
        result = kilonet("verify", MODEL, "--port", port)
    assert result.status == 0, result.err


BOARD = """
#include <stdio.h>
#define F(text) text
unsigned long millis() { return 0; }
void delay(unsigned long) {}
struct {
    void begin(long) {}
    explicit operator bool() { return true; }
    void println(const char *) {}
    void println(double value, int) { printf("%.9g\\n", value); }
} Serial;
#include "m/examples/Predict/Predict.ino"
int main() { setup(); loop(); }
"""


def test_the_sketch_prints_every_output():
    assert imported(mixed(), "--format", "arduino").status == 0
    shutil.unpack_archive("build/m/m.zip")
    Path("board.cpp").write_text(BOARD)
    subprocess.check_call([need("g++"), "-Wall", "-Werror", "-Im/src", "board.cpp", "m/src/m.c"])
    model = load("build/m/m.kilonet")
    printed = np.array(subprocess.getoutput("./a.out").split(), float)
    np.testing.assert_allclose(printed, model.forward(np.zeros((1, model.input.size)))[0], 1e-6)
