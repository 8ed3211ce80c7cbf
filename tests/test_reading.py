"""Logs as people save them give the clean table, or a message that names the cause."""

import gzip
import io
import re
import sys
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

from kilonet.data.examples.schema import choose_schema, select_examples, select_readings
from kilonet.data.files import sources
from kilonet.data.files.read import read_table
from kilonet.data.table import ReadOptions
from kilonet.errors import InputError
from kilonet.options import Selection

LOGS = Path(__file__).parent / "logs"
CLEAN = (LOGS / "clean.csv").read_text()
HEADER, *LINES = CLEAN.splitlines()
ROWS = [line.split(",") for line in LINES]
BODY = CLEAN.partition("\n")[2]
CLASSES = ("normal", "severe", "wear")
X = np.array([row[:2] for row in ROWS], np.float64).astype(np.float32)
Y = [CLASSES.index(row[2]) for row in ROWS]
NAMES = ReadOptions(columns=("flow,pressure,state",))


def each(form, header=""):
    return header + "".join(form.format(*row, n=i + 1) + "\n" for i, row in enumerate(ROWS))


def midway(text, at=20):
    return "\n".join([HEADER, *LINES[:at], text, *LINES[at:], ""])


def assert_clean(table):
    schema = choose_schema(table, Selection(targets=("state",)))
    examples, dropped = select_examples(table, schema)
    assert [name.split(" ")[0].lower() for name in schema.inputs] == ["flow", "pressure"]
    assert schema.classes == CLASSES
    assert examples.x.tolist() == X.tolist()
    assert examples.y.tolist() == Y
    return schema, dropped


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "log.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table([path], ReadOptions(**options))

    return read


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


