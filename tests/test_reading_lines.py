"""Banners, headers and what a terminal adds to a line all leave the clean table."""

import gzip

import pytest

from kilonet.data.examples.schema import choose_schema, select_readings
from kilonet.errors import InputError
from kilonet.options import Selection
from tests.clean_log import (
    BODY,
    CLEAN,
    HEADER,
    LINES,
    ROWS,
    X,
    assert_clean,
    each,
    midway,
    read,
)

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
def test_forms_give_the_clean_table(form):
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
def test_what_a_terminal_adds_to_every_line_is_taken_off(form):
    lines = (form.format(line=line, n=n) + "\n" for n, line in enumerate([HEADER, *LINES]))
    assert_clean(read("".join(lines)))


def test_a_time_before_tabs_stays_a_column():
    table = read(each("10:00:{n:02}\t{0}", "time\tflow\n").replace(".", ","))
    assert table.names == ("time", "flow")
    assert select_readings(table, ["flow"]).tolist() == X[:, :1].tolist()


def test_a_sensor_behind_an_unknown_prefix_is_not_left_out_as_text():
    table = read(each("node-7 ~ {0},{1},{2},Sample {n}", HEADER + ",name\n"))
    with pytest.raises(InputError, match=r"'flow' seems to hold readings.*--ignore"):
        choose_schema(table, Selection(targets=("state",)))
    assert choose_schema(table, Selection(("state",), ignore=("flow",))).inputs == ("pressure",)
