"""`verify --port`, against the real harness: in QEMU, and on this computer behind a bad cable."""

import re
import shutil
import subprocess
from itertools import count
from pathlib import Path

import pytest
from boards import FIRMWARE, in_qemu, printing, running
from commands import PUMP, QUICK, kilonet, tone, train, write_takes
from tools import ROOT, need

from kilonet.device import board, link

ON_THIS_COMPUTER = """
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
void shake_harness(int (*get)(void), void (*put)(int), uint32_t (*microseconds)(void));
static jmp_buf reset;
static long bytes;
static uint32_t ticks;
static int get(void) {
    fflush(stdout);
    if (++bytes == RESET_AT) longjmp(reset, 1);
    return getchar();
}
static void put(int byte) { putchar(byte); }
static uint32_t microseconds(void) { return ticks += 5 + bytes % 3; }
int main(void) { setjmp(reset); shake_harness(get, put, microseconds); }
"""
MODEL = "build/shake/shake.kilonet"
HARNESS = ("--name", "shake", "--format", "harness")
STRICT = (
    "-std=c99",
    "-O2",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-Ibuild/shake",
    "build/shake/shake_harness/shake_harness.c",
)


def firmware(source="build/shake/shake.c"):
    flags = "-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -ffreestanding -nostdlib"
    files = [FIRMWARE / name for name in ("startup.c", "uart.c", "harness_main.c")]
    command = [need("arm-none-eabi-gcc"), *flags.split(), *STRICT, *files, source]
    subprocess.check_call([*command, "-T", FIRMWARE / "stm32f405.ld", "-lgcc", "-o", "board.elf"])
    return "board.elf"


def program(reset_at=0):
    Path("main.c").write_text(ON_THIS_COMPUTER)
    sources = ("main.c", "build/shake/shake.c", f"-DRESET_AT={reset_at}")
    subprocess.check_call([need("gcc"), *STRICT, *sources, "-o", "board"])
    return "./board"


@pytest.fixture
def pump(pump_folder):
    assert kilonet("export", pump_folder / "pump.kilonet", *HARNESS).status == 0


def test_the_harness_in_qemu_passes_and_fails_for_a_changed_weight_or_another_model(pump):
    with in_qemu(firmware()) as port:
        result = kilonet("verify", MODEL, "--port", port)
        assert result.status == 0, result.err
        assert re.search(rf"every bit matches Python in [\d,]+ calls through {port}", result.out)
        assert "measured" not in result.out
        train(PUMP, *QUICK, "--name", "shake", "--out", "other")
        assert kilonet("verify", "other/shake.kilonet", "--port", port).refused(
            "another model", status=1
        )
    code = Path("build/shake/shake.c").read_text()
    weight = re.findall(r"\d\.\d{8}e[-+]\d+f", code.partition("Layer 2")[2])[5]
    Path("changed.c").write_text(code.replace(weight, f"({weight} * 1.0001f)", 1))
    with in_qemu(firmware("changed.c")) as port:
        assert kilonet("verify", MODEL, "--port", port).refused("differs from Python", status=1)


def once_after(size, change):
    """Changes the first bytes that pass after so many."""
    passed, done = [0], count()

    def carry(data):
        passed[0] += len(data)
        return change(data) if passed[0] > size and len(data) > 20 and not next(done) else data

    return carry


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"to_board": lambda data: data[:9] + data[10:]}, "lost or changed on the way to"),
        (
            {"from_board": lambda data: data[:9] + b"\1" + data[9:]},
            "lost or changed on the way from",
        ),
        ({"to_board": lambda data: b""}, "fell silent"),
        ({}, "was reset"),
    ],
)
def test_a_bad_cable_silence_and_a_reset_are_noticed(pump, fault, words, monkeypatch):
    monkeypatch.setattr(board, "PATIENCE_SECONDS", 1)
    cable = {way: once_after(400, change) for way, change in fault.items()}
    with running(program(reset_at=0 if fault else 700), **cable) as port:
        assert kilonet("verify", MODEL, "--port", port).refused(words, "of shake_classify")


def test_a_board_without_the_harness_is_named(pump, monkeypatch):
    monkeypatch.setattr(link, "BOOT_SECONDS", 0.6)
    with printing("20.0,3.5\n") as port:
        assert kilonet("verify", MODEL, "--port", port).refused(
            "sends other things", "--format harness"
        )


def test_a_board_proves_the_learning_too():
    train(PUMP, "--ignore", "state", "--adapt", "--history", *QUICK, *HARNESS, target="pressure")
    code = Path("build/shake/shake.c")
    with running(program()) as port:
        assert kilonet("verify", MODEL, "--port", port).status == 0
    right = code.read_text()
    code.write_text(right.replace("a->examples++;", "a->examples += 2u;"))
    wrong = program()
    code.write_text(right)
    with running(wrong) as port:
        assert kilonet("verify", MODEL, "--port", port).refused("shake_adaptation_", status=1)


@pytest.mark.parametrize("kind", ["windows", "history", "tensors"])
def test_each_kind_of_model_and_a_time_that_is_no_boards(kind):
    if kind == "tensors":
        shutil.copy(ROOT / "tests/fixtures/keras_conv1d_int8.tflite", "m.tflite")
        assert kilonet("import", "m.tflite", *HARNESS).status == 0
    elif kind == "history":
        train(PUMP, "--history", *QUICK, *HARNESS)
    else:
        logs = (write_takes(slow=tone(0.3), fast=tone(2)), "--target-from-filename")
        assert (
            kilonet("train", *logs, "--window", 64, "--precision", "int8", *QUICK, *HARNESS).status
            == 0
        )
    with running(program()) as port:
        result = kilonet("verify", MODEL, "--port", port)
    assert result.status == 0, result.err
    assert re.search(r"\d microseconds usually .* reported through a pseudo-terminal", result.out)
    assert "no measurement of a board" in result.out
    assert "modelled for cortex-m4f" in result.out
