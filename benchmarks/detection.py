"""Detectors with default options, on real recordings, through `kilonet predict --events`.

    python -m benchmarks.detection FOLDER [SET...] [--seeds 3] [--out DIR] [-- OPTIONS OF train]

FOLDER is that of benchmarks.accuracy. The sets are wand_digits, spoken_digits and heartbeats, and
"training" times the trainer beside PyTorch. The streams are built and scored here, with none of
kilonet's code. An event is caught if it lies inside its take, or within 150 ms of its point. Any
other event is false, and so is a second one. Each figure is the mean of the seeds.
"""

import argparse
import csv
import io
import json
import subprocess
import sys
import tempfile
from bisect import bisect
from collections import Counter, defaultdict
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from benchmarks.noises import noises
from benchmarks.real_sets import command, parse_sets, trained

STROKE_PAUSE, WORD_PAUSE, NEAR = 16, 0.25, 0.15  # samples; seconds; seconds
LEAD = 8  # pauses before the first take and after the last, which needs time to fire
HISS = 3  # counts
ECG_RATE, HOUR = 120, 3600


@dataclass(frozen=True)
class Figure:
    row: str
    value: float
    shown: str  # a format, with its unit
    goal: float  # the most, or for a share caught the least

    @property
    def is_share(self):
        return "%" in self.shown


@dataclass(frozen=True)
class Label:
    start: int
    end: int  # past the last sample that catches it
    name: str


def events(model, log):
    """Each one's middle, counted from 0, and its class."""
    printed = command("predict", model, log, "--events")
    return [(int(row["sample"]) - 1, row["event"]) for row in csv.DictReader(io.StringIO(printed))]


def tally(labels, found):
    """How many are labelled, caught and false."""
    free = list(labels)
    for sample, name in found:
        fitting = (each for each in free if each.start <= sample < each.end and each.name == name)
        if label := next(fitting, None):
            free.remove(label)
    caught = len(labels) - len(free)
    return np.array([len(labels), caught, len(found) - caught])


def caught_and_false(row, counts, least_caught, most_false):
    labelled, caught, false = counts
    yield Figure(row, 100 * caught / labelled, f"{{:.2f}} % of {labelled:,} caught", least_caught)
    yield Figure(row, false, "{:.1f} false", most_false)


def joined(takes, pause, fill):
    """A stream of the (samples, class) takes in a random order, and its labels.

    `fill(before, after, count)` gives the pause between two samples.
    """
    pieces, labels, at = [], [], 0
    for index in np.random.default_rng(0).permutation(len(takes)):
        take, name = takes[index]
        gap = fill(pieces[-1][-1], take[0], pause) if at else fill(take[0], take[0], LEAD * pause)
        pieces += [gap, take]
        at += len(gap) + len(take)
        labels.append(Label(at - len(take), at, name))
    return np.concatenate([*pieces, fill(take[-1], take[-1], LEAD * pause)]), labels


def run_costs(name, report):
    row = f"a default run, {name}"
    yield Figure(row, report["seconds"], "{:.0f} s", 120)
    yield Figure(row, report["peak_bytes"] / 1e9, "{:.2f} GB", 1.5)


def wand_digits(folder, out, options):
    own = ("--task", "detect", "--target", "digit", "--group", "take")
    report = trained(out, folder / "train", "--test", folder / "test", *own, *options)[1]
    table = np.loadtxt(folder / "test" / "strokes.csv", delimiter=",", skiprows=1)
    strokes = np.split(table, np.flatnonzero(np.diff(table[:, 0])) + 1)
    takes = [(each[:, 1:3], f"{each[0, 3]:.0f}") for each in strokes]
    fills = {  # the set does not say what the wand does between two strokes
        "glides to the next": lambda a, b, count: np.linspace(a, b, count + 2)[1:-1],
        "rests where it ended": lambda a, b, count: np.tile(a, (count, 1)),
        "rests at zero": lambda a, b, count: np.zeros((count, 2)),
    }
    for name, fill in fills.items():
        samples, labels = joined(takes, STROKE_PAUSE, fill)
        np.savetxt(out / "stream.csv", samples, "%.4f", ",", header="x,y", comments="")
        counts = tally(labels, events(out / "m.kilonet", out / "stream.csv"))
        row = f"wand_digits, {STROKE_PAUSE} samples apart; the wand {name}"
        yield from caught_and_false(row, counts, 97, 5)
    yield from run_costs("wand_digits", report)


