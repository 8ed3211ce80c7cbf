"""Write made-up accelerometer logs of a fan: python make_logs.py FOLDER"""

import sys
from pathlib import Path

import numpy as np

RATE, SAMPLES, TAKES = 1000, 2000, 5


def recording(state, rng):
    """(samples, 3) in g. Each take has its own speed and mounting."""
    turns = 2 * np.pi * rng.uniform(40, 60) * np.arange(SAMPLES) / RATE
    sway = 0.3 if state == "unbalanced" else 0.1
    signal = sway * np.column_stack([np.cos(turns), np.sin(turns), 0.2 * np.sin(2 * turns)])
    if state == "bearing":  # each ball that meets the flaw makes the housing ring
        knocks = np.diff(np.floor(3.6 * turns / (2 * np.pi)), prepend=0)
        ring = np.exp(-np.arange(12) / 2) * np.cos(2.4 * np.arange(12))
        signal += 0.15 * np.convolve(knocks, ring)[:SAMPLES, None]
    return signal + rng.normal([0, 0, 1], 0.05) + rng.normal(0, 0.02, signal.shape)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    for state in ("healthy", "unbalanced", "bearing"):
        for take in range(TAKES):
            table = np.column_stack([np.arange(SAMPLES) * 1000 / RATE, recording(state, rng)])
            path, header = folder / f"{state}_{take:02}.csv", "time_ms,x[g],y[g],z[g]"
            np.savetxt(path, table, "%.4f", ",", header=header, comments="")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
