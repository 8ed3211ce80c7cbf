"""A detector's C equals Python, on every runner, and its costs hold for any stream."""

import subprocess
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from boards import running
from commands import kilonet
from proving import ARM_GCC, assert_same_bits, proven
from tools import need

from benchmarks.made_up_detector import as_int8, digit_detector, heartbeat_detector, random_detector
from kilonet import CheckError, InputError
from kilonet.codegen import generate
from kilonet.codegen.onnx_file import onnx_bytes
from kilonet.device.board import prove_on_port
from kilonet.device.chips import find_chip
from kilonet.device.fit import PartTooSmallError
from kilonet.device.harness import harness_source
from kilonet.device.interfaces import interface_of
from kilonet.device.interfaces.detector_probes import bursts
from kilonet.device.measure import measure
from kilonet.device.probes import proof_vectors
from kilonet.device.verify import prove
from kilonet.graph.events import UNKNOWN
from kilonet.graph.ops.conv import IntegerDepthwise
from kilonet.options import Connection, Toolchain
from kilonet.progress import silent

STRICT = "-Wall -Wextra -Wconversion -Wdouble-promotion -Wshadow -Werror"
SMALL = random_detector(2, 4, 6, (1, 3), 2)
WHOLE = as_int8(SMALL)
EXTREMES = """
#include <limits.h>
#include <string.h>
#include "net.h"
int main(void) {
    static net_stream s, before;
    const int16_t samples[NET_INPUTS] = {0};
    const int numbers[] = {INT_MIN, -1, NET_CLASSES, 256, INT_MAX};
    int taken = 1;
    net_stream_init(&s);
    before = s;
    for (int i = 0; i < 5; i++) net_stream_set_threshold(&s, numbers[i], numbers[4 - i]);
    if (net_stream_push_block_int(&s, samples, 0, &taken) != NET_WAIT || taken) return 1;
    if (net_stream_push_block_int(&s, samples, INT_MIN, &taken) != NET_WAIT || taken) return 2;
    if (memcmp(&s, &before, sizeof s) || s.thresholds[1] != NET_THRESHOLD_EVENT_1) return 3;
    net_stream_set_threshold(&s, 0, INT_MIN);
    net_stream_set_threshold(&s, 1, INT_MAX);
    if (s.thresholds[0] != 1 || s.thresholds[1] != 101) return 4;
    for (long i = 0; i < 400000; i++) net_stream_push_int(&s, samples);
    return s.steps > 100 || s.waited > 100 ? 5 : net_self_test();
}
"""


def write(model):
    for file, text in generate(model, "net").files.items():
        Path(file).write_text(text, encoding="utf-8")


@pytest.mark.parametrize("model", [SMALL, WHOLE], ids=["float32", "int8"])
@pytest.mark.parametrize(
    ("chip", "cc", "cflags"),
    [
        ("cortex-m4f", ARM_GCC, f"-O3 -ffast-math {STRICT}"),
        ("cortex-m33", None, f"-O0 {STRICT}"),
        ("cortex-m0plus", ARM_GCC, "-Os"),
        ("rv32imc", None, None),
        ("uno", None, None),
        ("host", "gcc", "-O1 -fsanitize=address,undefined"),
    ],
)
def test_the_same_bits_on_every_chip(model, chip, cc, cflags):
    found = proven(model, cc, cflags, chip)
    assert found.function == "net_stream_push" + "_int" * (model is WHOLE)


@pytest.mark.parametrize(("cc", "cflags"), [(None, "-O2"), (None, "-O0"), (ARM_GCC, "-O3")])
def test_the_fpus_filter_gives_the_same_bits(cc, cflags):
    model = random_detector(2, 4, 16, (1, 3), 2)
    assert "net_layer3_channels(x" in generate(model, "net").code
    assert proven(model, cc, f"{cflags} {STRICT}").bound_is_strict or cflags == "-O0"


def test_the_same_bits_in_qemu():
    need("qemu-system-arm")
    source, chip = generate(WHOLE, "net"), find_chip("cortex-m4f")
    assert prove(WHOLE, source, proof_vectors(WHOLE), chip, Toolchain(emulator="qemu")).verified


@pytest.mark.parametrize(
    ("precision", "shape"),
    [
        ("float32", {"channels": 1, "hop": 1, "filters": 3, "classes": 1}),
        ("float32", {"filters": 12, "taps": 2}),
        ("float32", {"filters": 12, "taps": 6, "dilations": (2,)}),
        ("int8", {"channels": 1, "hop": 1, "filters": 3, "classes": 1}),
        ("int8", {"channels": 5, "hop": 11, "filters": 9, "dilations": (2,), "classes": 12}),
        ("int8", {"channels": 4, "dilations": ()}),
        ("int8", {"channels": 1, "hop": 221, "filters": 4, "rate": 11025}),
        ("int8", {"taps": 3, "size": 3000.0}),
        ("float32", {"channels": 2, "hop": 64, "filters": 4, "rate": 8000, "frame": 128}),
        ("int8", {"channels": 2, "hop": 80, "filters": 4, "rate": 8000}),  # a frame of 3.2 steps
        ("int8", {"channels": 1, "hop": 128, "filters": 4, "rate": 4000}),  # frames do not overlap
        ("int8", {"channels": 1, "hop": 320, "filters": 4, "rate": 16000}),
        ("int8", {"channels": 1, "hop": 640, "filters": 4, "rate": 32000, "dilations": ()}),
        ("int8", {"channels": 1, "hop": 960, "filters": 4, "rate": 48000, "dilations": ()}),
    ],
    ids=str,
)
def test_the_same_bits_for_any_shape(precision, shape):
    model = random_detector(**shape)
    assert_same_bits(as_int8(model) if precision == "int8" else model, cflags=f"-O2 {STRICT}")


