""" "None of these", events and --recall, on real sets with default options.

    python -m benchmarks.all_day FOLDER [SET...] [--left-out] [--seeds 3] [--out DIR] [-- OPTIONS]

FOLDER is that of benchmarks.accuracy. The two use each other's models from the same --out. The
OPTIONS are those of train.
"""

import argparse
import csv
import io
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.io import wavfile

import kilonet
from benchmarks.foreign import sounds, stillness
from benchmarks.real_sets import command, parse_sets, trained
from kilonet.data.pump import STATES, pump_log
from kilonet.graph.heads import winners
from kilonet.jobs.data import read_labelled
from kilonet.options import LaterData
from kilonet.report import all_day
from kilonet.report.document import ScoredModel

HOUR, PAUSES, NOISE_SHARE = 3600, (0.5, 2.5), 0.2  # seconds; and of the pauses, those with a noise
FLOOR = (1, 10)  # counts: the microphone's own hiss
LISTENER = """
#include <stdint.h>
#include <stdio.h>
#include "m.h"
int main(void) {
    static m_stream stream;
    int16_t whole;
    int confidence, event;
    m_stream_init(&stream);
    for (long count = 1; fread(&whole, 2, 1, stdin); count++) {
        const float sample = whole;
        m_stream_push(&stream, &sample);
        if ((event = m_stream_event(&stream, &confidence)) >= 0)
            printf("%s,%d,%ld\\n", m_label(event), confidence, count);
    }
}
"""


def test_windows(saved, folder):
    return read_labelled(saved, LaterData(test=(folder,)))[1].labelled


def refusals(saved, folder):
    model, test = saved.model, test_windows(saved, folder / "test")
    plain = model.as_float
    lax = replace(plain.ops[0], weakest=(), strongest=())  # with no check for stillness
    logits = replace(plain, graph=plain.graph.replacing(plain.ops[0], lax)).examine(test.x)[1]
    right = (logits.argmax(axis=1) == test.y) & ~np.isnan(logits[:, 0])
    yield "right, but unknown", np.mean(model.classify(test.x)[right] < 0)
    is_sound = any((folder / "test").rglob("*.wav"))
    others = (
        sounds(model.window.length, model.window.rate) if is_sound else stillness(model, test.x)
    )
    for name, windows in others.items():
        yield name, np.mean(model.classify(windows) < 0)


def an_hour(clips, rate):
    """The samples, and each clip's start, end and class."""
    rng, pieces, words, at = np.random.default_rng(0), [], [], 0
    noises = np.concatenate(list(sounds(2 * rate, rate, 40).values()))[..., 0]
    while at < HOUR * rate:
        pause = np.zeros(round(rng.uniform(*PAUSES) * rate))
        if rng.random() < NOISE_SHARE:
            pause = np.concatenate([np.zeros(rate), rng.choice(noises), np.zeros(rate)])
        clip = clips[rng.integers(len(clips))]
        pieces += [pause, wavfile.read(clip)[1]]
        at += len(pause) + len(pieces[-1])
        words.append((at - len(pieces[-1]), at, clip.parent.name))
    samples = np.concatenate([*pieces, np.zeros(2 * rate)])
    floor = np.interp(
        np.arange(len(samples)), np.linspace(0, len(samples), 60), rng.uniform(*FLOOR, 60)
    )
    samples += floor * rng.standard_normal(len(samples))
    return samples.round().clip(-32768, 32767).astype(np.int16), words


def listen(saved, folder, out):
    window = saved.model.window
    samples, words = an_hour(sorted((folder / "test").rglob("*.wav")), round(window.rate))
    wavfile.write(out / "hour.wav", round(window.rate), samples)
    printed = command("predict", out / "m.kilonet", out / "hour.wav", "--events")
    events = list(csv.DictReader(io.StringIO(printed)))
    (out / "main.c").write_text(LISTENER)
    subprocess.check_call(["cc", "-O2", "main.c", "m.c", "-o", "listen"], cwd=out)
    of_the_c = subprocess.check_output([out / "listen"], input=samples.tobytes()).decode().split()
    same = of_the_c == ["{event},{confidence},{sample}".format(**each) for each in events]
    starts, heard, stray = [start for start, _, _ in words], [[] for _ in words], 0
    for event in events:
        at = np.searchsorted(starts, int(event["sample"])) - 1
        near = [
            each
            for each in (at, at - 1)
            if each >= 0 and int(event["sample"]) - window.length < words[each][1]
        ]
        if near:
            heard[max(near, key=lambda each: words[each][2] == event["event"])].append(
                event["event"]
            )
        stray += not near
    once = np.mean([found == [label] for found, (_, _, label) in zip(heard, words, strict=True)])
    agrees = "the C agrees" if same else "THE C DIFFERS"
    return f"{once:.1%} of {len(words):,} fire once and rightly; {stray} in pauses; {agrees}"


