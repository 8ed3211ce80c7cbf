"""What the benchmarks that train on a folder of real sets share."""

import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from kilonet.results.model_file import read


def parse_sets(parser):
    """The arguments, the folder's sets.toml, and the options of `train` that follow `--`."""
    own, _, more = (
        part.split("\0") if part else [] for part in "\0".join(sys.argv[1:]).partition("\0--\0")
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, help="keep the models here, and use those that it has")
    arguments = parser.parse_args(own)
    sets = tomllib.loads((arguments.folder / "sets.toml").read_text())
    return arguments, sets, more


def command(*arguments):
    line = [sys.executable, "-m", "kilonet", *map(str, arguments)]
    return subprocess.check_output(line, stderr=subprocess.DEVNULL, text=True)


def trained(out, *arguments):
    """The saved model, and the report with the run's wall time and peak memory."""
    if not (out / "seconds").exists():
        start = time.perf_counter()
        peak = _peak_bytes("train", *arguments, "--name", "m", "--out", out)
        (out / "peak_bytes").write_text(str(peak))
        (out / "seconds").write_text(f"{time.perf_counter() - start:.0f}")
    report = json.loads((out / "report.json").read_text())
    for name in ("seconds", "peak_bytes"):
        report[name] = int((out / name).read_text())
    return read(out / "m.kilonet"), report


def _peak_bytes(*arguments):
    """Run a command, and give the most that any one of its processes held. It needs Linux."""
    line = [sys.executable, "-m", "kilonet", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as printed:
        process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=printed)
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            printed.seek(0)
            sys.exit(printed.read())
    return 1024 * used.ru_maxrss
