import gc
import os
import signal
from importlib.util import find_spec

import pytest
from shortcuts import THOROUGH, skip_proof

# Matrices here are small, and the tests already run side by side.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
pytest.register_assert_rewrite("commands", "golden_files", "manual")

# `pytest -m quick`: reading, training, importing, the C and its proof, each at least once.
QUICK_FILES = "array_files columns golden_c named_readings onnx_export ops reading wav"
if not find_spec("tflite_micro"):  # it has wheels only for Linux on x86-64
    NEED_IT = ("portable_c", "several_tensors", "tensor_costs", "tensor_exactness", "tflite_import")
    collect_ignore = [f"test_{name}.py" for name in NEED_IT]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.stem.removeprefix("test_") in QUICK_FILES.split():
            item.add_marker("quick")
        if "golden" in item.fixturenames:
            item.add_marker("golden")


def pytest_collection_finish():
    """Saves a twentieth of the time, which would go into scanning the imported modules."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def skipped_proof(monkeypatch):
    """Models that a whole module or session shares are made earlier, and so are proven."""
    if not THOROUGH:
        skip_proof(monkeypatch)


@pytest.fixture
def golden(request):
    from golden_files import UPDATING, Golden

    assert not (UPDATING and hasattr(request.config, "workerinput")), "update without -n"
    return Golden(request.node.nodeid.removeprefix("tests/"))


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
