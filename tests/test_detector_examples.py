"""The examples of detectors, from logs to a firmware in QEMU, and the benchmark's counting."""

import json
import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from commands import kilonet
from pages import lost_rows, page, plots, printed, text
from tools import ROOT, need

from benchmarks.detection import Label, joined, tally


def run_example(name, folder):
    """What the firmware prints after its self-test."""
    need("arm-none-eabi-gcc"), need("qemu-system-arm")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command, env = ["sh", ROOT / "examples" / name / "run.sh"], os.environ | {"PATH": path}
    said = subprocess.check_output(command, text=True, cwd=folder, env=env)
    return said.partition("self-test passed")[2].split()


@pytest.fixture(scope="module")
def gym(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gym")
    return run_example("repetitions", folder), folder / "build"


def test_the_firmware_counts_the_repetitions(gym):
    assert gym[0] == ["curl:", "12", "press:", "8"]


def test_the_firmware_names_each_whistle_once(tmp_path):
    assert run_example("sound", tmp_path) == ["rising", "falling"]
    shown = page("build/whistle")
    assert shown.select_one("#verdict")["class"] == ["passed"]
    assert "in a joined stream" in text(shown.select_one("#verdict"))
    assert shown.select_one("#stream img")["src"].startswith("data:image/png")  # a spectrogram


def test_the_page_has_the_search_the_layers_and_the_cost_and_all_of_it_prints(gym, tmp_path):
    folder = gym[1] / "reps"
    shown, report = page(folder), json.loads((folder / "report.json").read_text())
    assert {"What the threshold trades", "Score against cost", "Learning curves"} < set(
        plots(folder)
    )
    assert len(shown.select("#search td:first-child")) == len(report["search"]["trials"])
    assert len(shown.select("#layers td:first-child")) == len(report["detector"]["layers"])
    for section in ("#verdict", "#cost"):
        assert f"{report['device']['cycles_per_second']:,}" in text(shown.select_one(section))
    assert lost_rows(folder, printed(folder, "A4", tmp_path)) == []


def test_the_lines_on_the_page_compile(gym):
    first, *rest = page(gym[1] / "reps").select_one("#usage pre").text.splitlines()
    body = "\n".join(rest)
    Path("call.c").write_text(
        f"{first}\nconst char *f(float x_g, float y_g, float z_g) {{\n{body}\nreturn text; }}\n"
    )
    flags = ["-std=c99", "-Wall", "-Werror", "-c", f"-I{gym[1] / 'reps'}"]
    subprocess.check_call([need("cc"), *flags, "call.c"])


def test_evaluate_names_the_event_whose_label_was_taken_out(gym):
    header, *lines = (gym[1] / "gym/labels.csv").read_text().splitlines()
    file, start, end, name = lines.pop(2).split(",")
    Path("labels.csv").write_text("\n".join([header, *lines]))
    model = gym[1] / "reps/reps.kilonet"
    options = ("--labels", "labels.csv", "--against", model)
    said = " ".join(kilonet("evaluate", model, gym[1] / "gym/logs", *options).out.split())
    seconds, answer = re.search(rf"False \S*{file}, (\S+) s, line \d+: (\w+)", said).groups()
    assert (int(start) < 25 * float(seconds) < int(end), answer) == (True, name)
    assert re.search(rf"By file \S*{file}: (\d+) of \1 caught, 1 false", said)
    assert f"differ on 0 of {len(lines)} labelled events" in said


def test_the_benchmark_counts_a_wrong_a_late_and_a_second_event_as_false():
    labels = [Label(10, 20, "a"), Label(30, 40, "b"), Label(50, 60, "a")]
    found = [(10, "a"), (19, "a"), (35, "a"), (60, "a")]
    assert tally(labels, found).tolist() == [3, 1, 3]


def test_the_benchmarks_labels_lie_on_its_takes():
    takes = [(np.full(5 + at, at + 1.0), str(at + 1)) for at in range(4)]
    samples, labels = joined(takes, 3, lambda before, after, count: np.zeros(count))
    assert [b.start - a.end for a, b in pairwise(labels)] == [3] * 3
    for each in labels:
        assert np.flatnonzero(samples == int(each.name)).tolist() == list(
            range(each.start, each.end)
        )
