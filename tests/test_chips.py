"""Every chip gives the model's bits at both precisions, and parts know their limits."""

import re
import shutil
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from proving import assert_same_bits, proven
from shortcuts import THOROUGH
from tools import need

from benchmarks.made_up import as_int8, random_model, with_layers
from kilonet import CheckError, InputError
from kilonet.codegen import generate
from kilonet.device.chips import CHIPS, Part, find_chip
from kilonet.device.probes import proof_vectors
from kilonet.device.verify import prove
from kilonet.graph.ops.dense import Dense
from kilonet.options import Toolchain

TARGETS = [
    chip.name for chip in CHIPS if not (chip.stand_in or (chip.part and chip.part.megahertz))
]
ACTIVATIONS = ["relu", "tanh", "sigmoid", "identity", "step"]
PRECISIONS = {"float32": lambda model, wide=(): model, "int8": as_int8}
PUMP = random_model([2, 16, 3])


def need_tools_of(chip):
    if find_chip(chip).is_avr:
        need("avr-gcc")
        need("simavr")


def drawn_model(seed, activation, precision):
    """One to three hidden layers; a quarter of the int8 layers get 16-bit weights."""
    rng = np.random.default_rng(seed)
    widths = [*rng.integers(1, 14, rng.integers(2, 5)).tolist(), int(rng.integers(1, 6))]
    model = random_model(widths, seed, ["classify", "regress"][seed % 2], activation, spread=2)
    return PRECISIONS[precision](model, np.flatnonzero(rng.random(4) < 0.25).tolist())


def shape_cases():
    """The sample has two neighbours among the activations, so that both compilers get a turn."""
    for turn, (precision, chip) in enumerate(product(PRECISIONS, TARGETS)):
        first = turn % (len(ACTIVATIONS) - 1)
        reads_flash_apart = find_chip(chip).is_avr
        chosen = ACTIVATIONS if THOROUGH or reads_flash_apart else ACTIVATIONS[first : first + 2]
        yield from ((chip, precision, activation) for activation in chosen)


@pytest.mark.parametrize(("chip", "precision", "activation"), list(shape_cases()))
def test_random_shapes_are_exact(chip, precision, activation):
    """zig and the chip's gcc take turns, as do the two goals."""
    need_tools_of(chip)
    seed = len(ACTIVATIONS) * TARGETS.index(chip) + ACTIVATIONS.index(activation)
    cc = find_chip(chip).gcc if (seed + (precision == "int8")) % 2 else None
    model = drawn_model(seed, activation, precision)
    goal = "size" if seed % 3 == 0 else "speed"
    found = proven(
        model, cc, chip=chip, optimize=goal, most=None if model.has_int_functions else 20
    )
    assert found.precision == precision
    assert found.function.endswith("_int") == (precision == "int8")


@pytest.mark.parametrize("chip", TARGETS)
def test_full_scale_sums_are_exact(chip):
    """Every weight is the largest, so the guard's corners drive each sum as far as it goes."""
    need_tools_of(chip)
    model = random_model([70, 5, 2], task="regress", spread=0)
    signs = (np.where(np.arange(n) % 2, -1.0, 1.0) for n in model.widths[1:])
    layers = tuple(
        Dense(np.ones_like(layer.weights) * sign, layer.biases)
        for layer, sign in zip(model.layers, signs, strict=True)
    )
    assert_same_bits(as_int8(with_layers(model, layers)), chip=chip, most=20)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("chip", [name for name in TARGETS if find_chip(name).board])
def test_clang_and_qemu_agree(chip, precision):
    chip = find_chip(chip)
    need(chip.board.program)
    model = PRECISIONS[precision](random_model([5, 9, 3]))
    toolchain = Toolchain(need("clang"), None, "qemu")
    source = generate(model, "net", cores=chip.kernels)
    found = prove(model, source, proof_vectors(model)[::12], chip, toolchain)
    assert found.emulator == "qemu"


@pytest.mark.parametrize("portable", ["", "-DKILONET_PORTABLE"])
@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("precision", PRECISIONS)
def test_m7_is_exact_where_clang_may_fuse(precision, activation, portable):
    model = PRECISIONS[precision](random_model([6, 11, 4], activation=activation))
    flags = f"-O2 -ffp-contract=fast {portable}"
    assert_same_bits(model, "clang", flags, chip="cortex-m7")


@pytest.mark.parametrize("precision", PRECISIONS)
def test_uno_is_exact_under_the_arduino_flags(precision):
    need_tools_of("uno")
    model = PRECISIONS[precision](PUMP)
    found = proven(model, "avr-gcc", "-Os -flto", chip="uno", most=40)
    assert found.emulator == "simavr"
    assert re.fullmatch(r"avr-gcc [\d.]+", found.compiler)


