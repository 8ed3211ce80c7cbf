"""Kills, full and read-only disks, damaged caches and rival runs leave earlier results whole."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import platformdirs
import pytest
from commands import PUMP, QUICK, kilonet, kilonet_process, snapshot, train
from tools import need

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and mounts")

TRAIN = ["train", str(PUMP), "--target", "state", *QUICK]
KILONET = [sys.executable, "-m", "kilonet"]
FILES = 6  # that train writes
# The command line, which sends itself a signal before the nth call of os.fsync or os.replace.
SIGNALLED = """
import itertools, os, sys
from kilonet.cli import main
_, call, nth, number, *arguments = sys.argv
real, calls = getattr(os, call), itertools.count(1)
def signalled(*args):
    if next(calls) == int(nth):
        os.kill(os.getpid(), int(number))
    return real(*args)
setattr(os, call, signalled)
main(arguments)
"""


@pytest.fixture
def earlier(pump_folder):
    return Path(shutil.copytree(pump_folder, "build/pump"))


def signalled(call, nth, number, *options):
    command = [sys.executable, "-c", SIGNALLED, call, str(nth), str(int(number)), *TRAIN, *options]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def finished(run):
    err = run.communicate(timeout=120)[1]
    assert "Traceback" not in err
    return run.returncode, err


def assert_one_runs_files(folder):
    assert len(list(folder.iterdir())) == FILES
    digest = kilonet("verify", folder / "pump.kilonet", "--json").report["model"]
    for name in ("pump.c", "pump.h", "report.json", "report.html"):
        assert digest in (folder / name).read_text()


def test_a_kill_while_writing_changes_nothing_and_the_next_run_tidies_up(earlier):
    before = snapshot(earlier)
    assert finished(signalled("fsync", 3, signal.SIGKILL))[0] == -signal.SIGKILL
    assert snapshot(earlier) == before
    assert len(list(earlier.iterdir())) == FILES + 1
    train(PUMP, *QUICK)
    assert_one_runs_files(earlier)


@pytest.mark.parametrize("renamed", [1, FILES - 1])
def test_a_kill_between_renames_is_noticed_and_keeps_the_earlier_model(earlier, renamed):
    before = snapshot(earlier)
    assert finished(signalled("replace", renamed + 1, signal.SIGKILL))[0] == -signal.SIGKILL
    assert sum(content != before[name] for name, content in snapshot(earlier).items()) == renamed
    assert kilonet("verify", earlier / "pump.kilonet").refused("kilonet export", status=1)
    assert kilonet("export", earlier / "pump.kilonet").status == 0
    for name in ("pump.c", "pump.h", "pump.kilonet"):
        assert snapshot(earlier)[name] == before[name]
    assert len(list(earlier.iterdir())) == FILES


def test_termination_waits_for_the_last_rename(earlier):
    before = snapshot(earlier)
    assert finished(signalled("replace", 2, signal.SIGTERM))[0] == -signal.SIGTERM
    assert all(content != before[name] for name, content in snapshot(earlier).items())


@pytest.mark.parametrize(("name", "status"), [("pump", 0), ("fan", 2)])
def test_a_second_run_waits_for_the_first_to_finish_writing(name, status):
    first = signalled("replace", 2, signal.SIGSTOP, "--out", "out")
    try:
        os.waitpid(first.pid, os.WUNTRACED)
        second = kilonet_process(*TRAIN, "--seed", 1, "--name", name, "--out", "out")
        while f" {second.pid} " not in Path("/proc/locks").read_text():
            with pytest.raises(subprocess.TimeoutExpired):
                second.wait(0.1)
    finally:
        first.send_signal(signal.SIGCONT)
    assert (finished(first)[0], finished(second)[0]) == (0, status)
    assert_one_runs_files(Path("out"))


def test_a_full_disk(earlier):
    """A file system in a private mount, with room for the earlier files and little more."""
    private = [need("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*private, "mount", "-t", "tmpfs", "none", "build"]).returncode:
        pytest.skip("this system allows no private mounts")
    size = sum(len(content) + 4096 for content in snapshot(earlier).values()) + 16384
    script = f"""mkdir small; mount -t tmpfs -o size={size} none small; cp {earlier}/* small
        "$@" --out small; status=$?; cp -a small after; exit $status"""
    command = [*private, "sh", "-c", script, "sh", *KILONET, *TRAIN]
    status, err = finished(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
    assert (status, "Cannot write to small: No space left" in err) == (2, True)
    assert snapshot(Path("after")) == snapshot(earlier)
    assert len(list(Path("after").iterdir())) == FILES


def test_a_read_only_folder_is_refused_before_training(earlier):
    before = snapshot(earlier)
    earlier.chmod(0o555)
    as_a_user = [need("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    run = subprocess.Popen([*as_a_user, *KILONET, *TRAIN], stderr=subprocess.PIPE, text=True)
    status, err = finished(run)
    earlier.chmod(0o755)
    assert (status, "read-only" in err, "Training" in err) == (2, True, False)
    assert snapshot(earlier) == before


def test_damaged_caches_are_built_again():
    """On a core without an FPU, float32 links routines from zig's cache."""
    soft_float = ("--chip", "cortex-m0", "--precision", "float32")
    train(PUMP, *QUICK, *soft_float, "--out", "before")
    cache = Path("cache/kilonet")
    in_use = shutil.ignore_patterns("tmp", ".kilonet-*")
    shutil.copytree(platformdirs.user_cache_path("kilonet"), cache, ignore=in_use)
    damaged = [*cache.glob("*.so"), *cache.glob("zig/o/*/*.a")]
    assert {path.suffix for path in damaged} == {".so", ".a"}
    for path in damaged:
        os.truncate(path, 1000)
    templates = {path: path.read_bytes() for path in cache.glob("templates/*")}
    assert any(b"static" in code for code in templates.values())
    for path, code in templates.items():  # damage that would still load
        path.write_bytes(code.replace(b"static", b"sXatic"))
    environment = os.environ | {"XDG_CACHE_HOME": str(cache.parent.absolute())}
    assert finished(kilonet_process(*TRAIN, *soft_float, "--out", "after", env=environment))[0] == 0
    assert snapshot(Path("after")) == snapshot(Path("before"))


def test_a_user_without_a_home_needs_no_cache(monkeypatch):
    def homeless(_):
        raise RuntimeError("could not determine the home directory")

    monkeypatch.setattr(platformdirs, "user_cache_path", homeless)
    assert train(PUMP, *QUICK, "--chip", "cortex-m0", "--precision", "float32")["device"][
        "verified"
    ]
