"""The proof passes on the generated C, and each of its checks can fail."""

import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from tools import need

from benchmarks.made_up import random_model
from kilonet import CheckError, InputError
from kilonet.codegen import generate
from kilonet.codegen.plain import plain_loops
from kilonet.device.calls import Array, Function
from kilonet.device.chips import find_chip
from kilonet.device.measure import measure
from kilonet.device.runners import process
from kilonet.device.verify import prove
from kilonet.graph import Target
from kilonet.graph.compose import of_rows
from kilonet.graph.heads import Values
from kilonet.graph.ops.dense import Dense
from kilonet.options import Toolchain

M4F, HOST = find_chip("cortex-m4f"), find_chip("host")
GCC = "arm-none-eabi-gcc"
MODEL = random_model([3, 8, 3])
SIGNATURES = {
    "classify": ("int", "const float *x", "x"),
    "forward": ("int", "const float *x, float *y", "x, y"),
    "probabilities": ("int", "const float *x, float *y", "x, y"),
    "label": ("const char *", "int x", "x"),
    "self_test": ("int", "void", ""),
}


def vectors_of(model, rows=20):
    """Rows in range, except for a NaN in row 7."""
    low, high = np.array([(sensor.low, sensor.high) for sensor in model.sensors]).T
    vectors = np.random.default_rng(0).uniform(low, high, (rows, len(low))).astype(np.float32)
    vectors[7, 0] = np.nan
    return vectors


def prove_model(chip=M4F, *tools, model=MODEL, source=None):
    source = source or generate(model, "net")
    return prove(model, source, vectors_of(model), chip, Toolchain(*tools))


def tampered(function, statements):
    """The model's C, with statements that run after the function has put its result in `r`."""
    returns, parameters, arguments = SIGNATURES[function]
    source = generate(MODEL, "net")
    code = f"""
#define net_{function} honest
{source.code}
#undef net_{function}
{returns} net_{function}({parameters}) {{
    {returns} r = honest({arguments});
    {statements};
    return r;
}}"""
    return replace(source, code=code)


@pytest.mark.parametrize("emulator", [None, "qemu"])
@pytest.mark.parametrize("cc", [None, GCC, "clang"])
@pytest.mark.parametrize("task", ["classify", "regress"])
def test_generated_c_passes(task, cc, emulator):
    if emulator:
        need("qemu-system-arm")
    found = prove_model(
        M4F, cc and need(cc), None, emulator, model=random_model([3, 8, 3], 1, task)
    )
    assert found.function == ("net_classify" if task == "classify" else "net_forward")
    assert re.fullmatch(rf"{cc or 'zig'} [\d.]+", found.compiler)
    assert (found.cflags, found.emulator) == ("-O2", emulator or "unicorn")
    assert found.vectors == 20
    assert found.cycles >= found.mean_cycles > 100
    assert found.cycles > found.instructions
    assert found.flash_bytes > 4 * (3 * 8 + 8 * 3)


@pytest.mark.parametrize(("cc", "cflags"), [(None, None), ("gcc", "-O2 -ffast-math")])
def test_host_runs_apart_from_this_process(cc, cflags):
    found = prove_model(HOST, cc and need(cc), cflags)
    assert (found.instructions, found.cycles, found.mean_cycles) == (None, None, None)
    assert 4 * (3 * 8 + 8 * 3) < found.flash_bytes < 4000
    assert 0 < found.ram_bytes < 1000
    assert np.float32(1e-38) * np.float32(0.01) > 0  # flush-to-zero is still off


@pytest.mark.parametrize("cflags", ["-O0", "-O2 -flto", "-Os -x c++", "-O2 -mfloat-abi=soft"])
def test_users_flags_reach_compiler_and_linker(cflags):
    need("qemu-system-arm")
    assert prove_model(M4F, need(GCC), cflags, "qemu").cflags == cflags


def test_users_flags_win_over_the_chips():
    soft = prove_model(M4F, need(GCC), "-O2 -mfloat-abi=soft")
    assert soft.cycles > 5 * prove_model(M4F, GCC).cycles


def test_mean_leaves_out_refused_rows():
    vectors = vectors_of(MODEL)[[0, 7, 7, 7]]
    found = prove(MODEL, generate(MODEL, "net"), vectors, M4F)
    assert found.mean_cycles == found.cycles
    assert prove(MODEL, generate(MODEL, "net"), vectors[1:], M4F).mean_cycles is None


