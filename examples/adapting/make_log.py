"""Write a made-up accelerometer log of a small, healthy fan on the desk: python make_log.py FILE"""

import sys
from pathlib import Path

import numpy as np

RATE, SAMPLES, HERTZ = 1000, 12_000, 45


def main(path):
    rng, turns = np.random.default_rng(0), 2 * np.pi * HERTZ * np.arange(SAMPLES) / RATE
    sway = 0.02 * np.column_stack([np.cos(turns), np.sin(turns), 0.2 * np.sin(2 * turns)])
    table = np.column_stack(
        [np.arange(SAMPLES) * 1000 / RATE, rng.normal(sway + np.eye(3)[2], 0.005)]
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, table, "%.4f", ",", header="time_ms,x[g],y[g],z[g]", comments="")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