def left_out(folder, options, out, saved):
    """Three classes in turn are left out of training, and should then be refused in the test."""
    test, classes, found = test_windows(saved, folder / "test"), saved.model.classes, {}
    for at in np.linspace(0, len(classes) - 1, 3).astype(int):
        train, known = (
            without_class(folder / part, saved, classes[at], out / f"{part}_without{at}")
            for part in ("train", "test")
        )
        model = trained(out / f"model{at}", train, "--test", known, *options)[0].model
        refused, logits = model.classify(test.x) < 0, model.forward_unguarded(test.x)
        right = np.array(model.classes)[winners(logits)] == np.array(classes)[test.y]
        found[classes[at]] = refused[test.y == at].mean(), refused[right].mean()
    shares = ", ".join(f"{label} {share:.0%}" for label, (share, _) in found.items())
    refused, lost = np.mean(list(found.values()), axis=0)
    return f"{refused:.0%} refused ({shares}), with {lost:.1%} of the right windows lost"


def without_class(folder, saved, label, scratch):
    """A copy of the folder."""
    shutil.rmtree(scratch, ignore_errors=True)
    if saved.training.logs.labels_from != "column":
        ignore = shutil.ignore_patterns(label, f"{label}.*")
        return shutil.copytree(folder, scratch, ignore=ignore)
    scratch.mkdir()
    for path in folder.iterdir():
        header, *lines = path.read_text().splitlines()
        column = header.split(",").index(saved.model.targets[0].name)
        kept = [line for line in lines if line.split(",")[column] != label]
        (scratch / path.name).write_text("\n".join([header, *kept]))
    return scratch


def pump_recall(out, seed):
    pump = Path(__file__).parent.parent / "examples" / "pump.csv"
    trained(out, pump, "--target", "state", "--recall", "wear=0.99", "--seed", seed)
    model, fresh = kilonet.load(out / "m.kilonet"), pump_log(30_000, seed=1000)
    gets = model.classify(fresh.readings) == model.classes.index("wear")
    is_wear = fresh.states == STATES.index("wear")
    return f"{gets[is_wear].mean():.2%} caught, {gets[~is_wear].mean():.2%} false alarms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--left-out", action="store_true", help="also train without some classes")
    arguments, sets, more = parse_sets(parser)
    windowed = [name for name, each in sets.items() if "--window" in each["options"]]
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.sets or [*windowed, "pump"]:
            for seed in range(arguments.seeds):
                folder, out = (
                    arguments.folder / name,
                    (arguments.out or Path(scratch)).absolute() / f"{name}{seed}",
                )
                if name == "pump":
                    print(f"pump, seed {seed}: {pump_recall(out, seed)}", flush=True)
                    continue
                options = [*sets[name]["options"], "--seed", seed, *more]
                saved, report = trained(out, folder / "train", "--test", folder / "test", *options)
                shares = ", ".join(f"{what} {share:.1%}" for what, share in refusals(saved, folder))
                accuracy, seconds = report["test"]["accuracy"], report["seconds"]
                print(f"{name}, seed {seed}: {accuracy:.1%} right, in {seconds} s; {shares}")
                events = all_day.events(ScoredModel(saved.model, saved.training))
                print(f"  events: {'; '.join(events)}")
                if any((folder / "test").rglob("*.wav")):
                    print(f"  an hour: {listen(saved, folder, out)}")
                if arguments.left_out:
                    print(f"  left out: {left_out(folder, options, out, saved)}")
                sys.stdout.flush()


if __name__ == "__main__":
    main()
