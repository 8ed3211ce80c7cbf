"""Clocks: written times, and logs of different rates."""

import shutil
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest
from commands import kilonet, tone, write_log
from shortcuts import without_proof
from tools import ROOT

from kilonet.data.files.read import read_table
from kilonet.data.table.clock import read_clock
from kilonet.data.table.time_order import row_order

pytestmark = without_proof

FORMS = ROOT / "tests/forms"
TRAIN = ("--target-from-filename", "--window", 32, "--hidden", 8, "--epochs", 5, "--name", "m")


def table_of(**clocks):
    rows = len(next(iter(clocks.values())))
    return read_table([write_log(Path("log.csv"), **clocks, level=tone(1, rows))])


def gaps_and_rate(table):
    clock = read_clock(table)
    return np.flatnonzero(clock.gaps).tolist(), clock.rate


def around(hour, seconds):
    """80 times that cross the hour, with some missing before the 70th."""
    middle = datetime(2024, 3, 30, tzinfo=UTC) + timedelta(hours=hour)
    return [middle + timedelta(seconds=seconds * (i - 40 + 9 * (i >= 70))) for i in range(80)]


@pytest.mark.parametrize("hour", [1, 12, 13, 24])
@pytest.mark.parametrize(
    ("form", "seconds"),
    [
        ("%I:%M:%S %p", 1),
        ("%I:%M:%S.%f", 0.1),
        ("%H:%M:%S", 1),
        ("%m/%d/%Y %I:%M:%S %p", 1),
        ("%Y-%m-%d %I:%M:%S", 1),
        ("%Y-%m-%d|%I:%M:%S", 1),
        ("%Y-%m-%d|%I:%M:%S%p", 1),
        ("%Y-%m-%dT%H:%M:%S,%fZ", 0.001),
        ("%I:%M %p", 60),
        ("%Y-%m-%d %H:%M", 60),
    ],
)
def test_no_gap_where_the_hour_turns(hour, form, seconds):
    cells = zip(*(time.strftime(form).split("|") for time in around(hour, seconds)), strict=True)
    table = table_of(**dict(zip(["date", "time"][-1 - form.count("|") :], cells, strict=True)))
    assert gaps_and_rate(table) == ([70], pytest.approx(1 / seconds, rel=1e-3))
    assert "%Y" not in form or row_order(table).tolist() == list(range(80))


def test_twelve_hours_missing_are_a_gap():
    times = [f"10:00:{i:02} {'AM' if i < 30 else 'PM'}" for i in range(60)]
    assert gaps_and_rate(table_of(time=times)) == ([30], 1)


@pytest.mark.parametrize("date", ["", "2024-03-30 "])
def test_zephyrs_milliseconds_and_microseconds(date):
    times = [f"{date}00:00:01.{250 + i // 4:03},{i % 4 * 250:03}" for i in range(80)]
    assert gaps_and_rate(table_of(time=times)) == ([], 4000)


def test_summer_time_is_no_gap():
    zones = [timezone(timedelta(hours=-3.5 + (i >= 40))) for i in range(80)]
    times = [t.astimezone(zone).isoformat() for t, zone in zip(around(3, 1), zones, strict=True)]
    assert gaps_and_rate(table_of(time=times)) == ([70], 1)


def test_a_step_of_unknown_unit_is_saved_and_checked():
    other = shutil.copy(FORMS / "rate_125hz.csv", "fast.2.csv")
    mixed = kilonet("train", FORMS / "rates", other, *TRAIN)
    assert mixed.refused("by 8 in fast.2.csv", "by 20 in", "rates")
    assert kilonet("train", FORMS / "rates", "--test", other, *TRAIN).refused("by 8", "by 20")
    assert kilonet("train", FORMS / "rates", *TRAIN).status == 0
    assert kilonet("predict", "build/m/m.kilonet", FORMS / "rates/fast.csv").status == 0
    for command in ("predict", "build/m/m.kilonet"), ("export", "build/m/m.kilonet", "--data"):
        assert kilonet(*command, other).refused("by 8 in fast.2.csv", "by 20")
    assert kilonet("train", FORMS / "rates", other, *TRAIN, "--ignore", "timestamp").status == 0


@pytest.mark.parametrize(
    ("name", "step", "words"),
    [("ticks", 500, ["by 10 ", "by 500 "]), ("millis", 8, ["100 Hz", "125 Hz"])],
)
def test_a_short_file_of_another_rate_is_found(name, step, words):
    write_log("calm.csv", **{name: 10 * np.arange(2000)}, x=tone(1, 2000))
    write_log("rough.csv", **{name: step * np.arange(100)}, x=tone(2, 100))
    result = kilonet("train", "calm.csv", "rough.csv", *TRAIN)
    assert result.refused("calm.csv", "rough.csv", *words)


def test_a_clock_is_read_once_for_each_choice_of_ignored_columns(tmp_path):
    times = (10 * row + 500 * (row >= 50) for row in range(100))
    (tmp_path / "log.csv").write_text("time_ms,x\n" + "".join(f"{t},{t % 7}.5\n" for t in times))
    table = read_table([tmp_path / "log.csv"])
    assert read_clock(table) is read_clock(table, [])
    assert (read_clock(table).gaps.sum(), read_clock(table, ["time_ms"]).gaps.sum()) == (1, 0)
