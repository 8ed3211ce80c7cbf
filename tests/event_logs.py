"""Made-up logs with events in them."""

from pathlib import Path

import numpy as np
from commands import write_log

LENGTH = 24
SHAPES = {"up": np.hanning(LENGTH), "down": -np.hanning(LENGTH)}


def stream(count=20, seed=0, names=("up", "down"), pauses=(30, 60)):
    """The samples, and each event's start, end and label."""
    rng, events, at = np.random.default_rng(seed), [], 60
    for label in rng.permutation(np.resize(names, count)):
        events.append((at, at + LENGTH, str(label)))
        at += LENGTH + int(rng.integers(*pauses))
    x = rng.normal(0, 0.05, at + 60)
    for start, end, label in events:
        x[start:end] += SHAPES[label]
    return x.round(4), events


def write_labels(header, rows, path="labels.csv"):
    lines = [header] * bool(header) + [",".join(map(str, row)) for row in rows]
    Path(path).write_text("\n".join(lines) + "\n")
    return Path(path)


def write_streams(folder, files, count=10, seed=0):
    """The lines of their label file."""
    Path(folder).mkdir(exist_ok=True)
    rows = []
    for at in range(seed, seed + files):
        x, events = stream(count, at)
        write_log(f"{folder}/log{at}.csv", x=x)
        rows += [(f"log{at}", *event) for event in events]
    return rows


def write_clips(folder, count=10, seed=0):
    """A folder for each class."""
    rng = np.random.default_rng(seed)
    for label, shape in SHAPES.items():
        Path(folder, label).mkdir(parents=True)
        for at in range(count):
            x = shape * rng.uniform(0.8, 1.2) + rng.normal(0, 0.05, LENGTH)
            write_log(f"{folder}/{label}/{at}.csv", x=x.round(4))
    return Path(folder)
