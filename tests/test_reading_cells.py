"""Ways to write a number or a name, and the encodings of text."""

import numpy as np
import pytest

from kilonet.data.examples.schema import choose_schema
from kilonet.errors import InputError
from kilonet.options import Selection
from tests.clean_log import (
    CLEAN,
    HEADER,
    assert_clean,
    each,
    read,
)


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
def test_ways_to_write_a_number(cells, options, numbers):
    table = read("a;b\n" + "".join(f"{cell};7\n" for cell in cells.split("|")), **options)
    np.testing.assert_array_equal(table.columns[0].numbers, numbers)


@pytest.mark.parametrize("names", ["0,1,2", "410,435,460,state", "time,410,435,460"])
def test_names_that_are_numbers(names):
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
def test_encodings(name, encoding, option):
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
def test_text_in_another_code_page_is_refused(content, line):
    with pytest.raises(InputError, match=rf"Line {line} of .* is not UTF-8.*--encoding"):
        read(content)


@pytest.mark.parametrize("at", [0, 9, 400, -1])
def test_a_stray_byte_garbles_no_label(at):
    data = ("rig is ready\n" + CLEAN.replace("wear", "usé")).encode()
    table = read(data[:at] + b"\xf8" + data[at:])
    assert choose_schema(table, Selection(("state",))).classes == ("normal", "severe", "usé")


@pytest.mark.parametrize("option", ["encoding", "separator", "decimal"])
def test_a_meaningless_option_is_refused(option):
    with pytest.raises(InputError, match=f"--{option}"):
        read(CLEAN, **{option: "nonsense"})


def test_an_unusual_separator_can_be_named():
    assert_clean(read(CLEAN.replace(",", "~"), separator="~"))