@pytest.mark.parametrize(
    ("part", "core", "megahertz", "counted"),
    [
        ("stm32f407", "cortex-m4f", 168, "cycles"),
        ("nrf52840", "cortex-m4f", 64, "cycles"),
        ("stm32f103", "cortex-m3", 72, "cycles"),
        ("rp2040", "cortex-m0plus", 133, "cycles"),
        ("esp32c3", "rv32imc", 160, "instructions"),
        ("uno", "atmega328p", 16, "cycles"),
    ],
)
def test_a_part_is_its_core_with_a_clock(part, core, megahertz, counted):
    need_tools_of(part)
    on_part, on_core = (proven(as_int8(PUMP), chip=chip, most=10) for chip in (part, core))
    assert 0 <= getattr(on_core, counted) / megahertz - on_part.microseconds < 0.01
    assert replace(on_part, chip=core, megahertz=None, microseconds=None) == on_core


def test_which_chips_have_an_fpu():
    with_fpu = {"cortex-m4f", "cortex-m7", "cortex-m33", "host"}
    assert {name for name in TARGETS if find_chip(name).has_fpu} == with_fpu


def test_weights_stay_out_of_the_unos_ram():
    need_tools_of("uno")
    found = proven(random_model([24, 25, 3]), chip="uno", most=5)
    assert found.flash_bytes > 4 * 675 > 2048 > 5 * found.ram_bytes


@pytest.mark.parametrize(
    ("chip", "widths", "precision", "message"),
    [
        ("stm32f103", [200, 100, 2], "float32", r"weights alone need 80,800 .* 65,536.*int8"),
        ("uno", [200, 200, 2], "int8", r"weights alone need [\d,]+ bytes of flash.* 32,256"),
        ("uno", [78, 96, 2], "float32", r"net_classify needs 3\d,\d+ bytes of flash.* 32,256"),
        ("uno", [1, 4000, 1], "float32", r"over 32,767 bytes of flash.* 32,256"),
        ("uno", [600, 2], "float32", r"arguments of net_classify alone need 2,400 .* 2,048"),
        ("uno", [2, 600, 2], "float32", r"its arguments need 2,\d+ bytes of RAM.* 2,048"),
    ],
)
def test_a_model_that_does_not_fit_is_told_so(chip, widths, precision, message):
    need_tools_of(chip)
    with pytest.raises(CheckError, match=f"does not fit the {chip}: .*{message}"):
        proven(PRECISIONS[precision](random_model(widths)), chip=chip, most=2)


def test_a_model_fits_to_the_byte():
    source, vectors = generate(PUMP, "net"), proof_vectors(PUMP)[:5]

    def prove_in(part):
        return prove(PUMP, source, vectors, replace(find_chip("stm32f407"), part=part))

    found = prove_in(None)
    flash, ram = found.flash_bytes, found.ram_bytes + 2 * 4
    assert prove_in(Part(flash, ram)).verified
    for part, lacking in ((Part(flash - 1, ram), "flash"), (Part(flash, ram - 1), "RAM")):
        with pytest.raises(CheckError, match=f"bytes of {lacking}"):
            prove_in(part)


@pytest.mark.parametrize(("present", "absent"), [("simavr", "avr-gcc"), ("avr-gcc", "simavr")])
def test_without_its_tools_an_avr_is_not_verified(present, absent, monkeypatch, tmp_path):
    (tmp_path / present).symlink_to(shutil.which(need(present)))
    monkeypatch.setenv("PATH", str(tmp_path))
    found = prove(PUMP, generate(PUMP, "net"), proof_vectors(PUMP), find_chip("uno"))
    assert (found.verified, found.vectors, found.mismatches) == (False, 0, None)
    assert (found.flash_bytes, found.ram_bytes, found.cycles, found.microseconds) == (None,) * 4
    assert f"find {absent}." in found.remark
    assert "apt install gcc-avr avr-libc simavr" in found.remark


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        (("./avr-gcc",), "no compiler './avr-gcc'"),
        ((None, None, "simavr"), "Cannot find avr-gcc or simavr"),
        ((None, None, "qemu"), "runs in simavr"),
    ],
)
def test_an_avr_tool_that_the_user_names_must_be_there(tools, message, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    toolchain = Toolchain(*tools)
    with pytest.raises(InputError, match=message):
        prove(PUMP, generate(PUMP, "net"), proof_vectors(PUMP), find_chip("uno"), toolchain)
