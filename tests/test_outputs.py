"""Files are replaced whole, only after the proof, and only if they are kilonet's."""

import shutil
import signal
from pathlib import Path

import pytest
from commands import PUMP, QUICK, kilonet, kilonet_process, snapshot, train
from tools import need


@pytest.fixture
def earlier(pump_folder):
    return Path(shutil.copytree(pump_folder, "build/pump"))


@pytest.mark.parametrize("file", ["pump.c", "pump.h", "pump.kilonet", "report.json", "report.html"])
def test_a_users_own_file_is_never_replaced(file, tmp_path):
    Path(file).write_text("/* my own work */\n")
    assert kilonet("train", PUMP, "--target", "state", "--out", ".").refused(file, "left alone")
    assert snapshot(tmp_path) == {file: b"/* my own work */\n"}


def test_another_models_report_is_never_replaced(earlier):
    before = snapshot(earlier)
    result = kilonet("train", PUMP, "--target", "state", "--name", "fan", "--out", earlier)
    assert result.refused("report.json")
    assert snapshot(earlier) == before


def test_training_again_replaces_kilonets_own_files(earlier):
    before = snapshot(earlier)
    train(PUMP, *QUICK)
    after = snapshot(earlier)
    assert after.keys() == before.keys()
    assert all(after[name] != before[name] for name in before)


def test_a_failed_proof_writes_nothing(earlier):
    before = snapshot(earlier)
    Path("spoil.h").write_text("#define __asm__(...)\n")
    flags = f"-O2 -DKILONET_PORTABLE -include {Path('spoil.h').absolute()}"
    compiler = ("--cc", need("arm-none-eabi-gcc"), "--cflags", flags)
    result = kilonet("export", earlier / "pump.kilonet", "--optimize", "size", *compiler)
    assert result.refused("row", status=1)
    assert snapshot(earlier) == before


def test_ctrl_c_leaves_the_earlier_export(earlier):
    before = snapshot(earlier)
    run = kilonet_process("train", PUMP, "--target", "state", "--hidden", "64", "--epochs", 999999)
    next(line for line in run.stderr if "Training" in line)
    run.send_signal(signal.SIGINT)
    assert "Traceback" not in run.communicate(timeout=20)[1]
    assert run.returncode == 130
    assert snapshot(earlier) == before


def test_a_full_disk_leaves_the_earlier_export(earlier, monkeypatch):
    before, synced = snapshot(earlier), []

    def fill_up(descriptor):
        synced.append(descriptor)
        if len(synced) > 2:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fill_up)
    assert kilonet("train", PUMP, "--target", "state", *QUICK).refused("No space left")
    assert snapshot(earlier) == before
    assert len(list(earlier.iterdir())) == len(before)