def test_sound_on_a_core_that_forbids_unaligned_words():
    for hop in (160, 161):
        model = as_int8(random_detector(1, hop, 4, (1,), rate=8000))
        assert_same_bits(model, chip="cortex-m0")


def test_samples_that_do_not_fit_16_bits_stay_floats():
    model = as_int8(random_detector(1, 4, 6, (1,), middle=101325.0, size=8.0))
    assert (model.precision, model.has_int_functions) == ("int8", False)
    assert proven(model).function == "net_stream_push"
    assert "push_int" not in generate(model, "net").header


def test_a_depthwise_layer_with_any_multiplier_reads_copied_taps():
    layer = WHOLE.find(IntegerDepthwise)[1]
    last = layer.requantizer
    odd = replace(last.multiplier, fractions=last.multiplier.fractions + 12345678)
    layer = WHOLE.graph.replacing(layer, replace(layer, requantizer=replace(last, multiplier=odd)))
    source = generate(model := replace(WHOLE, graph=layer), "net")
    assert [each.name for each in source.layers].count("sliding filter") == 1
    assert_same_bits(model, source=source)


@pytest.mark.parametrize(
    ("old", "new", "function"),
    [
        ("    s->steps = 0;", "    s->steps = s->steps > 0 && s->steps < 99 ? s->steps : 0;", ""),
        ("? 0 : s->best;", "? 0 : 0;", ""),
        ("s->thresholds[class_index] = (uint8_t)held;", "(void)held;", ""),
        ("(percent < 1) ? 1 : percent", "percent", ""),
        (
            "    s->count = 0;\n    s->steps",
            "    s->count = 0; s->thresholds[0] = 30;\n    s->steps",
            "",
        ),
        ("(s->oldest[2] < 2)", "(s->oldest[2] < 1)", ""),
        ("            done++;\n", "            done += 1 + (done + 1 < count);\n", "_blocks"),
        ("s->confidence = (int)at_peak[winner];", "s->confidence = latest[winner];", ""),
    ],
    ids=["restart", "rest", "setter", "range", "kept", "ring", "block", "confidence"],
)
def test_a_fault_in_the_c_fails_the_proof(old, new, function):
    source = generate(WHOLE, "net")
    assert old in source.code
    code = source.code.replace(old, new)
    with pytest.raises(CheckError, match=f"differs from Python.* net_stream_push{function}"):
        proven(WHOLE, source=replace(source, code=code))


@pytest.mark.parametrize(
    ("old", "new"), [("(s->steps < 7)", "(s->steps < 6)"), ("s->waited < 2", "s->waited < 3")]
)
def test_the_proof_follows_the_peaks_of_a_detector_that_stays_quiet(old, new):
    """As a trained one does, since the proof's own samples are nothing that it knows."""
    last = SMALL.ops[-1]
    quiet = replace(last, weights=last.weights / 20, biases=np.float32([6, 0, 0]))
    model = replace(SMALL, graph=SMALL.graph.replacing(last, quiet))
    source = generate(model, "net")
    with pytest.raises(CheckError, match=r"differs from Python.* net_stream_push_outputs"):
        proven(model, source=replace(source, code=source.code.replace(old, new)))


@pytest.mark.parametrize("rate", [50, 8000])
def test_int8_compiles_silently_where_long_has_64_bits(rate):
    write(as_int8(random_detector(1, 160 if rate > 50 else 4, 4, (1,), rate=rate)))
    for language in ("c -std=c99", "c++"):
        flags = f"-x {language} -fsyntax-only -pedantic {STRICT}"
        subprocess.check_call([need("gcc"), *flags.split(), "net.c"])


def test_the_guard_takes_little_memory_beside_its_answer():
    samples = np.zeros((3_000_000, 2), np.float32)
    samples[-1, 1] = np.nan
    tracemalloc.start()
    try:
        good, (_, peak) = WHOLE.accepts(samples), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert np.flatnonzero(~good).tolist() == [len(samples) - 1]
    assert peak < samples.nbytes / 2


def test_the_self_test_sees_a_wrong_sample():
    write(SMALL)
    Path("main.c").write_text('#include "net.c"\nint main(void) { return net_self_test(); }')
    code = Path("net.c").read_text()
    for text, status in (
        (code, 0),
        (code.replace("kept[1] = sample[1]", "kept[1] = sample[0]"), 1),
    ):
        Path("net.c").write_text(text)
        subprocess.check_call([need("g++"), "-x", "c++", *STRICT.split(), "main.c", "-o", "main"])
        assert subprocess.call("./main") == status


