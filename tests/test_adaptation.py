"""The frame of learning on the device, tried with the kind for numbers."""

import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import kilonet, train, write_log
from proving import assert_same_bits, proven
from shortcuts import sweep
from tools import ROOT, need

import kilonet as api
from benchmarks.made_up import (
    as_int8,
    convolutional_model,
    random_model,
    random_rows,
    random_signal,
    windowed_model,
)
from kilonet.codegen import generate
from kilonet.errors import CheckError, InputError
from kilonet.graph.adaptation.kind import BAD_LABEL
from kilonet.graph.extractor import FeatureExtractor
from kilonet.graph.inputs import HistoryInput
from kilonet.graph.ops.averages import Averages
from kilonet.jobs.adaptation import with_adaptation
from kilonet.passes.quantize import quantize

PLAIN = random_model((3, 8, 2), task="regress")
X = random_rows(PLAIN, 200)
SIGNAL = random_signal(20, 2)
WINDOWS = windowed_model(SIGNAL, (4, 1), 10, lambda each: each.kind == "RMS", "regress")
FIRST, SOUND = PLAIN.sensors[:1], random_signal(600, 1)
MODELS = {
    "rows": with_adaptation(PLAIN, X),
    "counts": with_adaptation(as_int8(PLAIN), X),
    "windows": with_adaptation(WINDOWS),
    "whole_windows": with_adaptation(quantize(WINDOWS, SIGNAL)),
    "history": with_adaptation(
        FeatureExtractor.of(HistoryInput(FIRST), Averages.of(FIRST, [2, 8])).feeding(PLAIN)
    ),
    "sound": with_adaptation(quantize(convolutional_model(SOUND, 200, 8000, "regress"), SOUND)),
}
STRICT = "-O2 -ffast-math -Wall -Wextra -Werror"


@pytest.mark.parametrize(
    ("name", "chip"),
    [
        ("history", "atmega328p"),
        ("rows", "atmega328p"),
        ("counts", "cortex-m0plus"),
        ("counts", "atmega328p"),
        ("windows", "host"),
        ("whole_windows", "rv32imc"),
        ("history", "cortex-m4f"),
        ("sound", "cortex-m4f"),
    ],
)
def test_the_state_in_c_is_pythons_byte_for_byte(name, chip):
    assert_same_bits(MODELS[name], cflags=STRICT, chip=chip, most=40)


def learnt(name):
    model = MODELS[name]
    x = SIGNAL.reshape(len(SIGNAL), -1)[:5] if model.window else X[:5]
    return model.adapted(x, 1.2 * model.forward(x) + 1)


@pytest.mark.parametrize(("name", "chip"), [("counts", "host"), ("windows", "cortex-m4f")])
def test_a_model_that_has_learnt_is_proven_like_any_other(name, chip):
    assert learnt(name).has_learnt
    assert_same_bits(learnt(name), cflags=STRICT, chip=chip, most=20)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("a->examples++;", "a->examples += 2u;"),
        ("state->count[i] == 1024", "state->count[i] == 4"),
        ("net_adaptation_is_valid(a) == 0)))", "0)))"),
    ],
)
def test_the_proof_sees_learning_that_differs(right, wrong):
    source = generate(MODELS["rows"], "net")
    assert right in source.code
    with pytest.raises(CheckError, match="net_adaptation_call"):
        spoilt = replace(source, code=source.code.replace(right, wrong))
        assert_same_bits(MODELS["rows"], chip="host", source=spoilt, most=40)


def run_in_c(model, body, *flags):
    """What a program prints, whose main has a state `a` that has learnt from the row `x`."""
    for file, text in generate(model, "net", cores=None).files.items():
        Path(file).write_text(text)
    row, reference = (", ".join(map(str, each[0].tolist())) for each in (X, PLAIN.forward(X) + 1))
    Path("main.c").write_text(f"""
        #include <stdio.h>
        #include <string.h>
        #include "net.h"
        static float x[] = {{{row}}}, reference[] = {{{reference}}}, y[2];
        static int refuses(net_adaptation *a) {{
            net_adaptation before = *a;
            return !net_adaptation_is_valid(a) && net_forward_adapted(a, x, y) == NET_UNKNOWN
                && y[0] != y[0] && net_adapt(a, x, reference) == NET_BAD_STATE
                && !memcmp(a, &before, sizeof before);
        }}
        int main(void) {{
            net_adaptation a, b;
            unsigned char *bytes = (unsigned char *)&b;
            long missed = 0;
            net_adaptation_init(&a);
            missed += net_adapt(&a, x, reference) != 0 || refuses(&a);
            {body}
            printf("%ld", missed);
        }}""")
    subprocess.run([need("cc"), "-O2", *flags, "main.c", "net.c", "-o", "main"], check=True)
    return subprocess.run(["./main"], capture_output=True, text=True, check=True).stdout


