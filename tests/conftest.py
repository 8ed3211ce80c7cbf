import os
import signal

import pytest

# Matrices here are small, and the tests already run side by side.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
pytest.register_assert_rewrite("commands")

# `pytest -m quick`: reading, training, importing, the C and its proof, each at least once.
QUICK_FILES = "array_files columns golden_c named_readings onnx_export reading stages wav"


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.stem.removeprefix("test_") in QUICK_FILES.split():
            item.add_marker("quick")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def hear_ctrl_c():
    """A shell starts a background job with Ctrl-C ignored, and children inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def pump_folder(tmp_path_factory):
    """The 2-16-3 pump network's files. Tests copy them before changing any."""
    from commands import PUMP, train

    folder = tmp_path_factory.mktemp("pump")
    train(PUMP, "--hidden", "16", "--out", folder)
    return folder
