"""Rates in instruments' headers, advice on lines that cannot be read, and time on odd files."""

import time
from pathlib import Path

import pytest

from kilonet.data.files.read import read_table
from kilonet.errors import InputError


def lines(form, count=40):
    return "".join(form.format(i=i, x=i * 7 % 11 + 0.25) + "\n" for i in range(count))


def read(*texts):
    for i, text in enumerate(texts):
        Path(f"{i}.log").write_text(text, "utf-8")
    return read_table([Path(f"{i}.log") for i in range(len(texts))])


def labview(second):
    header = f"Channels\t2\t\t\nDelta_X\t0.001\t{second}\t\n***End_of_Header***\t\t\t\n"
    return header + "X_Value\ta\tb\tComment\n" + lines("\t{x}\t1{x}")


@pytest.mark.parametrize("before", [(), (labview(0.001),) * 2], ids=["alone", "after others"])
def test_channels_of_two_rates_are_refused(before):
    with pytest.raises(InputError, match="100 and 1000 Hz"):
        read(*before, labview(0.01))


def test_a_rate_among_the_names():
    table = read("CH1(V),CH2(V),t0 = -0.001s, tInc = 2e-06,\n" + lines("{x},1{x},,"))
    assert list(table.rates.values()) == [500_000]


@pytest.mark.parametrize(
    "form",
    [
        "[0:00:{i:02}.008]:{x} Cel\n  accel {x} 1.8 8.6 m/s/s\n  gyro  {x} 2.9 2.6 rad/s",
        "#{i} @ {i}12 ms: x {x} , y 2.065 , z 9.942",
        "[12:00:{i:02}][D][sensor:094]: 'Temp': Sending state {x} °C with 1 decimals of accuracy",
        ">ax:10{i}:{x}\n>ay:10{i}:1{x}",
    ],
)
def test_readings_without_a_sign_get_advice_that_helps(form):
    with pytest.raises(InputError, match=r"x=0\.92") as error:
        read(lines(form))
    assert "--" not in str(error.value)


def test_long_lines_with_spaces_take_linear_time():
    start = time.process_time()
    assert read(lines("a " * 20_000 + "x={x}", 10)).rows == 10
    assert time.process_time() - start < 10


def test_a_new_name_on_every_line_is_refused_quickly():
    start = time.process_time()
    with pytest.raises(InputError, match="columns; the limit"):
        read(lines('{{"k{i}": 1, "a": {x}}}', 30_000))
    assert time.process_time() - start < 6
