"""A stream's figures are those of the code that users call, and it must keep up."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import QUICK, kilonet, snapshot, write_log
from proving import ARM_GCC, proven
from tools import need

from benchmarks.made_up import random_signal, windowed_model
from kilonet import CheckError
from kilonet.codegen import generate
from kilonet.device.calls import Array, Function
from kilonet.device.chips import find_chip
from kilonet.device.interfaces import interface_of
from kilonet.device.measure import measure
from kilonet.device.probes import proof_vectors
from kilonet.device.verify import prove
from kilonet.graph.extractor import FeatureExtractor, split
from kilonet.options import Toolchain
from kilonet.passes.quantize import quantize

RUNNERS = {
    "unicorn": ("cortex-m4f", None),
    "risc-v": ("rv32imc", None),
    "qemu": ("cortex-m4f", "qemu"),
    "simavr": ("atmega328p", "simavr"),
    "host": ("host", None),
}
VIBRATION = ("--window", 256, "--hop", 32, "--rate", 12000)
UNITS = {"µs": 1e-6, "ms": 1e-3, "s": 1}


def recordings(signals, takes=4, samples=1500, **columns):
    """Each class's signal is a function of the sample's number. Returns how to train on them."""
    rng, time = np.random.default_rng(0), np.arange(samples)
    Path("logs").mkdir()
    for label, signal in signals.items():
        for take in range(takes):
            readings = signal(time + rng.integers(1000)) + rng.normal(0, 0.05, samples)
            others = {name: column(time, rng) for name, column in columns.items()}
            write_log(f"logs/{label}_{take}.csv", x=readings.round(4), **others)
    return "train", "logs", "--target-from-filename"


def bearing():
    return recordings(
        {
            "ok": lambda t: 0.1 * np.sin(0.05 * t),
            "worn": lambda t: 0.1 * np.sin(0.05 * t) + 0.2 * np.sin(1.6 * t),
        },
        z=lambda t, rng: rng.normal(1, 0.02, len(t)).round(4),
    )


def two_tones(**columns):
    """As strong as each other, so only the frequency tells them apart."""
    tones = {"low": lambda t: np.sin(0.9 * t), "high": lambda t: np.sin(1.3 * t)}
    return recordings(tones, samples=1000, **columns)


def both_times(message):
    work, unit, period, other = re.search(
        r"([\d.]+) (\S+) of work every ([\d.]+) (\w+)", message
    ).groups()
    return float(work) * UNITS[unit], float(period) * UNITS[other]


def prove_on(runner, model, source=None):
    chip, emulator = RUNNERS[runner]
    for program in {"qemu": ["qemu-system-arm"], "simavr": ["avr-gcc", "simavr"]}.get(runner, []):
        need(program)
    source, vectors = source or generate(model, "net"), proof_vectors(model)[:16]
    return prove(model, source, vectors, find_chip(chip), Toolchain(emulator=emulator))


def edited(model, old, new, count=1):
    source = generate(model, "net")
    assert old in source.code
    return replace(source, code=source.code.replace(old, new, count))


def small_stream(hop, task="classify"):
    kinds = ("mean", "deviation", "autocorrelation")
    return windowed_model(random_signal(16, 2), (4, 2), hop, lambda f: f.kind in kinds, task)


# The stream


def test_the_figures_are_the_streams_and_ram_includes_it():
    command = (*bearing(), "--window", 256, *QUICK)
    result = kilonet(*command)
    device = json.loads(Path("build/logs/report.json").read_text())["device"]
    assert (device["function"], device["stream_bytes"]) == ("logs_stream_push", 256 * 2 * 4 + 40)
    ram, stack = device["ram_bytes"], device["self_test_stack_bytes"]
    assert min(ram, stack) > device["stream_bytes"] + 256 * 4  # and the FFT's array
    for view in (result.out, Path("build/logs/report.html").read_text()):
        assert f"{ram:,} B" in view
        assert f"logs_self_test takes {stack:,} B of stack" in view
    assert kilonet(*command, "--max-ram", "2k").refused("1,068 B of it for the stream", status=1)
    for job in ("export", "verify"):
        model = (job, "build/logs/logs.kilonet", "--max-ram")
        assert kilonet(*model, ram - 1).refused(f"{ram:,} B of RAM", status=1)
        assert kilonet(*model, ram).status == 0
    on_an_uno = kilonet("export", "build/logs/logs.kilonet", "--chip", "uno")
    assert on_an_uno.refused("logs_stream_push", "bytes of RAM", "2,048", status=1)


def test_the_worst_push_includes_the_shifting():
    signal = random_signal(128, 3)
    model = windowed_model(signal, hop=1, kinds=lambda feature: feature.kind == "mean")
    function = Function("net_classify", Array(np.float32, 384))
    files, chip = generate(model, "net").files, find_chip("cortex-m4f")
    window = measure(files, function, signal.reshape(-1, 384), chip)
    found = proven(model, most=12)
    assert found.cycles > window.cycles.max() + 2 * 381  # a load and a store for each reading
    assert found.flash_bytes > window.flash_bytes


@pytest.mark.parametrize("hop", [1, 5, 16, 23])
@pytest.mark.parametrize("runner", RUNNERS)
def test_the_stream_is_proven_over_many_hops(runner, hop):
    model = small_stream(hop, ("classify", "regress")[hop % 2])
    found = prove_on(runner, model)
    assert found.function == "net_stream_push"
    assert found.self_test_stack_bytes > found.stream_bytes > 128


@pytest.mark.parametrize(("length", "hop"), [(16, 1), (16, 5), (16, 23), (4096, 1), (4096, 2048)])
def test_the_proofs_recording_meets_a_bad_sample_and_recovers(length, hop):
    model = windowed_model(random_signal(length, 1, 8), hop=hop)
    push = interface_of(model, "net").cases(proof_vectors(model), find_chip("host"))[0]
    answers = "".join("?" if each < 0 else "a" for each in push.expected.returned if each != -2)
    assert len(answers) >= (50 if length == 16 else 6)
    assert "?a" in answers
    assert "a?" in answers


def late_fault(statement):
    """It first strikes at the 20th answer, long after the self-test's third."""
    return (
        "    s->count++;",
        "    { static int answers; if (s->count == NET_WINDOW - 1 && ++answers >= 20) "
        f"{statement}; }}\n    s->count++;",
    )


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (late_fault("s->window[0] += 1e-3f"), "output . of net_stream_push"),
        (late_fault("s->count--"), "net_stream_push"),
        (late_fault("((volatile char *)s)[sizeof *s] = 0"), "wrote outside its state"),
    ],
    ids=["a stale sample", "a late answer", "an overrun"],
)
def test_a_broken_stream_fails_the_proof(runner, fault, words):
    model = small_stream(5)
    with pytest.raises(CheckError, match=words):
        prove_on(runner, model, edited(model, *fault))


