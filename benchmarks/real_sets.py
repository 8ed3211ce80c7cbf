"""What the benchmarks that train on a folder of real sets share."""

import json
import subprocess
import sys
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
    """The saved model, and the report with the run's wall time."""
    if not (out / "seconds").exists():
        start = time.perf_counter()
        command("train", *arguments, "--name", "m", "--out", out)
        (out / "seconds").write_text(f"{time.perf_counter() - start:.0f}")
    report = json.loads((out / "report.json").read_text())
    return read(out / "m.kilonet"), report | {"seconds": (out / "seconds").read_text()}