SETTINGS = "".join(f"Setting {chr(65 + i % 26)}{i},{i * 1.5}\n" for i in range(3000))
SAME_AS_CLEAN = {
    "long header block": SETTINGS + CLEAN,
    "padded header block": SETTINGS.replace("\n", ",\n") + CLEAN,
    "header block over labels": "Rate,100,\nGain,2,4\n"
    + each("{2},{0},{1}", "state,flow,pressure\n"),
    "header block under the header": f"{HEADER}\nRate,100\nGain,2,\n# ready\n{BODY}",
    "title as wide as the table": "Pump test,North rig,March\n" + CLEAN,
    "banner under the header": f"{HEADER}\nCalibrating, please, wait...\n{BODY}",
    "settings as a table of their own": "rate,gain,operator\n100,2.5,Kim\n" + CLEAN,
    "matrix above the header": "calibration\n1.0,0.0,0.0\n0.0,1.0,0.0\n" + CLEAN,
    "units in words": f"{HEADER}\nlitres per minute,bar gauge,class\n{BODY}",
    "header with another separator": each("{0}\t{1}\t{2}", HEADER + "\n"),
    "alarm as wide as the table": midway("ERROR,sensor,busy", at=2),
    "total without a word": CLEAN + f"{X[:, 0].sum():.2f},{X[:, 1].sum():.3f},wear\n",
    "tag before each row": each("I ({n}0) main: {0},{1},{2}", HEADER + "\n"),
    "Campbell": each(
        '"2026-03-02 10:00:{n:02}",{n},{0},{1},"{2}"',
        f'"TOA5","st","CR1000","1234"\nTIMESTAMP,RECORD,{HEADER}\nTS,RN,l/min,bar,\n,,Smp,Avg,\n',
    ),
    "LabVIEW": each(
        "\t{0}\t{1}\t{2}",
        "Samples\t45\t45\t\nX0\t0.0\t0.0\t\nX_Value\tflow\tpressure\tstate\tComment\n",
    ),
    "group names": "Sensors,,Label\n" + CLEAN,
    "three rows of header": f"{HEADER}\nl/min,bar,\nSmp,Avg,\n{BODY}",
    "units and types": f"{HEADER}\n[l/min],[bar],[-]\nfloat,float,string\n{BODY}",
    "rule under the header": f"{HEADER}\n----,----,----\n{BODY}",
    "commented header": "# made by, the, logger v2\n# " + CLEAN,
    "commented row": midway("#11.00,3.000,wear"),
    "commented row of labels first": each("{2},{0},{1}", "state,flow,pressure\n#wear,1.0,2.0\n"),
    "footer": CLEAN + "\n45 rows written\nTotal,1234.5,\nMean,2.5,3.5\nend,of,log\n",
    "total under labels": each("{2},{0},{1}", "state,flow,pressure\n") + "Total,1190.2,110.3\n",
    "header first seen midway": "\n".join([*LINES[:9], "boot", HEADER, *LINES[9:], ""]),
    "columns reordered midway": "\n".join(
        [HEADER, *LINES[:9], "pressure,flow,state", *(f"{b},{a},{c}" for a, b, c in ROWS[9:]), ""]
    ),
    "first line cut": "86,normal\n" + CLEAN,
    "last label cut": CLEAN + "31.70,2.100,sev",
    "last number cut": each("{2},{0},{1}", "state,flow,pressure\n") + "wear,31.70,2.1",
    "label cut by a reset": midway(f"31.70,2.100,sev\nbooting\n{HEADER}"),
    "padding inside a line": midway("3" + "\0" * 99 + "1.70,2.100,wear"),
    "padding before a line": "\0" * 512 + CLEAN,
    "line noise": b"\xff\x00\x8f\xe2\x01\x9d\x81\x98\x02\n" + CLEAN.encode(),
    "erased flash": CLEAN.encode() + b"\xff" * 500,
    "colour codes": each("\x1b[32m{0}\x1b[0m,{1},{2}", HEADER + "\n"),
    "stray quote": midway('"31.70,2.1'),
    "title that starts as zlib does": "x^2 fit\n" + CLEAN,
    "quote in the title": 'Pump with a 2" pipe\n' + each('{0},{1},"{2}"', HEADER + "\n"),
    "no last line end": CLEAN.rstrip(),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
    "aligned": each("{0:>8} {1:>8} {2}", "    flow pressure state\n"),
    "aligned with units": each("{0:>12}{1:>16}   {2}", "flow (l/min)  pressure (bar)   state\n"),
    "aligned names with spaces": each("{0:>9}{1:>14}  {2}", "flow rate  pressure out  state\n"),
    "aligned clock": each("2026-03-02 10:00:{n:02} {0} {1} {2}", "time flow pressure state\n"),
    "aligned decimal commas": each("{0} {1} {2}", "flow pressure state\n").replace(".", ","),
    "aligned by tabs": each("{0}\t\t{1}\t\t{2}", "flow\t\tpressure\tstate\n"),
    "Markdown": each("| {0} | {1} | {2} |", "| flow | pressure | state |\n|---|---|---|\n"),
    "quoted decimal commas": each('"{0}","{1}",{2}', HEADER + "\n").replace(".", ","),
    "space before quotes": each('{0}, {1}, "{2}"', 'flow, pressure, "state"\n'),
    "whole lines quoted": each('"{0},{1},{2}"', f'"{HEADER}"\n'),
    "line break in a cell": each('{0},{1},{2},"two,\nlines"', HEADER + ",note\n"),
    "rare remarks": each("{0},{1},{2}", HEADER + ",Comment\n").replace("wear\n", "wear,hm\n", 1),
    "remark in the margin": CLEAN.replace("\n", ",,\n").replace("wear,,", "wear,,check", 1),
    "separator ends rows only": each("{0},{1},{2},", HEADER + "\n"),
    "semicolon ends each line": CLEAN.replace("\n", ";\n"),
    "R": each('"{n}",{0},{1},"{2}"', '"flow","pressure","state"\n'),
    "R without quotes": each("{n} {0} {1} {2}", "flow pressure state\n"),
    "pandas index": each("{n},{0},{1},{2}", f",{HEADER}\n"),
    "ids": each("s{n},{0},{1},{2}", f"id,{HEADER}\n"),
    "units in the cells": each("{0} l/min,{1}bar,{2}", HEADER + "\n"),
    "time in brackets": each("[2026-03-02 10:00:{n:02}.123] {0},{1},{2}", HEADER + "\n"),
    "time and a space": each("10:00:{n:02}.123 {0},{1},{2}", f"10:00:00.000 {HEADER}\n"),
    "time with a zone": each("2026-03-02 10:00:{n:02} +0100,{0},{1},{2}", f"when,{HEADER}\n"),
    "printed tuples": each("({0}, {1}, '{2}')", HEADER + "\n"),
    "printed bytes": each("b'{0},{1},{2}\\r\\n'", f"b'{HEADER}\\r\\n'\n"),
    "pairs with spaces": each("flow: {0} l/min pressure: {1} bar state: {2}", "Version: 1.4\n"),
    "pairs with tabs": each("flow:\t{0}\tpressure:\t{1}\tstate:\t{2}"),
    "pairs in any order": each("flow={0} pressure={1} state={2}")
    .replace("flow=11.69 pressure=3.986", "pressure=3.986 flow=11.69")
    .replace("pressure=3.986 flow=11.69 state=normal", "flow=11.69 state=normal pressure=3.986"),
    "pairs after a time": each("10:00:{n:02}.123 -> flow:{0},pressure:{1},state:{2}"),
    "printed dicts": each("{{'flow': {0}, 'pressure': {1}, 'state': '{2}'}}"),
    "nested JSON": each('{{"d": {{"flow": {0}, "pressure": {1}}}, "state": "{2}"}}'),
    "title before the names": "Columns: " + CLEAN,
    "commented title before the names": each("{0} {1} {2}", "#Fields: flow pressure state\n"),
    "names with colons": "flow:,pressure:,state:\n" + BODY,
    "line noise before the names": "\ufffd\ufffd" + CLEAN,
    "zero-width spaces": CLEAN.replace("wear", "wear\u200b", 3),
    "files joined, each with a mark": midway("\ufeff" + HEADER).encode("utf-8-sig"),
    "comment after a row": CLEAN.replace("wear\n", "wear # valve opened\n", 1),
    "sums in the margin": CLEAN.replace("\n", ",,,\n").replace("wear,,,", "wear,,most,39.5", 2),
    "mean above the rows": f"{HEADER}\n22.3,2.5,mean\n{BODY}",
    "rows joined by a cut": midway("31.712.00,3.100,normal"),
    "banner joined to a cut label": midway(f"31.70,2.100,weBooting\n{HEADER}"),
    "noise in a label": midway("31.70,2.100,we\ufffd"),
    "Ctrl-C in a label": CLEAN + "31.70,2.100,we^C\nuser@pc:~$ \n",
    "counter with a unit": each("{n},{0},{1},{2}", f"loggingSample(N),{HEADER}\n"),
    "JSON lines": each('{{"flow": {0}, "pressure": {1}, "state": "{2}"}}'),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_forms_give_the_clean_table(read, form):
    assert_clean(read(SAME_AS_CLEAN[form]))


@pytest.mark.parametrize(
    "form",
    [
        "[Mon Mar 02 10:00:{n:02}.123 2026] {line}",
        "[0 00:00:{n:02}.123] {line}",
        "[  {n:3}.123456] {line}",
        "[00:00:{n:02}.123,456] <inf> main: {line}",
        "I ({n}0) main: {line}",
        "<info> app: {line}",
        "00> {line}",
        "INFO:root:{line}",
        "2026-03-02 10:00:{n:02},123 - INFO - {line}",
        "2026-03-02T10:00:{n:02}.123Z {line}",
        "17724456{n:02}.123456 {line}",
        "2026-03-02 10:00:{n:02}\t{line}",
        '"3/2/2026 10:00:{n:02} AM",{line}',
        "10:00:{n:02} AM -> {line}",
        "10:00:{n:02}: {line}",
        "10:00:{n:02} | {line}",
        "10:00:{n:02}.123 RX: {line}",
        "{n}00: {line}",
        "pump/data {line}",
        "/*{line}*/",
        "\x02{line}\x03",
        "{line}^M",
    ],
)
def test_what_a_terminal_adds_to_every_line_is_taken_off(read, form):
    lines = (form.format(line=line, n=n) + "\n" for n, line in enumerate([HEADER, *LINES]))
    assert_clean(read("".join(lines)))


def test_a_time_before_tabs_stays_a_column(read):
    table = read(each("10:00:{n:02}\t{0}", "time\tflow\n").replace(".", ","))
    assert table.names == ("time", "flow")
    assert select_readings(table, ["flow"]).tolist() == X[:, :1].tolist()


def test_a_sensor_behind_an_unknown_prefix_is_not_left_out_as_text(read):
    table = read(each("node-7 ~ {0},{1},{2},Sample {n}", HEADER + ",name\n"))
    with pytest.raises(InputError, match=r"'flow' seems to hold readings.*--ignore"):
        choose_schema(table, Selection(targets=("state",)))
    assert choose_schema(table, Selection(("state",), ignore=("flow",))).inputs == ("pressure",)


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
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("cells", "options", "numbers"),
    [
        ("1.234,5|12,5|1.200", {}, [1234.5, 12.5, 1200]),
        ("1,234.5|12.5|1,200", {}, [1234.5, 12.5, 1200]),
        ("1\u00a0234,5|1'234,5|\u22122,5", {}, [1234.5, 1234.5, -2.5]),
        ("(2.5)|2.5-|+2.5E1|0x1F", {}, [-2.5, -2.5, 25, 31]),
        ("3,986|1,515", {}, [3.986, 1.515]),
        ("1,200|980", {"decimal": "."}, [1200, 980]),
        ("1,200|980", {"decimal": ","}, [1.2, 980]),
        ("1.200|980", {"decimal": "comma"}, [1200, 980]),
        ("11.69|2.5|3,986", {}, [11.69, 2.5, np.nan]),
        ("1.5|inf|2.5|1e999|3.5|-nan", {}, [1.5, np.nan, 2.5, np.nan, 3.5, np.nan]),
        ("1.5 V|2.5 V|900 mV|3.5 V", {}, [1.5, 2.5, np.nan, 3.5]),
    ],
)
def test_ways_to_write_a_number(read, cells, options, numbers):
    table = read("a;b\n" + "".join(f"{cell};7\n" for cell in cells.split("|")), **options)
    np.testing.assert_array_equal(table.columns[0].numbers, numbers)