@pytest.mark.parametrize("number", ["agree", "sure", "release", "rest"])
def test_a_debouncing_rule_that_cannot_be_changed_fails_the_proof(number):
    model = small_stream(5)
    source = edited(model, f"s->{number} = net_within_int(", "(void)net_within_int(")
    with pytest.raises(CheckError, match="net_stream_push_outputs"):
        prove(model, source, proof_vectors(model), find_chip("cortex-m4f"))


def test_qemu_runs_the_stream_itself():
    """Only QEMU's board has its RAM, and so the stream, below this address."""
    model = small_stream(5)
    source = edited(model, *late_fault("if ((uintptr_t)s < 0x28000000u) s->count--"))
    assert prove_on("unicorn", model, source).verified
    with pytest.raises(CheckError, match="in QEMU"):
        prove_on("qemu", model, source)


def test_a_stream_that_is_not_set_up_fails_the_proof():
    model = small_stream(5)
    with pytest.raises(CheckError, match="net_stream_push"):
        prove_on("unicorn", model, edited(model, "s->count = 0;", "(void)s;"))


def test_an_avr_keeps_its_stream_through_a_long_recording():
    assert prove_on("simavr", small_stream(700)).emulator == "simavr"


def test_the_host_sees_a_deep_self_test():
    model = windowed_model(random_signal(4096, 6, 4), kinds=lambda feature: feature.kind == "mean")
    found = proven(model, chip="host")
    assert found.self_test_stack_bytes > found.stream_bytes == 4 * 4096 * 6 + 44


