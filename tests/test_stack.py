"""The header's figures for the stack, held to the stack pointer at every instruction."""

import re
from bisect import bisect
from pathlib import Path

import pytest
import unicorn
from commands import PUMP, kilonet
from kernel_models import kernel_model
from proving import ARM_GCC, proven
from tools import ROOT, need

from benchmarks.made_up import random_signal, windowed_model
from kilonet.codegen import generate
from kilonet.codegen.stack import with_measured_stack
from kilonet.device.build import build
from kilonet.device.chips import find_chip
from kilonet.device.interfaces import interface_of
from kilonet.device.probes import proof_vectors
from kilonet.device.runners.emulator import STACK_TOP, Emulator
from kilonet.device.runners.unicorn import Unicorn
from kilonet.device.verify import prove
from kilonet.options import Toolchain
from kilonet.passes.quantize import quantize


def macro(header, suffix):
    found = re.search(rf"#define [A-Z]+_{suffix} (\d+)", header)
    return found and int(found[1])


def calls(interface, vectors, built):
    """Each function but the self-test, and a few rows for it."""
    cases = interface.as_built(interface.cases(vectors, built.chip), built, Unicorn())
    return [(each.function, each.rows[: 16 if each.function.state else 2]) for each in cases[:-1]]


def depths(built, function, rows):
    """The deepest stack, and the most by which a function passes what -fstack-usage says of it."""
    (usage,) = (path for path in built.folder.glob("*.su") if "net.c" in path.read_text())
    stated = {}
    for name, size in re.findall(r":(\w+)[.\w]*\t(\d+)", usage.read_text()):
        stated[name] = max(int(size), stated.get(name, 0))
    image = built.link(function.entries)
    names = {
        at & ~1: name.split(".")[0] for name, at in image.symbols.items() if name[:1] not in "$"
    }
    starts, entered, lowest = sorted(image.functions), {}, {}

    def step(cpu, address, size, _):
        sp = cpu.reg_read(built.chip.core.architecture.stack_pointer)
        start = starts[bisect(starts, address) - 1]
        if address == start:
            entered[start] = sp
        call = (names[start], entered.get(start, sp))
        lowest[call] = min(sp, lowest.get(call, sp))

    emulator = Emulator(image, built.chip.core, function)
    emulator.cpu.hook_add(unicorn.UC_HOOK_CODE, step)
    emulator.cpu.ctl_flush_tb()
    emulator.run(rows)
    unseen = [top - sp - stated[name] for (name, top), sp in lowest.items() if name in stated]
    return STACK_TOP - min(lowest.values()), max(unseen, default=0)


@pytest.mark.parametrize(
    ("kind", "chip", "cc", "cflags", "has_pushes"),
    [
        ("float dense", "cortex-m4f", ARM_GCC, "-O2", False),
        ("int8 dense", "cortex-m4f", "clang", "-O2", True),
        ("int8 dense", "cortex-m0", ARM_GCC, "-O0", True),
        ("forest", "cortex-m4f", ARM_GCC, "-Os", True),
        ("int8 boosted", "cortex-m3", "clang", "-Oz", True),
        ("int8 stream", "cortex-m4f", ARM_GCC, "-O3", True),
        ("convolution stream", "cortex-m4f", "clang", "-Os", True),
        ("int8 residual", "cortex-m4f", ARM_GCC, "-O0", True),
        ("int8 residual", "cortex-m0", "clang", "-O2", True),
        ("float tensors", "cortex-m4f", ARM_GCC, "-O0", True),
        ("int8 tensors", "cortex-m4f", "clang", "-O2", True),
        ("int8 tensors", "cortex-m0", ARM_GCC, "-Os", True),
        ("wide pointwise", "cortex-m4f", ARM_GCC, "-O2", True),
    ],
)
def test_the_header_gives_the_stack(kind, chip, cc, cflags, has_pushes):
    model, target = kernel_model(kind), find_chip(chip)
    source = generate(model, "net", cores=target.kernels)
    vectors, toolchain = proof_vectors(model)[:4], Toolchain(need(cc), f"{cflags} -fstack-usage")
    header = with_measured_stack(source, prove(model, source, vectors, target, toolchain)).header
    interface = interface_of(model, "net")
    beside = {"shim.c": shim} if (shim := interface.shim(only_costs=False)) else {}
    with build(source.files | beside, target, toolchain) as built:
        found = {f: depths(built, f, rows) for f, rows in calls(interface, vectors, built)}
    whole, unseen = map(max, zip(*found.values(), strict=True))
    assert macro(header, "ASM_STACK_BYTES") == unseen
    assert (unseen > 0) == has_pushes
    assert whole <= macro(header, "STACK_BYTES") < whole + 8
    own = macro(header, "INVOKE_STACK_BYTES" if model.in_arena else "STREAM_STACK_BYTES")
    in_state = [depth for function, (depth, _) in found.items() if function.state or function.arena]
    assert 0 <= own - max(in_state) < 8 if in_state else own is None


def test_each_export_states_the_stack_of_its_own_build(pump_folder):
    def exported(*options):
        command = ("export", pump_folder / "pump.kilonet", "--out", "out", "--precision", "int8")
        device = kilonet(
            *command, "--data", PUMP, *options, "--format", "arduino", "--json"
        ).report["device"]
        (header,) = {path.read_text() for path in Path("out").rglob("pump.h")}
        assert macro(header, "STACK_BYTES") == device["stack_bytes"]
        return header

    usual, slow = exported(), exported("--cc", need(ARM_GCC), "--cflags=-O0")
    assert macro(slow, "STACK_BYTES") > macro(usual, "STACK_BYTES")
    assert macro(slow, "ASM_STACK_BYTES") == macro(usual, "ASM_STACK_BYTES") > 0
    assert re.search(r"on cortex-m4f with \S*gcc \S+ -O0\.", slow)
    unmeasured = exported("--chip", "esp32")
    assert (macro(unmeasured, "STACK_BYTES"), macro(unmeasured, "ASM_STACK_BYTES")) == (None, 0)


def test_a_stream_is_not_charged_for_the_functions_that_take_a_whole_window():
    signal = random_signal(512, 2, rows=8)
    model = quantize(windowed_model(signal, kinds=lambda feature: feature.kind == "mean"), signal)
    header = with_measured_stack(generate(model, "net"), proven(model, most=2)).header
    assert macro(header, "STREAM_STACK_BYTES") + 2000 < macro(header, "STACK_BYTES")


def test_an_imported_network_states_its_stack():
    device = kilonet("import", ROOT / "examples" / "imu.tflite", "--json").report["device"]
    header = Path("build/imu/imu.h").read_text()
    whole = macro(header, "STACK_BYTES")
    assert whole >= device["ram_bytes"] - device["arena_bytes"] > macro(header, "ASM_STACK_BYTES")
