"""The cache gives back what was kept, or nothing."""

from dataclasses import replace
from pathlib import Path

import platformdirs
import pytest

from kilonet.user_cache import CachedFile, writable_folder

FILE = CachedFile("table", ".bin", "tables", b"1")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: tmp_path / name)
    return tmp_path / "kilonet"


def test_a_damaged_file_is_not_found_until_it_is_kept_again():
    assert FILE.find() is None
    path = FILE.keep(b"whole")
    assert FILE.find() == path
    path.write_bytes(b"whale")
    assert FILE.find() is None
    assert FILE.keep(b"whole").read_bytes() == b"whole"


def test_a_new_version_replaces_only_its_own_files(cache):
    other, newer = replace(FILE, key="other-table").keep(b"other"), replace(FILE, version=b"2")
    FILE.keep(b"old")
    (cache / "tables/.kilonet-table-0badf00d").write_bytes(b"left by a killed run")
    assert newer.find() is None
    assert {newer.keep(b"new"), other} == set((cache / "tables").iterdir())


def test_a_full_disk_leaves_nothing(cache, monkeypatch):
    def fill_up(path, _):
        path.touch()
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    assert FILE.keep(b"whole") is None
    assert not list((cache / "tables").iterdir())


def test_a_cache_that_cannot_be_made_is_no_error(cache):
    cache.write_text("a file in its place")
    assert (writable_folder("tables"), FILE.keep(b"whole"), FILE.find()) == (None, None, None)