def hard_to_pass(precision="float32", task="classify"):
    """A model whose guard passes the windows of one exact tone, and no made-up one."""
    rng = np.random.default_rng(0)
    phases = 0.7 * np.arange(64)[:, None] + rng.uniform(0, 6, (40, 1, 1))
    signal = (np.sin(phases) + rng.normal(0, 0.01, phases.shape)).astype(np.float32)
    extractor, network = split(windowed_model(signal, (24, 24, 3), task=task))
    strict = replace(extractor.op.accepting(signal, 1.5), clamps=False)
    model = FeatureExtractor.of(extractor.input, strict).feeding(network)
    if precision == "int8":
        model = quantize(model, signal)
    assert not model.accepts(proof_vectors(model)).any()
    return model, signal


@pytest.mark.parametrize("task", ["classify", "regress"])
@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_the_whole_path_is_timed_even_if_the_guard_refuses_every_probe(precision, task):
    model, signal = hard_to_pass(precision, task)
    vectors = proof_vectors(model, signal)
    with_data = prove(model, generate(model, "net"), vectors, find_chip("cortex-m4f"))
    without = proven(model)
    assert without.mean_cycles is None
    assert without.cycle_bound == with_data.cycle_bound
    assert without.cycles >= with_data.mean_cycles


def test_code_that_never_runs_its_network_gets_no_figures():
    model, _ = hard_to_pass()
    source = edited(model, "answer = net_layers(values, y);", "(void)y;", count=2)
    with pytest.raises(CheckError, match="its time cannot be measured"):
        proven(model, source=source)


@pytest.mark.parametrize(("cc", "cflags"), [(None, "-O2"), (ARM_GCC, "-O3"), (ARM_GCC, "-Os")])
def test_no_signal_passes_a_streams_bound(cc, cflags):
    """New extremes at every sample, and a spectrum whose peak keeps moving up."""
    model, time = windowed_model(random_signal(64, 2), hop=1), np.arange(64)
    rising = np.fft.irfft(np.arange(33) ** 3.0 * (-1.0) ** np.arange(33))
    shapes = [time * (-1.0) ** time / 64, time / 64, -time / 64, rising / rising.max()]
    samples = np.repeat(np.concatenate(shapes)[:, None], 2, axis=1)
    found, chip = proven(model, cc, cflags, most=4), find_chip("cortex-m4f")
    push = interface_of(model, "net").cases(proof_vectors(model), chip)[0].function
    cost = measure(generate(model, "net").files, push, samples, chip, Toolchain(cc, cflags))
    assert found.bound_is_strict
    assert cost.cycles.max() <= found.cycle_bound < 1.1 * cost.cycles.max()


@pytest.mark.parametrize("part", ["features", "network"])
def test_the_self_test_checks_what_the_guard_would_hide(part):
    model, _ = hard_to_pass()
    if part == "features":
        source = edited(model, "c->high = high;", "c->high = high * 1.001f;")
    else:
        last = replace(model.ops[-1], biases=model.ops[-1].biases + 1e-3)
        other = generate(
            replace(model, graph=model.graph.replacing(model.ops[-1], last)), "net"
        ).code
        table = re.compile(r"net_table KN_IN_FLASH = .*?\n};", re.DOTALL)
        source = edited(model, table.search(generate(model, "net").code)[0], table.search(other)[0])
    with pytest.raises(CheckError, match=f"net_self_test returns {1 if part == 'features' else 4}"):
        proven(model, source=source)


# Keeping up


def test_a_model_that_cannot_keep_up_does_not_fit():
    command = (*bearing(), *VIBRATION, "--hidden", 8, "--hop", 8)
    result = kilonet(*command, "--chip", "rp2040")
    assert result.refused("cannot keep up", status=1)
    work, period = both_times(result.err)
    assert (0.001 < work < 0.003, period) == (True, pytest.approx(8 / 12000, rel=0.01))
    assert not Path("build").exists()
    advised = re.search(r"--hop (\d+)", result.err)[1]
    device = kilonet(*command, "--chip", "rp2040", "--hop", advised, "--json").report["device"]
    assert 0.6 < device["processor_share"] < 1


