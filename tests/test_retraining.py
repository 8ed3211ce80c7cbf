"""Firmware that worked still works after a retrain into the same folder."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from commands import PUMP, kilonet, pump_columns, snapshot, train, write_log
from tools import ROOT, need

import kilonet as api

INT8 = ("--hidden", 16, "--chip", "rp2040", "--name", "pump")
MODEL = "build/pump/pump.kilonet"


def retrained(columns, *options, target="state"):
    return train(write_log("new.csv", **columns), *INT8, *options, target=target)


def scales():
    return re.findall(r"#define PUMP_SCALE.*", Path("build/pump/pump.h").read_text())


def share_right(columns, known):
    """Of firmware that holds the first model's positions, scales and numbers as literals."""
    x = np.column_stack([columns["flow"], columns["pressure"]])
    found = api.load(MODEL).classify_int(np.rint(x * known.input_scales))
    old = np.isin(columns["state"], known.classes)
    return np.mean(found[old] == [known.classes.index(state) for state in columns["state"][old]])


@pytest.fixture
def first():
    train(PUMP, *INT8)
    return api.load(MODEL)


def edited(change):
    columns = pump_columns()
    if change == "swapped":
        return dict(reversed(columns.items()))
    if change in ("wider", "narrower"):
        return columns | {"flow": columns["flow"] * (2.5 if change == "wider" else 0.15)}
    if change == "a new column":
        return {"temp": np.random.default_rng(0).normal(size=1200)} | columns
    if change == "a lost class":
        return {name: values[columns["state"] != "severe"] for name, values in columns.items()}
    new = (columns["state"] == "wear") & (columns["flow"] > 38)
    return columns | {"state": np.where(new, change, columns["state"])}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("swapped", None),
        ("wider", None),
        ("narrower", None),
        ("cavitation", "'cavitation' is number 3"),
        ("rattle", "'rattle' is number 3"),
        ("a new column", "gained 'temp'"),
        ("a lost class", "no longer has 'severe'"),
    ],
)
def test_old_firmware_still_works(first, change, said):
    before, columns = scales(), edited(change)
    report = retrained(columns)
    assert (report["inputs"], report["classes"][:3], scales()) == (
        first.inputs,
        first.classes,
        before,
    )
    assert share_right(columns, first) > 0.94
    assert [said in change for change in report["changes"]] == [True] * bool(said)
    again = retrained(columns)
    assert (again["model"], bool(again["changes"])) == (report["model"], change == "a new column")


def test_a_lost_class_is_never_the_answer(first):
    retrained(edited("a lost class"))
    rows = np.random.default_rng(0).uniform([-60, -5], [110, 9], (5000, 2))
    assert 1 not in api.load(MODEL).classify(rows)


def test_the_same_run_gives_the_same_files(first):
    before = snapshot(Path("build/pump"))
    train(PUMP, *INT8)
    assert snapshot(Path("build/pump")) == before


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--inputs", "pressure,flow"), "'pressure' from 1 to 0"),
        (("--ignore", "flow"), "no input 'flow'"),
        (("--precision", "float32"), "_int functions are gone"),
        (("--task", "anomaly", "--normal", "normal", "--effort", "quick"), "task was classify"),
    ],
)
def test_what_cannot_be_kept_is_said_first(first, options, words):
    result = kilonet("train", PUMP, "--target", "state", *INT8, *options)
    said = [line for line in result.err.splitlines() if not line.endswith("...")]
    assert (said[0].startswith("changed:"), words in said[0]) == (True, True)
    assert result.out.startswith("Changed")
    assert 'id="verdict" class="failed"' in Path("build/pump/report.html").read_text()


@pytest.mark.parametrize("factor", [1e5, 1e-4])
def test_a_scale_that_would_overflow_or_blur_is_given_up(first, factor):
    columns = pump_columns()
    report = retrained(columns | {"flow": columns["flow"] * factor})
    assert "SCALE_X_FLOW from 1000" in report["changes"][0]
    assert "PRESSURE" not in report["changes"][0]
    assert report["test"]["accuracy"] > 0.94


def test_an_input_that_was_ignored_comes_back_last():
    columns = edited("a new column")
    retrained(columns, "--ignore", "temp")
    report = retrained(columns)
    assert report["inputs"] == ["flow", "pressure", "temp"]
    assert "must now fill" in report["changes"][0]


def test_outputs_keep_their_order_and_scales():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 10, (2, 800))
    noise = rng.normal(0, 0.3, (2, 800))
    retrained({"a": a, "b": b, "u": a + b + noise[0], "v": a * b + noise[1]}, target="u,v")
    before = scales()
    columns = {"a": a, "b": b, "u": 20 * (a + b + noise[0]), "v": (a * b + noise[1]) / 20}
    report = retrained(columns, target="v,u")
    assert (report["targets"], report["changes"], scales()) == (["u", "v"], [], before)
    assert report["test"]["rmse"] < report["test"]["baseline"] / 8


def test_an_export_keeps_the_scales_of_the_export_before():
    as_int8 = ("export", MODEL, "--precision", "int8", "--data", "new.csv")
    found = []
    for columns in (pump_columns(), edited("wider")):
        retrained(columns, "--precision", "float32")
        assert kilonet(*as_int8).status == 0
        found.append(scales())
    assert found[0] == found[1]


def run_on_pump(function, call):
    """How many of new.csv's rows this C gets right, compiled against the folder's model."""
    Path("main.c").write_text(
        f'#include <stdio.h>\n#include <string.h>\n#include "pump.h"\n{function}\n'
        "int main(void) { float flow, pressure; char state[20]; int right = 0;\n"
        'while (scanf("%f %f %19s", &flow, &pressure, state) == 3)\n'
        f'right += !strcmp(pump_label({call}), state);\nprintf("%d", right); return 0; }}\n'
    )
    subprocess.run(
        [need("cc"), "-Ibuild/pump", "main.c", "build/pump/pump.c", "-o", "main"], check=True
    )
    columns = edited("wider")
    rows = zip(columns["flow"], columns["pressure"], columns["state"], strict=True)
    text = "".join(f"{flow} {pressure} {state}\n" for flow, pressure, state in rows)
    return int(subprocess.check_output(["./main"], input=text, text=True))


def test_the_summary_s_and_the_manual_s_c_hold_for_any_order_and_scale():
    columns = edited("wider")
    write_log("new.csv", **dict(reversed(columns.items())))
    printed = kilonet("train", "new.csv", "--target", "state", *INT8).out
    assert "#define PUMP_SCALE_X_FLOW 100L" in scales()
    lines = printed.partition('#include "pump.h"')[2].partition("Wrote")[0]
    function = f"int judge(float flow, float pressure) {{ {lines} return answer; }}"
    assert run_on_pump(function, "judge(flow, pressure)") > 1140
    manual = re.search(
        r"```c\n(.*?)```", (ROOT / "docs/reference/integers.md").read_text(), re.DOTALL
    )[1]
    assert run_on_pump(manual, "pump_state(1000 * flow, 1000 * pressure)") > 1140
    readme = re.search(r"```c\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    assert run_on_pump(readme, "pump_needs_service(flow, pressure) ? -1 : PUMP_CLASS_NORMAL") > 380
