"""Logs as people save them give the clean table, or a message that names the cause."""

import gzip

import numpy as np
import pytest

from kilonet.data.examples.schema import select_readings
from kilonet.data.files.read import read_table
from kilonet.data.table import ReadOptions
from kilonet.errors import InputError
from tests.clean_log import (
    BODY,
    CLEAN,
    HEADER,
    LOGS,
    NAMES,
    ROWS,
    X,
    assert_clean,
    each,
    midway,
    read,
)


@pytest.mark.parametrize(
    ("name", "skipped", "dropped"),
    [
        ("clean.csv", [], []),
        ("terminal_banner.log", [1, 2], []),
        ("serial_timestamps.txt", [], []),
        ("reboot_midway.csv", [22, 23], []),
        ("power_cut.csv", [47], []),
        ("unit_row.csv", [], []),
        ("semicolon_decimal_comma.csv", [1], []),
        ("trailing_tabs.txt", [], []),
        ("blank_lines.csv", [], []),
        ("plotter_pairs.txt", [], []),
        ("sensor_dropouts.csv", [], [11, 33, 34]),
        ("label_spellings.csv", [], []),
        ("clock_and_counter.csv", [], []),
    ],
)
def test_sample_logs_give_the_clean_table(name, skipped, dropped):
    table = read_table([LOGS / name])
    _, rows = assert_clean(table)
    assert table.rows == 45 + len(dropped)
    assert [line.line for line in table.skipped] == skipped
    assert [row.line for row in rows] == dropped


def test_sample_logs_say_what_they_held():
    def schema(name):
        return assert_clean(read_table([LOGS / name]))[0]

    assert schema("unit_row.csv").input_units == ("l/min", "bar")
    assert "'WEAR', 'Wear', 'wear'" in " ".join(schema("label_spellings.csv").notes)
    assert [
        (column.name, column.reason) for column in schema("clock_and_counter.csv").left_out
    ] == [
        ("time_ns", "a clock"),
        ("sample", "a row counter"),
    ]
    assert read_table([LOGS / "blank_lines.csv"]).take.tolist() == [0] * 15 + [1] * 15 + [2] * 15


def test_columns_without_a_header_are_named_by_position_or_by_the_user():
    table = read_table([LOGS / "no_header.csv"])
    assert (table.rows, table.names) == (45, ("column1", "column2", "column3"))
    assert_clean(read_table([LOGS / "no_header.csv"], NAMES))


def test_a_short_header_is_refused_until_the_columns_are_named():
    with pytest.raises(InputError, match=r"2 names.*4 fields.*--columns"):
        read_table([LOGS / "short_header.csv"])
    table = read_table([LOGS / "short_header.csv"], ReadOptions(columns=("a,b", "c", "d")))
    assert (table.rows, table.names) == (45, ("a", "b", "c", "d"))


def test_prose_is_refused_with_its_first_line():
    with pytest.raises(InputError, match=r"No table.*Press any key for the menu"):
        read_table([LOGS / "prose.txt"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER + "\n", "no rows"),
        ("a,b\nx,y\nz,w\n", "No table of numbers"),
        (HEADER + "\n" + BODY.replace(".", ","), "3 names.*5 fields.*decimal commas"),
        (each("{0},{1},{2}", "time,flow,pressure,state\n"), "4 names.*3 fields"),
        (each("{n}000,{0},{1},{2}", "time,flow,pressure\n"), "3 names.*4 fields"),
        (each("{n},{0},{1},{2}", "sample,flow,pressure\n"), "3 names.*4 fields"),
        ("flow\n11,69\n26,40\n6,54\n", "1 names.*2 fields"),
        (CLEAN + each("{0},{1},7.5,{2}")[:600], "lines of readings.*line 47.*--columns"),
        (midway("flow,temp,state"), "Line 22.*other columns"),
        ("a\tb\n1,200\tx\n980\ty\n1,450\tx\n", "'1,200'.*--decimal"),
        ("a;b\n1.200;x\n980;y\n1.450;x\n", "'1.200'.*--decimal"),
        (gzip.compress(CLEAN.encode())[:-30], "incomplete gzip"),
        (bytes(range(256)) * 50, "not text"),
        (CLEAN.replace("wear", "wear, light", 7), "7 rows.*'wear', 'light'.*double quotes"),
        (each("{0},{1},{2},,{1},{0},{2}", f"{HEADER},,{HEADER}\n"), "side by side"),
        (b"PAR1\0\0 and no more", "damaged Parquet"),
        (b"PK\x03\x04 and no more", "damaged workbook"),
        (",".join(["1.5"] * 5000), "5000 columns; the limit is 4096"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_refusals_name_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("bad", ["31.7", "31.7,2.1,wear,9,9", "ERR,ERR,wear", "x,y,wear", ",,wear"])
@pytest.mark.parametrize("at", [0, 20, 45])
def test_a_bad_row_keeps_its_place_for_a_prediction(bad, at):
    x = select_readings(read(midway(bad, at)), ["flow", "pressure"])
    np.testing.assert_array_equal(x, np.insert(X, at, np.nan, axis=0))


def test_a_damaged_row_is_listed_once_and_ends_its_take():
    table = read(midway("31.7"))
    assert [line.line for line in table.skipped] == [22]
    assert assert_clean(table)[1] == ()
    assert table.take.tolist() == [0] * 20 + [1] + [2] * 25


@pytest.mark.parametrize(
    "text", ["pressure,flow\n2,1", "Flow;pressure\n1;2\n", "flow:1 pressure:2"]
)
def test_one_row_can_be_predicted(text):
    assert select_readings(read(text), ["flow", "pressure"]).tolist() == [[1, 2]]


def test_cells_without_a_name_among_pairs_are_columns():
    table = read(each("flow:{0},pressure:{1},{2}"))
    assert table.names == ("flow", "pressure", "column3")
    assert table.columns[2].text.to_list() == [row[2] for row in ROWS]


def test_rows_before_an_early_reset_are_kept():
    start = "Operator,Kim\nflow,pressure\n"
    rows = each("{0},{1}").splitlines(keepends=True)
    table = read("".join([start, *rows[:3], start, *rows[3:]]))
    assert select_readings(table, ["flow", "pressure"]).tolist() == X.tolist()