@pytest.mark.parametrize("chip", ["stm32f103", "esp32c3"])
def test_export_and_verify_check_the_rate_of_the_logs_own_clock(chip):
    command = two_tones(time_us=lambda t, rng: 100 * t)
    result = kilonet(*command, "--window", 64, "--hop", 4, *QUICK, "--chip", "stm32f407")
    device = json.loads(Path("build/logs/report.json").read_text())["device"]
    assert device["hop_microseconds"] > device["microseconds"] + 63 * 2 / 168  # the shifting
    assert device["processor_share"] == pytest.approx(device["hop_microseconds"] / 400, rel=1e-3)
    for view in (result.out, Path("build/logs/report.html").read_text()):
        assert re.search(r"[\d.]+ % of the processor, [\d.]+ µs of work every 400 µs", view)
    before = snapshot(Path("build/logs"))
    for job in ("export", "verify"):
        result = kilonet(job, "build/logs/logs.kilonet", "--chip", chip)
        assert result.refused(f"cannot keep up on the {chip}", status=1)
        work, period = both_times(result.err)
        assert work > period == pytest.approx(400e-6)
    assert snapshot(Path("build/logs")) == before


def test_keeping_up_counts_a_division_at_its_slowest():
    model, chip = small_stream(5), find_chip("cortex-m4f", 1)

    def with_each_push(operation):
        delay = f'__asm__ volatile("{operation} r12, r12, r12" : : : "r12");'
        source = edited(model, "    s->count++;", f"{delay} s->count++;")
        return prove(model, source, proof_vectors(model)[:4], chip, only_costs=True)

    quick, slow = with_each_push("mul"), with_each_push("udiv")
    assert slow.microseconds - quick.microseconds == 7 - 1
    assert slow.hop_microseconds - quick.hop_microseconds == 5 * (12 - 1)


def test_without_a_rate_or_a_clock_there_is_no_share():
    command = (*two_tones(), "--window", 32, *QUICK)
    result = kilonet(*command, "--chip", "nrf52840")
    assert "train with --rate" in result.out
    assert kilonet(*command, "--rate", 1e9, "--json").report["device"]["processor_share"] is None


def test_the_search_finds_features_that_keep_up():
    """Bands tell these apart best, but there is time only for sums without a spectrum."""
    tones = {
        "low": lambda t: np.sin(0.3 * t) + 0.3 * np.sin(1.4 * t),
        "high": lambda t: np.sin(0.3 * t) + 0.3 * np.sin(2.6 * t),
    }
    logs = recordings(tones, samples=750, y=lambda t, rng: rng.normal(size=len(t)).round(3))
    command = (*logs, "--window", 64, "--hop", 2, "--effort", "quick")
    command += ("--chip", "nrf52840", "--json")
    free = kilonet(*command).report
    slow = kilonet(*command, "--rate", 100).report
    assert (slow["layers"], slow["test"]) == (free["layers"], free["test"])
    assert slow["search"] == free["search"]
    rate = 1.03 * 2e6 / free["device"]["hop_microseconds"]
    fast = kilonet(*command, "--rate", rate).report
    assert fast["device"]["processor_share"] <= 1
    assert fast["test"]["accuracy"] > 0.9
    assert "the usual choice" in Path("build/logs/report.html").read_text()
    result = kilonet(*command, "--rate", 10 * rate)
    assert result.refused("smallest usable", "cannot keep up", "fewer --inputs", status=1)


def test_an_anomaly_model_that_cannot_keep_up_is_told_what_would():
    write_log("log.csv", x=np.random.default_rng(0).normal(size=2000))
    command = ("train", "log.csv", "--task", "anomaly", "--window", 32, "--rate", 110000)
    command += ("--effort", "quick", "--epochs", 2, "--chip", "rp2040")
    assert kilonet(*command).refused("cannot keep up", "--hop", "--features", status=1)
    assert kilonet(*command, "--features", "rms", "--json").report["device"]["processor_share"] < 1


def test_a_time_in_soft_float_is_no_lower_bound(pump_folder):
    model = ("verify", pump_folder / "pump.kilonet", "--chip", "stm32f103")
    zig, gcc = kilonet(*model), kilonet(*model, "--cc", need(ARM_GCC), "--json")
    assert "at least" not in zig.out
    stated = float(re.search(r"([\d.]+) µs for the worst call seen", zig.out)[1])
    assert "floating-point routines of zig" in zig.out
    assert gcc.report["device"]["microseconds"] < 0.8 * stated