@pytest.mark.parametrize("chip", [M4F, HOST], ids=lambda chip: chip.name)
def test_one_bit_of_one_weight_fails(chip):
    sensors, head = random_model([1, 1]).sensors, Values((Target("y"),))
    model, corrupted = (of_rows(sensors, [Dense([[w]], [0.0])], head) for w in (1, 1 + 2.0**-23))
    with pytest.raises(CheckError, match="19 of 41 values") as failure:
        prove_model(chip, model=model, source=generate(corrupted, "net"))
    pattern = r"row 0, output 0 of net_forward is \S+ \((\w+)\) in C and \S+ \((\w+)\) in Python"
    c, python = (int(bits, 16) for bits in re.search(pattern, str(failure.value)).groups())
    assert python == model.forward(vectors_of(model)).view(np.uint32)[0, 0]
    assert c == corrupted.forward(vectors_of(model)).view(np.uint32)[0, 0]


WRONG_ANYWHERE = [
    ("classify", "if (r < 0) r = 0", "row 7, the return value of net_classify is 0 in C and -1"),
    ("forward", "r = 0", "row 7, the return value of net_forward"),
    ("forward", "if (r) y[2] = net_from_bits(0x7FC00001u)", r"row 7, output 2 .*0x7FC00001"),
    ("probabilities", "y[1] = net_from_bits(net_bits(y[1]) ^ 1)", "output 1 of net_probabilities"),
    ("probabilities", "y[0] = y[3]", "output 0 of net_probabilities is nan .0x7FDEAD5B"),
    ("label", 'if (x == 1) r = "c11"', r"net_label\(1\) gives 'c11' in C and 'c1' in Python"),
    ("label", 'if (x < 0) r = "c0"', r"net_label\(-1\) gives 'c0'"),
    ("self_test", "r = 2", "net_self_test returns 2, not 0"),
    ("forward", "if (r) y[3] = 0", "net_forward wrote outside its output, on row 7"),
    ("forward", "y[-1] = 0", "net_forward wrote outside its output, on row 0"),
    ("classify", "*(volatile float *)x = 0", "net_classify wrote into its input, on row 0"),
]
WRONG_ON_THE_CHIP = [
    ("forward", "y[200] = 0", "wrote outside its output"),
    ("forward", "y[100000] = 0", "wrote outside its memory"),
    ("forward", "r = ((volatile float *)x)[-1000]", "read outside its memory"),
    ("forward", "*(volatile char *)net_label(0) = 0", "wrote to flash"),
    ("classify", 'if (r < 0) __asm__ volatile("mov r9, #0")', "the register r9, on row 7"),
    ("classify", '__asm__ volatile("vmov.f32 s31, #1.0")', "the register d15"),
    ("classify", '__asm__ volatile("udf #0")', "an instruction that the chip does not have"),
    ("classify", '__asm__ volatile(".inst.w 0xEE300B00")', "does not have|faulted"),  # vadd.f64
    ("classify", 'if (r < 0) __asm__ volatile("1: b 1b")', "did not return .* on row 7"),
    ("classify", '__asm__ volatile("ldr %0, [sp, #-252]" : "=r"(r))', f"is {0x7FDEAD5B} in C"),
    ("label", "r = 0", "net_label read outside its memory"),
]


@pytest.mark.parametrize(("function", "statements", "message"), WRONG_ANYWHERE + WRONG_ON_THE_CHIP)
def test_wrong_c_fails_in_unicorn(function, statements, message):
    with pytest.raises(CheckError, match=message):
        prove_model(source=tampered(function, statements))


@pytest.mark.parametrize(
    ("function", "statements", "message"),
    [*WRONG_ANYWHERE, ("classify", "if (r < 0) __builtin_trap()", "crashed .* on row 7")],
)
def test_wrong_c_fails_on_the_host(function, statements, message):
    with pytest.raises(CheckError, match=message):
        prove_model(HOST, need("gcc"), source=tampered(function, statements))


def test_endless_loop_fails_on_the_host(monkeypatch):
    monkeypatch.setattr(process, "GRACE_SECONDS", 2)
    source = tampered("classify", 'while (r < 0) __asm__ volatile("")')
    with pytest.raises(CheckError, match=r"did not return .* on row 7"):
        prove_model(HOST, need("gcc"), source=source)