def spoken_digits(folder, out, options):
    own = ("--task", "detect", "--target-from-folder", "--precision", "int8")
    report = trained(out, folder / "train", "--test", folder / "test", *own, *options)[1]
    clips = sorted((folder / "test").rglob("*.wav"))
    takes = [(wavfile.read(clip)[1], clip.parent.name) for clip in clips]
    rate, rng = wavfile.read(clips[0])[0], np.random.default_rng(0)

    def heard(samples):
        wavfile.write(out / "stream.wav", rate, samples.astype(np.int16))
        found = events(out / "m.kilonet", out / "stream.wav")
        (out / "stream.wav").unlink()
        return found

    fills = {
        "faint hiss": lambda a, b, count: rng.normal(0, HISS, count).round(),
        "zeros": lambda a, b, count: np.zeros(count),
    }
    for name, fill in fills.items():
        samples, labels = joined(takes, round(WORD_PAUSE * rate), fill)
        row = f"spoken_digits as int8, {WORD_PAUSE} s of {name} apart"
        yield from caught_and_false(row, tally(labels, heard(samples)), 97, 5)
    samples, scenes = noises(HOUR, rate)
    false, starts = heard(samples), [start for start, _ in scenes]
    if causes := Counter(scenes[bisect(starts, sample) - 1][1] for sample, _ in false):
        print(f"  events in the noises: {dict(causes.most_common())}", file=sys.stderr)
    yield Figure(
        "an hour of noises and machines, to the digit model", len(false), "{:.1f} events", 3
    )
    device, row = report["device"], f"the digit model on the {report['device']['chip']}"
    yield Figure(row, 1000 * report["detector"]["hop"] / rate, "a step of {:.0f} ms", 40)
    yield Figure(row, device["cycles_per_second"] / 1e6, "{:.2f}M cycles a second", 2.0)
    yield Figure(row, device["flash_bytes"] / 1024, "{:.1f} KB of flash", 32)
    yield Figure(row, device["ram_bytes"] / 1024, "{:.1f} KB of RAM", 6)
    yield from run_costs("spoken_digits", report)


def heartbeats(folder, out, options):
    own = ("--task", "detect", "--labels", folder / "beats.csv", "--rate", ECG_RATE)
    report = trained(out, folder / "train", "--test", folder / "test", *own, *options)[1]
    beats, near = defaultdict(list), round(NEAR * ECG_RATE)
    for each in csv.DictReader(io.StringIO((folder / "beats.csv").read_text())):
        beats[each["file"]].append((int(each["sample"]), each["label"]))
    any_beat = ventricular = 0
    for record in sorted((folder / "test").glob("*.csv")):
        true, found = beats[record.stem], events(out / "m.kilonet", record)
        any_beat += tally(
            [Label(at - near, at + near + 1, "") for at, _ in true], [(at, "") for at, _ in found]
        )
        ventricular += tally(
            [Label(at - near, at + near + 1, name) for at, name in true if name == "ventricular"],
            [each for each in found if each[1] == "ventricular"],
        )
    yield from caught_and_false("heartbeats, any beat", any_beat, 99.5, 10)
    yield from caught_and_false("heartbeats, ventricular", ventricular, 78, 25)
    if not (whole := out / "int8" / "report.json").exists():
        data = ("--data", folder / "train", "--out", whole.parent)
        command("export", out / "m.kilonet", "--precision", "int8", *data)
    device = json.loads(whole.read_text())["device"]
    row = f"the heartbeat model as int8 on the {device['chip']}"
    yield Figure(row, device["cycles_per_second"] / 1e3, "{:.0f}k cycles a second", 400)
    yield from run_costs("heartbeats", report)


SETS = {each.__name__: each for each in (wand_digits, spoken_digits, heartbeats)}


def table_rows(by_seed):
    """Each row's name, the means, each seed's figures, the goals and the verdict."""
    rows = defaultdict(list)
    for figures in zip(*by_seed, strict=True):
        first, values = figures[0], [each.value for each in figures]
        is_met = (np.mean(values) - first.goal) * (1 if first.is_share else -1) >= 0
        seeds = " / ".join(f"{each:.4g}" for each in values)
        rows[first.row].append(
            (first.shown.format(np.mean(values)), seeds, f"{first.goal:g}", is_met)
        )
    for row, cells in rows.items():
        *texts, met = zip(*cells, strict=True)
        yield [row, *map("; ".join, texts), "yes" if all(met) else "NO"]


def main():
    arguments, _, more = parse_sets(argparse.ArgumentParser(description=__doc__))
    names = arguments.sets or [*SETS, "training"]
    if strangers := set(names) - {*SETS, "training"}:
        sys.exit(f"There is no set {min(strangers)}. Choose from {', '.join(SETS)} and training.")
    if more:
        print(f"Not the default options: {' '.join(more)}\n")
    print("| | mean | each seed | goal | met |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in filter(SETS.get, names):
            by_seed = []
            for seed in range(arguments.seeds):
                out = (arguments.out or Path(scratch)).absolute() / f"detect_{name}{seed}"
                by_seed.append(
                    list(SETS[name](arguments.folder / name, out, ["--seed", seed, *more]))
                )
            for cells in table_rows(by_seed):
                print(f"| {' | '.join(cells)} |", flush=True)
    if "training" in names and not find_spec("torch"):
        print("| training, against PyTorch | not measured: PyTorch is not installed | | 5 | |")
    elif "training" in names:
        subprocess.check_call([sys.executable, "-m", "benchmarks.detector_training"])


if __name__ == "__main__":
    main()
