"""An anomaly model at a site that it was not trained on, after it has learnt there.

Each speed of fan_vibration is a site, and its first set-up is healthy. The other two are faults.

python -m benchmarks.adapting_anomalies FOLDER [--seeds N] [-- OPTIONS OF TRAIN]
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.real_sets import command, parse_sets, trained

WINDOW, HOP, SAMPLES_TO_LEARN = 128, 64, 2000
HEALTHY = 1
TRAINED_SPEEDS = (20, 60, 100)  # the one that each seed trains on


def windows(samples):
    return sliding_window_view(samples, WINDOW, axis=0)[::HOP].transpose(0, 2, 1)


def recordings(folder):
    """By set-up and speed."""
    paths = sorted((folder / "fan_vibration").glob("*/*.csv"))
    table = np.concatenate([np.loadtxt(path, delimiter=",", skiprows=1) for path in paths])
    keys = np.unique(table[:, :2], axis=0)
    return {tuple(map(int, key)): table[(table[:, :2] == key).all(axis=1), 2:] for key in keys}


def at_site(model, logs, speed):
    """The shares of false alarms and of faults caught. An unknown answer counts against both."""
    healthy = logs[HEALTHY, speed]
    adapted = model.adapted(windows(healthy[:SAMPLES_TO_LEARN]))
    faults = [windows(log) for (kind, own), log in logs.items() if own == speed and kind != HEALTHY]
    return (
        np.mean(adapted.classify(windows(healthy[SAMPLES_TO_LEARN:])) != 0),
        np.mean(adapted.classify(np.concatenate(faults)) == 1),
    )


def added(out, report):
    """The state's bytes, the flash and the share of cycles, beside an export without --adapt."""
    command("export", out / "m.kilonet", "--no-adapt", "--out", out / "plain")
    plain = json.loads((out / "plain/report.json").read_text())["device"]
    cost = report["device"]["adaptation"]
    return (
        cost["state_bytes"],
        cost["flash_bytes"] - plain["flash_bytes"],
        cost["answering_cycles"] / plain["cycle_bound"] - 1,
    )


def measure(folder, out, seeds=3, options=()):
    """Prints the row of the table. `folder` holds the real sets, and `out` keeps the models."""
    logs, shares, costs = recordings(folder), [], []
    out.mkdir(parents=True, exist_ok=True)
    for seed in range(seeds):
        speed = TRAINED_SPEEDS[seed % len(TRAINED_SPEEDS)]
        log, own = out / f"fan_at_{speed}.csv", out / f"fan_adapting{seed}"
        np.savetxt(log, logs[HEALTHY, speed], "%.3f", ",", header="x,y,z", comments="")
        arguments = (log, "--task", "anomaly", "--window", WINDOW, "--hop", HOP, "--seed", seed)
        saved, report = trained(own, *arguments, "--adapt", *options)
        sites = sorted({each for _, each in logs} - {speed})
        shares += [at_site(saved.model, logs, site) for site in sites]
        costs.append(added(own, report))
    (false_alarms, caught), (state, flash, cycles) = np.mean(shares, 0), np.max(costs, 0)
    print(
        f"| fan_vibration, {SAMPLES_TO_LEARN:,} samples at a new speed "
        f"| {false_alarms:.1%} false alarms; {caught:.1%} caught "
        f"| {state:,.0f} B | {flash:,.0f} B | {cycles:+.1%} |",
        flush=True,
    )


if __name__ == "__main__":
    arguments, _, more = parse_sets(argparse.ArgumentParser())
    with tempfile.TemporaryDirectory() as scratch:
        print("| set | after learning | state | flash added | cycles added |\n" + "|---" * 5 + "|")
        measure(arguments.folder, arguments.out or Path(scratch), arguments.seeds, more)