def test_a_damaged_cut_or_foreign_state_is_refused_and_left_alone():
    other = bytes(MODELS["counts"].adapter())
    body = f"""
        static const unsigned char other[] = {{{", ".join(map(str, other))}}};
        net_adaptation later = a;
        x[0] += 0.01f; net_adapt(&later, x, reference);
        for (unsigned at = 0; at < sizeof a; at++) {{
            for (int change = 1; change < 256; change++) {{
                b = a; bytes[at] ^= change; missed += !refuses(&b);
            }}
            for (int flash = 0; flash < 3; flash++) {{ /* erased either way, or an older state */
                if (flash < 2) memset(&b, -flash, sizeof b); else b = a;
                memcpy(&b, &later, at);
                if (memcmp(&b, &later, sizeof b) && memcmp(&b, &a, sizeof b))
                    missed += !refuses(&b);
            }}
        }}
        memcpy(&b, other, sizeof b); missed += !refuses(&b);"""
    assert len(other) == len(bytes(MODELS["rows"].adapter()))
    assert run_in_c(MODELS["rows"], body) == "0"


def test_a_broken_reading_or_reference_leaves_the_bytes_as_they_were():
    body = """
        float nan = 0.0f / 0.0f, none[] = {nan, nan}, wild[] = {reference[0], 1e30f};
        float broken[] = {nan, 1.0f / 0.0f, -1e30f};
        b = a;
        missed += net_adapt(&a, x, none) != NET_BAD_LABEL;
        missed += net_adapt(&a, x, wild) != NET_BAD_LABEL;
        for (int i = 0; i < 3; i++) x[1] = broken[i], missed += net_adapt(&a, x, reference) != -1;
        missed += memcmp(&a, bytes, sizeof a) != 0;"""
    assert run_in_c(MODELS["rows"], body) == "0"


def test_nothing_overflows_or_drifts_in_a_year_of_calls():
    """One a minute, or one a second in a thorough run. Its count starts near its end."""
    model, adapter = MODELS["rows"], MODELS["rows"].adapter()
    adapter.examples = 2**32 - 1000
    rows, little = ", ".join(map(str, X[:8].ravel().tolist())), np.ptp(PLAIN.forward(X[:8])) / 2000
    body = f"""
        static const unsigned char old[] = {{{", ".join(map(str, bytes(adapter)))}}};
        static const float rows[] = {{{rows}}};
        float wanted[8][2], first[2];
        memcpy(&a, old, sizeof a);
        for (int i = 0; i < 8; i++) {{
            net_forward(&rows[3 * i], wanted[i]);
            for (int j = 0; j < 2; j++) wanted[i][j] = 1.5f * wanted[i][j] + 2.0f;
        }}
        for (long i = 0; i < {len(sweep(60, 1))} * 525600L; i++) {{
            missed += net_adapt(&a, &rows[3 * (i % 8)], wanted[i % 8]) != 0;
            if (i == 799) net_forward_adapted(&a, rows, first);
        }}
        net_forward_adapted(&a, rows, y);
        missed += a.examples != 0xFFFFFFFFu;
        for (int j = 0; j < 2; j++) missed += __builtin_fabsf(y[j] - first[j]) > {little};"""
    assert run_in_c(model, body, "-fsanitize=undefined", "-fno-sanitize-recover=all") == "0"


