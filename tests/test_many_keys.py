"""Logs of named readings with far more names than a table may have columns."""

import json
from pathlib import Path

import pytest
from commands import kilonet

from kilonet.data.files.parse import messages

ONE_OFF = [{f"k{index}": 1} for index in range(9000)]


@pytest.mark.parametrize("records", [ONE_OFF, 2 * ONE_OFF], ids=["once", "twice"])
def test_they_are_refused_before_the_slow_sorting(records, monkeypatch):
    monkeypatch.delattr(messages, "sort_messages")
    Path("log.json").write_text(json.dumps(records))
    assert kilonet("inspect", "log.json").refused("9000 columns; the limit is 4096")


def test_readings_among_one_off_messages_are_still_read():
    records = list(ONE_OFF)
    records[::90] = [{"flow": index % 7, "heat": index % 11} for index in range(100)]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, records)))
    result = kilonet("inspect", "log.jsonl")
    assert result.status == 0 and "flow" in result.out and "heat" in result.out
