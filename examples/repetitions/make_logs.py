"""Made-up logs of a wrist's accelerometer during curls and presses, and samples for the firmware.

python make_logs.py FOLDER

It writes FOLDER/logs/*.csv, FOLDER/labels.csv with each repetition, and FOLDER/accelerometer.h.
"""

import sys
from pathlib import Path

import numpy as np

RATE, SESSIONS = 25, 6


def repetition(exercise, seconds, rng):
    """(samples, 3) in g, without the gravity of a resting arm."""
    turn = np.linspace(0, 2 * np.pi, round(seconds * rng.uniform(0.85, 1.15) * RATE))
    lift, effort = (1 - np.cos(turn)) / 2, rng.uniform(0.8, 1.2)
    if exercise == "curl":  # the forearm turns, and so does gravity
        angle = 2 * effort * lift
        return np.column_stack([np.sin(angle), 0.1 * lift, np.cos(angle) - 1])
    push = 0.5 * effort * np.cos(turn) * np.sqrt(lift)  # straight up, and down again
    return np.column_stack([0.1 * push, 0.3 * lift, push])


def rest(rng):
    """The arm sways a little."""
    time = np.linspace(0, 1, round(rng.uniform(4, 8) * RATE))[:, None]
    return 0.1 * np.sin(np.pi * time) * np.sin(rng.uniform(5, 40, 3) * time)


def session(sets, rng):
    """The samples of these (exercise, count) sets, and each repetition's ends and name."""
    pieces, labels = [rest(rng)], []
    for exercise, count in sets:
        seconds = rng.uniform(1.4, 2.2)
        for _ in range(count):  # with no pause between them
            start = sum(map(len, pieces))
            pieces.append(repetition(exercise, seconds, rng))
            labels.append((start, start + len(pieces[-1]), exercise))
        pieces.append(rest(rng))
    samples = np.concatenate(pieces) + rng.normal([0, 0, 1], 0.05)  # each has its own mounting
    return samples + rng.normal(0, 0.02, samples.shape), labels


def main(folder):
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    rng, lines = np.random.default_rng(0), ["file,start_sample,end_sample,label"]
    for number in range(SESSIONS):
        sets = [(each, rng.integers(5, 11)) for each in rng.permutation(["curl", "press"] * 2)]
        samples, labels = session(sets, rng)
        table = np.column_stack([np.arange(len(samples)) * 1000 / RATE, samples])
        path, header = folder / "logs" / f"session{number}.csv", "time_ms,x[g],y[g],z[g]"
        np.savetxt(path, table, "%.3f", ",", header=header, comments="")
        lines += [f"{path.name},{start},{end},{name}" for start, end, name in labels]
    (folder / "labels.csv").write_text("\n".join(lines) + "\n")
    samples = session([("curl", 12), ("press", 8)], rng)[0]
    rows = "".join("    {{{:.3f}f, {:.3f}f, {:.3f}f}},\n".format(*each) for each in samples)
    (folder / "accelerometer.h").write_text(
        f"static const float accelerometer[][3] = {{\n{rows}}};\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