@pytest.mark.parametrize("names", ["0,1,2", "410,435,460,state", "time,410,435,460"])
def test_names_that_are_numbers(read, names):
    form = "{0},{1},{0}" + {"0": "", "4": ",{2}", "t": ",{1}"}[names[0]]
    table = read(each(form, names + "\n"))
    assert (table.names, table.rows) == (tuple(names.split(",")), 45)


@pytest.mark.parametrize(
    ("name", "encoding", "option"),
    [
        ("Kühlwasser (°C)", "cp1252", "cp1252"),
        ("давление насоса", "cp1251", "cp1251"),
        ("压力", "utf-8-sig", None),
        ("压力", "gbk", "gbk"),
    ],
)
def test_encodings(read, name, encoding, option):
    assert read(CLEAN.replace("flow", name).encode(encoding), encoding=option).names[0] == name


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (CLEAN.replace("flow", "压力").encode("gbk"), 1),
        (CLEAN.replace("flow", "Überdruck").encode("cp1252"), 1),
        (CLEAN.replace("wear", "usé").encode("cp1252"), 3),
        (CLEAN.replace("wear", "磨损").encode("gbk"), 3),
        (each("{0}°C,{1},{2}", HEADER + "\n").encode("cp1252"), 2),
        (each("flow:{0},Kühler:{1}").encode("cp1252"), 1),
    ],
    ids=range(6),
)
def test_text_in_another_code_page_is_refused(read, content, line):
    with pytest.raises(InputError, match=rf"Line {line} of .* is not UTF-8.*--encoding"):
        read(content)


