"""What a model gains from learning on the device, and what that costs on a Cortex-M4.

    python -m benchmarks.adaptation FOLDER [SET...] [--seeds N] [--out DIR] [-- OPTIONS OF train]

FOLDER is as for benchmarks.accuracy. The speakers of spoken_digits are held out two at a time.
Each of the two then gives a device of their own five clips of a word, and their other clips are
the test. An unknown answer counts as wrong.
"""

import argparse
import tempfile
import wave
from pathlib import Path

import numpy as np

import kilonet
from benchmarks import adapting_anomalies
from benchmarks.real_sets import parse_sets, trained
from kilonet.data.examples.clips import in_window

CLIPS, SHOWN_WORDS, DRAWS = 5, 3, 3  # for each speaker, the three words are drawn so many times


def speaker_of(path):
    return path.stem.rpartition("_")[0]


def window_of(path, length):
    """A short clip lies at a random place, as in kilonet's own tests. A long one loses its ends."""
    with wave.open(str(path)) as file:
        clip = np.frombuffer(file.readframes(file.getnframes()), "<i2").astype(np.float32)
    return in_window(clip[max(len(clip) - length, 0) // 2 :][:length, None], length)


def new_speaker(model, paths, rng):
    """Shares of right answers, each before and after: all words, the shown ones, and the others."""
    x = np.array([window_of(path, model.window.length) for path in paths])
    y = np.array([model.classes.index(path.parent.name) for path in paths])
    words = range(len(model.classes))
    lessons = rng.permutation(
        np.concatenate([rng.choice(np.flatnonzero(y == word), CLIPS, False) for word in words])
    )
    test = np.setdiff1d(np.arange(len(y)), lessons)

    def right_after(rows):
        return model.adapted(x[rows], y[rows]).classify(x[test]) == y[test]

    before, partly = model.classify(x[test]) == y[test], []
    for _ in range(DRAWS):
        shown = np.isin(y, rng.choice(words, SHOWN_WORDS, False))
        both = np.array([before, right_after(lessons[shown[lessons]])])
        partly.append([both[:, shown[test]].mean(axis=1), both[:, ~shown[test]].mean(axis=1)])
    return [[before.mean(), right_after(lessons).mean()], *np.mean(partly, axis=0)]


def added_costs(model, report):
    """The state's bytes, the flash added, and the share of cycles added to an answer."""
    with tempfile.TemporaryDirectory() as scratch:
        plain = kilonet.export(model.plain, scratch, name="m").report["device"]
    own = report["device"]["adaptation"]
    cycles = own["answering_cycles"] / plain["busiest_cycles"] - 1
    return own["state_bytes"], own["flash_bytes"] - plain["flash_bytes"], cycles


def measure(folder, out, seeds, options):
    paths = sorted((folder / "spoken_digits").glob("*/*/*.wav"))
    speakers, shares, costs = sorted(set(map(speaker_of, paths))), [], []
    for seed in range(seeds):
        for pair in zip(speakers[::2], speakers[1::2], strict=True):
            known = [path for path in paths if speaker_of(path) not in pair]
            arguments = (*known, *options, "--seed", seed, "--adapt")
            saved, report = trained(out / f"spoken_digits-{'-'.join(pair)}-{seed}", *arguments)
            rng = np.random.default_rng(seed)
            for speaker in pair:
                own = [path for path in paths if speaker_of(path) == speaker]
                shares.append(new_speaker(saved.model, own, rng))
            costs.append(added_costs(saved.model, report))
    every, shown, others = ("{:.1%} to {:.1%}".format(*each) for each in np.mean(shares, axis=0))
    state, flash, cycles = np.max(costs, axis=0)
    print(f"| spoken_digits, {CLIPS} clips a word | {every} |")
    print(f"| after only {SHOWN_WORDS} words: the others; those | {others}; {shown} |")
    print(f"| state; flash added; cycles added | {state:,.0f} B; {flash:,.0f} B; {cycles:.1%} |")


def main():
    arguments, sets, more = parse_sets(argparse.ArgumentParser(description=__doc__))
    wanted = arguments.sets or ("spoken_digits", "fan_vibration")
    print("| set | kilonet |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        given = (arguments.folder, arguments.out or Path(scratch), arguments.seeds)
        if "spoken_digits" in wanted:
            measure(*given, sets["spoken_digits"]["options"] + more)
        if "fan_vibration" in wanted:
            adapting_anomalies.measure(*given, more)


if __name__ == "__main__":
    main()