def test_absurd_arguments_and_a_long_stream_do_no_harm():
    write(WHOLE)
    Path("main.c").write_text(EXTREMES)
    checks = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    subprocess.check_call([need("gcc"), *checks, "main.c", "net.c", "-o", "main"])
    assert subprocess.call("./main") == 0


def test_the_proof_pushes_the_users_own_events():
    quiet, loud = np.full((5000, 2), 9, np.float32), bursts(SMALL, 400, seed=9)
    own = proof_vectors(SMALL, np.concatenate([quiet, loud, quiet]))[len(proof_vectors(SMALL)) :]
    assert np.isin(loud, own).mean() > 0.9


@pytest.mark.parametrize(("model", "cc"), [(SMALL, None), (WHOLE, None), (WHOLE, ARM_GCC)])
def test_no_stream_passes_the_bound(model, cc):
    chip, found = find_chip("cortex-m4f"), proven(model, cc)
    case = interface_of(model, "net").cases(proof_vectors(model), chip)[0]
    assert (case.expected.returned >= 0).sum() > 3
    cycles = measure(
        generate(model, "net").files, case.function, case.rows, chip, Toolchain(cc)
    ).cycles
    assert found.bound_is_strict
    assert cycles.max() <= found.cycle_bound < 1.1 * cycles.max()
    steady = cycles[np.flatnonzero(case.expected.returned == UNKNOWN)[0] + 5 :][:400]
    assert found.cycles_per_second == pytest.approx(steady.mean() * model.input.rate, rel=0.03)


@pytest.mark.parametrize(
    ("make", "cycles"), [(digit_detector, 2_000_000), (heartbeat_detector, 400_000)]
)
def test_the_cost_of_a_second(make, cycles, golden):
    golden.assert_cost(found := proven(as_int8(make())))
    assert found.cycles_per_second < 0.9 * cycles
    assert found.flash_bytes < 32_000
    assert found.ram_bytes < 6000


def test_the_cost_of_a_second_in_float32(golden):
    golden.assert_cost(proven(heartbeat_detector()))


def test_a_detector_that_cannot_keep_up_or_fit_is_refused():
    def on(chip, model):
        return prove(model, generate(model, "net"), proof_vectors(model), chip, only_costs=True)

    found = on(find_chip("cortex-m4f", 1), SMALL)
    assert found.processor_share == pytest.approx(found.cycles_per_second / 1e6, rel=0.1)
    with pytest.raises(PartTooSmallError, match=r"cannot keep up.* 4 samples at 50 Hz.* int8"):
        on(find_chip("cortex-m4f", 0.02), SMALL)
    with pytest.raises(PartTooSmallError, match=r"bytes of RAM.* --max-ram"):
        on(find_chip("uno"), random_detector(dilations=(8, 8)))


@pytest.mark.parametrize("model", [SMALL, WHOLE], ids=["float32", "int8"])
def test_the_harness_proves_it_and_times_its_steps(model):
    write(model)
    Path("harness.c").write_text(harness_source(model, "net"))
    Path("main.c").write_text(
        '#include <stdio.h>\n#include "harness.c"\n'
        "static int in(void) { fflush(stdout); return getchar(); }\n"
        "static void out(int byte) { putchar(byte); }\n"
        "static uint32_t steps(void) { static uint32_t t; return t += stream.count ? 1 : 51; }\n"
        "int main(void) { net_harness(in, out, steps); }"
    )

    def on_board():
        subprocess.check_call([need("gcc"), "-Wall", "-Werror", "main.c", "net.c", "-o", "board"])
        with running("./board") as port:
            return prove_on_port(model, "net", proof_vectors(model), Connection(port), silent)

    assert on_board().calls > 1000
    Path("net.c").write_text(
        Path("net.c").read_text().replace("kept[1] = sample[1]", "kept[1] = 0")
    )
    with pytest.raises(CheckError, match="differs from Python"):
        on_board()


def test_what_a_detector_cannot_do_is_refused_by_name():
    with pytest.raises(InputError, match="cannot express a detector"):
        onnx_bytes(SMALL, generate(SMALL, "net"))
    for method in (WHOLE.forward, WHOLE.classify, WHOLE.events, WHOLE.forward_int):
        with pytest.raises(InputError, match=r"detect\(\)"):
            method(np.zeros((8, 2)))
    assert "detect, 6-layer detector, int8, steps of 4" in repr(WHOLE)
    assert WHOLE.accepts([[0, 0], [0, 9], [np.nan, 0]]).tolist() == [True, False, False]


def test_a_saved_int8_detector_is_exported_and_verified():
    WHOLE.save("net.kilonet")
    for job in (("export", "net.kilonet", "--out", "out"), ("verify", "out/net.kilonet")):
        result = kilonet(*job)
        assert result.status == 0, result.err
    assert "#define NET_STREAM_STACK_BYTES" in Path("out/net.h").read_text()
