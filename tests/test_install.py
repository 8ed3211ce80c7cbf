"""The package works away from the checkout."""

import os
import subprocess
import sys

from commands import PUMP, QUICK
from tools import ROOT


def test_the_wheel_holds_all_that_the_command_needs(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", ROOT], check=True)
    wheel = next(tmp_path.glob("kilonet-*.whl"))
    subprocess.run([*pip, "install", "--no-deps", "--target", "site", wheel], check=True)
    installed = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "PATH": ""}
    where = [sys.executable, "-c", "import kilonet; print(kilonet.__file__)"]
    assert str(tmp_path) in subprocess.check_output(where, env=installed, text=True)
    command = [sys.executable, "site/bin/kilonet", "train", PUMP, "--target", "state", *QUICK]
    assert "every bit matches" in subprocess.check_output(command, env=installed, text=True)


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "kilonet", "train", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "polars", "sklearn", "matplotlib", "unicorn"}
