"""report.html on paper: every row and column reaches the PDF."""

import numpy as np
import pytest
from commands import train, write_log
from pages import BRIEF, letters, lost_rows, page, printed, text


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """24 sensors and 12 classes."""
    folder, rng = tmp_path_factory.mktemp("print"), np.random.default_rng(0)
    classes = np.arange(1800) % 12
    x = rng.normal(0.6 * rng.normal(size=(12, 24))[classes])
    columns = {f"sensor_{index}": column for index, column in enumerate(x.T)}
    log = write_log(folder / "log.csv", **columns, state=[f"bearing_fault_{c}" for c in classes])
    train(log, *BRIEF, "--out", folder)
    return folder


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_every_row_and_column_is_printed_under_its_heading(folder, paper, tmp_path):
    shown, sheets = page(folder), printed(folder, paper, tmp_path)
    assert len(shown.select("#inputs td:first-child")) == 24
    assert [len(row.select("td")) for row in shown.select(".matrix > tr")] == [12 + 1] * 12
    assert lost_rows(folder, sheets) == []
    for heading in shown.select("section :is(h2, h3)"):
        if cell := heading.find_next(["td", "dd", "pre", "li", "small"]):
            together = (sheet.partition(letters(heading))[2] for sheet in sheets)
            assert any(letters(cell) in rest for rest in together), text(heading)


def test_a_folded_row_and_a_cut_column_are_noticed(folder, tmp_path):
    style = ".more { display: none; } .scroll:has(.matrix) { overflow: hidden; width: 300px; }"
    lost = lost_rows(folder, printed(folder, "A4", tmp_path, style))
    assert sum(row.startswith("sensor_") for row in lost) == 12
    assert sum(row.startswith("bearing_fault_") and "%" in row for row in lost) == 12
