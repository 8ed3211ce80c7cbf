"""Outside programs and data that tests need."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def need(program):
    """The program's name. Its absence skips the test, except in CI, where it fails."""
    if shutil.which(program) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return program


def real_sets():
    """The folder of public sensor sets, which is not part of the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real sensor sets are not beside the checkout")
    return folder