def test_python_refuses_the_same_bytes():
    adapter = MODELS["rows"].adapter()
    adapter.adapt(X[:3], PLAIN.forward(X[:3]) + 1)
    saved = bytes(adapter)
    assert bytes(MODELS["rows"].adapter(saved)) == saved
    flipped = (saved[:at] + bytes([saved[at] ^ 1]) + saved[at + 1 :] for at in range(len(saved)))
    cut = (saved[:at] for at in range(len(saved)))
    for wrong in (*flipped, *cut, bytes(MODELS["counts"].adapter())):
        with pytest.raises(InputError, match="no state of model"):
            MODELS["rows"].adapter(wrong)


@pytest.mark.parametrize("name", ["rows", "counts"])
def test_references_correct_the_offset_and_then_the_gain(name):
    model, x = MODELS[name], X[MODELS[name].accepts(X)]
    plain = model.forward(x)
    width, true = np.ptp(plain, axis=0), 1.2 * plain + np.ptp(plain, axis=0) / 4
    moved = model.adapted(x[:1], true[:1]).forward(x) - plain
    assert np.abs(moved - (true - plain)[0]).max() < width.min() / 2000
    ends = [*plain.argmin(axis=0), *plain.argmax(axis=0)]
    assert (np.abs(model.adapted(x[ends], true[ends]).forward(x) - true) < width / 200).all()


def test_close_readings_give_no_wild_gain():
    model = MODELS["rows"]
    plain = model.forward(X)
    order, width = plain[:, 0].argsort(), np.ptp(plain[:, 0])
    close = order[[100, 104]]
    noisy = plain[close] + np.array([[-1], [1]]) * width / 50
    assert np.abs(model.adapted(X[close], noisy).forward(X) - plain)[:, 0].max() < width / 20


def test_the_order_does_not_matter_and_an_output_may_lack_its_reference():
    model, rng = MODELS["rows"], np.random.default_rng(0)
    y = model.forward(X) * rng.uniform(0.9, 1.3, (len(X), 2))
    y[:, 1], order = np.nan, rng.permutation(len(X))
    one, other = model.adapted(X, y), model.adapted(X[order], y[order])
    assert one.adaptation.learnt == other.adaptation.learnt != ""
    assert np.allclose(one.forward(X)[:, 1], model.forward(X)[:, 1], atol=1e-5, equal_nan=True)
    assert model.adapter().adapt(X[:1], [[np.nan, np.nan]]) == [BAD_LABEL]


def test_the_c_is_as_it_was(golden):
    model = api.load(ROOT / "tests" / "released" / "format1-limited-regression.kilonet")
    for file, text in generate(with_adaptation(model), "calibrated", cores=None).files.items():
        golden.assert_text(file, text)


def write_site(path, gain=1.0, offset=0.0, rows=300):
    a, b = np.random.default_rng(rows).uniform(0, 10, (2, rows))
    write_log(path, a=a, b=b, level=gain * (3 * a - b) + offset)


def test_the_commands_from_training_to_another_site():
    write_site("desk.csv"), write_site("few.csv", 1.2, 5, 6), write_site("site.csv", 1.2, 5, 100)
    linear = ("--hidden", "none", "--name", "m", "--out", "desk", "--chip", "host")
    trained = train("desk.csv", *linear, "--adapt", "--save-config", "run.toml", target="level")
    assert trained["device"]["adaptation"]["state_bytes"] == 52

    done = kilonet("adapt", "desk/m.kilonet", "few.csv", "--out", "site", "--test", "site.csv")
    assert "It learnt from 6 rows" in done.err
    assert "starts from 6 examples" in done.out and "on 100 test rows" in done.out
    x = np.loadtxt("site.csv", delimiter=",", skiprows=1)
    assert np.abs(api.load("site/m.kilonet").forward(x[:, :2])[:, 0] - x[:, 2]).max() < 0.5
    assert "adapted on" not in kilonet("evaluate", "site/m.kilonet", "site.csv").err
    assert kilonet("verify", "site/m.kilonet").status == 0
    assert "would replace" in kilonet("adapt", "desk/m.kilonet", "few.csv", "--out", "desk").err
    assert "started from" in kilonet("export", "site/m.kilonet", "--precision", "int8").err

    itself = kilonet("adapt", "site/m.kilonet", "site.csv", "--out=more", "--test=site.csv")
    assert "has learnt from the --test files" in itself.err
    kilonet("adapt", "site/m.kilonet", "site.csv", "--out=more")
    assert "adapted on 'few.csv', so" in kilonet("evaluate", "more/m.kilonet", "few.csv").err
    Path("site.csv").write_text(Path("site.csv").read_text() + "1,2,6.2\n")
    assert "the two share rows" in kilonet("evaluate", "more/m.kilonet", "site.csv").err

    kilonet("export", "desk/m.kilonet", "--out=desk", "--precision=int8", "--data=desk.csv")
    assert "m_adapt_int(" in Path("desk/m.h").read_text()
    assert "pins the adapts" in kilonet("train", "--config", "run.toml", "--no-adapt").err
    again = kilonet("train", "desk.csv", *linear, "--seed", "1", "--target", "level")
    assert "must learn again" in again.err and "m_adapt(" in Path("desk/m.h").read_text()
    gone = kilonet("export", "desk/m.kilonet", "--out", "desk", "--no-adapt")
    assert "are gone" in gone.err and not api.load("desk/m.kilonet").adaptation


