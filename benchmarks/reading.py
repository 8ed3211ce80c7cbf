"""How long reading a log takes, beside polars' own CSV reader on the clean file."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from kilonet.data.read import read_table

REPEATS = 5
PEAK_MEMORY = """
import re, sys
from pathlib import Path
from kilonet.data.read import read_table
read_table([Path(sys.argv[1])])
print(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


def make_log(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    sensors = {f"sensor{i}": rng.normal(100, 20, rows).round(3) for i in range(9)}
    return pl.DataFrame(sensors | {"state": rng.choice(["normal", "wear", "severe"], rows)})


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


def peak_megabytes(path: Path) -> str:
    if sys.platform != "linux":
        return "-"
    run = subprocess.run([sys.executable, "-c", PEAK_MEMORY, path], capture_output=True, check=True)
    return str(int(run.stdout) // 1024)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    log = make_log(rows)
    clean = log.write_csv()
    forms = [  # with the most times that each may take polars' time
        ("clean", clean, 3),
        ("banner and bad lines", with_banner_and_bad_lines(clean), 6),
        ("Windows line ends", clean.replace("\n", "\r\n"), None),
        ("quoted labels", log.write_csv(quote_style="non_numeric"), None),
        ("semicolons, decimal commas", clean.replace(",", ";").replace(".", ","), None),
        ("spaces", clean.replace(",", " "), None),
        ("clean, a tenth of the rows", log.head(rows // 10).write_csv(), None),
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
            print(f"{name:28} {figures} {peak_megabytes(path):>8}")
    return int(too_slow)


if __name__ == "__main__":
    sys.exit(main())