@pytest.mark.parametrize("at", [0, 9, 400, -1])
def test_a_stray_byte_garbles_no_label(read, at):
    data = ("rig is ready\n" + CLEAN.replace("wear", "usé")).encode()
    table = read(data[:at] + b"\xf8" + data[at:])
    assert choose_schema(table, Selection(("state",))).classes == ("normal", "severe", "usé")


@pytest.mark.parametrize("option", ["encoding", "separator", "decimal"])
def test_a_meaningless_option_is_refused(read, option):
    with pytest.raises(InputError, match=f"--{option}"):
        read(CLEAN, **{option: "nonsense"})


def test_an_unusual_separator_can_be_named(read):
    assert_clean(read(CLEAN.replace(",", "~"), separator="~"))


@pytest.mark.parametrize("bad", ["31.7", "31.7,2.1,wear,9,9", "ERR,ERR,wear", "x,y,wear", ",,wear"])
@pytest.mark.parametrize("at", [0, 20, 45])
def test_a_bad_row_keeps_its_place_for_a_prediction(read, bad, at):
    x = select_readings(read(midway(bad, at)), ["flow", "pressure"])
    np.testing.assert_array_equal(x, np.insert(X, at, np.nan, axis=0))


def test_a_damaged_row_is_listed_once_and_ends_its_take(read):
    table = read(midway("31.7"))
    assert [line.line for line in table.skipped] == [22]
    assert assert_clean(table)[1] == ()
    assert table.take.tolist() == [0] * 20 + [1] + [2] * 25


@pytest.mark.parametrize(
    "text", ["pressure,flow\n2,1", "Flow;pressure\n1;2\n", "flow:1 pressure:2"]
)
def test_one_row_can_be_predicted(read, text):
    assert select_readings(read(text), ["flow", "pressure"]).tolist() == [[1, 2]]


def test_cells_without_a_name_among_pairs_are_columns(read):
    table = read(each("flow:{0},pressure:{1},{2}"))
    assert table.names == ("flow", "pressure", "column3")
    assert table.columns[2].text.to_list() == [row[2] for row in ROWS]


def test_rows_before_an_early_reset_are_kept(read):
    start = "Operator,Kim\nflow,pressure\n"
    rows = each("{0},{1}").splitlines(keepends=True)
    table = read("".join([start, *rows[:3], start, *rows[3:]]))
    assert select_readings(table, ["flow", "pressure"]).tolist() == X.tolist()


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


def test_parquet(read):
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


def test_workbooks(read):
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
def test_the_size_limit_holds_after_decompression(read, monkeypatch, pack):
    monkeypatch.setattr(sources, "MAX_BYTES", 5000)
    with pytest.raises(InputError, match="the limit for one file"):
        read(pack(CLEAN.encode() * 10))