def test_sanitizers_fail_the_proof():
    source = tampered("classify", "volatile int most = 0x7FFFFFFF; most = most + 1")
    with pytest.raises(CheckError, match="signed integer overflow"):
        prove_model(HOST, need("gcc"), "-O1 -fsanitize=address,undefined", source=source)


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("r = 2", "in QEMU.*the return value of net_classify"),
        ("__builtin_trap()", "faulted in QEMU"),
    ],
)
def test_qemu_judges_for_itself(statements, message):
    need("qemu-system-arm")
    only_in_qemu = "(uintptr_t)x < 0x20020000u"  # the board's RAM; Unicorn puts x elsewhere
    source = tampered("classify", f"if ({only_in_qemu}) {statements}")
    prove_model(source=source)  # Unicorn finds nothing wrong
    with pytest.raises(CheckError, match=message):
        prove_model(M4F, None, None, "qemu", source=source)


def test_model_too_large_for_qemus_board_is_refused():
    need("qemu-system-arm")
    big = "static const char big[1 << 20] = {1}; r += ((const volatile char *)big)[9 + r]"
    with pytest.raises(InputError, match="netduinoplus2 has 1,048,576"):
        prove_model(M4F, None, None, "qemu", source=tampered("self_test", big))


@pytest.mark.parametrize(
    ("chip", "tools", "message"),
    [
        (M4F, ("no-such-gcc",), "no compiler 'no-such-gcc'. Install it"),
        (M4F, ("true",), "neither gcc nor clang"),
        (HOST, (GCC,), "does not build for the chip host. Use --cc gcc"),
        (M4F, (GCC, "--no-such-flag"), "unrecognized command-line option"),
        (M4F, (GCC, "-fsyntax-only"), "builds nothing"),
        (M4F, (None, "-Dnet_label=1"), r"(?s)It said:.*\bnet\.[ch]:\d+:\d+: error"),
        (M4F, (None, "-Dnet_label=other"), "no function net_label"),
        (M4F, (None, "-O2 '"), "Check its quotes"),
        (M4F, (None, None, "renode"), "one of: unicorn, qemu"),
        (HOST, (None, None, "qemu"), "needs no emulator"),
    ],
)
def test_bad_tools_are_explained(chip, tools, message):
    if GCC in tools:
        need(GCC)
    with pytest.raises(InputError, match=message):
        prove_model(chip, *tools)


def test_missing_qemu_is_explained(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="qemu-system-arm is not installed"):
        prove_model(M4F, None, None, "qemu")


def test_unknown_chip_lists_the_known_ones():
    with pytest.raises(InputError, match=r"cortex-m4f, .*host"):
        find_chip("z80")


def test_cflags_meet_no_shell(tmp_path):
    marker = tmp_path / "marker"
    prove_model(M4F, None, f"-O2 '-DUNUSED=$(touch {marker})'")
    assert not marker.exists()


def test_proofs_side_by_side_agree_and_leave_nothing(monkeypatch, tmp_path):
    folder = tmp_path / "with space, é"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.chdir(folder)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(prove_model, [M4F, M4F])
    assert first == second
    assert not list(folder.iterdir())


def test_nothing_to_prove_is_no_pass():
    with pytest.raises(InputError, match="no rows"):
        prove(MODEL, generate(MODEL, "net"), vectors_of(MODEL)[:0], M4F)


@pytest.mark.parametrize("chip", [M4F, HOST], ids=lambda chip: chip.name)
def test_any_signature_can_be_measured(chip):
    code = """#include <stdint.h>
        int widen(const int8_t *x, int32_t *y) { y[0] = x[0] * x[2]; return -x[1]; }"""
    function = Function("widen", Array(np.int8, 3), Array(np.int32, 1))
    cost = measure({"widen.c": code}, function, np.array([[100, 1, -100], [2, 3, 4]]), chip)
    assert cost.answers.y.tolist() == [[-10000], [8]]
    assert cost.answers.returned.tolist() == [-1, -3]


@pytest.mark.parametrize(
    ("widths", "task", "activation"),
    [
        ([4, 9, 5, 3], "classify", "relu"),
        ([4, 6, 1], "classify", "sigmoid"),
        ([1, 6, 2], "regress", "tanh"),
        ([3, 6, 2], "regress", "leaky-relu"),
    ],
)
def test_plain_loops_compute_the_model(widths, task, activation):
    model = random_model(widths, 0, task, activation)
    files, rows = plain_loops(model, "net").files, vectors_of(model)[8:]
    x, y = Array(np.float32, widths[0]), Array(np.float32, widths[-1])
    toolchain = Toolchain(need(GCC), "-O2 -Wall -Werror")
    forward = measure(files, Function("net_forward", x, y), rows, M4F, toolchain)
    np.testing.assert_allclose(forward.answers.y, model.forward(rows), atol=1e-5)
    if task == "classify":
        classify = measure(files, Function("net_classify", x), rows, M4F, toolchain)
        assert classify.answers.returned.tolist() == model.classify(rows).tolist()
