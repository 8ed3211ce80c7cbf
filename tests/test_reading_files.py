"""Folders, standard input, Parquet and workbooks."""

import gzip
import io
import re
import sys
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from kilonet.data.files import sources
from kilonet.data.files.read import read_table
from kilonet.errors import InputError
from tests.clean_log import (
    BODY,
    CLEAN,
    HEADER,
    LINES,
    ROWS,
    assert_clean,
    read,
)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert_clean(read_table([Path("-")]))


def test_a_folder_is_read_in_order_with_columns_matched_by_name(tmp_path):
    (tmp_path / "log2.csv").write_text("\n".join([HEADER, *LINES[:20], ""]))
    rest = [f"{c};{b};{a}\n" for a, b, c in ROWS[20:]]
    (tmp_path / "log10.CSV").write_text("".join(["State; Pressure (bar);FLOW\n", *rest]))
    for other in ("README.txt", "notes.txt", "photo.jpg", ".hidden.csv"):
        (tmp_path / other).write_text("Taken on the north rig.\n")
    table = read_table([tmp_path, tmp_path / "log2.csv"])
    assert assert_clean(table)[0].input_units == ("", "bar")
    assert table.file_index.tolist() == table.take.tolist() == [0] * 20 + [1] * 25
    assert re.search(r"photo\.jpg.*given twice.*notes\.txt", " ".join(table.notes))


def test_a_file_without_a_header_continues_the_one_before(tmp_path):
    (tmp_path / "a.csv").write_text("\n".join([HEADER, *LINES[:20], ""]))
    (tmp_path / "b.csv").write_text("\n".join([*LINES[20:], ""]))
    assert_clean(read_table([tmp_path]))


@pytest.mark.parametrize(
    ("header", "message"),
    [("flow,press,state", "b.csv has no column 'pressure'"), (HEADER + "\nl/min,psi,", "psi.*bar")],
)
def test_files_that_disagree_are_refused(tmp_path, header, message):
    (tmp_path / "a.csv").write_text(f"{HEADER}\nl/min,bar,\n{BODY}")
    (tmp_path / "b.csv").write_text(f"{header}\n{BODY}")
    with pytest.raises(InputError, match=message):
        assert_clean(read_table([tmp_path]))


def test_missing_files_and_empty_folders(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*gone\.csv"):
        read_table([tmp_path / "gone.csv"])
    with pytest.raises(InputError, match="holds no logs"):
        read_table([tmp_path])


def test_parquet():
    buffer = io.BytesIO()
    frame = pl.read_csv(CLEAN.encode(), schema_overrides={"flow": pl.Float32})
    frame.with_columns(when=pl.datetime(2026, 3, 2), raw=pl.lit([1, 2])).write_parquet(buffer)
    assert_clean(read(buffer.getvalue()))
    names = tuple(f"k{at}" for at in range(frame.width + 1))
    assert tuple(read(buffer.getvalue(), columns=names).names) == names


def workbook(*titles, far_cell=None):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the test"])
    for title in titles:
        sheet = book.create_sheet(title)
        for row in [["Pump test"], [], [None, *HEADER.split(",")]]:
            sheet.append(row)
        for flow, pressure, state in ROWS:
            sheet.append([None, float(flow), float(pressure), state])
        if far_cell:
            sheet[far_cell] = 1
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def test_workbooks():
    table = read(workbook("Monday"))
    assert_clean(table)
    assert table.line[0] == 4
    assert_clean(read(workbook("Monday", "Tuesday"), sheet="tuesday"))
    with pytest.raises(InputError, match=r"'Monday', 'Tuesday'.*--sheet"):
        read(workbook("Monday", "Tuesday"))
    with pytest.raises(InputError, match="no sheet 'Friday'"):
        read(workbook("Monday"), sheet="Friday")
    with pytest.raises(InputError, match="the limit is"):
        read(workbook("Monday", far_cell="ZZ1000000"))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_holds_after_decompression(monkeypatch, pack):
    monkeypatch.setattr(sources, "MAX_BYTES", 5000)
    with pytest.raises(InputError, match="the limit for one file"):
        read(pack(CLEAN.encode() * 10))
