"""How long reading logs takes beside polars and pandas, and how all of train scales."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from scipy.io import wavfile

from kilonet.data.files.read import read_table

REPEATS = 5
SMALL_FILES, SMALL_ROWS = 500, 100
MOST_GROWTH = 11  # in time or memory, for ten times the rows
PEAK_MEMORY = """
import atexit, re, sys
from pathlib import Path
status = Path("/proc/self/status")
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1]))
"""
READ = "from kilonet.data.files.read import read_table; read_table([Path(sys.argv[1])])"
TRAIN = "from kilonet.cli import main; main(['train', *sys.argv[1:]])"
TRAININGS = {"default": (), "--hidden 16 --epochs 10": ("--hidden", "16", "--epochs", "10")}


def make_log(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    sensors = {f"sensor{i}": rng.normal(100, 20, rows).round(3) for i in range(9)}
    health = sensors["sensor0"] - sensors["sensor1"] + rng.normal(0, 5, rows)
    states = np.array(["severe", "wear", "normal"])[np.digitize(health, [-12, 12])]
    return pl.DataFrame(sensors | {"state": states})


def with_banner_and_bad_lines(clean: str) -> str:
    lines = clean.splitlines()
    bad = ["31.7", "watchdog reset", lines[0], "ovf," + lines[1].partition(",")[2], ""]
    for i, line in enumerate(bad, start=1):
        lines.insert(i * len(lines) // 6, line)
    return "\n".join(["rig firmware 1.4, sensors ok", "", *lines, lines[1][:20]])


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def measure(code: str, *arguments: str | Path) -> tuple[float, int]:
    """Seconds and peak megabytes of a fresh process. The peak needs Linux."""
    start = time.perf_counter()
    command = [sys.executable, "-c", PEAK_MEMORY + code, *arguments]
    out = subprocess.run(command, capture_output=True, check=True).stdout
    return time.perf_counter() - start, int(out.split()[-1]) // 1024


def training_scales(log: pl.DataFrame) -> bool:
    print(f"\n{'train':28} {'rows':>10} {'seconds':>8} {'peak MB':>8}")
    scales = True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        for name, options in TRAININGS.items():
            costs = []
            for rows in (len(log) // 100, len(log) // 10, len(log)):
                log.head(rows).write_csv(path)
                costs.append(measure(TRAIN, path, "--target", "state", "--out", folder, *options))
                print(f"{name:28} {rows:10,} {costs[-1][0]:8.1f} {costs[-1][1]:8}")
            scales &= bool((np.divide(costs[1:], costs[:-1]) <= MOST_GROWTH).all())
    return scales


def reading_is_quick(log: pl.DataFrame) -> bool:
    rows = len(log)
    clean = log.write_csv()
    forms = [  # with the most times that each may take polars' time
        ("clean", clean, 3),
        ("banner and bad lines", with_banner_and_bad_lines(clean), 6),
        ("Windows line ends", clean.replace("\n", "\r\n"), None),
        ("quoted labels", log.write_csv(quote_style="non_numeric"), None),
        ("semicolons, decimal commas", clean.replace(",", ";").replace(".", ","), None),
        ("spaces", clean.replace(",", " "), None),
    ]
    print(f"{rows:,} rows of {log.width} columns, best of {REPEATS}")
    print(f"{'file':28} {'seconds':>8} {'polars':>8} {'ratio':>6} {'limit':>6} {'peak MB':>8}")
    too_slow = False
    with tempfile.TemporaryDirectory() as folder:
        reference, path = Path(folder, "clean.csv"), Path(folder, "log.csv")
        reference.write_bytes(clean.encode())
        for name, text, limit in forms:
            path.write_bytes(text.encode())
            times = [
                (seconds(lambda: read_table([path])), seconds(lambda: pl.read_csv(reference)))
                for _ in range(REPEATS)
            ]
            ours, peer = np.min(times, axis=0)
            too_slow |= limit is not None and ours > limit * peer
            figures = f"{ours:8.2f} {peer:8.2f} {ours / peer:6.1f} {limit or '':>6}"
            print(f"{name:28} {figures} {measure(READ, path)[1]:>8}")
    return not too_slow


def many_files_are_quick(log: pl.DataFrame) -> bool:
    """The time for one more file, beside the reader that a script would use for it."""
    takes = [log.slice(SMALL_ROWS * index, SMALL_ROWS) for index in range(SMALL_FILES)]
    sound = np.random.default_rng(0).integers(-3000, 3000, 4000, np.int16)
    forms = [  # with the most times that each may take the peer's time
        ("CSV", "csv", pl.DataFrame.write_csv, pd.read_csv, 4),
        ("JSON records", "json", pl.DataFrame.write_json, pd.read_json, 4),
        ("JSON Lines", "jsonl", pl.DataFrame.write_ndjson, partial(pd.read_json, lines=True), None),
        (
            "WAV, beside scipy",
            "wav",
            lambda _, path: wavfile.write(path, 8000, sound),
            wavfile.read,
            None,
        ),
    ]
    print(f"\n{SMALL_FILES} files of {SMALL_ROWS} rows, best of {REPEATS}")
    print(f"{'file':28} {'ms each':>8} {'pandas':>8} {'ratio':>6} {'limit':>6}")
    too_slow = False
    for name, suffix, write, read, limit in forms:
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"take{index}.{suffix}") for index in range(len(takes))]
            for take, path in zip(takes, paths, strict=True):
                write(take, path)
            jobs = (partial(read_table, [Path(folder)]), partial(read_each, read, paths))
            times = [list(map(seconds, jobs)) for _ in range(REPEATS)]
        ours, peer = 1000 * np.min(times, axis=0) / len(takes)
        too_slow |= limit is not None and ours > limit * peer
        print(f"{name:28} {ours:8.2f} {peer:8.2f} {ours / peer:6.1f} {limit or '':>6}")
    return not too_slow


def read_each(read: Callable[[Path], object], paths: list[Path]) -> list[object]:
    return [read(path) for path in paths]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    log = make_log(parser.parse_args().rows)
    return int(not all([reading_is_quick(log), many_files_are_quick(log), training_scales(log)]))


if __name__ == "__main__":
    sys.exit(main())
