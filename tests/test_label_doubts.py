"""Labels that could be put on the wrong rows are placed by their numbers, or refused."""

from pathlib import Path

import pytest
from commands import kilonet, tone, write_log

from kilonet.data.files.loading import load_logs
from kilonet.errors import InputError
from kilonet.options import Labelling, TableOptions

LABELS = ["low"] * 10 + ["high"] * 10
BY_CLASS = [*range(10, 20), *range(10)]


def labels_from(header, lines, **columns):
    Path("labels.csv").write_text(header + "".join(f"{line}\n" for line in lines))
    log = write_log(Path("log.csv"), **columns, x=tone(1, 20))
    options = TableOptions(labelling=Labelling(Path("labels.csv")))
    return load_logs([log], options).table.columns[-1].text.to_list()


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    ("header", "before"), [("row,label\n", ""), ("", ""), ("file,sample,label\n", "log.csv,")]
)
def test_row_numbers_place_the_labels(header, before, first):
    assert labels_from(header, [f"{before}{i + first},{LABELS[i]}" for i in BY_CLASS]) == LABELS


@pytest.mark.parametrize(
    ("name", "cell"), [("id", "{}"), ("", "{}"), ("row", "{}0"), ("time", "10:00:{:02}")]
)
def test_other_keys_out_of_order_are_refused(name, cell):
    with pytest.raises(InputError, match=r"out of order in line 12.*call it row"):
        labels_from(f"{name},label\n", [f"{cell.format(i)},{LABELS[i]}" for i in BY_CLASS])


def test_an_index_that_the_log_shares_leaves_the_order_alone():
    lines = [f"{i},{label}" for i, label in zip(BY_CLASS, LABELS, strict=True)]
    assert labels_from("row,label\n", lines, index=BY_CLASS) == LABELS


@pytest.mark.parametrize(("header", "last"), [("offset,duration", 10), ("onset,offset", 20)])
def test_an_offset_is_a_start_unless_there_is_an_onset(header, last):
    assert labels_from(f"{header},label\n", ["0,10,low", f"10,{last},high"]) == LABELS


@pytest.mark.parametrize(
    ("names", "pattern", "count"),
    [
        ("fan_off_1|fan_speed_1|fan_speed_2|fan_speed_3", "{class}", 4),
        ("fan_speed_1|fan_speed_2|pump_speed_1|pump_speed_2", "{class}", 4),
        ("Fan Speed|Fan Speed 2|Off", "{class}", 3),
        ("FanSpeed_01|FanSpeed_02|off", "{class}", 3),
        ("motor.bad.1|motor.bad.2|motor.ok.1|motor.ok", "*.{class}.*", 2),
    ],
)
def test_file_names_that_would_merge_classes_need_a_pattern(names, pattern, count):
    logs = [write_log(f"{name}.csv", x=tone(1, 12)) for name in names.split("|")]
    command = ("inspect", *logs, "--target-from-filename")
    assert kilonet(*command).refused(f"--name-pattern '{pattern}'")
    report = kilonet(*command, "--name-pattern", pattern, "--json").report
    assert len(report["columns"][-1]["classes"]) == count