def test_the_bound_holds_the_learning_of_outputs_that_lie_far_from_zero():
    """A reference that is refused would skip most of the work."""
    last = PLAIN.layers[-1]
    far = replace(PLAIN, graph=PLAIN.graph.replacing(last, replace(last, biases=last.biases + 1e4)))
    cost = proven(with_adaptation(far, X), most=10).adaptation
    divisions = 3 * PLAIN.outputs * 64  # turns of their loop
    assert cost.is_strict and cost.learning_cycles > cost.answering_cycles + 10 * divisions


def test_the_budget_counts_the_learning():
    MODELS["counts"].save("m.kilonet")
    cost = api.export("m.kilonet", "out", chip="cortex-m0plus").report["device"]
    learning = cost["adaptation"]
    assert learning["learning_cycles"] > learning["answering_cycles"] > cost["cycle_bound"]
    assert learning["ram_bytes"] > cost["ram_bytes"] + learning["state_bytes"]
    budget = ("--chip", "cortex-m0plus", "--max-flash", cost["flash_bytes"])
    assert "B of flash with --adapt" in kilonet("export", "m.kilonet", *budget).err


def test_an_int8_anomaly_model_has_room_for_a_stronger_site_or_says_so():
    level = np.random.default_rng(0).normal(size=1500)
    write_log("desk.csv", level=level), write_log("site.csv", level=100 * level)
    options = "--task anomaly --window 32 --precision int8 --features rms --hidden 2 --epochs 1"
    assert kilonet("train", "desk.csv", *options.split(), "--chip=host").status == 0
    assert "samples hold only" in kilonet("export", "build/desk/desk.kilonet", "--adapt").err
    refused = kilonet("adapt", "build/desk/desk.kilonet", "site.csv", "--out=site").err
    assert "Nothing was learnt" in refused and "--precision float32" in refused
    kilonet("export", "build/desk/desk.kilonet", "--precision=float32", "--out=float")
    kilonet("export", "float/desk.kilonet", "--precision=int8", "--data=desk.csv", "--out=wide")
    wide = api.load("wide/desk.kilonet")
    assert wide.has_int_functions and wide.adapter().adapt(100 * level[:32].reshape(1, -1, 1)) >= 0


def test_the_search_leaves_room_for_the_learning():
    write_site("desk.csv")
    quick = ("desk.csv", "--epochs", "2", "--hidden", "16,16", "--chip", "cortex-m0plus", "--adapt")
    fast = train(*quick, "--precision=int8", "--out=fast", target="level")["device"]
    budget = fast["adaptation"]["flash_bytes"] - 1
    small = train(*quick, "--precision=int8", "--max-flash", budget, target="level")["device"]
    assert fast["flash_bytes"] < small["adaptation"]["flash_bytes"] <= budget


def test_keeping_up_counts_the_adapted_push():
    """Many outputs make it far slower than the plain one."""
    many = windowed_model(SIGNAL, (2, 12), 2, lambda each: each.kind == "RMS", "regress")
    found = proven(with_adaptation(many), chip="stm32f407", most=10)
    adapted = found.adaptation.answering_cycles
    assert found.hop_microseconds * found.megahertz > adapted > 1.2 * found.cycle_bound
